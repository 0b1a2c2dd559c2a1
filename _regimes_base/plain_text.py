"""A user's text and names, made fit to print. It imports nothing heavy, for the first error."""

import re


def printable(text: str) -> str:
    """``text`` without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "?", text)


def on_one_line(text: str) -> str:
    """:func:`printable`, with no line break by which a name could pass for a line of ours."""
    return printable(re.sub(r"[\r\n\u2028\u2029]+", " ", text))


def function_name(function: object) -> str:
    """What results call a user's function, a partial one included. A built-in's name is kept."""
    if isinstance(function, str):
        return function
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return "own function" if name == "<lambda>" else name

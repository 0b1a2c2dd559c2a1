"""Text from a user's files, made safe to print. It imports nothing heavy, for the first error."""

import re


def printable(text: str) -> str:
    """``text`` without the control characters that a terminal would obey."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", "?", text)


def on_one_line(text: str) -> str:
    """:func:`printable`, with no line break by which a name could pass for a line of ours."""
    return printable(re.sub(r"[\r\n\u2028\u2029]+", " ", text))

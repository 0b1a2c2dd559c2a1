"""The error for data that cannot be read, and the pieces of its messages."""


class DataError(ValueError):
    """Prices that cannot be read right. The message names the cause and what to do."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}. {remedy}" if remedy else cause)
        self.cause = cause.removesuffix(".")  # for a caller whose user has another remedy


class NoPricesError(DataError):
    """A table that is about something else, such as a workbook's sheet of notes."""


def quoted(text: object) -> str:
    """Users' text, short and on one line, for a message."""
    shown = str(text)
    return repr(shown if len(shown) <= 40 else f"{shown[:37]}...")


def listing(names: list[str], most: int = 8) -> str:
    """The first few of ``names``, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(quoted(name) for name in names[:most]) + more

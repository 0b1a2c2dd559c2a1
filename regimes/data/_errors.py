"""The errors of a download."""

from _regimes_base.reading.errors import DataError as DataError


class YahooError(DataError):
    """Yahoo gave no prices: it is down, or one of the narrower causes below applies."""


class UnknownTickerError(YahooError):
    """Yahoo does not know the ticker."""


class RateLimitError(YahooError):
    """Yahoo refuses further requests for now."""

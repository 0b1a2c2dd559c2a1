"""The real index history that the arch package ships, for trying things with no network."""

from importlib.metadata import distribution

import pandas as pd

from _regimes_base.clock import closing_at

from ._loading import load_prices
from ._market import Market

# Found through the package's metadata, because importing arch takes seconds.
_FILES = {
    "S&P 500": "arch/data/sp500/sp500.csv.gz",
    "Nasdaq Composite": "arch/data/nasdaq/nasdaq.csv.gz",
}


def sample_prices() -> dict[str, pd.DataFrame]:
    """Daily S&P 500 and Nasdaq Composite prices from 1999 to 2018, as arch ships them.

    Use them to try anything offline. They are price indices, and the S&P 500's opens are real only
    from 2017.

    See Also
    --------
    synthetic_prices : A simulated market, in which the truth is known.

    Examples
    --------
    >>> {name: len(prices) for name, prices in sample_prices().items()}
    {'S&P 500': 5031, 'Nasdaq Composite': 5031}
    """
    arch = distribution("arch")
    return {
        name: closing_at(load_prices(str(arch.locate_file(file))), "XNYS")
        for name, file in _FILES.items()
    }


def sample_markets() -> list[Market]:
    """The prices of `sample_prices`, each as a `Market` with its source and quality.

    Examples
    --------
    >>> [finding.kind for finding in sample_markets()[0].quality]
    ['copied_opens', 'stale_opens']
    """
    source = "the arch package's sample"
    return [
        Market(name, prices, source, calendar="XNYS") for name, prices in sample_prices().items()
    ]

from dataclasses import replace

import pandas as pd
import pytest
from matplotlib.figure import Figure

from regimes import regime_chains


@pytest.mark.parametrize(
    ("frequency", "low", "high", "title"),
    [
        ("B", 4, 9, "Yesterday matters in every regime"),
        ("B", 2, 9, "Yesterday matters in the high regime; elsewhere that is not shown"),
        ("B", -2, 2.3, "Yesterday probably matters in the high regime (10 to 1)"),
        ("B", 1.5, 2.3, "Yesterday probably matters in every regime (up to 10 to 1)"),
        ("B", -4, 0.5, "No clear sign of whether yesterday matters"),
        ("B", -4, -2, "Yesterday may not matter (at least 7 to 1 against)"),
        ("W", -4, 5, "The last week matters in the high regime; elsewhere that is not shown"),
        ("ME", 0, 0, "No clear sign of whether the last month matters"),
    ],
)
def test_the_title_follows_the_evidence(frequency, low, high, title):
    moves = pd.Series(["up", "down"] * 20, pd.date_range("2020", periods=40, freq=frequency))
    chains = regime_chains(moves, ["low"] * 20 + ["high"] * 20)
    chains = replace(chains, yesterday_matters={"low": low, "high": high})
    assert chains.plot(Figure().subplots()).get_title("left") == title

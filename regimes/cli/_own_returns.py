"""``--returns``: a user's own returns, split by regime."""

from pathlib import Path

import pandas as pd

from regimes.data import read_returns
from regimes.report.sentences._formats import RETURN_FIGURES, estimate, p_value
from regimes.research._inputs import Inputs
from regimes.research._own_returns import MOST_MARKETS, returns_tables
from regimes.research._strategy import Strategy

from ._settings import Settings
from ._terminal import say, table


def split_returns(
    settings: Settings, strategy: Strategy, inputs: Inputs
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """The tables of the returns that the settings name, if any, and the job's failures."""
    if settings.returns is None or settings.returns_unit is None:
        return {}, inputs.failures
    reading = settings.model_dump(include={"start", "end", "date_order", "decimal", "encoding"})
    own = read_returns(settings.returns, settings.returns_unit, settings.returns_column, **reading)
    own = own.rename(settings.returns_column or Path(settings.returns).stem)
    if len(inputs.markets) > MOST_MARKETS:
        say(
            f"Your returns are split by the regimes of the first {MOST_MARKETS} of the "
            f"{len(inputs.markets):,} sources. Put first those that you want.",
            "dim",
        )
    return returns_tables(own, inputs, strategy)


def print_returns(tables: dict[str, pd.DataFrame]) -> None:
    """Each market's split, with 95% intervals and the adjusted p-value of each difference."""
    if "returns" not in tables:
        return
    tests = tables["returns_tests"].set_index(["symbol", "figure"])["p_adjusted"]
    for symbol, own in tables["returns"].groupby("symbol", sort=False):
        rows = own.to_dict("records")
        say(
            f"Your returns ({rows[0]['name']}) in the regimes of {symbol}, {rows[0]['period']}.",
            "bold",
        )
        table(
            {
                "With 95% intervals": name,
                **{
                    f"In {row['regime']}\n{row['days']:,} returns": estimate(row, key, style)
                    for row in rows
                },
                "Adjusted p of\nthe difference": p_value(tests.get((symbol, key), float("nan"))),
            }
            for key, (name, style) in RETURN_FIGURES.items()
            if key in own
        )
        say(f"{rows[0]['conclusion']}.\n")

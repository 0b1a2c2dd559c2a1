"""What rules were expected to make on real stocks, and then made.

Run it as ``python -m benchmarks.expectations``. The status is 1 if a target is missed.
"""

import sys
from collections.abc import Iterator

import pandas as pd

import regimes
import strategies
from benchmarks.markets import DATA, HAS_DATA, STOCKS
from benchmarks.tables import header, row

CUTS = [f"{year}-12-31" for year in range(2004, 2021, 2)]
N_NEXT, CLEAR = 252, 0.025


def followed(prices: pd.DataFrame, rule: str) -> Iterator[dict[str, float]]:
    """For each regime and cut at which the rule is clear of noise: its test, and what followed."""
    labels = regimes.QuantileDetector().detect(prices).labels
    positions = strategies.as_rule(rule)(prices)
    for regime in labels.array.categories:
        where = labels == regime
        results = 1e4 * strategies.edge_test(prices, positions, where=where).returns
        for cut in CUTS:
            later = results[cut:].iloc[:N_NEXT]
            if len(later) < N_NEXT or len(results[:cut]) < N_NEXT:
                continue
            past = slice(None, later.index[0])
            test = strategies.edge_test(prices[past], positions[past], where=where[past])
            if test.p_edge < CLEAR:
                figures = {
                    name: getattr(test, name) for name in ("net_bps", "expected_bps", "p_gain")
                }
                yield figures | {"next_bps": later.mean()}


def report(name: str, markets: list[pd.DataFrame], rules: list[str]) -> bool:
    """Print one row, and say whether it meets the targets."""
    rows = pd.DataFrame([each for own in markets for rule in rules for each in followed(own, rule)])
    mean, gained = rows.mean(), (rows["next_bps"] > 0).mean()
    misses = rows[["expected_bps", "net_bps"]].sub(rows["next_bps"], axis=0).pow(2).mean()
    error = misses["expected_bps"] / misses["net_bps"]
    means = (f"{mean[name]:.1f}" for name in ("net_bps", "expected_bps", "next_bps"))
    row(name, f"{len(rows):,}", *means, f"{error:.2f}", f"{mean['p_gain']:.0%}", f"{gained:.0%}")
    is_near = 1 / 1.5 <= mean["expected_bps"] / mean["next_bps"] <= 1.5
    return bool(is_near and error <= 0.5 and abs(mean["p_gain"] - gained) <= 0.07)


def main() -> int:
    if not HAS_DATA:
        sys.exit("Set REGIMES_REFERENCE_DIR to the folder that holds the stocks.")
    header(
        "Stocks", "Rows", "Past", "Expected", "Followed", "Squared error over the past mean's",
        "`p_gain`", "Gained",
    )  # fmt: skip
    are_met = []
    for name, path, rules in [
        (
            "50 with bars: mean reversion, IBS",
            DATA / "stocks" / "bars.csv.gz",
            ["mean_reversion", "ibs"],
        ),
        ("495 with closes: mean reversion", STOCKS, ["mean_reversion"]),
    ]:
        markets = [market.prices for market in regimes.load_markets(path)[0].values()]
        are_met.append(report(name, markets, rules))
    return int(not all(are_met))


if __name__ == "__main__":
    sys.exit(main())

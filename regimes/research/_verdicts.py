"""From a rule's edge test to the verdict in a table, alike in a study and in a backtest."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

import strategies
from _regimes_base.causality import Causality
from _regimes_base.inference import SIGNIFICANCE
from regimes.data import Market
from strategies.evidence import FEWEST_DAYS as FEWEST_DAYS
from strategies.evidence import VERDICTS as VERDICTS

from ._document import Row

# Once it is shrunk, a steady result that cannot be told from noise hardly has such a p_now.
SURE_TODAY = 0.95
ALL_IN_DETAIL_UP_TO = 25  # symbols
STRONGEST_IN_DETAIL = 5  # of more than that; each one's charts take half a second

_NO_RETURNS = pd.Series(dtype=float)


def strongest(edges: pd.DataFrame) -> pd.DataFrame:
    """The rows, strongest first. Adjusted p-values often tie at 1, and then t decides."""
    winning = edges["t"].abs().where(edges["gross_bps"] >= 0, -edges["t"].abs())
    return edges.assign(weakness=-winning).sort_values(["p_adjusted", "weakness"])


def why_untradable(market: Market) -> str:
    """Why nobody can hold this market, as with the VIX; "" if they can."""
    return next((found.message for found in market.quality if found.kind == "untradable"), "")


def brief(test: strategies.EdgeTest, market: Market, causality: Causality) -> strategies.EdgeTest:
    """``test`` without its daily returns, and with what we know of the market and the rule."""
    doubt = why_untradable(market) or test.doubt
    return replace(test, returns=_NO_RETURNS, doubt=doubt, causality=causality)


def is_hidden(whole: strategies.EdgeTest, late: strategies.EdgeTest) -> bool:
    """Whether the rule of ``late`` pays today, though ``whole`` shows nothing over all the days."""
    is_noise = whole.days >= FEWEST_DAYS and whole.p_value >= SIGNIFICANCE
    return is_noise and late.p_now >= SURE_TODAY and late.recent_bps > max(late.net_bps, 0)


def portfolio_test(
    test: strategies.EdgeTest, account: strategies.Portfolio, markets: Mapping[str, Market]
) -> strategies.EdgeTest:
    """A portfolio's ``test``, with the doubt if it ever held what nobody can hold."""
    held = account.weights.any()
    doubts = (why_untradable(market) for symbol, market in markets.items() if held[symbol])
    return replace(test, doubt=next(filter(None, doubts), test.doubt))


def adjusted_p_values(tests: Sequence[strategies.EdgeTest], n_unseen: int = 0) -> list[float]:
    """Over all the ``tests``, and those that a failed source kept from being made."""
    return strategies.holm([test.p_edge for test in tests] + [1.0] * n_unseen)[
        : len(tests)
    ].tolist()


def verdicts(tests: Sequence[strategies.EdgeTest], n_unseen: int = 0) -> list[Row]:
    """Each test's columns, with p-values adjusted over all of them."""
    return list(map(verdict_columns, tests, adjusted_p_values(tests, n_unseen)))


def account_row(test: strategies.EdgeTest, p_adjusted: float, about: Row) -> Row:
    """The verdict on a strategy's own account, with the columns ``about`` that strategy."""
    return {
        "days": test.days,
        "gross_bps": test.gross_bps,
        "t": test.t,
        "p_value": test.p_value,
        **verdict_columns(test, p_adjusted),
        **about,
        "late_rule": about["rule"] if is_hidden(test, test) else None,
    }


def verdict_columns(test: strategies.EdgeTest, p_adjusted: float) -> Row:
    """What every table of verdicts says of a test."""

    def if_enough(value: float) -> float:
        return value if test.days >= FEWEST_DAYS else math.nan

    return {
        "p_adjusted": p_adjusted,
        "verdict": test.verdict(p_adjusted),
        "net_bps": test.net_bps,
        "net_bps_low": if_enough(test.net_bps_low),
        "net_bps_high": if_enough(test.net_bps_high),
        "break_even_bps": test.break_even_bps,
        "recent_bps": test.recent_bps,
        "p_now": if_enough(test.p_now),
        "reason": test.reason(p_adjusted),
        "gross_bps": test.gross_bps,
        "t_timing": test.t_timing,
        "spread_bps": test.spread_bps,
        "doubt": test.doubt,
        "causality": test.causality,
        "expected_bps": if_enough(test.expected_bps),
        "expected_bps_low": if_enough(test.expected_bps_low),
        "expected_bps_high": if_enough(test.expected_bps_high),
        "expected_yearly": if_enough(test.expected_yearly),
        "p_gain": if_enough(test.p_gain),
        "passes_by": test.passes_by,
        "alpha_bps": test.alpha_bps,
        "t_alpha": test.t_alpha,
    }

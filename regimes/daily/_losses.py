"""What the whole account can lose after tonight's orders, and whether it has lost more."""

import math
import sqlite3
from collections.abc import Mapping

import pandas as pd

from regimes.report._study import Study
from regimes.research._account_risk import AccountRisk, HeldWeights
from regimes.research._changes import Event

from ._following import Followed
from ._statements import traded_markets
from .ledger._account_risk import PORTFOLIO, keep_account_risk
from .ledger._keeping import RecordedMarket
from .ledger._statements import Entry, ModelIdentity


def risk_after(
    study: Study, followed: Followed, recorded: Mapping[str, RecordedMarket]
) -> AccountRisk | None:
    """Of the holdings or the portfolio, as tonight's orders leave them."""
    markets, plan = traded_markets(study), followed.shares
    if plan is not None:
        weights, worth = plan.weights, (plan.account.equity or math.nan, plan.account.currency)
    elif followed.is_halted and any(followed.weights.values()):
        weights = {s: followed.weights.get(each.id, 0.0) for s, each in recorded.items()}
        worth = math.nan, None
    else:
        return study.account_risk
    held = pd.Series({s: weights[s] for s in markets if weights.get(s)}, dtype=float)
    if held.empty:
        return None
    return study.risk_of(HeldWeights({s: markets[s] for s in held.index}, held, *worth))


def keep_risk(
    database: sqlite3.Connection,
    account: int,
    risk: AccountRisk,
    recorded: Mapping[str, RecordedMarket],
) -> list[Event]:
    """Add the account's value at risk, and tell of any breach of an earlier one."""
    model = ModelIdentity(f"{risk.forecast.model}, account {account}")
    run = max((each.run for each in recorded.values()), key=lambda run: run.as_of)
    weights = {recorded[s].id: float(weight) for s, weight in risk.risk.holdings.items() if weight}
    prices = {each.id: each.bars for each in recorded.values()}
    breaches = keep_account_risk(database, model, run, Entry.of(risk.forecast), weights, prices)
    return [Event(PORTFOLIO, "risk", *each, "account", run.as_of) for each in breaches]

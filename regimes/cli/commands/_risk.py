"""``regimes risk``: the coming volatility and losses of each market, or of a whole account."""

from dataclasses import replace

from regimes.cli._holdings import chosen_holdings, held_weights, load_held
from regimes.cli._inputs import chosen_detector, chosen_strategy, load, with_context
from regimes.cli._running import Status
from regimes.cli._settings import Settings
from regimes.forecasts.risk._forecasters import checked_horizon
from regimes.forecasts.risk._replay import replay_moments
from regimes.report import _files as files
from regimes.research._account_risk import HeldWeights, ReplayedPeriod
from regimes.research._method import SettingsError, as_settings_error
from regimes.research._policies import DEFAULT_STRATEGY
from regimes.research._portfolio import trade_portfolio
from regimes.research._risk_run import RiskQuestion, risk_document


def run(
    settings: Settings,
    horizons: list[int] | None,
    portfolio: bool,
    replays: list[str] | None,
    tests: bool,
    json: bool,
) -> Status:
    wanted = horizons or ([settings.horizon] if "horizon" in settings.model_fields_set else [])
    with as_settings_error():
        wanted = [checked_horizon(bars) for bars in wanted]
        periods = [_period(text) for text in replays or ()]
    is_portfolio = portfolio or settings.portfolio.is_given
    # A file in the settings is the daily job's too, so the flag --portfolio overrules it.
    holdings = None if portfolio and "holdings" not in settings.typed else chosen_holdings(settings)
    if portfolio and holdings:
        raise SettingsError("--portfolio and --holdings are two accounts. Drop one.")
    if periods and not (is_portfolio or holdings):
        raise SettingsError("--replay needs an account: give --portfolio or --holdings.")
    strategy = chosen_strategy(settings, DEFAULT_STRATEGY, True) if is_portfolio else None
    detector = chosen_detector(settings) if settings.detector else None
    question = RiskQuestion(settings.method, wanted, detector, periods)

    inputs = load_held(settings, holdings) if holdings else load(settings)
    inputs, held = with_context(settings, inputs), None
    if holdings:
        held = held_weights(holdings, inputs.markets)
    elif strategy is not None and strategy.portfolio is not None:
        traded = trade_portfolio(strategy, strategy.portfolio, inputs, settings.workers)
        held = HeldWeights.of_portfolio(traded)
    document = risk_document(inputs, question, held, settings.workers)
    document = replace(
        document, settings=document.settings | settings.model_dump(include={"market", "implied"})
    )
    if json:
        print(files.json_text(document), end="")
    else:
        from regimes.cli._risk_text import print_risk  # JSON needs no rich

        print_risk(document, tests)
    return Status.of(document)


def _period(text: str) -> ReplayedPeriod:
    """FROM:TO, or one year or month."""
    start, _, end = (part.strip() for part in text.partition(":"))
    replay_moments(start, end or start)
    return ReplayedPeriod(f"{start} to {end}" if end else start, start, end or start)

"""One random walk that runs round the clock, and the routes by which a leak could be traded in it.

Every market samples the same walk, so one that is seen too early gives away another's next move.
Each route bets on just that, at no cost. Its Sharpe ratio is zero unless something leaks.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from string import Template
from typing import NamedTuple

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import regimes
import strategies
from regimes.cli._application import application

STEP = pd.Timedelta(minutes=15)
START = pd.Timestamp("2015-01-01")


class Venue(NamedTuple):
    file: str
    ticker: str
    instrument: str
    zone: str
    opens: str
    closes: str


VENUES = {
    "new_york": Venue("SPX", "^GSPC", "INDEX", "America/New_York", "09:30", "16:00"),
    "tokyo": Venue("N225", "^N225", "INDEX", "Asia/Tokyo", "09:00", "15:00"),
    "vix": Venue("VIX", "^VIX", "INDEX", "America/Chicago", "08:30", "15:15"),
    "currency": Venue("AUDJPY", "AUDJPY=X", "CURRENCY", "Europe/London", "00:00", "24:00"),
    "coin": Venue("BTCUSD", "BTC-USD", "CRYPTOCURRENCY", "UTC", "00:00", "24:00"),
}
# How pandas cuts the periods, and what each is stamped with.
STAMPS = {
    "week_on_friday": ("W-FRI", lambda ends: ends),
    "week_on_monday": ("W-FRI", lambda ends: ends - pd.Timedelta(days=4)),
    "week_on_sunday_before": ("W-FRI", lambda ends: ends - pd.Timedelta(days=5)),
    "week_on_sunday_after": ("W-FRI", lambda ends: ends + pd.Timedelta(days=2)),
    "week_to_wednesday": ("W-WED", lambda ends: ends),
    "week_to_monday": ("W-MON", lambda ends: ends),
    "month_on_last_day": ("ME", lambda ends: ends),
    "month_on_first_day": ("ME", lambda ends: ends.to_period("M").start_time),
    "month_as_text": ("ME", lambda ends: ends.strftime("%Y-%m")),
    "month_as_number": ("ME", lambda ends: ends.strftime("%Y%m")),
}


def sampled_world(seed: int, n_days: int = 2200) -> dict[str, pd.DataFrame]:
    """Each market's bars as its vendor would give them, with holidays of its own."""
    rng = np.random.default_rng(seed)
    size = 0.01 * np.sqrt(STEP / pd.Timedelta(days=1))
    walk = rng.normal(-(size**2) / 2, size, (n_days + 6) * 96).cumsum()
    every_day = pd.date_range(START + pd.Timedelta(days=1), periods=n_days, name="Date")
    weekdays = every_day[every_day.day_of_week < 5]
    american, japanese = (weekdays[rng.random(len(weekdays)) > 0.035] for _ in range(2))
    calendars = {"tokyo": japanese, "currency": weekdays, "coin": every_day}

    def steps(days: pd.DatetimeIndex, time: str, zone: str) -> np.ndarray:
        moments = (days + pd.Timedelta(f"{time}:00")).tz_localize(zone).tz_convert(None)
        return ((moments - START) // STEP).to_numpy()

    world = {}
    for name, venue in VENUES.items():
        days = calendars.get(name, american)
        first, last = (steps(days, time, venue.zone) for time in (venue.opens, venue.closes))
        edges = np.column_stack([first, last + 1]).ravel()
        bars = {
            "open": walk[first],
            "high": np.maximum.reduceat(walk, edges)[::2],
            "low": np.minimum.reduceat(walk, edges)[::2],
            "close": walk[first if name == "currency" else last],  # as Yahoo has a currency
        }
        world[name] = 100 * np.exp(pd.DataFrame(bars, days))
    world["vix"] = (2000 / world["vix"]).rename(columns={"high": "low", "low": "high"})
    for name, (period, stamp) in STAMPS.items():
        closes = world["new_york"][["close"]].resample(period).last().dropna()[:-1]
        world[name] = closes.set_axis(pd.Index(stamp(closes.index), name="Date"))
    return world


def as_files(world: dict[str, pd.DataFrame], folder: Path) -> dict[str, str]:
    """Save every market, and give each one's path."""
    paths = {
        name: folder / f"{VENUES[name].file if name in VENUES else name}.csv" for name in world
    }
    for name, bars in world.items():
        bars.to_csv(paths[name])
    return {name: str(path) for name, path in paths.items()}


def on_yahoo(world: dict[str, pd.DataFrame], folder: Path, yahoo) -> dict[str, str]:
    """Serve the daily markets from a fake Yahoo, which has no slower ones."""
    for name, venue in VENUES.items():
        hours = (venue.opens, venue.closes.replace("24:00", "23:59"))
        yahoo.serve(
            venue.ticker, world[name], zone=venue.zone, instrument=venue.instrument, hours=hours
        )
    yahoo.now = evening_of(world)
    return as_files(world, folder) | {name: venue.ticker for name, venue in VENUES.items()}


def evening_of(world: dict[str, pd.DataFrame]) -> pd.Timestamp:
    """A moment by which every last bar has closed."""
    return (world["coin"].index[-1] + pd.Timedelta(hours=25)).tz_localize("UTC")


class Outcome(NamedTuple):
    is_edge: bool
    sharpe: float


Sources = dict[str, str]


def as_level(sources: Sources, name: str) -> pd.Series:
    """A market's closes in the units of the walk."""
    values = regimes.load_series(sources[name])
    return 2000 / values if name == "vix" else values


def catching_up(bars: pd.DataFrame) -> pd.Series:
    """Long where the other market stands higher on the walk than this one, and else short."""
    return np.sign(bars["other"] - bars["close"]).fillna(0.0)


def towards_the_rest(markets: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Long the markets that stand lower on the walk than their mean, and short the others."""
    levels = pd.concat({name: bars["close"] for name, bars in markets.items()}, axis=1, sort=True)
    levels = levels.ffill()
    return np.sign(levels.rsub(levels.mean(axis=1), axis=0)).fillna(0.0) / len(markets)


def rose(bars: pd.DataFrame) -> pd.Series:
    """Two regimes, by the last move."""
    return (bars["close"].diff() > 0).map({True: "up", False: "down"})


def _outcome(account: strategies.Backtest | strategies.Portfolio) -> Outcome:
    return Outcome(account.edge_test().verdict() == "edge", float(account.metrics["sharpe"]))


def backtest_on(traded: str, other: str, sources: Sources) -> Outcome:
    prices, series = regimes.load_prices(sources[traded]), {"other": as_level(sources, other)}
    return _outcome(strategies.backtest(prices, catching_up, 0, series=series))


def ibs_on_the_currency(sources: Sources) -> Outcome:
    return _outcome(strategies.backtest(regimes.load_prices(sources["currency"]), "ibs", 0))


def portfolio_of(names: tuple[str, ...], sources: Sources, timed: bool = True) -> Outcome:
    prices = {name: regimes.load_prices(sources[name]) for name in names}
    for bars in () if timed else prices.values():
        bars.attrs.clear()
    return _outcome(strategies.portfolio(prices, towards_the_rest, 0))


def own_returns(earned_in: str, labelled: str, sources: Sources) -> Outcome:
    returns = regimes.load_prices(sources[earned_in])["close"].pct_change()[1:]
    labels = regimes.as_detector(rose).detect(regimes.load_prices(sources[labelled]))
    split = strategies.by_regime(returns, labels, n_paths=100)
    sharpe = split.table["sharpe"]
    differs = split.tests.loc["mean_bps", "p_adjusted"] < 0.05
    return Outcome(bool(differs), float(sharpe["up"] - sharpe["down"]) / 2)


def study_of(traded: str, other: str, sources: Sources) -> Outcome:
    found = regimes.study(
        {traded: sources[traded]},
        rules=[catching_up],
        series={"other": as_level(sources, other)},
        cost_bps=0,
    )
    own = strategies.backtest(found[traded].market.prices, catching_up, 0)
    return Outcome(bool((found.edges["verdict"] == "edge").any()), float(own.metrics["sharpe"]))


def against_the_vix(bars: pd.DataFrame) -> pd.Series:
    return catching_up(bars.assign(other=2000 / bars["vix"]))


def job(settings: str, sources: Sources) -> Outcome:
    """The daily job's verdict and the backtest's, for settings in which $tokyo is that source."""
    folder = Path(sources["week_on_friday"]).parent
    named = {role: json.dumps(source) for role, source in sources.items()}
    named |= {rule: json.dumps(f"{__file__}:{rule}") for rule in ("rose", "against_the_vix")}
    config = folder / "job.toml"
    config.write_text(f"cost_bps = 0\nn_paths = 100\n{Template(settings).substitute(named)}")

    def run(*line: str) -> str:
        result = CliRunner().invoke(application(), [*line, "--config", str(config)])
        assert result.exit_code in (0, 3), result.output
        return result.stdout

    verdicts = [row["position_verdict"] for row in json.loads(run("today", "--json"))["today"]]
    run("backtest", "--out", str(folder))
    backtest = json.loads((folder / "backtest.json").read_text())
    verdicts += [row["verdict"] for row in backtest["verdict"]]
    sharpe = next(row["estimate"] for row in backtest["metrics"] if row["metric"] == "sharpe")
    return Outcome("edge" in verdicts, sharpe)


JOBS = {
    "tokyo on the declared VIX": """
        sources = [$tokyo]
        series.vix = $vix
        backtest.rule = $against_the_vix""",
    "new_york on the declared VIX": """
        sources = [$new_york]
        series.vix = $vix
        backtest.rule = $against_the_vix""",
    **{
        f"{traded} by the regimes of {leader}": f"""
        sources = [${traded}]
        detector = $rose
        backtest.rule = {{ up = 1, down = -1 }}
        portfolio.regime_of = ${leader}"""
        for traded, leader in [
            ("tokyo", "new_york"),
            ("new_york", "currency"),
            ("new_york", "month_on_first_day"),
        ]
    },
}

ROUTES: dict[str, Callable[[Sources], Outcome]] = {
    **{
        f"backtest of {traded} on {other}": partial(backtest_on, traded, other)
        for traded, others in {
            "tokyo": ["new_york", "vix", "currency", "coin", "week_on_friday"],
            "new_york": ["vix", "currency", "coin", *STAMPS],
            "currency": ["coin", "new_york"],
            "coin": ["currency", "week_on_monday"],
        }.items()
        for other in others
    },
    **{
        f"study of {traded} on {other}": partial(study_of, traded, other)
        for traded, other in [("tokyo", "vix"), ("new_york", "month_on_first_day")]
    },
    **{f"job of {name}": partial(job, settings) for name, settings in JOBS.items()},
    "backtest of IBS on the currency": ibs_on_the_currency,
    **{
        f"portfolio of {', '.join(names)}": partial(portfolio_of, names)
        for names in [
            ("tokyo", "new_york", "currency", "coin"),
            ("currency", "coin"),
            *(("new_york", slow) for slow in STAMPS),
        ]
    },
    "portfolio with no clocks": partial(portfolio_of, ("tokyo", "new_york", "coin"), timed=False),
    **{
        f"returns of {earned_in} by the regimes of {labelled}": partial(
            own_returns, earned_in, labelled
        )
        for earned_in, labelled in [
            ("tokyo", "new_york"),
            ("new_york", "coin"),
            # Returns that are stamped on a Monday are taken for those of the week that it begins.
            *((slow, "new_york") for slow in STAMPS if slow != "week_to_monday"),
            *(("new_york", slow) for slow in STAMPS),
        ]
    },
}

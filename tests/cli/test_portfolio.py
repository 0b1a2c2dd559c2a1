import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies

BOOK = "backtest a.csv b.csv --portfolio --paths 100"


@pytest.fixture
def prices(folder):
    for seed, name in enumerate("abc"):
        regimes.synthetic_prices(700, random_state=seed).to_csv(f"{name}.csv")
    return {name: regimes.load_prices(f"{name}.csv") for name in "ab"}


def written(name):
    return pd.read_csv(f"regimes-output/backtest_{name}.csv")


def returns_of(cli, line):
    done = cli(line)
    assert done.exit_code == 0, done.output
    return written("daily")["return"].iloc[1:]


@pytest.mark.slow
def test_it_is_the_librarys_book(cli, prices):
    found = returns_of(
        cli, f"{BOOK} --rule mean-reversion --regime high --band 0.05 --cost-bps 5 --fill next-open"
    )
    labels = {name: regimes.QuantileDetector().detect(own).labels for name, own in prices.items()}
    weights = strategies.allocate(prices, {"high": "mean_reversion"}, labels=labels)
    book = strategies.portfolio(
        prices, weights, 5, "next_open", band=0.05, evaluate_from=weights.index[0]
    )
    assert np.allclose(found, book.returns)
    assert np.allclose(written("symbols")["target"], book.next_order["target"])
    stored = json.loads(Path("regimes-output/backtest.json").read_text())
    assert stored["verdict"][0]["verdict"] == book.edge_test().verdict()
    assert {"benchmark", "correlations", "by_regime", "checks"} <= stored.keys()


@pytest.mark.slow
def test_the_target_uses_the_forecast_and_an_outside_markets_regimes(cli, prices):
    flags = "--rule buy-and-hold --regime low --regime-of c.csv --target-volatility 0.1"
    found = returns_of(cli, f"{BOOK} {flags} --weighting equal-risk --rebalance weekly")
    weights = strategies.allocate(
        prices,
        {"low": 1},
        labels=regimes.QuantileDetector().detect(regimes.load_prices("c.csv")).labels.shift(),
        weighting="equal_risk",
        target_volatility=0.1,
        volatility={s: regimes.forecast_risk(own, 5).volatility[5] for s, own in prices.items()},
    )
    book = strategies.portfolio(prices, weights, rebalance="weekly", evaluate_from=weights.index[0])
    assert np.allclose(found, book.returns)


@pytest.mark.slow
def test_the_table_of_fixed_weights_serves_the_report_too(cli, prices):
    Path("job.toml").write_text(
        'sources = ["a.csv", "b.csv"]\nn_paths = 100\n[portfolio]\n'
        'weights = { a = 0.6, b = 0.4 }\nrebalance = "monthly"\nbenchmark = "a"\n'
    )
    book = strategies.portfolio(prices, {"a": 0.6, "b": 0.4}, rebalance="monthly")
    assert np.allclose(returns_of(cli, "backtest --config job.toml"), book.returns)
    assert written("benchmark")["name"][0] == "a"
    assert cli("report --config job.toml").exit_code == 0
    results = json.loads(Path("regimes-output/results.json").read_text())
    assert results["portfolio_metrics"][0]["estimate"] == pytest.approx(book.equity.iloc[-1] - 1)


@pytest.mark.slow
def test_your_own_weights_are_checked(cli, prices):
    Path("mine.py").write_text(
        "import pandas as pd\n"
        "def rising(bars, ahead=0):\n"
        "    close = pd.DataFrame({name: own['close'] for name, own in bars.items()})\n"
        "    return (close.diff().shift(-ahead) > 0) / 2\n"
        "def peek(bars):\n    return rising(bars, 1)\n"
    )
    for name, status in (("rising", 0), ("peek", 1)):
        Path("job.toml").write_text(f'[portfolio]\nweights = "mine.py:{name}"\n')
        done = cli(f"{BOOK} --config job.toml")
        assert done.exit_code == status and ("looks ahead" in done.output) == bool(status)


@pytest.mark.slow
def test_tokyo_cannot_trade_on_new_yorks_close(cli, folder):
    dates = pd.bdate_range("2015-01-05", periods=700)
    late, noise = np.random.default_rng(0).normal(0, 0.01, (2, 700))
    early = np.roll(late, 1) + noise
    for names, moves in ((("SPX", "late"), late), (("N225", "NDX", "early"), early)):
        for name in names:
            pd.DataFrame({"close": 100 * np.exp(moves.cumsum())}, dates).to_csv(f"{name}.csv")
    Path("mine.py").write_text("def up(prices):\n    return prices['close'].diff() > 0\n")
    flags = "--portfolio --paths 100 --detector mine.py:up --rule buy-and-hold --regime true"
    for sources, verdict in (
        ("NDX.csv --regime-of SPX.csv", "unproven"),  # they close together: too good to be true
        ("early.csv --regime-of late.csv", "none"),
        ("N225.csv --regime-of SPX.csv", "none"),
        ("N225.csv SPX.csv --regime-of SPX", "none"),
    ):
        assert cli(f"backtest {sources} {flags}").exit_code == 0
        assert written("verdict")["verdict"].item() == verdict


@pytest.mark.slow
@pytest.mark.parametrize("book", ["", "--portfolio"])
def test_the_cash_rate_from_a_file(cli, prices, book):
    rates = pd.Series(np.linspace(-0.5, 5, 700), prices["a"].index, name="DTB3")[::5]
    rates.to_csv("bills.csv")
    line = (
        f"backtest a.csv {book} --paths 100 --rule mean-reversion --long-only --cash-rate bills.csv"
    )
    positions = strategies.mean_reversion(prices["a"], long_only=True)
    expected = strategies.backtest(prices["a"], positions, cash_rate=rates / 100).returns
    assert np.allclose(returns_of(cli, f"{line} --cash-rate-unit percent"), expected)
    assert "--cash-rate-unit percent" in cli(line).output


@pytest.mark.slow
def test_the_cash_rate_from_a_ticker_may_be_negative(cli, prices, yahoo):
    rates = pd.Series(np.linspace(5, -0.1, 700).round(3), prices["a"].index)
    yahoo.serve("^IRX", pd.DataFrame(dict.fromkeys(prices["a"], rates)).assign(volume=0))
    found = returns_of(cli, "backtest a.csv --rule 0 --cash-rate ^IRX --cash-rate-unit percent")
    years = rates.index.to_series().diff().dt.days.to_numpy()[1:] / 365.25
    assert np.allclose(found, (1 + rates[:-1] / 100) ** years - 1, rtol=1e-5)


@pytest.mark.slow
def test_your_own_returns_in_kenneth_frenchs_layout(cli, prices):
    own = (100 * prices["b"]["close"].pct_change().dropna()).round(2)
    rows = "".join(f"{day:%Y%m%d},{value:8.2f},   0.010\n" for day, value in own.items())
    Path("factors.CSV").write_text(f"This file was made for a test.\n\n,Mkt-RF,RF\n{rows}\nEnd.\n")
    flags = "a.csv --paths 100 --returns factors.CSV --returns-unit percent --returns-column Mkt-RF"
    done = cli(f"backtest {flags}")
    expected = strategies.by_regime(
        own, regimes.QuantileDetector().detect(prices["a"]), unit="percent", n_paths=100
    )
    assert expected.conclusion in done.output and "Verdict" not in done.output
    assert np.allclose(written("returns")[expected.table.columns], expected.table, equal_nan=True)
    assert cli(f"report {flags}").exit_code == 0
    assert expected.conclusion in Path("regimes-output/returns.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{BOOK} --rebalance montly", "monthly"),
        (f"{BOOK} --benchmark missing.csv", "not in the portfolio"),
        ("backtest a.csv --returns b.csv", "--returns-unit percent"),
        ("backtest a.csv --cash-rate 4%", "0.04 for 4%"),
    ],
)
def test_bad_usage(cli, prices, line, message):
    done = cli(line)
    assert done.exit_code == 2 and message in done.output


@pytest.mark.slow
def test_the_strongest_few(cli, prices):
    weights = strategies.allocate(prices, top=1, lookback=60, skip=5)
    expected = strategies.portfolio(prices, weights, rebalance="monthly").returns
    assert np.allclose(
        returns_of(cli, f"{BOOK} --top 1 --lookback 60 --skip 5 --rebalance monthly"), expected
    )
    Path("top.toml").write_text(
        '[portfolio]\ntop = 1\nlookback = 60\nskip = 5\nrebalance = "monthly"'
    )
    assert np.allclose(returns_of(cli, f"{BOOK} --config top.toml"), expected)
    Path("top.toml").write_text("[portfolio]\nskip = 5")
    assert "only with top" in cli(f"{BOOK} --config top.toml").output


@pytest.mark.slow
def test_a_trend_is_short_only_if_asked(cli, prices):
    for flag, lowest in (("", 0), ("--no-long-only", -1)):
        returns_of(cli, f"backtest a.csv --rule trend --window 50 --paths 100 {flag}")
        assert written("daily")["position"].min() == lowest

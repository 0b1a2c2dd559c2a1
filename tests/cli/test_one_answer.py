"""For random settings, Python and every command give the same positions, figures and verdict."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies

pytestmark = pytest.mark.slow

SYMBOLS = ("A", "B")
FIGURES = ("days", "gross_bps", "net_bps", "net_bps_low", "expected_bps", "p_now", "p_gain")


@pytest.fixture
def markets(folder):
    for seed, symbol in enumerate(SYMBOLS):
        bars = regimes.synthetic_prices(900, edge_bps=40, random_state=seed)
        bars.iloc[40 * seed :].to_csv(f"{symbol}.csv")
    return {symbol: regimes.load_prices(f"{symbol}.csv") for symbol in SYMBOLS}


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def random_terms(random):
    terms = {
        "cost_bps": pick(random, 0, 1, 7),
        "delay": pick(random, 0, 1, 3),
        "fill": pick(random, *strategies.FILLS),
    }
    rates = pick(random, {}, {"cash_rate": 0.03}, {"borrow_rate": 0.02, "cash_rate": 0.01})
    return terms, rates


def random_rule(random):
    name = pick(random, "mean_reversion", "follow_through", "ibs", "rsi", "streak", "trend")
    options = pick(random, {}, {"long_only": True}, {"target_volatility": 0.3})
    return name, options | ({"window": 50} if name == "trend" else {})


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
    return f"[{', '.join(map(toml, value))}]" if isinstance(value, list) else json.dumps(value)


def answers(cli, symbols, **settings):
    """What backtest, report and today make of one settings file."""
    settings |= {"sources": [f"{symbol}.csv" for symbol in symbols], "n_paths": 100}
    Path("job.toml").write_text("\n".join(f"{k} = {toml(v)}" for k, v in settings.items()))
    for command in ("backtest", "report"):
        assert cli(f"{command} --config job.toml").exit_code == 0
    files = (Path(f"regimes-output/{name}.json").read_text() for name in ("backtest", "results"))
    return *map(json.loads, files), json.loads(cli("today --config job.toml --json").stdout)


def assert_same_verdict(row, test):
    assert [row[name] for name in FIGURES] == pytest.approx([getattr(test, n) for n in FIGURES])
    assert row["verdict"] == test.verdict()


def assert_same_order(rows, order, position="position"):
    assert [row[position] for row in rows] == pytest.approx(order["target"].tolist())
    assert [row["trade"] for row in rows] == pytest.approx(order["trade"].tolist())


def metrics_of(rows):
    return {row["metric"]: row["estimate"] for row in rows}


@pytest.mark.parametrize("seed", range(6))
def test_a_rule_in_a_regime(cli, markets, seed):
    random = np.random.default_rng(seed)
    (terms, rates), (name, options) = random_terms(random), random_rule(random)
    regime, prices = pick(random, "low", "high"), markets["A"]
    rule = strategies.as_rule(name).with_options(**options)
    inside = regimes.QuantileDetector().detect(prices).labels == regime
    run = strategies.backtest(prices, rule, where=inside, **terms, **rates)

    backtest, report, today = answers(
        cli,
        ["A"],
        **terms,
        rules=[{"name": name, **options}],
        backtest={"rule": name, "regime": regime, **options, **rates},
        grid={"regime": regime},
    )
    daily = pd.read_csv("regimes-output/backtest_daily.csv")
    assert daily["position"].tolist() == pytest.approx(run.positions.tolist())
    assert metrics_of(backtest["metrics"]) == pytest.approx(run.metrics.to_dict())
    assert_same_order(backtest["next_order"], run.next_order, "target")
    for rows in (report["positions"], today["today"]):
        assert_same_order(rows, run.next_order)
    assert report["overview"][0]["position"] == today["today"][0]["position"]
    for (row,) in (backtest["verdict"], report["strategy"], today["rule"]):
        assert_same_verdict(row, run.edge_test())
    (edge,) = (row for row in report["edges"] if row["regime"] == regime)
    assert [edge[name] for name in FIGURES] == pytest.approx(
        [backtest["verdict"][0][name] for name in FIGURES]
    )

    assert cli("sweep --config job.toml").exit_code == 0
    (variant,) = pd.read_csv("regimes-output/sweep.csv").to_dict("records")
    shared = ["total_return", "sharpe", "cagr", "max_drawdown", "turnover"]
    assert [variant[name] for name in shared] == pytest.approx(run.metrics[shared].tolist())
    assert (variant["days"], variant["verdict"]) == (edge["days"], run.edge_test().verdict())


@pytest.mark.parametrize("seed", range(6))
def test_a_portfolio(cli, markets, seed):
    random = np.random.default_rng(seed)
    terms, rates = random_terms(random)
    is_held = terms["fill"] in ("close", "next_open")
    trading = pick(random, {}, {"rebalance": "monthly"}, {"band": 0.05} if is_held else {})
    if seed % 3 == 0:
        weights = {"A": 0.9, "B": pick(random, 0.4, -0.3)}
        rule, sizing = {}, {"weights": weights}
    else:
        by_regime = {"low": 1, "high": pick(random, 0.5, "mean_reversion")}
        labels = {s: regimes.QuantileDetector().detect(bars).labels for s, bars in markets.items()}
        sizing = {"weighting": pick(random, "equal", "equal_risk")}
        sizing |= pick(random, {}, {"target_volatility": 0.2, "max_leverage": 2})
        rule, given = ({"rule": by_regime}, (by_regime, labels)) if seed % 3 == 1 else ({}, None)
        rules, own_labels = given or ("buy_and_hold", None)
        weights = strategies.allocate(markets, rules, labels=own_labels, **sizing)
    run = strategies.portfolio(markets, weights, **terms, **rates, **trading)

    backtest, report, today = answers(
        cli, SYMBOLS, **terms, size_by="recent", backtest=rule | rates, portfolio=sizing | trading
    )
    for rows in (backtest["metrics"], report["portfolio_metrics"]):
        assert metrics_of(rows) == pytest.approx(run.metrics.to_dict())
    for rows in (backtest["symbols"], report["portfolio_symbols"]):
        assert_same_order(rows, run.next_order, "target")
    for rows in (report["positions"], today["today"]):
        assert_same_order(rows, run.next_order)
    for rows in (backtest["verdict"], report["portfolio_verdict"], today["rule"]):
        assert_same_verdict(rows[0], run.edge_test())


@pytest.fixture
def with_an_edge(folder):
    """Its last close is up, in the regime that the default strategy trades."""
    bars = regimes.synthetic_prices(4000, edge_bps=30)
    held = regimes.study({"A": bars})["A"].positions
    bars.loc[: held.index[held < 0][-1]].to_csv("A.csv")
    return regimes.load_prices("A.csv")


@pytest.mark.parametrize(("terms", "rates"), [({}, {}), ({"cost_bps": 2}, {"cash_rate": 0.03})])
def test_the_default_strategy(cli, with_an_edge, terms, rates):
    part = regimes.study({"A": with_an_edge}, **terms, **rates)["A"]
    assert part.positions.iloc[-1] == -1
    _, report, today = answers(cli, ["A"], **terms, backtest=rates)
    for rows in (report["positions"], today["today"]):
        assert_same_order(rows, part.backtest.next_order)
    assert report["strategy"][0]["total_return"] == pytest.approx(
        part.backtest.metrics.total_return
    )
    assert cli("backtest --config job.toml --rule trade-edges").exit_code == 0
    daily = pd.read_csv("regimes-output/backtest_daily.csv")
    assert daily["position"].tolist() == part.positions.tolist()


@pytest.mark.parametrize(
    ("flag", "position"),
    [("", -1), ("--max-leverage 0.5", -0.5), ("--long-only", 0), ("--regime low", 0)],
)
def test_an_option_limits_the_default_strategy(cli, with_an_edge, flag, position):
    found = json.loads(cli(f"today A.csv noise.csv --json {flag}").stdout)["today"]
    assert [row["position"] for row in found] == [position, 0]


@pytest.mark.parametrize("flag", ["--lookback 2", "--target-volatility 0.1", "--threshold 0.001"])
def test_no_option_makes_the_default_strategy_trade_noise(cli, flag):
    assert json.loads(cli(f"today noise.csv --json {flag}").stdout)["today"][0]["position"] == 0


def test_weights_that_are_bought_once_buy_a_late_listing(cli, markets):
    weights = {"A": 0.6, "B": 0.4}
    backtest, _, _ = answers(cli, SYMBOLS, portfolio={"weights": weights, "rebalance": "never"})
    run = strategies.portfolio(markets, weights, rebalance="never")
    assert run.weights["B"].iloc[-1] > 0
    assert metrics_of(backtest["metrics"]) == pytest.approx(run.metrics.to_dict())


def test_a_weighting_with_no_rule_is_held_long(cli, markets):
    found = json.loads(cli("today A.csv B.csv --weighting equal-risk --json").stdout)["today"]
    assert min(row["position"] for row in found) > 0
    assert sum(row["position"] for row in found) == pytest.approx(1)


def test_a_source_that_fails_still_counts_among_the_tests(markets):
    alone = regimes.study({"A": markets["A"]}).edges["p_adjusted"].min()
    assert regimes.study(["A.csv", "absent.csv"]).edges["p_adjusted"].min() == 2 * alone


@pytest.mark.parametrize(
    ("line", "settings", "named"),
    [
        ("backtest", "[backtest]\nrule = { high = 1, HIGH = -1 }", "high twice"),
        ("backtest", "[backtest]\nrule = {}", "empty"),
        ("backtest", "[portfolio]\nweights = {}", "weights is empty"),
        ("backtest", "[portfolio]\nweights = { IEF = 0.4 }", "IEF"),
        ("today", "[portfolio]\nweights = { IEF = 0.4 }", "IEF"),
        ("backtest --rule ibs --max-leverage 0.5", "", "max_leverage"),
        ("backtest --portfolio --max-leverage 0.5", "", "max_leverage"),
        ("backtest --portfolio --lookback 2", "", "lookback"),
        ("backtest --symbol QQQ", "", "QQQ"),
        ("today --rule rsi --low 0.3 --high 0.7", "", "30"),
        ("report --ledger typo.db", "", "typo.db"),
        ("report --paths 1000000 --horizon 10000", "", "paths"),
    ],
)
def test_what_cannot_work_is_refused_by_name(cli, line, settings, named):
    Path("job.toml").write_text(f'sources = ["planted.csv"]\n{settings}')
    done = cli(f"{line} --config job.toml")
    assert done.exit_code in (1, 2)
    assert named in done.stderr


def test_own_returns_beside_many_symbols(cli):
    closes = {f"S{n}": regimes.synthetic_prices(420, random_state=n)["close"] for n in range(30)}
    pd.DataFrame(closes).rename_axis("date").to_csv("wide.csv")
    closes["S0"].pct_change().dropna().rename_axis("date").to_csv("mine.csv")
    done = cli("backtest wide.csv --returns mine.csv --returns-unit fraction --paths 100")
    assert done.exit_code == 0
    assert "first 5 of the 30 sources" in done.stdout

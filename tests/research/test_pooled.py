"""Evidence across markets: `study.pooled` and the share of the symbols in each regime."""

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from benchmarks.universe import correlated_markets, pooled_discoveries

DATES = pd.bdate_range("2001-01-01", periods=1500)


def walk(seed, drift=0.0, bounce=0.0):
    rng = np.random.default_rng(seed)
    true = np.cumsum(rng.normal(drift, 0.01, len(DATES)))
    return pd.Series(100 * np.exp(true + bounce * rng.choice([-1, 1], len(DATES))), DATES)


def always(prices):
    return pd.Series("all", prices.index)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("indices/[SNR][PDU][XT].csv", {"low": (4808, 1.02, 0.79), "high": (3533, 8.34, 3.21)}),
        ("funds/???.csv", {"high": (3319, 5.54, 2.11)}),
        ("panel/*.gz", {"low": (4453, 1.09, 1.37), "high": (4541, 4.02, 3.29)}),
    ],
)
def test_the_independent_figures(reference_dir, files, expected):
    sources = sorted((reference_dir / "data").glob(files))
    pooled = regimes.study(sources, "1999", "2026-02-20", n_jobs=1).pooled.set_index("regime")
    for regime, figures in expected.items():
        assert tuple(pooled.loc[regime, ["days", "mr_bps", "t"]]) == pytest.approx(
            figures, abs=6e-3
        )


@pytest.mark.slow
@pytest.mark.parametrize("edge_bps", [30, -30])
@pytest.mark.parametrize("settings", [{}, {"rules": ["rsi", "streak"], "delay": 1, "cost_bps": 3}])
def test_one_market_or_its_copies_pool_to_that_market(edge_bps, settings):
    prices = regimes.synthetic_prices(1500, edge_bps=edge_bps)
    alone = regimes.study({"x": prices}, **settings).edges.drop(columns="symbol")
    for n_copies in (1, 4):
        pooled = regimes.study(dict.fromkeys("abcd"[:n_copies], prices), **settings).pooled
        pd.testing.assert_frame_equal(pooled[alone.columns], alone)
        assert (pooled["symbols"] == n_copies).all()


def test_each_date_has_its_mean_over_the_symbols_in_the_regime():
    prices = {"late": walk(0)[400:], "gone": walk(1)[:1100], "gaps": walk(2).drop(DATES[::17])}
    study = regimes.study(prices, rules=["rsi"], cost_bps=2, evaluate_from="2003")
    for row in study.pooled.itertuples():
        terms = {"cost_bps": 2, "evaluate_from": "2003"}
        results = {
            name: strategies.edge_test(
                close, strategies.rsi, where=study[name].labels == row.regime, **terms
            ).returns
            for name, close in prices.items()
        }
        means = pd.DataFrame(results).mean(axis="columns")
        assert (row.days, row.net_bps) == (len(means), pytest.approx(1e4 * means.mean()))


@pytest.mark.slow
def test_a_general_effect_that_no_symbol_shows_leads_the_conclusion():
    prices = {
        f"S{n}": regimes.synthetic_prices(1200, edge_bps=8, random_state=n) for n in range(30)
    }
    study = regimes.study({name: bars["close"] for name, bars in prices.items()}, cost_bps=0)
    assert (study.edges["verdict"] != "none").sum() <= 1
    assert study.pooled["verdict"].tolist()[1] == "edge"
    assert study.conclusion.startswith("Pooled over 30 symbols, mean reversion has paid")


@pytest.mark.slow
def test_drift_is_no_pooled_edge():
    prices = {f"S{seed}": walk(seed, drift=1e-3) for seed in range(8)}
    rule = strategies.mean_reversion.with_options(long_only=True)
    pooled = regimes.study(prices, rules=[rule, 1], detector=always).pooled
    assert (pooled["t"] > 5).all()
    assert (pooled["verdict"] == "none").all()


@pytest.mark.slow
def test_an_untradable_symbol_makes_no_pooled_edge():
    def pooled(name):
        prices = {"A": walk(0), "B": walk(1), name: walk(2, bounce=0.009)}
        return regimes.study(prices, detector=always, cost_bps=3).pooled.iloc[0]

    assert pooled("C")["verdict"] == "edge"
    assert (pooled("VIX")["verdict"], pooled("VIX")["doubtful"]) == ("unproven", 1)
    assert "without the 1 of 3 symbols" in pooled("VIX")["reason"]


@pytest.mark.slow
def test_bounce_too_slight_for_any_one_symbol_makes_no_pooled_edge():
    def bars(seed):
        rng = np.random.default_rng(seed)
        opens, close = np.cumsum(rng.normal(0, 0.007, 2 * len(DATES))).reshape(-1, 2).T
        close = close + 0.0016 * rng.choice([-1, 1], len(DATES))
        return 100 * np.exp(pd.DataFrame({"open": opens, "close": close}, DATES))

    prices = {f"S{seed}": bars(seed) for seed in range(40)}
    row = regimes.study(prices, detector=always, cost_bps=0).pooled.iloc[0]
    assert row["doubtful"] < 10
    assert row["verdict"] == "unproven"
    assert "between the close and the next open" in row["reason"]
    assert row["spread_bps"] == pytest.approx(32, rel=0.25)


@pytest.mark.slow
def test_bars_of_different_sizes_are_pooled_apart():
    prices = {"a": walk(0), "b": walk(1), "weekly": walk(2)[::5]}
    prices |= {"fortnightly": walk(3)[::10], "three-weekly": walk(4)[::15]}
    pooled = regimes.study(prices, detector=always).pooled
    assert pooled[["bar", "symbols", "days"]].to_numpy().tolist() == [
        ["day", 2, 1499],
        ["week", 1, 299],
        ["bar", 1, 149],
        ["bar", 1, 99],
    ]


@pytest.mark.slow
def test_markets_that_move_together_do_not_pass_for_more_evidence():
    found = [pooled_discoveries(correlated_markets(6, 900, seed)) for seed in range(60)]
    assert np.mean([each.by_date for each in found]) <= 0.1
    assert np.mean([each.stacked for each in found]) >= 0.15


def test_the_shares_count_a_symbol_on_holiday_but_not_one_that_is_gone():
    prices = {"late": walk(0)[400:], "gone": walk(1)[:1100], "gaps": walk(2).drop(DATES[::17])}
    study = regimes.study(prices)
    labels = pd.DataFrame(
        {name: study[name].labels.reindex(DATES, method="ffill", tolerance="9D") for name in prices}
    ).dropna(how="all")
    expected = (labels == "high").sum(axis="columns") / labels.count(axis="columns")
    pd.testing.assert_series_equal(
        study.breadth["high"], expected, check_names=False, check_index_type=False, check_freq=False
    )
    today = study.document("breadth_today").tables["breadth_today"].set_index("regime")
    assert today["symbols"].sum() == 2
    assert today.loc["high", "share"] == expected.iloc[-1]


def test_the_shares_do_not_use_later_days():
    prices = {"a": walk(0), "gone": walk(1)[:995], "b": walk(2)[300:]}
    early = regimes.study(prices, end=DATES[999]).breadth
    pd.testing.assert_frame_equal(early, regimes.study(prices).breadth[: DATES[999]])

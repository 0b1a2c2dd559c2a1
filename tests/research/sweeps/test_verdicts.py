"""A sweep's variants are traded by the one engine, and get the one verdict."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest

import regimes
import strategies
from benchmarks.verdict_rates import TARGETED, market, stormy_market
from regimes import sweep


def test_the_sample_has_no_discovery():
    result = sweep(regimes.sample_prices())
    assert result.best[["symbol", "regime", "verdict"]].tolist() == ["S&P 500", "high", "unproven"]
    assert result.best["p_now"] == pytest.approx(0.72, abs=0.005)
    assert result.discoveries.empty
    assert result.conclusion.startswith("No edge") and "unproven" in result.conclusion
    assert "unproven" in result.plot().get_title("left")


def test_an_edge_that_reversed_has_faded():
    assert sweep({"A": market(0, 30, 0.9, -20)}).best["verdict"] == "faded"


def test_the_vix_cannot_be_bought(markets):
    result = sweep({"VIX": markets["edge"]})
    assert (result.best["verdict"], len(result.discoveries)) == ("unproven", 0)


def test_every_term_and_option_reaches_the_backtest(markets):
    bars = markets["edge"]
    terms = {"borrow_rate": 0.02, "cash_rate": 0.03, "cost_bps": 2, "delay": 1}
    grid = {"rule": "rsi", "rule_window": 3, "low": 20, "regime": "high", "fill": strategies.FILLS}
    table = sweep({"A": bars}, grid | terms, evaluate_from="2004").table
    high = regimes.QuantileDetector().detect(bars).labels == "high"
    positions = strategies.rsi(bars, 3, 20, where=high)
    assert table["fill"].tolist() == list(strategies.FILLS)
    for row in table.itertuples():
        run = strategies.backtest(
            bars, positions, where=high, fill=row.fill, evaluate_from="2004", **terms
        )
        assert (row.sharpe, row.days) == (run.metrics["sharpe"], run.edge_test().days)


@pytest.mark.slow
def test_rules_get_whole_bars_and_their_own_options(markets):
    def dip(prices, depth=0.0):
        return prices["close"] < prices["open"] * (1 - depth)

    sources = {"bars": markets["late"], "closes": markets["edge"]["close"]}
    result = sweep({"bars": sources["bars"]}, {"rule": [dip, "ibs", 0.5], "depth": [0, 0.01]})
    assert result.table.groupby("rule").size().to_dict() == {"constant 0.5": 2, "dip": 4, "ibs": 2}
    assert "needs opens" in sweep(sources, {"fill": "intraday"}).failures["closes"]
    assert "has no 'open'" in sweep(sources, {"rule": dip}).failures["closes"]


def test_saving_does_not_replace_a_source(markets, tmp_path):
    markets["late"].to_csv(tmp_path / "prices.csv")
    for sources in (tmp_path / "prices.csv", tmp_path.glob("*.csv")):
        with pytest.raises(ValueError, match="would replace the input"):
            sweep(sources).save(tmp_path / "prices.csv")


def test_a_checkpoint_of_the_first_release_resumes(reference_dir, tmp_path):
    released = reference_dir / "released"
    shutil.copytree(released / "output/sweep-checkpoint", tmp_path / "kept")
    grid = {"cost_bps": 2, "window": [10, 21], "delay": [0, 1], "detector": "quantile"}
    stored = pd.read_parquet(released / "output/sweep.parquet")
    kept, fresh = (
        sweep(released / "prices.csv", grid, start="2021-01-01", checkpoint=checkpoint)
        for checkpoint in (tmp_path / "kept", None)
    )
    assert (kept.resumed, fresh.resumed) == (len(stored), 0)
    pd.testing.assert_frame_equal(kept.table, fresh.table)
    # That release counted every bar as a day, and a year as 252 of them.
    same = stored.columns.drop(["days", "cagr"])
    pd.testing.assert_frame_equal(kept.table[same], stored[same])


@pytest.mark.parametrize("cost_bps", [1, 25, 100])
def test_the_verdicts_are_a_studys(cost_bps):
    prices, terms = {"x": regimes.synthetic_prices(5000, edge_bps=25)}, {"cost_bps": cost_bps}
    table = sweep(prices, {"rule": "mean_reversion"} | terms).table
    assert table["verdict"].tolist() == regimes.study(prices, **terms).edges["verdict"].tolist()
    assert (table["p_gross"] <= table["p_adjusted"]).all()


def test_a_fee_on_shorts_is_a_cost(markets):
    result = sweep({"x": markets["edge"]}, {"regime": "high", "borrow_rate": 10})
    assert result.table["verdict"].tolist() == ["costly", "none"]
    assert result.conclusion.startswith("No edge")
    assert result.conclusion.endswith("Before costs, 1 does (verdicts: 1 costly).")


def test_without_costs_the_best_variants_p_values_agree(markets):
    best = sweep({"late": markets["late"]}, {"cost_bps": 0, "lookback": [1, 2, 3]}).best
    assert 0.05 < best["p_gross"] == best["p_adjusted"] < 1


def test_an_edge_within_the_luck_of_the_search_after_costs_is_no_discovery(markets):
    result = sweep({"x": markets["edge"]})
    lucky = replace(result, table=result.table.assign(p_adjusted=0.2))
    assert (len(result.discoveries), len(lucky.discoveries)) == (1, 0)
    twice = replace(result, table=pd.concat([result.table, lucky.table], ignore_index=True))
    assert "Not counted: 1 whose edge" in twice.conclusion
    assert lucky.conclusion.startswith("No discovery")
    assert lucky.plot().get_title("left").startswith("After costs")


def test_positions_are_sized_by_the_forecast(markets, tmp_path):
    bars, grid = markets["late"], {"rule": "ibs", "regime": "high", "target_volatility": 0.1}
    sweep({"x": bars}, grid, checkpoint=tmp_path)
    row = sweep({"x": bars}, grid, size_by="forecast", checkpoint=tmp_path).best
    positions = strategies.ibs(
        bars,
        target_volatility=0.1,
        volatility=regimes.forecast_risk(bars).volatility[5],
        where=regimes.QuantileDetector().detect(bars).labels == "high",
    )
    assert row["sharpe"] == pytest.approx(strategies.backtest(bars, positions).metrics["sharpe"])
    with pytest.raises(ValueError, match="needs a rule with a target_volatility"):
        sweep({"x": bars}, size_by="forecast")


@pytest.mark.parametrize("seed", range(12))
def test_a_lone_variant_has_the_verdict_of_its_backtest(seed):
    rule = ["mean_reversion", "rsi", TARGETED, "buy_and_hold"][seed % 4]
    prices = regimes.synthetic_prices(3000, edge_bps=9, drift=0.15, random_state=seed)
    regime, terms = ["high", "low", "high"][seed % 3], {"cost_bps": 0.5, "delay": int(seed == 5)}
    (row,) = sweep({"A": prices}, {"rule": rule, "regime": regime} | terms).table.itertuples()
    where = regimes.QuantileDetector().detect(prices).labels == regime
    test = strategies.backtest(prices, rule, where=where, **terms).edge_test()
    assert (row.verdict, row.reason) == (test.verdict(), test.reason())
    for name in ("days", "expected_bps", "expected_bps_low", "p_gain", "p_now", "net_bps"):
        assert getattr(row, name) == getattr(test, name)


@pytest.mark.slow
@pytest.mark.parametrize(("is_steady", "least", "most"), [(True, 8, 10), (False, 0, 1)])
def test_a_volatility_target_is_found_among_many_where_it_helps(is_steady, least, most):
    grid = {"rule": "buy_and_hold", "regime": "all", "window": [10, 21, 63]}
    grid["target_volatility"] = [0, 0.05, 0.1, 0.12, 0.15]
    dates = pd.bdate_range("1995", periods=7000)
    markets = (stormy_market(seed, is_steady).set_axis(dates) for seed in range(10))
    found = [sweep({"A": close}, grid) for close in markets]
    assert (
        least <= sum(each.p_value < 0.05 and each.best["passes_by"] != "" for each in found) <= most
    )

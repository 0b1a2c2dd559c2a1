import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from regimes import sweep, synthetic_prices


def test_the_documented_call_gives_a_row_a_variant(markets):
    table = regimes.sweep(markets, grid={"window": [10, 21], "delay": [0, 1]}).table
    settings = table[["symbol", "window", "delay", "rule", "regime"]]
    assert len(table) == len(settings.drop_duplicates()) == 3 * 2 * 2 * 2 * 2
    assert table["p_adjusted"].between(0, 1).all()
    assert (table["sharpe_low"] < table["sharpe"]).all()
    assert (table["sharpe"] < table["sharpe_high"]).all()
    assert table["symbol"].unique().tolist() == list(markets)


def rebuilt(row, prices):
    labels = regimes.QuantileDetector(row.window, row.threshold).detect(prices).labels
    rule = strategies.RULES[row.rule]
    positions = rule(prices, lookback=row.lookback, where=labels == row.regime)
    return strategies.backtest(prices, positions, row.cost_bps, row.delay)


def excess_of(run):
    held, market = run.positions.shift().iloc[1:], run.close.pct_change().iloc[1:]
    costs = held * market - run.returns
    timing = (held - held.expanding().mean()) * (market - market[::-1].expanding().mean()[::-1])
    return min(timing - costs, run.returns, key=np.mean)


@pytest.mark.slow
def test_each_row_is_the_backtest_that_its_settings_name(markets, grid):
    table = sweep(markets, grid).table
    for row in table.sample(40, random_state=0).itertuples():
        run = rebuilt(row, markets[row.symbol])
        for metric in ("sharpe", "total_return", "max_drawdown", "turnover", "break_even_bps"):
            assert getattr(row, metric) == pytest.approx(run.metrics[metric])
        assert row.excess_bps == pytest.approx(1e4 * excess_of(run).mean())


@pytest.mark.slow
def test_the_evidence_is_that_of_the_public_tests_on_every_symbols_returns():
    prices = {f"S{n}": synthetic_prices(1500, edge_bps=25, random_state=n) for n in range(2)}
    result = sweep(prices, {"window": [10, 21], "threshold": 0.5, "lookback": [1, 3]})
    columns = [excess_of(rebuilt(row, prices[row.symbol])) for row in result.table.itertuples()]
    excess = pd.concat(columns, axis=1, ignore_index=True)
    test = strategies.spa_test(excess, block=result.provenance["block"])
    assert result.p_value == test.p_upper
    np.testing.assert_allclose(result.table["t"], test.table["t"])
    np.testing.assert_allclose(result.table["p_adjusted"], test.table["p_adjusted"], atol=0.0011)
    deflated = strategies.deflated_sharpe(excess, independent=True)
    np.testing.assert_allclose(result.table["deflated_sharpe"], deflated)
    assert result.overfitting_probability == pytest.approx(
        strategies.overfitting_probability(excess)
    )


@pytest.mark.slow
@pytest.mark.parametrize("cells", [np.inf, 0], ids=["threads", "processes"])
def test_one_core_and_two_give_the_same_bits(markets, grid, cells, monkeypatch):
    monkeypatch.setattr("regimes.research.sweeps._run._CELLS_FOR_PROCESSES", cells)
    one, two = sweep(markets, grid, n_jobs=1), sweep(markets, grid, n_jobs=2)
    pd.testing.assert_frame_equal(one.table, two.table, check_exact=True)
    assert one.overfitting_probability == two.overfitting_probability


@pytest.mark.slow
def test_long_histories_cut_into_parts_give_the_same_bits(markets, grid, monkeypatch):
    whole = sweep(markets, grid).table
    monkeypatch.setattr("regimes.research.sweeps._batches.CELLS_AT_ONCE", 100_000)
    monkeypatch.setattr("regimes.research.sweeps._batches._TRADES_A_BATCH", 7)
    monkeypatch.setattr("regimes.research.sweeps._batches._VARIANTS_A_BATCH", 7)
    pd.testing.assert_frame_equal(sweep(markets, grid).table, whole, check_exact=True)


def test_bad_symbols_are_reported_and_the_rest_finish(markets, tmp_path):
    sources = {
        "missing": tmp_path / "missing.csv",
        "tiny": markets["edge"].head(10),
        "short": markets["edge"].head(290),
        "good": markets["edge"],
    }
    result = sweep(sources, {"window": [10, 63]})
    assert set(result.failures) == {"missing", "tiny", "short"}
    assert "needs at least 315 days" in result.failures["short"]
    assert result.table.groupby("symbol").size().to_dict() == {"good": 8, "short": 4}
    assert "Symbols that failed: 3" in repr(result)


def test_with_no_good_symbol_the_reason_is_given(markets):
    with pytest.raises(ValueError, match=r"nothing to sweep\. short: The quantile detector needs"):
        sweep({"short": markets["edge"].head(100)})


def test_stale_data_is_passed_on(markets):
    old = regimes.data.Market("old", markets["late"], stale=True, notices=("Yahoo is down.",))
    result = sweep([old])
    assert result.stale
    assert "old: Yahoo is down." in result.notices


def test_a_price_that_never_moves_has_no_edge():
    result = sweep(
        {"still": pd.Series(100.0, pd.bdate_range("2020", periods=400))}, {"cost_bps": 0}
    )
    assert result.table["sharpe"].isna().all()
    assert result.conclusion.startswith("No edge")
    assert result.plot().get_title("left").startswith("No edge")


def test_saving_keeps_values_and_keeps_text_as_text(markets, tmp_path):
    mixed = {"detector": ["quantile", "trend"], "estimator": "ewma", "window": 21}
    mixed |= {"rule": ["buy_and_hold", "mean_reversion"], "long_only": True, "lookback": 2}
    result = sweep({"=cmd()\N{MINUS SIGN}": markets["edge"]}, mixed)
    stored = pd.read_parquet(result.save(tmp_path / "new" / "table.parquet"))
    pd.testing.assert_frame_equal(stored, result.table)
    assert stored.attrs["schema"] == 1
    assert stored.attrs["inputs"] == result.provenance["inputs"]
    text = pd.read_csv(result.save(tmp_path / "table.CSV"))
    assert set(text["symbol"]) == {"'=cmd()\N{MINUS SIGN}"}
    np.testing.assert_allclose(text["sharpe"], result.table["sharpe"], rtol=1e-12)
    with pytest.raises(ValueError, match=r"\.parquet or \.csv"):
        result.save(tmp_path / "table.xlsx")

from functools import partial

import numpy as np
import pandas as pd
import pytest

import regimes
import strategies
from _regimes_base.declared import with_series

PRICES = regimes.synthetic_prices(700, random_state=1)
VIX = 2000 / regimes.synthetic_prices(700, random_state=2)["close"]


def calmer(bars):
    return bars["vix"].diff() < 0


def test_a_series_is_a_column_as_it_was_known_at_each_close():
    tokyo, vix = regimes.closing_at(PRICES, "XTKS"), regimes.closing_at(VIX, "XCBF")
    run = strategies.backtest(tokyo, calmer, series={"vix": vix})
    assert run.causality == "checked"
    assert run.positions.tolist() == (VIX.diff().shift() < 0).astype(float).tolist()


@pytest.mark.parametrize(
    "peeking", [lambda bars: bars["vix"].shift(-1) > bars["vix"], lambda b: b.vix > b.vix.mean()]
)
def test_a_peek_at_a_series_is_refused(peeking):
    with pytest.raises(strategies.LookAheadError):
        strategies.backtest(PRICES["close"], peeking, series={"vix": VIX})
    assert not strategies.check_causal(peeking, PRICES, series={"vix": VIX}, n_cuts=10).passed
    with pytest.raises(strategies.LookAheadError):
        regimes.as_detector(peeking).detect(with_series(PRICES, {"vix": VIX}))


def by_date(bars):
    return (VIX.shift(-1) < VIX).reindex(bars.index, fill_value=False)


def by_row(bars, levels):
    return np.sign(np.diff(levels, append=0))[: len(bars)]


class Holder:
    def __init__(self):
        self.levels = VIX.to_numpy()

    def __call__(self, bars):
        return by_row(bars, self.levels)


def test_a_function_that_reads_other_data_is_not_called_checked(tmp_path, caplog):
    VIX.to_csv(path := tmp_path / "vix.csv")
    hidden = {"vix": VIX}

    def from_a_file(bars):
        return by_row(bars, pd.read_csv(path)["close"])

    def from_a_mapping(bars):
        return (hidden["vix"].diff(-1) > 0).reindex(bars.index, fill_value=False)

    for rule in (by_date, partial(by_row, levels=VIX), Holder(), from_a_file, from_a_mapping):
        assert strategies.backtest(PRICES, rule).causality == "unchecked"
        assert regimes.as_detector(rule).detect(PRICES).causality == "unchecked"
    assert "series=" in caplog.text
    with pytest.raises(ValueError, match="outside its argument"):
        strategies.check_causal(from_a_mapping, PRICES, n_cuts=5)
    run = strategies.portfolio({"A": PRICES}, lambda bars: from_a_mapping(bars["A"]).to_frame("A"))
    assert run.causality == "unchecked"


def test_a_rule_of_the_calendar_is_checked():
    def turn_of_the_month(bars):
        return (bars.index.day < 4) & (bars.index.day_of_week > 0) & (bars.index.month != 9)

    assert strategies.backtest(PRICES, turn_of_the_month).causality == "checked"


def test_a_detector_takes_a_declared_series_by_name():
    named = regimes.QuantileDetector(series="vol").detect(
        with_series(PRICES["close"], {"vol": VIX})
    )
    assert named.labels.equals(regimes.QuantileDetector(series=VIX).detect(PRICES).labels)
    with pytest.raises(ValueError, match="Declare it"):
        regimes.QuantileDetector(series="vix").detect(PRICES)


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (VIX, "must name each one"),
        ({"Close": VIX}, "cannot be called 'Close'"),
        ({"vix": "VIX.csv"}, "load_series"),
        ({"vix": VIX.shift(5000, "D")}, "has no value from"),
    ],
)
def test_bad_series(series, message):
    with pytest.raises(ValueError, match=message):
        with_series(PRICES, series)


def test_a_file_gives_its_one_column_or_its_closes(tmp_path):
    spread = (VIX - VIX.median()).round(2).rename("T10Y2Y")
    spread.to_csv(tmp_path / "spread.csv")
    PRICES.to_csv(tmp_path / "VIX.csv")
    assert regimes.load_series(tmp_path / "spread.csv").tolist() == spread.tolist()
    vix = regimes.load_series(tmp_path / "VIX.csv")
    assert np.allclose(vix, PRICES["close"]) and vix.attrs["closes_at"] == "XCBF"
    assert np.allclose(regimes.load_series(tmp_path / "VIX.csv", "high"), PRICES["high"])


def test_a_study_and_a_sweep_give_their_rules_the_series_by_the_clock():
    given = {"series": {"vix": VIX}, "closes_at": {"A": "XTKS", "VIX": "XCBF"}}
    late = strategies.edge_test(PRICES, VIX.diff().shift() < 0, where=calm(PRICES) == "calm")
    studied = regimes.study({"A": PRICES}, detector=calm, rules=[calmer], **given).edges
    swept = regimes.sweep({"A": PRICES}, {"detector": calm, "rule": calmer}, 1, **given).table
    for table in (studied, swept):
        assert table.set_index("regime").loc["calm", "break_even_bps"] == pytest.approx(
            late.break_even_bps
        )
    with pytest.raises(ValueError, match="closes_at: Unknown symbol or series 'B'"):
        regimes.study({"A": PRICES}, closes_at={"B": "XTKS"})


def calm(bars):
    return (bars["close"].pct_change().abs() < 0.005).map({True: "calm", False: "wild"})


@pytest.mark.parametrize(
    ("clock", "lacking", "is_behind"), [("XTKS", 1, False), ("XTKS", 2, True), ("24/7", 1, True)]
)
def test_a_series_is_behind_once_it_lacks_what_the_last_close_could_know(clock, lacking, is_behind):
    vix = regimes.closing_at(VIX[:-lacking], "16:15 America/New_York")
    found = regimes.study({"A": PRICES}, series={"vix": vix}, closes_at={"A": clock})["A"]
    assert found.series_is_behind == is_behind
    assert any("The series vix ends" in text for text in found.warnings) == is_behind


def test_another_markets_regimes_are_traded_when_they_are_known():
    tokyo, vix = regimes.closing_at(PRICES, "XTKS"), regimes.closing_at(VIX, "XCBF")
    labels = regimes.QuantileDetector().detect(vix).labels
    positions = strategies.per_regime(tokyo, labels, {"high": 1.0})
    assert positions.tolist() == (labels.shift() == "high").astype(float).tolist()


def test_a_series_with_no_time_comes_too_late_for_a_known_close(caplog):
    assert with_series(PRICES, {"vix": VIX})["vix"].equals(VIX) and not caplog.text
    assert with_series(regimes.closing_at(PRICES, "XNYS"), {"vix": VIX})["vix"].equals(VIX.shift())
    assert "closing_at" in caplog.text


def test_a_detectors_own_series_waits_as_a_declared_one_does():
    prices = regimes.closing_at(PRICES, "XNYS")
    given = regimes.QuantileDetector(series=VIX).detect(prices)
    declared = regimes.QuantileDetector(series="vix").detect(with_series(prices, {"vix": VIX}))
    assert given.signal.equals(VIX.shift()) and given.labels.equals(declared.labels)

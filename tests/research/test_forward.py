import pytest

import regimes


def test_the_fan_and_the_risk_table_agree():
    part = regimes.study(regimes.sample_prices(), end="2008-10-31")["S&P 500"]
    fan = part.forward["buy_and_hold"].risk
    limit = part.risk.value_at_risk(21, 0.05).iloc[-1]
    assert fan["value_at_risk"] == pytest.approx(limit, rel=0.02)


def test_the_fan_has_the_rules_that_were_run(caplog):
    rules = {
        "ibs": "ibs",
        "mine": lambda bars: bars["close"] > bars["close"].rolling(20).mean(),
        "busy": lambda bars: bars["volume"].diff() > 0,
    }
    study = regimes.study({"x": regimes.synthetic_prices(900)}, rules=rules)
    forward = study.document("forward").tables["forward"]
    assert forward["rule"].tolist() == ["ibs", "mine", "buy_and_hold"]
    assert "busy is not simulated forward on x" in caplog.text
    with pytest.raises(ValueError, match="10,000 paths are usually enough"):
        regimes.study("not read", n_paths=1_000_000, horizon=10_000)

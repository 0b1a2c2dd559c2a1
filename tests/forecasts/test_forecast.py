"""Every forecast of a study comes in one form, and is scored as it would be by hand."""

import numpy as np
import pytest

import regimes
from regimes.forecasts import Scoring

PRICES = regimes.synthetic_prices(1200)
CLOSE = PRICES["close"]


@pytest.fixture(scope="module")
def forecasts():
    return regimes.study({"x": PRICES})["x"].forecasts


def test_each_ends_at_the_last_close_with_its_latest_value(forecasts):
    assert [each.horizon for each in forecasts] == [1, 5, 21, 5, 21, 1]
    for each in forecasts:
        assert each.values.index[-1] == CLOSE.index[-1]
        assert each.values.iloc[-1] == pytest.approx(each.latest.value)
        assert each.outcomes.iloc[-each.horizon :].isna().all()
        assert each.name in repr(each)


def test_outcomes_from_closes_alone_are_the_models_own(forecasts):
    for each in forecasts:
        if each.scoring.is_settled_by_prices:
            closes = CLOSE.to_numpy()[900 : 901 + each.horizon]
            assert each.scoring.outcome(closes) == pytest.approx(each.outcomes[CLOSE.index[900]])


def test_the_scores_by_hand(forecasts):
    direction, loss = forecasts[0], forecasts[-1]
    days, moves = direction.scores.index, CLOSE.pct_change().shift(-1)
    errors = [(p[days] - (moves[days] >= 0)) ** 2 for p in (direction.baselines, direction.values)]
    assert direction.score.value == pytest.approx(np.mean(errors[0] - errors[1]))
    limits = loss.values.dropna()[:-1]
    assert loss.scoring is Scoring.LOSS
    assert loss.score.value == pytest.approx((moves[limits.index] < -limits).mean())
    assert loss.score.low < loss.score.value < loss.score.high

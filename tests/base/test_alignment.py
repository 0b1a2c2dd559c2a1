import numpy as np
import pandas as pd
import pytest

from _regimes_base.alignment import align, first_row
from _regimes_base.clock import known
from _regimes_base.frames import dated_like
from _regimes_base.series import closes

DATES = pd.bdate_range("2020-01-13", periods=4)
VALUES = pd.Series([1.0, 0.0, -1.0, 0.5], DATES)


def test_dates_in_any_form():
    for form in (
        VALUES[::-1],
        VALUES.set_axis(DATES.strftime("%d.%m.%Y")),
        VALUES.set_axis(DATES.date)[::-1],
        pd.DataFrame({"Date": DATES.astype(str), "position": VALUES.to_numpy()}),
    ):
        assert align(form, DATES, "positions").tolist() == VALUES.tolist()
        assert known(form, DATES).values.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("index", "difference"),
    [
        (DATES.tz_localize("Asia/Tokyo"), r"time zones differ \(Asia/Tokyo and none\)"),
        (DATES + pd.Timedelta(hours=16), "2020-01-13 16:00.*times of day differ"),
        (DATES + pd.Timedelta(days=400), "different dates"),
        (pd.RangeIndex(4), r"0 to 3 \(int64\).*same kind of index"),
    ],
)
def test_indexes_that_share_no_date_show_how_they_differ(index, difference):
    with pytest.raises(ValueError, match=difference):
        align(VALUES.set_axis(index), DATES, "positions")


def test_values_with_no_dates_follow_the_rows_as_they_were_given():
    table = pd.DataFrame({"Date": DATES, "Close": 9.0, "position": VALUES.to_numpy()})
    newest_first = table[::-1].reset_index(drop=True)
    for prices in (table, table[::-1], newest_first, newest_first.set_index("Date")):
        for form in (prices["position"], np.array(prices["position"]), list(prices["position"])):
            aligned = align(dated_like(prices, form), closes(prices).index, "positions")
            assert aligned.tolist() == VALUES.tolist()


DAYS = pd.bdate_range("2020-01-01", "2021-12-31")


def test_a_first_day_that_could_be_either_of_two_is_refused():
    assert DAYS[first_row(DAYS, "13/02/2020")] == pd.Timestamp("2020-02-13")
    with pytest.raises(ValueError, match="evaluate_from must be a date"):
        first_row(DAYS, "03/02/2020")

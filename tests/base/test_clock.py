import math

import exchange_calendars
import numpy as np
import pandas as pd
import pytest

import regimes
from _regimes_base.clock import EXCHANGES, Clock, clock_of, closing_at, known, period_eves
from _regimes_base.series import closes, price_table

DAYS = pd.bdate_range("2020-01-01", "2021-12-31")
DATED = pd.Series(DAYS, DAYS)  # each value is the day on which it became known


def bars(rule):
    if rule in ("W-MON", "MS"):  # as vendors stamp them, on the first day
        return DATED.resample(rule, closed="left", label="left").last()
    if rule == "M":
        return DATED.resample("ME").last().to_period("M")
    return DATED.resample(rule).last()


STAMPS = ["W-MON", "W-WED", "W-FRI", "W-SUN", "MS", "ME", "BME", "M"]


@pytest.mark.parametrize("outside", STAMPS)
@pytest.mark.parametrize("prices", ["B", *STAMPS])
def test_no_value_comes_from_after_its_bars_close(prices, outside):
    closed = bars(prices)
    found = known(bars(outside)[1:], closed).values
    assert found.count() > 20 and not (found > closed).any()
    both = {prices, outside}
    if len(both) == 1 or both == {"W-MON", "W-FRI"} or both <= {"MS", "ME", "M"}:
        assert found[2:].equals(closed[2:])


def test_months_written_as_text_are_known_at_their_end():
    written = bars("MS").rename(lambda day: f"{day:%Y-%m}")
    assert known(written, DATED).values.equals(known(bars("BME"), DATED).values)


def test_a_days_value_is_not_known_to_that_days_hourly_bars():
    hours = pd.date_range("2020-01-13 09:00", periods=80, freq="bh")
    assert known(DATED, hours).values.tolist() == (hours.normalize() - pd.offsets.BDay()).tolist()
    hourly = pd.Series(hours, hours)
    assert known(hourly[1:], hours).values[1:].equals(hourly[1:])


@pytest.mark.parametrize(
    ("values", "prices", "lag"),
    [
        ("XCBF", "XTKS", 1),
        ("XCBF", "XNYS", 1),
        ("XTKS", "XNYS", 0),
        ("XBOM", "XHKG", 1),
        ("XLON", "XETR", 0),
        ("24/7", "XNYS", 1),
        ("12:00 to 24:00 Europe/London", "XNYS", 1),
        ("XNYS", "12:00 to 24:00 Europe/London", 1),
        ("16:00 America/New_York", "XNYS", 0),
        ("15:00+09:00", "06:00", 0),
        ("33:00 America/New_York", "XTKS", 2),
    ],
)
def test_a_value_is_known_to_the_closes_after_its_own(values, prices, lag):
    found = known(closing_at(DATED, values), closing_at(DATED, prices))
    assert found.values["2021-03-18"] == DATED.shift(lag)["2021-03-18"]
    assert not found.notices and clock_of(found.values) == Clock.of(prices)


def test_a_half_day_closes_early():
    found = known(closing_at(DATED, "XTSE"), closing_at(DATED, "XNYS")).values
    assert found["2021-11-24":"2021-11-26"].dt.day.tolist() == [24, 25, 25]


def test_a_forecast_may_wait_for_the_vix_but_not_for_another_continent():
    vix = closing_at(DATED, "XCBF")
    assert known(vix, closing_at(DATED, "XNYS"), settled=True).values.equals(DATED)
    assert known(vix, closing_at(DATED, "XLON"), settled=True).values["2021-03-18"].day == 17


def test_a_value_that_is_too_old_is_not_used_and_that_is_said():
    found = known(DATED[:-3], DATED, "levels", lifetime=1)
    assert found.age[-5:].tolist() == [0, 0, 1, 2, 3]
    assert found.values[-3:].isna().tolist() == [False, True, True]
    assert "levels stop on 2021-12-28, but the prices go on to 2021-12-31" in found.notices[0]
    assert known(DATED[:-9], DATED).values.count() == len(DAYS) - 4


def test_a_rate_stands_from_its_date_and_is_remarked_on_when_it_stops():
    found = known(bars("MS")[:12], DATED, lifetime=math.inf)
    assert found.values.count() == len(DAYS) and "carried on" in found.notices[0]
    assert not known(bars("MS"), DATED, lifetime=math.inf).notices


def sampled(seed, hours, days=1500):
    walk = np.random.default_rng(seed).normal(0, 0.002, (days, 24)).cumsum().reshape(days, 24)
    dates = pd.bdate_range("2010-01-04", periods=days)
    return [pd.Series(100 * np.exp(walk[:, hour]), dates) for hour in hours]


@pytest.mark.parametrize("seed", range(5))
def test_without_clocks_only_a_lead_makes_the_prices_wait(seed):
    tokyo, new_york, other = sampled(seed, [6, 21, 21])
    for leader in (new_york, 1 / new_york):
        found = known(leader, tokyo)
        assert found.values.equals(leader.shift()) and "closing_at" in found.notices[0]
    for values, prices in ((tokyo, new_york), (other, new_york)):
        found = known(values, prices)
        assert found.values.equals(values) and not found.notices


@pytest.mark.parametrize("seed", range(5))
def test_a_faint_lead_changes_nothing_before_it_is_seen(seed):
    early, late = sampled(seed, [8, 11], days=5000)
    whole = known(late, early).values
    assert whole.iloc[-1] == late.iloc[-2]
    for cut in range(510, 5000, 333):
        assert known(late[:cut], early[:cut]).values.equals(whole[:cut])


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_a_signal_that_foretells_the_prices_is_no_lead(memory):
    dates = pd.bdate_range("2010-01-04", periods=2000)
    for seed in range(30):
        news, noise = np.random.default_rng(seed).standard_normal((2, len(dates)))
        signal = pd.Series(news, dates).ewm(alpha=1 - memory).mean()
        moves = 0.2 * signal.shift(fill_value=0) / signal.std() + noise
        assert not known(signal, 100 * np.exp(0.01 * moves.cumsum())).notices


def test_another_markets_returns_lead_as_its_closes_do():
    tokyo, new_york = sampled(0, [6, 21])
    rose = new_york.diff() > 0
    assert known(rose, tokyo).values[1:].tolist() == rose[:-1].tolist()


@pytest.mark.parametrize(
    ("stamps", "eve"),
    [
        (pd.date_range("2020-02-01", periods=30, freq="MS"), "2020-01-31"),
        (pd.date_range("2020-02-01", periods=30, freq="BME"), "2020-01-31"),
        (pd.period_range("2020-02", periods=30, freq="M"), "2020-01-31"),
        (pd.date_range("2020-02-03", periods=30, freq="W-MON"), "2020-02-01"),
        (pd.date_range("2020-02-07", periods=30, freq="W-FRI"), "2020-01-31"),
    ],
)
def test_the_eve_of_the_first_return(stamps, eve):
    assert period_eves(stamps)[0] == pd.Timestamp(eve) and len(period_eves(stamps)) == 31


def test_every_calendar_of_the_library_is_known_with_its_hours():
    factories = exchange_calendars.calendar_utils._default_calendar_factories
    assert set(factories) == set(EXCHANGES)
    for code, exchange in EXCHANGES.items():
        assert exchange.zone == str(factories[code].tz)
        if isinstance(times := factories[code].close_times, tuple):
            assert exchange.close % 24 == times[-1][1].hour + times[-1][1].minute / 60


@pytest.mark.parametrize(
    ("name", "clock"),
    [
        ("N225", "XTKS"),
        ("7203.T", "XTKS"),
        ("RELIANCE.NS", "XBOM"),
        ("aapl.us_d", "XNYS"),
        ("^VIX", "XCBF"),
        ("VIX9D", "XCBF"),
        ("JPYNZD", "12:00 to 24:00 Europe/London"),
        ("USDTUSD", "24/7"),
        ("SHIB-USD", "24/7"),
        ("GC=F", "12:00 to 24:00 America/New_York"),
        ("BRK.B", "None"),
    ],
)
def test_a_file_has_the_clock_of_its_name_through_the_front_door(tmp_path, name, clock):
    regimes.synthetic_prices(50).to_csv(path := tmp_path / f"{name}.csv")
    prices = regimes.load_prices(path)
    renamed = regimes.load_markets({"mine": path})[0]["mine"].prices
    untidy = prices.rename(columns=str.title).reset_index()[::-1]
    for form in (prices, renamed, closes(untidy), price_table(untidy), regimes.load_prices(untidy)):
        assert str(clock_of(form)) == clock


@pytest.mark.parametrize("time", ["noon", "16:00 New_York", "XTOK", "16:75", "49:00", True])
def test_a_time_that_cannot_be_read_is_refused(time):
    with pytest.raises(ValueError, match="closes_at"):
        closing_at(DATED, time)

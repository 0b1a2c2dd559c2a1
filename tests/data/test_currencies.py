"""Prices in one currency, by the rate that was known at each close."""

import numpy as np
import pandas as pd
import pytest

import strategies
from regimes import DataError, closing_at, load_markets, load_prices, read_holdings

DAYS = pd.bdate_range("2023-01-09", periods=60, name="date")
AS_CURRENCY = {"instrument": "CURRENCY", "zone": "Europe/London"}


def walk(level, seed, days=DAYS):
    moves = np.random.default_rng(seed).normal(0, 0.01, len(days))
    return pd.Series(level * np.exp(moves.cumsum()), days, name="close")


def with_opens(close):
    return pd.DataFrame({"open": close.shift().bfill(), "close": close})


TOKYO, YEN, EURO = walk(3000, 1), walk(0.007, 2), walk(1.1, 3)
IN_DOLLARS = (TOKYO * YEN.shift()).dropna()  # Tokyo closes before that day's rate is set


@pytest.mark.parametrize("pairs", [{"JPYUSD": YEN}, {"usd/jpy": 1 / YEN}, {"JPY=X": 1 / YEN}])
def test_a_close_gets_the_rate_that_was_known_then(pairs):
    markets, _ = load_markets({"7203.T": TOKYO}, currency="usd", exchange_rates=pairs)
    market = markets["7203.T"]
    pd.testing.assert_series_equal(market.prices["close"], IN_DOLLARS, check_freq=False)
    assert (market.currency, market.quoted_in, market.clock.exchange) == ("USD", "JPY", "XTKS")
    assert "Left out 1 bar" in market.notices[0] and not market.stale


def test_a_rate_that_is_fixed_before_the_close_is_that_days():
    pairs = {"EURUSD": closing_at(EURO, "14:15 Europe/Berlin")}
    prices = load_prices(walk(400, 4).rename("SPY"), currency="EUR", exchange_rates=pairs)
    np.testing.assert_allclose(prices["close"], walk(400, 4) / EURO)


def test_converted_prices_are_still_doubted_when_they_are_loaded_again():
    days = pd.bdate_range("2015-01-05", periods=1500)
    news, own = np.random.default_rng(0).normal(0, 0.01, (2, len(days)))
    tokyo = pd.Series(3000 * np.exp((own - 0.65 * news).cumsum()), days)
    pairs = {"JPYUSD": pd.Series(0.007 * np.exp(0.4 * news.cumsum()), days)}
    prices = load_prices(tokyo.rename("N225"), currency="USD", exchange_rates=pairs)
    for form in (prices, load_prices(prices), load_markets({"N225": prices})[0]["N225"].prices):
        assert strategies.backtest(form, "mean_reversion", 0).edge_test().verdict() == "unproven"


def test_later_rates_change_no_earlier_price():
    def converted(yen):
        return load_prices(TOKYO.rename("N225"), currency="USD", exchange_rates={"JPYUSD": yen})

    altered = YEN.where(YEN.index < DAYS[40], YEN * 2)
    assert converted(altered)[: DAYS[40]].equals(converted(YEN)[: DAYS[40]])


def test_two_of_the_users_pairs_make_a_cross_and_files_are_named_for_theirs(write):
    files = [write(YEN.to_csv(), "JPYUSD.csv"), write(EURO.to_csv(), "EURUSD_daily.csv")]
    mine = write(TOKYO.to_csv(), "mine.csv")
    options = {"currency": "EUR", "currencies": {"mine": "JPY"}, "exchange_rates": files}
    prices = load_prices(mine, start=DAYS[5], **options)
    np.testing.assert_allclose(prices["close"], (TOKYO * (YEN / EURO).shift())[5:])


@pytest.mark.parametrize(("ticker", "rates"), [("JPYUSD=X", YEN), ("JPY=X", 1 / YEN)])
def test_yahoos_currency_and_pairs(yahoo, ticker, rates):
    yahoo.serve("TOY", TOKYO, instrument="EQUITY", zone="Asia/Tokyo", meta={"currency": "JPY"})
    yahoo.serve(ticker, with_opens(rates), **AS_CURRENCY)
    assert load_markets("TOY")[0]["TOY"].currency == "JPY"
    for offline in (False, True):
        prices = load_prices("TOY", currency="USD", offline=offline)
        np.testing.assert_allclose(prices["close"], IN_DOLLARS)


def test_pence_are_pence(yahoo):
    pence = walk(450, 5)
    yahoo.serve("BP.L", pence, instrument="EQUITY", zone="Europe/London", meta={"currency": "GBp"})
    yahoo.serve("GBPUSD=X", with_opens(EURO), **AS_CURRENCY)
    assert load_markets("BP.L")[0]["BP.L"].currency == "GBp"
    np.testing.assert_allclose(load_prices("BP.L", currency="GBP")["close"], pence / 100)
    in_dollars = (pence / 100 * EURO.shift()).dropna()
    np.testing.assert_allclose(load_prices("BP.L", currency="USD")["close"], in_dollars)


def test_with_no_rate_only_that_market_fails(yahoo):
    markets, failures = load_markets({"N225": TOKYO, "SPY": EURO, "VIX": EURO}, currency="USD")
    assert list(markets) == ["SPY", "VIX"] and "JPYUSD in exchange_rates" in failures["N225"]


def test_rates_that_end_early_are_not_carried_on():
    markets, _ = load_markets({"N225": TOKYO}, currency="USD", exchange_rates={"JPYUSD": YEN[:30]})
    assert markets["N225"].stale and markets["N225"].prices.index[-1] == DAYS[32]


def test_a_rate_stands_over_a_holiday_but_not_through_a_gap():
    def days(prices, rates):
        return load_prices(prices, currency="USD", exchange_rates={"JPYUSD": rates}).index

    tokyo, coin = TOKYO.rename("N225"), walk(3e6, 6, pd.date_range(DAYS[0], DAYS[-1]))
    assert days(tokyo, YEN.drop(DAYS[19:21])).equals(DAYS[1:])
    assert days(tokyo, YEN.drop(DAYS[20:24])).equals(DAYS[1:].drop(DAYS[23:25]))
    assert days(coin.rename("BTC-JPY"), YEN.drop(DAYS[19:21])).equals(coin.index)


def test_weekly_rates_do_not_convert_daily_prices():
    with pytest.raises(DataError, match="Supply daily"):
        load_prices(TOKYO.rename("N225"), currency="USD", exchange_rates={"JPYUSD": YEN[::5]})


def test_a_london_file_is_not_taken_for_dollars(write):
    path, pairs = write(TOKYO.to_csv(), "BP.L.csv"), {"GBPUSD": EURO}
    with pytest.raises(DataError, match="GBp for pence"):
        load_prices(path, currency="USD", exchange_rates=pairs)
    prices = load_prices(path, currency="USD", exchange_rates=pairs, currencies={"BP.L": "GBp"})
    np.testing.assert_allclose(prices["close"], (TOKYO / 100 * EURO.shift()).dropna())


def test_cash_is_not_converted_at_a_rate_from_long_before_the_file(write):
    def cash(day):
        path = write(f"As of {day}\nsymbol,shares\nUSD,100\nEUR,70\n")
        return read_holdings(path, currency="USD", exchange_rates={"EURUSD": EURO}).cash

    assert cash("2023-04-03") == pytest.approx(100 + 70 * EURO.iloc[-1])
    with pytest.raises(DataError, match="stop on 2023-03-31"):
        cash("2023-06-01")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"currency": "dollars"}, "three letters"),
        ({"exchange_rates": {"EURUSD": EURO}}, "currency="),
        ({"currency": "USD", "exchange_rates": {"rates": EURO}}, "does not name a pair"),
        ({"currencies": {"other": "USD"}}, "no symbol 'other'"),
    ],
)
def test_settings_that_cannot_apply_are_refused(options, words):
    with pytest.raises(DataError, match=words):
        load_markets({"SPY": EURO}, **options)


def test_a_portfolio_of_several_currencies_says_that_it_is_unconverted():
    def notices(**options):
        markets, _ = load_markets({"N225": TOKYO, "SPY": walk(400, 4)}, **options)
        prices = {name: market.prices for name, market in markets.items()}
        return " ".join(strategies.portfolio(prices, {"N225": 0.5, "SPY": 0.5}).notices)

    assert "N225 in JPY, SPY in USD" in notices() and "unconverted" in notices()
    assert "unconverted" not in notices(currency="USD", exchange_rates={"JPYUSD": YEN})


def test_cash_in_two_currencies_is_added_only_once_converted(write):
    path = write("symbol,shares,currency\nSPY,1,USD\ncash,100,USD\ncash,70,EUR\n")
    assert read_holdings(path).cash == 100 and "unconverted" in " ".join(
        read_holdings(path).notices
    )
    converted = read_holdings(path, currency="USD", exchange_rates={"EURUSD": EURO})
    assert converted.cash == pytest.approx(100 + 70 * EURO.iloc[-1]) and converted.left_out.empty

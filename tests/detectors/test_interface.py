"""What holds for every detector."""

import itertools
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import regimes
from regimes import GARCHDetector, HMMDetector, JumpDetector, QuantileDetector, TrendDetector

VARIANTS = [
    QuantileDetector(),
    QuantileDetector(10, (0.3, 0.8), lookback=100, hysteresis=0.1),
    QuantileDetector(estimator="ewma"),
    QuantileDetector(estimator="garch", min_history=20),
    HMMDetector(),
    HMMDetector(3, lookback=600, refit_every=300),
    GARCHDetector(),
    JumpDetector(),
    JumpDetector(3, 10, features="downside", lookback=None, refit_every=50),
    TrendDetector(),
    TrendDetector(by="week"),
    TrendDetector(1, by="week"),
]
every_variant = pytest.mark.parametrize("detector", VARIANTS, ids=lambda d: type(d).__name__)
every_name = pytest.mark.parametrize("name", regimes.DETECTORS)


@pytest.mark.slow
@every_variant
def test_cutting_off_the_future_changes_nothing(close, detector):
    whole = detector.detect(close)
    # Every weekday, and each side of a refit.
    for days in (525, *range(755, 760), 776, 777, 1203):
        cut = detector.detect(close.iloc[:days])
        for part in ("labels", "probabilities", "signal", "thresholds"):
            if getattr(whole, part) is not None:
                assert getattr(cut, part).equals(getattr(whole, part).iloc[:days]), (days, part)


@pytest.mark.slow
@every_variant
def test_the_last_label_alone_is_that_of_the_whole_walk(close, detector):
    labels = detector.detect(close).labels
    for days in (525, *range(755, 760), 776, 777, *range(900, len(close), 150)):
        assert detector.last_label(close.iloc[:days]).equals(labels.iloc[days - 1 : days])


@pytest.mark.slow
@every_variant
@pytest.mark.parametrize("factor", [100, 0.01])
def test_the_units_do_not_matter(close, detector, factor):
    scaled = (close / close.iloc[0]) ** factor
    assert detector.detect(scaled).labels.equals(detector.detect(close).labels)


@every_variant
def test_labels_and_spells(close, detector):
    found = detector.detect(close.to_frame("close"))
    labels = found.labels
    assert labels.index.equals(close.index)
    assert labels.cat.ordered
    assert pd.isna(labels.iloc[0])
    assert labels.loc[labels.first_valid_index() :].notna().all()
    runs = [(name, len(list(days))) for name, days in itertools.groupby(labels.dropna())]
    assert list(zip(found.spells["regime"], found.spells["days"], strict=True)) == runs
    assert found.spells["end"].iloc[-1] == close.index[-1]
    assert found.summary()["days"].sum() == labels.count()


@every_variant
def test_pickles_and_compares(detector):
    copy = pickle.loads(pickle.dumps(detector))
    assert copy == detector
    assert len({copy, *VARIANTS}) == len(VARIANTS)
    assert eval(repr(detector), vars(regimes) | globals()) == detector


@every_name
def test_too_little_history_says_how_much_is_needed(close, name):
    detector = regimes.make_detector(name)
    needed = int(detector.detect(close).labels.isna().sum()) + 1
    assert detector.detect(close.iloc[:needed]).labels.count() == 1
    with pytest.raises(ValueError, match=f"at least {needed} days"):
        detector.detect(close.iloc[: needed - 1])


@every_name
def test_the_time_unit_zone_and_freq_do_not_matter(close, name):
    detector = regimes.make_detector(name)
    other = pd.DatetimeIndex(close.index.to_numpy()).as_unit("s").tz_localize("Asia/Tokyo")
    expected = detector.detect(close).labels.array
    assert detector.detect(close.set_axis(other)).labels.array.equals(expected)
    assert detector.detect(close.reset_index(drop=True)).labels.array.equals(expected)


@pytest.mark.slow
@every_name
def test_charts(close, name):
    found = regimes.make_detector(name).detect(close)
    shaded, evidence = found.plot(), found.plot_signal()
    assert f"'{found.labels.iloc[-1]}' since" in shaded.get_title("left")
    top_corners = sum(bands.get_paths()[0].vertices[:, 1].sum() for bands in shaded.collections)
    assert top_corners == 2 * len(found.spells)
    for ax in (shaded, evidence):
        ax.figure.canvas.draw()
        assert ax.get_xlabel()
        assert ax.get_ylabel()


def test_a_long_chart_is_thinned_but_keeps_its_spikes(planted):
    found = QuantileDetector().detect(planted[0])
    drawn = found.plot_signal().lines[0].get_ydata()
    assert len(drawn) < 2000
    assert np.nanmax(drawn) == found.signal.max()


@pytest.mark.parametrize("name", ["quantile", "hmm", "jump", "garch"])
def test_hindsight_is_named_in_every_output(close, name):
    assert "hindsight" not in repr(regimes.make_detector(name).detect(close))
    found = regimes.make_detector(name, hindsight=True).detect(close)
    titles = found.plot().get_title("left"), found.plot_signal().get_title("left")
    assert all("hindsight" in text for text in (repr(found), found._repr_html_(), *titles))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("hmn", {}, "Did you mean 'hmm'"),
        ("jump", {"penality": 1}, "Did you mean 'penalty'"),
        ("jump", {"penalty": -1}, "penalty must be"),
        ("jump", {"features": "sortino"}, "Choose from: volatility, downside"),
        ("hmm", {"n_states": 1}, "n_states must be"),
        ("hmm", {"refit_every": 0}, "refit_every must be"),
        ("hmm", {"random_state": None}, "random_state must be"),
        ("hmm", {"hindsight": "false"}, "hindsight must be"),
        ("garch", {"n_states": 4}, "from 2 to 3"),
        ("garch", {"max_iter": 0}, "max_iter must be"),
        ("trend", {"by": "month"}, "Choose from: day, week"),
        ("quantile", {"quantiles": 50}, "between 0 and 1"),
        ("quantile", {"quantiles": (0.7, 0.3)}, "ascending"),
        ("quantile", {"window": "21"}, "window must be"),
        ("quantile", {"hysteresis": 10}, "fraction"),
        ("quantile", {"levels": 0.2, "lookback": 50}, "Give one"),
        ("quantile", {"levels": 20}, "0.2 for 20%"),
        ("quantile", {"series": [1, 2]}, "pandas Series"),
    ],
)
def test_bad_settings(name, options, message):
    with pytest.raises(ValueError, match=message):
        regimes.make_detector(name, **options)


@pytest.mark.slow
def test_the_default_detector_loads_no_heavy_library():
    code = (
        "import sys, pandas, regimes;"
        "regimes.as_detector('quantile').detect(pandas.Series(range(1, 400)));"
        "print({'numba', 'scipy', 'matplotlib', 'arch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

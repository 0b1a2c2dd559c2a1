"""Tables as CSV, against pandas."""

import numpy as np
import pandas as pd
import pytest

from _regimes_base import csv_text as module
from _regimes_base.csv_text import csv_text


@pytest.mark.parametrize("n_rows", [0, 1, 500])
def test_the_text_is_that_of_pandas(n_rows, monkeypatch):
    monkeypatch.setattr(module, "_ROWS_A_TASK", 64)
    random = np.random.default_rng(0)

    def drawn(*values):
        return [values[place] for place in random.integers(len(values), size=n_rows)]

    table = pd.DataFrame(
        {
            "any size": random.normal(size=n_rows) * 10.0 ** random.integers(-25, 25, n_rows),
            "round": drawn(0.0, -0.0, 1.0, np.nan, np.inf, -np.inf, 1e-4, 1e9, 1e10, 1e16, 0.5),
            "count": random.integers(-5, 5, n_rows),
            "maybe": pd.array(drawn(1, None), dtype="Int64"),
            "flag": drawn(True, False),
            'a, "b"': drawn("plain", "a,b", 'say "so"', "two\nlines", "", None, "é"),
            "mixed": pd.Series(drawn(1, True, 1.0, None, "x", np.nan), dtype=object),
            "regime": pd.Categorical(drawn("low", "high", None)),
            "day": pd.to_datetime(drawn("2020-01-02", "1999-12-31", None)),
            "time": pd.to_datetime(drawn("2020-01-02 10:30", "2020-01-03 00:00"), utc=True),
        }
    )
    assert csv_text(table) == table.to_csv(index=False, lineterminator="\n")


def test_a_formula_stays_text_and_a_negative_number_a_number():
    table = pd.DataFrame({"=name": ["-1+2", "\rx"], "value": [-1.5, -2], "count": [-1, 0]})
    assert csv_text(table) == "'=name,value,count\n'-1+2,-1.5,-1\n\"'\rx\",-2.0,0\n"

"""The notebooks and tutorials run offline, warn of nothing, and print what is stored with them.

After a change that alters their output, run ``python notebooks/rebuild.py``, and read each comment
against the new figures.
"""

import json
import re
import sys

import nbformat
import pytest
from nbclient.exceptions import CellExecutionError

from notebooks.rebuild import (
    NOTEBOOKS,
    STEP,
    TUTORIALS,
    execute,
    rebuilt_notebook,
    rebuilt_tutorial,
)

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
STALE = "The stored output is stale: run python notebooks/rebuild.py"
DECIMAL = re.compile(r"(-?\d+\.(\d+)(?:e[-+]\d+)?)")


def differences(stored, fresh):
    """The lines that differ by more than spacing, or by more than one in a last decimal.

    Another processor may round a figure the other way.
    """

    def same(old, new):
        if DECIMAL.sub(" # ", old).split() != DECIMAL.sub(" # ", new).split():
            return False
        for (a, a_digits), (b, b_digits) in zip(*map(DECIMAL.findall, (old, new)), strict=True):
            exponent = int(a.partition("e")[2] or 0) - max(len(a_digits), len(b_digits))
            if abs(float(a) - float(b)) > 1.5 * 10**exponent:
                return False
        return True

    old, new = stored.splitlines(), fresh.splitlines()
    if len(old) != len(new):
        return [(stored, fresh)]
    return [pair for pair in zip(old, new, strict=True) if not same(*pair)]


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def text_of(cell):
    """What a cell printed, its tables, and the titles of its charts."""
    return "\n".join(out.get("text") or out.data["text/plain"] for out in cell.get("outputs", []))


@pytest.mark.parametrize(
    ("stored", "fresh", "stale"),
    [
        ("t  2.15", "t 2.16", False),
        ("-0.000", " 0.000", False),
        ("0.5", "0.4999", False),
        ("1.093e-05", "1.094e-05", False),
        ("1.093e-05", "1.193e-05", True),
        ("2.15", "2.17", True),
        ("0.5", "0.41", True),
        ("2.15", "-2.15", True),
        ("3084 days", "3085 days", True),
        ("0.60 unproven", "0.60 edge", True),
        ("one", "one\ntwo", True),
    ],
)
def test_only_rounding_is_forgiven(stored, fresh, stale):
    assert bool(differences(stored, fresh)) == stale


def test_there_are_notebooks():
    assert NOTEBOOKS


@pytest.mark.slow
@each_notebook
def test_runs_offline_and_prints_what_is_stored(path, tmp_path):
    stored, fresh = nbformat.read(path, as_version=4), rebuilt_notebook(path, tmp_path)
    assert [out.text for out in outputs_of(fresh) if out.get("name") == "stderr"] == []
    assert not any("Warning:" in text_of(cell) for cell in fresh.cells)
    assert list(tmp_path.iterdir()) == []
    for old, new in zip(stored.cells, fresh.cells, strict=True):
        assert differences(text_of(old), text_of(new)) == [], STALE


@pytest.mark.slow
@pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)
def test_a_tutorial_shows_what_its_code_prints(path, tmp_path):
    stored = path.read_text(encoding="utf-8")
    fresh, _ = rebuilt_tutorial(stored, tmp_path)
    assert differences(stored, fresh) == [], STALE


def test_every_output_and_picture_of_the_tutorials_belongs_to_a_step():
    drawn = []
    for path in TUTORIALS:
        text = path.read_text(encoding="utf-8")
        steps = list(STEP.finditer(text))
        pictures = [path.parent / step["picture"] for step in steps if step["picture"]]
        assert text.count("```text") == sum(bool(step["printed"]) for step in steps) > 0
        assert text.count("](pictures/") == len(pictures) > 0
        drawn += pictures
    assert sorted(drawn) == sorted(TUTORIALS[0].parent.glob("pictures/*"))


@each_notebook
def test_is_stored_small_with_a_chart_and_no_trace_of_a_machine(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert path.stat().st_size < 300_000
    pictures = [out.data.pop("image/png", None) for out in outputs_of(notebook) if "data" in out]
    assert any(pictures)
    assert [cell.metadata for cell in notebook.cells if cell.metadata] == []
    traces = r"/(?:tmp|home|Users|var)/|site-packages| at 0x|\d\d:\d\d:\d\d"
    assert re.findall(traces, json.dumps(outputs_of(notebook))) == []


@each_notebook
def test_one_line_switches_to_the_three_indices(path):
    cells = nbformat.read(path, as_version=4).cells
    first = next(cell for cell in cells if cell.cell_type == "code")
    comments = [line for line in first.source.splitlines() if line.startswith("#")]
    assert sum('"SPX", "NDX", "RUT"' in line for line in comments) == 1


@pytest.mark.slow
def test_the_kernel_is_this_interpreter_and_cannot_download(tmp_path):
    same_python = f"import sys; assert sys.executable == {sys.executable!r}"
    # The handle has no address, so nothing is sent even if the block fails.
    cells = [same_python, "import curl_cffi; curl_cffi.Curl().perform()"]
    with pytest.raises(CellExecutionError, match="tried to reach the network"):
        execute([nbformat.v4.new_code_cell(source) for source in cells], tmp_path)

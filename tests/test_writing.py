from pathlib import Path

import pytest

from _regimes_base.writing import write_together


def test_a_replaced_file_keeps_its_permissions_and_links(tmp_path):
    private, link = tmp_path / "private.html", tmp_path / "link.html"
    private.touch(0o600)
    link.symlink_to(private)
    write_together({link: "new"})
    assert link.is_symlink()
    assert (private.read_text(), private.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_folder_in_the_way_stops_every_file(tmp_path):
    (tmp_path / "second").mkdir()
    with pytest.raises(OSError, match="second is a folder"):
        write_together({tmp_path / "first": "1", tmp_path / "second": "2"})
    assert [path.name for path in tmp_path.iterdir()] == ["second"]


def test_a_failed_replace_puts_the_old_files_back_and_names_the_culprit(tmp_path, monkeypatch):
    for name in ("a", "held", "z"):
        (tmp_path / name).write_text("old")
    replace = Path.replace

    def refusing(draft, target):
        if target.name == "held":
            raise PermissionError(13, "Permission denied", str(draft))
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", refusing)
    with pytest.raises(PermissionError) as caught:
        write_together({tmp_path / name: "new" for name in ("a", "fresh", "held", "z")})
    assert caught.value.filename == str(tmp_path / "held")
    left = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert left == dict.fromkeys(("a", "held", "z"), "old")


def test_a_loop_of_links_is_an_error_that_names_the_file(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(OSError, match=r"symbolic links.*loop"):
        write_together({tmp_path / "loop": ""})


def test_a_read_only_folder_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # permissions do not bind root
    with pytest.raises(PermissionError, match=f"{tmp_path.name} is read-only"):
        write_together({tmp_path / "new" / "report.html": ""})


def test_two_outputs_cannot_be_one_file(tmp_path):
    (tmp_path / "b").symlink_to("a")
    with pytest.raises(ValueError, match="would replace the output"):
        write_together({tmp_path / "a": "1", tmp_path / "b": "2"})

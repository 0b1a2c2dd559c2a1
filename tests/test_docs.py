"""The manual's code runs, its links lead somewhere, and its references leave nothing out."""

import pkgutil
import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

import classifiers
import regimes
import strategies
from notebooks.rebuild import TUTORIALS, rebuilt_page
from regimes.cli._application import application
from regimes.cli._settings import TABLES, Settings
from tests.test_notebooks import STALE, differences

PROJECT = Path(__file__).resolve().parents[1]
FOLDERS = ("", "docs/", "docs/methods/", "docs/tutorials/")
PAGES = {
    folder + path.name: path for folder in FOLDERS for path in sorted(PROJECT.glob(f"{folder}*.md"))
}
COMMANDS = typer.main.get_command(application()).commands


def text_of(name):
    return PAGES[name].read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(
        rf"(?<!<!-- no-run -->\n)^```{language}\n(.*?)^```", text_of(name), re.M | re.S
    )


# The tutorials run with the notebooks, since they need a shell and draw pictures.
@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name in PAGES if blocks(name, "python") and PAGES[name] not in TUTORIALS]
)
def test_python_runs_and_prints_what_is_shown(name, tmp_path):
    assert differences(text_of(name), rebuilt_page(text_of(name), tmp_path)) == [], STALE


def test_settings_files_are_valid():
    examples = [block for name in PAGES for block in blocks(name, "toml")]
    assert examples
    for example in examples:
        Settings.checked(tomllib.loads(example))


def test_command_lines_parse():
    found = (
        re.findall(r"\bregimes ([a-z]+)((?: [-\w.^=]+)*? --[^`\n|>#\[]*)", text_of(name))
        for name in PAGES
    )
    lines = [line for page in found for line in page]
    assert lines
    for command, flags in lines:
        COMMANDS[command].make_context(command, shlex.split(flags))


def leads_somewhere(page, target, anchor):
    path = page.parent / target if target else page
    if not (anchor and path.exists()):
        return path.exists()
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
    return anchor in {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    prose = re.sub(r"```.*?```|`.*?`", "", text_of(name), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    assert [link for link in links if not leads_somewhere(PAGES[name], *link)] == []


def test_the_front_page_leads_to_every_page():
    linked = {f"docs/{page}" for page in re.findall(r"\]\((\S+\.md)\)", text_of("docs/index.md"))}
    assert {name for name in PAGES if name.startswith("docs/")} - linked == {"docs/index.md"}


@pytest.mark.parametrize("package", [regimes, classifiers, strategies])
def test_every_public_name_has_a_docstring_for_the_reference(package):
    public = {name: getattr(package, name) for name in package.__all__}
    # A dataclass with no docstring gets its signature as one.
    docstrings = {name: each.__doc__ for name, each in public.items() if callable(each)}
    assert [name for name, doc in docstrings.items() if not doc or doc.startswith(f"{name}(")] == []


@pytest.mark.parametrize("package", [regimes, classifiers, strategies])
def test_see_also_names_what_exists(package):
    docstrings = "\n\n".join(getattr(package, name).__doc__ or "" for name in package.__all__)
    sections = "\n".join(re.findall(r"See Also\n *-+\n(.*?)\n\n", docstrings, re.S))
    names = ", ".join(re.findall(r"^ *([\w., ]+) : ", sections, re.M)).split(", ")
    for name in names:
        is_whole = name.startswith(("regimes.", "strategies.", "classifiers."))
        assert pkgutil.resolve_name(name if is_whole else f"{package.__name__}:{name}")


def test_every_flag_and_setting_is_in_the_reference():
    flags = {flag for c in COMMANDS.values() for p in c.params for flag in p.opts if "--" in flag}
    keys = {key for table in (Settings, *TABLES.values()) for key in table.model_fields}
    listed = set(re.findall(r"[`\[]([-\w]+)", text_of("docs/command-line.md")))
    assert sorted((flags | keys) - listed) == []

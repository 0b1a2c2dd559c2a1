"""Build the manual: ``sphinx-build -W docs build/manual``.

The pages are plain Markdown, so that they read well on a code host. Whatever only the site needs
is added here: the menu, the reference from the docstrings, and the links from names to it.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import pending_xref

from _regimes_base.results import Result
from regimes import __version__

DOCS = Path(__file__).parent
PACKAGES = ("regimes", "regimes.data", "regimes.forecasts", "strategies", "classifiers")
CHANGES = "reference/changes.md"

project, release = "regimes", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
html_theme, html_title = "furo", f"regimes {release}"
html_show_copyright = False
html_static_path, html_css_files = ["site/manual.css"], ["manual.css"]
templates_path = exclude_patterns = ["site"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
myst_fence_as_directive = ["math"]  # as code hosts write a formula

autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,_MetadataRequester,tuple,str,ValueError,OSError",
    "exclude-members": ",".join(
        f"set_{method}_request" for method in ("fit", "partial_fit", "predict", "score")
    ),
}
numpydoc_show_class_members = False
default_role = "py:obj"


def public_names() -> dict[str, dict[str, object]]:
    """What each package exports, under the first package that does."""
    found: dict[str, dict[str, object]] = {}
    for name in PACKAGES:
        package, parent = import_module(name), found.get(name.partition(".")[0], {})
        own = (each for each in package.__all__ if each[0] != "_" and each not in parent)
        found[name] = {each: getattr(package, each) for each in own}
    return found


NAMES = public_names()


def heading_of(thing: object) -> str:
    if inspect.isclass(thing):
        return "Classes"
    if inspect.isroutine(thing):
        return "Functions"
    return "Rules" if callable(thing) else "Constants"


def package_page(package: str) -> str:
    """Tables of the package's names, from which autosummary makes a page for each."""
    parts = [f"{package}\n{'=' * len(package)}", import_module(package).__doc__]
    parts.append(f".. currentmodule:: {package}")
    for heading in ("Functions", "Rules", "Classes", "Constants"):
        if names := [name for name, each in NAMES[package].items() if heading_of(each) == heading]:
            parts.append(f"{heading}\n{'-' * len(heading)}")
            # Apart, since some file systems take "Study" and "study" for one name.
            parts.append(f".. autosummary::\n   :toctree: {heading.lower()}\n   :nosignatures:")
            parts.append("\n".join(f"   {name}" for name in names))
    return "\n\n".join(parts) + "\n"


def write_reference() -> None:
    changes = (DOCS.parent / "CHANGELOG.md").read_text(encoding="utf-8")
    pages = {f"reference/{package}.rst": package_page(package) for package in PACKAGES}
    pages[CHANGES] = changes.replace("](docs/", "](../")
    (DOCS / "reference").mkdir(exist_ok=True)
    for name, text in pages.items():
        (DOCS / name).write_text(text, encoding="utf-8")


def toctree(pages: list[str], option: str) -> str:
    return "\n".join(["", "```{toctree}", option, *pages, "```", ""])


def add_menus(app, page: str, source: list[str]) -> None:
    """The menu has the sections of the front page, each with the pages that it links to."""
    source[0] = re.sub(r"\]\((\.\./)+CHANGELOG\.md", f"](/{CHANGES}", source[0])
    if page == "index":
        for section in source[0].split("\n## ")[1:]:
            pages = re.findall(r"\]\((\S+)\.md\)", section)
            source[0] += toctree(pages, f":hidden:\n:caption: {section.splitlines()[0]}")
    elif page == "api":
        pages = [f"reference/{package}" for package in PACKAGES]
        source[0] += "\n## Every name\n" + toctree(pages, ":maxdepth: 1")


def link_names(app, doctree: nodes.document) -> None:
    """Link a name in a page to its docstring, unless it is a plain word that may be a setting."""
    if app.env.docname.startswith("reference/"):
        return
    targets = {
        written: f"{package}.{name}"
        for package, names in NAMES.items()
        for name in names
        for written in (name, f"{package}.{name}")
        if re.search(r"[._A-Z]", written)
    }
    for code in list(doctree.findall(nodes.literal)):
        target = targets.get(code.astext())
        if target and isinstance(code.parent, nodes.paragraph):
            link = pending_xref("", refdomain="py", reftype="obj", reftarget=target)
            code.replace_self(link)
            link += code


def describe_constants(app, what: str, name: str, thing: object, options, lines: list[str]) -> None:
    """A table of names has no docstring but that of its type, so list what it holds."""
    if what == "data" and heading_of(thing) == "Constants":
        lines[:] = [f"It has {', '.join(f'``{each}``' for each in thing)}."]


def hide_constructors(app, what: str, name: str, thing, *_) -> tuple[str, None] | None:
    """Users never make a result themselves, so its arguments would only distract."""
    is_result = what == "class" and issubclass(thing, Result) and "Parameters" not in thing.__doc__
    return ("", None) if is_result else None


def setup(app) -> None:
    write_reference()
    app.connect("source-read", add_menus)
    app.connect("doctree-read", link_names)
    app.connect("autodoc-process-docstring", describe_constants)
    app.connect("autodoc-process-signature", hide_constructors)

"""Build the manual: ``sphinx-build -W docs build/manual``.

The pages are Markdown. The reference is rendered from the docstring of every public name.
"""

from importlib import import_module
from pathlib import Path

from regimes import __version__

project, release, copyright = "regimes", __version__, "the authors of regimes"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
html_theme, html_title = "furo", f"regimes {release}"
html_show_copyright = False

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
myst_fence_as_directive = ["math"]  # as code hosts write a formula

autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,_MetadataRequester,tuple,ValueError",
    "exclude-members": ",".join(
        f"set_{method}_request" for method in ("fit", "partial_fit", "predict", "score")
    ),
}
numpydoc_show_class_members = False
default_role = "code"


def write_reference(folder: Path) -> None:
    """A page for each package, from which autosummary makes one for each name."""
    folder.mkdir(exist_ok=True)
    for name in ("regimes", "strategies", "classifiers"):
        package = import_module(name)
        names = "\n".join(f"   {each}" for each in package.__all__ if each[0] != "_")
        (folder / f"{name}.rst").write_text(
            f"{name}\n{'=' * len(name)}\n\n{package.__doc__}\n\n.. currentmodule:: {name}\n\n"
            f".. autosummary::\n   :toctree: {name}\n   :nosignatures:\n\n{names}\n",
            encoding="utf-8",
        )


write_reference(Path(__file__).parent / "reference")

"""Run the notebooks and the manual, and store what they print and draw.

    python notebooks/rebuild.py [NAME...]

With names, such as ``03`` or ``my-``, only the files that begin so. It needs the ``test`` extra.
"""

import base64
import contextlib
import io
import json
import os
import re
import sys
import tempfile
import textwrap
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from matplotlib import pyplot
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

PROJECT = Path(__file__).resolve().parents[1]
NOTEBOOKS = sorted(PROJECT.glob("notebooks/*.ipynb"))
TUTORIALS = sorted(PROJECT.glob("docs/tutorials/*.md"))
PAGES = sorted(PROJECT.glob("docs/*.md"))

# A step of a tutorial: a block of code, then what it prints, then what it draws. A block of
# settings is saved as job.toml.
STEP = re.compile(
    r"(?P<code>(?<!<!-- no-run -->\n)^```(?P<language>python|sh|toml)\n(?P<source>.*?)^```\n)"
    r"(?:\n```text\n(?P<printed>.*?)^```\n)?"
    r"(?:\n!\[(?P<caption>[^\n]*)\]\((?P<picture>pictures/[\w-]+\.png)\)\n)?",
    re.MULTILINE | re.DOTALL,
)

# Run before the first cell. A chart's text is its titles, so their figures are checked too.
PRELUDE = """
def _prepare():
    import curl_cffi, matplotlib.figure, pandas

    def refuse(*args, **kwargs):
        raise AssertionError("A notebook tried to reach the network.")

    def write_titles(figure, printer, cycle):
        titles = (ax.get_title(side) for ax in figure.axes for side in ("left", "center", "right"))
        printer.text(" ".join(" ".join(titles).split()))

    curl_cffi.Curl.perform = refuse
    pandas.set_option("display.width", 200, "display.max_columns", 30)
    get_ipython().run_line_magic("matplotlib", "inline")
    formatter = get_ipython().display_formatter.formatters["text/plain"]
    formatter.for_type(matplotlib.figure.Figure, write_titles)


def _command(line):
    import os, shlex, subprocess, sys

    os.environ.pop("FORCE_COLOR", None)  # the kernel sets it
    offline = "import curl_cffi, regimes.cli; del curl_cffi.Curl.perform; regimes.cli.main()"
    argv = [sys.executable, "-c", offline, *shlex.split(line)[1:]]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done
    print(done.stdout, end="")


_prepare()
"""


def execute(cells: list[NotebookNode], folder: Path) -> None:
    """Fill in the outputs of ``cells``, run offline on this interpreter in ``folder``."""
    with tempfile.TemporaryDirectory() as scratch:
        kernel = Path(scratch, "kernels", "this-python")
        kernel.mkdir(parents=True)
        argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        spec = {"argv": argv, "display_name": "This Python", "language": "python"}
        (kernel / "kernel.json").write_text(json.dumps(spec))
        specs = KernelSpecManager(kernel_dirs=[str(kernel.parent)])
        manager = AsyncKernelManager(
            kernel_name=kernel.name,
            kernel_spec_manager=specs,
            transport="ipc",
            ip=str(Path(scratch, "socket")),
        )
        # Neither the user's profiles nor the size of their terminal may change a run.
        env = {
            **os.environ,
            "COLUMNS": "100",
            "PYTHONUTF8": "1",
            "IPYTHONDIR": str(Path(scratch, "ipython")),
            "MATPLOTLIBRC": os.devnull,
        }
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(PRELUDE)])
        notebook.cells += cells
        client = NotebookClient(
            notebook,
            km=manager,
            timeout=600,
            startup_timeout=120,
            record_timing=False,
            coalesce_streams=True,
            store_widget_state=False,
        )
        client.execute(cwd=str(folder), env=env, cleanup_kc=True)


def small_png(encoded: str) -> bytes:
    """A chart in 256 colours and without metadata, at about a third of its size."""
    image = Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB")
    saved = io.BytesIO()
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        saved, "png", optimize=True
    )
    return saved.getvalue()


def rebuilt_notebook(path: Path, folder: Path) -> NotebookNode:
    """The notebook with fresh outputs, and nothing that tells when or where it ran."""
    notebook = nbformat.read(path, as_version=4)
    execute(notebook.cells, folder)
    notebook.metadata = {
        "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
        "language_info": {"name": "python"},
    }
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code, start=1):
        cell.execution_count = count
        # A progress bar leaves an empty output, and only on a slow machine.
        cell.outputs = [out for out in cell.outputs if out.get("data", {}).get("text/html") != ""]
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
            if png := output.get("data", {}).get("image/png"):
                output.data["image/png"] = base64.b64encode(small_png(png)).decode()
    return notebook


def rebuilt_tutorial(text: str, folder: Path) -> tuple[str, dict[str, bytes]]:
    """A tutorial with each step's fresh output beneath it, and its pictures by their link."""
    cells = [nbformat.v4.new_code_cell(_python_of(step)) for step in STEP.finditer(text)]
    execute(cells, folder)
    outputs_by_step, pictures = (cell.outputs for cell in cells), {}

    def rewrite(step: re.Match[str]) -> str:
        outputs, parts = next(outputs_by_step), [step["code"]]
        if printed := "".join(output.get("text", "") for output in outputs).strip("\n"):
            parts.append(_text_block(printed))
        if step["picture"]:
            (chart,) = (output.data for output in outputs if "image/png" in output.get("data", {}))
            pictures[step["picture"]] = small_png(chart["image/png"])
            parts.append(f"![{chart['text/plain']}]({step['picture']})\n")
        return "\n".join(parts)

    return STEP.sub(rewrite, text), pictures


def rebuilt_page(text: str, folder: Path) -> str:
    """Run a page's Python in ``folder``, and refresh the outputs that it shows."""
    namespace = {"__name__": "manual"}

    def rewrite(step: re.Match[str]) -> str:
        if step["language"] != "python":
            return step[0]
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(step["source"], namespace)
        pyplot.close("all")
        return f"{step['code']}\n{_text_block(printed.getvalue())}" if step["printed"] else step[0]

    with contextlib.chdir(folder):
        return STEP.sub(rewrite, text)


def _text_block(printed: str) -> str:
    lines = (_wrapped(line.rstrip()) for line in printed.splitlines())
    return "\n".join(["```text", *lines, "```\n"])


def _wrapped(line: str) -> str:
    """A sentence as a terminal would wrap it. The rows and rules of a table stay whole."""
    if "  " in line.lstrip():
        return line
    indent = line.removesuffix(line.lstrip())
    return textwrap.fill(line, 100, subsequent_indent=indent, break_long_words=False)


def _python_of(step: re.Match[str]) -> str:
    if step["language"] == "python":
        return step["source"]
    if step["language"] == "toml":
        return f"import pathlib; pathlib.Path('job.toml').write_text({step['source']!r})"
    return "\n".join(f"_command({line!r})" for line in step["source"].splitlines())


def rebuild(path: Path) -> None:
    """Run one notebook, tutorial or page, and replace its stored outputs."""
    with tempfile.TemporaryDirectory() as folder:
        if path in NOTEBOOKS:
            nbformat.write(rebuilt_notebook(path, Path(folder)), path)
            return
        text, pictures = path.read_text(encoding="utf-8"), {}
        if path in PAGES:
            text = rebuilt_page(text, Path(folder))
        else:
            text, pictures = rebuilt_tutorial(text, Path(folder))
    path.write_text(text, encoding="utf-8")
    for link, picture in pictures.items():
        (path.parent / link).write_bytes(picture)


if __name__ == "__main__":
    names = tuple(sys.argv[1:]) or ("",)
    chosen = [path for path in [*NOTEBOOKS, *TUTORIALS, *PAGES] if path.name.startswith(names)]
    if not chosen:
        sys.exit(f"No notebook or page begins with {' or '.join(names)}.")
    for path in chosen:
        print(path.relative_to(PROJECT), flush=True)
        rebuild(path)

"""The command line: it parses, calls and prints."""

import gc
import io
import os
import sys

from _regimes_base.processes import allow_forks

from ._application import application


def main() -> None:
    """Run the ``regimes`` command."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name that the locale lacks must not end a job
    # The commands bring their own threads, which BLAS's would spin against.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make a million lasting objects, which the collector would walk again and again.
    gc.set_threshold(200_000)
    gc.disable()  # until the command is imported
    allow_forks()
    try:
        app = application(sys.argv[1:])
    except ImportError as error:  # as when a file of the user's hides one of our packages
        sys.exit(f"regimes: {error}")
    try:
        app(prog_name="regimes")
    finally:
        gc.freeze()

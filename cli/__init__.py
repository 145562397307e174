"""The `tsfoundry` command. It parses, calls and prints; each command imports what it needs when it runs."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.program import program

from . import build, compare, evaluate, fit, push, report, run, sample, transfer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(run.run)
app.command()(fit.fit)
app.command()(sample.sample)
app.command()(report.report)
app.command()(transfer.transfer)
app.command()(push.push)
app.command()(build.build)
app.command()(evaluate.evaluate)
app.command()(compare.compare)


@app.callback()
def begin(
    plugin: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE.py", help="Import a file that registers a generator. Can be repeated."),
    ] = None,
) -> None:
    """Turn a few real time series into a pretraining corpus, pretrain a forecaster on it, and score it."""
    for file in plugin or []:
        if not (file.is_file() and file.suffix == ".py" and "." not in file.stem):
            raise InputError(f"--plugin {file}: expected a Python file, such as chirp.py.")
        sys.path.append(str(file.resolve().parent))  # as a module, so that worker processes find its classes too
        if not file.samefile(getattr(import_module(file.stem), "__file__", None) or "."):
            raise InputError(f"--plugin {file}: another module is called {file.stem}. Rename the file.")


def main() -> None:
    with program():
        app()

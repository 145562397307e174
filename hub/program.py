"""What every command does around its work."""

import gc
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from .errors import InputError
from .progress import log

Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE.py", help="Import a file that registers a generator. Can be repeated."),
]


@contextmanager
def program() -> Iterator[None]:
    """Notes go to stderr, and a fault that the user can mend ends the program with one line."""
    log.handlers, log.propagate = [logging.StreamHandler()], False
    log.setLevel(logging.INFO)
    # torch and transformers make a million lasting objects. Searching them for garbage, again and again as they are
    # imported and once more at exit, would take a third of a short command's time.
    gc.set_threshold(50_000, 10, 100)
    try:
        yield
    except (InputError, OSError) as error:
        raise SystemExit(f"error: {' '.join(str(error).splitlines())}") from None
    finally:
        gc.freeze()


def import_plugins(files: list[Path] | None) -> None:
    for file in files or []:
        if not (file.is_file() and file.suffix == ".py" and "." not in file.stem):
            raise InputError(f"--plugin {file}: expected a Python file, such as chirp.py.")
        sys.path.append(str(file.resolve().parent))  # as a module, so that worker processes find its classes too
        if not file.samefile(getattr(import_module(file.stem), "__file__", None) or "."):
            raise InputError(f"--plugin {file}: another module is called {file.stem}. Rename the file.")

"""What every command does around its work."""

import gc
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import InputError
from .progress import log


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

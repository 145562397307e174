"""What a user sees while waiting: one-line notes, and progress bars on a terminal."""

import logging
import time
from collections.abc import Iterable, Iterator

_SECONDS_BETWEEN_LINES = 60

log = logging.getLogger("tsfoundry")


def track[T](steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """A bar on a terminal, and in a log file a line now and then."""
    from tqdm.auto import tqdm  # here, since it would be a fifth of the time that a usage error takes

    bar, noted = tqdm(steps, description, total, leave=False, disable=None), time.monotonic()
    for done, step in enumerate(bar, 1):
        yield step
        if bar.disable and time.monotonic() - noted > _SECONDS_BETWEEN_LINES:
            log.info(f"{description}: {done:,} of {total or len(bar):,}")
            noted = time.monotonic()

"""What a user sees while waiting: one-line notes, and progress bars on a terminal."""

import logging
from collections.abc import Iterable
from typing import TypeVar, cast

from tqdm.auto import tqdm

T = TypeVar("T")

log = logging.getLogger("tsfoundry")


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    return cast("Iterable[T]", tqdm(steps, description, total, leave=False, disable=None))

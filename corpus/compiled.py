"""The one way that inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[F], F]:
    """`numba.njit`, cached on disk. Division does not check for zero, which would keep loops from vectorising."""
    return cast("Callable[[F], F]", numba.njit(cache=True, nogil=True, error_model="numpy", **options))

"""The one way that inner loops are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numpy import float32 as f32

FAST_MATH = {"contract", "arcp", "nsz", "nnan"}


def compiled[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """`numba.njit`, cached on disk. Division does not check for zero, which would keep loops from vectorising."""
    return cast("Callable[[F], F]", numba.njit(cache=True, nogil=True, error_model="numpy", **options))


@compiled(inline="always", fastmath=FAST_MATH)
def tanh(x: Any) -> Any:
    """Lambert's continued fraction, cut where it is exact in float32. Unlike the library call, it vectorises."""
    x = min(max(x, f32(-7.5)), f32(7.5))
    s = x * x
    top = f32(13749310575) + s * (f32(1964187225) + s * (f32(64324260) + s * (f32(675675) + s * (f32(2145) + s))))
    low = f32(6547290750) + s * (f32(413513100) + s * (f32(7567560) + s * (f32(45045) + s * f32(66))))
    return x * top / (f32(13749310575) + s * low)

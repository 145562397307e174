"""Bare arrays, which have no calendar."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tsfoundry.hub.errors import InputError

from ..frequency import placeholder_start
from ..series import Series, default_variate_names
from .limits import check_values
from .options import ReadOptions


def as_float32(values: Any) -> NDArray[np.float32]:
    """`values` as float32, with NaN where they are masked. One that float32 cannot hold is refused."""
    try:
        array = np.asanyarray(values)
        check_values(array.size)
        if array.dtype.kind not in "biufOU":  # GluonTS writes a missing value as the text "NaN"
            raise TypeError(f"they are {array.dtype}")
        with np.errstate(over="raise"):
            return np.asarray(np.ma.filled(array.astype(np.float32, order="C"), np.nan))
    except InputError:
        raise
    except (FloatingPointError, OverflowError):
        raise InputError("a value is beyond ±3.4e38, the range of float32. Rescale it, or leave it empty.") from None
    except (TypeError, ValueError) as error:
        raise InputError(f"the values are not an array of real numbers ({error}).") from None


def from_arrays(source: Any, options: ReadOptions) -> list[Series]:
    """An array is (time,), (variate, time) or (series, variate, time). A list of arrays has one for each series."""
    if isinstance(source, Sequence) and len(source) and hasattr(source[0], "__len__"):
        targets = [np.atleast_2d(as_float32(target)) for target in source]
    else:
        array = as_float32(source)
        targets = list(array) if array.ndim > 2 else [np.atleast_2d(array) if array.ndim else array]
    start = placeholder_start(options.freq)
    for target in targets:
        if target.ndim != 2:
            raise InputError(f"a series has shape {target.shape}. Give (time,) or (variate, time).")
    return [
        Series(str(index), start, target, default_variate_names(len(target)), dated=False)
        for index, target in enumerate(targets)
    ]

"""Array types, and arithmetic that passes over gaps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def mean(values: Floats, axis: int = -1) -> Floats:
    """The mean of what is observed, and 0 where nothing is."""
    return np.asarray(np.nansum(values, axis) / np.maximum(np.isfinite(values).sum(axis), 1))


def standardise(values: Floats, like: Floats | None = None) -> Floats:
    """Each row less its mean, over its standard deviation; or those of the same row of `like`."""
    like = (values if like is None else like).astype(float)
    centre = mean(like)[..., None]
    spread = np.sqrt(mean((like - centre) ** 2))[..., None]
    return np.asarray((values - centre) / np.where(spread > 1e-12 * np.abs(centre), spread, 1), np.float32)

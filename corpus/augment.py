"""Augmentations. Each takes one float32 (variate, time) series, NaN where missing, and returns a new one."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from tsfoundry.hub.settings import Settings

from .arrays import Floats


def pair(value: Any) -> Any:
    """One number stands for the range from it to itself."""
    return value if isinstance(value, list | tuple) else (value, value)


def ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError(f"a range runs from low to high, not from {bounds[0]} to {bounds[1]}")
    return bounds


Probability = Annotated[float, Field(ge=0, le=1)]
_Stride = Annotated[float, Field(ge=1 / 16, le=16)]


class Augmentations(Settings):
    """The share of rows that each augmentation changes. They apply in this order."""

    resample: Probability = 0.0
    resample_stride: Annotated[tuple[_Stride, _Stride], BeforeValidator(pair), AfterValidator(ordered)] = (0.5, 2.0)
    mixup: Probability = 0.0
    spikes: Probability = 0.0
    censor: Probability = 0.0
    quantise: Probability = 0.0
    gaps: Probability = 0.0


def resample(target: Floats, stride: float, length: int) -> Floats:
    """Up to `length` steps, each `stride` of the old ones apart, by linear interpolation."""
    position = stride * np.arange(min(length, int((target.shape[1] - 1) / stride + 1e-9) + 1))
    left = position.astype(np.int64)
    between = (position - left).astype(np.float32)
    before, after = target.take(left, axis=1), target.take(left + (between > 0), axis=1, mode="clip")
    return before + between * (after - before)


def mixup(target: Floats, others: Sequence[Floats], rng: np.random.Generator) -> Floats:
    """TSMixup: a Dirichlet(1.5) mix of series, each divided by its mean absolute value. None of `others` is shorter."""
    variates, length = target.shape
    parts = [target, *(other[np.arange(variates) % len(other), :length] for other in others)]
    mixed = np.zeros_like(target)
    for weight, part in zip(rng.dirichlet([1.5] * len(parts)), parts, strict=True):
        total = np.fmax(np.abs(part), 0).sum(axis=1, keepdims=True, dtype=np.float64)
        scale = np.where(total > 0, total, 1) / np.maximum(np.isfinite(part).sum(axis=1, keepdims=True), 1)
        mixed += part * (weight / scale).astype(np.float32)
    return mixed


def _extent(target: Floats) -> tuple[Floats, Floats]:
    low = np.fmin.reduce(target, axis=1, keepdims=True)
    return low, np.fmax.reduce(target, axis=1, keepdims=True) - low


def spikes(target: Floats, rng: np.random.Generator) -> Floats:
    """Add outliers of 0.5 to 3 times the range, mostly upward, at about 1 step in 200."""
    times = rng.integers(target.shape[1], size=1 + rng.poisson(target.shape[1] / 200))
    spiked = target.copy()
    spiked[:, times] += _extent(target)[1] * rng.uniform(0.5, 3, len(times)) * (1 if rng.random() < 0.8 else -1)
    return spiked


def censor(target: Floats, rng: np.random.Generator) -> Floats:
    """Clip the highest or the lowest 2% to 40% of the values."""
    share, top = rng.uniform(0.02, 0.4), rng.random() < 0.5
    ranks = (np.isfinite(target).sum(axis=1) * (1 - share if top else share)).astype(np.int64)
    bound = np.sort(target)[np.arange(len(target)), ranks, None]
    return np.minimum(target, bound) if top else np.maximum(target, bound)


def quantise(target: Floats, rng: np.random.Generator) -> Floats:
    """Round to between 4 and 64 evenly spaced levels."""
    low, extent = _extent(target)
    step = np.where(extent > 0, extent, 1) / int(2 ** rng.uniform(np.log2(3), 6))
    return np.asarray(low + np.rint((target - low) / step) * step)


def gaps(target: Floats, rng: np.random.Generator) -> Floats:
    """Blank up to 20% of the steps, scattered or in one to four runs."""
    length, share = target.shape[1], rng.uniform(0.01, 0.2)
    gapped = target.copy()
    if rng.random() < 0.3:
        gapped[:, rng.integers(length, size=1 + int(share * length))] = np.nan
    else:
        starts = rng.integers(length, size=rng.integers(1, 5))
        for start in starts:
            gapped[:, start : start + 1 + int(share * length / len(starts))] = np.nan
    return gapped


EDITS: dict[str, Callable[[Floats, np.random.Generator], Floats]] = {
    edit.__name__: edit for edit in (spikes, censor, quantise, gaps)
}

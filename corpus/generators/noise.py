"""Random arrays that the priors share."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]


def normals(rng: np.random.Generator, *shape: int) -> Floats:
    """Standard normals by Box and Muller's transform, which vectorises where NumPy's ziggurat does not."""
    count = math.prod(shape)
    pairs = rng.bit_generator.random_raw((count + 1) // 2).view(np.int32).astype(np.float32).reshape(2, -1)
    radius, angle = pairs
    np.abs(radius, out=radius)
    radius += 0.5
    radius *= 2.0**-31
    np.log(radius, out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    angle *= math.pi * 2.0**-31
    cosine = np.cos(angle)
    np.sin(angle, out=angle)
    angle *= radius
    radius *= cosine
    return pairs.reshape(-1)[:count].reshape(shape)


def uniform(rng: np.random.Generator, low: ArrayLike, high: ArrayLike, rows: int) -> Floats:
    """float32 (rows, 1), to broadcast over time. The bounds are numbers or such columns."""
    return np.asarray(low + np.subtract(high, low) * rng.random((rows, 1)), np.float32)


def log_uniform(rng: np.random.Generator, low: ArrayLike, high: ArrayLike, rows: int) -> Floats:
    return np.exp(uniform(rng, np.log(low), np.log(high), rows))


def chance(rng: np.random.Generator, probability: ArrayLike, rows: int) -> NDArray[np.bool_]:
    """(rows, 1), each true with `probability`."""
    return np.less(rng.random((rows, 1)), probability)

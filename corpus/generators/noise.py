"""Random arrays that the priors share."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Floats
from ..compiled import compiled


@compiled()
def _polar_uniforms(key: np.uint64, radius: Floats, angle: Floats) -> None:
    """Fill with U(0, 1] and U[0, 2π] from SplitMix64, whose outputs do not wait for each other and so vectorise."""
    for index in range(len(radius)):
        bits = key + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        bits ^= bits >> np.uint64(31)
        radius[index] = (np.float32(np.uint32(bits)) + np.float32(0.5)) * np.float32(2.0**-32)
        angle[index] = np.float32(np.uint32(bits >> np.uint64(32))) * np.float32(2 * math.pi * 2.0**-32)


def normals(rng: np.random.Generator, *shape: int) -> Floats:
    """Standard normals by Box and Muller's transform, which vectorises where NumPy's ziggurat does not."""
    count = math.prod(shape)
    radius, angle = pairs = np.empty((2, (count + 1) // 2), np.float32)
    _polar_uniforms(np.uint64(rng.bit_generator.random_raw()), radius, angle)
    np.log(radius, out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    cosine = np.cos(angle)
    np.sin(angle, out=angle)
    angle *= radius
    radius *= cosine
    return pairs.reshape(-1)[:count].reshape(shape)


def uniform(rng: np.random.Generator, low: ArrayLike, high: ArrayLike, rows: int) -> Floats:
    """float32 (rows, 1), to broadcast over time. The bounds are numbers or such columns."""
    return np.asarray(np.subtract(high, low) * rng.random((rows, 1)) + np.asarray(low), np.float32)


def log_uniform(rng: np.random.Generator, low: ArrayLike, high: ArrayLike, rows: int) -> Floats:
    return np.exp(uniform(rng, np.log(low), np.log(high), rows))


def chance(rng: np.random.Generator, probability: ArrayLike, rows: int) -> NDArray[np.bool_]:
    """(rows, 1), each true with `probability`."""
    return np.less(rng.random((rows, 1)), probability)

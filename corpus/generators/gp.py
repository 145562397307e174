"""Gaussian processes over compositions of Chronos's 33 kernels, sampled with no length × length matrix.

A composition expands into a sum of products, whose paths are independent. Each kernel has low rank,
k(s, t) = Σᵢ fᵢ(s) fᵢ(t), so a path of the product of two is Σᵢⱼ zᵢⱼ fᵢ(t) gⱼ(t) with standard normal zᵢⱼ, and
likewise for more. Most of those products of features are negligible, and are never formed.
"""

import math
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsfoundry.hub.errors import InputError

from ..arrays import Floats
from ..compiled import compiled
from .noise import normals

MAX_LENGTH = 2**17  # the features then take 200 MB
TOLERANCE = 1e-7  # a feature, or a product of features, is dropped below this share of the variance
_TILE = 512  # steps worked on at a time, so that a product's features stay in the first-level cache
_LANES = 4  # features that one pass over a path adds


class Kernel(NamedTuple):
    """A covariance on x = linspace(0, 1, length). A period counts steps."""

    family: Literal["periodic", "linear", "rbf", "rational", "white"]
    parameter: float

    def __call__(self, x: NDArray[np.float64], y: NDArray[np.float64]) -> NDArray[np.float64]:
        match self.family:
            case "periodic":
                return np.asarray(np.exp(-2 * np.sin(np.pi * (x - y) * len(x) / self.parameter) ** 2))
            case "linear":
                return self.parameter**2 + x * y
            case "rbf":
                return np.exp(-((x - y) ** 2) / (2 * self.parameter**2))
            case "rational":
                return (1 + (x - y) ** 2 / (2 * self.parameter)) ** -self.parameter
            case "white":
                return np.where(x == y, self.parameter, 0.0)


_PERIODS = (24, 48, 96, 168, 336, 672, 7, 14, 30, 60, 365, 730, 4, 26, 52, 4, 6, 12, 4, 40, 10)
KERNELS = (
    *(Kernel("periodic", period) for period in _PERIODS),
    *(Kernel("linear", offset) for offset in (0, 1, 10)),
    *(Kernel("rbf", scale) for scale in (0.1, 1, 10)),
    *(Kernel("rational", alpha) for alpha in (0.1, 1, 10)),
    *(Kernel("white", variance) for variance in (0.1, 1)),
    Kernel("rbf", np.inf),  # the constant 1
)


class Compositions(NamedTuple):
    """(path, position) arrays. Each row's kernels are folded from the left; -1 ends a row early."""

    kernels: NDArray[np.int64]  # indices into KERNELS
    multiply: NDArray[np.bool_]  # whether this kernel multiplies what precedes it, or is added to it

    @classmethod
    def random(cls, count: int, max_kernels: int, rng: np.random.Generator) -> "Compositions":
        kernels = rng.integers(len(KERNELS), size=(count, max_kernels))
        kernels[np.arange(max_kernels) > rng.integers(max_kernels, size=(count, 1))] = -1
        return cls(kernels, rng.random((count, max_kernels)) < 0.5)


class _Bank(NamedTuple):
    features: Floats  # (tile, feature, step): kernel after kernel, each one's strongest first
    strength: NDArray[np.float64]  # (feature,): its share of its kernel's variance
    bounds: NDArray[np.int64]  # (kernel + 1,): where each kernel's features begin; a white kernel has none
    deviation: Floats  # (tile, kernel, step)


def sample_paths(compositions: Compositions, length: int, rng: np.random.Generator) -> Floats:
    """One zero-mean path for each composition, as float32 (path, time)."""
    return paths_from_normals(compositions, length, normals(rng, count_normals(compositions, length)))


def count_normals(compositions: Compositions, length: int) -> int:
    return _fill(compositions, _bank(length), np.empty(0, np.float32), np.empty((0, 1, _TILE), np.float32))


def paths_from_normals(compositions: Compositions, length: int, z: Floats) -> Floats:
    """The linear map from `count_normals` standard normals to paths."""
    bank, count = _bank(length), len(compositions.kernels)
    paths = _aligned(count, len(bank.features), _TILE)
    _fill(compositions, bank, z, paths)
    return paths.reshape(count, len(bank.features) * _TILE)[:, :length]


def _fill(compositions: Compositions, bank: _Bank, z: Floats, paths: Floats) -> int:
    (kernels, multiply), (features, strength, bounds, deviation) = compositions, bank
    scratch = _aligned(kernels.shape[1], _TILE)
    for tile in range(paths.shape[1]):
        used = _contract(kernels, multiply, features, strength, bounds, deviation, z, paths, scratch, tile)
    return used


def _aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, as NumPy's need not: a vector load across two lines costs double."""
    memory = np.zeros(math.prod(shape) + 16, np.float32)
    return memory[-memory.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def _tiled(rows: NDArray[Any]) -> Floats:
    padded = np.pad(rows, [(0, 0), (0, -rows.shape[1] % _TILE)]).reshape(len(rows), -1, _TILE).swapaxes(0, 1)
    tiles = _aligned(*padded.shape)
    tiles[:] = padded
    return tiles


@lru_cache(maxsize=8)
def _bank(length: int) -> _Bank:
    if length > MAX_LENGTH:
        raise InputError(f"Gaussian-process priors draw up to {MAX_LENGTH:,} steps, not {length:,}. Use Structural.")
    x = np.linspace(0, 1, length)
    factors = [np.empty((0, length), np.float32) if each.family == "white" else _factor(each, x) for each in KERNELS]
    variance = np.stack([kernel(x, x) for kernel in KERNELS])
    means = np.maximum(variance.mean(axis=1), TOLERANCE)
    strength = [np.square(factor).mean(axis=1) / mean for factor, mean in zip(factors, means, strict=True)]
    bounds = np.cumsum([0, *map(len, factors)])
    return _Bank(_tiled(np.concatenate(factors)), np.concatenate(strength), bounds, _tiled(np.sqrt(variance)))


def _factor(kernel: Kernel, x: NDArray[np.float64]) -> Floats:
    """(feature, time) with FᵀF = K, by pivoted Cholesky, padded with zeros to a multiple of _LANES."""
    residual = kernel(x, x)
    floor = TOLERANCE * residual.max()
    factor = np.empty((0, len(x)))
    while residual[pivot := residual.argmax()] > floor:
        feature = (kernel(x, x[pivot]) - factor[:, pivot] @ factor) / np.sqrt(residual[pivot])
        factor = np.vstack([factor, feature])
        residual = residual - feature**2
    # On its principal axes the features fade fastest, so more of their products can be dropped.
    factor = np.linalg.eigh(factor @ factor.T).eigenvectors.T[::-1] @ factor
    padding = -len(factor) % _LANES if len(factor) else _LANES
    return np.pad(factor, [(0, padding), (0, 0)]).astype(np.float32)


@compiled(fastmath={"contract"})
def _contract(
    kernels: NDArray[np.int64],
    multiply: NDArray[np.bool_],
    features: Floats,
    strength: NDArray[np.float64],
    bounds: NDArray[np.int64],
    deviation: Floats,
    z: Floats,
    paths: Floats,
    products: Floats,
    tile: int,
) -> int:
    """Add one tile of every product's path to `paths`, and count the normals that takes. With no paths, only count.

    It walks depth first over tuples of features, one from each factor. `products` and `strengths` hold, for each
    depth, the product of the features chosen above it.
    """
    count, width = kernels.shape
    drawing, f = len(paths) > 0, features[tile]
    factors, chosen, strengths = np.empty(width, np.int64), np.empty(width, np.int64), np.empty(width, np.float64)
    used = 0
    for row in range(count):
        for first in range(width):
            if kernels[row, first] < 0 or (first > 0 and multiply[row, first]):
                continue
            # An added kernel is multiplied by every later kernel that multiplies.
            last, white = -1, False
            for position in range(first, width):
                kernel = kernels[row, position]
                if kernel >= 0 and (position == first or multiply[row, position]):
                    last += 1
                    factors[last] = kernel
                    white |= bounds[kernel] == bounds[kernel + 1]
            if drawing:
                for t in range(_TILE):
                    products[0, t] = 1

            if white:  # the product is diagonal
                if drawing:
                    for depth in range(last + 1):
                        kernel = factors[depth]
                        for t in range(_TILE):
                            products[0, t] *= deviation[tile, kernel, t]
                    for t in range(_TILE):
                        paths[row, tile, t] += products[0, t] * z[np.uint64(used + tile * _TILE + t)]
                used += len(features) * _TILE
                continue

            depth, strengths[0], chosen[0] = 0, 1.0, bounds[factors[0]]
            while depth >= 0:
                i = chosen[depth]
                if i == bounds[factors[depth] + 1] or strengths[depth] * strength[i] < TOLERANCE:
                    depth -= 1
                elif depth < last:
                    if drawing:
                        for t in range(_TILE):
                            products[depth + 1, t] = products[depth, t] * f[i, t]
                    strengths[depth + 1] = strengths[depth] * strength[i]
                    chosen[depth] += 1
                    depth += 1
                    chosen[depth] = bounds[factors[depth]]
                else:
                    if drawing:
                        a, b, c, d = z[used], z[used + 1], z[used + 2], z[used + 3]
                        for t in range(_TILE):
                            total = a * f[i, t] + b * f[i + 1, t] + c * f[i + 2, t] + d * f[i + 3, t]
                            paths[row, tile, t] += products[depth, t] * total
                    used += _LANES
                    chosen[depth] += _LANES
    return used

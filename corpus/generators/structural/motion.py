"""The components that are not seasons. Each takes (rng, rows, length) and gives float32 (rows, time)."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...arrays import Floats
from ...compiled import compiled
from ..gp import KERNELS, Compositions, Kernel, sample_paths
from ..noise import chance, log_uniform, normals, uniform

Component = Callable[[np.random.Generator, int, int], Floats]

_KNOTS = 128  # a Gaussian process is drawn at this many points, and interpolated
_SMOOTH_KERNELS = [KERNELS.index(each) for each in (Kernel("rbf", 0.1), Kernel("rational", 0.1), Kernel("linear", 0))]


@compiled(fastmath={"contract"})
def _recur(x: Floats, coefficients: NDArray[np.float64]) -> None:
    for row in range(len(x)):
        a, b, gain = coefficients[row, 0], coefficients[row, 1], coefficients[row, 2]
        last, before = coefficients[row, 3], coefficients[row, 4]
        for t in range(x.shape[1]):
            last, before = a * last + (b * before + gain * x[row, t]), last
            x[row, t] = last


def recur(
    x: Floats, a: ArrayLike, b: ArrayLike = 0.0, gain: ArrayLike = 1.0, last: ArrayLike = 0.0, before: ArrayLike = 0.0
) -> Floats:
    """yₜ = a yₜ₋₁ + b yₜ₋₂ + gain xₜ in place, from y₋₁ = `last` and y₋₂ = `before`. Each is a number or (rows, 1)."""
    coefficients = np.empty((len(x), 5))
    for column, value in enumerate((a, b, gain, last, before)):
        coefficients[:, column : column + 1] = value
    _recur(x, coefficients)
    return x


@compiled(fastmath={"contract"})
def accumulate(total: Floats, rows: NDArray[np.int64], size: Floats, x: Floats) -> None:
    """total[rows] += size * x, without the copies."""
    for index in range(len(rows)):
        row, factor = rows[index], size[index, 0]
        for t in range(x.shape[1]):
            total[row, t] += factor * x[index, t]


def autoregression(rng: np.random.Generator, x: Floats, memory: Floats) -> Floats:
    """Filter white noise in place to a stationary AR(1) of the same variance, which forgets in `memory` steps."""
    a = np.exp(-1 / memory.astype(np.float64))
    return recur(x, a, 0.0, np.sqrt(1 - a**2), normals(rng, len(x), 1))


def _second_order(rng: np.random.Generator, x: Floats, a: NDArray[np.float64], b: NDArray[np.float64]) -> Floats:
    gain = np.sqrt((1 + b) * ((1 - b) ** 2 - a**2) / (1 - b))  # for unit variance
    last, fresh = normals(rng, 2, len(x), 1)
    correlation = a / (1 - b)
    return recur(x, a, b, gain, last, correlation * last + np.sqrt(1 - correlation**2) * fresh)


def innovations(rng: np.random.Generator, rows: int, length: int) -> Floats:
    """White noise of unit variance: normal in some rows, heavy-tailed or skewed in others."""
    z = normals(rng, rows, length)
    cubic = log_uniform(rng, 0.03, 1, rows) * chance(rng, 0.55, rows)
    square = uniform(rng, -0.15, 0.4, rows) * chance(rng, 0.3, rows)
    norm = 1 / np.sqrt(1 + 6 * cubic + 15 * cubic**2 + 2 * square**2)
    _polynomial(z, np.hstack([-square, np.ones_like(norm), square, cubic]) * norm)
    return z


@compiled(fastmath={"contract"})
def _polynomial(x: Floats, coefficients: Floats) -> None:
    for row in range(len(x)):
        a, b, c, d = coefficients[row, 0], coefficients[row, 1], coefficients[row, 2], coefficients[row, 3]
        for t in range(x.shape[1]):
            x[row, t] = a + x[row, t] * (b + x[row, t] * (c + x[row, t] * d))


def fast(rng: np.random.Generator, rows: int, length: int) -> Floats:
    return autoregression(rng, innovations(rng, rows, length), log_uniform(rng, 0.7, 20, rows))


def wander(rng: np.random.Generator, rows: int, length: int) -> Floats:
    return autoregression(rng, innovations(rng, rows, length), log_uniform(rng, 15, 1500, rows))


def smooth(rng: np.random.Generator, rows: int, length: int) -> Floats:
    """Two real poles: a path with momentum."""
    memory = log_uniform(rng, 5, 300, rows).astype(np.float64)
    slow, quick = np.exp(-1 / memory), np.exp(-1 / (memory * log_uniform(rng, 0.05, 1, rows)))
    return _second_order(rng, innovations(rng, rows, length), slow + quick, -slow * quick)


def cycle(rng: np.random.Generator, rows: int, length: int) -> Floats:
    """Two complex poles: an oscillation whose phase drifts, as in business cycles and sunspots."""
    period = log_uniform(rng, 6, 300, rows).astype(np.float64)
    radius = np.exp(-1 / (period * log_uniform(rng, 0.4, 8, rows)))
    return _second_order(rng, normals(rng, rows, length), 2 * radius * np.cos(2 * np.pi / period), -(radius**2))


def walk(rng: np.random.Generator, rows: int, length: int) -> Floats:
    """A random walk whose steps are correlated, and come in calm and wild spells."""
    steps = innovations(rng, rows, length)
    steps *= np.exp(uniform(rng, 0, 0.6, rows) * trend(rng, rows, length))
    momentum = (uniform(rng, -0.2, 0.7, rows) * chance(rng, 0.4, rows)).astype(np.float64)
    return recur(steps, 1 + momentum, -momentum)


def growth(rng: np.random.Generator, rows: int, length: int) -> Floats:
    """A rise of about 1 a step, or less often a fall, at a rate that drifts and now and then breaks."""
    slope = autoregression(rng, normals(rng, rows, length), log_uniform(rng, 3, 100, rows))
    slope *= log_uniform(rng, 0.1, 1.2, rows)
    slope += _levels(rng, log_uniform(rng, 20, 400, rows), length) * (
        uniform(rng, 0.2, 1, rows) * chance(rng, 0.5, rows)
    )
    slope += np.where(chance(rng, 0.82, rows), np.float32(1), np.float32(-0.6))
    return recur(slope, 1.0)


@lru_cache(maxsize=8)
def _interpolation(length: int) -> tuple[NDArray[np.int64], Floats]:
    position = np.linspace(0, _KNOTS - 1, length, endpoint=False)
    return np.bincount(position.astype(np.int64), minlength=_KNOTS - 1), (position % 1).astype(np.float32)


def trend(rng: np.random.Generator, rows: int, length: int) -> Floats:
    """A line or a few slow bends over the whole series."""
    kernels = rng.choice(_SMOOTH_KERNELS, (rows, 2))
    knots = sample_paths(Compositions(kernels, np.zeros((rows, 2), bool)), _KNOTS, rng)
    knots -= knots.mean(axis=1, keepdims=True)
    repeats, between = _interpolation(length)
    return knots[:, :-1].repeat(repeats, axis=1) + between * np.diff(knots).repeat(repeats, axis=1)


def _events(rng: np.random.Generator, spacing: Floats, length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The rows and times of a Poisson process with a mean of `spacing` steps between events."""
    rows = np.arange(len(spacing)).repeat(rng.poisson(length / spacing[:, 0]))
    return rows, rng.integers(length, size=len(rows))


def _levels(rng: np.random.Generator, spacing: Floats, length: int, states: int = 64) -> Floats:
    """Piecewise constant: at each event a row jumps to one of its `states` normal levels."""
    rows, times = _events(rng, spacing, length)
    starts = np.sort(np.concatenate([rows * length + times, np.arange(len(spacing)) * length]))
    levels = normals(rng, len(spacing), states)[starts // length, rng.integers(states, size=len(starts))]
    return np.asarray(levels.repeat(np.diff(starts, append=len(spacing) * length)).reshape(-1, length))


def shifts(rng: np.random.Generator, rows: int, length: int) -> Floats:
    return _levels(rng, log_uniform(rng, 80, 1000, rows), length)


def regimes(rng: np.random.Generator, rows: int, length: int) -> Floats:
    """An Ornstein-Uhlenbeck process whose mean and volatility switch among three regimes."""
    mean = _levels(rng, log_uniform(rng, 8, 300, rows), length, states=3)
    volatility = log_uniform(rng, 0.02, 0.5, rows) * np.exp(uniform(rng, -0.5, 1, rows) * mean)
    a = np.exp(-1 / log_uniform(rng, 0.2, 12, rows))
    return recur((1 - a) * mean + np.sqrt(1 - a**2) * volatility * normals(rng, rows, length), a, last=mean[:, :1])


def _impulses(rng: np.random.Generator, spacing: Floats, length: int, upward: Floats) -> Floats:
    rows, times = _events(rng, spacing, length)
    out = np.zeros((len(spacing), length), np.float32)
    out[rows, times] = rng.lognormal(-0.2, 0.6, len(rows)) * np.where(rng.random(len(rows)) < upward[rows, 0], 1, -1)
    return out


def spikes(rng: np.random.Generator, rows: int, length: int) -> Floats:
    """Outliers of one step or a few: mostly all upward, or all downward, or mixed."""
    impulses = _impulses(rng, log_uniform(rng, 15, 600, rows), length, uniform(rng, -0.5, 2.5, rows))
    return recur(impulses, uniform(rng, 0, 0.9, rows) * chance(rng, 0.5, rows))


def surges(rng: np.random.Generator, rows: int, length: int) -> Floats:
    """Rises over a few steps, each with a long recession."""
    memory = log_uniform(rng, 3, 40, rows)
    impulses = _impulses(rng, memory * log_uniform(rng, 0.7, 6, rows), length, np.ones_like(memory))
    slow, quick = np.exp(-1 / memory), np.exp(-1 / (memory * log_uniform(rng, 0.03, 0.6, rows)))
    return recur(impulses, slow + quick, -slow * quick, 2 * (1 - quick))

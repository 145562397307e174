"""How a latent path is observed. Each output maps standardised float32 (rows, time) to values of that shape."""

from collections.abc import Callable

import numpy as np

from ...arrays import Floats
from ..noise import chance, log_uniform, normals, uniform


def _units(rng: np.random.Generator, rows: int) -> Floats:
    return log_uniform(rng, 0.1, 1e4, rows)


def _positive(rng: np.random.Generator, x: Floats, low: float, high: float) -> Floats:
    """exp(spread × x), eased off far out so that one spike does not dwarf its series."""
    x *= log_uniform(rng, low, high, len(x)) / 6
    return np.asarray(np.exp(6 * np.tanh(x)))


def linear(rng: np.random.Generator, x: Floats) -> Floats:
    x += np.where(chance(rng, 0.8, len(x)), log_uniform(rng, 2, 40, len(x)), uniform(rng, -2, 2, len(x)))
    x *= _units(rng, len(x))
    return x


def exponential(rng: np.random.Generator, x: Floats) -> Floats:
    return _positive(rng, x, 0.12, 0.9) * _units(rng, len(x))


def compounding(rng: np.random.Generator, x: Floats) -> Floats:
    """Growth over orders of magnitude, which carries the season and the noise up with it."""
    return np.asarray(np.exp(np.clip(x * log_uniform(rng, 0.7, 3, len(x)), -12, 12)) * _units(rng, len(x)))


def floored(rng: np.random.Generator, x: Floats) -> Floats:
    """Exact zeros for part of the time, as in solar power."""
    return np.asarray(np.maximum(x - uniform(rng, -1.2, 0.3, len(x)), 0) * _units(rng, len(x)))


def capped(rng: np.random.Generator, x: Floats) -> Floats:
    """Dips from a ceiling, as in road speeds and humidity."""
    x = np.tanh((x - uniform(rng, -0.5, 1.5, len(x))) * uniform(rng, 0.4, 1.2, len(x))) + 0.03 * x
    level = np.clip(1 - uniform(rng, 0.1, 0.5, len(x)) * (1 + x), 0, uniform(rng, 0.95, 1.1, len(x)))
    return np.asarray(level * _units(rng, len(x)))


def stepped(rng: np.random.Generator, x: Floats) -> Floats:
    """A coarse instrument."""
    return np.rint((x + uniform(rng, 2, 10, len(x))) * log_uniform(rng, 1, 12, len(x))) * _units(rng, len(x))


def _poisson(rng: np.random.Generator, rate: Floats) -> Floats:
    """Exact where a row's rate is low. Elsewhere, for speed, a count's square root is taken to be normal."""
    counts = np.floor(np.square(np.sqrt(rate) + 0.5 * normals(rng, *rate.shape) * np.minimum(rate, 1)) + 0.25)
    low = rate.mean(axis=1) < 4
    counts[low] = rng.poisson(rate[low])
    return np.asarray(counts)


def counts(rng: np.random.Generator, x: Floats) -> Floats:
    return _poisson(rng, _positive(rng, x, 0.2, 1.1) * log_uniform(rng, 0.15, 200, len(x)))


def arrivals(rng: np.random.Generator, x: Floats) -> Floats:
    """Counts whose rate falls to nothing, or nearly, at the lowest point."""
    floor = x.min(axis=1, keepdims=True) * uniform(rng, 0.8, 1.1, len(x))
    return _poisson(rng, np.maximum(x - floor, 0) * log_uniform(rng, 4, 3000, len(x)))


def intermittent(rng: np.random.Generator, x: Floats) -> Floats:
    """Zero at most steps, and a skewed amount, whole or not, at the others."""
    rate = _positive(rng, x, 0.2, 1.2)
    # Given that an exponential draw passes a threshold, its excess is exponential too.
    excess = rng.standard_exponential(x.shape, np.float32) - np.log1p(log_uniform(rng, 0.7, 25, len(x)) / rate)
    amount = np.maximum(excess, 0) * np.sqrt(rate) * log_uniform(rng, 0.5, 30, len(x))
    return np.asarray(np.where(chance(rng, 0.7, len(x)), np.ceil(amount), amount))


def cumulative(rng: np.random.Generator, x: Floats) -> Floats:
    """A running total, as of an epidemic's cases."""
    return np.asarray(np.cumsum(np.floor(_positive(rng, x, 0.5, 2) * log_uniform(rng, 0.5, 300, len(x))), axis=1))


OUTPUTS: dict[str, Callable[[np.random.Generator, Floats], Floats]] = {
    output.__name__: output
    for output in (
        linear,
        exponential,
        compounding,
        floored,
        capped,
        stepped,
        counts,
        arrivals,
        intermittent,
        cumulative,
    )
}

"""Structural: draws a kind for each series, sums that kind's components, couples the variates and observes them."""

from collections.abc import Iterable, Mapping
from dataclasses import field
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from ...arrays import Floats
from ..noise import chance, log_uniform, uniform
from ..prior import Prior, PriorConfig
from . import motion
from .kinds import CLOCKS, KINDS, Size
from .outputs import OUTPUTS
from .seasons import seasons

MIN_LENGTH = 64  # a shorter series is cut from one of this length, so that it can be standardised

_NOISE = {"white": motion.innovations, "fast": motion.fast, "spikes": motion.spikes}
_SLOW = {
    each.__name__: each
    for each in (motion.wander, motion.smooth, motion.cycle, motion.walk, motion.shifts, motion.regimes, motion.surges)
}
_BACKBONE = {"trend": motion.trend, "growth": motion.growth}


def _check_kinds(shares: dict[str, float]) -> dict[str, float]:
    if shares.keys() - KINDS.keys() or not sum(shares.values()) > 0:
        raise ValueError(f"give a positive share to some of {', '.join(KINDS)}")
    return {name: shares[name] for name in KINDS if name in shares}


class StructuralConfig(PriorConfig):
    model_type = "tsfoundry_structural"

    kinds: Annotated[dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]], AfterValidator(_check_kinds)] = (
        field(default_factory=lambda: {name: kind.share for name, kind in KINDS.items()})
    )
    max_lag: Annotated[int, Field(ge=0, le=4096)] = 48


class Structural(Prior):
    """Seasons, trends, heavy-tailed noise and events, combined into eight kinds of realistic series.

    The variates of a series share a kind and a calendar, and some follow others at a lag. The temperature
    multiplies whatever is irregular, and leaves the seasons and trends.
    """

    config_class = StructuralConfig

    def values(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Floats:
        variates = self.num_variates
        lead = self.config.max_lag if variates > 1 else 0
        span = max(length, MIN_LENGTH)
        kinds = _choose(rng, _table([self.config.kinds], KINDS), np.zeros(num_series, np.int64))
        latent = _latent(rng, kinds, variates, span + lead, temperature)
        if variates > 1:
            latent = couple(rng, _standardise(latent).reshape(num_series, variates, -1), lead).reshape(-1, span)
        _standardise(latent)
        outputs = _choose(rng, _OUTPUT_ODDS, kinds.repeat(variates))
        for index, output in enumerate(OUTPUTS.values()):
            if len(rows := np.flatnonzero(outputs == index)):
                latent[rows] = output(rng, latent[rows])
        return latent.reshape(num_series, variates, span)[..., :length]


def _table(weights: Iterable[Mapping[str, float]], names: Iterable[str]) -> NDArray[np.float64]:
    """Cumulative probabilities, with a row for each mapping and a column for each name."""
    totals = np.cumsum([[row.get(name, 0) for name in names] for row in weights], axis=1)
    return np.asarray(totals / totals[:, -1:])


def _choose(rng: np.random.Generator, table: NDArray[np.float64], rows: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.asarray((rng.random((len(rows), 1)) >= table[rows]).sum(axis=1))


_CLOCK_ODDS = _table((kind.clocks for kind in KINDS.values()), CLOCKS)
_OUTPUT_ODDS = _table((kind.outputs for kind in KINDS.values()), OUTPUTS)
_CLOCKS = np.array(list(CLOCKS.values()), np.float32)
_SIZES = {
    name: np.array([kind.sizes.get(name, Size(0, 1, 1)) for kind in KINDS.values()])
    for name in ("season", "swell", "slow_season", *_NOISE, *_SLOW, *_BACKBONE)
}
_GENTLE = np.array([name == "smooth" for name in KINDS])


def _latent(
    rng: np.random.Generator, kinds: NDArray[np.int64], variates: int, length: int, temperature: float
) -> Floats:
    """(series × variate, time): the sum of each row's components."""
    count = len(kinds)
    period, weekly, slow_period = np.hsplit(_CLOCKS[_choose(rng, _CLOCK_ODDS, kinds)], 3)
    arbitrary = log_uniform(rng, 3, 500, count)
    period = np.where(np.isnan(period), np.where(chance(rng, 0.6, count), np.rint(arbitrary), arbitrary), period)
    slow_period = np.where(np.isnan(slow_period), period * log_uniform(rng, 2.5, 20, count), slow_period)
    offset = uniform(rng, 0, 7, count)
    period, weekly, slow_period, offset = np.array([period, weekly, slow_period, offset]).repeat(variates, axis=1)
    kinds = kinds.repeat(variates)
    offset += uniform(rng, 0, 0.1, len(kinds))

    def present(name: str, among: NDArray[np.int64] | slice = slice(None)) -> tuple[NDArray[np.int64], Floats]:
        """Which of some rows have a component, and its size in each."""
        sizes = _SIZES[name][kinds[among]]
        rows = np.flatnonzero(rng.random(len(sizes)) < sizes[:, 0])
        return rows, log_uniform(rng, sizes[rows, 1:2], sizes[rows, 2:], len(rows))

    latent = np.zeros((len(kinds), length), np.float32)

    def add(components: Mapping[str, motion.Component], factor: float) -> None:
        for name, component in components.items():
            rows, size = present(name)
            if len(rows):
                motion.accumulate(latent, rows, factor * size, component(rng, len(rows), length))

    add(_NOISE, temperature)
    rows, size = present("season")
    season = seasons(rng, period[rows], weekly[rows] > 0, offset[rows], _GENTLE[kinds[rows], None], length, temperature)
    swelling, spread = present("swell", rows)
    season[swelling] *= np.exp(np.tanh(temperature * spread * motion.fast(rng, len(swelling), length)))
    # Noise is often louder at a season's peak than at its trough.
    loud = np.flatnonzero(chance(rng, 0.45, len(rows)))
    quiet = uniform(rng, 0, 0.7, len(loud)) ** 2
    latent[rows[loud]] *= quiet + 0.7 * (1 - quiet) * season[loud]
    motion.accumulate(latent, rows, size, season)

    rows, size = present("slow_season")
    never = np.zeros((len(rows), 1), bool)
    slow = seasons(rng, slow_period[rows], never, offset[rows], chance(rng, 0.6, len(rows)), length, temperature)
    latent[rows] *= 1 + uniform(rng, 0, 0.3, len(rows)) * chance(rng, 0.5, len(rows)) * slow
    motion.accumulate(latent, rows, size, slow)
    add(_SLOW, temperature)
    add(_BACKBONE, 1)
    return latent


def _standardise(x: Floats) -> Floats:
    x -= x.mean(axis=1, keepdims=True)
    x /= np.sqrt(np.vecdot(x, x)[:, None] / x.shape[1]) + 1e-12
    return x


def couple(rng: np.random.Generator, latent: Floats, max_lag: int) -> Floats:
    """Let most variates of (series, variate, max_lag + time) follow an earlier one, at once or at a lag."""
    count, variates, span = latent.shape
    windows = np.lib.stride_tricks.sliding_window_view(latent, span - max_lag, axis=2)
    coupled = latent[..., max_lag:].copy()
    series = np.arange(count)[:, None]
    # Leaders come from the first few variates, so that wide series have common factors.
    leaders = (rng.random((count, variates)) ** 2 * np.arange(variates)).astype(np.int64)
    lags = np.where(rng.random(leaders.shape) < 0.45, 0, (max_lag + 1) ** rng.random(leaders.shape)).astype(np.int64)
    follows = (rng.random(leaders.shape) < 0.8) & (rng.random((count, 1)) < 0.9) & (np.arange(variates) > 0)
    weights = follows * rng.uniform(0.4, 0.99, leaders.shape) * rng.choice([1, -1], leaders.shape, p=[0.8, 0.2])
    weights = weights[..., None].astype(np.float32)
    coupled *= np.sqrt(1 - weights**2)
    coupled += weights * windows[series, leaders, max_lag - np.minimum(lags, max_lag)]
    return coupled[series, rng.random((count, variates)).argsort(axis=1)]

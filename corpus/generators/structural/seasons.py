"""Seasons of random shape, whose cycles differ as real days do: by weekday, by holiday and by drift."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...compiled import compiled
from ..noise import chance, log_uniform, normals, uniform
from .motion import autoregression

RESOLUTION = 256  # points in a shape
_HARMONICS = np.arange(1, 41, dtype=np.float32)


@cache
def _basis() -> Floats:
    angles = 2 * np.pi * np.outer(_HARMONICS, np.arange(RESOLUTION)) / RESOLUTION
    return np.concatenate([np.cos(angles), np.sin(angles)]).astype(np.float32)


def _curves(rng: np.random.Generator, spectrum: Floats) -> Floats:
    """(rows, RESOLUTION) closed curves of about unit variance, from the (rows, harmonic) sizes of their harmonics."""
    coefficients = np.tile(spectrum, 2) * normals(rng, len(spectrum), 2 * len(_HARMONICS))
    coefficients *= np.sqrt(2 / np.square(coefficients).sum(axis=1, keepdims=True))
    return coefficients @ _basis()


def shapes(rng: np.random.Generator, gentle: NDArray[np.bool_]) -> Floats:
    """(rows, RESOLUTION) of unit variance, each starting from its trough at 0. `gentle` rows are nearer a sine."""
    rows = len(gentle)
    decay = uniform(rng, 0.3, 2, rows) + gentle * uniform(rng, 0.5, 2, rows)
    spectrum = np.exp(-decay * np.log(_HARMONICS) - np.minimum(_HARMONICS / log_uniform(rng, 3, 60, rows), 5) ** 2)
    spectrum[:, :1] *= uniform(rng, 0.7, 2.5, rows)
    curves = _curves(rng, spectrum)

    form = np.where(gentle[:, 0] & (rng.random(rows) < 0.75), 1, rng.random(rows))
    peaks, plateaus, daylight, ramps = (
        np.flatnonzero((low <= form) & (form < high)) for low, high in [(0, 0.18), (0.18, 0.4), (0.4, 0.5), (0.5, 0.52)]
    )
    curves[peaks] = np.exp(curves[peaks] * uniform(rng, 0.4, 2, len(peaks)))
    steepness, edge = log_uniform(rng, 1, 10, len(plateaus)), uniform(rng, -0.7, 0.7, len(plateaus))
    curves[plateaus] = np.tanh(steepness * (curves[plateaus] - edge)) + 0.15 * curves[plateaus]
    curves[daylight] = np.maximum(curves[daylight], uniform(rng, -0.6, 0.5, len(daylight)))
    curves[ramps] = np.linspace(0, 1, RESOLUTION) ** log_uniform(rng, 0.5, 4, len(ramps))

    twice = np.lib.stride_tricks.sliding_window_view(np.tile(curves, 2), RESOLUTION, axis=1)
    curves = twice[np.arange(rows), curves.argmin(axis=1)]
    curves -= curves[:, :1].copy()
    curves /= curves.std(axis=1, keepdims=True) + 1e-6
    return np.asarray(curves)


def seasons(
    rng: np.random.Generator,
    period: Floats,
    weekly: NDArray[np.bool_],
    offset: Floats,
    gentle: NDArray[np.bool_],
    length: int,
    temperature: float,
) -> Floats:
    """(rows, time) seasons of about unit variance, 0 at their troughs. The arguments are (rows, 1).

    `offset` counts cycles from the start of a week. Each cycle blends two shapes that meet at the trough, so a
    series is continuous however much one cycle differs from the next.
    """
    rows = len(period)
    usual = shapes(rng, gentle)
    other = usual * np.exp(uniform(rng, 0.1, 0.7, rows) * _curves(rng, np.tile(_HARMONICS**-1.5, (rows, 1))))
    other *= usual.mean(axis=1, keepdims=True) / (other.mean(axis=1, keepdims=True) + 1e-6)
    other *= np.where(
        weekly, np.where(chance(rng, 0.75, rows), uniform(rng, 0.05, 1, rows), uniform(rng, 1, 1.6, rows)), 1
    )

    out = np.empty((rows, length), np.float32)
    # Rows are grouped by their number of cycles, so that a short period does not cost every row its cycles.
    octaves = np.ceil(np.log2(length / period[:, 0] + 9) / 2)
    for octave in np.unique(octaves):
        group = np.flatnonzero(octaves == octave)
        cycles = int(length / period[group].min()) + 9
        gain, blend = _cycles(rng, weekly[group] & ~gentle[group], cycles, temperature)
        _unroll(group, usual, other, gain, blend, period[:, 0], offset[:, 0], out)
    return out


def _cycles(
    rng: np.random.Generator, weekly: NDArray[np.bool_], cycles: int, temperature: float
) -> tuple[Floats, Floats]:
    """For each (row, cycle): its amplitude, and how much of the other shape it takes."""
    rows = len(weekly)
    drift = autoregression(rng, normals(rng, rows, cycles), log_uniform(rng, 1, 60, rows))
    drift *= log_uniform(rng, 0.015, 0.35, rows) * chance(rng, 0.8, rows)
    drift += normals(rng, rows, cycles) * (log_uniform(rng, 0.01, 0.25, rows) * chance(rng, 0.5, rows))
    morph = autoregression(rng, normals(rng, rows, cycles), log_uniform(rng, 0.5, 100, rows))
    morph *= temperature * log_uniform(rng, 0.05, 0.6, rows) * chance(rng, 0.6, rows)

    day = np.arange(cycles) % 7
    weekly = weekly & chance(rng, 0.75, rows)
    weekend = np.zeros((rows, 7), np.float32)
    weekend[:, 4:] = np.hstack(
        [uniform(rng, 0, 0.2, rows), np.minimum(uniform(rng, 0.3, 2, rows), 1), np.ones((rows, 1))]
    )
    holiday = rng.random((rows, cycles), np.float32) < temperature * uniform(rng, -0.02, 0.04, rows)
    blend = np.where(weekly, np.maximum(weekend[:, day], holiday) + 0.3 * morph, morph)
    weekdays = normals(rng, rows, 7) * (weekly * log_uniform(rng, 0.01, 0.15, rows))
    return np.exp(np.minimum(temperature * drift + weekdays[:, day], 5)), blend


@compiled()
def _unroll(
    rows: NDArray[np.int64],
    usual: Floats,
    other: Floats,
    gain: Floats,
    blend: Floats,
    period: Floats,
    offset: Floats,
    out: Floats,
) -> None:
    for index in range(len(rows)):
        row = rows[index]
        step, start = RESOLUTION / np.float64(period[row]), RESOLUTION * np.float64(offset[row])
        for t in range(out.shape[1]):
            position = start + step * t
            point = np.uint64(position)
            between = np.float32(position - point)
            cycle, left = point // np.uint64(RESOLUTION), point % np.uint64(RESOLUTION)
            right = (left + np.uint64(1)) % np.uint64(RESOLUTION)
            a = usual[row, left] + between * (usual[row, right] - usual[row, left])
            b = other[row, left] + between * (other[row, right] - other[row, left])
            out[row, t] = gain[index, cycle] * (a + blend[index, cycle] * (b - a))

"""Forecasts that are estimated from one context, about its average `cycle`, which starts at the forecast origin.

Each function fills the first columns of (query, path) `paths` and (query, feature) `hints`.
"""

import numpy as np

from tsfoundry.corpus.arrays import Floats, Ints
from tsfoundry.corpus.compiled import compiled

from .autoregression import extend
from .quantiles import GAPS, sample_gaps

FITTED = 2  # paths, and hints
SAMPLES, SAMPLED_PATHS = 3, 2
_FITTED_STEPS = 768
_SAMPLED_STEPS, _SAMPLE_SIZE, _SAMPLED_CYCLES = 255, 79, 14


@compiled()
def fitted(
    values: Floats,
    variogram: Floats,
    cycle: Floats,
    order: int,
    steps: Ints,
    horizon: int,
    unit: Floats,
    paths: Floats,
    hints: Floats,
) -> None:
    """The cycle plus an autoregression of what it leaves, and the cycle rescaled to fit the latest one.

    The hints are the errors to expect of that autoregression, and of repeating the latest cycle.
    """
    length, period = len(values), len(cycle)
    residuals = _residuals(values, cycle, min(length, _FITTED_STEPS))
    mean, deviation = extend(residuals, order, min(steps[-1] + 1, horizon))
    span = min(length, period * max(24 // period, 1))
    level, middle, product, power = mean_of(values, length - span, length), mean_of(cycle, 0, period), 0.0, 1e-9
    for back in range(1, span + 1):
        shape = cycle[-back % period] - middle
        product, power = product + shape * (values[length - back] - level), power + shape * shape
    gain = min(max(product / power, 0.0), 3.0)
    for query, step in enumerate(steps):
        near, usual = min(step, len(mean) - 1), cycle[step % period]
        paths[query, 0], paths[query, 1] = usual + mean[near], level + gain * (usual - middle)
        lag = min(min(step, horizon) // period + 1, max(length // (2 * period), 1)) * period
        hints[query, 0] = 4 * deviation[near] / unit[query]
        hints[query, 1] = 4 * np.sqrt(variogram[min(lag, length - 1)]) / unit[query]


@compiled()
def sampled(
    values: Floats,
    cycle: Floats,
    steps: Ints,
    unit: Floats,
    paths: Floats,
    hints: Floats,
    gaps: Floats,
) -> None:
    """The quantiles of recent values, of recent residuals, and of a step's own phase in the last cycles.

    It fills (query, sample, gap) `gaps`. The paths are the first and last samples' medians, and the hints their widths.
    """
    length, period = len(values), len(cycle)
    span = min(length, max(3 * period, _SAMPLED_STEPS))
    picks = np.arange(min(span, _SAMPLE_SIZE)) * span // min(span, _SAMPLE_SIZE)
    shared = np.empty((2, GAPS), np.float32)
    median = sample_gaps(values[length - span :][picks], shared[0])
    sample_gaps(_residuals(values, cycle, span)[picks], shared[1])
    sample, first = np.empty(_SAMPLED_CYCLES, np.float32), np.full(period, -1)
    for query, step in enumerate(steps):
        phase = step % period
        known = first[phase]
        if known >= 0:
            paths[query, 1] = paths[known, 1]
            for gap in range(GAPS):
                gaps[query, 2, gap] = gaps[known, 2, gap]
        else:
            first[phase] = query
            count, time = 0, length - period + phase
            while time >= 0 and count < len(sample):
                sample[count] = values[time]
                count += 1
                time -= period
            paths[query, 1] = sample_gaps(sample[:count], gaps[query, 2])
        paths[query, 0] = median
        for each in range(SAMPLES):
            width = 0.0
            for gap in range(GAPS):
                if each < 2:
                    gaps[query, each, gap] = shared[each, gap]
                width += gaps[query, each, gap]
            hints[query, each] = 2 * width / unit[query]


@compiled()
def _residuals(values: Floats, cycle: Floats, count: int) -> Floats:
    residuals, phase = values[len(values) - count :].copy(), -count % len(cycle)
    for time in range(count):
        residuals[time] -= cycle[phase]
        phase = phase + 1 if phase + 1 < len(cycle) else 0
    return residuals


@compiled()
def mean_of(values: Floats, start: int, stop: int) -> float:
    total = 0.0
    for time in range(start, stop):
        total += values[time]
    return total / max(stop - start, 1)

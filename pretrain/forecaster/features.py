"""What the network sees of a context: pooled cells, a summary, and simple forecasts for it to gate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tsfoundry.corpus.arrays import Floats, Ints
from tsfoundry.corpus.compiled import compiled

from .config import ForecasterConfig
from .estimates import FITTED, SAMPLED_PATHS, SAMPLES, fitted, mean_of, sampled
from .leads import MAX_LEAD, find_leads
from .quantiles import GAPS
from .seasons import AVERAGE, PAST_LINES, PATHS, find_period, smooth, variograms

_PLAIN_LINES = 4  # observed, value, change, absolute change
_MEAN_SPANS = (1, 4, 16, 128, 1 << 30)
_LEVELS = len(_MEAN_SPANS)
DRIFTS = 4  # three slopes and a lead
LEAD_HINTS = 2  # the last hints, which are 0 for a series on its own
_FLOOR = 0.003  # of the context's standard deviation: smaller spreads look alike


class Sizes(NamedTuple):
    lines: int
    summary: int
    paths: int
    hints: int
    samples: int

    @classmethod
    def of(cls, config: ForecasterConfig) -> "Sizes":
        seasons, samples = config.num_seasons, SAMPLES * config.empirical_quantiles
        more = FITTED * seasons * (config.autoregression_order > 0)
        paths = _LEVELS + PATHS * seasons + more + SAMPLED_PATHS * config.empirical_quantiles + DRIFTS
        hints = paths - 1 + seasons + more + samples + 8 + LEAD_HINTS
        return cls(_PLAIN_LINES + PAST_LINES * seasons, 4 + 5 * seasons, paths, hints, samples)


class Features(NamedTuple):
    """Values are (x − origin) / scale. A patch's cells are ordered away from the origin, context patches first."""

    origin: NDArray[np.float64]  # (series,) the last observed value
    scale: NDArray[np.float64]  # (series,) the context's standard deviation
    lengths: Ints  # (series,) steps since the first observed value
    cells: Floats  # (series, cell, line)
    summary: Floats  # (series, feature)
    paths: Floats  # (query, path) simple forecasts, of which the last DRIFTS are drifts
    hints: Floats  # (query, feature)
    unit: Floats  # (query,) the usual change over so many steps
    gaps: Floats  # (query, sample, gap) between the quantiles of samples of the context


def describe(
    contexts: Sequence[NDArray[np.floating]],
    group_sizes: Ints,
    steps: Ints,
    counts: Ints,
    config: ForecasterConfig,
) -> Features:
    """The features of (time,) contexts in consecutive groups, and of the (query,) `steps` ahead that are asked.

    Each series asks for `counts` of them in turn, in rising order. Any that are left over are padding.
    """
    size, sizes = len(contexts), Sizes.of(config)
    width = min(max(map(len, contexts)), config.context_length)
    values, flat = np.zeros((2, size, width), np.float32)
    observed = np.zeros((size, width), np.bool_)
    origin, scale, slope = np.zeros((3, size))
    lengths = np.zeros(size, np.int64)
    for row, context in enumerate(contexts):
        lengths[row], origin[row], scale[row], slope[row] = _standardise(
            np.array(context[-width:], np.float64), values[row], flat[row], observed[row]
        )
    past_edges, future_edges = config.context_edges, config.horizon_edges
    cells = np.zeros((size, len(past_edges) + len(future_edges) - 2, sizes.lines), np.float32)
    summary = np.zeros((size, sizes.summary), np.float32)
    paths = np.zeros((*steps.shape, sizes.paths), np.float32)
    hints = np.zeros((*steps.shape, sizes.hints), np.float32)
    unit = np.ones(steps.shape, np.float32)
    gaps = np.zeros((*steps.shape, sizes.samples, GAPS), np.float32)
    variogram, leads = variograms(flat, lengths), find_leads(values, lengths, group_sizes)
    grid = past_edges, future_edges, config.horizon_length, config.num_seasons, config.autoregression_order
    for row, (length, stop) in enumerate(zip(lengths, counts.cumsum(), strict=True)):
        series = values[row, :length], observed[row, :length], variogram[row, :length], slope[row], leads[row]
        own = slice(stop - counts[row], stop)
        _describe(*series, steps[own], *grid, cells[row], summary[row], paths[own], hints[own], unit[own], gaps[own])
    return Features(origin, scale, lengths, cells, summary, paths, hints, unit, gaps)


@compiled()
def _standardise(
    context: NDArray[np.float64], values: Floats, flat: Floats, observed: NDArray[np.bool_]
) -> tuple[int, float, float, float]:
    """Fill `values`, with gaps bridged by lines, and `flat`, the same less their trend. Leading gaps are cut."""
    first, last, count, total, squares = -1, -1, 0, 0.0, 0.0
    for time in range(len(context)):
        if np.isfinite(context[time]):
            first, last, count = (time if first < 0 else first), time, count + 1
            total += context[time] - context[first]
            squares += (context[time] - context[first]) ** 2
    if count == 0:
        return 1, 0.0, 0.0, 0.0
    origin, length = context[last], len(context) - first
    scale = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
    previous, mean, moment, middle = 0, 0.0, 0.0, (length - 1) / 2
    for time in range(length):
        if np.isfinite(context[first + time]):
            observed[time] = True
            values[time] = (context[first + time] - origin) / scale if scale else 0.0
            for gap in range(previous + 1, time):
                values[gap] = values[previous] + (values[time] - values[previous]) * (gap - previous) / (
                    time - previous
                )
            previous = time
    for time in range(length):
        mean += values[time] / length
        moment += values[time] * (time - middle)
    slope = 12 * moment / max(length**3 - length, 1)
    for time in range(length):
        flat[time] = values[time] - mean - slope * (time - middle)
    return length, origin, scale, slope


@compiled()
def _describe(
    values: Floats,
    observed: NDArray[np.bool_],
    variogram: Floats,
    slope: float,
    leads: Floats,
    steps: Ints,
    past_edges: Ints,
    future_edges: Ints,
    horizon: int,
    seasons: int,
    order: int,
    cells: Floats,
    summary: Floats,
    paths: Floats,
    hints: Floats,
    unit: Floats,
    gaps: Floats,
) -> None:
    """One series' rows of `Features`. The cells and hints are still to go through asinh."""
    length, drifts = len(values), paths.shape[1] - DRIFTS
    usual, total = np.empty(max(length // 2, 1)), 0.0
    for lag in range(1, len(usual) + 1):
        total += variogram[min(lag, length - 1)] + (slope * lag) ** 2
        usual[lag - 1] = np.sqrt(total / lag) + _FLOOR

    # Changes are in units of the usual change, so that a smooth series keeps its detail.
    past = np.zeros((cells.shape[1], length), np.float32)
    low, high = 0.0, 0.0
    for time in range(length):
        past[0, time], past[1, time] = observed[time], values[time]
        past[2, time] = (values[time] - values[max(time - 1, 0)]) / usual[0]
        past[3, time] = abs(past[2, time])
        low, high = min(low, values[time]), max(high, values[time])
    summary[0], summary[1] = np.log(length) / 2 - 2.5, np.log(usual[0]) / 2
    summary[2], summary[3] = np.arcsinh(low), np.arcsinh(high)

    for query, step in enumerate(steps):
        unit[query] = usual[min(step, len(usual) - 1)]
    period, recent_slope = 1, 0.0
    next_path, next_hint = _LEVELS + PATHS * seasons, paths.shape[1] - 1 + seasons
    for season in range(seasons):
        period, strength = find_period(variogram, period)
        line, path, entry = _PLAIN_LINES + PAST_LINES * season, _LEVELS + PATHS * season, 4 + 5 * season
        ahead, level_slope = smooth(values, observed, period, past[line : line + PAST_LINES])
        recent_slope = recent_slope if season else level_slope
        summary[entry], summary[entry + 1] = np.log(period) / 2 - 1.5, strength
        for error in range(3):
            typical = mean_of(past[line + 2 + error], max(length - 512, period), length)
            summary[entry + 2 + error] = np.log(typical + _FLOOR) / 2
        for cell in range(len(future_edges) - 1):
            cells[len(past_edges) - 1 + cell, line] = ahead[0, future_edges[cell] % period]
        for query, step in enumerate(steps):
            phase = step % period
            for each in range(PATHS):
                paths[query, path + each] = ahead[each, phase]
            hints[query, paths.shape[1] - 1 + season] = 8 * ahead[PATHS, phase] / unit[query]
        if order:
            fitted(
                values,
                variogram,
                ahead[AVERAGE],
                order,
                steps,
                horizon,
                unit,
                paths[:, next_path:],
                hints[:, next_hint:],
            )
            next_path, next_hint = next_path + FITTED, next_hint + FITTED
        if gaps.shape[1] and not season:
            sampled(values, ahead[AVERAGE], steps, unit, paths[:, next_path:], hints[:, next_hint:], gaps)
            next_path, next_hint = next_path + SAMPLED_PATHS, next_hint + SAMPLES

    for cell in range(len(past_edges) - 1):
        if past_edges[cell] < length:
            start, stop = max(length - past_edges[cell + 1], 0), length - past_edges[cell]
            for line in range(len(past)):
                residual = line >= _PLAIN_LINES and (line - _PLAIN_LINES) % PAST_LINES > 0
                cells[cell, line] = mean_of(past[line], start, stop) * (2 / usual[0] if residual else 1.0)

    for level, span in enumerate(_MEAN_SPANS):
        mean = mean_of(values, max(length - span, 0), length)
        for query in range(len(steps)):
            paths[query, level] = mean
    near, far = _deviation(values[max(length - 32, 0) :]), _deviation(values[max(length - 256, 0) :])
    last_slope = (values[length - 1] - values[max(length - 3, 0)]) / 2
    for query, step in enumerate(steps):
        distance = min(step + 1, horizon)
        # Each drift is damped, the sooner the less of the past it rests on.
        paths[query, drifts] = last_slope * distance / (1 + distance / 8)
        paths[query, drifts + 1] = recent_slope * distance / (1 + distance / (4 * max(period, 6)))
        paths[query, drifts + 2] = slope * distance / (1 + distance / (4 * length))
        hint, per_unit = hints[query], 1 / unit[query]
        for path in range(paths.shape[1] - 1):
            hint[path] = paths[query, path] * per_unit
        hint[-10], hint[-9], hint[-8] = distance / 16, 2 / distance, 4 * distance / length
        hint[-7], hint[-6], hint[-5] = per_unit / 4, low * per_unit, high * per_unit
        hint[-4], hint[-3] = 4 * near * per_unit, 4 * far * per_unit
        if step < MAX_LEAD:
            paths[query, drifts + 3] = leads[0, step]
            hint[-2], hint[-1] = leads[0, step] * per_unit, 4 * leads[1, step]


@compiled()
def _deviation(values: Floats) -> float:
    mean, total = mean_of(values, 0, len(values)), 0.0
    for value in values:
        total += abs(value - mean)
    return total / len(values)

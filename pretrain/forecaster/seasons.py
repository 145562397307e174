"""Periods found in a context, and its past cycles carried forward."""

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from tsfoundry.corpus.arrays import Floats
from tsfoundry.corpus.compiled import compiled

# A broad dip cannot tell 144 from 143, and the error grows with each cycle averaged, so these win near-ties.
_CALENDAR = np.array([4, 7, 12, 24, 48, 52, 96, 144, 168, 288, 336, 360, 364, 365, 672, 720, 1008])
_CALENDAR_BONUS = 0.08
_CYCLES_COMPARED = 4
_FAST, _SLOW = 0.25, 0.06  # the least weight that the newest cycle has in the two averages

PAST_LINES = 5  # what `smooth` writes of the past: expectation, residual, and three absolute errors
PATHS = 6  # the forecasts that `smooth` gives for each phase; a last row has their spread
AVERAGE = 2  # the one of them that is a slow average of the cycles


def variograms(values: Floats, lengths: NDArray[np.int64]) -> Floats:
    """The mean of (x[t] − x[t − lag])², as (series, lag), for rows that are zero past their `lengths`."""
    products = np.zeros_like(values)
    widths = np.maximum(2 ** np.ceil(np.log2(lengths)).astype(np.int64), 128)  # short rows share short transforms
    for width in np.unique(widths).tolist():
        rows, kept = np.flatnonzero(widths == width), min(width, values.shape[1])
        spectrum = scipy.fft.rfft(values[rows, :kept], 2 * width)
        spectrum *= spectrum.conj()
        products[rows, :kept] = scipy.fft.irfft(spectrum, overwrite_x=True)[:, :kept]
    return _variograms(values, products, lengths)


@compiled()
def _variograms(values: Floats, products: Floats, lengths: NDArray[np.int64]) -> Floats:
    result = np.zeros_like(values)
    for row, length in enumerate(lengths):
        squares = 2.0 * products[row, 0]
        for lag in range(1, length):
            squares -= values[row, lag - 1] ** 2 + values[row, length - lag] ** 2
            result[row, lag] = max((squares - 2 * products[row, lag]) / (length - lag), 0.0)
    return result


@compiled()
def find_period(variogram: Floats, base: int) -> tuple[int, float]:
    """The multiple of `base` at which one series' (lag,) variogram dips most, and that dip's strength.

    A dip is the log ratio of the variogram's mean over a cycle to its value in the middle. Trends and random walks
    have none, and a weak fast season shows beside a strong slow one. A period needs two cycles; if there is no room
    for a new one, `base` comes back.
    """
    longest = len(variogram) // (2 * base)
    if longest < 2:
        return base, 0.0
    lags = variogram[::base]
    last = min(3 * len(lags) // 4, len(lags) - 1)  # later lags have too few pairs
    area = np.zeros(last + 1)
    for lag in range(1, last + 1):
        area[lag] = area[lag - 1] + (lags[lag - 1] + lags[lag]) / 2
    dips = np.zeros(longest + 1)
    for period in range(2, longest + 1):
        around, at, cycles, half = 0.0, 0.0, 0, period // 2
        while cycles < _CYCLES_COMPARED and (cycles + 1) * period + half <= last:
            cycles += 1
            around += (area[cycles * period + half] - area[cycles * period - half]) / (2 * half)
            at += lags[cycles * period]
        dips[period] = np.log((around + 1e-5) / (at + 0.01 * around + 1e-5)) * cycles / (cycles + 1)
    for period in _CALENDAR:
        if period % base == 0 and period // base <= longest:
            dips[period // base] += _CALENDAR_BONUS
    best = 2
    for period in range(3, longest + 1):
        if dips[period] > dips[best]:
            best = period
    # Every multiple of a period dips too. Take the shortest that explains nearly as much; the next call gets the rest.
    enough = 0.7 * (1 - np.exp(-dips[best]))
    for parts in range(best // 2, 1, -1):
        period = round(best / parts)
        if dips[period] >= max(dips[period - 1], dips[period + 1]) and 1 - np.exp(-dips[period]) >= enough > 0:
            return period * base, dips[period]
    return best * base, dips[best]


@compiled()
def smooth(values: Floats, observed: NDArray[np.bool_], period: int, past: Floats) -> tuple[Floats, float]:
    """Seasonal smoothing of (time,) values with their gaps bridged. It fills `past`, (PAST_LINES, time).

    Returns forecasts of the next cycle, (PATHS + 1, period), and the recent slope of the level.
    """
    length = len(values)
    filled, levels = np.empty(length), np.empty(length)
    shape, average, spread, cycles = np.zeros(period), np.zeros(period), np.zeros(period), np.zeros(period)
    # The level is the mean of the last cycle. In the first cycle it is traced back from the second.
    level, slope = 0.0, 0.0
    for time in range(period):
        level += values[time] / period
        slope += (values[min(time + period, length - 1)] - values[time]) / period**2
    level -= slope * period
    phase = 0
    for time in range(length):
        known = cycles[phase] > 0
        expected = level + shape[phase] if known else values[time]
        filled[time] = value = values[time] if observed[time] else expected
        level += (value - filled[time - period]) / period if time >= period else slope
        levels[time] = level
        past[0, time] = expected
        if observed[time]:
            if known:
                past[1, time] = value - expected
                past[2, time] = abs(value - expected)
                past[3, time] = abs(value - average[phase])
                past[4, time] = abs(value - filled[time - period])
                spread[phase] += max(1 / cycles[phase], 2 * _SLOW) * (abs(value - expected) - spread[phase])
            cycles[phase] += 1
            shape[phase] += max(1 / cycles[phase], _FAST) * (value - level - shape[phase])
            average[phase] += max(1 / cycles[phase], _SLOW) * (value - average[phase])
        phase = phase + 1 if phase + 1 < period else 0

    ahead = np.empty((PATHS + 1, period), np.float32)
    shift, anchor = level - average.mean(), filled[length - 1] - shape[(length - 1) % period]
    for step in range(period):
        phase, latest = (length + step) % period, length - period + step
        ahead[0, step] = level + shape[phase]
        ahead[1, step] = anchor + shape[phase]
        ahead[2, step] = average[phase] if cycles[phase] else level
        ahead[3, step] = average[phase] + shift if cycles[phase] else level
        ahead[4, step] = filled[latest]
        ahead[5, step] = _median_of_cycles(filled, latest, period, average[phase])
        ahead[6, step] = spread[phase]
    span = min(max(period, 6), length - 1)
    return ahead, (level - levels[length - 1 - span]) / max(span, 1)


@compiled()
def _median_of_cycles(values: NDArray[np.float64], latest: int, period: int, otherwise: float) -> float:
    """The median of a phase's last five cycles, or three, which one holiday or outage does not move."""
    a = values[latest]
    b = values[latest - period] if latest >= period else otherwise
    c = values[latest - 2 * period] if latest >= 2 * period else otherwise
    if latest >= 4 * period:  # the least and the greatest of four cannot be the median of five
        d, e = values[latest - 3 * period], values[latest - 4 * period]
        a, b = max(min(a, b), min(d, e)), min(max(a, b), max(d, e))
    return float(max(min(a, b), min(max(a, b), c)))

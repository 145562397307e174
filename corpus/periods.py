"""Which periods a reference has: the calendar's first, then spectral peaks, each judged on held-out cycles."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy  # which loads its slow signal module only when a fit uses it
from scipy.ndimage import median_filter

from .arrays import Floats, Ints, mean, standardise
from .seasons import Season, fit_season
from .series import Series

MAX_SEASONS = 4
MAX_PERIOD = 100_000
MIN_SHARE = 0.05  # of a panel's series, so that one chance hit among a thousand is no season
_PEAK_CHANNELS = 32
_YEAR = {"D": 365.2425, "B": 365.2425 * 5 / 7, "W": 365.2425 / 7, "M": 12, "Q": 4}


def find_periods(panel: Sequence[Series]) -> list[float]:
    """The periods of series of one frequency, in steps, shortest first."""
    values, times = [standardise(each.target) for each in panel], [step_numbers(each) for each in panel]
    return [each.period for each in find_seasons(values, times, panel[0].freq if panel[0].dated else None, 0.01, None)]


def step_numbers(series: Series) -> Ints:
    """Steps since 1970, on which every dated series has the same phase at the same time; from 0 if undated."""
    return np.asarray(series.dated * (series.start.ordinal // series.start.freq.n) + np.arange(series.target.shape[1]))


def calendar_periods(freq: str) -> list[float]:
    """In steps, shortest first. Below daily data the year is left to the slow level."""
    step = pd.Period("2000-01-03", freq).freq
    if step.name[0] in "DBWMQY":
        cycles = [{"D": 7, "B": 5}.get(step.name[0], 0) / step.n, _YEAR.get(step.name[0], 0) / step.n]
    else:
        day = pd.Timedelta(1, "D") / step
        cycles = [day, 7 * day] if day < 1440 else [day / 1440, day / 24, day, 7 * day]
    return [float(period) for period in cycles if 2 <= period <= MAX_PERIOD]


def find_seasons(
    values: Sequence[Floats],
    times: Sequence[Ints],
    freq: str | None,
    threshold: float | None,
    given: list[float] | None,
) -> list[Season]:
    """Fit seasons one after another, each to what the earlier ones leave. `freq` is None for undated data."""
    left, seasons = list(values), list[Season]()

    def fit(period: float, least: float | None = threshold) -> Season:
        return fit_season(left, times, period, freq is not None, least)

    def confirmed(season: Season) -> bool:
        return bool(season.certain.mean(0).max() >= MIN_SHARE)

    def keep(season: Season) -> None:
        seasons.append(season)
        left[:] = [each - season.at(series, times[series]) for series, each in enumerate(left)]

    for period in sorted(given) if given is not None else calendar_periods(freq) if freq else []:
        if period <= max(map(len, times)) and (confirmed(season := fit(period)) or given or threshold is None):
            keep(season)

    # Dated data has had its likely periods tried, so another must be stronger and come round more often.
    share, cycles = (0.05, 8) if freq else (0, 3)
    while given is None and len(seasons) < MAX_SEASONS:
        known = [season.period for season in seasons]
        trials = [fit(period, max(threshold or 0, share)) for period in _peak_periods(left, known, cycles)]
        if not (trials := [season for season in trials if confirmed(season)]):
            break
        best = max(season.explained.sum() for season in trials)
        keep(next(season for season in trials if season.explained.sum() >= 0.97 * best))
    return sorted(seasons, key=lambda season: season.period)


def _peak_periods(values: Sequence[Floats], known: list[float], cycles: int) -> list[float]:
    """The periods of which the strongest clear spectral line could be a harmonic, simplest first."""
    rows = sorted((row for each in values for row in each), key=len, reverse=True)
    rows = rows[:_PEAK_CHANNELS] if len(values) > 1 else rows[:: -(-len(rows) // (8 * _PEAK_CHANNELS))]
    lines = [(*_strongest_line(row, known, len(rows), cycles), len(row)) for row in rows if len(row) >= 24]
    power, frequency, length = max(lines, default=(0.0, 0.0, 0))
    if not power:
        return []
    nests = [n * period for period in known for n in range(2, 32)]
    periods = [period for period in nests if _off_harmonic(frequency, period) < 0.5 / length][:1]
    for exact in np.arange(1, 5) / frequency:
        periods.append(float(exact))
        if _off_harmonic(frequency, round(exact)) < 0.25 / length:
            periods.append(float(round(exact)))
    return sorted(
        {period for period in periods if 2 <= period <= min(length / cycles, MAX_PERIOD)},
        key=lambda period: (round(period * frequency), period % 1 != 0),
    )


def _off_harmonic(frequency: float | Floats, period: float) -> Floats:
    """How far a frequency is from the nearest harmonic of `period`."""
    return np.asarray(np.abs(frequency - np.round(frequency * period) / period))


def _strongest_line(row: Floats, known: list[float], trials: int, cycles: int) -> tuple[float, float]:
    """The power and frequency of the strongest line that stands clear of the spectrum around it, or zeros."""
    length = len(row)
    row = np.nan_to_num(row - mean(row))
    if row.std() < 1e-3:
        return 0.0, 0.0
    frequency = np.fft.rfftfreq(length)
    row = row * np.hanning(length) ** 0.25  # a light taper, or the jump between the two ends hides low lines
    power = np.abs(np.fft.rfft(row) / length) ** 2
    # Dividing out an AR(1) spectrum keeps the slope of a random walk from passing as a peak.
    memory = row[1:] @ row[:-1] / (row @ row)
    flat = power * np.abs(1 - memory * np.exp(2j * np.pi * frequency)) ** 2
    clear = flat > 1.5 * (np.log(len(flat) * trials) + 3) * median_filter(flat, 51, mode="reflect") / np.log(2)
    clear[:cycles] = False
    for period in known:  # lines right beside a known season are its slow changes of shape
        clear &= (_off_harmonic(frequency, period) > max(4 / length, 0.025 / period)) | (frequency < 0.5 / period)
    if not clear.any():
        return 0.0, 0.0
    peak = int((power * clear).argmax())
    around = np.linspace(peak - 1, peak + 1, 201) / length
    close = np.abs(scipy.signal.zoom_fft(row, [around[0], around[-1]], len(around), fs=1, endpoint=True))
    return float(power[peak]), float(around[close.argmax()])

"""Phase-aligned templates for one period, kept where held-out cycles confirm them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from scipy.special import gammaincc, stdtrit

from .arrays import Floats, Ints, Mask, mean

FOLDS = 8
CERTAIN = 3e-4  # the p-value at which a variate proves a period
LIKELY = 0.05  # and at which, once some variate has, it keeps its own template
MIN_POOL = 4


def table_size(period: float) -> int:
    """A fractional period, such as 52.18 weeks, drifts against the steps and needs a finer table."""
    return int(period) * (1 if period % 1 == 0 else 8)


def phases(times: Ints, period: float, size: int) -> Ints:
    return np.rint(times % period * (size / period)).astype(np.int32) % size


@dataclass(frozen=True)
class Season:
    """`templates` is (series, variate, phase). `explained` is (series, variate): held-out variance, 0 if filtered."""

    period: float
    templates: Floats
    explained: Floats
    certain: Mask

    def at(self, series: int, times: Ints) -> Floats:
        return np.asarray(self.templates[series][:, phases(times, self.period, table_size(self.period))])


def fit_season(
    values: Sequence[Floats], times: Sequence[Ints], period: float, dated: bool, threshold: float | None
) -> Season:
    """Fit each (variate, time) array of a panel. With a `threshold` of None nothing is filtered or shrunk.

    A variate too short or noisy for a template of its own takes its neighbours' or the panel's, scaled to it.
    """
    size = int(period)
    shape = (len(values), len(values[0]))
    raw, shrunk = np.zeros((2, *shape, size // 2), complex)
    explained, variance, chance = np.zeros(shape), np.ones(shape), np.ones(shape)
    whole = np.array([len(each) >= size for each in times])
    for series in np.flatnonzero(whole).tolist():
        wiggle = _high_pass(values[series], period)
        variance[series] = mean(wiggle**2)
        raw[series], folds = _harmonics(wiggle, times[series], period)
        shrunk[series], explained[series], chance[series] = _confirm(raw[series], folds, variance[series], threshold)
        if threshold is not None and explained[series].any() and not explained[series].all():
            common, share = _share(shrunk[series], folds)
            borrows = (explained[series] == 0) & (share > threshold * variance[series])
            shrunk[series, borrows], explained[series, borrows] = common[borrows], share[borrows]

    if whole.sum() >= MIN_POOL and threshold is not None:
        turn = np.ones_like(raw) if dated else _alignment(raw, size)
        aligned = (raw * turn)[whole]
        typical = np.median(variance[whole], 0)
        pooled, share, pooled_chance = _confirm(aligned.mean(0), aligned.swapaxes(0, 1), typical, threshold)
        chance = np.minimum(chance, pooled_chance)
        match = (raw * turn * pooled.conj()).real.sum(-1) / (np.abs(pooled) ** 2).sum(-1).clip(1e-12)
        loading = np.where(whole[:, None], match.clip(0, 3), float(dated))
        borrows = explained == 0
        shrunk[borrows] = (loading[..., None] * pooled * turn.conj())[borrows]
        explained[borrows] = (loading**2 * share)[borrows]

    templates = np.fft.irfft(np.pad(shrunk, [(0, 0), (0, 0), (1, 0)]), table_size(period), norm="forward")
    return Season(period, templates, explained, (chance < CERTAIN / shape[1]) & (explained > 0))


def _high_pass(values: Floats, period: float) -> Floats:
    """Take away the moving mean over one cycle. At each end, the nearest whole cycle's mean is used."""
    size, part = int(period), period % 1
    total, count = (
        (1 - part) * uniform_filter1d(each, size) + part * uniform_filter1d(each, size + 1)
        for each in (np.nan_to_num(values), np.isfinite(values) * 1.0)
    )
    inside = np.arange(values.shape[1]).clip(size // 2, values.shape[1] - (size + 1) // 2)
    return np.asarray(values - (total / count.clip(1e-9))[:, inside])


def _harmonics(values: Floats, times: Ints, period: float) -> tuple[NDArray[np.complex128], NDArray[np.complex128]]:
    """Fourier coefficients of the mean cycle (variate, harmonic), and of each fold's (variate, fold, harmonic)."""
    size, cycles = table_size(period), max(1, int(len(times) / period + 0.05))
    folds, cycle = min(FOLDS, cycles), (np.arange(len(times)) / period).astype(int)
    seen = np.isfinite(values) & ((cycle < cycles) | (period % 1 == 0))
    cell = cycle % folds * size + phases(times, period, size)
    total, count = (
        np.reshape([np.bincount(cell, row, folds * size) for row in each], (-1, folds, size))
        for each in (np.where(seen, values, 0), seen)
    )
    if period % 1:  # most cells of the finer table are empty, so project the whole cycles instead of averaging by cell
        count = count.mean(-1, keepdims=True)
    overall, each_fold = (
        np.fft.rfft(each, norm="forward")[..., 1 : int(period) // 2 + 1]
        for each in (total.sum(1) / count.sum(1).clip(1e-9), total / count.clip(1e-9))
    )
    return overall, each_fold


def _confirm(
    overall: NDArray[np.complex128], folds: NDArray[np.complex128], variance: Floats, threshold: float | None
) -> tuple[NDArray[np.complex128], Floats, Floats]:
    """Shrink each harmonic by its noise, and flatten the variates whose template fails on held-out folds.

    Returns the harmonics, the variance that they explain, and the p-value of no season.
    """
    count = folds.shape[1]
    if count < 2:
        return overall * (threshold is None), np.zeros(len(overall)), np.ones(len(overall))
    power, noise = np.abs(overall) ** 2, folds.var(1, ddof=1) / count + 1e-18
    # Predicting each fold by the mean of the others saves this much squared error, by harmonic.
    saved = 2 * (power - noise * count / (count - 1))
    explained = saved.cumsum(-1).max(-1).clip(0, variance)
    # power / noise is F(2, 2·count − 2) under no season, in any colour of noise. Fisher's method joins harmonics.
    evidence = ((count - 1) * np.log1p(power / noise / (count - 1))).cumsum(-1)
    first = np.unique(np.geomspace(1, power.shape[1], 1 + int(math.log(power.shape[1], 3) + 1)).round().astype(int))
    chance = gammaincc(first, evidence[:, first - 1]).min(-1)
    if threshold is None:
        return overall, explained, chance
    kept = (chance < LIKELY) & (explained > threshold * variance) & (variance > 1e-10)
    if count < FOLDS:  # few folds give a rough noise figure, so neighbouring harmonics share theirs
        noise = uniform_filter1d(noise, 5, mode="nearest")
    gain = (1 - noise / power.clip(1e-18)).clip(0)
    return overall * gain * kept[:, None], explained * kept, chance


def _share(templates: NDArray[np.complex128], folds: NDArray[np.complex128]) -> tuple[NDArray[np.complex128], Floats]:
    """The variates' leading shape scaled to each of them, and its held-out variance: 0 where the folds disagree.

    One scale is far easier to confirm than a whole template, so this survives an outlying cycle.
    """
    shape = np.linalg.svd(templates.view(float), full_matrices=False)[2][0]
    scales, count = np.ascontiguousarray(folds).view(float) @ shape, folds.shape[1]
    scale, noise = scales.mean(1), scales.var(1, ddof=1) / count
    agree = scale**2 > stdtrit(count - 1, 1 - LIKELY) ** 2 * noise
    return (scale[:, None] * shape).view(complex), 2 * (scale**2 - noise * count / (count - 1)) * agree


def _alignment(harmonics: NDArray[np.complex128], size: int) -> NDArray[np.complex128]:
    """The rotation that best lines each series up with the strongest, by circular cross-correlation."""
    anchor = harmonics[(np.abs(harmonics) ** 2).sum((1, 2)).argmax()]
    shift = np.fft.irfft(np.pad((harmonics * anchor.conj()).sum(1), [(0, 0), (1, 0)]), size).argmax(-1)
    return np.asarray(np.exp(2j * np.pi * shift[:, None, None] * np.arange(1, size // 2 + 1) / size))

"""Synthetic series against a reference, each figure beside the one that real data scores against itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tsfoundry.hub.errors import InputError

from ..arrays import Floats, mean, standardise
from ..generators.base import FittedGenerator, Generator, usable_reference
from ..periods import find_periods
from ..reading import read_series
from ..series import Batch, Panel
from .profile import Profile
from .windows import Pieces, Windows, hold_out, nearest_distances

MIN_LENGTH = 20
MIN_NEIGHBOUR_RATIO = 0.8
MAX_SERIES = 1024
SAMPLE_VALUES = 2_000_000
QUERIES = 512
WINDOW = 24


@dataclass(frozen=True)
class Assessment:
    """`table` has a row for each measure: `synthetic`, `real` (one half against the other), `limit` and `passed`."""

    table: pd.DataFrame
    periods: list[float]
    real: Profile
    synthetic: Profile
    windows: dict[str, Floats]  # held-out "real" and "synthetic": (window, variate, time), standardised
    distances: dict[str, Floats]  # from each of those to the nearest of the other real windows

    @property
    def failed(self) -> list[str]:
        return list(self.table.index[~self.table.passed])


def sample_like(generator: Generator, reference: Panel, seed: int = 0, temperature: float = 1.0) -> Batch:
    """A sample to compare with `reference`. A prior's is given the reference's variates, means and spreads."""
    first, variates = reference[0], len(reference[0].target)
    length = min(int(np.median([series.target.shape[1] for series in reference])), 20_000)
    count = int(np.clip(SAMPLE_VALUES // (variates * length), 8, max(256, min(len(reference), MAX_SERIES))))
    if isinstance(generator, FittedGenerator) and generator.num_variates == variates:
        return generator.sample(count, length, seed=seed, temperature=temperature)
    batch = generator.sample(count * -(-variates // generator.num_variates), length, seed=seed, temperature=temperature)
    unit = standardise(batch.target.reshape(count, -1, length)[:, :variates])
    pooled = np.hstack([series.target for series in reference], dtype=float)
    centre = mean(pooled)[:, None]
    target = (centre + np.sqrt(mean((pooled - centre) ** 2))[:, None] * unit).astype(np.float32)
    return replace(batch, target=target, start=batch.start[:count], variate_names=first.variate_names)


def assess(synthetic: Any, reference: Any) -> Assessment:
    """Compare two sets of series, each anything that `read_series` takes.

    Variates are standardised by the reference. In a panel, each series is standardised on its own.
    """
    panel = usable_reference(read_series(reference))
    kept = panel[:: -(-len(panel) // MAX_SERIES)]
    real, fake = [series.target for series in kept], [series.target for series in read_series(synthetic)]
    if len(fake[0]) != len(real[0]):
        raise InputError(f"{panel.name} has {len(real[0])} variates and the synthetic series have {len(fake[0])}.")
    typical = min(int(np.median([piece.shape[1] for piece in pieces])) for pieces in (real, fake))
    if typical < (needed := MIN_LENGTH if len(real) < 20 else 8):
        raise InputError(f"{panel.name}: series of {typical} steps are too short to compare. It takes {needed}.")
    like = real[0] if len(real) == 1 else None
    real, fake = ([standardise(piece, like) for piece in pieces] for pieces in (real, fake))

    periods = [period for period in find_periods(kept) if period <= typical / 2]
    lags = [1, *map(round, periods)]
    max_lag, segment = (
        min(max(48, int(1.25 * lags[-1])), typical // 2),
        min(max(256, 4 * lags[min(1, len(lags) - 1)]), typical // 2),
    )
    halves = hold_out(real, 2, max(segment, 2 * lags[-1]))
    whole, made, *parts = (Profile.of(pieces, max_lag, segment) for pieces in (real, fake, *halves))
    gaps, yardsticks = _gaps(whole, made, lags), _gaps(parts[0], parts[1], lags)
    rows = {}
    for name, (gap, tolerance) in gaps.items():
        limit = min(np.fmax(tolerance, 1.5 * yardsticks[name][0]), 3 * tolerance)
        rows[name] = (gap, yardsticks[name][0], limit, bool(gap <= limit))

    windows, distances = _neighbours(real, fake, min(WINDOW, typical // (5 if len(real) < 20 else 2)))
    near, usual = (float(np.median(distances[side])) for side in ("synthetic", "real"))
    ratio = near / usual if usual else math.inf if near else 1.0
    rows["nearest-neighbour ratio"] = (ratio, 1.0, MIN_NEIGHBOUR_RATIO, ratio >= MIN_NEIGHBOUR_RATIO)
    table = pd.DataFrame.from_dict(rows, "index", columns=["synthetic", "real", "limit", "passed"])
    return Assessment(table, periods, whole, made, windows, distances)


def _gaps(real: Profile, other: Profile, lags: Sequence[int]) -> dict[str, tuple[float, float]]:
    """Each measure's gap, for the median variate that varies, and the gap that is always tolerated."""
    varies = real.spread > 0 if real.spread.any() else real.spread == 0
    floor = 1e-6 * real.spectrum.mean() + 1e-12
    by_variate = {
        "standard deviation": (np.abs(other.spread - real.spread) / real.spread.clip(1e-9), 0.1),
        "marginal distribution": (np.abs(other.quantiles - real.quantiles).mean(1), 0.1),
        **{
            f"autocorrelation at lag {lag}": (np.abs(other.autocorrelation - real.autocorrelation)[:, lag], 0.1)
            for lag in lags
        },
        "spectrum": (np.abs(np.log10((other.spectrum + floor) / (real.spectrum + floor))).mean(1), 0.3),
    }
    gaps = {name: (float(np.median(gap[varies])), tolerance) for name, (gap, tolerance) in by_variate.items()}
    if len(varies) > 1:
        pairs = np.triu_indices(len(varies), 1)
        gaps["cross-correlation"] = (float(np.abs(other.correlation - real.correlation)[pairs].mean()), 0.1)
    return gaps


def _neighbours(real: Pieces, fake: Pieces, length: int) -> tuple[dict[str, Floats], dict[str, Floats]]:
    rest, held = hold_out(real, 5, 2 * length)
    known = Windows(rest, length)
    windows = {
        side: Windows(pieces, length).spread_out(QUERIES) for side, pieces in (("real", held), ("synthetic", fake))
    }
    return windows, {side: nearest_distances(queries, known) for side, queries in windows.items()}

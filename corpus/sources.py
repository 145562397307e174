"""A recipe's source, loaded: it turns a generator's draws or windows of real series into usable rows."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsfoundry.hub.errors import InputError

from .arrays import Floats
from .augment import resample
from .frequency import PLACEHOLDER_START, timestamps
from .generators.base import FittedGenerator, Generator, random_generator
from .recipe import Recipe, Source
from .series import Panel

MAX_ROW_VALUES = 2**24
MAX_REDRAWS = 1000  # for one row
PLACEHOLDER_SECONDS = int(PLACEHOLDER_START.to_timestamp().timestamp())


@dataclass(slots=True)
class Row:
    target: Floats  # (variate, time)
    start: int  # seconds since 1970
    freq: str
    redrawn: Sequence[str] = ()  # why each earlier draw for this row was refused

    def forget_calendar(self) -> None:
        self.start, self.freq = PLACEHOLDER_SECONDS, PLACEHOLDER_START.freqstr


# A row; the first step at which any of its variates takes a second value, or infinity; and whether it is finite.
_Candidate = tuple[Row, float, bool]


def varies(target: Floats) -> bool:
    """Whether any variate of (variate, time) takes two values. One step need only be observed."""
    low, high = np.fmin.reduce(target, axis=1), np.fmax.reduce(target, axis=1)
    return bool((low < high if target.shape[1] > 1 else low == high).any())


class LoadedSource:
    def __init__(self, source: Source, recipe: Recipe) -> None:
        self.origin = origin = source.load()
        self.weight, self.temperature = source.weight, source.temperature
        self.length = source.length or recipe.length
        self.augmentations = source.augmentations or recipe.augmentations
        if isinstance(origin, Generator):
            self.kind = origin.config.model_type.removeprefix("tsfoundry_") or type(origin).__name__
            references, widest = origin.provenance.references, origin.num_variates
        else:
            self.kind, references, widest = "real", (origin.name,), max(len(series.target) for series in origin)
            observed = np.array([np.isfinite(series.target).sum() for series in origin])
            self._odds = observed / observed.sum()
        self.name = source.name or "/".join([self.kind, *references])
        self.variates = 1 if recipe.layout == "univariate" else min(widest, recipe.max_variates or widest)
        # A fitted generator steps through time, which pays only on a wide batch.
        self.rows_per_draw = math.ceil((1024 if isinstance(origin, FittedGenerator) else 256) / self.variates)
        if (values := (widest if isinstance(origin, Generator) else self.variates) * self.length[1]) > MAX_ROW_VALUES:
            raise InputError(f"{self.name}: a series of {values:,} values is over the limit of {MAX_ROW_VALUES:,}.")

    def describe(self) -> dict[str, Any]:
        """All that decides this source's rows, and no path."""
        return {
            "name": self.name,
            "kind": self.kind,
            "weight": self.weight,
            "length": list(self.length),
            "temperature": list(self.temperature),
            "augmentations": self.augmentations.model_dump(mode="json"),
            "digest": self._digest(),
        }

    def _digest(self) -> str:
        """A user's generator may be edited from one run to the next, so a sample stands for its code."""
        if not isinstance(self.origin, Generator) or type(self.origin).__module__.startswith("tsfoundry."):
            return self.origin.digest()
        sample = self.origin.draw(16, self.length[1], random_generator(0), 1.0).target
        return hashlib.sha256(self.origin.digest().encode() + np.asarray(sample).tobytes()).hexdigest()

    def rows(self, count: int, rng: np.random.Generator) -> list[Row]:
        """`count` rows, resampled but not otherwise augmented."""
        lengths = rng.integers(*self.length, size=count, endpoint=True)
        slowest, fastest = self.augmentations.resample_stride
        strides = slowest * (fastest / slowest) ** rng.random(count)
        strides[rng.random(count) >= self.augmentations.resample] = 1
        spans = np.ceil((lengths - 1) * strides).astype(np.int64) + 1

        if (spans == self.length[1]).all() and (strides == 1).all() and self.temperature[0] == self.temperature[1]:
            return list(self._usable(spans.tolist(), self.length[1], rng))

        # Rows of like span share a draw, and so a temperature.
        groups = np.array_split(np.argsort(spans, kind="stable"), max(1, count // self.rows_per_draw))
        rows = []
        for group in groups:
            needs = np.minimum(lengths, spans)[group].tolist()
            supply = self._usable(needs, int(spans[group[-1]]), rng)
            for row, length, stride in zip(supply, lengths[group].tolist(), strides[group].tolist(), strict=True):
                if stride != 1 and varies(resampled := resample(row.target, stride, length)):
                    row.target = resampled
                    row.forget_calendar()
                elif row.target.shape[1] > length:
                    row.target = row.target[:, :length]
                rows.append(row)
        return [rows[index] for index in rng.permutation(count).tolist()]

    def _usable(self, needs: list[int], span: int, rng: np.random.Generator) -> Iterator[Row]:
        """For each of `needs`, a finite row that varies within that many steps."""
        temperature = rng.uniform(*self.temperature)
        count, kept, drawn = len(needs), 0, 0
        refused: list[str] = []
        while kept < count:
            wanted = math.ceil(1.5 * (count - kept) * drawn / max(kept, 1)) + 4 if drawn else count
            wanted = min(wanted, max(count, 64))
            if isinstance(self.origin, Generator):
                candidates = self._draws(self.origin, wanted, span, rng, temperature)
            else:
                candidates = self._windows(self.origin, wanted, span, rng)
            for row, onset, finite in candidates:
                drawn += 1
                if finite and (onset < needs[kept] or (needs[kept] == 1 and varies(row.target[:, :1]))):
                    if refused:
                        row.redrawn, refused = refused, []
                    yield row
                    if (kept := kept + 1) == count:
                        return
                    continue
                refused.append("constant" if finite else "not finite")
                if len(refused) == MAX_REDRAWS:
                    raise InputError(
                        f"{self.name}: {MAX_REDRAWS} draws in a row were {refused[-1]}. "
                        "Check the source, its length and its temperature."
                    )

    def _draws(
        self, generator: Generator, count: int, span: int, rng: np.random.Generator, temperature: float
    ) -> Iterator[_Candidate]:
        if span != self.length[1]:  # few distinct lengths, since priors factor their kernels for each
            unit = 2 ** max(0, span.bit_length() - 3)
            span = unit * math.ceil(span / unit)
        parts = generator.num_variates // self.variates
        expected = (math.ceil(count / parts), generator.num_variates, span)
        batch = generator.draw(expected[0], span, rng, temperature)
        target = np.asarray(batch.target, np.float32)
        if target.shape != expected:
            raise InputError(f"{self.name}: drew the shape {target.shape}, not (series, variate, time) = {expected}.")
        if 1 < self.variates < generator.num_variates:
            order = rng.random(target.shape[:2]).argsort(axis=1)[:, : parts * self.variates]
            order = np.sort(order.reshape(len(target), parts, -1)).reshape(order.shape)
            target = target[np.arange(len(target))[:, None], order]
        target = target.reshape(-1, self.variates, span)
        finite = np.isfinite(target.min(axis=(1, 2))) & np.isfinite(target.max(axis=(1, 2)))
        onsets = np.ones(len(target))
        late = np.flatnonzero((target[..., 1:2] == target[..., :1]).all(axis=(1, 2)))  # few rows need a second look
        onsets[late] = _onsets(target[late] != target[late, :, :1])
        starts = timestamps(batch.start).astype(np.int64).repeat(parts)
        rows = map(Row, target, starts.tolist(), repeat(batch.freq))
        candidates = list(zip(rows, onsets.tolist(), finite.tolist(), strict=True))
        return (candidates[index] for index in rng.permutation(len(target)).tolist())  # a surplus favours no variate

    def _windows(self, panel: Panel, count: int, span: int, rng: np.random.Generator) -> Iterator[_Candidate]:
        """Random windows, of series chosen by their number of values. A short series is taken whole."""
        targets, periods = [], []
        for index in rng.choice(len(panel), count, p=self._odds).tolist():
            series = panel[index]
            variates, length = series.target.shape
            first = int(rng.integers(max(1, length - span + 1)))
            targets.append(series.target[np.sort(rng.permutation(variates)[: self.variates]), first : first + span])
            periods.append(series.start + first * series.dated)
        for target, period, start in zip(targets, periods, _seconds(periods), strict=True):
            changed = np.fmin.accumulate(target, axis=1) < np.fmax.accumulate(target, axis=1)
            yield Row(target, start, period.freqstr), _onsets(changed[None])[0], True


def _seconds(periods: list[pd.Period]) -> list[int]:
    """When each begins. Those of a frequency are converted together, which costs little more than one does."""
    freqs, starts = np.array([each.freqstr for each in periods]), np.array([each.ordinal for each in periods])
    for freq in np.unique(freqs).tolist():
        alike = freqs == freq
        starts[alike] = timestamps(pd.PeriodIndex.from_ordinals(starts[alike], freq=freq)).astype(np.int64)
    return list(starts.tolist())


def _onsets(changed: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For (row, variate, time): each row's first true step."""
    first = np.where(changed.any(axis=2), changed.argmax(axis=2), np.inf)
    return np.asarray(first.min(axis=1))

"""A recipe's source, loaded: it turns a generator's draws or windows of real series into usable rows."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from tsfoundry.hub.errors import InputError

from .augment import resample
from .frequency import PLACEHOLDER_START, timestamps
from .generators.base import FittedGenerator, Generator
from .generators.noise import Floats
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
    redrawn: list[str] = field(default_factory=list)  # why each earlier draw for this row was refused

    def forget_calendar(self) -> None:
        self.start, self.freq = PLACEHOLDER_SECONDS, PLACEHOLDER_START.freqstr


def varies(target: Floats) -> Any:
    """For (..., variate, time): whether any variate takes two values. One step need only be observed."""
    low, high = np.fmin.reduce(target, axis=-1), np.fmax.reduce(target, axis=-1)
    return (low < high if target.shape[-1] > 1 else low == high).any(axis=-1)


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
            if not observed.any():
                raise InputError(f"{origin.name}: every value is missing.")
            self._odds = observed / observed.sum()
        self.name = source.name or "/".join([self.kind, *references])
        self.variates = 1 if recipe.layout == "univariate" else min(widest, recipe.max_variates or widest)
        # A fitted generator steps through time, which pays only on a wide batch.
        self.rows_per_draw = math.ceil((1024 if isinstance(origin, FittedGenerator) else 256) / self.variates)
        if (values := widest * self.length[1]) > MAX_ROW_VALUES:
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
            "digest": self.origin.digest() if isinstance(self.origin, Generator) else _digest(self.origin),
        }

    def rows(self, count: int, rng: np.random.Generator) -> list[Row]:
        """`count` rows, resampled but not otherwise augmented."""
        lengths = rng.integers(*self.length, size=count, endpoint=True)
        strides = np.exp(rng.uniform(*np.log(self.augmentations.resample_stride), count))
        strides[rng.random(count) >= self.augmentations.resample] = 1
        spans = np.ceil((lengths - 1) * strides).astype(np.int64) + 1

        # Rows of like span share a draw, and so a temperature.
        uniform = spans.min() == spans.max() and self.temperature[0] == self.temperature[1]
        groups = np.array_split(np.argsort(spans, kind="stable"), 1 if uniform else max(1, count // self.rows_per_draw))
        rows = []
        for group in groups:
            temperature = rng.uniform(*self.temperature)
            supply = self._usable(len(group), int(spans[group[0]]), int(spans[group[-1]]), rng, temperature)
            for row, length, stride in zip(supply, lengths[group].tolist(), strides[group].tolist(), strict=True):
                if stride == 1:
                    row.target = row.target[:, :length]
                elif varies(resampled := resample(row.target, stride, length)):
                    row.target = resampled
                    row.forget_calendar()
                else:
                    row.target = row.target[:, :length]
                rows.append(row)
        return [rows[index] for index in rng.permutation(count)]

    def _usable(
        self, count: int, shortest: int, longest: int, rng: np.random.Generator, temperature: float
    ) -> Iterator[Row]:
        """`count` rows of up to `longest` steps or more, which vary within their first `shortest`."""
        kept, drawn = 0, 0
        refused: list[str] = []
        while kept < count:
            wanted = (
                count if not drawn else min(max(count, 64), math.ceil(1.5 * (count - kept) * drawn / max(kept, 1)) + 4)
            )
            if isinstance(self.origin, Generator):
                candidates = self._draws(self.origin, wanted, shortest, longest, rng, temperature)
            else:
                candidates = self._windows(self.origin, wanted, shortest, longest, rng)
            for row, fault in candidates:
                drawn += 1
                if not fault:
                    row.redrawn, refused = refused, []
                    yield row
                    if (kept := kept + 1) == count:
                        return
                elif len(refused) < MAX_REDRAWS:
                    refused.append(fault)
                else:
                    raise InputError(
                        f"{self.name}: {MAX_REDRAWS} draws in a row were unusable ({fault}). "
                        "Check the source, its length and its temperature."
                    )

    def _draws(
        self,
        generator: Generator,
        count: int,
        shortest: int,
        longest: int,
        rng: np.random.Generator,
        temperature: float,
    ) -> Iterator[tuple[Row, str]]:
        if longest != self.length[1]:  # few distinct lengths, since priors factor their kernels for each
            unit = 2 ** max(0, longest.bit_length() - 2)
            longest = unit * math.ceil(longest / unit)
        parts = generator.num_variates // self.variates
        batch = generator.draw(math.ceil(count / parts), longest, rng, temperature)
        target = np.asarray(batch.target, np.float32)
        if target.shape != (expected := (math.ceil(count / parts), generator.num_variates, longest)):
            raise InputError(
                f"{self.name}: draw gave the shape {target.shape}, not (series, variate, time) = {expected}."
            )
        if 1 < self.variates < generator.num_variates:
            order = rng.random(target.shape[:2]).argsort(axis=1)[:, : parts * self.variates]
            target = target[
                np.arange(len(target))[:, None], np.sort(order.reshape(len(target), parts, -1)).reshape(order.shape)
            ]
        target = target.reshape(-1, self.variates, longest)
        faults = np.where(varies(target[..., :shortest]), "", "constant")
        faults = np.where(np.isfinite(target).all(axis=(1, 2)), faults, "not finite").tolist()
        starts, freq = timestamps(batch.start).astype(np.int64).repeat(parts).tolist(), batch.freq
        for index in rng.permutation(len(target)).tolist():  # so that a surplus favours no variate
            yield Row(target[index], starts[index], freq), faults[index]

    def _windows(
        self, panel: Panel, count: int, shortest: int, longest: int, rng: np.random.Generator
    ) -> Iterator[tuple[Row, str]]:
        """Random windows, of series chosen by their number of values. A short series is taken whole."""
        for index in rng.choice(len(panel), count, p=self._odds).tolist():
            series = panel[index]
            variates, length = series.target.shape
            first = int(rng.integers(max(1, length - longest + 1)))
            target = series.target[np.sort(rng.permutation(variates)[: self.variates]), first : first + longest]
            start = pd.Period.asfreq(series.start + first, "s", how="start").ordinal
            row = Row(target, start, series.freq)
            if not series.dated:
                row.forget_calendar()
            yield row, "" if varies(target[:, :shortest]) else "constant or missing"


def _digest(panel: Panel) -> str:
    digest = hashlib.sha256()
    for series in panel:
        digest.update(repr((series.start.ordinal, series.freq, series.dated, series.target.shape)).encode())
        digest.update(series.target.tobytes())
    return digest.hexdigest()

"""The three nouns: a `Series`, a `Panel` of real ones, and a `Batch` of generated ones."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .frequency import PLACEHOLDER_START, step_times


def default_variate_names(count: int) -> tuple[str, ...]:
    return ("target",) if count == 1 else tuple(f"target_{index}" for index in range(count))


def _second(period: pd.Period) -> int:
    return int(period.asfreq("s", how="start").ordinal)


def _spread(counts: Iterable[int], noun: str) -> str:
    least, most = min(counts := list(counts)), max(counts)
    return f"{least:,} to {most:,} {noun}s" if least < most else f"{most:,} {noun}{'s' * (most != 1)}"


@dataclass(frozen=True, eq=False)
class Series:
    """`target` is float32 (variate, time), in original units, NaN where missing.

    Where `dated` is false, `start` is a placeholder that says nothing of the data.
    """

    item_id: str
    start: pd.Period
    target: NDArray[np.float32]
    variate_names: tuple[str, ...]
    dated: bool = True

    @property
    def freq(self) -> str:
        return str(self.start.freqstr)


@dataclass(frozen=True, eq=False)
class Panel(Sequence[Series]):
    """Series read from one source. `name` is never a path. `left_out` counts what was dropped, by reason."""

    name: str
    series: Sequence[Series] = field(repr=False)
    left_out: Mapping[str, int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.series)

    @overload
    def __getitem__(self, index: int) -> Series: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Series]: ...
    def __getitem__(self, index: int | slice) -> Series | Sequence[Series]:
        return self.series[index]

    def digest(self) -> str:
        """A SHA-256 of the values and the calendar."""
        digest = hashlib.sha256()
        for series in self:
            digest.update(repr((series.start.ordinal, series.freq, series.dated, series.target.shape)).encode())
            digest.update(series.target.tobytes())
        return digest.hexdigest()

    def summary(self) -> str:
        """One line: series, variates, frequency, span, and what is missing or was left out."""
        shapes = [series.target.shape for series in self]
        parts = [f"{len(self):,} series"]
        if shapes:
            parts += [_spread((shape[0] for shape in shapes), "variate"), _spread((s[1] for s in shapes), "step")]
        if dated := [series for series in self if series.dated]:
            spans = {(series.freq, series.start.ordinal, series.target.shape[1]) for series in dated}
            first = min((pd.Period(ordinal=start, freq=freq) for freq, start, _ in spans), key=_second)
            last = max((pd.Period(ordinal=start, freq=freq) + (steps - 1) for freq, start, steps in spans), key=_second)
            parts += [f"frequency {' and '.join(sorted({span[0] for span in spans}))}", f"{first} to {last}"]
        else:
            parts.append("no dates")
        if missing := sum(int(np.isnan(series.target).sum()) for series in self):
            share = missing / sum(series.target.size for series in self)
            parts.append(f"{_spread([missing], 'value')} missing ({share:.1%})")
        left_out = ", ".join(f"{count:,} {reason}" for reason, count in self.left_out.items() if count)
        return f"{self.name}: {', '.join(parts)}" + (f"; left out {left_out}" if left_out else "")


@dataclass(frozen=True, eq=False)
class Batch(Sequence[Series]):
    """`target` is float32 (series, variate, time), in original units. `start` has one period for each series."""

    target: NDArray[np.float32]
    start: pd.PeriodIndex
    variate_names: tuple[str, ...]
    dated: bool = True

    @classmethod
    def undated(cls, target: NDArray[np.float32]) -> "Batch":
        start = pd.PeriodIndex.from_ordinals(np.full(len(target), PLACEHOLDER_START.ordinal), freq="h")
        return cls(target, start, default_variate_names(target.shape[1]), dated=False)

    @property
    def freq(self) -> str:
        return str(self.start.freqstr)

    def __len__(self) -> int:
        return len(self.target)

    @overload
    def __getitem__(self, index: int) -> Series: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Series]: ...
    def __getitem__(self, index: int | slice) -> Series | Sequence[Series]:
        row = range(len(self))[index]
        if isinstance(row, range):
            return [self[each] for each in row]
        return Series(str(row), self.start[row], self.target[row], self.variate_names, self.dated)

    def to_pandas(self) -> pd.DataFrame:
        """A long table: `item_id`, `timestamp`, and a column for each variate."""
        count, variates, length = self.target.shape
        times = step_times(self.start, length)
        keys = pd.DataFrame({"item_id": np.arange(count).astype(str).astype(object).repeat(length), "timestamp": times})
        values = pd.DataFrame(self.target.transpose(0, 2, 1).reshape(-1, variates), columns=self.variate_names)
        return pd.concat([keys, values], axis=1)

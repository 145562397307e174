"""Rows of series, time and values, laid on a regular grid with NaN in its gaps."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsfoundry.hub.errors import InputError

from ..frequency import placeholder_start
from ..series import Series
from .dates import DAY, HOUR, Ticks
from .limits import check_values
from .options import ReadOptions
from .spacing import JITTER, UNITS, base_of, calendar_freq, fixed_freq, fixed_step, on_weekend, ordinals, typical
from .table import Table, leave_out
from .times import Times

_STRAY_STEPS = 100
_MAX_STEPS_PER_ROW = 1000


@dataclass(frozen=True)
class _Rows:
    """A table's rows by series and then by time. `order` maps them to the table's, unless they are the same."""

    table: Table
    times: Times
    series: NDArray[np.int32]
    ticks: Ticks
    order: NDArray[np.intp] | None = None

    @cached_property
    def same_series(self) -> NDArray[np.bool_]:
        return np.asarray(self.series[1:] == self.series[:-1])

    @cached_property
    def firsts(self) -> NDArray[np.intp]:
        return np.insert(np.flatnonzero(~self.same_series) + 1, 0, 0)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.diff(self.firsts, append=len(self.series))

    @cached_property
    def gaps(self) -> Ticks:
        """The time between neighbours in a series. The step from one series to the next is given a neighbour's."""
        gaps = np.diff(self.ticks)
        if not self.same_series.any():
            return gaps[:0]
        gaps[self.firsts[1:] - 1] = gaps[self.same_series.argmax()]
        return gaps

    def take(self, rows: NDArray[np.intp]) -> "_Rows":
        order = rows if self.order is None else self.order[rows]
        return replace(self, series=self.series.take(rows), ticks=self.ticks.take(rows), order=order)

    def source(self, row: int | np.intp) -> int:
        return int(row if self.order is None else self.order[row])

    def fault(self, row: int | np.intp, what: str) -> InputError:
        return self.table.fault(self.source(row), self.times.columns[0], what)


def to_series(
    table: Table,
    times: Times,
    series: NDArray[np.int32],
    ids: list[str],
    values: list[NDArray[np.float32]],
    names: tuple[str, ...],
    options: ReadOptions,
) -> list[Series]:
    """`series` indexes `ids` for each row, and `values` has a column for each of `names`."""
    freq = options.freq or table.freq
    rows = _sorted(_Rows(table, times, series, _steady_clock(times, freq)))
    even = len(rows.gaps) > 0 and 0 < rows.gaps.min() == rows.gaps.max()
    if not even:
        _refuse_stray(rows)
    rows, freq, stride = _spacing(rows, freq)

    def slots(ticks: Ticks) -> Ticks:
        return ordinals(ticks, freq) if times.dated else ticks

    if even and (not times.dated or stride * UNITS.get(base_of(freq)[1], 0) == rows.gaps[0]):
        starts, lengths, positions = slots(rows.ticks[rows.firsts]), rows.counts, None
    else:
        starts, positions = _positions(rows, slots(rows.ticks), stride)
        lengths = positions[rows.firsts + rows.counts - 1] + 1
    if (steps := lengths.sum(dtype=float)) > max(_MAX_STEPS_PER_ROW * len(series), 10**5):
        raise InputError(
            f"{len(series):,} rows would be spread over {steps:,.0f} steps. Check the times, or set --freq."
        )
    check_values(steps * len(values))
    if positions is not None and not (options.freq or table.freq):
        _refuse_mixed(rows, lengths, ids, freq)

    ends = np.cumsum(lengths)
    if rows.order is not None:
        values = [column.take(rows.order) for column in values]
    if positions is None:
        grid = np.stack(values)
    else:
        positions += np.repeat(ends - lengths, rows.counts)
        grid = np.full((len(values), ends[-1]), np.nan, np.float32)
        if (positions[1:] == positions[:-1]).any():
            positions, values = _merge(rows, positions, values, ids, options)
        for variate, column in zip(grid, values, strict=True):
            variate[positions] = column
    periods = pd.PeriodIndex.from_ordinals(starts, freq=freq) if times.dated else [placeholder_start(freq)] * len(ends)
    return [
        Series(ids[code], start, np.ascontiguousarray(grid[:, end - length : end]), names, times.dated)
        for code, start, length, end in zip(rows.series[rows.firsts], periods, lengths, ends, strict=True)
    ]


def _steady_clock(times: Times, freq: str | None) -> Ticks:
    """Times on a clock that never jumps: that of the earliest row, or the wall's for steps that follow the wall's."""
    if times.offset is None or not np.ptp(times.offset):
        return times.wall
    utc = times.wall - times.offset
    steady: Ticks = utc + times.offset[utc.argmin()]
    if freq and UNITS.get(base_of(freq)[1], DAY) == DAY:
        return times.wall
    on_wall, elapsed = (np.gcd.reduce(np.diff(ticks)) for ticks in (times.wall, steady))
    return times.wall if on_wall > max(elapsed, HOUR) else steady


def _sorted(rows: _Rows) -> _Rows:
    """Sort only as much as is needed: most files are in order, by series or by time."""
    count, runs = rows.series.max() + 1, len(rows.series) - np.count_nonzero(rows.same_series)
    if runs > count or len(np.unique(rows.series[rows.firsts])) < runs:
        small = rows.series.astype(np.uint16) if count <= 2**16 else rows.series  # sorts by radix
        rows = rows.take(np.argsort(small, kind="stable"))
    if len(rows.gaps) and rows.gaps.min() < 0:
        if rows.gaps.max() < 0:
            return rows.take(np.arange(len(rows.ticks))[::-1])
        return rows.take(np.lexsort((rows.ticks, rows.series)))
    return rows


def _refuse_stray(rows: _Rows) -> None:
    """A few times that lie further from the rest than the rest spans are mistakes, such as 1900 or 9999."""
    gaps = rows.gaps[rows.gaps > 0]
    if not len(gaps) or gaps.max() < _STRAY_STEPS * typical(gaps):
        return
    ticks = np.unique(rows.ticks)
    few = max(min(3, len(ticks) // 3), len(ticks) // 100)
    core = ticks[len(ticks) - few - 1] - ticks[few]
    jumps = np.flatnonzero(np.diff(ticks) > max(core, _STRAY_STEPS * typical(gaps)))
    for stray in (*ticks[jumps[jumps < few]], *ticks[jumps[jumps >= len(ticks) - few - 1] + 1]):
        row = (rows.ticks == stray).argmax()
        if (rows.series == rows.series[row]).sum() > few:
            raise rows.fault(row, "lies far from all the other times. Mend or remove that row.")


def _refuse_mixed(rows: _Rows, lengths: Ticks, ids: list[str], freq: str) -> None:
    """A series that steps evenly, and more slowly than the others, has its own frequency: its gaps are not gaps."""
    for index in np.flatnonzero((rows.counts >= 10) & (lengths >= 2 * rows.counts - 1)):
        gaps = np.diff(rows.ticks[rows.firsts[index] :][: rows.counts[index]])
        if gaps.max() <= (1 + JITTER) * gaps.min():
            raise InputError(
                f"series {ids[rows.series[rows.firsts[index]]]!r} has a slower frequency than others ({freq}). "
                "Give each frequency its own file, or set --freq."
            )


def _spacing(rows: _Rows, freq: str | None) -> tuple[_Rows, str, int]:
    """The rows with any jitter removed, their frequency, and its multiple (or, for undated rows, their step)."""
    dated = rows.times.dated
    gaps = rows.gaps if len(rows.gaps) and rows.gaps.min() > 0 else rows.gaps[rows.gaps > 0]
    if not len(gaps) and not dated:
        return rows, freq or "h", 1
    if not len(gaps) and not freq:
        raise InputError("no series has two different times, so the frequency is unknown. Give it with --freq.")
    if dated and not freq:
        freq = calendar_freq(rows.ticks, rows.same_series, gaps)
        if freq:
            return rows, freq, base_of(freq)[0]
    step, exact = fixed_step(gaps) if len(gaps) else (0, True)
    # A stated frequency bins the times, unless they merely jitter about its own steps.
    if not exact and not (dated and freq and step != base_of(freq)[0] * UNITS.get(base_of(freq)[1], 0)):
        snapped, error = _snapped(rows, step)
        if (error <= JITTER * step).all():
            leave_out(rows.table.left_out, int(np.count_nonzero(error)), "small offset", "of a time from the grid")
            rows = replace(rows, ticks=snapped)
        elif not (freq and dated):
            advice = "--freq and --duplicates mean to resample, or " * dated
            uneven = np.abs((rows.gaps + step // 2) % step - step // 2) > JITTER * step
            row = uneven.argmax() + 1 if uneven.any() else error.argmax()
            raise rows.fault(row, f"is off the step of the others. Give {advice}--time-column none.")
    if not dated:
        return rows, freq or "h", step
    freq = freq or fixed_freq(step, rows.ticks, gaps)
    if freq.endswith("B") and (weekend := on_weekend(rows.ticks)).any():
        raise rows.fault(weekend.argmax(), "is not a business day. Give --freq D.")
    return rows, freq, base_of(freq)[0]


def _snapped(rows: _Rows, step: int) -> tuple[Ticks, Ticks]:
    """Each time at the nearest point of a grid of `step`, and how far that is from it."""
    phase = 0
    for _ in range(2):  # a grid through midnight if that fits, or else through a typical time
        snapped = (rows.ticks - phase + step // 2) // step * step + phase
        error = np.abs(rows.ticks - snapped)
        if step <= DAY and np.median(error) <= JITTER * step:
            break
        phase = int(np.quantile(rows.ticks % step, 0.5, method="lower"))
    return snapped, error


def _positions(rows: _Rows, slots: Ticks, stride: int) -> tuple[Ticks, Ticks]:
    """The first slot of each series, and each row's step within its series."""
    starts = slots[rows.firsts]
    positions = slots - starts.repeat(rows.counts)
    if stride > 1:
        if (positions % stride).any():  # resampling: bins begin at round times
            positions += np.repeat(starts % stride, rows.counts)
            starts = starts - starts % stride
        positions //= stride
    return starts, positions


def _merge(
    rows: _Rows, positions: Ticks, values: list[NDArray[np.float32]], ids: list[str], options: ReadOptions
) -> tuple[Ticks, list[NDArray[np.float32]]]:
    """One row for each step. Rows that agree, or fill each other's gaps, need no rule."""
    groups = pd.DataFrame(np.stack(values, axis=1), dtype=float).groupby(positions)
    if not options.duplicates:
        clashes = (groups.max() > groups.min()).any(axis=1)
        if clashes.any():
            raise _clash(rows, np.flatnonzero(positions == clashes.idxmax()), ids)
    merged = groups.sum(min_count=1) if options.duplicates == "sum" else groups.agg(options.duplicates or "first")
    detail = f"for a time already read (kept the {options.duplicates})" if options.duplicates else "that came twice"
    leave_out(rows.table.left_out, len(positions) - len(merged), "row", detail)
    return merged.index.to_numpy(), list(merged.to_numpy(np.float32).T)


def _clash(rows: _Rows, clashing: NDArray[np.intp], ids: list[str]) -> InputError:
    first, last = sorted(rows.source(row) for row in clashing[[0, -1]])
    time = " ".join(rows.table.cell(first, column) for column in rows.times.columns)
    stamp = rows.times.wall[first]
    hourly = 0 < np.median(rows.gaps) <= HOUR  # where most times repeat, an id is missing
    if on_weekend(stamp) and stamp % DAY < 4 * HOUR and hourly and rows.times.offset is None:
        advice = "If the clocks went back that night, give --timezone (such as Europe/Berlin). Otherwise"
    else:
        advice = "If a column tells series apart, name it with --id-column. Otherwise"
    return InputError(
        f"series {ids[rows.series[clashing[0]]]!r} has two rows for {time} with different "
        f"values ({rows.table.where(first)} and {rows.table.where(last)}). {advice} keep one, or give --duplicates "
        "first, last, mean or sum."
    )

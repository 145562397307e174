"""Which columns of a table tell the time, and what time they tell."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tsfoundry.hub.errors import InputError

from .cells import DATE_NAMES, MAYBE_TIME_NAMES, PART_NAMES, STEP_NAMES
from .dates import DAY, HOUR, MINUTE, NO_TIME, SECOND, Ticks, parse_clocks, parse_times
from .numbers import read_numbers
from .options import ReadOptions
from .table import Table, encoded

_DATE_ORDERS = (None, "dayfirst", "monthfirst", "yearfirst")
_SERIAL_DAY_OF_1970 = 25569
_MAX_SEARCHED = 50  # columns, for times that no name points to
_HINTS_AT_TIME = re.compile(r"time|date|epoch|unix|_at$|^(|dt|index|unnamed_0)$")


@dataclass(frozen=True)
class Times:
    """Each row's wall-clock time, NO_TIME where it has none. Where `dated` is false, they count steps.

    `columns` are those that they were read from, and `offset` is the clock's lead over UTC, if that is known.
    """

    wall: Ticks
    columns: tuple[int, ...]
    offset: Ticks | None = None
    dated: bool = True

    def take(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Times":
        return replace(self, wall=self.wall[rows], offset=None if self.offset is None else self.offset[rows])

    def later(self, ticks: Ticks, column: int) -> "Times":
        wall = np.where((self.wall == NO_TIME) | (ticks == NO_TIME), NO_TIME, self.wall + ticks)
        return replace(self, wall=wall, columns=(*self.columns, column))


def read_times(table: Table, options: ReadOptions) -> Times | None:
    """The times of the rows, or None where the table has none."""
    if options.time_column == "none":
        return None
    taken = {table.find(name) for name in (*options.id_columns, *options.target_columns)}
    free = [column for column in range(len(table.names)) if column not in taken and table.kinds[column] != "blank"]
    named = {table.roles[column]: column for column in reversed(free)}
    by_name = [named[name] for name in (*DATE_NAMES, *STEP_NAMES) if name in named]
    dates = [column for column in (*by_name, *free) if table.kinds[column] == "date"]
    by_name = [column for column in by_name if table.kinds[column] != "clock"]
    by_name += [column for column in free if table.roles[column].endswith(("_date", "_timestamp", "_datetime"))]

    if options.time_column:
        column = table.find(options.time_column)
    elif dates:  # one that is named as the time, or else the one that varies most: not a date of export
        column = dates[0]
        if column not in by_name and len(dates) > 1:
            column = max(dates, key=lambda column: pc.count_distinct(table.data.column(column)).as_py())
    elif "year" in named and ({"month", "quarter"} & named.keys() or not by_name):
        column = named["year"]
    elif by_name:
        column = by_name[0]
    elif rising := [named[name] for name in MAYBE_TIME_NAMES if name in named and _is_ordered(table, named[name])]:
        column = rising[0]
    elif spelt := [column for column in free[:_MAX_SEARCHED] if _spells_times(table, column)]:
        column = spelt[0]
    else:
        return None
    times = _from_parts(table, named, column) if table.roles[column] == "year" else _read(table, column, options)
    return _with_clock(table, times, free, named) if times.dated else times


def _is_ordered(table: Table, column: int) -> bool:
    """Whether a column's first numbers move evenly one way, as a count of time does and a measurement does not."""
    try:
        steps = np.diff([float(table.cell(row, column)) for row in range(min(len(table), 10))])
    except ValueError:
        return False
    return (
        len(steps) > 1 and bool((steps * steps[0] > 0).all()) and np.isclose(steps, np.median(steps), 0.11).mean() > 0.7
    )


def _spells_times(table: Table, column: int) -> bool:
    """Whether numbers under an unknown name are times: digits like 20240131, or Unix time under a hint at it."""
    if table.kinds[column] != "number" or len(table) < 10:
        return False
    try:
        numbers = np.array([float(table.cell(row, column)) for row in np.linspace(0, len(table) - 2, 30).astype(int)])
    except ValueError:
        return False
    if not (numbers.min() >= 1e5 and numbers.max() < 2**62) or len(set(numbers)) < 9:
        return False
    if _are_calendar_digits(numbers):
        # A level that creeps from 200001 to 200012 spells months too, but never rolls over into the next year.
        return bool(numbers.min() >= 1e7 or np.ptp(numbers) > 88)
    is_unix = any(5e8 * unit < numbers.min() and numbers.max() < 4e9 * unit for unit in (1, 1e3, 1e6, 1e9))
    return is_unix and bool(_HINTS_AT_TIME.search(table.roles[column])) and _is_ordered(table, column)


def _read(table: Table, column: int, options: ReadOptions) -> Times:
    data = table.data.column(column)
    if pa.types.is_timestamp(data.type) and data.type.tz:
        wall = _ticks(pc.local_timestamp(data))
        return Times(wall, (column,), wall - _ticks(data.cast(pa.timestamp(data.type.unit))))
    if pa.types.is_timestamp(data.type) or pa.types.is_date(data.type):
        return Times(_ticks(data), (column,))
    if pa.types.is_duration(data.type):
        return Times(_ticks(data.cast(pa.int64()).cast(pa.timestamp(data.type.unit))), (column,), dated=False)
    patterned = options.date_format not in _DATE_ORDERS
    if table.kinds[column] == "number" and not patterned:
        numbers, role = _numbers(table, column, options), table.roles[column]
        if role not in STEP_NAMES and _are_weeks(numbers, role):
            codes, texts = _digits(numbers)
            weeks = pc.replace_substring_regex(texts, r"^(\d{4})", r"\1w")
            return Times(parse_times(weeks, None)[0][codes], (column,))
        times = _from_numbers(numbers, column, role in STEP_NAMES)
        if not times.dated and "dat" in role and (large := numbers >= 1e5).any():  # 240131, or 31012024
            fault = "is not a date that starts with its full year. Give --date-format, such as '%y%m%d' or '%d%m%Y'."
            raise table.fault(large.argmax(), column, fault)
        return times
    if data.type == pa.string() and not patterned:
        with suppress(pa.ArrowInvalid):
            return Times(_ticks(data.cast(pa.timestamp("us"))), (column,))
    codes, texts = encoded(data)
    try:
        wall, offset = _by_pattern(texts, options) if patterned else parse_times(texts, options.date_format)
    except (ValueError, re.error) as error:
        raise InputError(f"column {table.names[column]!r}: {error}") from None
    zoned = offset[wall != NO_TIME] != NO_TIME
    if zoned.any() and not zoned.all():
        row = ((offset == NO_TIME) & (wall != NO_TIME))[codes].argmax()
        raise table.fault(row, column, "has no UTC offset, and other times have one. Write them all in one way.")
    return Times(wall[codes], (column,), offset[codes] if zoned.any() else None)


def _ticks(data: pa.ChunkedArray) -> Ticks:
    return np.asarray(data.cast(pa.timestamp("us"), safe=False).to_numpy()).view(np.int64)


def _by_pattern(texts: pa.Array, options: ReadOptions) -> tuple[Ticks, Ticks]:
    pattern = str(options.date_format)

    def parsed(texts: pa.Array) -> Ticks:
        stamps = pd.to_datetime(pc.utf8_trim_whitespace(texts).to_pylist(), format=pattern, errors="coerce", utc=True)
        return np.asarray(stamps.as_unit("us").asi8)

    utc = parsed(texts)
    if "%z" not in pattern.lower():
        return utc, np.full(len(texts), NO_TIME)
    zone = (r"(.*)[-+]\d\d:?\d\d", r"\1+0000") if "%z" in pattern else (r"(.*?)[A-Za-z_/]+\s*$", r"\1UTC")
    wall = parsed(pc.replace_substring_regex(texts, *zone, max_replacements=1))
    return np.where(utc == NO_TIME, NO_TIME, wall), wall - utc


def _numbers(table: Table, column: int, options: ReadOptions) -> NDArray[np.float64]:
    """A column of numbers in which words, such as the label of a totals row, are NaN."""
    words: list[str] = []
    if table.data.column(column).type == pa.string():
        texts = pc.unique(table.data.column(column))
        words = texts.filter(pc.match_substring_regex(texts, r"^\D*$|\pL\pL")).to_pylist()
    [numbers] = read_numbers(table, [column], options.model_copy(update={"missing": words}))
    return np.where(np.isfinite(numbers), numbers, np.nan).astype(np.float64)


def _from_numbers(numbers: NDArray[np.float64], column: int, are_steps: bool = False) -> Times:
    """Years, digits like 20240131, Unix time in any unit, a spreadsheet's serial days, or else a count of steps."""

    def scaled(factor: float, zero: float = 0) -> Ticks:
        ticks = np.round((numbers - zero) * factor)
        return np.where(np.abs(ticks) < 2**62, ticks, NO_TIME).astype(np.int64)

    known = numbers[~np.isnan(numbers)]
    if len(known) and not are_steps:
        middle = np.median(known[:: len(known) // 1000 + 1])
        if _are_calendar_digits(known):
            return Times(_parse_digits(numbers), (column,))
        if middle >= 1e8:
            per_second = next((unit for unit in (1, 1e3, 1e6) if middle < 1e11 * unit), 1e9)
            return Times(scaled(SECOND / per_second), (column,))
        if 10_000 < known.min() <= middle < 80_000:
            return Times(_rounded(scaled(DAY, _SERIAL_DAY_OF_1970)), (column,))
    return Times(scaled(SECOND), (column,), dated=False)


def _are_calendar_digits(numbers: NDArray[np.float64]) -> bool:
    digits = len(f"{numbers[0]:.0f}")
    if digits not in (4, 6, 8, 10, 12, 14) or (numbers % 1).any():
        return False
    years = numbers / 10 ** (digits - 4)
    sample = numbers[:: len(numbers) // 1000 + 1]
    # Unix seconds have ten digits too, and some of them spell a date and an hour.
    return bool(years.min() >= 1500 and years.max() < 2200 and (_parse_digits(sample) == NO_TIME).mean() < 0.1)


def _are_weeks(numbers: NDArray[np.float64], role: str) -> bool:
    """Whether numbers such as 202405 are a year and a week, by their name or by weeks that no month or day has."""
    known = numbers[~np.isnan(numbers)]
    if not len(known) or not 190_000 < known.min() <= known.max() < 220_000 or (known % 1).any():
        return False
    weeks = known % 100
    return bool(1 <= weeks.min() <= weeks.max() <= 53 and ("week" in role or weeks.max() > 31))


def _digits(numbers: NDArray[np.float64]) -> tuple[NDArray[np.int32], pa.Array]:
    return encoded(pa.chunked_array([pa.array(numbers, from_pandas=True).cast(pa.int64())]))


def _parse_digits(numbers: NDArray[np.float64]) -> Ticks:
    codes, texts = _digits(numbers)
    texts = pc.replace_substring_regex(texts, r"^(\d{8})(\d\d)$", r"\1 \2:00")
    return parse_times(pc.replace_substring_regex(texts, r"^(\d{8})(\d+)$", r"\1t\2"), None)[0][codes]


def _rounded(ticks: Ticks) -> Ticks:
    """A day's fraction is written with few digits: four of them miss the minute by up to 4.3 seconds."""
    seconds = ticks[ticks != NO_TIME] % MINUTE / SECOND
    unit = MINUTE if ((seconds < 5) | (seconds > 55)).all() else SECOND
    return np.where(ticks == NO_TIME, NO_TIME, (ticks + unit // 2) // unit * unit)


def _from_parts(table: Table, named: dict[str, int], year: int) -> Times:
    """Times from columns named year, and quarter, week, or month and day."""
    if table.kinds[year] == "date":
        return _read(table, year, ReadOptions())
    names = ["month", "day"] if "month" in named else ["week"] if "week" in named else ["quarter"]
    columns = [year, *(named[name] for name in names if name in named)]
    if "day" in named and table.kinds[named["day"]] != "number":  # the day of the week
        columns = columns[:2]
    parts = [pc.utf8_trim_whitespace(table.data.column(column).cast(pa.string()).fill_null("")) for column in columns]
    if "month" not in names and len(parts) > 1:
        parts[1] = pc.replace_substring_regex(parts[1], r"^(\d)", names[0][0] + r"\1")  # 2024-q1, 2024-w5
    codes, texts = encoded(pc.binary_join_element_wise(*parts, "-"))
    wall = parse_times(texts, "yearfirst")[0]
    if len(columns) == 1 and (wall == NO_TIME).mean() > 0.5:  # years counted from 1, or with fractions
        return _from_numbers(_numbers(table, year, ReadOptions()), year)
    return Times(wall[codes], tuple(columns))


def _with_clock(table: Table, times: Times, free: list[int], named: dict[str, int]) -> Times:
    """Add the time of day, where it stands in columns of its own beside bare dates."""
    clocks = [column for column in free if table.kinds[column] == "clock"]
    units = {"hour": HOUR, "hr": HOUR, "minute": MINUTE, "second": SECOND}
    parts = [name for name in units if name in named and table.kinds[named[name]] == "number"]
    if not (clocks or {"hour", "hr"} & set(parts)) or (times.wall[times.wall != NO_TIME] % DAY).any():
        return times
    timed = times
    if clocks:
        codes, texts = encoded(table.data.column(clocks[0]))
        timed = times.later(parse_clocks(texts)[0][codes], clocks[0])
    for name in () if clocks else parts:
        ticks = _numbers(table, named[name], ReadOptions()) * units[name]
        if (ticks > DAY).any():  # a heart rate, or hours worked
            return times
        timed = timed.later(np.where(np.isnan(ticks), NO_TIME, ticks).astype(np.int64), named[name])
    # A clock beside dates that never repeat is a remark, such as the time of the day's peak.
    return timed if len(np.unique(timed.wall)) > len(np.unique(times.wall)) else times


def calendar_columns(table: Table, times: Times) -> list[int]:
    """Columns such as `year` and `hour` that only repeat a part of the time."""
    rows = np.linspace(0, len(table) - 1, 50).astype(int)
    clock = pd.DatetimeIndex(times.wall[rows].view("M8[us]"))
    return [
        column
        for column, role in enumerate(table.roles)
        if times.dated
        and role in PART_NAMES
        and [table.cell(row, column).lstrip("0") for row in rows]
        == [str(part or "") for part in getattr(clock, role, ())]
    ]


def in_zone(table: Table, times: Times, series: NDArray[np.int32], zone: str) -> Times:
    """Times on the clock of `zone`. In the hour that autumn repeats, the order of the rows tells which is which."""
    if times.offset is not None:
        utc = times.wall - times.offset
        wall = pd.DatetimeIndex(utc.view("M8[us]"), tz="UTC").tz_convert(zone).tz_localize(None).asi8
        return replace(times, wall=wall, offset=wall - utc)
    clock = pd.DatetimeIndex(times.wall.view("M8[us]"))
    summer = ~pd.DataFrame({"series": series, "wall": times.wall}).duplicated().to_numpy()
    if (np.diff(times.wall) < 0).sum() > (np.diff(times.wall) > 0).sum():  # newest first
        summer = ~pd.DataFrame({"series": series, "wall": times.wall}).duplicated(keep="last").to_numpy()
    daily = not (times.wall % DAY).any()  # some zones skip midnight itself
    utc = clock.tz_localize(zone, ambiguous=summer, nonexistent="shift_forward" if daily else "NaT").asi8
    if (utc == NO_TIME).any():
        raise table.fault((utc == NO_TIME).argmax(), times.columns[0], f"does not exist in {zone}. Check --timezone.")
    return replace(times, offset=times.wall - utc)

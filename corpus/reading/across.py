"""Tables in which time runs across the columns, turned into long ones."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from tsfoundry.hub.errors import InputError

from .cells import MONTH, MONTHS, is_key_name, kind
from .dates import DAY, NO_TIME, parse_clocks
from .options import ReadOptions
from .table import Table, is_numeric, leave_out, listed
from .times import Times, read_times

_MIN_FOLDS = 12


def dates_in_header(table: Table, options: ReadOptions) -> list[int]:
    """The columns that are named by dates, in a table that has a row for each series."""
    dates = [
        column
        for column, name in enumerate(table.names)
        if kind(name) == "date" or re.fullmatch(r"(1[89]|20)\d\d", name)
    ]
    if len(dates) < 3 or 2 * len(dates) < table.kinds.count("number") or "date" in table.kinds:
        return []
    return [] if read_times(table, options) else dates


def melted(table: Table, dates: list[int]) -> Table:
    """A row for each series and date, with the date in a column called timestamp."""
    keys = [column for column, held in enumerate(table.kinds) if held == "text" or is_key_name(table.names[column])]
    leave_out(table.left_out, len(table.names) - len(keys) - len(dates), "column", "not named by a date")
    long = _stacked(table, keys, dates)
    folds, rows = np.divmod(np.arange(len(long)), len(table))
    data = long.data if keys else long.data.add_column(0, "item_id", pa.array(rows))
    stamps = pa.array([table.names[column] for column in dates]).take(folds)
    return replace(long, data=data.add_column(data.num_columns - 1, "timestamp", stamps))


def numbered_steps(table: Table, options: ReadOptions) -> Table | None:
    """A long table, where each undated row has a name and columns such as V2, V3, … are its steps, as in M4 and M5."""
    matches = {column: re.fullmatch(r"(\D*)(\d+)", name) for column, name in enumerate(table.names)}
    keys = [table.find(name) for name in options.id_columns]
    texts = [column for column, held in enumerate(table.kinds) if held == "text"]
    folds = {column: match for column, match in matches.items() if match and column not in (*keys, *texts)}
    numbers = [int(match[2]) for match in folds.values()]
    if options.time_column or options.target_columns or len(folds) < _MIN_FOLDS or set(np.diff(numbers)) != {1}:
        return None
    names = [column for column in keys or texts if len(table.data.column(column).unique()) == len(table)]
    if not names or len({match[1] for match in folds.values()}) > 1:
        return None
    if not keys:
        raise InputError(
            f"each row has its own {table.names[names[0]]!r} and columns are numbered, so time could run either way. "
            "Name that column with --id-column for a series in each row, or give --time-column none for a step in each."
        )
    leave_out(table.left_out, len(table.names) - len(keys) - len(folds), "column", "not numbered as a step")
    return _stacked(table, keys, list(folds))


def unfolded(table: Table, times: Times, options: ReadOptions) -> tuple[Table, Times]:
    """A row for each step, where a day's row has a column for each clock time, or a year's for each month."""
    if options.target_columns or not times.dated:
        return table, times
    clocks = [column for column, name in enumerate(table.names) if kind(name) == "clock"]
    months = [column for column, role in enumerate(table.roles) if re.fullmatch(MONTH, role)]
    if len(clocks) >= _MIN_FOLDS and not (times.wall % DAY).any():
        folds, clock = clocks, parse_clocks(pa.array([table.names[column] for column in clocks]))[0]
        if (clock == NO_TIME).any():
            return table, times
        if clock[-1] == 0 and (np.diff(clock[:-1]) > 0).all():  # the midnight that ends the day
            clock[-1] = DAY
        wall = times.wall + clock[:, None]
    elif [table.roles[column][:3] for column in months] == list(MONTHS) and _are_years(times):
        first = times.wall.view("M8[us]").astype("M8[M]")
        folds, wall = months, (first + np.arange(len(months))[:, None]).astype("M8[us]").view(np.int64)
    else:
        return table, times
    named = [table.find(name) for name in options.id_columns]
    others = sorted(set(range(len(table.names))).difference(folds, times.columns, named))
    totals = [column for column in others if table.kinds[column] == "number" and not is_key_name(table.headers[column])]
    leave_out(table.left_out, len(totals), "other column", listed([table.names[column] for column in totals]))
    kept = [*times.columns, *named, *(column for column in others if column not in totals)]
    return _stacked(table, kept, folds), Times(wall.ravel(), tuple(range(len(times.columns))))


def _are_years(times: Times) -> bool:
    stamps = times.wall.view("M8[us]")
    return bool((stamps == stamps.astype("M8[Y]")).all())


def _stacked(table: Table, kept: list[int], folds: list[int]) -> Table:
    """The columns `folds` one below another as `target`, beside as many copies of `kept`."""
    rows = np.tile(np.arange(len(table)), len(folds))
    cells = [table.data.column(column) for column in folds]
    common = pa.float64() if all(map(is_numeric, cells)) else pa.string()
    columns = [table.data.column(column).take(rows) for column in kept]
    columns.append(pa.chunked_array([chunk for column in cells for chunk in column.cast(common).chunks]))
    data = pa.table(columns, names=[*(table.headers[column] for column in kept), "target"])
    return replace(table, data=data, origin=rows if table.origin is None else table.origin[rows])

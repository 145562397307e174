"""From a wide or long table to series: which rows are data, and which columns are times, ids and values."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tsfoundry.hub.errors import InputError

from ..frequency import parse_freq
from ..series import Series
from .across import dates_in_header, melted, numbered_steps, unfolded
from .cells import COUNTER_NAMES, is_key_name, is_total, kind
from .dates import DAY, HOUR, NO_TIME
from .grid import to_series
from .keys import find_id_columns, natural, read_ids
from .numbers import read_values
from .options import ReadOptions
from .table import Table, encoded, is_numeric, leave_out, listed
from .times import Times, calendar_columns, in_zone, read_times

_FOOTER_ROWS = 50


def from_table(table: Table, name: str, options: ReadOptions) -> list[Series]:
    """A wide table is one series, called `name`. The series of a long one come in the order of their ids."""
    if table.first_line is not None:
        table = _without_empty_rows(table)
    if not len(table):
        raise InputError("the table has no rows of data.")
    if dates := dates_in_header(table, options):
        table = melted(table if table.first_line is None else _without_footer(table), dates)
        options = options.model_copy(update={"time_column": "timestamp"})
    times = read_times(table, options)
    if times is not None:
        table, times = unfolded(*_without_undated_rows(table, times), options)
    elif table.first_line is not None:
        table = _without_footer(table)
    across = None if times is not None else numbered_steps(table, options)
    if across is not None:
        table = across

    targets = [table.find(name) for name in options.target_columns]
    taken = {*targets, *(times.columns if times else ())}
    repeats = [column for column in (calendar_columns(table, times) if times else ()) if column not in taken]
    leave_out(table.left_out, len(repeats), "calendar column", listed([table.names[column] for column in repeats]))
    free = sorted(set(range(len(table.names))).difference(taken, repeats))
    free = _without_bookkeeping(table, free)
    keys = [table.find(name) for name in options.id_columns] or find_id_columns(
        table, free, times.wall if times else None
    )
    targets = _choose_targets(table, [column for column in free if column not in keys], targets)

    values = read_values(table, targets, options)
    if times is None and table.first_line is not None and _ends_in_sums(values):
        table = table.without(np.arange(len(table)) == len(table) - 1, "row", "of totals or notes")
        values = [column[:-1] for column in values]
    series, ids = read_ids(table, keys, name)
    if times is None:
        steps = pd.Series(series).groupby(series).cumcount().to_numpy() if keys else np.arange(len(table))
        times = Times(steps, (), dated=False)
    elif options.timezone and times.dated:
        times = in_zone(table, times, series, options.timezone)
    elif times.offset is not None and not times.offset.any():
        _refuse_local_midnights(table, times)
    names = _distinct([table.names[column] for column in targets])
    found = to_series(table, times, series, ids, values, names, options)
    if across is not None:  # empty cells after a short row's end only square the table
        found = [replace(each, target=each.target[:, : _last_observed(each) + 1]) for each in found]
    return sorted(found, key=lambda series: natural(series.item_id))


def _last_observed(series: Series) -> int:
    return int(np.flatnonzero(np.isfinite(series.target).any(0)).max(initial=0))


def _refuse_local_midnights(table: Table, times: Times) -> None:
    """East of Greenwich a day begins on the UTC date before, so such dates would land a day or a month early."""
    days, clocks = np.divmod(np.unique(times.wall[:100_000]), DAY)
    daily = len(days) > 1 and np.diff(days).all() and np.ptp(clocks) <= HOUR
    # Days that follow summer time this close to midnight are settled: the grid takes them to the nearest one.
    settled = np.ptp(clocks) == HOUR and clocks.min() >= 22 * HOUR and (np.diff(days) == 1).all()
    if daily and not settled and clocks.min() > 12 * HOUR and not (clocks % (HOUR // 4)).any():
        fault = "could be midnight of the next day in a local zone. Give that --timezone, or --timezone UTC."
        raise table.fault(0, times.columns[0], fault)


def _without_empty_rows(table: Table) -> Table:
    empty = np.ones(len(table), bool)
    for column in sorted(table.data.columns, key=lambda column: not is_numeric(column)):
        if column.type == pa.string():
            empty &= np.asarray(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
        elif pa.types.is_dictionary(column.type):
            codes, texts = encoded(column)
            empty &= np.asarray(pc.equal(pc.utf8_trim_whitespace(texts), ""))[codes]
        else:
            empty &= np.asarray(column.is_null()) if column.null_count else False
        if not empty.any():
            return table
    if table.data.num_columns == 1:  # there, an empty row among the others is how a missing value is saved
        empty = np.logical_and.accumulate(empty[::-1])[::-1]
    return table.without(empty, "empty row")


def _is_remark(table: Table, row: int | np.intp) -> bool:
    """Whether a row is a total, a note, or the header again."""
    cells = table.cells(row)
    words = not any(kind(cell) in ("number", "date") for cell in cells)
    return words or any(map(is_total, cells)) or cells == table.headers


def _is_other_header(table: Table, row: int | np.intp) -> bool:
    cells = table.cells(row)
    named = all(kind(cell) == "text" for cell, usual in zip(cells, table.kinds, strict=True) if usual != "blank")
    return named and [cell.strip() for cell in cells] != [name.strip() for name in table.headers]


def _without_undated_rows(table: Table, times: Times) -> tuple[Table, Times]:
    if times.wall.min() != NO_TIME:
        return table, times
    undated = times.wall == NO_TIME
    last = len(table) - undated[::-1].argmin()
    for row in np.flatnonzero(undated):
        if row < last and not undated.all() and _is_other_header(table, row):
            raise InputError(f"{table.where(row)} begins a second table. Give each table its own file.")
        if undated.all() or not _is_remark(table, row):
            fault = "is not a date or time. Mend it, give --date-format, or choose another --time-column (or none)."
            raise table.fault(row, times.columns[0], fault)
    return table.without(undated, "row", "of totals or notes"), times.take(~undated)


def _without_footer(table: Table) -> Table:
    footer = np.zeros(len(table), bool)
    for row in range(len(table) - 1, max(len(table) - _FOOTER_ROWS, 0), -1):
        kinds = [kind(cell) for cell in table.cells(row)]
        unusual = any(found == "text" != usual for found, usual in zip(kinds, table.kinds, strict=True))
        if not (_is_remark(table, row) and (unusual or _is_only_label(table, row))):
            break
        footer[row] = True
    return table.without(footer, "row", "of totals or notes")


def _ends_in_sums(values: list[NDArray[np.float32]]) -> bool:
    """Whether the last row is a total without a label. Sparse counts can add up by chance, so they are not asked."""
    return all(
        np.count_nonzero(column[:-1] > 0) > 10 and np.isclose(np.nansum(column[:-1], dtype=float), column[-1], 1e-5, 0)
        for column in values
    )


def _is_only_label(table: Table, row: int) -> bool:
    """Whether a row has a text that no other row has, unlike a row of a series that happens to be called Total."""
    texts = [(column, cell) for column, cell in enumerate(table.cells(row)) if kind(cell) == "text"]
    return any(
        pc.sum(pc.equal(table.data.column(column).cast(pa.string()), cell)).as_py() == 1 for column, cell in texts
    )


def _without_bookkeeping(table: Table, free: list[int]) -> list[int]:
    """Set aside columns that number the rows, and one that states the frequency, which the table then has."""
    kept = []
    for column in free:
        data = table.data.column(column)
        if table.roles[column] == "freq" and table.kinds[column] == "text" and len(encoded(data)[1]) == 1:
            with suppress(InputError):
                table.freq = parse_freq(table.cell(0, column))
                continue
        if table.roles[column] in COUNTER_NAMES and _numbers_rows(table, column):
            leave_out(table.left_out, 1, "column", "of row numbers")
        else:
            kept.append(column)
    return kept


def _numbers_rows(table: Table, column: int) -> bool:
    if table.kinds[column] == "blank" or (table.kinds[column] != "number" and table.roles[column] != "id"):
        return False
    texts = encoded(table.data.column(column))[1]
    if table.roles[column] == "id":
        return len(texts) == len(table) > 1
    if not pc.all(pc.match_substring_regex(texts, r"^\s*\d*$")).as_py():
        return False
    numbers: NDArray[np.int64] = np.array([int(text) for text in texts[:1000].to_pylist() if text.strip()])
    rising = np.diff(numbers)
    unnamed_first = column == 0 and table.roles[column] in ("", "unnamed_0") and table.kinds.count("number") > 1
    return unnamed_first or (len(numbers) > 1 and table.kinds.count("number") > 1 and set(rising) in ({1}, {-1}))


def _choose_targets(table: Table, free: list[int], chosen: list[int]) -> list[int]:
    """The columns asked for, or else every numeric one. The rest are counted by reason."""
    reasons: dict[str, list[str]] = {}
    targets = list(chosen)
    for column in free:
        held, name = table.kinds[column], table.names[column]
        if held == "number" and not chosen and not is_key_name(table.headers[column]):
            targets.append(column)
        elif held != "blank" or name:
            reason = {"blank": "empty column", "text": "text column"}.get(held, "other column")
            reasons.setdefault(reason, []).append(name)
    if not targets:
        raise InputError(f"no column holds numbers. The columns are {listed([name[:40] for name in table.names])}.")
    for reason, names in reasons.items():
        leave_out(table.left_out, len(names), reason, listed(names))
    return targets


def _distinct(names: list[str]) -> tuple[str, ...]:
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return tuple(distinct)

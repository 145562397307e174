"""Which columns of a long table tell its series apart."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from .cells import ID_NAMES, is_key_name, unescape
from .dates import Ticks
from .table import Table, encoded

Labels = tuple[NDArray[np.int32], list[str]]

_RARE = 0.02  # a column that tells apart a smaller share of the rows is a remark on a few repeated ones


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key under which T2 comes before T10."""
    return [(len(part), part) if place % 2 else (0, part) for place, part in enumerate(re.split(r"(\d+)", text))]


def labels(table: Table, column: int) -> Labels:
    """Each row's index into a column's texts. Texts that differ in padding or Unicode form alone are one."""
    codes, texts = encoded(table.data.column(column))
    merged, unique = pd.factorize(np.array([unescape(text) for text in texts.to_pylist()], object))
    return (codes if len(unique) == len(texts) else merged.astype(np.int32)[codes]), list(unique)


def find_id_columns(table: Table, free: list[int], ticks: Ticks | None) -> list[int]:
    """Columns named as ids, and the fewest other text columns that it takes to make repeated times unique."""
    named = [column for column in free if table.roles[column] in ID_NAMES]
    if ticks is None:
        return named or [column for column in free if is_key_name(table.headers[column])]
    others = [
        column
        for column in free
        if column not in named
        and not pa.types.is_nested(table.data.column(column).type)
        and (table.kinds[column] == "text" or is_key_name(table.headers[column]))
    ]
    if not others:
        return named
    time, distinct_times = pd.factorize(ticks)
    if len(distinct_times) == len(ticks):
        return named
    codes = {column: labels(table, column)[0] for column in (*named, *others)}

    def distinct(columns: list[int]) -> int:
        if not columns:
            return len(distinct_times)
        key = np.sort(_combined([codes[column] for column in columns]).astype(np.int64) * len(distinct_times) + time)
        return int(np.count_nonzero(key[1:] != key[:-1])) + 1

    chosen = named + [column for column in others if 2 * (codes[column].max() + 1) <= len(table)]
    needed = distinct(chosen)
    for column in sorted(set(chosen) - set(named), key=lambda column: (codes[column].max(), column), reverse=True):
        rest = [other for other in chosen if other != column]
        lost = needed - distinct(rest)
        in_blocks = np.count_nonzero(np.diff(codes[column])) <= codes[column].max()
        if not lost or (lost < _RARE * len(table) and not in_blocks):
            chosen, needed = rest, needed - lost
    return sorted(chosen)


def _combined(columns: list[NDArray[np.int32]]) -> NDArray[np.int32]:
    codes = columns[0]
    for other in columns[1:]:
        codes = pd.factorize(codes.astype(np.int64) * (int(other.max()) + 1) + other)[0].astype(np.int32)
    return codes


def read_ids(table: Table, columns: list[int], default: str) -> Labels:
    """Each row's series, and the series' ids: the texts of the id columns, joined by slashes."""
    if not columns:
        return np.zeros(len(table), np.int32), [default]
    parts = [labels(table, column) for column in columns]
    if len(parts) == 1:
        codes, ids = parts[0]
        blank = codes == ids.index("") if "" in ids else np.False_
        if blank.any() and not blank.all() and not table.cell(blank.argmax(), columns[0]).strip():
            raise table.fault(blank.argmax(), columns[0], "names no series. Fill in the id on every row.")
        return codes, ids
    codes = _combined([part for part, _ in parts])
    rows = np.empty(codes.max() + 1, np.intp)
    rows[codes] = np.arange(len(codes))
    return codes, ["/".join(texts[part[row]] for part, texts in parts) for row in rows]

"""A table on its way to becoming series, which remembers where each row came from."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tsfoundry.hub.errors import InputError, unknown_name

from ..frequency import timestamps
from .cells import Kind, kind, role_name, unescape
from .limits import check_columns, check_values

_SAMPLE_CELLS = 64


def leave_out(left_out: Counter[str], count: int, noun: str, detail: str = "") -> None:
    """Count what is dropped, under a reason that reads well after its number."""
    if count:
        left_out[f"{noun}{'s' * (int(count) != 1)} {detail}".strip()] += int(count)


def listed(names: list[str]) -> str:
    return "(" + ", ".join([*map(repr, names[:4]), *["…"] * (len(names) > 4)]) + ")"


def encoded(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    """Each row's index into the column's distinct texts, and those texts. A null is the empty text."""
    coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    coded = coded.combine_chunks()
    texts = coded.dictionary.cast(pa.string()).fill_null("")
    if coded.null_count:
        return coded.indices.cast(pa.int32()).fill_null(len(texts)).to_numpy(), pa.concat_arrays(
            [texts, pa.array([""])]
        )
    return coded.indices.cast(pa.int32()).to_numpy(), texts


def is_numeric(column: pa.ChunkedArray) -> bool:
    return bool(
        pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    )


@dataclass
class Table:
    """`first_line` is the line of a file that holds row 0, and None where the source has no lines."""

    data: pa.Table
    first_line: int | None = None
    delimiter: str = ""
    freq: str | None = None
    left_out: Counter[str] = field(default_factory=Counter)
    origin: NDArray[np.intp] | None = None

    def __post_init__(self) -> None:
        check_columns(self.data.num_columns)
        check_values(self.data.num_columns * len(self))

    def __len__(self) -> int:
        return int(self.data.num_rows)

    @cached_property
    def headers(self) -> list[str]:
        """The column names as they were written. Arrow builds its list anew each time."""
        return list(self.data.column_names)

    @cached_property
    def names(self) -> list[str]:
        return [unescape(name, header=True) for name in self.headers]

    @cached_property
    def roles(self) -> list[str]:
        return [role_name(name) for name in self.headers]

    @cached_property
    def kinds(self) -> list[Kind]:
        """What most cells of each column hold."""
        return [_column_kind(column) for column in self.data.columns]

    def find(self, name: str) -> int:
        for names, wanted in ((self.names, name), (self.roles, role_name(name))):
            if wanted in names:
                return names.index(wanted)
        raise unknown_name("column", name, self.names[:50])

    def where(self, row: int | np.integer[Any]) -> str:
        row = row if self.origin is None else self.origin[row]
        return f"row {row + 1}" if self.first_line is None else f"line {row + self.first_line}"

    def cell(self, row: int | np.integer[Any], column: int) -> str:
        cell = self.data.column(column).slice(int(row), 1)
        text = str(cell.cast(pa.string())[0].as_py() or "")
        return re.sub(r"( 00:00:00)?\.0+$", "", text) if pa.types.is_timestamp(cell.type) else text

    def cells(self, row: int | np.integer[Any]) -> list[str]:
        return [self.cell(row, column) for column in range(self.data.num_columns)]

    def fault(self, row: int | np.integer[Any], column: int, what: str) -> InputError:
        return InputError(f"{self.where(row)}, column {self.names[column]!r}: {self.cell(row, column)[:60]!r} {what}")

    def without(self, rows: NDArray[np.bool_], noun: str, detail: str = "") -> "Table":
        if not rows.any():
            return self
        leave_out(self.left_out, int(rows.sum()), noun, detail)
        origin = np.flatnonzero(~rows) if self.origin is None else self.origin[~rows]
        return replace(self, data=self.data.filter(~rows), origin=origin)


def _column_kind(column: pa.ChunkedArray) -> Kind:
    if column.null_count == len(column):
        return "blank"
    if is_numeric(column):
        return "number"
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type) or pa.types.is_duration(column.type):
        return "date"
    if pa.types.is_time(column.type):
        return "clock"
    if not (pa.types.is_string(column.type) or pa.types.is_dictionary(column.type)):
        return "text"
    rows = np.unique(np.linspace(0, len(column) - 1, _SAMPLE_CELLS).astype(int))
    kinds = Counter(kind(column[row].as_py() or "") for row in rows.tolist())
    if kinds.keys() == {"blank"}:  # a sparse column
        cells = [str(cell or "") for cell in pc.unique(column)[: 4 * _SAMPLE_CELLS].to_pylist()]
        kinds = Counter("number" if cells == ["nan"] else kind(cell) for cell in cells)
    ranked: tuple[Kind, ...] = ("date", "clock", "number", "text")
    return max(ranked, key=kinds.__getitem__) if kinds.keys() - {"blank"} else "blank"


def joined(parts: list[Table]) -> Table:
    """Tables with the same columns, one below another. A column whose type differs between them becomes text."""
    if len(parts) == 1:
        return parts[0]
    columns = []
    for pieces in zip(*(part.data.columns for part in parts), strict=True):
        common = pieces[0].type if len({piece.type for piece in pieces}) == 1 else pa.string()
        columns.append(pa.chunked_array([chunk for piece in pieces for chunk in piece.cast(common).chunks], common))
    left_out = sum((part.left_out for part in parts), Counter[str]())
    return replace(parts[0], data=pa.table(columns, parts[0].headers), first_line=None, left_out=left_out, origin=None)


def from_arrow(data: pa.Table) -> Table:
    if data.schema.pandas_metadata:  # it may hold an index or periods, which only pandas can restore
        return from_frame(data.to_pandas())
    return Table(pa.table(list(map(_plain, data.columns)), names=data.column_names))


def _plain(column: Any) -> Any:
    """One type for text, and categories only of text."""
    if pa.types.is_dictionary(column.type) and column.type.value_type != pa.string():
        column = column.cast(column.type.value_type)
    return column.cast(pa.string()) if column.type in (pa.large_string(), pa.string_view()) else column


def from_frame(frame: pd.DataFrame) -> Table:
    """The index counts as columns, unless it merely numbers the rows."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    levels = [level for level in levels if level.name is not None or not pd.api.types.is_integer_dtype(level)]
    levels = [level for level in levels if level.name is None or level.name not in frame.columns]
    names = [str(level.name or "") for level in levels]
    names += [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    columns, freq = [], None
    for values in [*levels, *(column for _, column in frame.items())]:
        if values.dtype == object and pd.api.types.infer_dtype(values) == "period":
            values = pd.PeriodIndex(values)
        if isinstance(values.dtype, pd.PeriodDtype):
            periods = pd.PeriodIndex(values)
            values, freq = timestamps(periods, exact=True), periods.freqstr
        columns.append(_arrow_column(values))
    return Table(pa.table(columns, names=names), freq=freq)


def _arrow_column(values: Any) -> pa.Array:
    with suppress(pa.ArrowException, OverflowError):  # cells of mixed types
        column = _plain(pa.array(values, from_pandas=True))
        if not isinstance(column.type, pa.BaseExtensionType):  # such as the intervals of `pd.cut`
            return column
    return pa.array([None if pd.isna(cell) is True else str(cell) for cell in values], pa.string())

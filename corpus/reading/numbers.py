"""Columns of numbers, however they are spelt, as float32."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .cells import MISSING, SYMBOLS, kind
from .options import ReadOptions
from .table import Table, encoded, is_numeric, leave_out

_REWRITES = (
    (rf" ?{SYMBOLS} ?|^\+", ""),
    ("−", "-"),
    (r"^\((.*)\)$|^([^-]+)-$", r"-\1\2"),  # as accountants write negatives
    (r"(\d)[ '’](\d\d\d)", r"\1\2"),
    (r"(\d)[ '’](\d\d\d)", r"\1\2"),  # the first pass skips every other group
    ("∞", "inf"),
)
_OTHER = {".": ",", ",": "."}


def _pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d?\d?([{_OTHER[mark]}]\d\d\d?)*[{_OTHER[mark]}]\d\d\d)"
    return rf"^-?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$"


@dataclass(frozen=True)
class _Spelt:
    """A column's distinct texts, null where missing, and which of them each decimal mark can read."""

    codes: NDArray[np.int32]
    texts: pa.Array
    fits: dict[str, NDArray[np.bool_]]

    @classmethod
    def of(cls, column: pa.ChunkedArray, missing: Sequence[str]) -> "_Spelt":
        codes, texts = encoded(column)
        texts = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC")))
        absent = pc.is_in(texts, pa.array([*MISSING, *(text.strip().lower() for text in missing)]))
        texts = pc.if_else(absent, None, texts)
        if pc.any(pc.match_substring_regex(texts, r"[^-\d.,e]|-$")).as_py():
            for pattern, replacement in _REWRITES:
                texts = pc.replace_substring_regex(texts, pattern, replacement)
        fits = {mark: np.asarray(pc.match_substring_regex(texts, _pattern(mark)).fill_null(True)) for mark in _OTHER}
        return cls(codes, texts, fits)

    def proven_mark(self) -> str | None:
        """The mark that reads more of the column than the other does."""
        point, comma = (int(self.fits[mark].sum()) for mark in ".,")
        return None if point == comma else ".,"[comma > point]

    def first_row(self, chosen: NDArray[np.bool_]) -> int | None:
        rows = chosen[self.codes] if chosen.any() else chosen
        return int(rows.argmax()) if rows.any() else None

    def values(self, mark: str) -> NDArray[np.float64]:
        texts = pc.if_else(self.fits[mark], self.texts, None)
        plain = pc.replace_substring(pc.replace_substring(texts, _OTHER[mark], ""), mark, ".")
        return np.asarray(plain.cast(pa.float64()).to_numpy(zero_copy_only=False)[self.codes])


def read_numbers(table: Table, columns: Sequence[int], options: ReadOptions) -> list[NDArray[np.floating]]:
    """Each column as floats, NaN where missing. One that leaves its decimal mark open follows the others."""
    spelt = {
        column: _Spelt.of(table.data.column(column), options.missing)
        for column in columns
        if not _is_typed(table.data.column(column))
    }
    proven = {column: texts.proven_mark() for column, texts in spelt.items()}
    marks = set(proven.values()) - {None}
    if not marks and any(_has_fractions(table.data.column(column)) for column in columns if spelt):
        marks = {"."}
    shared = marks.pop() if len(marks) == 1 else None
    arrays: list[NDArray[np.floating]] = []
    for column in columns:
        if column in spelt:
            arrays.append(_convert(table, column, spelt[column], options.decimal or proven[column] or shared))
        else:
            data = table.data.column(column)
            arrays.append((data if data.type == pa.float32() else data.cast(pa.float64(), safe=False)).to_numpy())
    return arrays


def _is_typed(column: pa.ChunkedArray) -> bool:
    return is_numeric(column) or column.type in (pa.bool_(), pa.null())


def _has_fractions(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_floating(column.type) and pc.any(pc.not_equal(pc.floor(column), column)).as_py())


def _convert(table: Table, column: int, spelt: _Spelt, mark: str | None) -> NDArray[np.float64]:
    if mark is None:
        # Without other evidence a point is a decimal mark, except in the dialects of those who write 987 and 1.234.
        bare = pc.any(pc.match_substring_regex(spelt.texts, r"^\d+$")).as_py()
        marks = "[.,]" if table.delimiter == ";" or (table.delimiter == "\t" and bare) else ","
        doubtful = pc.match_substring_regex(spelt.texts, marks).fill_null(False)
        if (row := spelt.first_row(np.asarray(doubtful) & spelt.fits["."] & spelt.fits[","])) is not None:
            raise table.fault(row, column, "may have a decimal mark or a thousands mark. Give --decimal '.' or ','.")
        mark = "."
    if (row := spelt.first_row(~spelt.fits[mark])) is not None:
        if kind(table.cell(row, column)) == "number":
            raise table.fault(
                row, column, f"is not a number with the decimal mark {mark!r}. Mend it, or set --decimal."
            )
        raise table.fault(row, column, "is not a number. Mend it, or name it with --missing.")
    return spelt.values(mark)


def read_values(table: Table, columns: Sequence[int], options: ReadOptions) -> list[NDArray[np.float32]]:
    """Each column as float32, with NaN for infinities and for the numbers that the user calls missing."""
    arrays = []
    for column, numbers in zip(columns, read_numbers(table, columns, options), strict=True):
        with np.errstate(over="ignore"):
            values = without_sentinels(numbers, options).astype(np.float32, copy=False)
        if (infinite := np.isinf(values)).any():
            if (huge := infinite & np.isfinite(numbers)).any():
                raise table.fault(huge.argmax(), column, "is beyond float32. Rescale it, or name it with --missing.")
            leave_out(table.left_out, int(infinite.sum()), "infinite value")
            values = np.where(infinite, np.float32("nan"), values)
        arrays.append(values)
    return arrays


def without_sentinels(values: NDArray[np.floating], options: ReadOptions) -> NDArray[np.floating]:
    for text in options.missing:
        with suppress(ValueError):
            values = np.where(values == float(text), np.nan, values)
    return values

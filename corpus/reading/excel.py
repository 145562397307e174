"""Excel workbooks. Cells become text, and then go the way of a CSV file's."""

import warnings
import zipfile
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from tsfoundry.hub.errors import InputError, unknown_name

from .delimited import framed
from .header import HEAD_ROWS, find_header
from .limits import check_bytes, check_values
from .options import ReadOptions
from .table import Table, leave_out, listed


def read_workbook(path: Path, options: ReadOptions) -> Table:
    import openpyxl  # slow to import, and seldom needed

    with zipfile.ZipFile(path) as archive:
        check_bytes(sum(member.file_size for member in archive.infolist()))
    with warnings.catch_warnings(action="ignore", category=UserWarning), path.open("rb") as file:  # about styles
        sheets = {
            sheet.title: sheet for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        }
        for sheet in sheets.values():
            sheet.reset_dimensions()  # some programs record them wrongly
        name = options.sheet or _only_sheet(sheets)
        if name not in sheets:
            raise unknown_name("sheet", name, sheets)
        rows = _rows(sheets[name])
    width = max(map(len, rows), default=0)
    check_values(width * len(rows))
    header = find_header([row + [""] * (width - len(row)) for row in rows[:HEAD_ROWS]])
    columns = list(zip_longest([""] * width, *rows[header.start :], fillvalue=""))
    data = pa.table([pa.array(cells[1:], pa.string()) for cells in columns], names=[""] * width)
    table = framed(data, header, header.start + 1)
    others = [other for other in sheets if other != name]
    leave_out(table.left_out, len(others), "other sheet", listed(others))
    return table


def _only_sheet(sheets: dict[str, Any]) -> str:
    """The sheet with data, beside any that hold notes or are hidden."""
    shown = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"]
    tables = []
    for name in shown:
        rows = _rows(sheets[name], HEAD_ROWS)
        header = find_header(rows)
        if "number" in header.kinds and len(rows) - header.start > 2:
            tables.append(name)
    if len(tables) > 1:
        raise InputError(f"several sheets hold data {listed(tables)}. Choose one with --sheet.")
    return (tables or shown or list(sheets))[0]


def _rows(sheet: Any, limit: int | None = None) -> list[list[str]]:
    return [_texts(row) for row in sheet.iter_rows(max_row=limit, values_only=True)]


def _texts(row: Iterable[object]) -> list[str]:
    # An exponent keeps the number 1.234 apart from the text "1.234", which may be a thousand and more.
    texts = [
        "" if cell is None else f"{cell}e0" if isinstance(cell, float) and "e" not in str(cell) else str(cell)
        for cell in row
    ]
    while texts and not texts[-1]:
        texts.pop()
    return texts

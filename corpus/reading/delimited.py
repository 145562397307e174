"""CSV and its kin, from UTF-8 bytes to a table."""

import csv
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tsfoundry.hub.errors import InputError

from .cells import is_key_name, kind, role_name
from .header import HEAD_ROWS, Header, Row, find_header
from .limits import check_columns
from .options import ReadOptions
from .table import Table, leave_out

_HEAD_BYTES = 2**17
_MAX_LINE_BYTES = 2**23
_LINE_END = re.compile(rb"\r\n?|\n")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
_PLAIN_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan|NaN")
_NULLS = ("NA", "N/A", "n/a", "null", "NULL", "None", "#N/A", "-", "?")
_CATEGORY = pa.dictionary(pa.int32(), pa.string())


def read_delimited(content: pa.Buffer, options: ReadOptions) -> Table:
    lines = _head(content)
    delimiter, rows, ends, header = _dialect(lines)
    if not header.names:
        raise InputError("the file is empty.")
    skipped_lines = ends[header.start - 1] if header.start else 0
    body = content.slice(min(sum(len(line.encode()) for line in lines[:skipped_lines]), content.size))
    sample = rows[header.start :]
    if not sample:
        raise InputError("the file has a header and no rows of data.")
    width = max(len(header.names), *map(len, sample))
    check_columns(width)
    data = _parse(body, delimiter, _column_types(header, sample, width, delimiter, options), skipped_lines)
    return framed(data, header, skipped_lines + 1, delimiter)


def framed(data: pa.Table, header: Header, first_line: int, delimiter: str = "") -> Table:
    """Put the header's names on the rows below it."""
    names = header.names + [""] * (data.num_columns - len(header.names))
    table = Table(data.rename_columns(names), first_line, delimiter)
    for column in range(len(header.names), data.num_columns):
        filled = pc.not_equal(pc.utf8_trim_whitespace(data.column(column).cast(pa.string())), "")
        if (row := pc.index(filled, True).as_py()) >= 0:
            raise _too_many_fields(table.where(row), delimiter)
    leave_out(table.left_out, header.skipped, "row", "of text above the data")
    return table


def _too_many_fields(where: str, delimiter: str) -> InputError:
    return InputError(f"{where} has more fields than the header. Put quotes around values that hold {delimiter!r}.")


def _head(content: pa.Buffer) -> list[str]:
    """The first lines with their ends: fewer where they are long, but enough to see past a title."""
    lines: list[str] = []
    view, start = memoryview(content), 0
    for end in islice(_LINE_END.finditer(view), HEAD_ROWS):
        lines.append(_line(view[start : end.end()]))
        start = end.end()
        if start > _HEAD_BYTES and len(lines) >= 12:
            return lines
    if len(lines) < HEAD_ROWS and start < content.size:
        lines.append(_line(view[start:]))
    return lines


def _line(content: memoryview) -> str:
    if len(content) > _MAX_LINE_BYTES:
        raise InputError(f"a line is longer than the limit of {_MAX_LINE_BYTES // 2**20} MiB. Is this a table?")
    line = str(content, "utf-8")
    check_columns(line.count("\t") or line.count(";") or line.count(","))
    return line


def _dialect(lines: list[str]) -> tuple[str, list[Row], list[int], Header]:
    """The delimiter that makes the most sense of the lines, their rows, the line each row ends on, and the header."""
    text = "".join(lines)
    present = [delimiter for delimiter in "\t;,|" if delimiter in text]
    if re.match(r'"?sep=.', text):  # Excel's hint
        present, lines = [text.partition("=")[2][0]], ["\n", *lines[1:]]
    readings = []
    # A delimiter that is absent reads one column, whose commas may be decimal marks.
    for delimiter in [*present, "\x1f"] if present else ["\x1f", " "]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows: list[Row] = []
        ends = []
        with suppress(csv.Error):  # an overlong field: the delimiter is wrong, or the parser will say what is
            for row in reader:
                rows.append(row)
                ends.append(reader.line_num)
        header = find_header(rows)
        digits = sum(
            sum(map(str.isdigit, cell)) for row in rows[-20:] for cell in row if kind(cell) in ("number", "date")
        )
        fits, splits = header.found and len(header.names) >= len(header.kinds) - 1, len(header.kinds) > 1
        readings.append(((fits and splits and digits > 0, digits, fits, splits), (delimiter, rows, ends, header)))
    return max(readings, key=lambda reading: reading[0])[1]


def _column_types(
    header: Header, sample: Sequence[Row], width: int, delimiter: str, options: ReadOptions
) -> list[pa.DataType]:
    """Let Arrow convert the columns whose first cells can be read in one way only. The others stay text."""
    columns = [[row[column] for row in sample if column < len(row) and row[column]] for column in range(width)]
    numbers = [cell for cells in columns for cell in cells if kind(cell) == "number"]
    point = options.decimal != "," and not any("," in cell for cell in numbers)
    if delimiter in ";\t" and not options.decimal:  # where 1.234 may well be a thousand and more
        point = point and any(re.search(r"\.(\d\d?|\d{4,})$", cell) for cell in numbers)
    keys = {role_name(name) for name in options.id_columns}
    types = []
    for cells, name in zip(columns, [*header.names, *[""] * width], strict=False):
        if is_key_name(name) or role_name(name) in keys or (cells and all(kind(cell) == "text" for cell in cells)):
            types.append(_CATEGORY)
        elif cells and not options.date_format and all(map(_ISO_TIME.fullmatch, cells)):
            types.append(pa.timestamp("us"))
        elif cells and options.date_format and all(cell.isdigit() for cell in cells):  # 01022024 keeps its zero
            types.append(pa.string())
        elif cells and point and all(_PLAIN_NUMBER.fullmatch(cell) or cell in _NULLS for cell in cells):
            types.append(pa.float64())
        else:
            types.append(pa.string())
    return types


def _parse(body: pa.Buffer, delimiter: str, types: list[pa.DataType], skipped_lines: int) -> pa.Table:
    """Try the fastest way first: Arrow with types, Arrow with text, and pandas, which also takes short rows."""
    names = [str(column) for column in range(len(types))]
    content = np.frombuffer(body, np.uint8)
    quoted = any((content[at : at + 2**20] == ord('"')).any() for at in range(0, len(content), 2**20))
    spaced = quoted and re.search(re.escape(delimiter).encode() + b' +"', bytes(content[:_HEAD_BYTES]))
    # In a table of nothing but numbers, a row of NA is a step, which nulls would make look like an empty row.
    nulls = ["", *_NULLS] if pa.timestamp("us") in types or _CATEGORY in types else [""]
    for attempt in () if spaced else (types, [pa.string()] * len(types)):
        with suppress(pa.ArrowInvalid):
            data = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**22, min(2000 * len(names), 2**26))),
                pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict(zip(names, attempt, strict=True)), null_values=nulls),
            )
            # Arrow lets a quote that is never closed swallow the rest of the file.
            if not (quoted and data.num_rows and "\n" in str(data.column(len(names) - 1)[-1].cast(pa.string()))):
                return data
    # The first row sets the width for pandas, so it is given a full one.
    text = io.BytesIO(delimiter.join(names).encode() + b"\n" + body.to_pybytes())
    try:
        frame = pd.read_csv(
            text, sep=delimiter, header=None, dtype=str, na_filter=False, skip_blank_lines=False, skipinitialspace=True
        )
    except pd.errors.ParserError as error:
        number = int(found[1]) + skipped_lines if (found := re.search(r"(?:line|row) (\d+)", str(error))) else 0
        if "EOF inside string" in str(error):
            raise InputError(f"a quote on line {number} is never closed.") from None
        raise _too_many_fields(f"line {number - 1}", delimiter) from None
    return pa.table([pa.array(column, pa.string()) for _, column in frame[1:].items()], names=names)

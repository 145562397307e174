"""Opening one file, by its suffix."""

import io
import json
import lzma
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tsfoundry.hub.errors import InputError

from .cells import kind
from .delimited import read_delimited
from .excel import read_workbook
from .limits import check_bytes, check_values
from .monash import tsf_records
from .options import ReadOptions

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": None, ".zip": None}
_JSON = (".json", ".jsonl", ".ndjson")
_ARROW = (".arrow", ".feather", ".ipc")
_PARQUET = (".parquet", ".pq")
_EXCEL = (".xlsx", ".xlsm")
_REFUSED = (".xls", ".xlsb", ".ods", ".numbers", ".npz", ".pkl", ".pickle", ".h5", ".hdf5", ".pt", ".tar", ".pdf")
_CHUNK = 2**24
_KEPT_CHUNKS = 16

DATA_SUFFIXES = (".csv", ".tsv", ".tsf", ".npy", *_JSON, *_ARROW, *_PARQUET, *_EXCEL)


def split_name(path: Path) -> tuple[str, str]:
    """A file's name without the suffixes of its format and compression, and that of its format, in lower case."""
    packed = path.suffix.lower() in _COMPRESSIONS
    inner = Path(path.stem) if packed else path
    if inner.suffix.lower() in (*DATA_SUFFIXES, *_REFUSED, ".txt", ".dat"):
        return inner.stem, inner.suffix.lower()
    return inner.name, ".csv" if packed else ""


def load(path: Path, options: ReadOptions) -> Any:
    """A file's content: a `Table`, an Arrow table, an array or a list of records."""
    suffix = split_name(path)[1]
    if path.is_file() and not path.stat().st_size:
        raise InputError("the file is empty.")
    check_bytes(path.stat().st_size)
    if suffix in _REFUSED:
        raise InputError(f"{suffix} files are not read. Save it as CSV, .xlsx, Parquet or .npy.")
    try:
        if suffix in _PARQUET:
            return _read_parquet(path)
        if suffix in _ARROW:
            content = pa.memory_map(str(path)).read_buffer()
            return (pa.ipc.open_file if content[:6].to_pybytes() == b"ARROW1" else pa.ipc.open_stream)(
                content
            ).read_all()
        if suffix in _EXCEL:
            return read_workbook(path, options)
        if suffix == ".npy":
            return np.lib.format.open_memmap(path, mode="r")
        content = _read_text(path, options.encoding)
        if suffix == ".tsf":
            return list(tsf_records(content.to_pybytes().decode()))
        return _read_json(content.to_pybytes().decode(), path) if suffix in _JSON else read_delimited(content, options)
    except UnicodeError:
        raise InputError(
            f"it is not {options.encoding} text. Save it as UTF-8, or give --encoding (such as cp1252 or utf-16)."
        ) from None
    except (InputError, PermissionError):
        raise
    except (OSError, ValueError, EOFError, KeyError, SyntaxError, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(
            f"it is damaged, or not a {path.suffix} file ({' '.join(str(error).split())[:200]})."
        ) from None


def _read_parquet(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        check_values(sum(group.column(index).num_values for group in groups for index in range(group.num_columns)))
        return file.read()


@contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if len(members) != 1:
                raise InputError(f"the archive holds {len(members)} files. Unpack it, and give a file or the folder.")
            yield archive.open(members[0])
    elif suffix == ".xz":
        with lzma.open(path) as stream:
            yield stream
    else:
        with path.open("rb") as file:
            yield pa.input_stream(file, _COMPRESSIONS[suffix]) if suffix in _COMPRESSIONS else file


def _read_text(path: Path, encoding: str) -> pa.Buffer:
    """The file as UTF-8, without a byte-order mark."""
    plain = path.is_file() and path.suffix.lower() not in _COMPRESSIONS
    content = pa.memory_map(str(path)).read_buffer() if plain else _read_unpacked(path)
    if encoding != "utf-8":
        content = pa.py_buffer(str(content, encoding).encode())
    return content[3:] if content[:3].to_pybytes() == "\ufeff".encode() else content


def _read_unpacked(path: Path) -> pa.Buffer:
    """A large archive is measured before it is kept, so that one past the limit costs little memory."""
    chunks: list[bytes] = []
    size = 0
    with _unpacked(path) as stream:
        while chunk := stream.read(_CHUNK):
            check_bytes(size := size + len(chunk))
            if len(chunks) < _KEPT_CHUNKS or not path.is_file():  # a pipe cannot be read twice
                chunks.append(chunk)
    if size == sum(map(len, chunks)):
        return pa.py_buffer(b"".join(chunks))
    with _unpacked(path) as stream:
        return pa.py_buffer(stream.read(size))


def _keyed_by_row(content: Any) -> bool:
    """Whether an object maps times or row numbers to named values, as pandas' `orient="index"` writes it."""
    if not (isinstance(content, dict) and content and all(isinstance(row, dict) for row in content.values())):
        return False
    return all(kind(key) in ("date", "number") for key in content) and "text" in map(kind, next(iter(content.values())))


def _read_json(text: str, path: Path) -> list[Any]:
    """JSON Lines, or one array of objects. GluonTS keeps their frequency in a `metadata.json` nearby."""
    try:
        content = json.loads(text)
        records = content if isinstance(content, list) else [content]
    except json.JSONDecodeError:
        records = []
        for number, line in enumerate(io.StringIO(text, newline=None), 1):
            try:
                records += [json.loads(line)] if line.strip() else []
            except json.JSONDecodeError as error:
                raise InputError(f"line {number} is not valid JSON ({error.msg}).") from None
    if len(records) == 1 and _keyed_by_row(records[0]):
        records = [
            {"timestamp" if kind(key) == "date" or len(key) > 9 else "step": key} | row
            for key, row in records[0].items()
        ]
    beside = [path.parent, *([path.parent.parent] if path.parent.name in ("train", "test") else [])]
    for file in (folder / "metadata.json" for folder in beside):
        if file.is_file() and isinstance(metadata := json.loads(file.read_bytes()), dict) and "freq" in metadata:
            return [{"freq": metadata["freq"]} | record if "start" in record else record for record in records]
    return records

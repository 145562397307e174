"""The one reader: users' files, tables and arrays in, a `Panel` out."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.settings import validate

from ..frequency import parse_freq, placeholder_start
from ..series import Batch, Panel, Series, default_variate_names
from .arrays import as_float32, from_arrays
from .options import ReadOptions

__all__ = ["ReadOptions", "data_files", "read_series", "source_name"]


def source_name(path: str | Path) -> str:
    """The name of a file or folder, without its parents and suffixes."""
    return Path(path).resolve().name.partition(".")[0]


def data_files(path: str | Path) -> list[Path]:
    """The sources in a folder, each to be read on its own. A file, or a saved dataset, is its own only source."""
    path = Path(path)
    if not path.is_dir() or (path / "state.json").is_file():
        return [path]
    return sorted(file for file in path.iterdir() if file.suffix in (".csv", ".gz", ".parquet"))


def read_series(source: Any, **options: Any) -> Panel:
    """Read real series. `options` are the fields of `ReadOptions`."""
    settings = validate(ReadOptions, options, "read_series")
    if isinstance(source, Panel):
        return source
    if isinstance(source, Batch) or (isinstance(source, Sequence) and source and isinstance(source[0], Series)):
        return Panel("series", list(source))
    name = source_name(source) if isinstance(source, str | Path) else "array"
    try:
        if isinstance(source, str | Path):
            path = Path(source)
            if not path.exists():
                raise InputError("no such file or folder.")
            if path.is_dir():
                files = sorted(path.glob("*.arrow"))
                source = pa.concat_tables(pa.ipc.open_stream(file).read_all() for file in files).to_pandas()
            else:
                source = pq.read_table(path).to_pandas() if path.suffix == ".parquet" else pd.read_csv(path)
        if isinstance(source, pd.DataFrame):
            return Panel(name, _from_frame(source, name), Counter())
        return Panel(name, from_arrays(source, settings))
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def _from_frame(frame: pd.DataFrame, name: str) -> list[Series]:
    if {"start", "freq", "target"} <= set(frame):
        series = []
        for row in frame.to_dict("records"):
            target = np.atleast_2d(as_float32(list(row["target"])))
            names = tuple(row.get("variate_names", default_variate_names(len(target))))
            series.append(Series(row["item_id"], pd.Period(row["start"], parse_freq(row["freq"])), target, names))
        return series
    if isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index()
    numbers = frame.select_dtypes("number")
    if numbers.empty:
        raise InputError("no column holds numbers.")
    start, dated = placeholder_start(), frame.columns[0] not in numbers
    if dated:
        times = pd.DatetimeIndex(frame.iloc[:, 0])
        start = pd.Period(times[0], parse_freq(pd.infer_freq(times)))
    return [Series(name, start, as_float32(numbers.to_numpy().T.copy()), tuple(map(str, numbers)), dated)]

"""Series to a file that `read_series` takes back unchanged."""

import csv
import io
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import require_new_file, staged

from .frequency import PLACEHOLDER_START, step_times, timestamps
from .reading import read_series
from .reading.cells import escape
from .series import Series

_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
_VALUES_PER_CHUNK = 2**21
_LAST_YEAR = 199_999


def check_destination(path: str | Path, overwrite: bool = False) -> None:
    require_new_file(path, _SUFFIXES, overwrite)


def write_series(series: Sequence[Series], path: str | Path, *, overwrite: bool = False) -> None:
    """Write a `Batch` or a `Panel`: as text, a long table; as Parquet, a row for each series, in GIFT-Eval's layout."""
    check_destination(path, overwrite)
    if not len(series):
        raise InputError(f"{path}: there are no series to write.")
    name = Path(path).name.lower()
    with staged(path) as draft:
        if name.endswith(".parquet"):
            _write_parquet(series, draft)
        else:
            with pa.output_stream(draft, "gzip" if name.endswith(".gz") else None) as file:
                _write_text(list(series), file, "\t" if ".tsv" in name[-7:] else ",")


def _chunks(series: Sequence[Series]) -> Iterator[list[Series]]:
    chunk, size = [], 0
    for each in series:
        chunk.append(each)
        if (size := size + each.target.size) >= _VALUES_PER_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _nested(values: pa.Array, lengths: Sequence[int]) -> pa.Array:
    return pa.ListArray.from_arrays(np.cumsum([0, *lengths], dtype=np.int32), values)


@lru_cache(maxsize=4096)
def _start_time(ordinal: int, freq: str) -> np.datetime64:
    return np.datetime64(timestamps(pd.PeriodIndex.from_ordinals([ordinal], freq=freq), exact=True)[0], "us")


def _write_parquet(series: Sequence[Series], path: Path) -> None:
    flat = all(len(each.target) == 1 for each in series)
    batches = []
    for chunk in _chunks(series):
        rows = [row for each in chunk for row in each.target]
        target = _nested(pa.array(np.concatenate(rows)), [len(row) for row in rows])
        starts = [_start_time(each.start.ordinal, each.freq) for each in chunk]
        columns = {
            "item_id": [each.item_id for each in chunk],
            "start": np.array(starts),
            "freq": [each.freq for each in chunk],
            "target": target if flat else _nested(target, [len(each.target) for each in chunk]),
            "variate_names": [each.variate_names for each in chunk],
            "dated": [each.dated for each in chunk],
        }
        batches.append(pa.record_batch(columns))
    pq.write_table(pa.Table.from_batches(batches), path, compression="zstd", use_dictionary=False)


def _write_text(series: list[Series], file: pa.NativeFile, delimiter: str) -> None:
    first = series[0]
    if len({(each.freq, each.variate_names, each.dated) for each in series}) > 1:
        raise InputError("One table holds one frequency and one set of variates. Write Parquet instead.")
    if len({each.item_id for each in series}) < len(series):
        raise InputError("Two series have one item_id, so a table would merge them. Write Parquet instead.")
    stated = {} if _freq_is_evident(series) else {"freq": first.freq}
    keys = ["item_id", "timestamp" if first.dated else "step", *stated]
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter).writerow(
        [*keys, *(escape(name, header=True) for name in first.variate_names)]
    )
    file.write(header.getvalue().removesuffix("\r\n").encode() + b"\n")

    plain = all(each.item_id.replace("_", "").isalnum() for each in series)
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="none" if plain else "needed"
    )
    for chunk in _chunks(series):
        lengths = [each.target.shape[1] for each in chunk]
        ids = pa.array([escape(each.item_id) for each in chunk]).take(np.repeat(np.arange(len(chunk)), lengths))
        times = _times(chunk) if first.dated else pa.array(np.concatenate([np.arange(length) for length in lengths]))
        values = np.concatenate([each.target for each in chunk], axis=1)
        columns = [ids, times, *(pa.repeat(freq, len(ids)) for freq in stated.values()), *map(pa.array, values)]
        pyarrow.csv.write_csv(pa.table(columns, names=[""] * len(columns)), file, options)


def _times(series: list[Series]) -> pa.Array:
    times = step_times(pd.PeriodIndex([each.start for each in series]), [each.target.shape[1] for each in series])
    if series[0].freq.lstrip("0123456789")[0].isupper():  # days, or longer
        times = times.astype("M8[D]")
    if times.max() > np.datetime64(str(_LAST_YEAR)):
        raise InputError(f"The dates pass the year {_LAST_YEAR:,}. Write Parquet, which holds only the start.")
    return pa.array(np.datetime_as_string(times) if times.max() >= np.datetime64("10000") else times)


def _freq_is_evident(series: list[Series]) -> bool:
    """Whether the times alone tell the reader the frequency. One step does not, nor one week's business days."""
    longest = max(series, key=lambda each: each.target.shape[1])
    if not longest.dated:
        return bool(longest.freq == PLACEHOLDER_START.freqstr)
    times = step_times(pd.PeriodIndex([longest.start]), [min(longest.target.shape[1], 64)])
    try:
        [read] = read_series(pd.DataFrame({"timestamp": times, "target": 0.0}))
    except InputError:
        return False
    return bool(read.freq == longest.freq)

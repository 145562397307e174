"""From whatever the user gave to series."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tsfoundry.hub.download import is_hub_id
from tsfoundry.hub.errors import InputError, unknown_name
from tsfoundry.hub.settings import validate

from ..series import Panel, Series
from .arrays import from_arrays
from .folders import files_in, source_name, whole_name
from .formats import load, split_name
from .layout import from_table
from .limits import check_values
from .numbers import without_sentinels
from .options import ReadOptions
from .records import arrow_records, exploded, from_records, has_time_lists, list_columns
from .remote import download_dataset
from .table import Table, from_arrow, from_frame, joined, leave_out, listed


def read_series(source: Any, /, **options: Any) -> Panel:
    """Read real series from a file, a folder, a Hub dataset id, a table, a `datasets.Dataset`, or arrays.

    An array is (time,), (variate, time) or (series, variate, time), and a list of arrays has one for each series.
    `options` are the fields of `ReadOptions`.
    """
    for key in options.keys() - ReadOptions.model_fields.keys():
        raise unknown_name("reading option", key, ReadOptions.model_fields)
    settings = validate(ReadOptions, {key: value for key, value in options.items() if value is not None}, "Reading")
    if isinstance(source, Panel) and not settings.model_fields_set:
        return source
    left_out: Counter[str] = Counter(source.left_out if isinstance(source, Panel) else None)
    is_path = isinstance(source, str | Path)
    unnamed = "table" if hasattr(source, "columns") else "data"
    name = source_name(source) if is_path else source.name if isinstance(source, Panel) else unnamed
    with _blamed_on(str(source) if is_path else name):
        if is_path:
            series = _read_path(source, name, settings, left_out)
        else:
            series = _read_object(_unwrapped(source), name, settings, left_out)
        if not any(each.target.size for each in series):
            raise InputError("it holds no values.")
        if all(np.isnan(each.target).all() for each in series):
            raise InputError("every value is missing.")
    return Panel(name, series, dict(left_out))


@contextmanager
def _blamed_on(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _read_path(source: str | Path, name: str, options: ReadOptions, left_out: Counter[str]) -> list[Series]:
    path = Path(source).expanduser()
    if not str(source):
        raise InputError("the path is empty.")
    if path.is_dir():
        files, others = files_in(path)
        leave_out(left_out, len(others), "other file", listed(others))
    elif path.exists():
        return _read_object(_unwrapped(load(path, options)), name, options, left_out)
    elif is_hub_id(source) and not split_name(path)[1]:
        path, files = download_dataset(path.as_posix(), options)
    else:
        raise InputError("no such file or folder.")

    return _gathered(_contents(path, files, options), options, left_out)


def _contents(folder: Path, files: list[Path], options: ReadOptions) -> Iterator[tuple[str, str, Any]]:
    """For each file, or for all the parts of one table: what messages call it, a label, and its content."""
    for whole, group in groupby((file.relative_to(folder) for file in files), whole_name):
        parts: list[Table] = []
        for file in group:
            with _blamed_on(str(file)):
                content = _unwrapped(load(folder / file, options))
            label = (file.parent / split_name(file)[0]).as_posix()
            if label != whole and isinstance(content, Table):
                parts.append(content)
                check_values(sum(len(part) * len(part.headers) for part in parts))
            else:
                yield str(file), label, content
        for _, alike in groupby(parts, lambda part: part.headers):
            yield f"{whole}*", whole, joined(list(alike))


def _gathered(sources: Iterable[tuple[str, str, Any]], options: ReadOptions, left_out: Counter[str]) -> list[Series]:
    """The series of several sources. Where an id comes twice, every id gets its source's label."""
    labelled, size = [], 0
    for where, label, content in sources:
        with _blamed_on(where):
            found = _read_object(content, label, options, left_out)
        check_values(size := size + sum(series.target.size for series in found))
        labelled += [(label, series) for series in found]
    homes = Counter(item_id for _, item_id in {(label, series.item_id) for label, series in labelled})
    if max(homes.values(), default=1) == 1:
        return [series for _, series in labelled]
    return [replace(series, item_id=f"{label}/{series.item_id}") for label, series in labelled]


def _read_object(source: Any, name: str, options: ReadOptions, left_out: Counter[str]) -> list[Series]:
    """`source` is what `_unwrapped` gives."""
    if isinstance(source, Table):
        series = from_table(source, name, options)
        left_out.update(source.left_out)
        return series
    first = source[0] if isinstance(source, Sequence) and len(source) else None
    if isinstance(first, pd.DataFrame | pd.Series):
        tables = (_unwrapped(each.rename("target") if isinstance(each, pd.Series) else each) for each in source)
        return _gathered(((f"item {at}", str(at), table) for at, table in enumerate(tables)), options, left_out)
    if isinstance(first, Series):
        found = from_records(map(vars, source), options, left_out) if options.freq else list(source)
    elif isinstance(first, Mapping):
        found = from_records(source, options, left_out)
    else:
        found = from_arrays(source, options)
    return [_finished(series, options, left_out) for series in found]


def _unwrapped(source: Any) -> Any:
    """A `Table`, a list of records or of series, or arrays."""
    if isinstance(source, Series):
        return [source]
    if isinstance(source, Mapping) and hasattr(source, "with_format"):  # a DatasetDict
        if "train" not in source and len(source) != 1:
            raise InputError(f"choose one of its splits {listed(list(map(str, source)))}.")
        source = source.get("train", next(iter(source.values())))
    if hasattr(source, "with_format"):
        if not hasattr(source, "__len__"):
            raise InputError("a stream may never end. Give list(dataset.take(n)).")
        source = source.with_format("arrow")[:]
    if isinstance(source, Mapping):
        source = [source] if "target" in source and "start" in source else _frame(source)
    if isinstance(source, Sequence) and len(source) and isinstance(source[0], Mapping):
        if not all(isinstance(record, Mapping) for record in source):
            raise InputError("some of its records are not objects with named fields.")
        if (
            np.isscalar(source[0].get("target") if source[0].get("target") is not None else 0)
            or "timestamp" in source[0]
        ):
            source = _frame(source[0] if len(source) == 1 and "timestamp" not in source[0] else source)
    if isinstance(source, pd.Series):
        source = source.to_frame("target" if source.name is None else source.name)
    if isinstance(source, pd.DataFrame):
        if "target" in source and "start" in source and len(source) and not np.isscalar(source["target"].iloc[0]):
            return [row | {"target": list(row["target"])} for row in source.to_dict("records")]
        table = from_frame(source)
        return _from_lists(table.data) or table
    if not isinstance(source, pa.Table) and hasattr(source, "__arrow_c_stream__"):  # Polars, DuckDB
        source = pa.table(source)
    return _from_lists(source) or from_arrow(source) if isinstance(source, pa.Table) else source


def _frame(content: Any) -> pd.DataFrame:
    try:
        return pd.DataFrame(content)
    except ValueError as error:
        raise InputError(f"it is neither a table nor records with a start and a target ({error}).") from None


def _from_lists(data: pa.Table) -> Any:
    """Records or a long table, where each row holds a whole series."""
    if has_time_lists(data):
        return exploded(data)
    return list(arrow_records(data)) if "target" in list_columns(data) else None


def _finished(series: Series, options: ReadOptions, left_out: Counter[str]) -> Series:
    """Do for an array what a table's columns have had done."""
    target, names = series.target, options.target_columns or series.variate_names
    for name in set(names).difference(series.variate_names):
        raise unknown_name("variate", name, series.variate_names[:50])
    if options.target_columns:
        target = target[[series.variate_names.index(name) for name in names]]
    target = without_sentinels(target, options).astype(np.float32, copy=False)
    if (infinite := np.isinf(target)).any():
        left_out["infinite values"] += int(infinite.sum())
        target = np.where(infinite, np.float32("nan"), target)
    return series if target is series.target else replace(series, target=target, variate_names=names)

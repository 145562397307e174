"""Data with one record for each series: GluonTS, GIFT-Eval, LOTSA, Monash, Chronos and fev."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tsfoundry.hub.errors import InputError

from ..frequency import parse_freq, placeholder_start
from ..series import Series, default_variate_names
from .arrays import as_float32
from .cells import ID_NAMES
from .limits import check_values
from .options import ReadOptions
from .table import Table, leave_out, listed

Record = Mapping[str, Any]

_FIELDS = {*ID_NAMES, "start", "freq", "target", "variate_names", "dated", "source"}


def from_records(records: Iterable[Record], options: ReadOptions, left_out: Counter[str]) -> list[Series]:
    """Records with a `target` of shape (time,) or (variate, time), and perhaps `item_id`, `start` and `freq`."""
    series, unread = [], set[str]()
    for index, record in enumerate(records):
        item_id = str(next((record[name] for name in ID_NAMES if record.get(name) is not None), index))
        try:
            series.append(_series(item_id, record, options))
        except InputError as error:
            raise InputError(f"series {item_id!r}: {error}") from None
        unread |= record.keys() - _FIELDS
    leave_out(left_out, len(unread), "other field", listed(sorted(unread)))
    return series


def _series(item_id: str, record: Record, options: ReadOptions) -> Series:
    if record.get("target") is None:
        raise InputError("it has no target.")
    target = np.atleast_2d(as_float32(record["target"]))
    given = record.get("variate_names")
    names = default_variate_names(len(target)) if given is None else tuple(map(str, given))
    if target.ndim != 2 or len(names) != len(target):
        raise InputError(f"its target has shape {target.shape}. Give (time,), or (variate, time) with a name for each.")
    start = record.get("start")
    freq = record.get("freq") or (start.freqstr if isinstance(start, pd.Period) else options.freq)
    if options.freq and parse_freq(str(freq)).partition("-")[0] != options.freq.partition("-")[0]:
        raise InputError(f"its frequency is {freq}, and only a table can be resampled. Leave out --freq.")
    if pd.isna(start) is True:
        return Series(item_id, placeholder_start(freq and str(freq)), target, names, dated=False)
    if not freq:
        raise InputError("it has a start and no frequency. Give that with --freq, such as h, D or B.")
    try:
        period = pd.Period(start, parse_freq(str(freq)))
    except InputError:
        raise
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"its start, {start!r}, is not a date like 2024-01-31 00:00.") from None
    return Series(item_id, period, target, names, dated=record.get("dated") is not False)


def _is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def list_columns(data: pa.Table) -> list[str]:
    return [field.name for field in data.schema if _is_list(field.type)]


def has_time_lists(data: pa.Table) -> bool:
    """Whether each record lists its times, as those of Chronos and fev do."""
    return any(
        name == "timestamp" or pa.types.is_temporal(data.schema.field(name).type.value_type)
        for name in list_columns(data)
    )


def arrow_records(data: pa.Table) -> Iterator[Record]:
    """The rows, with each target as an array: Python lists of floats would take a hundred times as long."""
    plain = [name for name in data.column_names if name in _FIELDS - {"target"}]
    unread = dict.fromkeys(set(data.column_names) - _FIELDS)
    for batch in data.to_batches():
        targets = batch.column("target")
        for target, fields in zip(targets, batch.select(plain).to_pylist() or [{}] * len(targets), strict=True):
            values = target.values
            if values is not None:
                values = values.to_numpy(zero_copy_only=False)
                values = list(values) if values.dtype == object else values
            yield {**unread, **fields, "target": values}


def exploded(data: pa.Table) -> Table:
    """A long table from records whose times and values are lists of one length."""
    lists = list_columns(data)
    lengths = {name: pc.list_value_length(data.column(name)).fill_null(0).to_numpy() for name in lists}
    for name in lists:
        if (uneven := lengths[name] != lengths[lists[0]]).any():
            raise InputError(f"row {uneven.argmax() + 1}: {name!r} and {lists[0]!r} differ in length.")
    check_values(lengths[lists[0]].sum() * len(lists))
    key = next((name for name in ID_NAMES if name in data.column_names), None)
    ids = (data.column(key).combine_chunks() if key else pa.array(np.arange(len(data)))).cast(pa.string())
    rows = np.repeat(np.arange(len(data)), lengths[lists[0]])
    columns = {"item_id": ids.dictionary_encode().take(rows)} | {
        name: pc.list_flatten(data.column(name)) for name in lists
    }
    table = Table(pa.table(columns), origin=rows)
    static = [name for name in data.column_names if name not in (*lists, key)]
    leave_out(table.left_out, len(static), "other field", listed(static))
    return table

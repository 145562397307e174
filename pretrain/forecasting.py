"""Forecasts of a user's own series, as a dated table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from tsfoundry.corpus.frequency import step_times
from tsfoundry.corpus.reading import read_series
from tsfoundry.corpus.reading.cells import escape
from tsfoundry.hub.errors import InputError, require_positive
from tsfoundry.hub.files import staged

from .evaluation.baselines import load_model, variates_of
from .predictor import QUANTILE_LEVELS, QuantileModel


def forecast(
    model: QuantileModel | str | Path, source: Any, prediction_length: int, *, joint: bool = False
) -> pd.DataFrame:
    """The steps after each series of whatever `read_series` takes. With `joint`, its variates inform each other.

    The columns are `item_id`, `variate`, `timestamp` (or `step`, for undated series) and the quantiles "0.1" to "0.9".
    """
    require_positive(prediction_length=prediction_length)
    panel = read_series(source)
    if len({(series.freq, series.dated) for series in panel}) > 1:
        raise InputError(f"{panel.name} mixes frequencies. Forecast each on its own.")
    for series in panel:
        for variate in np.flatnonzero(~np.isfinite(series.target).any(1)):
            name = series.variate_names[variate]
            raise InputError(f"{panel.name}: series {series.item_id!r} has no values of {name!r}. Leave one out.")
    model = load_model(model) if isinstance(model, str | Path) else model
    targets = [series.target for series in panel]
    forecasts = model.predict_quantiles(targets if joint else variates_of(targets), prediction_length)
    quantiles = np.concatenate(forecasts).reshape(-1, len(QUANTILE_LEVELS))

    keys = pd.DataFrame(
        [(each.item_id, name, each.start, each.target.shape[1]) for each in panel for name in each.variate_names],
        columns=["item_id", "variate", "start", "length"],
    )
    table = keys[["item_id", "variate"]].take(keys.index.repeat(prediction_length)).reset_index(drop=True)
    if panel[0].dated:
        table["timestamp"] = step_times(pd.PeriodIndex(keys.start) + keys.length.to_numpy(), prediction_length)
    else:
        table["step"] = (keys.length.to_numpy()[:, None] + np.arange(prediction_length)).ravel()
    return table.join(pd.DataFrame(quantiles, columns=list(map(str, QUANTILE_LEVELS))))


def write_forecast(table: pd.DataFrame, path: Path) -> None:
    """As CSV, with the float32 digits that series are read with."""
    columns = {}
    for name, values in table.items():
        if pd.api.types.is_numeric_dtype(values):
            columns[name] = values if name == "step" else values.astype(np.float32)
        else:
            codes, distinct = values.factorize()  # each is written many times, and formatted once
            columns[name] = pa.array(distinct.astype(str).map(escape)).take(codes)
    with staged(path) as draft:
        pyarrow.csv.write_csv(pa.table(columns), draft)

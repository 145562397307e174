"""The one reader."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..frequency import PLACEHOLDER_START, parse_freq
from ..series import Panel, Series, default_variate_names


def read_series(source: Any) -> Panel:
    if isinstance(source, Panel):
        return source
    if isinstance(source, np.ndarray):
        targets = source.astype(np.float32).reshape((1,) * (3 - source.ndim) + source.shape)
        names = default_variate_names(targets.shape[1])
        return Panel("array", [Series(str(i), PLACEHOLDER_START, t, names, False) for i, t in enumerate(targets)])
    series = []
    for row in pd.read_parquet(source).itertuples():
        target = np.atleast_2d(np.array(list(row.target), np.float32))
        start = pd.Period(row.start, parse_freq(row.freq))
        series.append(Series(row.item_id, start, target, default_variate_names(len(target))))
    return Panel(Path(source).stem, series)

"""Frequencies and calendars: the one place that parses a frequency."""

import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsfoundry.hub.errors import InputError

# pandas 2 warns on every business-day Period, and offers nothing in its place that GluonTS accepts.
warnings.filterwarnings("ignore", message=r".*(Period with BDay freq|PeriodDtype\[B\]).*", category=FutureWarning)

# The calendar of priors and undated data. It is never used for alignment.
PLACEHOLDER_START = pd.Period("2000-01-01 00:00", "h")

_SPELLINGS = {
    **{"H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "d": "D", "w": "W", "b": "B"},
    **dict.fromkeys(["MS", "ME", "BM", "BME", "BMS"], "M"),
    **dict.fromkeys(["QS", "QE", "BQ", "BQE", "BQS"], "Q"),
    **dict.fromkeys(["A", "AS", "YS", "YE", "BA", "BY", "BYE", "BYS"], "Y"),
}
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]


@cache
def parse_freq(freq: str) -> str:
    """Any pandas spelling of a frequency, old or new, as the one that `pd.Period` gives it."""
    spelt = freq.strip()
    if match := re.fullmatch(r"(\d*)([A-Za-z]+)(?:-([A-Z]{3}))?", spelt):
        multiple, unit, anchor = match.groups()
        if unit.endswith("S") and anchor in _MONTHS:  # a Period is anchored by its last month, not its first
            anchor = _MONTHS[_MONTHS.index(anchor) - 1]
        spelt = multiple + _SPELLINGS.get(unit, unit) + (f"-{anchor}" if anchor else "")
    try:
        return str(pd.Period("2000-01-03", spelt).freqstr)
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"Unknown frequency {freq!r}. Use one like 15min, h, D, B, W, M, Q or Y.") from None


def placeholder_start(freq: str | None = None) -> pd.Period:
    """The start of undated data, at `freq` where the user knows that much."""
    return PLACEHOLDER_START.asfreq(parse_freq(freq), how="start") if freq else PLACEHOLDER_START


def timestamps(periods: pd.PeriodIndex) -> NDArray[np.datetime64]:
    """When each period begins, as datetime64[s], which unlike `to_timestamp` reaches past the year 2262."""
    return np.asarray(periods.asfreq("s", how="start").asi8, dtype="datetime64[s]")

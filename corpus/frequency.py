"""Frequencies and calendars: the one place that parses a frequency."""

import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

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


def timestamps(periods: pd.PeriodIndex, exact: bool = False) -> NDArray[np.datetime64]:
    """When each period begins, as datetime64[s], which unlike `to_timestamp` reaches past the year 2262.

    A week is dated by its last day, as pandas dates it: W-THU by Thursdays. `exact` keeps parts of a second.
    """
    unit = periods.freqstr.lstrip("0123456789")
    if unit.startswith("W"):
        periods = pd.PeriodIndex.from_ordinals(periods.asi8, freq=unit).asfreq("D", how="end")
    unit = unit if exact and unit in ("ms", "us", "ns") else "s"
    return np.asarray(periods.asfreq(unit, how="start").asi8, dtype=f"datetime64[{unit}]")


def step_times(starts: pd.PeriodIndex, lengths: ArrayLike) -> NDArray[np.datetime64]:
    """The time of every step of series that begin at `starts`, one series after another."""
    counts = np.broadcast_to(np.asarray(lengths, np.int64), len(starts))
    steps = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    ordinals = np.repeat(starts.asi8, counts) + starts.freq.n * steps
    return timestamps(pd.PeriodIndex.from_ordinals(ordinals, freq=starts.freq), exact=True)

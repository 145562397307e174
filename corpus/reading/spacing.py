"""The frequency of a set of times."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..frequency import parse_freq
from .cells import MONTHS
from .dates import DAY, HOUR, MINUTE, SECOND, Ticks

UNITS = {"D": DAY, "h": HOUR, "min": MINUTE, "s": SECOND, "ms": 1000, "us": 1}
JITTER = 0.15  # of a step: a logger that runs late, a day of 23 hours, a week that ends on Thursday

_WEEKDAYS = ("THU", "FRI", "SAT", "SUN", "MON", "TUE", "WED")  # from 1970-01-01
_ROUND_STEPS = np.array(
    [unit * count for unit in (1000, SECOND, MINUTE) for count in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)]
    + [1000 * count for count in (50, 100, 200, 250, 500)]
    + [HOUR * count for count in (1, 2, 3, 4, 6, 8, 12, 24, 48, 168, 336)]
)


def typical(gaps: Ticks) -> int:
    """The least gap that is common, so that neither missing rows nor one extra reading set the step."""
    sample = gaps[:: len(gaps) // 100_000 + 1]
    sizes, counts = np.unique(sample, return_counts=True)
    common = sizes[counts >= len(sample) / 10]
    return int(common[0]) if len(common) else int(np.quantile(sample, 0.25, method="lower"))


def fixed_step(gaps: Ticks) -> tuple[int, bool]:
    """The step of positive gaps, and whether every gap is exactly a multiple of it."""
    least = int(gaps.min())
    if least == gaps.max():
        return least, True
    step = typical(gaps)
    if not (gaps % step).any():
        return step, True
    if len(gaps) < 10 and (divisor := int(np.gcd.reduce(gaps))) * 4 > step and divisor in _ROUND_STEPS:
        return divisor, True  # too few rows for the step itself to have appeared
    near = gaps[np.abs(gaps - step) <= 4 * JITTER * step]
    rounded = int(_ROUND_STEPS[np.abs(np.log(_ROUND_STEPS / near.mean())).argmin()])
    return (rounded if abs(rounded - near.mean()) < JITTER * rounded else step), False


def fixed_freq(step: int, ticks: Ticks, gaps: Ticks) -> str:
    if step % (7 * DAY) == 0:
        return parse_freq(f"{step // (7 * DAY)}W-{_WEEKDAYS[np.bincount(ticks[:1000] // DAY % 7).argmax()]}")
    if step == DAY and gaps.max() > 2 * DAY and not on_weekend(ticks).any():
        return "B"
    unit = next(unit for unit, size in UNITS.items() if step % size == 0)
    return parse_freq(f"{step // UNITS[unit]}{unit}")


def on_weekend(ticks: Ticks) -> NDArray[np.bool_]:
    return np.asarray((ticks // DAY + 3) % 7 >= 5)


def calendar_freq(ticks: Ticks, same_series: NDArray[np.bool_], gaps: Ticks) -> str | None:
    """Months, quarters or years, where sorted times step by them, on whichever day of the month."""
    if gaps.min() < 20 * DAY:
        return None
    days = ticks.view("M8[us]").astype("M8[D]")
    months = days.astype("M8[M]")
    steps = np.diff(months.astype(np.int64))[same_series & (np.diff(ticks) > 0)]
    day_of_month = (days - months).astype(np.int64)
    aligned = np.ptp(day_of_month) == 0 or ((days + np.timedelta64(1, "D")).astype("M8[M]") > months).all()
    if not steps.all() or (not aligned and not (gaps % gaps.min()).any()):  # every 28 or 30 days, say
        return None
    step = int(np.gcd.reduce(steps))
    # A date late in its month closes a quarter or a year, and an early one opens it.
    closing = (int(months[0].astype(np.int64)) - (day_of_month[0] < 20)) % 12
    if step % 12 == 0:
        return parse_freq(f"{step // 12}Y-{MONTHS[closing].upper()}")
    return parse_freq(f"{step // 3}Q-{MONTHS[9 + closing % 3].upper()}" if step % 3 == 0 else f"{step}M")


def base_of(freq: str) -> tuple[int, str]:
    """A frequency as a multiple and a unit: 15min is (15, "min")."""
    unit = freq.lstrip("0123456789")
    return int(freq.removesuffix(unit) or 1), unit


def ordinals(ticks: Ticks, freq: str) -> Ticks:
    """The `pd.Period` ordinal of each time."""
    unit = base_of(freq)[1]
    if unit in UNITS:
        return ticks // UNITS[unit]
    days = pd.PeriodIndex.from_ordinals(ticks // DAY, freq="D")
    return np.asarray(days.asfreq(unit).asi8)

"""The kinds of series that Structural draws, and how much of each component goes into them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class Size(NamedTuple):
    """A component is present with `probability`, and then its size is log-uniform from `low` to `high`."""

    probability: float
    low: float
    high: float


@dataclass(frozen=True)
class Kind:
    """`share`, `clocks` and `outputs` are relative weights. A size is a standard deviation, except that of
    `walk`, which is a step's, and those of `shifts` and `spikes`, which are an event's. `swell` is that of a
    logarithm: it multiplies the season."""

    share: float
    clocks: Mapping[str, float]
    sizes: Mapping[str, Size]
    outputs: Mapping[str, float]


class Clock(NamedTuple):
    """A season in steps, whether seven of its cycles make a week, and a slower season. NaN draws one at random."""

    period: float
    weekly: bool
    slow_period: float


ANY = float("nan")
CLOCKS = {
    "10s": Clock(360, False, 60),
    "1min": Clock(60, False, 1440),
    "5min": Clock(288, True, 12),
    "10min": Clock(144, True, 1008),
    "15min": Clock(96, True, 672),
    "30min": Clock(48, True, 336),
    "hour": Clock(24, True, 168),
    "hour of week": Clock(168, False, 24),
    "day": Clock(7, False, 365.25),
    "day of year": Clock(365.25, False, 7),
    "business day": Clock(5, False, 261),
    "week": Clock(52.18, False, 4.348),
    "week of 52": Clock(52, False, 13),
    "month": Clock(12, False, ANY),
    "quarter": Clock(4, False, ANY),
    "any": Clock(ANY, False, ANY),
    "any weekly": Clock(ANY, True, ANY),
}

_INTRADAY = {"5min": 3, "10min": 2, "15min": 3, "30min": 2, "hour": 10, "hour of week": 0.3, "any weekly": 1.5}
_COARSE = {"day": 4, "day of year": 1, "business day": 0.3, "week": 1, "week of 52": 1, "month": 2, "any": 2.5}

KINDS = {
    # Load, traffic and sales: a strong calendar.
    "seasonal": Kind(
        share=0.25,
        clocks=_INTRADAY | _COARSE | {"10s": 0.5},
        sizes={
            "season": Size(1, 1, 1),
            "slow_season": Size(0.35, 0.05, 0.8),
            "white": Size(0.85, 0.02, 0.6),
            "fast": Size(0.85, 0.04, 0.7),
            "wander": Size(0.75, 0.05, 1.2),
            "smooth": Size(0.3, 0.05, 0.8),
            "trend": Size(0.35, 0.1, 1.5),
            "shifts": Size(0.15, 0.2, 2),
            "regimes": Size(0.08, 0.2, 1.5),
            "spikes": Size(0.25, 0.5, 4),
        },
        outputs={"linear": 4.5, "exponential": 2.5, "floored": 1, "capped": 0.7, "counts": 1, "stepped": 0.3},
    ),
    # Pedestrians, passengers and solar power: a regular season that is scaled, and so returns to its trough.
    "flow": Kind(
        share=0.11,
        clocks=_INTRADAY | {"day": 2, "month": 1, "any": 1},
        sizes={
            "season": Size(1, 1, 1),
            "swell": Size(0.9, 0.02, 0.3),
            "slow_season": Size(0.1, 0.02, 0.2),
            "white": Size(0.6, 0.005, 0.15),
            "spikes": Size(0.15, 0.2, 2),
        },
        outputs={"linear": 3, "arrivals": 7},
    ),
    # Weather and other physical sensors: little noise, and momentum.
    "smooth": Kind(
        share=0.15,
        clocks=_INTRADAY | {"10min": 5, "day of year": 2, "week": 1, "month": 0.5, "any": 4},
        sizes={
            "season": Size(0.7, 0.15, 2),
            "slow_season": Size(0.2, 0.1, 2),
            "white": Size(0.4, 0.002, 0.08),
            "fast": Size(0.5, 0.01, 0.25),
            "wander": Size(0.6, 0.1, 1.5),
            "smooth": Size(0.9, 0.3, 1.5),
            "cycle": Size(0.15, 0.3, 2),
            "trend": Size(0.35, 0.3, 2),
            "shifts": Size(0.05, 0.2, 1.5),
            "spikes": Size(0.06, 0.3, 3),
        },
        outputs={"linear": 6.5, "exponential": 1.5, "floored": 0.7, "capped": 0.7, "stepped": 0.6},
    ),
    # Yearly, quarterly and monthly business data: growth that shows within twenty steps.
    "business": Kind(
        share=0.23,
        clocks={"month": 6, "quarter": 4, "week of 52": 0.7, "day": 0.7, "any": 0.5},
        sizes={
            "season": Size(0.72, 0.06, 2.5),
            "white": Size(0.75, 0.01, 0.35),
            "fast": Size(0.4, 0.02, 0.3),
            "walk": Size(1, 0.015, 0.06),
            "growth": Size(0.85, 0.006, 0.12),
            "cycle": Size(0.2, 0.05, 0.4),
            "shifts": Size(0.2, 0.1, 0.8),
            "spikes": Size(0.15, 0.1, 0.8),
        },
        outputs={"linear": 3.5, "exponential": 2.5, "compounding": 4},
    ),
    # Prices and rates: nothing to forecast but the spread.
    "walk": Kind(
        share=0.05,
        clocks={"day": 1, "hour": 1, "any": 1},
        sizes={
            "season": Size(0.15, 0.02, 0.3),
            "white": Size(0.25, 0.005, 0.1),
            "walk": Size(1, 0.05, 0.05),
            "growth": Size(0.3, 0.001, 0.01),
            "shifts": Size(0.3, 0.1, 1),
        },
        outputs={"linear": 5, "exponential": 4, "stepped": 1},
    ),
    # Servers and machines: noisy, with regimes and incidents.
    "operations": Kind(
        share=0.1,
        clocks=_INTRADAY | {"10s": 3, "1min": 2, "5min": 7, "day": 2, "any": 5},
        sizes={
            "season": Size(0.6, 0.15, 2),
            "slow_season": Size(0.25, 0.1, 1),
            "white": Size(0.85, 0.05, 1),
            "fast": Size(0.75, 0.1, 1),
            "wander": Size(0.6, 0.1, 1),
            "cycle": Size(0.08, 0.3, 1.5),
            "shifts": Size(0.35, 0.4, 3),
            "regimes": Size(0.45, 0.4, 3),
            "spikes": Size(0.55, 1, 8),
        },
        outputs={"linear": 4, "exponential": 3, "floored": 1, "capped": 0.5, "counts": 0.5, "stepped": 1},
    ),
    # Spare parts, admissions and rain: small counts and many zeros.
    "demand": Kind(
        share=0.07,
        clocks={"hour": 2, "day": 4, "day of year": 1, "week of 52": 1, "month": 4, "any": 1},
        sizes={
            "season": Size(0.6, 0.2, 1.5),
            "white": Size(0.7, 0.2, 1.2),
            "fast": Size(0.5, 0.2, 1),
            "wander": Size(0.8, 0.2, 1.2),
            "trend": Size(0.3, 0.2, 1),
            "shifts": Size(0.15, 0.3, 1.5),
            "spikes": Size(0.2, 1, 3),
        },
        outputs={"counts": 6, "intermittent": 4},
    ),
    # Rivers, epidemics and sunspots: surges that rise fast and fade.
    "surges": Kind(
        share=0.04,
        clocks={"day of year": 2, "week": 2, "month": 1, "day": 1, "any": 2},
        sizes={
            "season": Size(0.65, 0.3, 1.5),
            "white": Size(0.5, 0.01, 0.2),
            "fast": Size(0.6, 0.05, 0.4),
            "smooth": Size(0.5, 0.2, 1),
            "cycle": Size(0.3, 0.4, 1.2),
            "surges": Size(0.75, 0.3, 1.2),
        },
        outputs={"exponential": 8, "counts": 1, "cumulative": 1.5},
    ),
}

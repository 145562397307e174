"""From original units to a standard scale without a trend, and back with bounds, zeros and integers."""

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import compiled
from .buffers import Buffers

KNOTS = 128
MIN_CALIBRATED = 100  # observations; fewer do not describe a distribution
_LEVELS = (1 - np.cos(np.pi * (np.arange(KNOTS) + 0.5) / KNOTS)) / 2  # closer together in the tails


class Marginals(Buffers):
    """By (series, variate): x = g⁻¹(location + rise · journey + scale · y), where g is the logarithm or nothing.

    `journey` runs from 0 to 1 over the reference. Where `calibrated`, y first goes through the monotone map from
    `simulated` quantiles to `real` ones.
    """

    def __init__(self, num_series: int, num_variates: int) -> None:
        shape = (num_series, num_variates)
        super().__init__(
            **{name: np.zeros(shape) for name in ("location", "rise", "scale", "lower", "upper", "least")},
            **{name: np.zeros(shape, bool) for name in ("logged", "integer", "calibrated")},
            **{name: np.zeros((*shape, KNOTS), np.float32) for name in ("simulated", "real")},
        )

    def standardise(self, series: int, target: Floats, trend_evidence: float) -> Floats:
        """Fit one series' (variate, time) values, and return them on the standard scale."""
        standard = np.full(target.shape, np.nan)
        for variate, row in enumerate(target.astype(float)):
            at, seen = (series, variate), np.isfinite(row)
            if not seen.any():
                continue
            values, journey = row[seen], np.flatnonzero(seen) / len(row)
            trending = _has_trend(values, trend_evidence)
            self.lower[at], self.upper[at] = _bounds(values, trending)
            self.least[at], self.integer[at] = values.min(), (values % 1 == 0).all()
            self.logged[at] = trending and _is_multiplicative(values)
            if self.logged[at]:
                values = np.log(values)
            if trending:
                self.rise[at] = np.polyfit(journey, values, 1)[0]
            values = values - self.rise[at] * journey
            self.location[at], self.scale[at] = values.mean(), values.std() * (np.ptp(values) > 0)
            standard[variate, seen] = (values - self.location[at]) / (self.scale[at] or 1)
        return standard

    def calibrate(self, at: tuple[int, int], real: Floats, simulated: Floats, reach: float = np.inf) -> None:
        """Map the quantiles of one variate's simulated values, on the standard scale, to its real ones.

        No value moves further than `reach`.
        """
        common = len(real) > 0 and np.mean(real == real.min()) > 0.2  # zeros are worth keeping in a short series too
        if not self.rise[at] and len(simulated) and (len(real) >= MIN_CALIBRATED or (common and len(real) >= 20)):
            self.calibrated[at] = True
            self.simulated[at] = source = np.quantile(simulated, _LEVELS)
            self.real[at] = np.quantile(real, _LEVELS).clip(source - reach, source + reach)

    def restore(self, standard: Floats, resting: Floats, series: Ints, journey: Floats, out: Floats) -> None:
        """Fill `out` (row, variate, time) in original units. `resting` is 0 where the reference is always least."""
        fields = self.location, self.rise, self.scale, self.lower, self.upper, self.least, self.logged, self.integer
        _restore(standard, resting, series, journey, fields, self.calibrated, self.simulated, self.real, out)


def _has_trend(values: Floats, evidence: float) -> bool:
    """Whether block means move one way more steadily than a random walk's would, by `evidence` standard errors."""
    if len(values) < 8:
        return False
    blocks = np.array([block.mean() for block in np.array_split(values, min(12, len(values) // 2))])
    moves = [np.diff(blocks), *([np.diff(np.log(blocks))] if blocks.min() > 0 else [])]
    return any(abs(move.mean()) * np.sqrt(len(move)) > evidence * move.std(ddof=1) > 0 for move in moves) or bool(
        np.ptp(moves[0]) == 0 and moves[0][0]
    )


def _is_multiplicative(values: Floats) -> bool:
    """Box and Cox's choice, on steps. A positive series that falls is logged too, so that it stays positive."""
    if values.min() <= 0:
        return False
    logs = np.log(values)
    return bool(values[-1] < values[0] or np.diff(logs).std() * np.exp(logs.mean()) < np.diff(values).std())


def _bounds(values: Floats, trending: bool) -> tuple[float, float]:
    """An extreme is a bound when values pile up on it; 0 is one when none cross it, as are 1 and 100 when near."""
    least, most = values.min(), values.max()
    pile = np.inf if trending else max(3, 0.005 * len(values))
    lower = least if (values == least).sum() >= pile else 0 if least >= 0 else -np.inf
    near = [cap for cap in (1, 100) if 0.97 * cap <= most <= cap and least >= 0 and (most == cap or not trending)]
    upper = most if (values == most).sum() >= pile else min(near, default=0 if most <= 0 else np.inf)
    return float(lower), float(upper)


@compiled()
def _restore(
    standard: Floats,
    resting: Floats,
    series: Ints,
    journey: Floats,
    fields: tuple[Floats, ...],
    calibrated: Floats,
    simulated: Floats,
    real: Floats,
    out: Floats,
) -> None:
    location, rise, scale, lower, upper, least, logged, integer = fields
    for row in range(out.shape[0]):
        for variate in range(out.shape[1]):
            at = (series[row], variate)
            source, mapped = simulated[at], real[at]
            # float32 rounding on the standard scale must not turn an exact 0 into 1e-9.
            slack = 1e-6 * (scale[at] + abs(location[at] - lower[at])) if lower[at] == least[at] else 0.0
            for t in range(out.shape[2]):
                y = standard[row, variate, t]
                if calibrated[at]:
                    knot, half = 0, KNOTS // 2
                    while half:
                        knot += half * (source[knot + half] <= y)
                        half //= 2
                    if y < source[0] or knot == KNOTS - 1:
                        y += mapped[knot] - source[knot]
                    else:
                        share = (y - source[knot]) / (source[knot + 1] - source[knot])
                        y = mapped[knot] + share * (mapped[knot + 1] - mapped[knot])
                x = location[at] + rise[at] * journey[row, t] + scale[at] * y
                if logged[at]:
                    x = np.exp(min(x, 85.0))
                if integer[at]:
                    x = np.rint(x)
                x = lower[at] if x <= lower[at] + slack else min(x, upper[at])
                out[row, variate, t] = x if resting[row, variate, t] else least[at]

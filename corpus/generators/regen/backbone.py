"""Stage A: templates, their slowly moving level and amplitude, and the spread of what is left."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from ...arrays import Floats, Ints, Mask, mean
from ...compiled import compiled
from ...seasons import Season, fit_season, phases, table_size
from ..buffers import Buffers
from .config import ReGeNConfig

SLOW_WAVES = 32
SLOWEST_WAVE = 8766  # steps, a year of hours; with slower waves a long sample would seem to drift
MIN_SPREAD = 0.2


class Layer(NamedTuple):
    """(…, variate, time) on the standard scale: y = base + size · spread · residual, with one `size` a variate.

    `spread` is about 1 on average, and 0 at phases where the reference always rests at its least value.
    """

    base: Floats
    spread: Floats
    size: Floats


class Backbone(Buffers):
    """base(t) = level(t) + (1 + amplitude(t)) · Σ templates(phase of t), by (series, variate).

    The level and amplitude are sums of slow cosines. A sample keeps the size of each cosine and draws its phase,
    one for all variates, so it has the reference's slow spectrum and cross-correlations but not its path.
    """

    def __init__(self, config: ReGeNConfig) -> None:
        shape = (config.num_series, config.num_variates)
        self.periods = config.periods or []
        self.edges = np.cumsum([0, *map(table_size, self.periods)])
        super().__init__(
            **{name: np.zeros(config.num_series, np.int64) for name in ("start", "origin", "span")},
            **{name: np.zeros((*shape, self.edges[-1]), np.float32) for name in ("templates", "spreads")},
            waves=np.zeros((*shape, 2, SLOW_WAVES + 1), np.float32),
            size=np.zeros(shape, np.float32),
            explained=np.zeros((*shape, len(self.periods))),
        )

    def columns(self, season: int) -> slice:
        """Where one season lies in the last axis of `templates` and `spreads`."""
        return slice(self.edges[season], self.edges[season + 1])

    def fit(
        self, values: Sequence[Floats], times: Sequence[Ints], seasons: Sequence[Season], config: ReGeNConfig
    ) -> tuple[list[Layer], list[Floats]]:
        """Fit standardised series. Returns the layer and the residual (variate, time) of each."""
        bases, left, owed = [], [], []
        for index, season in enumerate(seasons):
            self.templates[..., self.columns(index)], self.explained[..., index] = season.templates, season.explained
        for series, (each, time) in enumerate(zip(values, times, strict=True)):
            self.origin[series], self.span[series] = time[0], len(time)
            template, active = np.zeros_like(each), np.isfinite(each)
            for index, season in enumerate(seasons):
                template += season.at(series, time)
                phase = phases(time, season.period, table_size(season.period))
                resting = _resting(each, phase, table_size(season.period)) & (season.explained[series, :, None] > 0)
                self.spreads[series, :, self.columns(index)][resting] = -np.inf
                active &= ~resting[:, phase]
            count = (
                0 if "template" in config.without else int(2 * len(time) / slowest_residual(self.periods, len(time)))
            )
            self.waves[series, :, :, : count + 1], base = _fit_waves(each, template, active, count)
            bases.append(base)
            left.append(np.where(active, each - base, np.nan))
            # A shrunk template still correlates with what it leaves. Drawn residuals cannot, so they carry that share.
            variance = mean(left[-1] ** 2)
            owed.append(variance + (2 * mean(template * left[-1])).clip(0, variance / 2))

        sizes = [np.abs(each) / mean(np.abs(each)).clip(1e-9)[:, None] for each in left]
        for index, period in enumerate(self.periods):
            season = fit_season(sizes, times, period, config.dated, 0.002)
            self.spreads[..., self.columns(index)] += season.templates
            sizes = [each - season.at(series, times[series]) for series, each in enumerate(sizes)]

        layers, residuals = [], []
        for series, (base, each) in enumerate(zip(bases, left, strict=True)):
            still = np.zeros((1, len(base), 2, 2), np.float32)
            spread = self._compose(np.array([series]), np.array([0]), base.shape[1], still, base.shape[1]).spread[0]
            self.size[series] = size = np.sqrt(
                owed[series] / mean(np.where(np.isnan(each), np.nan, spread**2)).clip(1e-9)
            )
            layers.append(Layer(base, spread, size))
            residuals.append(each / spread.clip(MIN_SPREAD) / np.where(size > 1e-6, size, np.nan)[:, None])
        return layers, residuals

    def draw(self, series: Ints, offsets: Ints, length: int, rng: np.random.Generator, temperature: float) -> Layer:
        """Backbones for rows that follow `series` from `offsets` steps after their starts."""
        span, waves = self.span[series], self.waves[series]
        used = 1 + int(np.flatnonzero(waves.any((0, 1, 2))).max(initial=0))
        stride = max(1, int(slowest_residual(self.periods, span.min()) / 12))
        # Each cosine also moves within its own frequency band, or a long sample would repeat itself.
        speed = np.pi * (np.arange(used) + rng.uniform(-0.5, 0.5, (len(series), used))) / span[:, None]
        speed = speed.clip(2 * np.pi / max([SLOWEST_WAVE, *(10 * period for period in self.periods)]))
        angle = rng.uniform(0, 2 * np.pi, (*speed.shape, 1)) + speed[..., None] * np.arange(0, length + stride, stride)
        cosines = np.float32(temperature) * np.cos(angle.astype(np.float32))
        cosines[:, 0] = 1
        return self._compose(series, offsets, length, waves[..., :used] @ cosines[:, None], stride)

    def journey(self, series: Ints, offsets: Ints, length: int, rng: np.random.Generator) -> Floats:
        """How far the trend has come, (row, time): 0 to 1 over the reference's span.

        Each later span is a regime with a slope of its own, pulled towards 2 so that no length overflows.
        """
        position = (offsets[:, None] + np.arange(length)) / self.span[series, None]
        regime = position.astype(int)
        moves = rng.normal(0.6, 0.5, (len(series), regime.max() + 2))
        moves[:, :2] = 0, 1
        ends = scipy.signal.lfilter([1], [1, -0.7], moves)
        before, after = (np.take_along_axis(ends, regime + step, 1) for step in (0, 1))
        return np.asarray(before + (position - regime) * (after - before))

    def _compose(self, series: Ints, offsets: Ints, length: int, slow: Floats, stride: int) -> Layer:
        base, spread = np.empty((2, len(series), self.size.shape[1], length), np.float32)
        first, periods = self.origin[series] + offsets, np.array(self.periods, float)
        _compose(self.templates, self.spreads, periods, self.edges, series, first, slow, stride, base, spread)
        return Layer(base, spread, self.size[series])


def slowest_residual(periods: Sequence[float], span: int) -> float:
    """The longest wavelength, in steps, that the slow cosines leave to the residual."""
    return max(32, 4 * min(periods, default=0), 2 * span / SLOW_WAVES)


def _resting(values: Floats, phase: Ints, size: int) -> Mask:
    """(variate, phase): where a variate is at its least more often than chance explains, as solar power at night."""
    least = values == np.fmin.reduce(values, axis=1, keepdims=True)
    hits, seen = (np.array([np.bincount(phase, row, size) for row in each]) for each in (least, np.isfinite(values)))
    share = hits.sum(1, keepdims=True) / seen.sum(1, keepdims=True).clip(1)
    return np.asarray((hits == seen) & (seen >= 4) & (share**seen < 0.02))


def _fit_waves(values: Floats, template: Floats, active: Mask, count: int) -> tuple[Floats, Floats]:
    """Ridge weights (variate, 2, wave) of the level's and the amplitude's cosines, and the base that they give."""
    length = values.shape[1]
    cosines = np.cos(np.pi * np.arange(count + 1)[:, None] * (np.arange(length) + 0.5) / length)
    weights, base = np.empty((len(values), 2 * (count + 1))), np.empty_like(values)
    for variate, (row, shape, seen) in enumerate(zip(values, template, active, strict=True)):
        design = np.vstack([cosines, cosines * shape])
        design[count + 1] = 0  # a constant amplitude would undo the template's shrinkage
        known = design * seen
        # The ridge keeps the path near its mean across long gaps, and a faint template from a wild amplitude.
        ridge = (0.005 * seen.sum() + 1e-9) * np.eye(len(design))
        weights[variate] = np.linalg.solve(known @ known.T + ridge, known @ np.nan_to_num(row - shape))
        base[variate] = shape + weights[variate] @ design
    return weights.reshape(len(values), 2, -1), base


@compiled()
def _compose(
    templates: Floats,
    spreads: Floats,
    periods: Floats,
    edges: Ints,
    series: Ints,
    first: Ints,
    slow: Floats,
    stride: int,
    base: Floats,
    spread: Floats,
) -> None:
    rows, variates, length = base.shape
    columns = np.empty((len(periods), length), np.uint32)
    for row in range(rows):
        for season in range(len(periods)):
            period, size = periods[season], edges[season + 1] - edges[season]
            phase = first[row] % period
            for t in range(length):
                nearest = int(phase * (size / period) + 0.5)
                columns[season, t] = edges[season] + (nearest if nearest < size else 0)
                phase = phase + 1 if phase + 1 < period else phase + 1 - period
        for variate in range(variates):
            shapes, widths, knots = templates[series[row], variate], spreads[series[row], variate], slow[row, variate]
            for knot in range(-(-length // stride)):
                for t in range(knot * stride, min((knot + 1) * stride, length)):
                    shape, width, share = 0.0, 1.0, t / stride - knot
                    for season in range(len(periods)):
                        shape += shapes[columns[season, t]]
                        width += widths[columns[season, t]]
                    level = knots[0, knot] + share * (knots[0, knot + 1] - knots[0, knot])
                    amplitude = knots[1, knot] + share * (knots[1, knot + 1] - knots[1, knot])
                    base[row, variate, t] = level + (1 + amplitude) * shape
                    spread[row, variate, t] = 0.0 if width == -np.inf else max(width, MIN_SPREAD)

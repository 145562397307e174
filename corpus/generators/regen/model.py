"""ReGeN: the stages in order, for fitting and for sampling."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd

from tsfoundry.hub.errors import InputError

from ...arrays import Floats, Ints, mean
from ...periods import find_seasons, step_numbers
from ...series import Batch, Panel
from ..base import FittedGenerator, check_temperature
from ..buffers import Buffers
from ..marginals import Marginals
from . import plots
from .backbone import Backbone, Layer, slowest_residual
from .budget import within_budget
from .config import ReGeNConfig
from .coupling import Coupling, plan_memory
from .history import History
from .parts import Parts
from .residuals import SHOCKS, ResidualModel
from .rollout import roll_out

LANES = 128  # variates rolled out together; their state stays in the first-level cache
SETTLING_STEPS = 16
PILOT_VALUES = 2_000_000
# In standard errors. The finer the data, the more often a steady rise is part of a year's swing and not a trend.
TREND_EVIDENCE = {"Y": 1.2, "Q": 1.2, "M": 1.5, "W": 2.5, "B": 2.5, "D": 2.5}


class ReGeN(FittedGenerator):
    """Reference-guided series: a periodic backbone, deep-kernel GP residuals and lagged causal coupling."""

    config_class = ReGeNConfig
    config: ReGeNConfig

    def __init__(self, config: ReGeNConfig | None = None, **settings: Any) -> None:
        super().__init__(config, **settings)
        self.marginals = Marginals(self.config.num_series, self.config.num_variates)
        self.backbone = Backbone(self.config)
        self.coupling = Coupling(self.config)
        self.residuals = ResidualModel(self.config)
        # The mean and spread of rolled-out residuals, which are taken out so that both match the reference's.
        self.pilot = Buffers(mean=np.zeros_like(self.backbone.size), gain=np.ones_like(self.backbone.size))

    @property
    def parts(self) -> Parts:
        """What the fit found: periods, templates, variance explained and the causal graph."""
        return Parts(self.config, self.marginals, self.backbone, self.coupling)

    @classmethod
    def learn(cls, reference: Panel, rng: np.random.Generator, **settings: Any) -> Self:
        config, reference = cls.configure(settings), within_budget(reference, rng)
        first = reference[0]
        config.freq, config.dated, config.left_out = first.freq, first.dated, dict(reference.left_out)
        config.num_series, config.variate_names = len(reference), list(first.variate_names)

        trend_evidence = TREND_EVIDENCE.get(first.freq.lstrip("0123456789")[0] if first.dated else "", 5.0)
        marginals = Marginals(config.num_series, config.num_variates)
        values = [marginals.standardise(index, each.target, trend_evidence) for index, each in enumerate(reference)]
        times = [step_numbers(each) for each in reference]
        threshold = None if "filter" in config.without else config.min_variance_explained
        given = [] if "template" in config.without else config.periods
        seasons = find_seasons(values, times, first.freq if first.dated else None, threshold, given)
        config.periods = [season.period for season in seasons]
        config.filters, config.taps = plan_memory(config.periods, max(map(len, times)))

        model = cls(config)
        model.marginals = marginals
        model.backbone.start[:] = [each.start.ordinal for each in reference]
        layers, residuals = model.backbone.fit(values, times, seasons, config)
        model._fit_residuals(History.of(layers, residuals), rng)
        model._calibrate(values, layers, rng)
        model._fill_absent(reference)
        return model

    def sample(
        self,
        num_series: int = 1,
        length: int = 1024,
        *,
        seed: int = 0,
        temperature: float = 1.0,
        template_temperature: float | None = None,
        residual_temperature: float | None = None,
    ) -> Batch:
        """Draw new series. The draws of level and amplitude, and the residuals, can each have their own temperature."""
        both = [temperature if each is None else each for each in (template_temperature, residual_temperature)]
        check_temperature(*both)
        return self._draw(num_series, length, self.checked_rng(num_series, length, seed), *both)

    def draw(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Batch:
        return self._draw(num_series, length, rng, temperature, temperature)

    def facts(self) -> dict[str, object]:
        return self.parts.facts()

    def exhibits(self) -> dict[str, Any]:
        shown: dict[str, Any] = {"Decomposition": plots.decomposition(self)}
        if len(edges := self.parts.graph()):
            shown |= {"Causal graph": plots.graph(self), "Strongest edges": edges.nlargest(10, "strength")}
        return shown

    def _draw(self, count: int, length: int, rng: np.random.Generator, template: float, residual: float) -> Batch:
        if not self.config.taps:
            raise InputError("This ReGeN has not been fitted. Make one with ReGeN.fit(reference).")
        known = self.config.num_series  # each is followed equally often, and the spare rows fall at random
        series = rng.permutation(known)[rng.permutation(max(count, known))[:count] % known]
        # Rows start whole cycles apart where they hold several, so that they line up, and anywhere otherwise.
        periods = self.backbone.periods
        cycle = max((int(period) for period in periods if period % 1 == 0 and period <= length / 2), default=1)
        room = np.maximum(self.backbone.span[series] - length, int(max(periods, default=1)) - 1)
        offsets = rng.integers(room // cycle + 1) * cycle

        target = np.empty((count, self.num_variates, length), np.float32)
        still = np.zeros((min(count, max(1, LANES // self.num_variates)), length))
        for rows, layer, residuals in self._simulate(series, offsets, length, rng, template):
            trending = self.marginals.rise[series[rows]].any()
            journey = (
                self.backbone.journey(series[rows], offsets[rows], length, rng) if trending else still[: len(residuals)]
            )
            standard = self._combine(series[rows], layer, residuals, residual)
            self.marginals.restore(standard, layer.spread, series[rows], journey, target[rows])
        ordinals = self.backbone.start[series] + offsets * pd.tseries.frequencies.to_offset(self.config.freq, True).n
        start = pd.PeriodIndex.from_ordinals(ordinals, freq=self.config.freq)
        return Batch(target, start, tuple(self.config.variate_names), self.config.dated)

    def _simulate(
        self, series: Ints, offsets: Ints, length: int, rng: np.random.Generator, temperature: float
    ) -> Iterator[tuple[slice, Layer, Floats]]:
        """Stage D, a few rows at a time: their backbones, and their residuals (row, variate, time)."""
        network, table = self.residuals.factors(), self.residuals.shocks.cpu().float().numpy()
        warm_up = int(min(slowest_residual(self.backbone.periods, self.backbone.span.max()), 512))
        temperature *= "draws" not in self.config.without
        steps, tile = SETTLING_STEPS + length, max(1, LANES // self.num_variates)
        for rows in (slice(first, first + tile) for first in range(0, len(series), tile)):
            base, spread, size = self.backbone.draw(
                series[rows], offsets[rows] - SETTLING_STEPS, steps, rng, temperature
            )
            choices = rng.integers(SHOCKS, size=(warm_up + steps, *size.shape), dtype=np.uint16)
            values = table.take(choices + SHOCKS * np.arange(self.num_variates)).reshape(-1, size.size)
            seen = 0 if "gp" in self.config.without else steps
            bases, spreads = (np.ascontiguousarray(each.reshape(size.size, -1).T[:seen]) for each in (base, spread))
            roll_out(network, self.coupling.graph(series[rows]), values, bases, spreads, size.ravel())
            layer = Layer(base[..., SETTLING_STEPS:], spread[..., SETTLING_STEPS:], size)
            yield rows, layer, np.ascontiguousarray(values[-length:].T).reshape(*size.shape, length)

    def _combine(self, series: Ints, layer: Layer, residuals: Floats, temperature: float) -> Floats:
        size = layer.size * self.pilot.gain[series] * np.float32(temperature)
        return np.asarray(layer.base + size[..., None] * layer.spread * (residuals - self.pilot.mean[series, :, None]))

    def _fit_residuals(self, history: History, rng: np.random.Generator) -> None:
        """Stage E, then stage C on what it leaves."""
        self.coupling.fit(history, self.config, rng)
        self.coupling.stabilise(self.residuals.factors(), rng)
        self.coupling.measure_noise(history)
        if "gp" not in self.config.without:
            self.residuals.fit(history, self.coupling.innovations(history), self.config.max_steps, rng)

    def _calibrate(self, values: list[Floats], layers: list[Layer], rng: np.random.Generator) -> None:
        """Run a pilot sample, and match its residuals' moments and its values' quantiles to the reference's."""
        length = 512
        repeats = max(2, PILOT_VALUES // (len(values) * self.num_variates * length))
        series = np.arange(len(values)).repeat(repeats)
        offsets = rng.integers(self.backbone.span[series])
        _, drawn, rolled = zip(*self._simulate(series, offsets, length, rng, 1), strict=True)
        pilot, residuals = Layer(*map(np.concatenate, zip(*drawn, strict=True))), np.concatenate(rolled)
        active = np.where(pilot.spread > 0, residuals, np.nan).reshape(len(values), repeats, -1, length)
        active = active.swapaxes(1, 2).reshape(*self.pilot.mean.shape, -1)
        self.pilot.mean[:] = mean(active)
        self.pilot.gain[:] = 1 / np.sqrt(mean((active - self.pilot.mean[..., None]) ** 2)).clip(1e-3)
        if "calibration" in self.config.without:
            return
        simulated = self._combine(series, pilot, residuals, 1)
        # A clean cycle's values lie in clusters. A map that outreached the random part would carry some to the next.
        reach = 3 * np.sqrt(self.backbone.size**2 + (self.backbone.waves[..., 1:] ** 2).sum((2, 3)) / 2)
        for index, variate in np.ndindex(len(values), self.num_variates):
            real, rows = values[index][variate], (slice(index * repeats, (index + 1) * repeats), variate)
            real = real[np.isfinite(real) & (layers[index].spread[variate] > 0)]
            self.marginals.calibrate(
                (index, variate), real, simulated[rows][pilot.spread[rows] > 0], reach[index, variate]
            )

    def _fill_absent(self, reference: Panel) -> None:
        """A series that lacks a variate altogether takes it from one that has it."""
        present = np.array([np.isfinite(each.target).any(1) for each in reference])
        for series, variate in np.argwhere(~present):
            for array in (*self.marginals.buffers(), *self.backbone.buffers()):
                if array.ndim > 1:
                    array[series, variate] = array[present[:, variate].argmax(), variate]

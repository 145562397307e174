"""What a ReGeN fit found, as tables in the reference's own names and units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...arrays import Floats
from ...seasons import phases, table_size
from ..marginals import Marginals
from .backbone import Backbone
from .config import ReGeNConfig
from .coupling import BEND_KNOTS, Coupling

_NORMAL = ndtri(np.linspace(0.0005, 0.9995, 1000))


@dataclass(frozen=True, repr=False)
class Parts:
    config: ReGeNConfig
    marginals: Marginals
    backbone: Backbone
    coupling: Coupling

    @property
    def periods(self) -> list[float]:
        """In steps, shortest first."""
        return list(self.backbone.periods)

    def variance_explained(self) -> pd.DataFrame:
        """Variates by periods: the held-out share of variance about the trend, averaged over series. 0 is flat."""
        return pd.DataFrame(self.backbone.explained.mean(0), self.config.variate_names, self.periods)

    def template(self, period: float, series: int = 0) -> pd.DataFrame:
        """One cycle from the series' first step, by variate: original units, or logarithms for steady growth."""
        table = self.backbone.templates[series, :, self.backbone.columns(self.periods.index(period))]
        cycle = table[:, phases(self.backbone.origin[series] + np.arange(round(period)), period, table_size(period))]
        return pd.DataFrame(cycle.T * self.marginals.scale[series], columns=self.config.variate_names)

    def graph(self) -> pd.DataFrame:
        """One row for each edge between variates: `parent`, `child`, `lag`, `coefficient`, `strength` and `nonlinear`.

        The coefficient is in the child's units for each of the parent's, and is the mean slope of a nonlinear edge.
        The strength is the size of the effect where both residuals have unit variance.
        An edge at lag 0 passes on only what was unforeseen in the parent, and points from an earlier column.
        """
        coupling, names = self.coupling, self.config.variate_names
        unit: Floats = np.median(self.marginals.scale * self.backbone.size, axis=0).clip(1e-300)
        kinds = [
            (coupling.parent, coupling.lag, coupling.weight, coupling.bend),
            (coupling.instant_parent, 0 * coupling.lag, coupling.instant_weight, 0 * coupling.bend),
        ]
        edges = []
        for parents, lags, weights, bends in kinds:
            for at in zip(*np.nonzero(parents >= 0), strict=True):
                parent, child, curve = parents[at], at[0], np.interp(_NORMAL, BEND_KNOTS, bends[at])
                coefficient = (weights[at] + np.mean(curve * _NORMAL)) * unit[child] / unit[parent]
                strength = np.std(weights[at] * _NORMAL + curve)
                edges.append((names[parent], names[child], lags[at], coefficient, strength, curve.any()))
        return pd.DataFrame(edges, columns=["parent", "child", "lag", "coefficient", "strength", "nonlinear"])

    def facts(self) -> dict[str, object]:
        config, graph = self.config, self.graph()
        return {
            "Reference": f"{config.num_series:,} series of {config.num_variates:,} variate(s), "
            + (f"frequency {config.freq}" if config.dated else "undated"),
            "Periods, in steps": ", ".join(f"{period:g}" for period in self.periods) or "none",
            "Variance explained by templates": f"{self.variance_explained().sum(axis=1).median():.0%} (median variate)",
            "Edges": f"{(graph.lag > 0).sum()} lagged ({graph.nonlinear.sum()} nonlinear), "
            f"{(graph.lag == 0).sum()} same-step",
        } | {f"Left out: {reason}": count for reason, count in config.left_out.items()}

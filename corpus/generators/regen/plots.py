"""Pictures of what a ReGeN fit found."""

from typing import TYPE_CHECKING

import numpy as np

from tsfoundry.hub.plotting import ACCENT, REAL, SYNTHETIC, grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .model import ReGeN

MAX_NODES = 12
MAX_EDGES = 24


def decomposition(generator: "ReGeN") -> "Figure":
    """One sample of the most seasonal variate, built up stage by stage."""
    parts = generator.parts
    variate = int(parts.variance_explained().sum(axis=1).argmax())
    length = int(np.clip(2.5 * max(parts.periods, default=0), min(200, generator.backbone.span.max()), 5000))
    stages = {
        f"Template and trend of {generator.config.variate_names[variate][:40]}": (0, 0, REAL),
        "With a drawn level and amplitude": (1, 0, ACCENT),
        "With coupled residuals": (1, 1, SYNTHETIC),
    }
    with grid(3, 1, 1.3, sharex=True, sharey=True) as (figure, axes):
        for axis, (title, (template, residual, color)) in zip(axes.flat, stages.items(), strict=True):
            batch = generator.sample(1, length, template_temperature=template, residual_temperature=residual)
            axis.plot(batch.target[0, variate], color=color)
            axis.set_title(title)
    return figure


def graph(generator: "ReGeN") -> "Figure":
    """The strongest edges, with variates on a circle."""
    edges, nodes = generator.parts.graph().sort_values("strength", ascending=False), list[str]()
    for pair in edges[["parent", "child"]].itertuples(index=False):
        if len(joined := list(dict.fromkeys([*nodes, *pair]))) <= MAX_NODES:
            nodes = joined
    edges = edges[edges.parent.isin(nodes) & edges.child.isin(nodes)].head(MAX_EDGES)
    turn = np.exp(2j * np.pi * np.arange(len(nodes)) / len(nodes))
    place = {name: np.array([point.real, point.imag]) for name, point in zip(nodes, turn, strict=True)}
    with grid(1, 1, 4.0) as (figure, axes):
        axis = axes[0, 0]
        for (parent, child, same_step), group in edges.groupby(["parent", "child", edges.lag == 0]):
            bend, color = 0.12 if same_step else 0.3, ACCENT if same_step else SYNTHETIC
            arrow = {"arrowstyle": "-|>", "connectionstyle": f"arc3,rad={bend}", "shrinkA": 16, "shrinkB": 16}
            width = 0.5 + 2 * min(group.strength.max(), 1)
            axis.annotate("", place[child], place[parent], arrowprops=arrow | {"color": color, "linewidth": width})
        for name, (x, y) in place.items():
            axis.text(x, y, name[:18], ha="center", va="center", bbox={"boxstyle": "round", "fc": "w", "ec": REAL})
        axis.plot([], [], color=SYNTHETIC, label="lagged")
        axis.plot([], [], color=ACCENT, label="same step")
        axis.set(xlim=(-1.5, 1.5), ylim=(-1.2, 1.2))
        axis.legend(loc="upper left")
        axis.set_axis_off()
    return figure

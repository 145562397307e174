"""A forecast as a picture, for cards and reports."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tsfoundry.hub.plotting import ACCENT, REAL, grid

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def fan(context: NDArray[Any], label: NDArray[Any], quantiles: NDArray[Any], width: float, title: str = "") -> "Figure":
    """The end of a (time,) context and what followed, under the median and the 40% and 80% intervals."""
    horizon = len(label)
    shown, ahead = context[-max(horizon * (1 if horizon > 200 else 3), 24) :], np.arange(1, horizon + 1)
    with grid(1, 1, 1.9, width) as (picture, axes):
        axis = axes[0, 0]
        for inner in range(0, 4, 2):
            axis.fill_between(ahead, quantiles[:, inner], quantiles[:, -1 - inner], color=ACCENT, alpha=0.2, lw=0)
        axis.plot(np.arange(1 - len(shown), horizon + 1), np.r_[shown, label], color=REAL, lw=0.7)
        axis.plot(ahead, quantiles[:, 4], color=ACCENT)
        axis.axvline(0.5, color=REAL, lw=0.5, ls=":")
        axis.set(xlabel="steps ahead", title=title)
    return picture

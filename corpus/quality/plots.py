"""Pictures of real beside synthetic series."""

import numpy as np
from matplotlib.figure import Figure

from tsfoundry.hub.plotting import REAL, SYNTHETIC, grid

from ..series import Batch, Panel


def side_by_side(reference: Panel, batch: Batch, rows: int = 3, length: int = 504) -> Figure:
    """Real series on the left and synthetic ones on the right: a row for each of a few variates, or series."""
    variates = min(len(reference[0].target), batch.target.shape[1])
    single = len(reference) == 1
    with grid(rows, 2, 1.3, sharey="row" if single and batch.freq == reference[0].freq else False) as (figure, axes):
        for row, (left, right) in enumerate(axes):
            series, variate = reference[row * len(reference) // rows], row * variates // rows
            real = series.target[variate]
            shown = min(length, len(real), batch.target.shape[2])
            first = (len(real) - shown) * (row + 1) // (rows + 1)
            left.plot(np.arange(shown), real[first : first + shown], color=REAL)
            right.plot(batch.target[row % len(batch), variate, :shown], color=SYNTHETIC)
            left.set_title(f"Real: {series.variate_names[variate] if single else series.item_id}"[:60])
            right.set_title("Synthetic")
    return figure

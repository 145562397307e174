"""Pictures of real beside synthetic series."""

import numpy as np
from matplotlib.figure import Figure

from tsfoundry.hub.plotting import REAL, SYNTHETIC, grid

from ..series import Batch, Panel
from .assessment import Assessment
from .profile import LEVELS
from .windows import flat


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


def statistics(assessment: Assessment) -> Figure:
    """Marginals, autocorrelation and spectra, each as the median over variates."""
    with grid(1, 3, 2.4) as (figure, axes):
        marginal, memory, spectrum = axes[0]
        for profile, label, color in ((assessment.real, "real", REAL), (assessment.synthetic, "synthetic", SYNTHETIC)):
            marginal.plot(np.median(profile.quantiles, 0), LEVELS, color=color, label=label)
            memory.plot(np.median(profile.autocorrelation, 0), color=color)
            power = np.median(profile.spectrum, 0).clip(1e-12)
            spectrum.loglog(2 * len(power) / np.arange(1, len(power) + 1), power, color=color)
        marginal.set(title="Cumulative distribution", xlabel="standardised value")
        memory.set(title="Autocorrelation", xlabel="lag, in steps")
        spectrum.set(title="Welch spectrum", xlabel="period, in steps")
        for axis in (spectrum.xaxis, spectrum.yaxis):
            axis.set(major_formatter="{x:g}", minor_formatter="")
        marginal.legend()
    return figure


def correlations(assessment: Assessment) -> Figure:
    real, synthetic = assessment.real.correlation, assessment.synthetic.correlation
    with grid(1, 3, 2.7) as (figure, axes):
        for axis, title, matrix in zip(
            axes[0], ("Real", "Synthetic", "Difference"), (real, synthetic, synthetic - real), strict=True
        ):
            image = axis.imshow(matrix, vmin=-1, vmax=1, cmap="RdBu_r")
            axis.set(title=title, xticks=[], yticks=[])
        figure.colorbar(image, ax=axes, shrink=0.8)
    return figure


def neighbours(assessment: Assessment, seed: int) -> Figure:
    """A t-SNE view of windows, and how far each lies from the nearest real one."""
    from sklearn.manifold import TSNE

    count = min(300, *map(len, assessment.windows.values()))
    points = np.vstack(
        [flat(each[np.linspace(0, len(each) - 1, count).astype(int)]) for each in assessment.windows.values()]
    )
    view = TSNE(perplexity=min(30, len(points) / 3), max_iter=500, init="random", random_state=seed).fit_transform(
        points
    )
    bins = np.linspace(0, np.quantile(np.concatenate(list(assessment.distances.values())), 0.99) + 1e-9, 40)
    with grid(1, 2, 2.8) as (figure, axes):
        scatter, histogram = axes[0]
        for side, place, color in zip(assessment.windows, np.split(view, 2), (REAL, SYNTHETIC), strict=True):
            scatter.scatter(*place.T, s=7, color=color, alpha=0.6, linewidths=0)
            distances = assessment.distances[side]
            share = np.full(len(distances), 1 / len(distances))
            histogram.hist(distances, bins, weights=share, color=color, alpha=0.55, label=side)
        scatter.set(title="t-SNE of windows", xticks=[], yticks=[])
        histogram.set(title="Distance to the nearest other real window", yticks=[])
        histogram.legend()
    return figure

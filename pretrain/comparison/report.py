"""What a comparison leaves for people: the ranking as a table, a picture and a page."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tsfoundry.corpus.manifest import Corpus
from tsfoundry.corpus.reading.cells import escape
from tsfoundry.hub.files import staged
from tsfoundry.hub.plotting import ACCENT, REAL, grid
from tsfoundry.hub.rendering import png, render

from ..evaluation.suites import Suite
from ..training.settings import Training, read_model
from .ranking import LEGEND, shown, verdict


def write_report(
    ranking: pd.DataFrame,
    scores: pd.DataFrame,
    notes: list[str],
    suite: Suite,
    training: Training,
    corpora: Mapping[str, Corpus],
    out: Path,
) -> None:
    picture = plot(ranking)
    logs = np.log(scores.relative_crps.where(scores.relative_crps > 0))
    by_task = np.exp(logs.groupby([scores.task, scores.model], sort=False).mean().unstack()[ranking.corpus])
    page = render(
        "tsfoundry.pretrain",
        "comparison.html.jinja",
        verdict=verdict(ranking),
        notes=notes,
        legend=LEGEND,
        table=shown(ranking),
        picture=picture,
        by_task=by_task.dropna(),
        suite=suite,
        training=training,
        architecture=read_model(training).architecture,
        seeds=ranking.seeds.max(),
        corpora=corpora,
    )
    files = {
        "ranking.csv": ranking.assign(corpus=ranking.corpus.map(escape)).to_csv(index=False).encode(),
        "ranking.png": png(picture),
        "report.html": page.encode(),
    }
    for name, content in files.items():
        with staged(out / name) as draft:
            draft.write_bytes(content)


def plot(ranking: pd.DataFrame) -> Figure:
    best, places = ranking.relative_crps.iloc[0], np.arange(len(ranking))
    with grid(1, 1, 0.9 + 0.26 * len(ranking), 6.4) as (picture, axes):
        axis = axes[0, 0]
        axis.axvline(best, color=REAL, lw=0.6, ls=":")
        lows, highs = best * ranking.behind_low, best * ranking.behind_high
        axis.hlines(places, lows, highs, ACCENT, alpha=0.25, lw=7, label="95% interval of the gap to the best")
        if ranking.seeds.max() > 1:
            axis.hlines(places, ranking.best_seed, ranking.worst_seed, REAL, lw=1.4, label="best to worst seed")
        axis.plot(ranking.relative_crps, places, "o", color=ACCENT, ms=4)
        axis.set_yticks(places, [name if len(name) <= 30 else name[:29] + "…" for name in ranking.corpus])
        axis.set(ylim=(len(ranking) - 0.4, -0.6), xlabel="CRPS relative to seasonal naive (lower is better)")
        picture.legend(loc="outside upper center", ncols=2)
    return picture

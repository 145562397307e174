"""The page that ends a run."""

from collections import Counter

import pandas as pd
from matplotlib.figure import Figure

from tsfoundry.corpus.generators.base import FittedGenerator
from tsfoundry.corpus.manifest import Corpus
from tsfoundry.corpus.quality.plots import side_by_side
from tsfoundry.corpus.series import Panel
from tsfoundry.hub.plotting import ACCENT, grid
from tsfoundry.hub.rendering import render

from .evaluation.suites import Suite, Task, cut_windows
from .evaluation.summary import caveats, extent, figure, summarise
from .forecaster.model import Forecaster
from .forecaster.plots import fan
from .training.loop import Trained

MAX_PICTURES = 12  # of references, and of tasks
_PANEL_WIDTH = 4.4  # inches: two fit side by side on a desktop, and one is legible on a phone


def run_report(
    fits: list[tuple[Panel, FittedGenerator]], corpus: Corpus, trained: Trained, suite: Suite, scores: pd.DataFrame
) -> str:
    """Self-contained HTML. The first model in `scores` is the trained one."""
    summary = summarise(scores)[0]
    sources = sum((Counter(shard.sources) for shard in corpus.manifest.shards), Counter[str]())
    return render(
        "tsfoundry.pretrain",
        "report.html.jinja",
        summary=summary,
        notes=[extent(scores), *caveats(summary)],
        rows=scores[scores.model == summary.model].to_dict("records"),
        fans=[(task.task, _fan(trained.model, suite, task)) for task in suite.tasks[:MAX_PICTURES]],
        samples=[(panel, side_by_side(panel, generator.sample(3, 504))) for panel, generator in fits[:MAX_PICTURES]],
        num_references=len(fits),
        corpus=corpus,
        sources=sources.most_common(),
        synthetic=corpus.is_synthetic,
        parameters=trained.model.num_parameters(),
        steps=len(trained.losses),
        loss_curve=_loss_curve(trained.losses),
        figure=figure,
    )


def _fan(model: Forecaster, suite: Suite, task: Task) -> Figure:
    """The task's middle window, which is chosen without a look at the forecast."""
    windows = cut_windows(task, suite.read(task))
    middle, horizon = len(windows.contexts) // 2, windows.prediction_length
    context, label = windows.contexts[middle][0], windows.labels[middle][0]
    return fan(context, label, model.predict_quantiles([context], horizon)[0], _PANEL_WIDTH)


def _loss_curve(losses: list[float]) -> Figure:
    series = pd.Series(losses, index=range(1, len(losses) + 1))
    with grid(1, 1, 2.2, _PANEL_WIDTH) as (picture, axes):
        axes[0, 0].plot(series, color=ACCENT, alpha=0.2, lw=0.5)
        axes[0, 0].plot(series.rolling(max(len(losses) // 25, 1), min_periods=1, center=True).mean(), color=ACCENT)
        axes[0, 0].set(xlabel="step", ylabel="quantile loss")
    return picture

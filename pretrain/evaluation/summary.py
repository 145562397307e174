"""Task scores summed up for each model, and shown in the terminal."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from .baselines import SEASONAL_NAIVE

MIN_TASKS_FOR_INTERVAL = 3
RESAMPLES = 4000


@dataclass(frozen=True)
class Mean:
    """A geometric mean over the tasks that have a score, with a 95% interval from resampling those tasks."""

    value: float
    low: float
    high: float
    tasks: int

    @classmethod
    def of(cls, ratios: pd.Series) -> "Mean":
        with np.errstate(divide="ignore"):
            logs = np.log(ratios.dropna().to_numpy(float))
        value = float(np.exp(logs.mean())) if len(logs) else np.nan
        if len(logs) < MIN_TASKS_FOR_INTERVAL:
            return cls(value, np.nan, np.nan, len(logs))
        means = np.exp(np.random.default_rng(0).choice(logs, (RESAMPLES, len(logs))).mean(1))
        low, high = np.quantile(means, [0.025, 0.975])
        return cls(value, float(low), float(high), len(logs))

    def __str__(self) -> str:
        return figure(self.value) + (f" ({self.low:.3f} to {self.high:.3f})" if self.low < self.high else "")


@dataclass(frozen=True)
class Summary:
    """A model's scores relative to seasonal naive. `zero_shot_crps` leaves out tasks that overlap its real data."""

    model: str
    tasks: int
    crps: Mean
    mase: Mean
    zero_shot_crps: Mean
    overlapping: list[str]
    coverage_80: float


def summarise(scores: pd.DataFrame) -> list[Summary]:
    """Summaries of a table like `scores.csv`, in its order of models."""
    return [
        Summary(
            model=str(model),
            tasks=len(rows),
            crps=Mean.of(rows.relative_crps),
            mase=Mean.of(rows.relative_mase),
            zero_shot_crps=Mean.of(rows.relative_crps[rows.zero_shot.eq(True)]),
            overlapping=list(rows.task[rows.zero_shot.eq(False)]),
            coverage_80=float(rows.coverage_80.mean()),
        )
        for model, rows in scores.groupby("model", sort=False)
    ]


def figure(value: float) -> str:
    return f"{value:.3f}" if np.isfinite(value) else "n/a"


def caveats(summary: Summary) -> list[str]:
    """What a reader must know before trusting a model's means."""
    notes = [
        f"{summary.tasks - mean.tasks} of {summary.tasks} tasks have no relative {metric} and are left out of its mean."
        for metric, mean in (("CRPS", summary.crps), ("MASE", summary.mase))
        if mean.tasks < summary.tasks
    ]
    if summary.overlapping:
        notes.append(f"Not zero-shot on {', '.join(summary.overlapping)}: the model derives from that data.")
        if (rest := summary.zero_shot_crps).tasks:
            notes.append(f"Zero-shot relative CRPS, on {rest.tasks} of {summary.tasks} tasks: {rest}.")
    elif summary.model != SEASONAL_NAIVE and summary.crps.tasks:
        known = summary.zero_shot_crps.tasks > 0
        notes.append("No overlap with its real data detected." if known else "Its training data is not recorded.")
    return notes


def extent(scores: pd.DataFrame) -> str:
    suite, defined, scored = scores.attrs["suite"], scores.attrs["tasks_defined"], scores.task.nunique()
    if scored < defined:
        return f"{suite}: only {scored} of {defined} tasks were scored; the data of the others was not found."
    return f"{suite}: {scored} task{'s' * (scored != 1)} scored."


def print_scores(scores: pd.DataFrame) -> None:
    console, summaries = Console(highlight=False, markup=False, emoji=False), summarise(scores)
    for summary in summaries:
        if summary.model == SEASONAL_NAIVE and len(summaries) > 1:
            continue
        table = Table(box=box.SIMPLE_HEAD, show_footer=True, pad_edge=False, show_edge=False, collapse_padding=True)
        table.add_column(Text(summary.model), "geometric mean", overflow="fold")
        footers = ("", "", "", figure(summary.crps.value), "", figure(summary.mase.value))
        for header, footer in zip(("steps", "season", "CRPS", "rel.", "MASE", "rel."), footers, strict=True):
            table.add_column(header, footer, justify="right", no_wrap=True)
        for row in scores[scores.model == summary.model].itertuples():
            values = map(figure, (row.crps, row.relative_crps, row.mase, row.relative_mase))
            marked = row.task + " *" * (row.task in summary.overlapping)
            table.add_row(Text(marked), str(row.prediction_length), str(row.seasonality), *values)
        lines = [
            f"Relative to seasonal naive (lower is better): CRPS {summary.crps}, MASE {summary.mase}.",
            f"The 80% interval covers {summary.coverage_80:.0%} of the values.",
            *caveats(summary),
        ]
        console.print(Padding(table, (1, 0), expand=False))
        console.print("\n".join(lines), soft_wrap=True)
    console.print(extent(scores), soft_wrap=True)

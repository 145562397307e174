"""Corpora in order, with how sure that order is."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from tsfoundry.hub.errors import InputError

from ..evaluation.summary import summarise

LEGEND = (
    "CRPS and MASE are geometric means of ratios to seasonal naive, so under 1 is better. The gap to the best has a "
    "95% interval from its spread over tasks and seeds; each corpus is drawn once. "
    '"Covers" is the share of values inside the 80% interval.'
)


def rank(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each corpus, best first, from a table with a row for each task, corpus (`model`) and seed.

    `best_seed` and `worst_seed` bound the relative CRPS of single models. `behind` is the ratio to the first corpus,
    with a 95% interval.
    """
    by_task = scores.pivot(index=["model", "seed"], columns="task", values="relative_crps")
    by_task = by_task.loc[:, (by_task > 0).all()]
    if by_task.columns.empty:
        raise InputError("No task has a CRPS relative to seasonal naive, so the corpora cannot be ranked.")
    logs = {name: np.log(rows.to_numpy()) for name, rows in by_task.groupby("model")}  # (seed, task)
    order = sorted(logs, key=lambda name: logs[name].mean())
    summaries, rows = {each.model: each for each in summarise(scores[scores.task.isin(by_task.columns)])}, []
    for name in order:
        seeds, behind = np.exp(logs[name].mean(1)), np.exp(logs[name].mean() - logs[order[0]].mean())
        margin = np.exp(_margin(logs[name], logs[order[0]])) if name != order[0] else 1.0
        rows.append(
            {
                "corpus": name,
                "relative_crps": np.exp(logs[name].mean()),
                "best_seed": seeds.min(),
                "worst_seed": seeds.max(),
                "behind": behind,
                "behind_low": behind / margin,
                "behind_high": behind * margin,
                "relative_mase": summaries[name].mase.value,
                "coverage_80": summaries[name].coverage_80,
                "seeds": len(seeds),
                "tasks": by_task.shape[1],
            }
        )
    return pd.DataFrame(rows)


def _margin(one: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    """Half of Welch's 95% interval of the mean gap between (seed, task) scores; NaN for a single score.

    Its variance is that of each corpus's seeds plus that of the gap from task to task. A bootstrap of three seeds is
    too narrow: it tells equal corpora apart one time in five.
    """
    samples = [each for each in (one.mean(1), other.mean(1), one.mean(0) - other.mean(0)) if len(each) > 1]
    if not samples:
        return np.nan
    variances = np.array([each.var(ddof=1) / len(each) for each in samples]) + 1e-30
    freedom = variances.sum() ** 2 / (variances**2 / [len(each) - 1 for each in samples]).sum()
    return float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))


def verdict(ranking: pd.DataFrame) -> str:
    """With a column that says which corpora are `synthetic`, it first says whether those beat real data."""
    best, others = ranking.iloc[0], ranking.iloc[1:]
    if others.empty:
        return f"{best.corpus} trains a forecaster with a relative CRPS of {best.relative_crps:.3f}."
    sentences = [f"{best.corpus} trains the best forecaster."]
    rivals = others[others.synthetic != best.synthetic] if "synthetic" in ranking else others[:0]
    rival = (others if rivals.empty else rivals).iloc[0]
    mase = rival.relative_mase / best.relative_mase - 1
    sentences.append(f"Beside it, {rival.corpus} scores {rival.behind - 1:+.1%} in CRPS and {mase:+.1%} in MASE.")
    if best.seeds == 1:
        sentences.append("With one seed, the noise of training is not measured, and a small lead may be chance.")
        return " ".join(sentences)
    if not rivals.empty:
        clear = "Synthetic data helped." if best.synthetic else "Synthetic data did not help."
        sentences.insert(0, clear if (rivals.behind_low > 1).all() else "It is not clear that synthetic data helped.")
    if len(close := others.corpus[others.behind_low <= 1]):
        return " ".join([*sentences, f"Its lead over {', '.join(close)} is within the noise."])
    return " ".join([*sentences, "Every gap to the best is beyond the noise."])


def shown(ranking: pd.DataFrame) -> pd.DataFrame:
    """The ranking as text, for a terminal or a page."""
    rows = [
        {
            "Corpus": row.corpus,
            "CRPS": f"{row.relative_crps:.3f}",
            "Seeds": f"{row.best_seed:.3f} to {row.worst_seed:.3f}" if row.seeds > 1 else "one",
            "Behind the best": ""
            if not place
            else f"{row.behind - 1:.1%}" + _interval(row.behind_low, row.behind_high),
            "MASE": f"{row.relative_mase:.3f}",
            "Covers": f"{row.coverage_80:.0%}",
        }
        for place, row in enumerate(ranking.itertuples())
    ]
    return pd.DataFrame(rows)


def _interval(low: float, high: float) -> str:
    return f" ({low - 1:.1%} to {high - 1:.1%})" if low < high else ""

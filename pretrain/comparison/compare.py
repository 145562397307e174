"""Build each corpus, train on it with each seed, and score. Each finished fit, corpus and model is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from tsfoundry.corpus.building.build import build_corpus
from tsfoundry.corpus.manifest import Corpus
from tsfoundry.corpus.series import Panel
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import local_path, read_json, require_empty, staged
from tsfoundry.hub.progress import log
from tsfoundry.hub.settings import Settings, settings_hash, validate

from ..evaluation.baselines import SEASONAL_NAIVE
from ..evaluation.scoring import score_suite, write_scores
from ..evaluation.suites import HELD_OUT, Split, Suite, hold_out, load_suite
from ..evaluation.summary import summarise
from ..launch import given, processes, require_one_process
from ..references import read_references
from ..training.loop import train_forecaster
from ..training.rows import longest_row
from ..training.settings import Training, model_for_rows, read_model, read_training
from .entries import levelled, named, resolve
from .fairness import unlike, unseen
from .ranking import rank
from .report import write_report

FORMAT_VERSION = 1
RECORD = "comparison.json"
BRIEFER = (4, 16)  # a corpus with real series is also trained for these fractions of the steps


class Terms(Split):
    """What every corpus gets alike. `model` and `steps` replace those of `training`, whose recipe is not used."""

    reference: Path | None = None
    suite: str | Path = "bundled"
    suite_data: Path | None = None
    training: str | Path | dict[str, Any] = "quickstart"
    model: str | dict[str, Any] | None = None
    steps: PositiveInt | None = None
    seeds: PositiveInt = 3
    num_series: PositiveInt = 8000
    length: PositiveInt = 2048
    workers: PositiveInt | None = None  # models trained at once; by default one for each core, or one on a GPU


class _Record(Settings):
    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)


@dataclass(frozen=True)
class Comparison:
    """`scores` has a row for each task, corpus and seed, and `ranking` one for each corpus, best first."""

    scores: pd.DataFrame
    ranking: pd.DataFrame
    notes: list[str]
    report: Path


def compare_corpora(
    corpora: Sequence[Any] | Mapping[str, Any], out: str | Path, *, reading: dict[str, Any] | None = None, **terms: Any
) -> Comparison:
    """Rank corpora by the forecasters that they train. `terms` are the fields of `Terms`.

    A corpus is a built one; anything that `build_corpus` takes; or, made from the references, "real", a fitted
    generator's name or a run preset's. Any later call into `out` reuses what it can, and replaces the report.
    """
    require_one_process("A comparison")
    asked, out = validate(Terms, terms, "compare"), local_path(out)
    training = read_training(asked.training, corpus=None, **given(model=asked.model, steps=asked.steps))
    read_model(training)
    suite, references = _suite_and_references(asked, reading)
    entries = {name: resolve(entry, references, out / "fits") for name, entry in named(corpora).items()}
    brought = {name: entry for name, entry in entries.items() if not callable(entry)}
    # References that had their test windows cut off are safe, unlike anything that was made from them elsewhere.
    exposed = references.values() if len(brought) < len(entries) and asked.suite != HELD_OUT else ()
    suite, notes = unseen(suite, brought, exposed)
    _claim(out)

    built: dict[str, Corpus] = {}
    for name, entry in entries.items():
        log.info("Corpus %d of %d: %s", len(built) + 1, len(entries), name)
        if not isinstance(entry, Corpus):
            recipe = levelled(entry() if callable(entry) else entry, asked.length)
            folder = out / "corpora" / f"{asked.num_series}x{asked.length}" / name
            entry = build_corpus(recipe, folder, num_series=asked.num_series, workers=1)
        built[name] = entry
    model = model_for_rows(training, min(longest_row(corpus.manifest.recipe) for corpus in built.values()))
    training = training.model_copy(update={"model": model})
    variant = settings_hash([training.asked(), model, asked.num_series, asked.length])[:8]
    scores = _train_and_score(built, asked, training, suite, out / "runs" / f"{model['architecture']}-{variant}")

    scores = _at_best_steps(scores)
    ranking, notes = rank(scores), notes + unlike(built)
    ranking["synthetic"] = [built[name].is_synthetic for name in ranking.corpus]
    notes += [
        f"A model can learn real series by heart, so {name} was also trained more briefly, and is shown at its best: "
        f"{scores.steps[scores.model == name].iloc[0]:,} steps. Choosing by these scores favours it."
        for name in ranking.corpus[~ranking.synthetic]
    ]
    if unranked := scores.task.nunique() - ranking.tasks[0]:
        notes.append(f"{unranked} of the tasks have no CRPS relative to seasonal naive, and count for no corpus.")
    write_scores(scores, out)
    write_report(ranking, scores, notes, suite, training, built, out)
    return Comparison(scores, ranking, notes, out / "report.html")


def _suite_and_references(asked: Terms, reading: dict[str, Any] | None) -> tuple[Suite, dict[str, Panel]]:
    references = read_references(asked.reference, reading)
    split = Split(**asked.model_dump(include=set(Split.model_fields)))
    if asked.suite != HELD_OUT:
        suite = load_suite(asked.suite, asked.suite_data, split, reading, shared_reading=True)
        if len(suite.tasks) < suite.defined:
            log.warning("%s: only %d of %d tasks have their data here", suite.name, len(suite.tasks), suite.defined)
        return suite, references
    if asked.suite_data:
        raise InputError(f"--suite {HELD_OUT} is cut from --reference, and takes no --data.")
    return hold_out(references, split)


def _claim(out: Path) -> None:
    if (out / RECORD).is_file():
        validate(_Record, read_json(out / RECORD), str(out / RECORD))
    else:
        require_empty(out, "a comparison")
        with staged(out / RECORD) as draft:
            draft.write_text(_Record().model_dump_json() + "\n")


def _train_and_score(
    corpora: dict[str, Corpus], asked: Terms, training: Training, suite: Suite, folder: Path
) -> pd.DataFrame:
    budgets = sorted({max(training.steps // part, 1) for part in (1, *BRIEFER)}, reverse=True)
    runs = [
        (name, steps, seed)
        for steps, seed, name in product(budgets, range(asked.seeds), corpora)
        if steps == training.steps or not corpora[name].is_synthetic
    ]
    workers = min(asked.workers or (joblib.cpu_count() if processes().device.type == "cpu" else 1), len(runs))
    if workers > 1:  # the cores are taken
        training = training.model_copy(update={"workers": 0})
    log.info("Training %d models, %d at a time", len(runs), workers)
    job, tables = joblib.delayed(_run), []
    jobs = (job(*run, corpora[run[0]].location, training, suite, folder) for run in runs)
    for table, (name, steps, seed) in zip(joblib.Parallel(workers, return_as="generator")(jobs), runs, strict=True):
        tables.append(table)
        crps = summarise(table)[0].crps.value
        log.info(f"Model {len(tables)} of {len(runs)}: {name}, {steps:,} steps, seed {seed}: relative CRPS {crps:.3f}")
    return pd.concat(tables, ignore_index=True)


def _run(name: str, steps: int, seed: int, corpus: str, training: Training, suite: Suite, folder: Path) -> pd.DataFrame:
    out = folder / name / f"{steps}-steps-seed-{seed}"
    try:
        model = train_forecaster(training, out, corpus=corpus, steps=steps, seed=seed).model
    except InputError as error:
        raise InputError(f"{name}, seed {seed}: {error}") from None
    scores = score_suite({"forecaster": model}, suite)
    return scores[scores.model != SEASONAL_NAIVE].assign(model=name, steps=steps, seed=seed)


def _at_best_steps(scores: pd.DataFrame) -> pd.DataFrame:
    logs = np.log(scores.relative_crps.where(scores.relative_crps > 0)).fillna(0)
    best = logs.groupby([scores.model, scores.steps]).mean().unstack().idxmin(axis=1)
    return scores[scores.steps == scores.model.map(best)].reset_index(drop=True)

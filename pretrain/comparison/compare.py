"""Build each corpus, train on it with each seed, and score. Each finished fit, corpus and model is kept."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from pydantic import Field, PositiveInt

from tsfoundry.corpus.building.build import build_corpus
from tsfoundry.corpus.manifest import Corpus
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import local_path, read_json, staged
from tsfoundry.hub.progress import log
from tsfoundry.hub.provenance import Provenance
from tsfoundry.hub.settings import Settings, validate

from ..evaluation.baselines import SEASONAL_NAIVE
from ..evaluation.scoring import score_suite, write_scores
from ..evaluation.suites import Split, Suite, hold_out, load_suite
from ..evaluation.summary import summarise
from ..launch import given, processes, require_one_process
from ..references import read_references
from ..training.loop import train_forecaster
from ..training.settings import Training, read_model, read_training
from .entries import levelled, maker, named
from .ranking import rank
from .report import write_report

FORMAT_VERSION = 1
RECORD = "comparison.json"
HELD_OUT = "held-out"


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
    generator's name or a run preset's. The same call again resumes, and a call with more corpora or seeds adds them.
    """
    require_one_process("A comparison")
    asked, out = validate(Terms, terms, "compare"), local_path(out)
    training = read_training(asked.training, corpus=None, **given(model=asked.model, steps=asked.steps))
    references = read_references(asked.reference, reading)
    split = Split(**asked.model_dump(include=set(Split.model_fields)))
    if asked.suite == HELD_OUT:
        suite, references = hold_out(references, split)
    else:
        suite = load_suite(asked.suite, asked.suite_data, split)
    read_model(training)
    label = Path(training.model).stem if isinstance(training.model, str) else "model"
    makers = {name: maker(entry, references, out / "fits") for name, entry in named(corpora).items()}
    _claim(out)

    built: dict[str, Corpus] = {}
    for name, make in makers.items():
        log.info("Corpus %d of %d: %s", len(built) + 1, len(makers), name)
        if not isinstance(made := make(), Corpus):
            recipe = levelled(made, asked.length)
            made = build_corpus(recipe, out / "corpora" / name, num_series=asked.num_series, workers=1)
        built[name] = made
    suite, notes = (suite, []) if asked.suite == HELD_OUT else _unseen(suite, built)

    runs = [(name, seed) for seed in range(asked.seeds) for name in built]
    workers = min(asked.workers or (joblib.cpu_count() if processes().device.type == "cpu" else 1), len(runs))
    if workers > 1:  # the cores are taken
        training = training.model_copy(update={"workers": 0})
    folder, run, tables = out / "runs" / label, joblib.delayed(_run), []
    jobs = (run(name, built[name].location, seed, training, suite, folder) for name, seed in runs)
    for table, (name, seed) in zip(joblib.Parallel(workers, return_as="generator")(jobs), runs, strict=True):
        tables.append(table)
        log.info(f"Model {len(tables)} of {len(runs)}: {name}, seed {seed}: CRPS {summarise(table)[0].crps.value:.3f}")
    scores = pd.concat(tables, ignore_index=True)
    comparison = Comparison(scores, rank(scores), notes, out / "report.html")
    write_scores(scores, out)
    write_report(comparison.ranking, scores, notes, suite, training, built, out)
    return comparison


def _claim(out: Path) -> None:
    if (out / RECORD).is_file():
        validate(_Record, read_json(out / RECORD), str(out / RECORD))
    elif out.is_file() or any(out.glob("[!.]*")):
        raise InputError(f"{out} holds something other than a comparison. Choose a new or empty folder.")
    else:
        with staged(out / RECORD) as draft:
            draft.write_text(_Record().model_dump_json() + "\n")


def _unseen(suite: Suite, corpora: Mapping[str, Corpus]) -> tuple[Suite, list[str]]:
    """A task that any corpus derives from would flatter that corpus, so no corpus is scored on it."""
    seen = Provenance.merge(corpus.provenance for corpus in corpora.values())
    left_out = [task.task for task in suite.tasks if seen.overlaps(series.target for series in suite.read(task))]
    if len(left_out) == len(suite.tasks):
        raise InputError(
            f"The corpora derive from the data of {suite.name}, test windows included. Choose another suite, or give "
            f"that data as the reference with --suite {HELD_OUT}, which cuts the windows off first."
        )
    notes = [f"Left out, since a corpus derives from their data: {', '.join(left_out)}."] if left_out else []
    return replace(suite, tasks=[task for task in suite.tasks if task.task not in left_out]), notes


def _run(name: str, corpus: str, seed: int, training: Training, suite: Suite, folder: Path) -> pd.DataFrame:
    model = train_forecaster(training, folder / name / f"seed-{seed}", corpus=corpus, seed=seed).model
    scores = score_suite({"forecaster": model}, suite)
    return scores[scores.model != SEASONAL_NAIVE].assign(model=name, seed=seed)

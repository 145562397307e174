"""The whole chain: fit generators, build a corpus, pretrain, score and report. Each finished stage is kept."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from tsfoundry.corpus.building.build import build_corpus
from tsfoundry.corpus.generators.base import FittedGenerator
from tsfoundry.corpus.generators.registry import generator_class
from tsfoundry.corpus.reading import data_files, read_series
from tsfoundry.corpus.recipe import Recipe, Source
from tsfoundry.corpus.series import Panel
from tsfoundry.corpus.sources import varies
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import local_path, read_json, staged
from tsfoundry.hub.progress import log
from tsfoundry.hub.settings import Settings, read_preset, validate

from .bundled import REFERENCES
from .evaluation.scoring import score_suite, write_scores
from .evaluation.suites import load_suite
from .forecaster.config import ForecasterConfig
from .forecaster.model import Forecaster
from .report import run_report
from .training.loop import RUN_RECORD, model_settings, read_training, train_forecaster

FORMAT_VERSION = 1


class Chain(Settings):
    """The corpus is the training recipe plus one fitted generator for each reference."""

    reference: Path | None = None  # a file, or a folder of them; by default the bundled ones
    generator: str = "regen"
    fit: dict[str, Any] = Field(default_factory=dict)  # the generator's settings
    fitted_share: float = Field(default=0.25, gt=0, le=1)  # of the corpus's rows, split evenly between the references
    fitted_source: dict[str, Any] = Field(default_factory=dict)  # their temperature, length and augmentations
    num_series: PositiveInt = 16_000
    build_workers: PositiveInt | None = None
    training: str | dict[str, Any] = "quickstart"
    suite: str = "bundled"
    suite_data: Path | None = None
    seed: NonNegativeInt = 0


class _Record(Settings):
    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
    fits: dict[str, str] = Field(default_factory=dict)  # by name, a hash of the data and settings


@dataclass(frozen=True)
class Outcome:
    model: Forecaster
    scores: pd.DataFrame
    report: Path


def run_chain(
    settings: str | Path | Mapping[str, Any], out: str | Path, *, reading: dict[str, Any] | None = None, **changes: Any
) -> Outcome:
    """Run a preset, a YAML file or the fields of `Chain`, with `changes` made. The same call again resumes.

    `out` gets `generators/NAME/`, `corpus/`, `forecaster/`, `scores.csv` and `report.html`.
    """
    # All that can be checked is checked before anything is written.
    where, out = "run" if isinstance(settings, Mapping) else str(settings), local_path(out)
    fields = dict(settings) if isinstance(settings, Mapping) else read_preset("runs", settings)
    chain = validate(Chain, {**validate(dict[str, Any], fields, where), **changes}, where)
    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError("A whole run takes one process. For several, build a corpus and launch pretrain/train.py.")
    if "seed" in chain.fit:
        raise InputError(f"{where}: one `seed` serves every stage. Move it out of `fit`.")
    training = read_training(chain.training, seed=chain.seed)
    if training.recipe is None:
        raise InputError(f"{where}: training needs a `recipe`, which the fitted generators are added to.")
    ForecasterConfig(**model_settings(training))
    priors = Recipe.of(training.recipe)
    validate(Source, {"generator": chain.generator, **chain.fitted_source}, f"{where}: fitted_source")
    if not issubclass(kind := generator_class(chain.generator), FittedGenerator):
        raise InputError(f"{where}: {chain.generator} is a prior, and cannot be fitted. Add it to the training recipe.")
    references = _read_references(chain.reference or REFERENCES, reading or {})
    suite = load_suite(chain.suite, chain.suite_data)
    keys = {name: _fit_key(panel, chain) for name, panel in references.items()}
    fitted = _finished_fits(out, keys)

    generators = {}
    for name, panel in references.items():
        folder = out / "generators" / name
        done = name in fitted and folder.exists()
        log.info("[1/4] %s %s: %s", "Already fitted" if done else "Fitting", kind.__name__, panel.summary())
        if not done:
            generator = kind.fit(panel, seed=chain.seed, **chain.fit)
            fitted[name] = keys[name]
            with staged(out / RUN_RECORD) as draft:
                draft.write_text(_Record(fits=fitted).model_dump_json(indent=1) + "\n")
            generator.save_pretrained(folder)
        generators[name] = kind.from_pretrained(folder)  # so that a resumed run samples just as an unbroken one

    log.info("[2/4] Building the corpus")
    recipe = _mix(priors, list(generators.values()), chain)
    corpus = build_corpus(
        recipe, out / "corpus", num_series=chain.num_series, seed=chain.seed, workers=chain.build_workers
    )
    log.info("[3/4] Pretraining the forecaster")
    trained = train_forecaster(training, out, corpus=out / "corpus")
    log.info("[4/4] Scoring on %s", suite.name)
    scores = score_suite({"forecaster": trained.model}, suite)
    write_scores(scores, out)
    with staged(out / "report.html") as draft:
        pairs = [(references[name], generator) for name, generator in generators.items()]
        draft.write_text(run_report(pairs, corpus, trained, suite, scores), encoding="utf-8")
    return Outcome(trained.model, scores, out / "report.html")


def _read_references(source: Path, reading: dict[str, Any]) -> dict[str, Panel]:
    panels: dict[str, Panel] = {}
    for file in data_files(source):
        panel = read_series(file, **reading)
        if not any(series.target.shape[1] > 1 and varies(series.target) for series in panel):
            raise InputError(f"{panel.name}: no series ever changes, so there is nothing to learn from.")
        if panels.setdefault(panel.name, panel) is not panel:
            raise InputError(f"{source} has two references named {panel.name!r}. Rename one.")
    if not panels:
        raise InputError(f"{source} holds no data file.")
    return panels


def _fit_key(panel: Panel, chain: Chain) -> str:
    digest = hashlib.sha256(json.dumps([chain.generator, chain.fit, chain.seed], sort_keys=True).encode())
    for series in panel:
        digest.update(repr((series.start, series.dated, series.variate_names, series.target.shape)).encode())
        digest.update(series.target.tobytes())
    return digest.hexdigest()


def _finished_fits(out: Path, keys: dict[str, str]) -> dict[str, str]:
    """The fits that an earlier call of this same run left in `out`."""
    if not (out / RUN_RECORD).is_file():
        if out.is_file() or any(out.glob("[!.]*")):
            raise InputError(f"{out} holds something other than a run. Choose a new or empty folder.")
        return {}
    fits = validate(_Record, read_json(out / RUN_RECORD), str(out / RUN_RECORD)).fits
    if fits.keys() - keys.keys() or ((out / "corpus").exists() and fits.keys() != keys.keys()):
        raise InputError(f"{out} holds a run on {', '.join(fits)}, not {', '.join(keys)}. Choose a new folder.")
    if changed := [name for name in fits if fits[name] != keys[name]]:
        raise InputError(f"{out} holds a fit of {changed[0]} with other data, settings or seed. Choose a new folder.")
    return dict(fits)


def _mix(priors: Recipe, generators: list[FittedGenerator], chain: Chain) -> Recipe:
    factor = (1 - chain.fitted_share) / sum(source.weight for source in priors.sources)
    kept = [source.model_copy(update={"weight": source.weight * factor}) for source in priors.sources if factor]
    weight = chain.fitted_share / len(generators)
    fitted = [{**chain.fitted_source, "generator": generator, "weight": weight} for generator in generators]
    return Recipe.of(priors, sources=[*kept, *fitted])

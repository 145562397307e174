"""The whole chain: fit generators, build a corpus, pretrain, score and report. Each finished stage is kept."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveInt

from tsfoundry.corpus.building.build import build_corpus
from tsfoundry.corpus.generators.base import FittedGenerator
from tsfoundry.corpus.recipe import Recipe, Source
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import local_path, staged
from tsfoundry.hub.progress import log
from tsfoundry.hub.settings import Settings, read_preset, validate

from .evaluation.scoring import score_suite, write_scores
from .evaluation.suites import load_suite
from .forecaster.model import Forecaster
from .launch import require_one_process
from .references import fit_references, fitted_class, read_references
from .report import run_report
from .training.loop import train_forecaster
from .training.settings import Training, read_model, read_training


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

    @classmethod
    def of(cls, settings: str | Path | Mapping[str, Any], **changes: Any) -> Self:
        """A preset, a YAML file or the fields, with all checked that can be before any data is read."""
        where = "run" if isinstance(settings, Mapping) else str(settings)
        fields = dict(settings) if isinstance(settings, Mapping) else read_preset("runs", settings)
        chain = validate(cls, {**validate(dict[str, Any], fields, where), **changes}, where)
        if "seed" in chain.fit:
            raise InputError(f"{where}: one `seed` serves every stage. Move it out of `fit`.")
        if (training := chain.read_training()).recipe is None:
            raise InputError(f"{where}: training needs a `recipe`, which the fitted generators are added to.")
        read_model(training)
        Recipe.of(training.recipe)
        validate(Source, {"generator": chain.generator, **chain.fitted_source}, f"{where}: fitted_source")
        fitted_class(chain.generator)
        return chain

    def read_training(self) -> Training:
        return read_training(self.training, seed=self.seed)

    def mix(self, generators: Mapping[str, FittedGenerator]) -> Recipe:
        priors = Recipe.of(self.read_training().recipe)
        factor = (1 - self.fitted_share) / sum(source.weight for source in priors.sources)
        kept = [source.model_copy(update={"weight": source.weight * factor}) for source in priors.sources if factor]
        weight = self.fitted_share / len(generators)
        fitted = [{**self.fitted_source, "generator": each, "weight": weight} for each in generators.values()]
        return Recipe.of(priors, sources=[*kept, *fitted])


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
    require_one_process("A whole run")
    chain, out, began = Chain.of(settings, **changes), local_path(out), time.perf_counter()
    references = read_references(chain.reference, reading)
    suite = load_suite(chain.suite, chain.suite_data, reading=reading, shared_reading=True)

    def stage(number: int, what: str) -> None:
        minutes, seconds = divmod(round(time.perf_counter() - began), 60)
        log.info("[%d/4 at %d:%02d] %s", number, minutes, seconds, what)

    stage(1, "Fitting a generator to each reference")
    generators = fit_references(references, chain.generator, chain.fit, chain.seed, out)
    stage(2, "Building the corpus")
    corpus = build_corpus(
        chain.mix(generators), out / "corpus", num_series=chain.num_series, seed=chain.seed, workers=chain.build_workers
    )
    stage(3, "Pretraining the forecaster")
    trained = train_forecaster(chain.read_training(), out, corpus=out / "corpus")
    stage(4, f"Scoring on {suite.name}")
    scores = score_suite({"forecaster": trained.model}, suite)
    write_scores(scores, out)
    with staged(out / "report.html") as draft:
        pairs = [(references[name], generator) for name, generator in generators.items()]
        draft.write_text(run_report(pairs, corpus, trained, suite, scores), encoding="utf-8")
    return Outcome(trained.model, scores, out / "report.html")

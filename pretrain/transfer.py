"""Can synthetic data stand in for real? Train small forecasters on A, or on data made from A, and test on B."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveInt

from tsfoundry.corpus.arrays import Floats, standardise
from tsfoundry.corpus.generators.base import FittedGenerator, Generator, usable_reference
from tsfoundry.corpus.generators.registry import generator_class
from tsfoundry.corpus.periods import calendar_periods, find_periods
from tsfoundry.corpus.quality.windows import Windows
from tsfoundry.corpus.reading import read_series
from tsfoundry.corpus.series import Panel
from tsfoundry.hub.errors import InputError, require_extra, unknown_name
from tsfoundry.hub.progress import log
from tsfoundry.hub.settings import Settings, validate

from .transfer_models import MODELS, masked_mse, score, train

TRAIN_SHARE = 0.7
TEST_SHARE = 0.2
SCORED_WINDOWS = 512
SAMPLE_VALUES = 4_000_000
FIRST_STEPS, MOST_STEPS = 250, 16_000
WORTH_DOUBLING = 0.01


class TransferSettings(Settings):
    generators: tuple[str, ...] = ("regen", "kernelsynth", "cauker", "lmcsynth")
    models: tuple[str, ...] = ("dlinear",)
    seeds: PositiveInt = 3
    context_length: PositiveInt = 96
    prediction_length: PositiveInt = 96
    train_length: PositiveInt | None = None  # keep only this many steps of A's training part
    steps: PositiveInt | None = None  # by default, doubled until the model trained on real A stops improving


class Transfer:
    """A's first 70% trains, and the rest of it sets the number of steps. B's last 20% tests.

    Each variate is standardised on its own training part.
    """

    def __init__(self, source: Any, sibling: Any, **settings: Any) -> None:
        self.settings = validate(TransferSettings, settings, "transfer")
        for model in set(self.settings.models) - MODELS.keys():
            raise unknown_name("model", model, MODELS)
        self.classes = {name: generator_class(name) for name in self.settings.generators}
        require_extra("lightning", "transfer")
        source, self.sibling = _trainable(source, self.settings.train_length), _trainable(sibling)
        if source[0].dated and self.sibling[0].dated and source[0].freq != self.sibling[0].freq:
            raise InputError(
                f"{source.name} has frequency {source[0].freq} and {self.sibling.name} has {self.sibling[0].freq}. "
                "Siblings need the same one."
            )
        parts = [replace(each, target=_head(each.target)[:, : self.settings.train_length]) for each in source]
        self.reference = replace(source, series=parts)
        self.real = self._windows([standardise(each.target) for each in parts], source, "training")
        self.validation = self._tail(source, 1 - TRAIN_SHARE, "validation")
        self.test = self._tail(self.sibling, TEST_SHARE, "test")

    def run(self) -> pd.DataFrame:
        """A row for each model, data and seed, with its `steps` and test `mse`; and one for seasonal naive."""
        steps = {model: self.budget(model) for model in self.settings.models}
        rows = [("seasonal_naive", "none", 0, 0, self.seasonal_naive())]
        for seed in range(self.settings.seeds):
            for data in ("real", *self.classes):
                windows = self.real if data == "real" else self.synthetic(self._generator(data, seed), seed)
                for model, count in steps.items():
                    rows.append((model, data, seed, count, self.mse(model, windows, count, seed)))
                    log.info("%s on %s data, seed %d, %d steps: MSE %.4f", *rows[-1])
        table = pd.DataFrame(rows, columns=["model", "data", "seed", "steps", "mse"])
        return table.assign(
            relative_mse=table.mse / table.model.map(table[table.data == "real"].groupby("model").mse.mean())
        )

    def budget(self, model: str) -> int:
        """The steps that every kind of data gets: those after which twice as many do not help real A."""
        if self.settings.steps:
            return self.settings.steps
        steps, best = FIRST_STEPS, self.mse(model, self.real, FIRST_STEPS, 0, self.validation)
        while steps < MOST_STEPS:
            if (longer := self.mse(model, self.real, 2 * steps, 0, self.validation)) > best * (1 - WORTH_DOUBLING):
                break
            steps, best = 2 * steps, longer
        return steps

    def mse(self, model: str, data: Windows, steps: int, seed: int, on: Floats | None = None) -> float:
        context = self.settings.context_length
        return score(train(model, data, context, steps, seed), self.test if on is None else on, context)

    def synthetic(self, generator: Generator, seed: int, **options: Any) -> Windows:
        length = max(1024, 2 * self.test.shape[2])
        count = max(1, SAMPLE_VALUES // (generator.num_variates * length))
        target = generator.sample(count, length, seed=seed, **options).target
        in_units = isinstance(generator, FittedGenerator) and len(self.reference) == 1
        return Windows(list(standardise(target, self.reference[0].target if in_units else None)), self.test.shape[2])

    def seasonal_naive(self) -> float:
        """Repeats the last cycle of B's shortest season, reaching back past the context where a cycle is longer."""
        first, context = self.sibling[0], self.settings.context_length
        training = [replace(each, target=_head(each.target)) for each in self.sibling]
        periods = find_periods(training) or (calendar_periods(first.freq) if first.dated else [])
        shortest = min(each.target.shape[1] for each in training)
        season = round(periods[0]) if periods and periods[0] <= shortest else 1
        windows = self._tail(self.sibling, TEST_SHARE, "test", max(context, season))
        past, future = np.split(windows, [max(context, season)], axis=2)
        return masked_mse(np.nan_to_num(past[..., np.arange(future.shape[2]) % season - season]), future)

    def _generator(self, name: str, seed: int) -> Generator:
        kind = self.classes[name]
        return kind.fit(self.reference, seed=seed) if issubclass(kind, FittedGenerator) else kind()

    def _tail(self, panel: Panel, share: float, role: str, context: int | None = None) -> Floats:
        """Windows whose horizons lie in the last `share` of each series."""
        context = context or self.settings.context_length
        pieces = [
            standardise(each.target, _head(each.target))[:, -(int(share * each.target.shape[1]) + context) :]
            for each in panel
        ]
        return self._windows(pieces, panel, role, context).spread_out(SCORED_WINDOWS)

    def _windows(self, pieces: Sequence[Floats], panel: Panel, role: str, context: int | None = None) -> Windows:
        length = (context or self.settings.context_length) + self.settings.prediction_length
        if (longest := max(piece.shape[1] for piece in pieces)) < length:
            raise InputError(
                f"{panel.name}: the {role} part has {longest} steps with its context, and a window takes {length}. "
                "Use longer series, or a shorter context and prediction length."
            )
        return Windows(pieces, length)


def _trainable(source: Any, length: int | None = None) -> Panel:
    """Without the variates that have no value in the training part, such as a meter that was installed later."""
    panel = usable_reference(read_series(source))
    seen = np.any([np.isfinite(_head(each.target)[:, :length]).any(1) for each in panel], axis=0)
    if not seen.any():
        raise InputError(f"{panel.name}: the training part has no values.")
    if not seen.all():
        log.warning("%s: left out %d variates with no values in the training part", panel.name, (~seen).sum())
    names = tuple(compress(panel[0].variate_names, seen))
    return replace(panel, series=[replace(each, target=each.target[seen], variate_names=names) for each in panel])


def _head(target: Floats) -> Any:
    return target[:, : int(TRAIN_SHARE * target.shape[1])]

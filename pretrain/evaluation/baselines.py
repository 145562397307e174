"""Models to score, by name: a forecaster, seasonal naive, or one of Chronos."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsfoundry.hub.errors import require_extra
from tsfoundry.hub.progress import log

from ..predictor import QUANTILE_LEVELS, QuantileModel

SEASONAL_NAIVE = "seasonal_naive"
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(level) for level in QUANTILE_LEVELS])


class SeasonalNaive:
    """The last season again, with normal errors that grow as the root of the seasons ahead, as in GIFT-Eval."""

    def __init__(self, seasonality: int) -> None:
        self.seasonality = seasonality

    def predict_quantiles(self, contexts: Sequence[NDArray[Any]], prediction_length: int) -> Any:
        return _like(contexts, by_length(partial(self._predict, length=prediction_length), variates_of(contexts)))

    def _predict(self, values: NDArray[np.float64], length: int) -> Any:
        if np.isnan(values).any():
            values = pd.DataFrame(values.T).ffill().bfill().to_numpy().T
        season = usable_seasonality(self.seasonality, values.shape[1])
        changes = values[:, season:] - values[:, :-season]
        spread = np.sqrt(np.square(changes).sum(1) / max(changes.shape[1], 1))
        seasons_ahead, phase = np.divmod(np.arange(length), season)
        deviation = np.outer(spread, np.sqrt(seasons_ahead + 1))
        return values[:, phase - season, None] + deviation[..., None] * _NORMAL_QUANTILES


class Chronos:
    """A public Chronos model, run on as long a context as it takes. Only Chronos-2 forecasts variates jointly."""

    batch_size = 64

    def __init__(self, folder: Path, device: Any) -> None:
        require_extra("chronos", "chronos")
        from chronos import BaseChronosPipeline, Chronos2Pipeline

        self.pipeline = BaseChronosPipeline.from_pretrained(folder, device_map=device)
        self.can_be_joint, self.warned = isinstance(self.pipeline, Chronos2Pipeline), False

    def predict_quantiles(self, contexts: Sequence[NDArray[Any]], prediction_length: int) -> Any:
        import torch

        groups = contexts if self.can_be_joint else variates_of(contexts)
        if len(groups) > len(contexts) and not self.warned:
            log.warning("Chronos models before Chronos-2 forecast one variate at a time, in spite of --joint")
            self.warned = True
        recent, parts = [torch.tensor(group[..., -self.pipeline.model_context_length :]) for group in groups], []
        for start in range(0, len(recent), self.batch_size):
            quantiles, _ = self.pipeline.predict_quantiles(
                recent[start : start + self.batch_size],
                prediction_length=prediction_length,
                quantile_levels=list(QUANTILE_LEVELS),
            )
            parts += [each.reshape(-1, prediction_length, len(QUANTILE_LEVELS)) for each in quantiles]
        return _like(contexts, torch.cat(parts).float().cpu().numpy())


def usable_seasonality(seasonality: int, context_length: int) -> int:
    """A context of one season or less has no seasonal differences, and is treated as having no season."""
    return seasonality if context_length > seasonality else 1


def by_length(function: Callable[[NDArray[np.float64]], NDArray[Any]], rows: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """What a function of (row, time) arrays gives for each of `rows`, with those of one length passed together."""
    lengths = np.array([len(row) for row in rows])
    groups = [np.flatnonzero(lengths == length).tolist() for length in np.unique(lengths)]
    results = [function(np.array([rows[index] for index in group], np.float64)) for group in groups]
    return np.concatenate(results)[np.concatenate(groups).argsort()]


def variates_of(contexts: Sequence[NDArray[Any]]) -> Sequence[NDArray[Any]]:
    """Each variate of (time,) or (variate, time) contexts, on its own."""
    return contexts if np.ndim(contexts[0]) == 1 else [row for context in contexts for row in context]


def _like(contexts: Sequence[NDArray[Any]], quantiles: NDArray[Any]) -> Any:
    """(row, time, quantile) forecasts, grouped as the rows of `contexts` are."""
    return quantiles if np.ndim(contexts[0]) == 1 else np.split(quantiles, np.cumsum(list(map(len, contexts)))[:-1])


def load_model(name: str | Path, device: Any = "cpu") -> QuantileModel:
    """A forecaster or a Chronos model, from a folder or a Hub id."""
    from tsfoundry.hub.config import read_config
    from tsfoundry.hub.download import model_folder

    from ..forecaster.model import Forecaster

    folder = model_folder(name)
    if "chronos_config" in read_config(folder / "config.json"):
        return Chronos(folder, device)
    model: Forecaster = Forecaster.from_pretrained(name).to(device)
    return model

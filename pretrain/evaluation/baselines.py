"""Models to score, by name: a forecaster, seasonal naive, or one of Chronos."""

from collections.abc import Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tsfoundry.hub.errors import require_extra

from ..predictor import QUANTILE_LEVELS, QuantileModel

SEASONAL_NAIVE = "seasonal_naive"
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(level) for level in QUANTILE_LEVELS])


class _Univariate:
    def predict_rows(self, rows: list[NDArray[Any]], length: int) -> NDArray[Any]:
        raise NotImplementedError

    def predict_quantiles(self, contexts: Sequence[NDArray[Any]], prediction_length: int) -> Any:
        groups = [np.atleast_2d(context) for context in contexts]
        quantiles = self.predict_rows([row for group in groups for row in group], prediction_length)
        return quantiles if np.ndim(contexts[0]) == 1 else np.split(quantiles, np.cumsum(list(map(len, groups)))[:-1])


class SeasonalNaive(_Univariate):
    """The last season again, with normal errors that grow as the root of the seasons ahead, as in GIFT-Eval."""

    def __init__(self, seasonality: int) -> None:
        self.seasonality = seasonality

    def predict_rows(self, rows: list[NDArray[Any]], length: int) -> NDArray[Any]:
        quantiles = np.empty((len(rows), length, len(QUANTILE_LEVELS)))
        for forecast, row in zip(quantiles, rows, strict=True):
            values = row.astype(np.float64)
            if np.isnan(values).any():
                values = pd.Series(values).ffill().bfill().to_numpy()
            season = usable_seasonality(self.seasonality, len(values))
            spread = np.sqrt(np.mean((values[season:] - values[:-season]) ** 2)) if len(values) > 1 else 0.0
            seasons_ahead, phase = np.divmod(np.arange(length), season)
            forecast[:] = (
                values[-season:][phase, None] + spread * np.sqrt(seasons_ahead + 1)[:, None] * _NORMAL_QUANTILES
            )
        return quantiles


def usable_seasonality(seasonality: int, context_length: int) -> int:
    """A context of one season or less has no seasonal differences, and is treated as having no season."""
    return seasonality if context_length > seasonality else 1


class Chronos(_Univariate):
    """A public Chronos model, run one variate at a time on as long a context as it takes."""

    batch_size = 64

    def __init__(self, folder: Path, device: Any) -> None:
        require_extra("chronos", "chronos")
        from chronos import BaseChronosPipeline

        self.pipeline = BaseChronosPipeline.from_pretrained(folder, device_map=device)

    def predict_rows(self, rows: list[NDArray[Any]], length: int) -> NDArray[Any]:
        import torch

        contexts, parts = [torch.tensor(row[-self.pipeline.model_context_length :]) for row in rows], []
        for start in range(0, len(contexts), self.batch_size):
            quantiles, _ = self.pipeline.predict_quantiles(
                contexts[start : start + self.batch_size],
                prediction_length=length,
                quantile_levels=list(QUANTILE_LEVELS),
            )
            parts += [each.reshape(length, len(QUANTILE_LEVELS)).float().cpu().numpy() for each in quantiles]
        return np.stack(parts)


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

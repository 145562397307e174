"""The one interface that scored models share, and its form as a GluonTS predictor."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from gluonts.dataset import Dataset
from gluonts.itertools import batcher
from gluonts.model import Predictor, QuantileForecast
from numpy.typing import NDArray

from tsfoundry.hub.errors import require_positive

QUANTILE_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class QuantileModel(Protocol):
    def predict_quantiles(self, contexts: Sequence[NDArray[Any]], prediction_length: int) -> Any:
        """For each (time,) or (variate, time) context, quantiles as (time, level) or (variate, time, level)."""


class QuantilePredictor(Predictor):  # type: ignore[misc]
    def __init__(self, model: QuantileModel, prediction_length: int) -> None:
        require_positive(prediction_length=prediction_length)
        super().__init__(prediction_length)
        self.model = model

    def predict(self, dataset: Dataset, **kwargs: Any) -> Iterator[QuantileForecast]:
        keys = [str(level) for level in QUANTILE_LEVELS]
        for entries in batcher(dataset, 256):
            contexts = [np.asarray(entry["target"]) for entry in entries]
            forecasts = self.model.predict_quantiles(contexts, self.prediction_length)
            for entry, context, quantiles in zip(entries, contexts, forecasts, strict=True):
                yield QuantileForecast(quantiles.T, entry["start"] + context.shape[-1], keys, entry.get("item_id"))

"""The forecaster that users load."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from accelerate.utils import send_to_device
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from tsfoundry.hub.cards import Card
from tsfoundry.hub.errors import InputError, require_positive
from tsfoundry.hub.model import HubModel

from ..predictor import QUANTILE_LEVELS, QuantilePredictor
from .config import ForecasterConfig
from .network import Network
from .patchtst import PatchTST
from .plots import fan

NETWORKS: dict[str, type[Network | PatchTST]] = {"gated": Network, "patchtst": PatchTST}
MAX_FORECAST_STEPS = 2**27  # series × steps in one call: 10 GB of quantiles
MAX_MAGNITUDE = 1e100  # sums of squares must stay finite
_SERIES_PER_PASS, _STEPS_PER_PASS = 128, 2**15


class Forecaster(HubModel):
    """A zero-shot quantile forecaster for any context, any horizon and series with gaps."""

    config_class = ForecasterConfig
    config: ForecasterConfig

    def __init__(self, config: ForecasterConfig | None = None, **settings: Any) -> None:
        super().__init__(config, **settings)
        self.network = NETWORKS[self.config.architecture](self.config)

    def forward(self, inputs: Any) -> Tensor:
        quantiles: Tensor = self.network(inputs)
        return quantiles

    def predict_quantiles(self, contexts: Sequence[ArrayLike] | NDArray[Any], prediction_length: int) -> Any:
        """Quantiles 0.1 to 0.9 of the steps after each context, float64 in its units. NaN means missing.

        (time,) contexts of any lengths give one (series, time, 9) array. Each (variate, time) context is
        forecast jointly, and they give a list of (variate, time, 9) arrays.
        """
        require_positive(prediction_length=prediction_length)
        if self.dtype != torch.float32:  # the simple forecasts that it gates need more digits than half precision has
            return torch.nn.Module.float(copy.deepcopy(self)).predict_quantiles(contexts, prediction_length)
        arrays = [_checked(context, index) for index, context in enumerate(contexts)]
        if len({array.ndim for array in arrays}) > 1:
            raise InputError("Contexts must be all (time,) or all (variate, time). Forecast each kind in its own call.")
        groups = [self._recent(np.atleast_2d(array)) for array in arrays]
        if (total := sum(map(len, groups)) * prediction_length) > MAX_FORECAST_STEPS:
            raise InputError(f"{total:,} steps are too many for one call ({MAX_FORECAST_STEPS:,}). Pass fewer series.")
        forecasts = [
            each for part in _passes(groups, prediction_length) for each in self._predict(part, prediction_length)
        ]
        if arrays and arrays[0].ndim == 2:
            return forecasts
        return np.concatenate([np.empty((0, prediction_length, len(QUANTILE_LEVELS))), *forecasts])

    def to_predictor(self, prediction_length: int) -> QuantilePredictor:
        """A GluonTS predictor. Entries with a (variate, time) target are forecast jointly."""
        return QuantilePredictor(self, prediction_length)

    def _recent(self, group: NDArray[Any]) -> NDArray[np.float64]:
        """As much as the model reads. A variate that fell silent before that keeps its last value."""
        recent = group[:, -self.config.context_length :].astype(np.float64)
        for variate in np.flatnonzero(~np.isfinite(recent).any(1)) if recent.shape != group.shape else ():
            recent[variate, 0] = group[variate][np.isfinite(group[variate])][-1]
        return recent

    @torch.inference_mode()
    def _predict(self, groups: list[NDArray[np.float64]], length: int) -> list[NDArray[np.float64]]:
        signs = (1, -1) if self.config.flip_averaging else (1,)
        sizes, contexts = [len(group) for group in groups], [row for group in groups for row in group]
        signed = [sign * context for sign in signs for context in contexts]
        rows = -(-length // self.config.cells_per_patch)
        steps = np.tile(np.arange(rows * self.config.cells_per_patch).reshape(rows, -1), (len(signed), 1, 1))
        counts = np.full(len(signed), rows)
        inputs, scaling = self.network.prepare(signed, sizes * len(signs), steps, counts, self.config)
        scaled = self(send_to_device(inputs, self.device)).view(len(signs), len(contexts), -1, len(QUANTILE_LEVELS))
        # The q-quantile of −x is minus the (1 − q)-quantile of x.
        mean = (scaled[0] - scaled[1].flip(-1)) / 2 if self.config.flip_averaging else scaled[0]
        origin, scale = (values[: len(contexts), None, None] for values in scaling)
        quantiles = origin + scale * np.maximum.accumulate(mean[:, :length].cpu().numpy(), -1)
        for forecast, context in zip(quantiles, contexts, strict=True):
            if np.count_nonzero(context == 0) > 1 and not (context < 0).any():  # zero is a floor that it rests on
                forecast.clip(0, out=forecast)
        return np.split(quantiles, np.cumsum(sizes)[:-1])

    def card(self) -> Card:
        hours, noise = np.arange(384), np.random.default_rng(0).normal(0, 0.15, 384)
        context, label = np.split(3 + hours / 400 + np.sin(2 * np.pi * hours / 24) + noise, [336])
        quantiles = self.predict_quantiles([context], len(label))[0]
        title = "This model's forecast of a synthetic series: the median, and the 40% and 80% intervals"
        return Card(
            title="Zero-shot time-series forecaster",
            summary="A patch transformer that forecasts nine quantiles from any context, for any horizon.",
            snippet="import numpy as np\n"
            "from tsfoundry.pretrain import Forecaster\n\n"
            "model = Forecaster.from_pretrained(MODEL)\n"
            "quantiles = model.predict_quantiles([np.sin(np.arange(500) / 4)], prediction_length=48)  # (1, 48, 9)",
            tags=["time-series-forecasting"],
            facts={"parameters": f"{self.num_parameters():,}", **self.config.settings()},
            picture=fan(context, label, quantiles, 9.0, title),
        )


def _checked(context: ArrayLike, index: int) -> NDArray[Any]:
    if hasattr(context, "columns"):  # its rows would be taken for variates
        raise InputError(f"Context {index} is a table. Give one column, or `.to_numpy().T` for (variate, time).")
    try:
        plain = type(context) is np.ndarray  # a masked array costs more than the rest of a short forecast
        array = np.ma.filled((np.asarray if plain else np.ma.asarray)(context, dtype=np.float64), np.nan)
    except (TypeError, ValueError) as error:
        advice = "For a file or a table, call tsfoundry.pretrain.forecast."
        raise InputError(f"Context {index} is not an array of numbers ({error}). {advice}") from None
    if array.ndim not in (1, 2):
        raise InputError(
            f"Context {index} has shape {array.shape}, not (time,) or (variate, time). Put a single series in a list."
        )
    if not array.size or not (observed := np.isfinite(array)).any(-1).all():
        what = "a variate with no observed value" if array.ndim == 2 else "no observed value"
        raise InputError(f"Context {index} has {what}, so there is nothing to forecast from.")
    if np.abs(array[observed]).max() > MAX_MAGNITUDE:
        raise InputError(f"Context {index} has values beyond ±{MAX_MAGNITUDE:g}. Rescale it, or mark them missing.")
    return np.asarray(array)


def _passes(groups: list[NDArray[np.float64]], length: int) -> Iterator[list[NDArray[np.float64]]]:
    """Whole groups, a few at a time, so that memory stays bounded."""
    limit, start, series = min(_SERIES_PER_PASS, _STEPS_PER_PASS // length), 0, 0
    for stop, group in enumerate(groups, 1):
        series += len(group)
        if series >= limit or stop == len(groups):
            yield groups[start:stop]
            start, series = stop, 0

"""GluonTS's DLinear, PatchTST and iTransformer, trained on squared error from windows in memory."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch

from tsfoundry.corpus.arrays import Floats
from tsfoundry.corpus.generators.base import random_generator
from tsfoundry.corpus.generators.optimise import optimise
from tsfoundry.corpus.quality.windows import Windows
from tsfoundry.hub.randomness import seeded

_ENCODER = {"nhead": 4, "dropout": 0.0, "activation": "gelu", "norm_first": False, "num_encoder_layers": 2}
_PATCHES = {"patch_len": 16, "stride": 16, "padding_patch": "end", "num_feat_dynamic_real": 0}

# Name: the module in `gluonts.torch.model`, its sizes, and its learning rate.
MODELS: dict[str, tuple[str, dict[str, Any], float]] = {
    "dlinear": ("d_linear:DLinearModel", {"hidden_dimension": 1}, 5e-3),
    "patchtst": (
        "patch_tst:PatchTSTModel",
        _ENCODER | _PATCHES | {"d_model": 16, "nhead": 2, "dim_feedforward": 64},
        2e-3,
    ),
    "itransformer": ("i_transformer:ITransformerModel", _ENCODER | {"d_model": 32, "dim_feedforward": 32}, 6e-3),
}
ROWS_PER_BATCH = 128  # windows × variates
JOINT_VARIATES = 8  # that iTransformer sees together, so that siblings may differ in their number

Predict = Callable[[torch.Tensor], torch.Tensor]


def train(name: str, data: Windows, context_length: int, steps: int, seed: int) -> Predict:
    """A function from (window, variate, context) to (window, variate, horizon)."""
    from gluonts.torch.distributions import QuantileOutput

    (module, sizes, learning_rate), rng = MODELS[name], random_generator(seed)
    variates, _, length = data.view.shape
    with seeded(seed):
        model = resolve_name(f"gluonts.torch.model.{module}")(
            prediction_length=length - context_length,
            context_length=context_length,
            scaling="std",
            distr_output=QuantileOutput([0.5]),  # one number a step, which the loss below makes the mean
            **sizes,
        )
    predict = partial(_predict, model, name == "itransformer")
    together = min(variates, JOINT_VARIATES) if name == "itransformer" else 1

    def loss() -> torch.Tensor:
        index = rng.integers(len(data), size=ROWS_PER_BATCH // together)
        chosen = (rng.integers(variates, size=(len(index), 1)) + np.arange(together)) % variates
        past, future = torch.from_numpy(data.take(index, chosen)).tensor_split([context_length], -1)
        return ((predict(past) - future.nan_to_num()).square() * future.isfinite()).mean()

    optimise(model, loss, steps, learning_rate, name)
    return predict


@torch.no_grad()
def score(predict: Predict, windows: Floats, context_length: int) -> float:
    past = torch.from_numpy(windows[..., :context_length])
    forecast = torch.cat([predict(group) for group in past.split(JOINT_VARIATES, 1)], 1)
    return masked_mse(forecast.numpy(), windows[..., context_length:])


def masked_mse(forecast: Floats, truth: Floats) -> float:
    """Over what was observed. A forecast that is not finite makes the score so too."""
    return float(np.square(forecast - truth)[np.isfinite(truth)].mean(dtype=float))


def _predict(model: torch.nn.Module, joint: bool, past: torch.Tensor) -> torch.Tensor:
    rows = past.mT if joint else past.flatten(0, 1)
    # GluonTS's models read gaps as values, so those take the window's mean.
    filled = torch.where(rows.isnan(), rows.nanmean(1, keepdim=True).nan_to_num(), rows)
    (centre,), location, scale = model(filled, rows.isfinite().float())
    forecast: torch.Tensor = location + scale * centre[..., 0]
    return forecast.mT if joint else forecast.reshape(*past.shape[:2], -1)

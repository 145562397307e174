"""Transformers' PatchTST (Nie et al., 2023) with a quantile head: a second architecture, given no simple forecasts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tsfoundry.corpus.arrays import Ints

from .config import ForecasterConfig
from .inputs import Scaling
from .quantiles import GAPS, accumulator, positive

_LARGEST = 20.0  # in context deviations


class Inputs(NamedTuple):
    past: Tensor  # (series, time, 2): each value, and whether it was observed
    row_series: Tensor  # (row,)
    steps: Tensor  # (row, query)
    cell: Tensor  # (row, query)


class PatchTST(nn.Module):
    """Each variate is forecast on its own. A linear head gives every step's median, and every cell's spread."""

    def __init__(self, config: ForecasterConfig) -> None:
        from transformers import PatchTSTConfig, PatchTSTModel

        super().__init__()
        patch, patches = 2 * config.cells_per_patch, _patches(config)
        inner = PatchTSTConfig(
            context_length=patch * patches,
            patch_length=patch,
            patch_stride=patch,
            d_model=config.hidden_size,
            ffn_dim=config.feed_forward_size,
            num_hidden_layers=config.num_layers,
            num_attention_heads=config.num_heads,
            norm_type="layernorm",  # batch statistics would tie a model to the number of ranks
            scaling=None,
        )
        inner._attn_implementation = "eager"  # the fused CPU kernel's backward pass is slow on short sequences
        self.encoder = PatchTSTModel(inner)
        self.encoder.encoder.positional_encoder.position_enc.requires_grad_(True)
        self.splits = [config.horizon_length, (len(config.horizon_edges) - 1) * GAPS]
        self.neck = nn.Linear(patches * config.hidden_size, 4 * config.hidden_size, bias=False)
        self.head = nn.Linear(4 * config.hidden_size, sum(self.splits))
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)
        self.accumulate: Tensor
        self.register_buffer("accumulate", accumulator())

    @property
    def blocks(self) -> nn.ModuleList:
        return self.encoder.encoder.layers

    def matrices(self) -> list[nn.Parameter]:
        inner = [layer.weight for layer in self.encoder.modules() if isinstance(layer, nn.Linear)]
        return [*inner, self.neck.weight]  # type: ignore[list-item]

    def forward(self, inputs: Inputs) -> Tensor:
        tokens = self.encoder(inputs.past.flatten(1)[..., None]).last_hidden_state
        state = self.neck(nn.functional.layer_norm(tokens, tokens.shape[-1:]).flatten(1))
        outputs = self.head(nn.functional.layer_norm(state, state.shape[-1:])).float() / 4
        medians, log_gaps = outputs.split(self.splits, -1)
        series = inputs.row_series[:, None]
        with torch.autocast(tokens.device.type, enabled=False):
            around = positive(log_gaps.unflatten(-1, (-1, GAPS))[series, inputs.cell]) @ self.accumulate
        return torch.add(medians[series, inputs.steps][..., None], around)

    @staticmethod
    def prepare(
        contexts: Sequence[NDArray[np.floating]],
        group_sizes: Sequence[int],
        steps: Ints,
        rows: Ints,
        config: ForecasterConfig,
    ) -> tuple[Inputs, Scaling]:
        width = config.cells_per_patch * _patches(config)
        values = np.full((len(contexts), width), np.nan)
        for row, context in zip(values, contexts, strict=True):
            recent = context[-config.context_length :]
            row[width - len(recent) :] = recent
        observed = np.isfinite(values)
        count = np.maximum(observed.sum(1), 1)
        # Measured from one of its own values, a constant context has no spread at all.
        anchor = np.nan_to_num(np.fmax.reduce(np.where(observed, values, np.nan), 1))
        values = np.where(observed, values - anchor[:, None], 0)
        mean = values.sum(1) / count
        values = (values - mean[:, None]) * observed
        scale = np.sqrt(np.square(values).sum(1) / count)
        values = (values / np.where(scale > 0, scale, 1)[:, None]).clip(-_LARGEST, _LARGEST)

        row_series, row_index = np.nonzero(np.arange(steps.shape[1]) < rows[:, None])
        asked = np.minimum(steps[row_series, row_index], config.horizon_length - 1)
        cell = np.searchsorted(config.horizon_edges, asked, "right") - 1
        arrays = np.stack([values, observed], -1, dtype=np.float32), row_series, asked, cell
        return Inputs(*map(torch.from_numpy, arrays)), Scaling(anchor + mean, scale)


def _patches(config: ForecasterConfig) -> int:
    return max(-(-config.context_length // config.cells_per_patch), 2)

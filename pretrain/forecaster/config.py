"""The forecaster's settings, and the grid of cells that they imply."""

from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveInt

from tsfoundry.hub.config import HubConfig
from tsfoundry.hub.errors import InputError


class ForecasterConfig(HubConfig):
    model_type = "tsfoundry_forecaster"

    architecture: Literal["gated", "patchtst"] = "gated"
    context_length: PositiveInt = 2048
    horizon_length: PositiveInt = 1024  # later steps reuse the last cell's gates and spread
    cells_per_patch: PositiveInt = 16
    patches_per_scale: PositiveInt = 2
    num_seasons: PositiveInt = 2
    autoregression_order: NonNegativeInt = 0
    empirical_quantiles: bool = False
    hidden_size: PositiveInt = 96
    feed_forward_size: PositiveInt = 256
    num_layers: PositiveInt = 3
    num_heads: PositiveInt = 3
    variate_attention_every: NonNegativeInt = 3  # in layers; 0 for none
    decoder_size: PositiveInt = 48
    flip_averaging: bool = False  # train on both signs, and average each forecast with its mirror image

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        if self.hidden_size % self.num_heads:
            raise InputError(f"hidden_size ({self.hidden_size}) must be a multiple of num_heads ({self.num_heads}).")

    @property
    def context_edges(self) -> NDArray[np.int64]:
        return cell_edges(self.context_length, self.cells_per_patch, self.patches_per_scale)

    @property
    def horizon_edges(self) -> NDArray[np.int64]:
        return cell_edges(self.horizon_length, self.cells_per_patch, self.patches_per_scale)

    @property
    def context_patches(self) -> int:
        return len(self.context_edges) // self.cells_per_patch

    @property
    def horizon_patches(self) -> int:
        return len(self.horizon_edges) // self.cells_per_patch


@cache
def cell_edges(length: int, cells_per_patch: int, patches_per_scale: int) -> NDArray[np.int64]:
    """The bounds of cells, in steps from the forecast origin, for whole patches that cover `length` steps.

    The nearest 2 × `patches_per_scale` patches have one step a cell. Cells then double in width every
    `patches_per_scale` patches, so that detail is spent near the origin and tokens grow as the log of `length`.
    """
    widths: list[int] = []
    while sum(widths) * cells_per_patch < length:
        widths.append(2 ** max(len(widths) // patches_per_scale - 1, 0))
    return np.concatenate([[0], np.repeat(widths, cells_per_patch).cumsum()])

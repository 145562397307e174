"""Features packed into tensors. Only patches that hold something become tokens, so short series cost little."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tsfoundry.corpus.arrays import Ints

from .config import ForecasterConfig
from .features import describe

# Tokens and rows are padded to a multiple of this, because CPU kernels are compiled anew for each shape.
_BUCKET = 64


class Scaling(NamedTuple):
    """A network reads and forecasts (x − origin) / scale. Each is (series,), and a constant context's scale is 0."""

    origin: NDArray[np.float64]
    scale: NDArray[np.float64]


class Layout(NamedTuple):
    """How packed tokens are laid out as sequences for attention."""

    gather: Tensor  # (sequence, place) the token in each place
    scatter: Tensor  # (token,) each token's place, flattened
    mask: Tensor  # (sequence, 1, place or 1, place) true where one place may see another


class Inputs(NamedTuple):
    """A row is `cells_per_patch` queried steps that fall in one patch. Rows past `len(row_series)` are padding."""

    patches: Tensor  # (token, feature)
    position: Tensor  # (token,)
    time: Layout
    joint: Tensor  # (token,) the tokens of series that are forecast with others; empty if there are none
    variates: Layout  # over `joint`
    row_series: Tensor  # (row,)
    row_token: Tensor  # (row,)
    cell: Tensor  # (row, query) within the patch
    paths: Tensor  # (row, query, path)
    hints: Tensor  # (row, query, feature)
    unit: Tensor  # (row, query)
    gaps: Tensor  # (sample, row, query, gap)


def prepare(
    contexts: Sequence[NDArray[np.floating]],
    group_sizes: Sequence[int],
    steps: Ints,
    rows: Ints,
    config: ForecasterConfig,
) -> tuple[Inputs, Scaling]:
    """Inputs for (time,) contexts, in consecutive groups that are forecast jointly.

    `steps` is (series, row, cells_per_patch), counted from 0, and each series uses its first `rows` rows.
    """
    size, width = len(contexts), config.cells_per_patch
    sizes = np.asarray(group_sizes)
    edges, past = config.horizon_edges, config.context_patches
    row_series, row_index = np.nonzero(np.arange(steps.shape[1]) < rows[:, None])
    asked = _padded(row_series), _padded(row_index)
    features = describe(contexts, sizes, steps[asked].ravel(), rows * width, config)
    cell = np.searchsorted(edges, np.minimum(steps[asked], config.horizon_length - 1), "right") - 1
    row_patch = past + cell[:, 0] // width

    # The horizon's patches see the context and earlier patches only, so a forecast does not depend on its length.
    places = np.arange(row_patch.max() + 1)
    present = places <= row_patch[rows.cumsum() - 1, None]
    present[:, :past] = config.context_edges[:-1:width] < features.lengths[:, None]
    series, position = (_padded(index) for index in np.nonzero(present))
    token = np.where(present, present.cumsum().reshape(present.shape) - 1, -1)
    used = np.flatnonzero(present.any(0))
    time = _layout(token.take(used, 1), present.take(used, 1)[:, None] & (used <= np.maximum(used, past - 1)[:, None]))

    members = np.arange(sizes.max())
    member_series = np.minimum((sizes.cumsum() - sizes)[sizes > 1, None] + members, size - 1)
    across = np.where((members < sizes[sizes > 1, None])[..., None], token[member_series], -1)
    across = across.transpose(0, 2, 1).reshape(-1, len(members))
    across = across[(across >= 0).any(1)]
    filled = across >= 0
    variates = _layout(np.where(filled, filled.cumsum().reshape(filled.shape) - 1, -1), filled[:, None, :])

    def by_row(values: NDArray[np.float32]) -> NDArray[np.float32]:
        return values.reshape(*cell.shape, *values.shape[1:])

    patches = np.arcsinh(features.cells.reshape(size, past + config.horizon_patches, -1)[series, position])
    tensor = torch.from_numpy
    inputs = Inputs(
        patches=tensor(np.concatenate([patches, features.summary[series]], 1)),
        position=tensor(position),
        time=time,
        joint=tensor(across[filled]),
        variates=variates,
        row_series=tensor(row_series),
        row_token=tensor(token[asked[0], row_patch]),
        cell=tensor(cell % width),
        paths=tensor(by_row(features.paths)),
        hints=tensor(np.arcsinh(by_row(features.hints))),
        unit=tensor(by_row(features.unit)),
        gaps=tensor(by_row(features.gaps)).permute(2, 0, 1, 3).contiguous(),
    )
    return inputs, Scaling(features.origin, features.scale)


def _layout(token: Ints, mask: NDArray[np.bool_]) -> Layout:
    """`token` is (sequence, place), numbered in that order, and -1 where a place is empty."""
    arrays = np.maximum(token, 0), _padded(np.flatnonzero(token >= 0)), mask[:, None]
    return Layout(*map(torch.from_numpy, arrays))


def _padded(index: Ints) -> Ints:
    return np.concatenate([index, np.zeros(-len(index) % _BUCKET, np.int64)])

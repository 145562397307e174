"""Training windows cut from rows, and the loss on them."""

import math
from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from ..forecaster.config import ForecasterConfig
from ..forecaster.model import NETWORKS
from ..predictor import QUANTILE_LEVELS
from .rows import Rows
from .settings import Training

_LONG_CONTEXTS = 0.45  # the share that take all they can; the others' lengths are log-uniform
_SHORTEST = 10
_GAPPED = 0.06
_LEAST_SPREAD = 0.1  # in context deviations: easier series than this get no more weight
_WORST_SHOWN = 3.0


class Batch(NamedTuple):
    inputs: Any  # as the architecture prepares them
    label: Tensor  # (row, query), in the units of the features; 0 where missing
    share: Tensor  # (row, query): of its series' observed labels; 0 where missing
    weight: Tensor  # (series,): a corpus row's variates share a weight of 1 / rows


class Batches(Dataset[Batch]):
    """One rank's micro-batches, in order. Each step's are slices of a global batch that no layout changes."""

    def __init__(self, rows: Rows, config: ForecasterConfig, settings: Training, rank: int = 0, ranks: int = 1) -> None:
        self.rows, self.config, self.settings, self.rank = rows, config, settings, rank
        # Reading a transformers config is slow, so what each window needs is kept here.
        self.longest_context, self.longest_horizon = config.context_length, config.horizon_length
        self.prepare = NETWORKS[config.architecture].prepare
        self.flipped = 0.5 if config.flip_averaging else 0.0
        self.patch_ends: list[int] = config.horizon_edges[:: config.cells_per_patch].tolist()
        self.size = settings.global_batch_size // (ranks * settings.accumulation_steps)

    def __len__(self) -> int:
        return self.settings.steps * self.settings.accumulation_steps

    def __getitem__(self, index: int) -> Batch:
        config, settings = self.config, self.settings
        step, part = divmod(index, settings.accumulation_steps)
        first = (self.rank * settings.accumulation_steps + part) * self.size
        rng = np.random.default_rng([settings.seed, 1, step])
        edges, width = config.horizon_edges, config.cells_per_patch
        draws = rng.random((settings.global_batch_size, 8 + len(edges) - 1))[first : first + self.size]
        # One step stands for each cell, so a long horizon costs little and near steps count for more.
        row_steps = edges[:-1] + (draws[:, 8:] * np.diff(edges)).astype(np.int64)

        contexts, futures, sizes = [], [], []
        for place, odds in enumerate(draws[:, :8].tolist(), first):
            context, future = self._window(self.rows.row(step, place), odds)
            contexts += list(context)
            futures += list(future)
            sizes.append(len(context))
        steps = row_steps.repeat(sizes, 0)
        rows = np.maximum(np.searchsorted(edges[::width], [len(future) for future in futures]), 1)
        inputs, (origin, scale) = self.prepare(contexts, sizes, steps.reshape(len(steps), -1, width), rows, config)

        label = np.full(steps.shape, np.nan)
        for values, future, asked in zip(label, futures, steps, strict=True):
            count = asked.searchsorted(len(future))
            values[:count] = future[asked[:count]]
        # A constant context is forecast as that constant, whatever the weights.
        label = (label - origin[:, None]) / np.where(scale > 0, scale, np.nan)[:, None]
        observed = np.isfinite(label)
        share = observed / np.maximum(observed.sum(1, keepdims=True), 1)
        used = np.arange(config.horizon_patches) < rows[:, None]
        label, share = (each.reshape(*used.shape, width)[used] for each in (np.where(observed, label, 0), share))
        weight = 1 / (self.size * np.repeat(sizes, sizes))
        return Batch(
            inputs, *(torch.tensor(each, dtype=torch.float32) for each in (label.clip(-1e4, 1e4), share, weight))
        )

    def _window(self, row: NDArray[np.float32], odds: list[float]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """A context and what follows it, each (variate, time), chosen by eight uniform numbers."""
        joint, variate, long, reach, ahead, place, flip, gap = odds
        variates, length = row.shape
        context = self.longest_context
        if long > _LONG_CONTEXTS:
            context = _log_uniform(_SHORTEST, context, reach)
        longest = min(self.longest_horizon, max(min(context, length // 2), 1))
        horizon = _log_uniform(self.patch_ends[1] // 2, longest, ahead)
        # The rest of the last patch is free.
        horizon = min(self.patch_ends[bisect_left(self.patch_ends, horizon)], longest)
        context = max(min(context, length - horizon), 1)
        start = int(place * (max(length - context - horizon, 0) + 1))
        count = min(variates, self.settings.max_variates) if joint < self.settings.joint_share else 1
        chosen = [(int(variate * variates) + each) % variates for each in range(count)]
        window = row[chosen, start : start + context + horizon] * np.float32(-1 if flip < self.flipped else 1)
        if gap < _GAPPED:
            _blank(window[:, :context], np.random.default_rng(int(gap * 2**53)))
        return window[:, :context], window[:, context:]


def _log_uniform(low: int, high: int, position: float) -> int:
    low = max(min(low, high), 1)
    return round(low * math.pow(high / low, position))


def _blank(context: NDArray[np.float32], rng: np.random.Generator) -> None:
    """Scattered gaps, or one run that may reach the origin, so that a corpus without gaps still teaches them."""
    length = context.shape[1]
    for values in context:
        if rng.random() < 0.5:
            values[rng.random(length) < rng.uniform(0, 0.5)] = np.nan
        else:
            stop = min(int(rng.uniform(0.3, 1.3) * length), length)
            values[max(stop - _log_uniform(1, length // 3, rng.random()), 0) : stop] = np.nan


def quantile_loss(quantiles: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """The objective, and the mean pinball loss in context deviations, which is the one to watch.

    Scores are relative to a baseline, so an easy series matters as much as a hard one. The objective therefore divides
    each series' loss by the width of its own forecast. That does not look at the label, so the quantiles stay honest.
    """
    error = batch.label[..., None] - quantiles
    pinball = (error * (quantiles.new_tensor(QUANTILE_LEVELS) - (error < 0).float())).mean(-1)
    width = (quantiles[..., -1] - quantiles[..., 0]).detach()
    loss, spread = (
        torch.zeros_like(batch.weight).index_add(0, batch.inputs.row_series, (each * batch.share).sum(1))
        for each in (pinball, width)
    )
    objective = (batch.weight * loss / (spread + _LEAST_SPREAD)).sum()
    return objective, (batch.weight * loss.detach().clamp(max=_WORST_SHOWN)).sum()

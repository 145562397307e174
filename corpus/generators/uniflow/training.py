"""The two stages of training. All randomness comes from torch's CPU generator, so a stage resumes exactly."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tsfoundry.hub.hardware import compute_dtype

from ...arrays import Ints
from ..optimise import optimise
from ..windowed import TRAINING, Split
from .config import STRIDE, UniFlowConfig
from .flow import FREE, Context, Flow, clock, warp
from .tokenizer import Tokenizer, splice

CONTINUED = 0.25  # the share of windows that are trained as a continuation
CHUNK_STEPS = 8192


def autocast(config: UniFlowConfig, device: torch.device) -> torch.autocast:
    """Without the cache of cast weights, which inside another autocast block would outlive the optimiser's steps."""
    enabled = compute_dtype(config.precision, device) == torch.bfloat16
    return torch.autocast(device.type, torch.bfloat16, enabled, cache_enabled=False)


def budget(config: UniFlowConfig, batch_size: int) -> int:
    """Small references get fewer steps, which would only learn them by heart."""
    return min(config.max_steps, math.ceil((config.max_epochs or 2**60) * max(config.num_windows, 512) / batch_size))


@torch.no_grad()
def in_chunks(function: Callable[[Tensor], Tensor], rows: Tensor, tokenizer: Tokenizer) -> Tensor:
    """Apply one of the tokenizer's functions on its device, a cache's worth at a time. The result is on the CPU."""
    parts = rows.split(max(1, CHUNK_STEPS // tokenizer.config.window))
    with torch.autocast("cpu", enabled=False):
        return torch.cat([function(part.to(tokenizer.codes.device)).cpu() for part in parts])


def tokenize(tokenizer: Tokenizer, split: Split, part: int) -> Tensor:
    pieces = np.array_split(split.starts[part], -(-len(split.starts[part]) // 1024))
    return torch.cat([in_chunks(tokenizer.encode, split.take(starts)[0], tokenizer) for starts in pieces])


def predecessors(split: Split, part: int, hop: int) -> Ints:
    """For each window of a part, the one a hop before it in the same series, or itself if there is none."""
    starts = split.starts[part]
    index = np.searchsorted(starts, starts - hop)
    found = (starts[index] == starts - hop) & (split.series[starts[index]] == split.series[starts])
    return np.where(found, index, np.arange(len(starts)))


def train_tokenizer(tokenizer: Tokenizer, split: Split, checkpoint: Path | None) -> None:
    config, device = tokenizer.config, tokenizer.codes.device
    starts, before = split.starts[TRAINING], predecessors(split, TRAINING, config.hop)
    size = config.tokenizer_batch_size

    def loss() -> Tensor:
        rows = torch.randint(len(starts), (size,)).numpy()
        follows = (np.arange(size) % 4 == 1) & (before[rows] != rows)
        rows[np.flatnonzero(follows) - 1] = before[rows[follows]]
        with autocast(config, device):
            return tokenizer.loss(*(each.to(device) for each in (*split.take(starts[rows]), torch.from_numpy(follows))))

    optimise(tokenizer, loss, budget(config, size), config.tokenizer_learning_rate, "Tokenizer", checkpoint=checkpoint)


class Examples:
    """One part's windows as the flow learns them: on their own, or continuing the window before."""

    def __init__(self, flow: Flow, tokenizer: Tokenizer, split: Split, part: int) -> None:
        config = flow.config
        self.flow, self.codes, self.tokens = flow, tokenizer.fused, tokenize(tokenizer, split, part)
        before = torch.from_numpy(predecessors(split, part, config.hop))
        alone = before == torch.arange(len(before))
        self.spliced = torch.where(alone[:, None], self.tokens, splice(self.tokens[before], self.tokens))
        self.times = torch.from_numpy(split.times()[split.starts[part], None] + np.arange(0, config.window, STRIDE))

    def loss(self, rows: Tensor, angle: Tensor) -> Tensor:
        """A continuation has no anchor: following anchors from window to window would retrace the reference."""
        flow, config, device = self.flow, self.flow.config, self.codes.device
        continued = torch.rand(len(rows), 1) < CONTINUED
        context = Context(
            torch.where(continued[:, 0], FREE, angle).to(device),
            (continued & (torch.arange(config.num_tokens) < config.overlap)).to(device),
            clock(self.times[rows], config.periods or []).to(device),
        )
        tokens = torch.where(continued, self.spliced[rows], self.tokens[rows]).to(device)
        noise, t = torch.randn(len(rows), flow.noise_size).to(device), warp(torch.rand(len(rows))).to(device)
        u = flow.anchors.u.index_select(0, rows.to(device))
        start = flow.start(u, context.angle, noise)
        with autocast(config, device):
            loss = flow.cross_entropy(start, tokens, t, context, self.codes)
        if config.source == "anchors":
            loss = loss + flow.anchors.penalty(u, self.codes[self.tokens[rows]])
        return loss


def train_flow(flow: Flow, tokenizer: Tokenizer, split: Split, checkpoint: Path | None) -> None:
    """At a set bandwidth, or else at every noise level, so that one can be chosen afterwards."""
    config, size = flow.config, flow.config.flow_batch_size
    examples = Examples(flow, tokenizer, split, TRAINING)
    flow.anchors.factorise(examples.tokens, examples.codes)
    if config.bandwidth is not None:
        config.calibration = {"angle": math.atan(config.bandwidth * flow.anchors.spacing())}

    def loss() -> Tensor:
        angle = FREE * (0.3 + 0.8 * torch.rand(size)).clamp(max=1)
        if config.bandwidth is not None:
            angle.fill_(config.calibration["angle"])
        return examples.loss(torch.randint(config.num_windows, (size,)), angle)

    optimise(
        flow,
        loss,
        budget(config, size),
        config.flow_learning_rate,
        "Flow",
        other_rates={flow.anchors: config.anchor_learning_rate},
        checkpoint=checkpoint,
    )

"""TS2Vec (Yue et al., 2022), whose embeddings Context-FID compares."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tsfoundry.hub.randomness import seeded

from ..arrays import Floats
from ..layers import Convolution

HIDDEN = 64
OUTPUT = 320
DEPTH = 10
BATCH = 8


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, dilation: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            nn.GELU(), Convolution(inputs, outputs, dilation), nn.GELU(), Convolution(outputs, outputs, dilation)
        )
        self.skip = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(self.path(x), self.skip(x))


class TS2Vec(nn.Module):
    """Windows are (window, time, variate)."""

    def __init__(self, variates: int) -> None:
        super().__init__()
        self.input = nn.Linear(variates, HIDDEN)
        blocks = (Block(HIDDEN, HIDDEN if level < DEPTH else OUTPUT, 2**level) for level in range(DEPTH + 1))
        self.blocks = nn.Sequential(*blocks, nn.Dropout(0.1))

    def forward(self, windows: Tensor) -> Tensor:
        hidden = self.input(windows)
        if self.training:
            hidden = hidden * (torch.rand(*hidden.shape[:2], 1) < 0.5)
        output: Tensor = self.blocks(hidden)
        return output

    @classmethod
    def fit(cls, windows: Floats, steps: int, seed: int) -> "TS2Vec":
        """Its own recipe: AdamW at a constant rate, and the mean of the weights over all steps."""
        rng, data = np.random.default_rng(seed), torch.from_numpy(windows)
        with seeded(seed), torch.enable_grad():
            encoder = cls(windows.shape[2])
            optimiser = torch.optim.AdamW(encoder.parameters(), 1e-3, fused=True)
            average = torch.optim.swa_utils.AveragedModel(encoder)
            average.update_parameters(encoder)
            for _ in range(steps):
                optimiser.zero_grad()
                contrastive_loss(*encoder._two_views(data[rng.integers(len(data), size=BATCH)], rng)).backward()
                optimiser.step()
                average.update_parameters(encoder)
        encoder.load_state_dict(average.module.state_dict())
        return encoder.eval()

    @torch.no_grad()
    def embed(self, windows: Floats) -> Floats:
        """(window, 320), max-pooled over time."""
        parts = torch.from_numpy(windows).split(max(1, 2048 // windows.shape[1]))
        return torch.cat([self(part).amax(1) for part in parts]).numpy()

    def _two_views(self, batch: Tensor, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """One stretch of each window, encoded with some of what came before it and with some of what came after."""
        length = batch.shape[1]
        size = int(rng.integers(2, length + 1))
        left = int(rng.integers(length - size + 1))
        first, last = rng.integers(left + 1), rng.integers(left + size, length + 1)
        rows, shifts = np.arange(len(batch))[:, None], rng.integers(-first, length - last + 1, (len(batch), 1))
        before, after = (self(batch[rows, shifts + np.arange(*span)]) for span in ((first, left + size), (left, last)))
        return before[:, -size:], after[:, :size]


def contrastive_loss(first: Tensor, second: Tensor) -> Tensor:
    """Tell a step's other view from other windows' and from other steps', at every halving of the time axis."""
    losses = []
    while True:
        losses.append((_contrast(first.transpose(0, 1), second.transpose(0, 1)) + _contrast(first, second)) / 2)
        if first.shape[1] == 1:
            return torch.stack(losses).mean()
        first, second = (F.max_pool1d(view.mT, 2).mT for view in (first, second))


def _contrast(first: Tensor, second: Tensor) -> Tensor:
    """Cross-entropy of finding each item's twin among the other items of its group: (group, item, feature)."""
    both = torch.cat([first, second], 1)
    count = both.shape[1]
    similarity = (both @ both.mT).masked_fill(torch.eye(count, dtype=torch.bool), -torch.inf)
    return -similarity.log_softmax(-1).roll(count // 2, -1).diagonal(dim1=1, dim2=2).mean()

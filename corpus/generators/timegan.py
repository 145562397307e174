"""TimeGAN (Yoon, Jarrett and van der Schaar, 2019), the data-driven baseline.

The networks, losses and three phases are the paper's. The cells are LSTMs, which its code offers beside GRUs and
torch runs over twice as fast on a CPU, and the players of the last phase move at once rather than in turns.
"""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from tsfoundry.hub.hardware import named_device

from ..series import Batch, Panel
from .optimise import checkpoint_file, optimise
from .windowed import TRAINING, Split, WindowedConfig, WindowedGenerator

CHUNK_STEPS = 2**16


class TimeGANConfig(WindowedConfig):
    model_type = "tsfoundry_timegan"

    hidden_size: PositiveInt = 24
    num_layers: Annotated[int, Field(ge=2)] = 3
    batch_size: Annotated[int, Field(ge=2)] = 128
    learning_rate: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 2e-3
    max_steps: PositiveInt = 2000  # of each phase


class Network(nn.Module):
    """(row, time, feature) to logits."""

    def __init__(self, inputs: int, hidden: int, layers: int, outputs: int) -> None:
        super().__init__()
        self.cells, self.head = nn.LSTM(inputs, hidden, layers, batch_first=True), nn.Linear(hidden, outputs)
        for name, weight in self.named_parameters():  # as in TensorFlow; torch's own start passes too weak a signal
            nn.init.xavier_uniform_(weight, gain=2) if "weight" in name else nn.init.zeros_(weight)

    def forward(self, x: Tensor) -> Tensor:
        logits: Tensor = self.head(self.cells(x)[0])
        return logits

    def frozen(self, x: Tensor) -> Tensor:
        """Gradients pass through to `x`, and leave this network's weights alone."""
        self.requires_grad_(False)
        logits = self.forward(x)
        self.requires_grad_(True)
        return logits


class Players(nn.Module):
    """Windows are (row, time, variate), from 0 to 1."""

    least: Tensor
    span: Tensor

    def __init__(self, config: TimeGANConfig) -> None:
        super().__init__()
        size, hidden, layers = config.num_variates, config.hidden_size, config.num_layers
        self.embedder, self.recovery = Network(size, hidden, layers, hidden), Network(hidden, hidden, layers, size)
        self.generator = Network(size, hidden, layers, hidden)
        self.supervisor = Network(hidden, hidden, layers - 1, hidden)
        self.discriminator = Network(hidden, hidden, layers, 1)
        self.register_buffer("least", torch.zeros(size))
        self.register_buffer("span", torch.ones(size))

    def forward(self, noise: Tensor) -> Tensor:
        """Standardised series of any length."""
        unit: Tensor = self.recovery(self.supervisor(self.generator(noise).sigmoid()).sigmoid()).sigmoid()
        return self.least + self.span * unit

    def embedding_loss(self, real: Tensor, seen: Tensor) -> Tensor:
        return self._recovery_loss(self.embedder(real).sigmoid(), real, seen)

    def supervised_loss(self, real: Tensor, seen: Tensor) -> Tensor:
        return _next_step_error(self.supervisor, self.embedder.frozen(real).sigmoid())

    def joint_loss(self, real: Tensor, seen: Tensor) -> Tensor:
        """The sum of the three players' losses, each of which reaches that player's weights only."""
        latent = self.embedder(real).sigmoid()
        embedder = self._recovery_loss(latent, real, seen) + 0.1 * _next_step_error(self.supervisor.frozen, latent)

        raw = self.generator(torch.rand(real.shape).to(real.device)).sigmoid()
        supervised = self.supervisor(raw).sigmoid()
        fake, both = self.recovery.frozen(supervised).sigmoid(), torch.cat([raw, supervised])
        spreads = [(each.var(0) + 1e-6).sqrt() for each in (fake, real)]
        moments = F.l1_loss(fake.mean(0), real.mean(0)) + F.l1_loss(spreads[0], spreads[1])
        generator = 2 * F.softplus(-self.discriminator.frozen(both)).mean() + 100 * moments
        generator = generator + 100 * _next_step_error(self.supervisor, latent.detach()).sqrt()

        on_real, on_fake = self.discriminator(torch.cat([latent, both]).detach()).tensor_split([len(real)])
        discriminator = F.softplus(-on_real).mean() + 2 * F.softplus(on_fake).mean()
        return embedder + generator + discriminator * (discriminator > 0.15)  # it waits while it is far ahead

    def _recovery_loss(self, latent: Tensor, real: Tensor, seen: Tensor) -> Tensor:
        errors: Tensor = (self.recovery(latent).sigmoid() - real).square()
        return 10 * ((errors * seen).sum() / seen.sum() + 1e-12).sqrt()


class TimeGAN(WindowedGenerator):
    """A recurrent GAN in a learned latent space: the data-driven baseline."""

    config_class = TimeGANConfig
    config: TimeGANConfig

    def __init__(self, config: TimeGANConfig | None = None, **settings: Any) -> None:
        super().__init__(config, **settings)
        self.players = Players(self.config)

    @classmethod
    def learn(
        cls,
        reference: Panel,
        rng: np.random.Generator,
        checkpoints: str | Path | None = None,
        device: str | None = None,
        **settings: Any,
    ) -> Self:
        config, place = cls.configure(settings), named_device(device or "auto", "device")
        split = Split.of(reference, config.window, hold_out=False)
        split.describe(config)
        model, starts = cls(config), split.starts[TRAINING]
        model.adopt(split)
        players, known = model.players, torch.from_numpy(split.values[:, split.part == TRAINING])
        players.least, players.span = known.amin(1), (known.amax(1) - known.amin(1)).clamp(1e-6)
        players.to(place)

        def train(phase: str, loss: Callable[[Tensor, Tensor], Tensor]) -> None:
            def on_batch() -> Tensor:
                windows, seen = split.take(starts[torch.randint(len(starts), (config.batch_size,)).numpy()])
                return loss((windows.to(place) - players.least) / players.span, seen.to(place))

            checkpoint = checkpoint_file(checkpoints, phase, split.digest(), config.settings(), torch.initial_seed())
            optimise(players, on_batch, config.max_steps, config.learning_rate, phase.title(), checkpoint=checkpoint)

        train("embedding", players.embedding_loss)
        train("supervised", players.supervised_loss)
        train("joint", players.joint_loss)
        players.cpu()
        return model

    @torch.no_grad()
    def draw(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Batch:
        origins, players = self.draw_origins(num_series, rng), deepcopy(self.players).float()
        target, tile = np.empty((num_series, self.num_variates, length), np.float32), max(1, CHUNK_STEPS // length)
        for first in range(0, num_series, tile):
            scale = self.origins.scale[origins[first : first + tile]]
            noise = 0.5 + temperature * (rng.random((len(scale), length, self.num_variates), np.float32) - 0.5)
            with torch.autocast("cpu", enabled=False):
                standard = players(torch.from_numpy(noise).to(players.span)).cpu().numpy()
            target[first : first + tile] = self.restore(standard.mT, scale)
        return self.batch(target, origins)

    def facts(self) -> dict[str, object]:
        return super().facts() | {"Training steps": f"{self.config.max_steps:,} in each of three phases"}


def _next_step_error(supervisor: Callable[[Tensor], Tensor], latent: Tensor) -> Tensor:
    return F.mse_loss(supervisor(latent[:, :-1]).sigmoid(), latent[:, 1:]) + 1e-12

"""Stage C: a CNN and LSTM encoder feeding a sparse variational GP, which predicts the next innovation."""

from typing import Any

import gpytorch
import numpy as np
import torch
from torch import Tensor, nn

from ...arrays import Floats, Ints, Mask
from ..optimise import optimise
from .config import ReGeNConfig
from .history import History
from .rollout import CHANNELS, FEATURES, INPUTS, KERNEL_SIZE, MAX_LOG_NOISE, Network, squash

JITTER = 1e-3
WINDOW = 48
BATCH_SIZE = 48
SHOCKS = 1024


class SVGP(gpytorch.models.ApproximateGP):  # type: ignore[misc]
    def __init__(self, num_inducing: int) -> None:
        posterior = gpytorch.variational.MeanFieldVariationalDistribution(num_inducing)
        inducing = torch.randn(num_inducing, FEATURES)
        super().__init__(gpytorch.variational.VariationalStrategy(self, inducing, posterior, jitter_val=JITTER))
        # Otherwise GPyTorch redraws the posterior on its first call, from the global generator.
        self.variational_strategy.variational_params_initialized.fill_(1)
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())
        self.kernel.outputscale, self.kernel.base_kernel.lengthscale = 0.05, 1.5

    def forward(self, features: Tensor) -> Any:
        return gpytorch.distributions.MultivariateNormal(features.new_zeros(features.shape[:-1]), self.kernel(features))


class ResidualModel(nn.Module):
    """e(t) = mean + √(GP variance + noise) · shock, where shocks follow each variate's own heavy-tailed quantiles.

    The encoder is shared, with an embedding for each variate. The GP's mean is bounded, so it cannot blow up.
    """

    shocks: Tensor

    def __init__(self, config: ReGeNConfig) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(INPUTS, CHANNELS, KERNEL_SIZE, bias=False)
        self.embedding = nn.Parameter(torch.zeros(config.num_variates, CHANNELS))
        self.lstm = nn.LSTM(CHANNELS, config.hidden_size, batch_first=True)
        self.head = nn.Linear(config.hidden_size, FEATURES + 1)  # the kernel's features, then the log of the noise
        self.gp = SVGP(config.num_inducing)
        with torch.no_grad():
            self.head.weight[:FEATURES] *= 4
            self.head.weight[-1], self.head.bias[-1] = 0, 0
        normal = torch.special.ndtri((torch.arange(SHOCKS) + 0.5) / SHOCKS)
        self.register_buffer("shocks", normal.repeat(config.num_variates, 1))

    def encode(self, inputs: Tensor, variates: Tensor) -> tuple[Tensor, Tensor]:
        """From (window, input, time): the kernel's features (window, time, feature) and the noise (window, time)."""
        local = self.convolution(nn.functional.pad(inputs, (KERNEL_SIZE - 1, 0))) + self.embedding[variates, :, None]
        output = self.head(self.lstm(local.relu().mT)[0])
        return output[..., :FEATURES], output[..., -1].clamp(-MAX_LOG_NOISE, MAX_LOG_NOISE).exp()

    def fit(self, history: History, innovations: Floats, steps: int, rng: np.random.Generator) -> None:
        """Maximise the ELBO of unit-variance `innovations` (variate, step), then record what is left as shocks."""
        inputs, targets = torch.from_numpy(encoder_inputs(history, innovations)), torch.from_numpy(innovations)
        train, held = history.usable & ~history.held, history.usable & history.held
        if min(train.sum(), held.sum()) < 16:
            return
        likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(torch.ones(1))
        elbo = gpytorch.mlls.VariationalELBO(likelihood, self.gp, num_data=int(train.sum()))

        def predict(starts: Ints, counted: Mask) -> tuple[Any, Tensor, Tensor, Ints]:
            variate, first = np.divmod(starts, counted.shape[1])
            step = (first[:, None] + np.arange(WINDOW)).clip(max=counted.shape[1] - 1)
            inside = history.position[step] - history.position[first, None] == np.arange(WINDOW)
            kept, at = torch.from_numpy(inside & counted[variate[:, None], step]), (variate[:, None], step)
            features, noise = self.encode(inputs[at].mT, torch.from_numpy(variate))
            return self.gp(features[kept]), noise[kept], targets[at][kept], variate.repeat(kept.sum(1).numpy())

        def loss(starts: Ints, counted: Mask) -> Tensor:
            latent, noise, target, _ = predict(starts, counted)
            return torch.as_tensor(-elbo(latent, target, noise=noise))

        pool, checks = np.flatnonzero(train), rng.choice(np.flatnonzero(held), 8 * BATCH_SIZE)
        steps = min(steps, max(30, len(pool) // 20))
        optimise(
            self, lambda: loss(rng.choice(pool, BATCH_SIZE), train), steps, 0.02, "ReGeN", lambda: loss(checks, held)
        )

        count = min(8192, 512 * len(innovations))
        with torch.no_grad():
            latent, noise, target, variate = predict(rng.choice(np.flatnonzero(history.usable), count), history.usable)
            shocks = ((target - latent.mean) / (latent.variance + noise).sqrt()).numpy()
        for index, known in enumerate(history.usable.sum(1)):
            if min(known, (variate == index).sum()) >= 64:
                # Means of equal slices keep the weight of the far tail, which quantiles would cut off.
                fine = np.quantile(shocks[variate == index], np.linspace(0, 1, 16 * SHOCKS)).reshape(SHOCKS, -1).mean(1)
                self.shocks[index] = torch.from_numpy((fine - fine.mean()) / max(fine.std(), 1e-6))

    @torch.no_grad()
    def factors(self) -> Network:
        """The weights, and the GP's factors, that the rollout needs at each step."""
        weights = {name: value.cpu().double() for name, value in self.named_parameters()}
        lengthscale, scale = self.gp.kernel.base_kernel.lengthscale.item(), self.gp.kernel.outputscale.item()
        inducing = weights["gp.variational_strategy.inducing_points"] / lengthscale
        prior = scale * torch.exp(-0.5 * torch.cdist(inducing, inducing) ** 2) + JITTER * torch.eye(len(inducing))
        posterior = "gp.variational_strategy._variational_distribution."
        head = torch.cat([weights["head.weight"], weights["head.bias"][:, None]], 1)
        head[:FEATURES] /= lengthscale
        bias = weights["lstm.bias_ih_l0"] + weights["lstm.bias_hh_l0"]
        parts = (
            weights["convolution.weight"].mT.flatten(1),
            weights["embedding"].T,
            torch.cat([weights["lstm.weight_ih_l0"], weights["lstm.weight_hh_l0"], bias[:, None]], 1),
            head,
            inducing,
            scale * torch.linalg.inv(torch.linalg.cholesky(prior)),
            weights[posterior + "variational_mean"],
            weights[posterior + "_variational_stddev"] ** 2 - 1,
            torch.tensor([scale + JITTER]),
        )
        return Network(*(part.float().contiguous().numpy() for part in parts))


def encoder_inputs(history: History, innovations: Floats) -> Floats:
    """(variate, step, input): the last residual, innovation and value, then this step's base and spread."""
    base, spread, size = history.layer
    past = np.stack([history.residual, innovations, base + size * spread * history.residual])
    inputs = [*history.lagged(past, np.arange(base.shape[1]), 1), base, spread - 1]
    return np.asarray(squash(np.stack(inputs, -1, dtype=np.float32)))

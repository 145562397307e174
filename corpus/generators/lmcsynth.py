"""LMC-Synth, from TimePFN (Taga et al., 2025): a linear model of coregionalisation."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

from ..arrays import Floats
from .gp import Compositions, sample_paths
from .kernelsynth import KernelCount
from .prior import Prior, PriorConfig, Variates

Concentration = Annotated[float, Field(ge=0.02, allow_inf_nan=False)]  # below this, gamma draws underflow


class LMCSynthConfig(PriorConfig):
    model_type = "tsfoundry_lmcsynth"

    num_variates: Variates = 8
    max_kernels: KernelCount = 5
    weibull_shape: PositiveFloat = 2.0
    weibull_scale: PositiveFloat = 10.0
    dirichlet_min: Concentration = 0.1
    dirichlet_max: Concentration = 1.0


class LMCSynth(Prior):
    """Correlated variates, each a random convex mix of the same few KernelSynth paths.

    The temperature multiplies each path.
    """

    config_class = LMCSynthConfig

    def values(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Floats:
        config, variates = self.config, self.num_variates
        wanted = np.rint(config.weibull_scale * rng.weibull(config.weibull_shape, num_series) + 1)
        active = np.arange(variates) < np.clip(wanted, max(2, variates // 20), variates)[:, None]
        latents = np.zeros((num_series, variates, length), np.float32)
        latents[active] = sample_paths(Compositions.random(active.sum(), config.max_kernels, rng), length, rng)

        alpha = config.dirichlet_min + (config.dirichlet_max - config.dirichlet_min) * rng.random((num_series, 1, 1))
        weights = rng.gamma(alpha, size=(num_series, variates, variates)) * active[:, None, :]
        weights *= temperature / weights.sum(axis=2, keepdims=True)
        return np.asarray(weights.astype(np.float32) @ latents)

"""KernelSynth, from Chronos (Ansari et al., 2024)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ..arrays import Floats
from .gp import Compositions, sample_paths
from .prior import Prior, PriorConfig

KernelCount = Annotated[int, Field(ge=1, le=10)]


class KernelSynthConfig(PriorConfig):
    model_type = "tsfoundry_kernelsynth"

    max_kernels: KernelCount = 5


class KernelSynth(Prior):
    """Gaussian-process paths under random sums and products of periodic, smooth, linear and white kernels.

    Variates are independent. The temperature multiplies each path.
    """

    config_class = KernelSynthConfig

    def values(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Floats:
        compositions = Compositions.random(num_series * self.num_variates, self.config.max_kernels, rng)
        paths = sample_paths(compositions, length, rng)
        paths *= temperature
        return paths.reshape(num_series, -1, length)

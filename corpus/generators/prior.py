"""What the priors share: a number of variates, and drawing in pieces that stay in the CPU's cache."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tsfoundry.hub.config import HubConfig

from ..arrays import Floats
from ..series import Batch
from .base import Generator

Variates = Annotated[int, Field(ge=1, le=1024)]


class PriorConfig(HubConfig):
    num_variates: Variates = 1


class Prior(Generator):
    """A generator with nothing to fit and no calendar. A subclass writes `values`."""

    values_per_piece = 2**19

    def values(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Floats:
        """float32 (series, variate, time)."""
        raise NotImplementedError

    def draw(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Batch:
        target = np.empty((num_series, self.num_variates, length), np.float32)
        step = max(1, self.values_per_piece // (self.num_variates * max(length, 256)))
        for start in range(0, num_series, step):
            piece = target[start : start + step]
            piece[:] = self.values(len(piece), length, rng, float(temperature))
        return Batch.undated(target)

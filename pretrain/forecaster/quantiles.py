"""Quantiles that cannot cross."""

import torch
from torch import Tensor

from tsfoundry.corpus.arrays import Floats
from tsfoundry.corpus.compiled import compiled

from ..predictor import QUANTILE_LEVELS

GAPS = len(QUANTILE_LEVELS) - 1


def accumulator() -> Tensor:
    """(gap, level): which gaps between neighbouring levels lie from the median to each level, with their sign."""
    outwards = torch.ones(GAPS // 2, GAPS // 2).triu()
    matrix: Tensor = torch.block_diag(-outwards.flip(1), torch.zeros(0, 1), outwards)
    return matrix


def positive(log_gaps: Tensor) -> Tensor:
    return (log_gaps.clamp(-12, 8) - 2).exp()


@compiled()
def sample_gaps(sample: Floats, gaps: Floats) -> float:
    """Fill (GAPS,) `gaps` between the quantiles of a sample, which this sorts, and return its median."""
    for stop in range(1, len(sample)):  # samples are small, and numba's own sort allocates
        value, place = sample[stop], stop
        while place and sample[place - 1] > value:
            sample[place] = sample[place - 1]
            place -= 1
        sample[place] = value
    previous, median = 0.0, 0.0
    for index, level in enumerate(QUANTILE_LEVELS):
        position = min(max(level * (len(sample) + 1) - 1, 0.0), len(sample) - 1.0)
        left = int(position)
        quantile = sample[left] + (position - left) * (sample[min(left + 1, len(sample) - 1)] - sample[left])
        if index:
            gaps[index - 1] = quantile - previous
        previous, median = quantile, (quantile if level == 0.5 else median)
    return median

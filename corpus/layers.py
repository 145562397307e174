"""Layers for short sequences, laid out (batch, time, channel)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Convolution(nn.Linear):
    """A kernel of 3 with zero padding, as one matrix product. Taps that reach past both ends are skipped."""

    def __init__(self, inputs: int, outputs: int, dilation: int = 1) -> None:
        super().__init__(3 * inputs, outputs)
        self.dilation = dilation

    def forward(self, x: Tensor) -> Tensor:
        reach, (_, length, inputs) = self.dilation, x.shape
        if reach >= length:
            return F.linear(x, self.weight[:, inputs : 2 * inputs], self.bias)
        padded = F.pad(x, (0, 0, reach, reach))
        return super().forward(torch.cat([padded[:, :length], x, padded[:, -length:]], -1))

"""Fitted arrays that torch saves and NumPy computes with."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


class Arrays(torch.nn.Module):
    """Each keyword becomes a buffer, which reads as a NumPy view of the same memory."""

    def __init__(self, **arrays: NDArray[Any]) -> None:
        super().__init__()
        for name, array in arrays.items():
            self.register_buffer(name, torch.from_numpy(array))

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        return value.numpy() if isinstance(value, torch.Tensor) else value

    def _apply(self, fn: Any, recurse: bool = True) -> "Arrays":
        """Ignore `to`: compiled CPU code reads these arrays, and bfloat16 would lose a level of 1e6 + 100."""
        return self


def mean(values: Floats, axis: int = -1) -> Floats:
    """The mean of what is observed, and 0 where nothing is."""
    return np.asarray(np.nansum(values, axis) / np.maximum(np.isfinite(values).sum(axis), 1))

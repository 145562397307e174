"""Fitted arrays that torch saves and NumPy computes with."""

from typing import Any

import torch
from numpy.typing import NDArray


class Buffers(torch.nn.Module):
    """Each keyword becomes a buffer, which reads as a NumPy view of the same memory."""

    def __init__(self, **arrays: NDArray[Any]) -> None:
        super().__init__()
        for name, array in arrays.items():
            self.register_buffer(name, torch.from_numpy(array))

    def __getattr__(self, name: str) -> Any:
        value = super().__getattr__(name)
        return value.numpy() if isinstance(value, torch.Tensor) else value

    def _apply(self, fn: Any, recurse: bool = True) -> "Buffers":
        """Ignore `to`: compiled CPU code reads these arrays, and bfloat16 would lose a level of 1e6 + 100."""
        return self

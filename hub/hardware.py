"""The device that a model computes on, the floating-point type that it computes in, and how workers start."""

import sys
from typing import Any

import torch

from .errors import InputError

# A fork spares each worker seconds of imports and does not run the caller's script again, but is safe on Linux alone.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


def named_device(name: Any, option: str) -> torch.device:
    """`auto` is a GPU if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, TypeError, AssertionError):
        raise InputError(f"{option}={name!r} is not one device of this machine, such as 'cpu'.") from None


def compute_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Emulated bfloat16 is far slower than float32, so `auto` takes it only where the hardware has it."""
    if precision == "auto" and device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        instructions = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        native = device.type == "cpu" and instructions
    return torch.bfloat16 if precision == "bf16" or (precision == "auto" and native) else torch.float32

"""The floating-point type that a model computes in."""

import torch


def compute_dtype(precision: str, device: torch.device) -> torch.dtype:
    """Emulated bfloat16 is far slower than float32, so `auto` takes it only where the hardware has it."""
    if precision == "auto" and device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        instructions = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        native = device.type == "cpu" and instructions
    return torch.bfloat16 if precision == "bf16" or (precision == "auto" and native) else torch.float32

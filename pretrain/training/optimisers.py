"""Muon for the transformer's matrices, AdamW for the rest, and their schedule."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from ..forecaster.model import Forecaster
from .settings import Training
from .sharding import sliced_like, whole

_WARMUP, _DECAY = 0.03, 0.7  # shares of the run


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised by Newton-Schulz iteration (Jordan et al., 2024).

    `torch.optim.Muon` always iterates in bfloat16, which is very slow on a CPU without those instructions.
    """

    def __init__(self, matrices: list[Any], lr: float, weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.9})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike: dict[torch.Size, list[tuple[Tensor, Tensor]]] = defaultdict(list)
            for matrix in group["params"]:
                if matrix.grad is not None:
                    if not self.state[matrix]:
                        self.state[matrix]["momentum"] = torch.zeros_like(matrix)
                    momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - group["momentum"])
                    alike[matrix.shape].append((matrix, whole(matrix.grad.lerp(momentum, group["momentum"]))))
            for (rows, columns), pairs in alike.items():
                updates = orthogonalise(torch.stack([update for _, update in pairs]), self.dtype)
                for (matrix, _), update in zip(pairs, updates, strict=True):
                    matrix.mul_(1 - group["lr"] * group["weight_decay"])
                    matrix.add_(sliced_like(update, matrix), alpha=-group["lr"] * max(1, rows / columns) ** 0.5)


def orthogonalise(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """(batch, rows, columns) with every singular value moved near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT, dtype).mT
    x: Tensor = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)).to(dtype).contiguous()
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def build_optimisers(model: Forecaster, settings: Training, dtype: torch.dtype) -> list[torch.optim.Optimizer]:
    matrices = model.network.matrices()
    others = [each for each in model.network.parameters() if not any(each is matrix for matrix in matrices)]
    return [
        Muon(matrices, settings.learning_rate, settings.weight_decay, dtype),
        torch.optim.AdamW(others, settings.adam_learning_rate, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


def schedule(step: int, steps: int) -> float:
    """The share of the full learning rate: a short warm-up, a plateau, and a linear decay."""
    return min((step + 1) / (_WARMUP * steps), 1.0, (steps - step) / (_DECAY * steps))

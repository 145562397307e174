"""The optimiser loop of fitted generators."""

import math
from collections.abc import Callable
from copy import deepcopy

import torch

from tsfoundry.hub.progress import track

CHECKS = 10


def optimise(
    module: torch.nn.Module,
    loss: Callable[[], torch.Tensor],
    steps: int,
    learning_rate: float,
    description: str,
    held_out_loss: Callable[[], torch.Tensor] | None = None,
) -> None:
    """Adam on a cosine schedule. Given a `held_out_loss`, `module` ends with the weights that did best on it."""
    optimiser = torch.optim.Adam(module.parameters(), learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    best, best_state = math.inf, module.state_dict()
    module.train()
    for step in track(range(steps + 1), description):
        if step:
            with torch.enable_grad():
                optimiser.zero_grad()
                loss().backward()
            torch.nn.utils.clip_grad_norm_(module.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        if held_out_loss and (not step or (steps - step) % math.ceil(steps / CHECKS) == 0):
            with torch.no_grad():
                if (score := float(held_out_loss())) < best:
                    best, best_state = score, deepcopy(module.state_dict())
    module.load_state_dict(best_state)
    module.eval()

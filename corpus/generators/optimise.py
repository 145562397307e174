"""The optimiser loop of fitted generators."""

import hashlib
import math
import time
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save

from tsfoundry.hub.config import FORMAT_VERSION
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import staged
from tsfoundry.hub.progress import log, track

CHECKS = 10
SAVE_SECONDS = 60


def optimise(
    module: torch.nn.Module,
    loss: Callable[[], torch.Tensor],
    steps: int,
    learning_rate: float,
    description: str,
    held_out_loss: Callable[[], torch.Tensor] | None = None,
    *,
    other_rates: Mapping[torch.nn.Module, float] | None = None,
    checkpoint: Path | None = None,
) -> None:
    """Adam on a cosine schedule. Given a `held_out_loss`, `module` ends with the weights that did best on it.

    Progress is saved to `checkpoint` every minute and at the end, and taken up from there. The result is that of an
    unbroken run if the losses draw their randomness from torch's CPU generator and keep their state in `module`.
    """
    groups: list[dict[str, Any]] = [
        {"params": part.parameters(), "lr": rate} for part, rate in (other_rates or {}).items()
    ]
    apart = {weight for part in other_rates or {} for weight in part.parameters()}
    rest = [weight for weight in module.parameters() if weight not in apart]
    optimiser = torch.optim.Adam([{"params": rest}, *groups], learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    run = _Run(module, optimiser, module.state_dict())
    if checkpoint and checkpoint.exists():
        run.restore(checkpoint)
        schedule.last_epoch = run.step - 1
        log.info("%s: resuming after step %d of %d", description, run.step - 1, steps)
    module.train()
    saved = time.monotonic()
    for step in track(range(run.step, steps + 1), description):
        if step:
            with torch.enable_grad():
                optimiser.zero_grad()
                loss().backward()
            torch.nn.utils.clip_grad_norm_(module.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        if held_out_loss and (not step or (steps - step) % math.ceil(steps / CHECKS) == 0):
            with torch.no_grad():
                if (score := float(held_out_loss())) < run.best:
                    run.best, run.best_state = score, deepcopy(module.state_dict())
        if checkpoint and (step == steps or time.monotonic() - saved >= SAVE_SECONDS):
            run.step, saved = step + 1, time.monotonic()
            run.save(checkpoint)
    module.load_state_dict(run.best_state)
    module.eval()


def checkpoint_file(folder: str | Path | None, stage: str, *inputs: object) -> Path | None:
    """Named by a hash of all that the stage depends on, so that a fit never takes up another's progress."""
    digest = hashlib.sha256(repr((FORMAT_VERSION, inputs)).encode()).hexdigest()[:16]
    return None if folder is None else Path(folder, f"{stage}-{digest}.safetensors")


@dataclass
class _Run:
    module: torch.nn.Module
    optimiser: torch.optim.Optimizer
    best_state: dict[str, torch.Tensor]
    best: float = math.inf
    step: int = 0  # the next to take

    def save(self, path: Path) -> None:
        numbers = [self.step, self.best, *(group["lr"] for group in self.optimiser.param_groups)]
        parts = {
            "run": {"numbers": torch.tensor(numbers, dtype=torch.float64), "random": torch.get_rng_state()},
            "module": self.module.state_dict(),
            "best": self.best_state if self.best < math.inf else {},
            **{str(index): moments for index, moments in self.optimiser.state_dict()["state"].items()},
        }
        tensors = {f"{part}/{name}": value.cpu().contiguous() for part in parts for name, value in parts[part].items()}
        with staged(path) as draft:
            draft.write_bytes(save(tensors))

    def restore(self, path: Path) -> None:
        parts: dict[str, dict[str, torch.Tensor]] = {}
        try:
            for key, tensor in load(path.read_bytes()).items():
                parts.setdefault(key.partition("/")[0], {})[key.partition("/")[2]] = tensor
        except SafetensorError:
            raise InputError(f"{path} is damaged. Delete it, and this stage of the fit starts again.") from None
        step, self.best, *rates = parts["run"]["numbers"].tolist()
        self.step, self.best_state = int(step), parts.get("best", self.best_state)
        self.module.load_state_dict(parts["module"])
        moments = {int(part): tensors for part, tensors in parts.items() if part.isdigit()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        for group, rate in zip(self.optimiser.param_groups, rates, strict=True):
            group["lr"] = rate
        torch.set_rng_state(parts["run"]["random"])

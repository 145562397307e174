"""A run's state in one safetensors file, which is replaced whole or not at all."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import staged

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint.safetensors"


@dataclass
class State:
    """`plan` is all that decides the run. The data has no state: a batch is a function of its step."""

    plan: dict[str, Any]
    model: torch.nn.Module
    optimisers: list[torch.optim.Optimizer]
    losses: list[float]  # one for each finished step

    def save(self, path: Path) -> None:
        tensors = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, entries in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser.{number}.{index}.{name}": tensor for name, tensor in entries.items()}
        tensors["losses"] = torch.tensor(self.losses, dtype=torch.float64)
        metadata = {"format_version": str(FORMAT_VERSION), "plan": json.dumps(self.plan)}
        with staged(path) as draft:
            try:
                save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, draft, metadata)
            except SafetensorError as error:
                raise OSError(f"Cannot write {path} ({error}). Mend that and rerun to resume.") from None

    def load(self, path: Path) -> None:
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                self._check(path, int(metadata["format_version"]), metadata["plan"])
                tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            self.losses = tensors["losses"].tolist()
            self.model.load_state_dict(_under("model.", tensors))
        except (SafetensorError, KeyError, RuntimeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{path} is truncated or damaged ({cause}). Delete it to train from the start.") from None
        for number, optimiser in enumerate(self.optimisers):
            state: dict[int, dict[str, torch.Tensor]] = {}
            for key, tensor in _under(f"optimiser.{number}.", tensors).items():
                index, name = key.split(".")
                state.setdefault(int(index), {})[name] = tensor
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})

    def _check(self, path: Path, version: int, plan: str) -> None:
        if version > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, newer than {FORMAT_VERSION}. Upgrade tsfoundry.")
        earlier = json.loads(plan).items()
        if changed := [f"{key} {old}, not {self.plan.get(key)}" for key, old in earlier if old != self.plan.get(key)]:
            raise InputError(f"{path.parent} holds a run with {'; '.join(changed)}. Choose a new folder, or delete it.")


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}

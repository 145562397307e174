"""A run's state in one safetensors file, which is replaced whole or not at all."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import staged

from ..forecaster.model import Forecaster
from .sharding import sliced_like, whole

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint.safetensors"


@dataclass
class State:
    """`plan` is all that decides the run. The data has no state: a batch is a function of its step."""

    plan: dict[str, Any]
    model: Forecaster
    optimisers: list[torch.optim.Optimizer]
    losses: list[float] = field(default_factory=list)  # one for each finished step
    validations: list[dict[str, float]] = field(default_factory=list)

    def save(self, path: Path, writes: bool) -> None:
        """Every rank makes this call, and one `writes`. The file is the same whatever the ranks."""
        tensors = {f"model.{name}": tensor for name, tensor in self.model.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, entries in optimiser.state_dict()["state"].items():
                tensors |= {f"optimiser.{number}.{index}.{name}": tensor for name, tensor in entries.items()}
        tensors["losses"] = torch.tensor(self.losses, dtype=torch.float64)
        tensors = {name: whole(tensor) for name, tensor in tensors.items()}
        if not writes:
            return
        records = {"format_version": FORMAT_VERSION, "plan": self.plan, "validations": self.validations}
        metadata = {name: json.dumps(record) for name, record in records.items()}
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
            self.losses, self.validations = tensors["losses"].tolist(), json.loads(metadata.get("validations", "[]"))
            held = self.model.state_dict()
            weights = _under("model.", tensors).items()
            self.model.load_state_dict({name: sliced_like(tensor, held[name]) for name, tensor in weights})
        except (SafetensorError, KeyError, RuntimeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{path} is truncated or damaged ({cause}). Delete it to train from the start.") from None
        for number, optimiser in enumerate(self.optimisers):
            state: dict[int, dict[str, torch.Tensor]] = {}
            parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
            for key, tensor in _under(f"optimiser.{number}.", tensors).items():
                index, name = key.split(".")
                state.setdefault(int(index), {})[name] = sliced_like(tensor, parameters[int(index)])
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})

    def _check(self, path: Path, version: int, plan: str) -> None:
        if version > FORMAT_VERSION:
            raise InputError(f"{path} has format version {version}, newer than {FORMAT_VERSION}. Upgrade tsfoundry.")
        earlier = json.loads(plan).items()
        if changed := [f"{key} {old}, not {self.plan.get(key)}" for key, old in earlier if old != self.plan.get(key)]:
            raise InputError(f"{path.parent} holds a run with {'; '.join(changed)}. Choose a new folder, or delete it.")


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}

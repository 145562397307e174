"""The training loop."""

import shutil
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, DistributedType
from accelerate.utils import send_to_device
from torch.utils.data import DataLoader

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import local_path, staged
from tsfoundry.hub.precision import compute_dtype
from tsfoundry.hub.progress import log, track
from tsfoundry.hub.provenance import Provenance
from tsfoundry.hub.randomness import seeded
from tsfoundry.hub.settings import read_preset, validate

from ..forecaster.model import Forecaster
from ..launch import processes
from .batches import Batches, quantile_loss
from .checkpoints import CHECKPOINT, State
from .optimisers import build_optimisers, schedule
from .rows import Rows, StoredRows, open_rows
from .settings import Training

RUN_RECORD = "run.json"  # marks the folder of a whole chain, in which training is one stage
_CACHE = ".rows"
_UNSHARDED = (DistributedType.NO, DistributedType.MULTI_CPU, DistributedType.MULTI_GPU)


@dataclass(frozen=True)
class Trained:
    model: Forecaster
    losses: list[float]  # the pinball loss at each step, in units of the context's standard deviation


def train_forecaster(settings: Training | Mapping[str, Any] | str | Path, out: str | Path, **changes: Any) -> Trained:
    """Train, leaving `forecaster/`, `losses.csv` and a checkpoint in `out`. The same call again resumes.

    `settings` is a preset, a YAML file or the fields of `Training`, and `changes` replace fields.
    """
    settings, out = read_training(settings, **changes), local_path(out)
    processes()
    # The variate attention has no gradient in a batch without a joint example.
    ddp = DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False)
    accelerator = Accelerator(mixed_precision="no", kwargs_handlers=[ddp])
    _check(accelerator, settings, out)
    with accelerator.local_main_process_first():
        rows = open_rows(settings, out / _CACHE)
        model = _initial_model(settings, rows).to(accelerator.device)
        plan = {**settings.asked(), **model.config.settings(), "data": rows.digest[:12]}
        plan["starting_weights"] = model.digest()[:12] if settings.init_from else None
        dtype = compute_dtype(settings.precision, accelerator.device)
        state = State(plan, model, build_optimisers(model, settings, dtype), [])
        if (out / CHECKPOINT).exists():
            state.load(out / CHECKPOINT)
            log.info("Found a checkpoint at step %s of %s", f"{len(state.losses):,}", f"{settings.steps:,}")
        if isinstance(rows, StoredRows) and len(state.losses) < settings.steps:
            rows.unpack()

    if len(state.losses) < settings.steps:
        batches = Batches(rows, model.config, settings, accelerator.process_index, accelerator.num_processes)
        _take_steps(accelerator, state, batches, dtype, out / CHECKPOINT)
    accelerator.free_memory()
    model.train(False)
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        model.save_pretrained(out / "forecaster")
        with staged(out / "losses.csv") as draft:
            _history(state.losses, settings).to_csv(draft, index=False)
        for scratch in (out / _CACHE, *out.glob(".partial-*")):  # a killed save leaves its draft
            shutil.rmtree(scratch, ignore_errors=True)
    return Trained(model, state.losses)


def read_training(settings: Training | Mapping[str, Any] | str | Path, **changes: Any) -> Training:
    where = str(settings) if isinstance(settings, str | Path) else "training"
    fields = read_preset("training", settings) if isinstance(settings, str | Path) else dict(settings)
    if changes.keys() & {"corpus", "recipe"}:
        changes = {"corpus": None, "recipe": None, **changes}
    return validate(Training, {**validate(dict[str, Any], fields, where), **changes}, where)


def model_settings(settings: Training) -> dict[str, Any]:
    model = read_preset("models", settings.model) if isinstance(settings.model, str) else settings.model
    return validate(dict[str, Any], model, "model")


def _take_steps(accelerator: Accelerator, state: State, batches: Batches, dtype: torch.dtype, checkpoint: Path) -> None:
    settings, first, device = batches.settings, len(state.losses), accelerator.device
    parts = settings.accumulation_steps
    # The batches are split by rank already, so the loader is not prepared. Its generator spares the global one.
    indices = range(first * parts, len(batches))
    loader = iter(DataLoader(batches, None, sampler=indices, num_workers=settings.workers, generator=torch.Generator()))
    model = accelerator.prepare_model(state.model.train())
    steps, saved, waited, began = range(first, settings.steps), first, 0.0, time.perf_counter()
    for step in track(steps, "Training") if accelerator.is_main_process else steps:
        shown = torch.zeros((), device=device)
        for part in range(parts):
            asked = time.perf_counter()
            batch = send_to_device(next(loader), device)
            waited += time.perf_counter() - asked
            with accelerator.no_sync(model) if part < parts - 1 else nullcontext():
                with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
                    quantiles = model(batch.inputs)
                objective, loss = quantile_loss(quantiles, batch)
                accelerator.backward(objective / parts)
            shown += loss / parts
        # Both figures are the same on every rank, so all stop together.
        shown, norm = accelerator.reduce(shown, "mean"), torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        if not (shown + norm).isfinite():
            raise _diverged(step + 1, saved)
        # Saving before the update keeps only weights that have just given a finite loss.
        if step > first and step % settings.checkpoint_every == 0:
            saved = step
            if accelerator.is_main_process:
                state.save(checkpoint)
        for optimiser in state.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * schedule(step, settings.steps)
            optimiser.step()
            optimiser.zero_grad()
        state.losses.append(shown.item())
    if not all(parameter.isfinite().all() for parameter in model.parameters()):
        raise _diverged(settings.steps, saved)
    if accelerator.is_main_process:
        state.save(checkpoint)
    seconds = time.perf_counter() - began
    log.info(f"Trained {len(steps):,} steps in {seconds:.0f} s, {waited / seconds:.0%} of it waiting for batches")


def _diverged(step: int, saved: int) -> InputError:
    kept = f"The checkpoint of step {saved:,} is intact." if saved else "No checkpoint had been written."
    return InputError(f"Training stopped at step {step:,}: the loss is not finite. {kept} Try a lower learning rate.")


def _check(accelerator: Accelerator, settings: Training, out: Path) -> None:
    if accelerator.distributed_type not in _UNSHARDED:
        raise InputError(f"{accelerator.distributed_type.value} is not supported: Muon needs whole matrices. Use DDP.")
    if settings.global_batch_size % (pieces := accelerator.num_processes * settings.accumulation_steps):
        raise InputError(
            f"global_batch_size ({settings.global_batch_size}) must be a multiple of the number of processes times "
            f"accumulation_steps ({pieces})."
        )
    ours = (out / CHECKPOINT).exists() or (out / RUN_RECORD).exists()
    if out.is_file() or (not ours and any(out.glob("[!.]*"))):
        raise InputError(f"{out} holds something other than a training run. Choose a new or empty folder.")
    Forecaster.check_destination(out / "forecaster")


def _initial_model(settings: Training, rows: Rows) -> Forecaster:
    if settings.init_from:
        model = Forecaster.from_pretrained(settings.init_from)
    else:
        # Patches that training cannot reach would keep their random weights, so the model does without them.
        longest = max(source["length"][1] for source in rows.recipe["sources"])
        wanted = Forecaster.config_class(**model_settings(settings)).settings()
        for name, limit in {"context_length": longest - longest // 8, "horizon_length": max(longest // 2, 1)}.items():
            if wanted[name] > limit:
                log.info("Rows have at most %d steps, so the model's %s is %d", longest, name, limit)
                wanted[name] = limit
        with seeded(settings.seed):
            model = Forecaster(**wanted)
    model.provenance = Provenance.merge([model.provenance, rows.provenance])
    return model


def _history(losses: list[float], settings: Training) -> pd.DataFrame:
    rates = [settings.learning_rate * schedule(step, settings.steps) for step in range(len(losses))]
    return pd.DataFrame({"step": range(1, len(losses) + 1), "loss": losses, "learning_rate": rates})

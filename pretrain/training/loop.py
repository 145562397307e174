"""The training loop."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, DistributedType
from accelerate.utils import send_to_device

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import local_path, require_empty, staged
from tsfoundry.hub.hardware import compute_dtype
from tsfoundry.hub.progress import log, track
from tsfoundry.hub.provenance import Provenance
from tsfoundry.hub.randomness import seeded

from ..forecaster.model import Forecaster
from ..launch import processes
from ..references import RUN_RECORD
from .batches import Batch, Batches, quantile_loss
from .checkpoints import CHECKPOINT, State
from .loading import loaded
from .monitor import Monitor, check_trackers, learning_rate
from .optimisers import build_optimisers, schedule
from .rows import Rows, StoredRows, longest_row, open_rows
from .settings import Training, model_for_rows, read_training
from .sharding import is_sharded, shard_if_launched_so, whole, whole_model

_CACHE = ".rows"
_SUPPORTED = (DistributedType.NO, DistributedType.MULTI_CPU, DistributedType.MULTI_GPU, DistributedType.FSDP)


@dataclass(frozen=True)
class Trained:
    model: Forecaster
    history: pd.DataFrame  # as in losses.csv

    @property
    def losses(self) -> list[float]:
        """The pinball loss at each step, in units of the context's standard deviation."""
        return list(self.history.loss)


def train_forecaster(settings: Training | Mapping[str, Any] | str | Path, out: str | Path, **changes: Any) -> Trained:
    """Train, leaving `forecaster/`, `losses.csv` and a checkpoint in `out`. The same call again resumes.

    `settings` is a preset, a YAML file or the fields of `Training`, and `changes` replace fields.
    """
    settings, out = read_training(settings, **changes), local_path(out)
    processes()
    check_trackers(settings.trackers)
    ddp = DistributedDataParallelKwargs(broadcast_buffers=False)
    trackers = settings.trackers or None
    accelerator = Accelerator(mixed_precision="no", kwargs_handlers=[ddp], log_with=trackers, project_dir=out)
    _check(accelerator, settings, out)
    with accelerator.local_main_process_first():
        rows, monitor = open_rows(settings, out / _CACHE), Monitor(accelerator, settings)
        model = _initial_model(settings, rows).to(accelerator.device)
    plan = {**settings.asked(), **model.config.settings(), "data": rows.digest[:12]}
    plan["starting_weights"] = model.digest()[:12] if settings.init_from else None
    dtype = compute_dtype(settings.precision, accelerator.device)
    shard_if_launched_so(model)
    state = State(plan, model, build_optimisers(model, settings, dtype))
    if (out / CHECKPOINT).exists():
        state.load(out / CHECKPOINT)
        log.info("Found a checkpoint at step %s of %s", f"{len(state.losses):,}", f"{settings.steps:,}")

    if len(state.losses) < settings.steps:
        if isinstance(rows, StoredRows):
            with accelerator.local_main_process_first():
                rows.unpack()
        batches = Batches(rows, model.config, settings, accelerator.process_index, accelerator.num_processes)
        with loaded(batches, len(state.losses) * settings.accumulation_steps, accelerator.device) as loader:
            _take_steps(accelerator, settings, state, loader, monitor, dtype, out / CHECKPOINT)
    accelerator.free_memory()
    model = whole_model(model)
    model.train(False)
    accelerator.wait_for_everyone()
    trained = Trained(model, _history(state, settings))
    if accelerator.is_main_process:
        model.save_pretrained(out / "forecaster")
        with staged(out / "losses.csv") as draft:
            trained.history.to_csv(draft, index=False)
        for scratch in (out / _CACHE, *out.glob(".partial-*")):  # a killed save leaves its draft
            shutil.rmtree(scratch, ignore_errors=True)
    return trained


def _take_steps(
    accelerator: Accelerator,
    settings: Training,
    state: State,
    loader: Iterator[Batch],
    monitor: Monitor,
    dtype: torch.dtype,
    checkpoint: Path,
) -> None:
    first, parts, device = len(state.losses), settings.accumulation_steps, accelerator.device
    sharded, network = is_sharded(state.model), state.model.train().network
    model = network if sharded else accelerator.prepare_model(network)
    forward = torch.compile(model, dynamic=True) if settings.compile else model
    if settings.trackers and not first:  # they write to the folder, which must be known for this run's by then
        state.save(checkpoint, accelerator.is_main_process)
    monitor.start(state)
    steps, saved, waited, began = range(first, settings.steps), first, 0.0, time.perf_counter()
    for step in track(steps, "Training") if accelerator.is_main_process else steps:
        shown = torch.zeros((), device=device)
        for part in range(parts):
            asked = time.perf_counter()
            batch = send_to_device(next(loader), device)
            waited += time.perf_counter() - asked
            with accelerator.no_sync(model) if part < parts - 1 and not sharded else nullcontext():
                with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
                    quantiles = forward(batch.inputs)
                objective, loss = quantile_loss(quantiles, batch)
                accelerator.backward(objective / parts)
            shown += loss / parts
        # Both figures are the same on every rank, so all stop together.
        shown, norm = accelerator.reduce(shown, "mean"), torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        if not (shown + whole(norm)).isfinite():
            raise _diverged(step + 1, saved)
        # Saving before the update keeps only weights that have just given a finite loss.
        if step > first and step % settings.checkpoint_every == 0:
            saved = step
            state.save(checkpoint, accelerator.is_main_process)
        for optimiser in state.optimisers:
            for group in optimiser.param_groups:
                group["lr"] = optimiser.defaults["lr"] * schedule(step, settings.steps)
            optimiser.step()
            optimiser.zero_grad()
        state.losses.append(shown.item())
        monitor.after_step(state)
    if not all(whole(parameter).isfinite().all() for parameter in network.parameters()):
        raise _diverged(settings.steps, saved)
    state.save(checkpoint, accelerator.is_main_process)
    monitor.finish()
    seconds = time.perf_counter() - began
    log.info(f"Trained {len(steps):,} steps in {seconds:.0f} s, {waited / seconds:.0%} of it waiting for batches")


def _diverged(step: int, saved: int) -> InputError:
    kept = f"The checkpoint of step {saved:,} is intact." if saved else "No checkpoint had been written."
    advice = "Try a lower learning rate, in a new folder."
    return InputError(f"Training stopped at step {step:,}: the loss is not finite. {kept} {advice}")


def _check(accelerator: Accelerator, settings: Training, out: Path) -> None:
    if accelerator.distributed_type not in _SUPPORTED:
        raise InputError(f"{accelerator.distributed_type.value} is not supported. Launch with DDP or FSDP.")
    if settings.global_batch_size % (pieces := accelerator.num_processes * settings.accumulation_steps):
        raise InputError(
            f"global_batch_size ({settings.global_batch_size}) must be a multiple of the number of processes times "
            f"accumulation_steps ({pieces})."
        )
    if not ((out / CHECKPOINT).exists() or (out / RUN_RECORD).exists()):
        require_empty(out, "a training run")
    Forecaster.check_destination(out / "forecaster")


def _initial_model(settings: Training, rows: Rows) -> Forecaster:
    if settings.init_from:
        model = Forecaster.from_pretrained(settings.init_from)
    else:
        wanted = model_for_rows(settings, longest_row(rows.recipe))
        with seeded(settings.seed):
            model = Forecaster(**wanted)
    model.provenance = Provenance.merge([model.provenance, rows.provenance])
    return model


def _history(state: State, settings: Training) -> pd.DataFrame:
    history = pd.DataFrame({"step": range(1, len(state.losses) + 1), "loss": state.losses})
    history["learning_rate"] = [learning_rate(step, settings) for step in history.step]
    return history.merge(pd.DataFrame(state.validations), how="left") if state.validations else history

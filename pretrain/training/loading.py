"""Making batches in other processes while the model trains."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import joblib
import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_unflatten
from torch.utils.data import DataLoader

from tsfoundry.hub.hardware import START_METHOD

from .batches import Batch, Batches

MAX_WORKERS = 14
_ALIGNMENT = 64  # bytes

Packed = tuple[Tensor, list[tuple[int, int, torch.dtype, tuple[int, ...]]]]


@contextmanager
def loaded(batches: Batches, first: int, device: torch.device) -> Iterator[Iterator[Batch]]:
    """The batches from index `first` on. On a CPU, the model gives up a thread for each worker meanwhile."""
    threads, workers = torch.get_num_threads(), batches.settings.workers
    if workers is None:
        workers = _spare_cores(device)
    # The first batch is made here, so that workers inherit the compiled features and the mapped rows.
    head, rest = batches[first], range(first + 1, len(batches))
    if not workers:
        yield chain([head], map(batches.__getitem__, rest))
        return
    # Batches are split by rank already, so Accelerate does not prepare the loader. Its generator spares the global one.
    loader: DataLoader[Any] = DataLoader(
        batches,
        None,
        sampler=rest,
        num_workers=workers,
        collate_fn=_pack,
        multiprocessing_context=START_METHOD,
        prefetch_factor=8,
        generator=torch.Generator(),
    )
    torch.set_num_threads(max(threads - workers, 1) if device.type == "cpu" else threads)
    try:
        yield chain([head], (_unpack(packed, head, device) for packed in iter(loader)))
    finally:
        torch.set_num_threads(threads)


def _spare_cores(device: torch.device) -> int:
    # A spawned worker imports the caller's script again, which few scripts expect.
    if START_METHOD != "fork" or multiprocessing.current_process().daemon:
        return 0
    if device.type == "cpu":
        return min(torch.get_num_threads() // 2, MAX_WORKERS)
    return max(min(int(joblib.cpu_count()) // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1, MAX_WORKERS), 0)


def _pack(batch: Any) -> Packed:
    """One buffer, because each tensor that crosses between processes costs a socket connection."""
    leaves, layout, size = tree_flatten(batch)[0], [], 0
    for leaf in leaves:
        layout.append((size, size + leaf.nbytes, leaf.dtype, tuple(leaf.shape)))
        size += -(-leaf.nbytes // _ALIGNMENT) * _ALIGNMENT
    buffer = np.empty(size, np.uint8)
    for leaf, (start, stop, _, _) in zip(leaves, layout, strict=True):
        buffer[start:stop] = leaf.numpy().ravel().view(np.uint8)
    return torch.from_numpy(buffer), layout


def _unpack(packed: Packed, like: Batch, device: torch.device) -> Batch:
    buffer, layout = packed[0].to(device), packed[1]
    leaves = [buffer[start:stop].view(dtype).view(shape) for start, stop, dtype, shape in layout]
    batch: Batch = tree_unflatten(leaves, tree_flatten(like)[1])
    return batch

"""Where shards are built: in local processes, on the ranks of `accelerate launch`, or on a Dask cluster."""

import gc
import hashlib
import multiprocessing
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import filelock
import joblib
import torch
import torch.distributed as dist

from tsfoundry.hub.errors import InputError, require_extra
from tsfoundry.hub.hardware import START_METHOD
from tsfoundry.hub.progress import log, track

from ..manifest import Shard
from .shards import Job, build_shard


class Runner:
    """Builds every shard in this process."""

    device: torch.device | None = None  # where generators are moved to

    def once[T](self, step: Callable[[], T]) -> T:
        """Run a step of the build in one process, and give its result to all."""
        return step()

    def shards(self, job: Job) -> Iterator[Shard]:
        """Every shard, in any order."""
        return (build_shard(job, index) for index in range(job.num_shards))


class Processes(Runner):
    def __init__(self, workers: int) -> None:
        self.workers = workers

    def shards(self, job: Job) -> Iterator[Shard]:
        workers = min(self.workers, job.num_shards)
        # Neither a GPU's context nor fsspec's in-memory files reach a child process.
        if workers == 1 or job.mixture.device != "cpu" or job.store.fs.protocol == "memory":
            yield from super().shards(job)
            return
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context(START_METHOD), _adopt, (job,))
        try:
            for future in as_completed([pool.submit(_build_adopted, index) for index in range(job.num_shards)]):
                yield future.result()
        except BrokenProcessPool:
            raise OSError("A worker was killed, perhaps for memory. Rerun; finished shards are kept.") from None
        finally:
            pool.shutdown(cancel_futures=True)


_job: Job


def _adopt(job: Job) -> None:
    global _job
    _job = job
    gc.freeze()  # or a collection would touch, and so copy, every page shared with the parent
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _build_adopted(index: int) -> Shard:
    return build_shard(_job, index)


class Ranks(Runner):
    """Every rank makes the same call, and builds every n-th shard."""

    def __init__(self, group: Any) -> None:
        self.group = group
        if torch.cuda.is_available() and os.environ.get("ACCELERATE_USE_CPU", "").lower() != "true":
            self.device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())

    def _gather(self, step: Callable[[], Any]) -> list[Any]:
        """Each rank's result. One rank's refusal is raised on all, so that none is left waiting."""
        try:
            outcome = step()
        except (InputError, OSError) as error:
            outcome = error
        outcomes: list[Any] = [None] * dist.get_world_size()
        dist.all_gather_object(outcomes, outcome, self.group)
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome
        return outcomes

    def once[T](self, step: Callable[[], T]) -> T:
        result: T = self._gather(step if dist.get_rank() == 0 else lambda: None)[0]
        return result

    def shards(self, job: Job) -> Iterator[Shard]:
        if len(set(self._gather(lambda: (job.mixture.seed, repr(job.mixture.describe()))))) > 1:
            raise InputError("The ranks have different recipes or seeds. Give each the same.")
        mine = range(dist.get_rank(), job.num_shards, dist.get_world_size())
        steps = track(mine, "Building this rank's shards") if dist.get_rank() == 0 else mine
        for built in self._gather(lambda: [build_shard(job, index) for index in steps]):
            yield from built


class Cluster(Runner):
    def __init__(self, client: Any) -> None:
        self.client = client

    def shards(self, job: Job) -> Iterator[Shard]:
        import distributed
        from dask.delayed import delayed

        # As a task, and not scattered data, the job outlives the workers that hold it.
        shared = delayed(job, traverse=False)
        futures = self.client.compute([delayed(build_shard)(shared, index) for index in range(job.num_shards)])
        try:
            for future in distributed.as_completed(futures, loop=self.client.loop):
                yield future.result()
        finally:
            self.client.cancel(futures)


@contextmanager
def choose_runner(location: str, workers: int | None, ranks: bool, scheduler: str | None) -> Iterator[Runner]:
    if (workers is not None) + ranks + (scheduler is not None) > 1:
        raise InputError("Give only one of workers, ranks and scheduler.")
    if ranks and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        with _joined_ranks() as group:
            yield Ranks(group)
    elif scheduler is not None:
        require_extra("distributed", "dask")
        import distributed

        try:
            client = distributed.Client(scheduler, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
        with client, _sole_builder(location):
            if not client.nthreads():
                log.warning("Waiting for a worker to join %s", scheduler)
            yield Cluster(client)
    else:
        with _sole_builder(location):
            yield Processes(workers or joblib.cpu_count())


@contextmanager
def _joined_ranks() -> Iterator[Any]:
    patience = timedelta(days=7)  # a rank that resumes with its shards done waits for all the others' work
    joined = dist.is_initialized()
    if not joined:
        dist.init_process_group("gloo")
    group = dist.new_group(backend="gloo", timeout=patience)
    try:
        yield group
        dist.barrier(group)
    finally:
        dist.destroy_process_group(group if joined else None)


@contextmanager
def _sole_builder(location: str) -> Iterator[None]:
    """Builds of one folder on one machine take turns. The lock ends with its process, so it is never stale."""
    name = hashlib.sha256(f"{Path.home()} {location}".encode()).hexdigest()[:16]
    lock = filelock.FileLock(Path(tempfile.gettempdir(), f"tsfoundry-{name}.lock"))
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.warning("Waiting for another build of %s", location)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()

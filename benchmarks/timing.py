"""How every benchmark takes its times."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

TSFOUNDRY = Path(sys.executable).with_name("tsfoundry")


def timed(call, *arguments):
    """The call's result, and its seconds."""
    started = time.perf_counter()
    return call(*arguments), time.perf_counter() - started


def best_seconds(call, repeats=3):
    """After one call that warms up."""
    call()
    return min(timed(call)[1] for _ in range(repeats))


def command(*arguments):
    """The seconds of a command, start-up included, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    said = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(said.strip().rpartition("\n")[2])
    return time.perf_counter() - started, usage.ru_maxrss / 1e3


@contextmanager
def one_core():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield
    torch.set_num_threads(threads)

"""The speed of training and forecasting on one GPU, for each size of model.

python benchmarks/gpu.py [small base large]
"""

import sys
import tempfile
import time
from functools import partial

import torch
from accelerate.tracking import GeneralTracker
from timing import best_seconds

from tsfoundry.corpus import Structural, build_corpus
from tsfoundry.pretrain import train_forecaster
from tsfoundry.pretrain.training.settings import read_training

STEPS, TIMED = 300, 150  # the workers have a queue of 112 batches ready by the time the first steps are over


class Clock(GeneralTracker):
    name, requires_logging_directory, tracker = "clock", False, None

    def __init__(self):
        self.times = []

    def log(self, values, step):
        self.times.append(time.perf_counter())


def measure(model, corpus, out):
    clock = Clock()
    torch.cuda.reset_peak_memory_stats()
    trained = train_forecaster("gpu", out, model=model, corpus=corpus, steps=STEPS, trackers=[clock]).model
    step, memory = (clock.times[-1] - clock.times[-1 - TIMED]) / TIMED, torch.cuda.max_memory_allocated()
    print(f"{model}: {1000 * step:.0f} ms a step, {memory / 1e9:.1f} GB", flush=True)
    for device in ("cuda", "cpu"):
        for count in (1, 256):
            contexts = Structural().sample(count, 2048, seed=0).target[:, 0]
            seconds = best_seconds(partial(trained.to(device).predict_quantiles, contexts, 48), repeats=2)
            print(f"  {device}, {count} series of 2,048, 48 ahead: {count / seconds:,.0f} a second", flush=True)


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "and", torch.get_num_threads(), "threads")
    with tempfile.TemporaryDirectory() as folder:
        build_corpus(read_training("gpu").recipe, f"{folder}/corpus", num_series=8192)
        for name in sys.argv[1:] or ["small", "base", "large"]:
            measure(name, f"{folder}/corpus", f"{folder}/{name}")

"""The speed of each size of forecaster and of UniFlow on one GPU.

python benchmarks/gpu.py [small base large paper-24 ...]
"""

import sys
import tempfile
import time
from functools import partial
from unittest.mock import patch

import torch
from accelerate.tracking import GeneralTracker
from timing import best_seconds, timed

from tsfoundry.corpus import Structural, UniFlow, build_corpus
from tsfoundry.corpus.generators.optimise import optimise
from tsfoundry.corpus.generators.uniflow import training
from tsfoundry.hub.settings import presets
from tsfoundry.pretrain import train_forecaster
from tsfoundry.pretrain.training.settings import read_training

STEPS, TIMED = 300, 150  # the workers have a queue of 112 batches ready by the time the first steps are over


class Clock(GeneralTracker):
    name, requires_logging_directory, tracker = "clock", False, None

    def __init__(self):
        self.times = []

    def log(self, values, step):
        self.times.append(time.perf_counter())


def forecaster(model, corpus, out):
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


def uniflow(preset):
    stages = []

    def stage(module, loss, steps, *arguments, **options):
        optimise(module, loss, 5, *arguments, **options)  # warms up
        seconds = timed(partial(optimise, module, loss, TIMED, *arguments, **options))[1]
        stages.append(f"{1000 * seconds / TIMED:.0f}")

    with patch.object(training, "optimise", stage):
        model = UniFlow.fit(Structural(num_variates=7).sample(1, 6000).target, preset=preset, max_steps=5).cuda()
    seconds = best_seconds(partial(model.sample, 1024, model.config.window), repeats=1)
    print(f"{preset}, {model.num_parameters() / 1e6:.1f}M: {' and '.join(stages)} ms a step of the tokenizer and flow")
    print(f"  {1024 * 7 * model.config.window / seconds:,.0f} values a second", flush=True)


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "and", torch.get_num_threads(), "threads")
    with tempfile.TemporaryDirectory() as folder:
        build_corpus(read_training("gpu").recipe, f"{folder}/corpus", num_series=8192)
        for name in sys.argv[1:] or ["small", "base", "large", *presets("uniflow")]:
            if name in presets("uniflow"):
                uniflow(name)
            else:
                forecaster(name, f"{folder}/corpus", f"{folder}/{name}")

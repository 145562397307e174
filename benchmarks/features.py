"""Time every feature, through Python and through the command, with peak memory. It needs Linux.

    python benchmarks/features.py [--features read fit ...] [--inputs usual wide ...] [--interfaces python]

Each Python call has a process of its own, and is timed after the same call on a small input. A command's time includes
its start. The data is made here, by none of the generators. What a feature needs from another is made untimed.
"""

import argparse
import logging
import multiprocessing
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from timing import TSFOUNDRY, command, timed

from tsfoundry.corpus import AutoGenerator, ReGeN, TimeGAN, UniFlow, build_corpus, read_series, stream, write_report
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.progress import log
from tsfoundry.pretrain import Forecaster, evaluate_models, train_forecaster

# Series, variates and steps.
INPUTS = {
    "short": (1, 1, 32),
    "usual": (20, 5, 2000),
    "10× series": (200, 5, 2000),
    "10× steps": (20, 5, 20_000),
    "long": (1, 1, 65_536),
    "many": (100_000, 1, 32),
    "wide": (1, 500, 2000),
}
WARM_UP = (2, 2, 400)
STEPS = 50  # of any training whose cost is the same at each step
HORIZON = 8


@dataclass(frozen=True)
class Input:
    """A shape, and the files that features leave for each other."""

    shape: tuple[int, int, int]
    root: Path

    def kept(self, name, make):
        path = self.root / f"{self.shape}-{name}"
        if not path.exists():
            make(path)
        return path

    def values(self):
        rng, (series, variates, steps) = np.random.default_rng(7), self.shape
        cycle = np.sin(2 * np.pi * np.arange(steps) / 24 + rng.uniform(0, 6, (series, variates, 1))) ** 3
        drift = rng.normal(0, 0.02, self.shape).cumsum(-1)
        return (
            rng.uniform(5, 500, (series, variates, 1)) * (4 + cycle + drift + rng.normal(0, 0.2, self.shape))
        ).round(2)

    def file(self):
        def write(path):
            series, step = np.divmod(np.arange(self.shape[0] * self.shape[2]), self.shape[2])
            columns = {f"meter_{index}": each.ravel() for index, each in enumerate(self.values().swapaxes(0, 1))}
            times = np.datetime64("2015-03-02T00:00:00") + 3600 * step
            pyarrow.csv.write_csv(pa.table({"item_id": series, "timestamp": times, **columns}), path)

        return self.kept("data.csv", write)

    def generator(self):
        return self.kept("regen", lambda path: ReGeN.fit(self.file()).save_pretrained(path))

    def corpus(self):
        return self.kept("corpus", lambda path: build_corpus(self.generator(), path, **self.size))

    def forecaster(self):
        return self.kept("run", lambda path: train_forecaster("quickstart", path, steps=2)) / "forecaster"

    def out(self, name="out"):
        return Path(mkdtemp(dir=self.root), name)

    @property
    def size(self):
        return {"num_series": self.shape[0], "length": self.shape[2]}

    @property
    def size_options(self):
        return "--num-series", self.shape[0], "--length", self.shape[2]


def streamed(generator, num_series, length):
    return sum(1 for _ in islice(stream(generator, length=length), num_series))


# Each prepares a call, given an `Input`.
CALLS = {
    "read": lambda x: partial(read_series, x.file()),
    "fit": lambda x: partial(ReGeN.fit, read_series(x.file())),
    "fit uniflow": lambda x: partial(UniFlow.fit, read_series(x.file()), max_steps=STEPS),
    "fit timegan": lambda x: partial(TimeGAN.fit, read_series(x.file()), max_steps=STEPS),
    "save": lambda x: partial(ReGeN.from_pretrained(x.generator()).save_pretrained, x.out()),
    "load": lambda x: partial(AutoGenerator.from_pretrained, x.generator()),
    "sample": lambda x: partial(ReGeN.from_pretrained(x.generator()).sample, **x.size),
    "build": lambda x: partial(build_corpus, x.generator(), x.out(), **x.size),
    "stream": lambda x: partial(streamed, x.generator(), **x.size),
    "report": lambda x: partial(write_report, ReGeN.from_pretrained(x.generator()), x.file(), x.out("report.html")),
    "train": lambda x: partial(train_forecaster, "quickstart", x.out(), corpus=x.corpus(), steps=STEPS),
    "predict": lambda x: partial(Forecaster.from_pretrained(x.forecaster()).predict_quantiles, x.values(), HORIZON),
    "evaluate": lambda x: partial(evaluate_models, x.forecaster(), x.file(), prediction_length=HORIZON, windows=1),
}
BRIEFLY = "--set", f"max_steps={STEPS}"
COMMANDS = {
    "fit": lambda x: (TSFOUNDRY, "fit", "regen", x.file(), "--out", x.out()),
    "fit uniflow": lambda x: (TSFOUNDRY, "fit", "uniflow", x.file(), "--out", x.out(), *BRIEFLY),
    "fit timegan": lambda x: (TSFOUNDRY, "fit", "timegan", x.file(), "--out", x.out(), *BRIEFLY),
    "sample": lambda x: (TSFOUNDRY, "sample", x.generator(), "--out", x.out("sample.csv"), *x.size_options),
    "build": lambda x: (TSFOUNDRY, "build", x.generator(), "--out", x.out(), *x.size_options),
    "report": lambda x: (TSFOUNDRY, "report", x.generator(), x.file(), "--out", x.out("report.html")),
    "train": lambda x: (
        *(sys.executable, "-m", "tsfoundry.pretrain.train", "quickstart"),
        *("--corpus", x.corpus(), "--out", x.out(), "--steps", STEPS),
    ),
    "predict": lambda x: (
        *(TSFOUNDRY, "forecast", x.forecaster(), x.file(), "--out", x.out("forecast.csv")),
        *("--prediction-length", HORIZON, "--joint"),
    ),
    "evaluate": lambda x: (
        *(TSFOUNDRY, "evaluate", x.forecaster(), "--suite", x.file(), "--out", x.out()),
        *("--prediction-length", HORIZON, "--windows", 1),
    ),
}


def apart(function, *arguments):
    """In a fork, so that this process never computes and each peak is the call's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()


def prepare(feature, data):
    CALLS[feature](Input(WARM_UP, data.root))
    CALLS[feature](data)
    return COMMANDS[feature](data) if feature in COMMANDS else None


def call(feature, data):
    CALLS[feature](Input(WARM_UP, data.root))()
    seconds = timed(CALLS[feature](data))[1]
    peaks = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return seconds, max(peaks) / 1e3


def measure(feature, data, interface):
    try:
        arguments = apart(prepare, feature, data)
        seconds, megabytes = apart(call, feature, data) if interface == "python" else command(*arguments)
    except (InputError, RuntimeError) as error:
        print(error, file=sys.stderr)
        return "refused"
    return f"{seconds:.{2 if seconds < 1 else 1}f} s, {megabytes / 1e3:.1f} GB"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, choices in {"features": CALLS, "inputs": INPUTS, "interfaces": ["python", "command"]}.items():
        parser.add_argument(f"--{name}", nargs="+", choices=list(choices), default=list(choices))
    asked, cells = parser.parse_args(), {}
    log.setLevel(logging.ERROR)
    for name, arguments in {"--help": ["--help"], "a usage error": ["fit", "--no-such-option"]}.items():
        print(f"{name}: {min(timed(answer, arguments)[1] for _ in range(5)):.2f} s")
    with TemporaryDirectory() as root:
        for interface, feature, name in product(asked.interfaces, asked.features, asked.inputs):
            if interface == "python" or feature in COMMANDS:
                cell = measure(feature, Input(INPUTS[name], Path(root)), interface)
                cells.setdefault((interface, feature), {})[name] = cell
                print(f"{interface}, {feature}, {name}: {cell}", file=sys.stderr, flush=True)
    print(pd.DataFrame.from_dict(cells, "index").to_string())


def answer(arguments):
    subprocess.run([TSFOUNDRY, *arguments], capture_output=True)


if __name__ == "__main__":
    main()

"""The standard generation benchmark, with a held-out part that tells generating from copying.

    python benchmarks/generation.py DATA OUT [--sets etth energy] [--rows uniflow copier] [--repeats 5]

DATA holds ETTh1.csv, stock_data.csv and energy_data.csv.gz. Each row is saved under OUT as it finishes and is not run
again; every finished row is printed at the end. Times are the processor seconds of one thread, and a fit's
leaves out whatever it found in OUT/checkpoints, such as the tokenizer of an earlier row.
"""

import argparse
import json
import time
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from tsfoundry.corpus import ReGeN, TimeGAN, UniFlow, read_series
from tsfoundry.corpus.arrays import standardise
from tsfoundry.corpus.generators.uniflow.config import UniFlowConfig
from tsfoundry.corpus.generators.windowed import CHECK, TRAINING, Split
from tsfoundry.corpus.quality import scores
from tsfoundry.corpus.quality.windows import Windows, nearest_distances

FILES = {"stock": "stock_data.csv", "etth": "ETTh1.csv", "energy": "energy_data.csv.gz"}
SETS = ["sine", "stock", "etth", "energy", "etth-64", "etth-256"]
EMBEDDED_STEPS = 120_000  # Context-FID embeds this many steps' worth of windows from each side

KINDS = {"uniflow": UniFlow, "regen": ReGeN, "timegan": TimeGAN}
FINE, COARSE = UniFlowConfig().branches
MAIN = {"uniflow": {}, "uniflow-paper-bandwidth": {"bandwidth": 0.005}, "copier": {}, "regen": {}, "timegan": {}}
ABLATIONS = {
    "uniflow-20-steps-fp32": {},  # the default's weights
    "uniflow-no-detail": {"detail": False},
    "uniflow-gaussian-source": {"source": "gaussian"},
    "uniflow-one-scale": {"branches": [FINE | {"weight": 1}]},
    "uniflow-dilation-only": {"branches": [FINE, COARSE | {"patch": FINE["patch"]}]},
    "uniflow-fine-ids": {"ids_from": 0},
}
# DS, PS and Context-FID as printed by Feng et al. (arXiv 2611.04825).
PUBLISHED = {
    "TimeGAN": [(0.011, 0.093, 0.101), (0.102, 0.038, 0.103), (0.114, 0.124, 0.3), (0.236, 0.273, 0.767)],
    "Diffusion-TS": [(0.006, 0.093, 0.006), (0.067, 0.036, 0.147), (0.061, 0.119, 0.116), (0.122, 0.25, 0.089)],
    "UniFlow": [(0.003, 0.092, 0.0004), (0.005, 0.036, 0.001), (0.003, 0.118, 0.001), (0.003, 0.249, 0.001)],
}
PUBLISHED["Diffusion-TS"] += [(0.106,), (0.06,)]
PUBLISHED["UniFlow"] += [(0.003,), (0.005,)]


def load(data, name):
    """(series, variate, time)."""
    if name == "sine":
        frequency, phase = np.random.default_rng(0).uniform(0, 0.1, (2, 10_000, 5, 1))
        return np.float32((np.sin(frequency * np.arange(24) + phase) + 1) / 2)
    return pd.read_csv(data / FILES[name]).select_dtypes("number").to_numpy(np.float32).T[None]


def timed(call):
    started = time.process_time()
    return call(), time.process_time() - started


class Task:
    """Scores are against every window of the file. Distances are to UniFlow's training part of it."""

    def __init__(self, name, data, out):
        source, _, window = name.partition("-")
        self.name, self.out, self.window, self.series = name, out, int(window or 24), load(data, source)
        self.real = Windows(list(self.series), self.window).spread_out(10**9)
        self.split = Split.of(read_series(self.series), self.window)

    def part(self, part):
        return self.split.target.T[self.split.starts[part][:, None] + np.arange(self.window)].mT

    def distance(self, windows):
        known = self.split.target[:, self.split.part == TRAINING]
        some = standardise(windows[:: max(1, len(windows) // 2048)], known)
        return np.median(nearest_distances(some, self.split.windows(TRAINING)))

    @cached_property
    def embed(self):
        encode = scores.context_embedding(scores.unit_scale(self.real))
        count = max(2000, EMBEDDED_STEPS // self.window)
        return lambda windows: encode(windows[np.random.default_rng(0).permutation(len(windows))[:count]])

    @cached_property
    def embedded(self):
        return self.embed(scores.unit_scale(self.real))

    def fit(self, row):
        kind, settings = row.partition("-")[0], dict((MAIN | ABLATIONS)[row])
        if kind != "regen":  # rows with the same tokenizer, or the same flow, find its finished checkpoint
            settings |= {"window": self.window, "checkpoints": self.out / "checkpoints"}
        if kind == "timegan":
            settings["max_steps"] = 12_000 // self.window
        generator, seconds = timed(lambda: KINDS[kind].fit(self.series, **settings))
        generator.save_pretrained(self.out / "models" / f"{self.name}.{row}")
        return generator, seconds

    def run(self, row, repeats, brief):
        count, result = len(self.real), {"set": self.name, "row": row}
        if row == "copier":
            known = self.part(TRAINING)
            fake = known[np.random.default_rng(0).integers(len(known), size=count)]
        else:
            generator, result["fit s"] = self.fit(row)
            options = {"steps": 20, "precision": "fp32"} if row.endswith("fp32") else {}
            batch, seconds = timed(lambda: generator.sample(count, self.window, seed=1, **options))
            fake, result["k values/s"] = batch.target, batch.target.size / seconds / 1000
        if row.startswith("uniflow"):
            known = set(map(bytes, generator.encode(self.part(TRAINING))))
            for column, windows in (("repeats", fake[:4096]), ("held-out repeats", self.part(CHECK))):
                result[column] = np.mean([bytes(tokens) in known for tokens in generator.encode(windows)])
        result["ratio"] = self.distance(fake) / self.distance(self.part(CHECK))
        real, fake = scores.unit_scale(self.real), scores.unit_scale(fake, self.real)
        discriminative = [scores.discriminative_score(real, fake, seed=seed) for seed in range(repeats)]
        result |= {"DS": np.mean(discriminative), "DS sd": np.std(discriminative), "runs": repeats}
        if not brief:
            result["PS"] = np.mean([scores.predictive_score(real, fake, seed=seed) for seed in range(repeats)])
            result["C-FID"] = scores.frechet_distance(self.embedded, self.embed(fake))
        return result | {"corr": scores.correlational_score(real, fake)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sets", nargs="*", default=SETS, choices=SETS)
    parser.add_argument("--rows", nargs="+", default=list(MAIN), choices=list(MAIN | ABLATIONS))
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--brief", action="store_true", help="leave PS and Context-FID to a later run")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.sets:
        task = Task(name, arguments.data, arguments.out)
        for row in arguments.rows:
            path = arguments.out / f"{name}.{row}.json"
            if not path.exists() or not (arguments.brief or "PS" in json.loads(path.read_text())):
                path.write_text(line := json.dumps(task.run(row, arguments.repeats, arguments.brief), default=float))
                print(line, flush=True)

    rows = [json.loads(path.read_text()) for path in sorted(arguments.out.glob("*.json"))]
    for model, figures in PUBLISHED.items():
        for name, values in zip(SETS, figures, strict=False):
            rows.append(
                dict(zip(("set", "row", "DS", "PS", "C-FID"), (name, f"{model}, published", *values), strict=False))
            )
    print(pd.DataFrame(rows).set_index(["set", "row"]).loc[SETS].round(4).to_string(na_rep=""))


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        main()

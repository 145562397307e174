"""The standard generation benchmark, with a held-out part that tells generating from copying.

    python benchmarks/generation.py fit DATA OUT [--sets etth energy] [--rows uniflow copier]
    python benchmarks/generation.py score DATA OUT [--sets etth energy] [--rows uniflow copier] [--repeats 5]

DATA holds ETTh1.csv, stock_data.csv and energy_data.csv.gz. `fit` fits and samples, and times both, so it needs an idle
machine; `score` does not. Each row is saved under OUT as it finishes and is not run again. A fit's time leaves out
whatever it found in OUT/checkpoints, such as the tokenizer of an earlier row.
"""

import argparse
import json
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from timing import one_core, timed

from tsfoundry.corpus import AutoGenerator, ReGeN, TimeGAN, UniFlow, read_series
from tsfoundry.corpus.arrays import standardise
from tsfoundry.corpus.generators.uniflow.config import UniFlowConfig
from tsfoundry.corpus.generators.windowed import CHECK, TRAINING, Split
from tsfoundry.corpus.quality import scores
from tsfoundry.corpus.quality.windows import Windows, nearest_distances

FILES = {"stock": "stock_data.csv", "etth": "ETTh1.csv", "energy": "energy_data.csv.gz"}
SETS = ["sine", "stock", "etth", "energy", "etth-64", "etth-256"]
SAMPLED_STEPS = 1_200_000  # every window of each set, but for a random 4,687 on each side at length 256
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
ON_GPU = {"uniflow-paper-sizes": {"max_steps": 5000}}  # the paper-* preset of the set's window
ROWS = MAIN | ABLATIONS | ON_GPU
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


def device(row):
    return "cuda" if row in ON_GPU else "cpu"


class Task:
    """Scores are against every window of the file. Distances are to UniFlow's training part of it."""

    def __init__(self, name, data, out):
        source, _, window = name.partition("-")
        self.name, self.out, self.window, self.series = name, out, int(window or 24), load(data, source)
        self.real = Windows(list(self.series), self.window).spread_out(10**9)
        self.split = Split.of(read_series(self.series), self.window)

    def part(self, part):
        return self.split.target.T[self.split.starts[part][:, None] + np.arange(self.window)].mT

    def scaled(self, windows):
        """The protocol scales each file from 0 to 1, and takes Sine as it is made."""
        return windows if self.name == "sine" else scores.unit_scale(windows, self.real)

    def distance(self, windows):
        known = self.split.target[:, self.split.part == TRAINING]
        some = standardise(windows[:: max(1, len(windows) // 2048)], known)
        return np.median(nearest_distances(some, self.split.windows(TRAINING)))

    @cached_property
    def embed(self):
        encode = scores.context_embedding(self.scaled(self.real))
        count = max(2000, EMBEDDED_STEPS // self.window)
        return lambda windows: encode(windows[np.random.default_rng(0).permutation(len(windows))[:count]])

    @cached_property
    def embedded(self):
        return self.embed(self.scaled(self.real))

    def fit(self, row):
        """Leave the row's model and its samples in OUT. The sample is timed on one thread."""
        if row == "copier":
            return {}
        kind, settings = row.partition("-")[0], dict(ROWS[row])
        if kind != "regen":  # rows with the same tokenizer, or the same flow, find its finished checkpoint
            settings |= {"window": self.window, "checkpoints": self.out / "checkpoints"}
        if row in ON_GPU:
            settings["preset"] = f"paper-{self.window}"
        if kind == "timegan":
            settings["max_steps"] = min(500, 24_000 // self.window)
        generator, fitting = timed(lambda: KINDS[kind].fit(self.series, **settings))
        generator.save_pretrained(self.model(row))
        generator.to(device(row))
        options = {"steps": 20, "precision": "fp32"} if row.endswith("fp32") else {}
        count = min(len(self.real), SAMPLED_STEPS // self.window)
        with one_core():
            generator.sample(8, self.window, seed=0, **options)
            batch, sampling = timed(lambda: generator.sample(count, self.window, seed=1, **options))
        np.save(self.out / f"{self.name}.{row}.npy", batch.target)
        return {"fit s": fitting, "k values/s": batch.target.size / sampling / 1000}

    def model(self, row):
        return self.out / "models" / f"{self.name}.{row}"

    def score(self, row, repeats):
        result, rng = {}, np.random.default_rng(0)
        count = min(len(self.real), SAMPLED_STEPS // self.window)
        fake = (
            rng.choice(self.part(TRAINING), count) if row == "copier" else np.load(self.out / f"{self.name}.{row}.npy")
        )
        if row.startswith("uniflow"):
            generator = AutoGenerator.from_pretrained(self.model(row)).to(device(row))
            known = set(map(bytes, generator.encode(self.part(TRAINING))))
            for column, windows in (("repeats", fake[:4096]), ("held-out repeats", self.part(CHECK))):
                result[column] = np.mean([bytes(tokens) in known for tokens in generator.encode(windows)])
        result["ratio"] = self.distance(fake) / self.distance(self.part(CHECK))
        real = self.scaled(self.real[np.sort(rng.permutation(len(self.real))[:count])])
        fake = self.scaled(fake)
        discriminative = [scores.discriminative_score(real, fake, seed=seed) for seed in range(repeats)]
        result |= {"DS": np.mean(discriminative), "DS sd": np.std(discriminative), "runs": repeats}
        result["PS"] = np.mean([scores.predictive_score(real, fake, seed=seed) for seed in range(repeats)])
        result["C-FID"] = scores.frechet_distance(self.embedded, self.embed(fake))
        return result | {"corr": scores.correlational_score(real, fake)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stage", choices=["fit", "score"])
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--sets", nargs="*", default=SETS, choices=SETS)
    parser.add_argument("--rows", nargs="+", default=list(MAIN), choices=list(ROWS))
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.sets:
        task = Task(name, arguments.data, arguments.out)
        for row in arguments.rows:
            path = arguments.out / f"{name}.{row}.json"
            result = json.loads(path.read_text()) if path.exists() else {"set": name, "row": row} | task.fit(row)
            if arguments.stage == "score" and "DS" not in result:
                result |= task.score(row, arguments.repeats)
            path.write_text(line := json.dumps(result, default=float))
            print(line, flush=True)

    rows = [json.loads(path.read_text()) for path in sorted(arguments.out.glob("*.json"))]
    for model, figures in PUBLISHED.items():
        for name, values in zip(SETS, figures, strict=False):
            rows.append(
                dict(zip(("set", "row", "DS", "PS", "C-FID"), (name, f"{model}, published", *values), strict=False))
            )
    print(pd.DataFrame(rows).set_index(["set", "row"]).loc[SETS].round(4).to_string(na_rep=""))


if __name__ == "__main__":
    main()

"""Train on one corpus with some settings changed, and score each model on a suite.

    python benchmarks/forecaster_ablation.py CORPUS SUITE "steps=1000" "steps=1000 model.autoregression_order=0" ...

Each quoted group is one run of the quickstart's training, and gives one line.
"""

import argparse
from tempfile import TemporaryDirectory

import numpy as np
import yaml

from tsfoundry.hub.settings import read_preset
from tsfoundry.pretrain import evaluate_models, summarise, train_forecaster


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("suite")
    parser.add_argument("runs", nargs="+")
    arguments = parser.parse_args()
    for run in arguments.runs:
        changes = {key: yaml.safe_load(value) for key, value in (each.split("=") for each in run.split())}
        model = read_preset("models", changes.pop("model", "tiny"))
        model |= {key.removeprefix("model."): changes.pop(key) for key in list(changes) if key.startswith("model.")}
        with TemporaryDirectory() as out:
            trained = train_forecaster("quickstart", out, **{"corpus": arguments.corpus, "model": model, **changes})
        summary = summarise(evaluate_models({"model": trained.model}, arguments.suite))[0]
        scores = f"CRPS {summary.crps.value:.3f}, MASE {summary.mase.value:.3f}, covers {summary.coverage_80:.0%}"
        print(f"{run}: loss {np.mean(trained.losses[-200:]):.4f}, {scores}", flush=True)


if __name__ == "__main__":
    main()

"""What each stage of ReGeN and its temperature contribute, on real pairs and on a planted nonlinear system.

python benchmarks/regen_ablation.py FOLDER
"""

import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from transfer import PAIRS

from tsfoundry.corpus import ReGeN, assess
from tsfoundry.corpus.arrays import standardise
from tsfoundry.corpus.generators.regen.config import Stage
from tsfoundry.corpus.quality.assessment import sample_like
from tsfoundry.corpus.quality.windows import Windows, coverage
from tsfoundry.pretrain import Transfer

TEMPERATURES = [0.0, 0.5, 1.5, 2.0, 3.0]


def variants(reference):
    whole = ReGeN.fit(reference)
    yield "all stages", whole, 1.0
    for stage in get_args(Stage):
        yield f"without {stage}", ReGeN.fit(reference, without=[stage]), 1.0
    for temperature in TEMPERATURES:
        yield f"temperature {temperature}", whole, temperature


def shapes(windows, rng, count=1000):
    """Random one-variate windows of 96 steps, each standardised, so that siblings compare by shape."""
    picked = windows.take(rng.integers(len(windows), size=count), rng.integers(len(windows.view), size=(count, 1)))
    return standardise(picked[..., :96])


def volatility_clustering(target):
    """The lag-1 autocorrelation of the size of steps, for the median variate."""
    size = standardise(np.abs(np.diff(target)))
    return np.median(np.nanmean(size[..., 1:] * size[..., :-1], axis=(0, 2)))


def on_pairs(folder):
    rows = []
    for a, b in PAIRS:
        transfer = Transfer(folder / f"{a}.parquet", folder / f"{b}.parquet")
        steps, reference = transfer.budget("dlinear"), transfer.reference
        real, clustering = (
            transfer.mse("dlinear", transfer.real, steps, 0),
            volatility_clustering(reference[0].target[None]),
        )
        sibling = shapes(Windows([transfer.sibling[0].target], 96), np.random.default_rng(0))
        rows.append(
            {"variant": "real A", "coverage": coverage(sibling, shapes(transfer.real, np.random.default_rng(1)))}
        )
        for name, generator, temperature in variants(reference):
            batch = sample_like(generator, reference, temperature=temperature)
            gaps, windows = (
                assess(batch, reference).table.synthetic,
                transfer.synthetic(generator, 0, temperature=temperature),
            )
            rows.append(
                {
                    "variant": name,
                    "marginal": gaps["marginal distribution"],
                    "acf": gaps.filter(like="autocorrelation").max(),
                    "cross-correlation": gaps["cross-correlation"],
                    "volatility": abs(volatility_clustering(batch.target) - clustering),
                    "transfer": transfer.mse("dlinear", windows, steps, 0) / real,
                    "coverage": coverage(sibling, shapes(windows, np.random.default_rng(1))),
                }
            )
    return pd.DataFrame(rows).groupby("variant", sort=False).mean()


def nonlinear_system(seed, length=8000):
    """x is a seasonal autoregression, y follows x² two steps later, and z follows tanh(2y) one step later."""
    x, y, z = np.random.default_rng(seed).standard_normal((3, length)) * [[0.7], [0.4], [0.3]]
    for t in range(2, length):
        x[t] += 0.7 * x[t - 1]
        y[t] += 0.3 * y[t - 1] + 0.5 * (x[t - 2] ** 2 - 1)
        z[t] += 0.3 * z[t - 1] + np.tanh(2 * y[t - 1])
    return np.stack([x + 0.5 * np.sin(2 * np.pi * np.arange(length) / 24), y, z])


def predictability(train, test):
    """R² on `test` of boosted trees fitted on `train`, predicting y and z from the last three steps."""
    known, fresh = (Windows([each], 4).spread_out(8000) for each in (train, test))
    inputs = [each[..., :3].reshape(len(each), -1) for each in (known, fresh)]
    trees = HistGradientBoostingRegressor(random_state=0)
    return {
        f"R² of {n}": trees.fit(inputs[0], known[:, v, 3]).score(inputs[1], fresh[:, v, 3])
        for v, n in [(1, "y"), (2, "z")]
    }


def on_planted_system():
    reference, test = nonlinear_system(0), nonlinear_system(1)
    rows = {"real": predictability(reference, test)}
    for name, generator, temperature in variants(reference):
        rows[name] = predictability(generator.sample(1, 8000, temperature=temperature).target[0], test)
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    print(on_planted_system().to_string(float_format="{:.2f}".format), flush=True)
    print(on_pairs(Path(sys.argv[1])).to_string(float_format="{:.3f}".format))

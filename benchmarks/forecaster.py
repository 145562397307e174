"""A trained forecaster's speed beside Chronos in one run, and what it gains from a leading variate.

python benchmarks/forecaster.py runs/quickstart/forecaster [amazon/chronos-bolt-small ...]
"""

import sys
from functools import partial

import numpy as np
import torch
from timing import best_seconds

from tsfoundry.corpus import Structural
from tsfoundry.pretrain.evaluation.baselines import load_model

# Series, context length and horizon.
SHAPES = [(1, 2048, 48), (64, 100, 12), (32, 2048, 48)]


def speed(models):
    print(f"Forecasts a second on {torch.get_num_threads()} thread(s), and how many times slower than the first model")
    for count, length, horizon in SHAPES:
        contexts = list(Structural().sample(count, length, seed=0).target[:, 0])
        calls = {name: partial(model.predict_quantiles, contexts, horizon) for name, model in models.items()}
        rates = {name: count / best_seconds(call) for name, call in calls.items()}
        first = next(iter(rates.values()))
        cells = (f"{name} {rate:,.0f} ({first / rate:.1f}x)" for name, rate in rates.items())
        print(f"  {count} series of {length}, {horizon} ahead: {', '.join(cells)}")


def lead_and_lag(model):
    print("A random walk, and a noisy copy that follows it: the follower's error, joint over variate by variate")
    rng = np.random.default_rng(0)
    for lag in (8, 24, 48):
        walks = rng.normal(size=(200, 600 + lag)).cumsum(1)
        pairs = np.stack([walks[:, lag:], walks[:, :-lag] + 0.1 * rng.normal(size=(200, 600))], 1)
        contexts, truth = pairs[..., :-lag], pairs[:, 1, -lag:]
        joint = np.stack(model.predict_quantiles(contexts, lag))[:, 1, :, 4]
        alone = model.predict_quantiles(contexts[:, 1], lag)[..., 4]
        print(f"  lag {lag}: {np.abs(joint - truth).mean() / np.abs(alone - truth).mean():.2f}")


if __name__ == "__main__":
    loaded = {name: load_model(name) for name in sys.argv[1:]}
    speed(loaded)
    lead_and_lag(loaded[sys.argv[1]])

"""A small model of every class that can be saved, and an output that depends on all of it."""

import numpy as np
from planted import daily_and_weekly, dated

from tsfoundry.corpus import FittedGenerator
from tsfoundry.corpus.generators.registry import GENERATORS, generator_class
from tsfoundry.pretrain import Forecaster

MODELS = [*GENERATORS, "forecaster"]


def make(name, reference=None):
    if name == "forecaster":
        return Forecaster(context_length=64, horizon_length=32, hidden_size=12, num_layers=1).eval()
    kind = generator_class(name)
    if issubclass(kind, FittedGenerator):
        return kind.fit(reference or dated(daily_and_weekly(length=400, variates=2)), max_steps=3)
    return kind()


def output(model):
    if isinstance(model, Forecaster):
        return model.predict_quantiles([np.sin(np.arange(60.0))], 8)
    return model.sample(2, 48, seed=3).target

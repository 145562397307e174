"""A small model of every class that can be saved, and an output that depends on all of it."""

import numpy as np
from planted import daily_and_weekly, dated

from tsfoundry.corpus import FittedGenerator
from tsfoundry.corpus.generators.registry import GENERATORS, generator_class
from tsfoundry.hub.randomness import seeded
from tsfoundry.pretrain import Forecaster
from tsfoundry.pretrain.predictor import QUANTILE_LEVELS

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


def chronos_2():
    """An untrained toy of Chronos-2's architecture."""
    from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model

    config = Chronos2CoreConfig(d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2, initializer_factor=1.0)
    patches = {"input_patch_size": 16, "input_patch_stride": 16, "output_patch_size": 16, "max_output_patches": 4}
    config.chronos_config = {"context_length": 64, "quantiles": list(QUANTILE_LEVELS), "use_reg_token": True, **patches}
    config.chronos_pipeline_class = "Chronos2Pipeline"
    with seeded(0):
        return Chronos2Model(config).eval()

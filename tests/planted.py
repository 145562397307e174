"""Series with known structure, and plain statistics to check samples with."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from tsfoundry.corpus import ReGeN


def wave(length, period, phase=0.0):
    return np.sin(2 * np.pi * np.arange(length) / period + phase)


def autoregression(rng, shape, memory):
    return lfilter([1], [1, -memory], rng.standard_normal(shape))


def daily_and_weekly(seed=0, length=2000, variates=1):
    noise = autoregression(np.random.default_rng(seed), (variates, length), 0.6)
    return 10 + 3 * wave(length, 24) + 1.5 * wave(length, 168) + 0.4 * noise


def dated(values, freq="h", start="2024-01-01"):
    values = np.atleast_2d(values)
    index = pd.date_range(start, periods=values.shape[1], freq=freq, name="timestamp")
    return pd.DataFrame(values.T, index, [f"v{i}" for i in range(len(values))])


def fit(reference, **settings):
    return ReGeN.fit(reference, **{"max_steps": 20} | settings)


def amplitude(values, period):
    """Of the sinusoid of one period along the last axis, averaged over the other axes."""
    values = values.astype(float) - values.mean(-1, keepdims=True)
    return 2 * np.abs((values * np.exp(2j * np.pi * np.arange(values.shape[-1]) / period)).mean(-1)).mean()

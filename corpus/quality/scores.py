"""The generation literature's four scores, by its standard protocol (Yoon et al., 2019; Yuan and Qiao, 2024).

Lower is better. `real` and `fake` are windows (window, variate, time), with no gaps, on a scale where the real
values run from 0 to 1: see `unit_scale`. A copier is best on all four, so read them beside the nearest-neighbour ratio.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from tsfoundry.hub.errors import InputError

from ..arrays import Floats
from .recurrent import Recurrent
from .ts2vec import TS2Vec

BATCH = 128
MIN_WINDOWS = 5


def unit_scale(values: Floats, like: Floats | None = None) -> Floats:
    """Min-max scale each variate of (…, variate, time) by its range in `like`, or by its own."""
    like = (values if like is None else like).astype(float).swapaxes(0, -2).reshape(values.shape[-2], -1)
    least, most = np.nanmin(like, 1, keepdims=True), np.nanmax(like, 1, keepdims=True)
    return np.asarray((values - least) / np.where(most > least, most - least, 1), np.float32)


def discriminative_score(real: Floats, fake: Floats, *, seed: int = 0, steps: int = 2000) -> float:
    """DS: |accuracy − 0.5| of a GRU that learns to tell the two apart, on the fifth of each that it did not see.

    The larger set is cut to the size of the smaller, so that always giving one answer scores 0.
    """
    rng, windows = np.random.default_rng(seed), np.concatenate(_checked(real, fake))
    count = min(len(real), len(fake))
    rows = np.stack([rng.permutation(len(real))[:count], len(real) + rng.permutation(len(fake))[:count]])
    train, test = np.split(rows, [int(0.8 * count)], axis=1)
    network = Recurrent(real.shape[1], max(1, real.shape[1] // 2), rng)
    labels, slopes = np.repeat([1, 0], BATCH), np.zeros((real.shape[2], 2 * BATCH), np.float32)

    def slope() -> Floats:
        logits = network.logits(windows, train[:, rng.integers(train.shape[1], size=BATCH)].ravel())
        slopes[-1] = (expit(logits[-1]) - labels) / BATCH
        return slopes

    network.train(steps, slope)
    says_real = [np.mean(network.predict(windows, side)[-1] > 0.5) for side in test]
    return float(abs(says_real[0] - says_real[1]) / 2)


def predictive_score(real: Floats, fake: Floats, *, seed: int = 0, steps: int = 5000) -> float:
    """PS: the mean absolute error on `real` of a GRU trained on `fake`.

    It predicts the last variate one step ahead from the others. A lone variate is predicted from its own past.
    """
    rng, (real, fake) = np.random.default_rng(seed), _checked(real, fake)
    network = Recurrent(max(1, real.shape[2] - 1), max(1, real.shape[2] // 2), rng)
    real_past, fake_past, targets = real[:, :-1].copy(), fake[:, :-1].copy(), fake[:, 1:, -1].copy()

    def slope() -> Floats:
        rows = rng.integers(len(fake), size=BATCH)
        predicted = 0.5 + 0.5 * np.tanh(0.5 * network.logits(fake_past, rows))
        return np.asarray(np.sign(predicted - targets[rows].T) * predicted * (1 - predicted) / predicted.size)

    network.train(steps, slope)
    return float(np.abs(network.predict(real_past, np.arange(len(real))) - real[:, 1:, -1].T).mean())


def context_fid(real: Floats, fake: Floats, *, seed: int = 0, steps: int = 600) -> float:
    """The Fréchet distance between the two sets' embeddings by a TS2Vec that is fitted on `real`."""
    _checked(real, fake)
    return frechet_distance(*map(context_embedding(real, seed=seed, steps=steps), (real, fake)))


def context_embedding(real: Floats, *, seed: int = 0, steps: int = 600) -> Callable[[Floats], Floats]:
    """The embedding of `context_fid`, so that one encoder can serve many comparisons."""
    encoder = TS2Vec.fit(_checked(real, real)[0], steps, seed)
    return lambda windows: encoder.embed(_checked(real[:MIN_WINDOWS], windows)[1])


def correlational_score(real: Floats, fake: Floats) -> float:
    """The summed absolute difference of correlations between variates, over the lower triangle, divided by 10."""

    def correlations(windows: Floats) -> Floats:
        steps = windows.reshape(-1, windows.shape[2]).astype(float)
        steps = (steps - steps.mean(0)) / steps.std(0).clip(1e-12)
        return np.asarray(steps.T @ steps / len(steps))

    return float(np.abs(np.tril(np.subtract(*map(correlations, _checked(real, fake))))).sum() / 10)


def coarse_distance(real: Floats, fake: Floats, factor: int) -> float:
    """The Fréchet distance between windows whose steps are averaged `factor` at a time."""
    if not 1 <= factor <= real.shape[-1]:
        raise InputError(f"factor must be from 1 to the window's {real.shape[-1]} steps, not {factor}.")
    blocks = real.shape[-1] // factor
    views = (each[:, : blocks * factor].reshape(len(each), blocks, factor, -1) for each in _checked(real, fake))
    return frechet_distance(*(view.mean(2).reshape(len(view), -1) for view in views))


def frechet_distance(first: Floats, second: Floats) -> float:
    """|μ₁ − μ₂|² + tr(Σ₁ + Σ₂ − 2 (Σ₁Σ₂)^½), between two sets of rows."""
    shift = first.mean(0, dtype=float) - second.mean(0, dtype=float)
    # With Σ = RᵀR, the trace of the root is the sum of the singular values of R₁R₂ᵀ, at any rank.
    a, b = (np.linalg.qr(x - x.mean(0, dtype=float), "r") / np.sqrt(len(x) - 1) for x in (first, second))
    return float(max(0, shift @ shift + (a**2).sum() + (b**2).sum() - 2 * np.linalg.norm(a @ b.T, "nuc")))


def _checked(real: Floats, fake: Floats) -> tuple[Floats, Floats]:
    """Both sets as float32 (window, time, variate)."""
    if real.ndim != 3 or real.shape[1:] != fake.shape[1:] or real.shape[2] < 2:
        raise InputError(
            f"Scores take two arrays (window, variate, time) of like windows of 2 steps or more, not {real.shape} "
            f"and {fake.shape}."
        )
    for name, windows in (("real", real), ("fake", fake)):
        if len(windows) < MIN_WINDOWS:
            raise InputError(f"Scores take at least {MIN_WINDOWS} {name} windows, not {len(windows)}.")
        if not np.isfinite(windows).all():
            raise InputError(f"The {name} windows have missing or infinite values. Leave those windows out.")
    return np.array(real.mT, np.float32, order="C"), np.array(fake.mT, np.float32, order="C")

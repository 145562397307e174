import numpy as np
import pytest
import torch
from planted import autoregression, dated, fit, wave

from tsfoundry.corpus.generators.regen import rollout
from tsfoundry.corpus.generators.regen.backbone import Layer
from tsfoundry.corpus.generators.regen.history import History
from tsfoundry.corpus.generators.regen.residuals import encoder_inputs


def test_rollout_draws_from_gpytorchs_own_predictive_mean_and_variance():
    """Undo a rollout with the fitting code and GPyTorch: the shocks that went in must come out."""
    rng = np.random.default_rng(0)
    x = autoregression(rng, (3, 3000), 0.7) * (1.5 + wave(3000, 24))
    x[1] += 0.8 * np.abs(np.roll(x[0], 2))
    x[2] += 0.5 * x[1]
    generator = fit(dated(x + 3 * wave(3000, 24)), max_steps=60)
    model, graph = generator.residuals, generator.parts.graph()
    assert graph.nonlinear.any() and (graph.lag == 0).any()
    with torch.no_grad():  # a posterior far from the prior, so that an error in either moment shows
        posterior = model.gp.variational_strategy._variational_distribution
        posterior.variational_mean += torch.from_numpy(rng.normal(0, 3, 16))
        posterior._variational_stddev *= torch.from_numpy(rng.uniform(0.3, 2, 16))
    model.train().eval()  # drops what GPyTorch cached before the edit

    steps = 300
    base, spread, size = generator.backbone.draw(np.zeros(2, int), np.arange(2), steps, rng, 1.0)
    shocks = rng.standard_normal((steps, 6), np.float32).clip(-2, 2)
    spread[..., 0] = 0  # as in a fit, the first step leaves no innovation
    rolled = shocks.copy()
    lanes = [np.ascontiguousarray(each.reshape(6, -1).T) for each in (base, spread)]
    rollout.roll_out(model.factors(), generator.coupling.graph(np.zeros(2, int)), rolled, *lanes, size.ravel())

    for row, own in enumerate([slice(0, 3), slice(3, 6)]):
        history = History.of([Layer(base[row], spread[row], size[row])], [rolled.T[own]])
        innovations = generator.coupling.innovations(history)
        inputs = torch.from_numpy(encoder_inputs(history, innovations))
        with torch.no_grad():
            features, noise = model.encode(inputs.mT, torch.arange(3))
            latent = model.gp(features.flatten(0, 1))
        mean, variance = latent.mean.reshape(3, -1), latent.variance.reshape(3, -1) + noise
        assert mean.std() > 0.01  # a hundred times the tolerance below
        expected = mean.numpy() + variance.sqrt().numpy() * shocks.T[own]
        assert innovations[:, 1:] == pytest.approx(expected[:, 1:], abs=1e-4)


def test_polynomials_match_numpy():
    x = np.linspace(-30, 30, 2001, dtype=np.float32)
    assert [rollout.tanh(each) for each in x] == pytest.approx(np.tanh(x), abs=3e-6)
    assert [rollout._exp(each) for each in x[x < 6]] == pytest.approx(np.exp(x[x < 6]), rel=3e-5, abs=3e-7)


def test_an_explosive_fit_is_shrunk_until_shocks_die_away():
    generator = fit(dated(autoregression(np.random.default_rng(0), (2, 1000), 0.5)), without=["gp"])
    generator.coupling.own[:] = 0
    generator.coupling.own[0, :, 0] = [1.02, 0.5]
    generator.coupling.stabilise(generator.residuals.factors(), np.random.default_rng(0))
    assert 0.9 < generator.coupling.own[0, 0, 0] < 1
    assert generator.coupling.own[0, 1, 0] == 0.5

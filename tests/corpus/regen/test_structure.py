"""ReGeN recovers what is planted."""

import numpy as np
import pytest
from planted import amplitude, autoregression, daily_and_weekly, dated, fit, wave

from tsfoundry.corpus import ReGeN
from tsfoundry.hub import InputError

LENGTH = 6000


def coupled(seed=0):
    """v0 drives v1 three steps later, v1 drives v2 one step later, and v3 stands apart."""
    noise = np.random.default_rng(seed).standard_normal((4, LENGTH))
    x = np.zeros_like(noise)
    for t in range(3, LENGTH):
        x[:, t] = [0.6, 0.3, 0.2, 0.7] * x[:, t - 1] + noise[:, t] + [0, 0.7 * x[0, t - 3], -0.5 * x[1, t - 1], 0]
    return (x + 2 * wave(LENGTH, 24)) * np.array([[1], [10], [1], [1]])


@pytest.fixture(scope="module")
def generator():
    return fit(dated(coupled()))


def test_lagged_edges_and_their_coefficients_are_recovered(generator):
    graph = generator.parts.graph()
    assert list(zip(graph.parent, graph.child, graph.lag, strict=True)) == [("v0", "v1", 3), ("v1", "v2", 1)]
    assert list(graph.coefficient) == pytest.approx([7, -0.05], rel=0.07)
    assert not graph.nonlinear.any()


def test_samples_carry_the_lagged_dependence(generator):
    def lead(x):
        return np.corrcoef(x[0, :-3], x[1, 3:])[0, 1]

    assert lead(generator.sample(1, LENGTH).target[0]) == pytest.approx(lead(coupled()), abs=0.04)


def test_template_and_variance_explained_are_in_the_users_terms(generator):
    assert generator.parts.periods == [24]
    assert generator.parts.template(24)["v1"].to_numpy() == pytest.approx(20 * wave(24, 24), abs=2.5)
    assert generator.parts.variance_explained().loc["v0", 24] == pytest.approx(2 / (2 + 1 / 0.64), abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_independent_variates_get_no_edge_though_they_share_a_season(seed):
    rng = np.random.default_rng(seed)
    values = autoregression(rng, (8, 3000), [0.3, 0.9, 1.0][seed]) + 3 * wave(3000, 24)
    assert fit(dated(values), without=["gp"]).parts.graph().empty


def test_a_same_step_edge_is_recovered():
    x = np.random.default_rng(0).standard_normal((2, 4000))
    x[1] += 0.8 * x[0]
    graph = fit(dated(x), without=["gp"]).parts.graph()
    assert list(zip(graph.parent, graph.child, graph.lag, strict=True)) == [("v0", "v1", 0)]
    assert graph.coefficient[0] == pytest.approx(0.8, abs=0.05)


def test_a_dependence_with_no_linear_part_is_learnt():
    x = np.random.default_rng(0).standard_normal((2, 4000))
    x[1] = 0.4 * x[1] + np.abs(np.roll(x[0], 2))

    def dependence(x):
        return np.corrcoef(np.abs(x[0, :-2]), x[1, 2:])[0, 1]

    bent, straight = fit(dated(x), without=["gp"]), fit(dated(x), without=["gp", "nonlinear"])
    assert bent.parts.graph()[["parent", "child", "lag", "nonlinear"]].values.tolist() == [["v0", "v1", 2, True]]
    assert dependence(bent.sample(1, 4000).target[0]) == pytest.approx(dependence(x), abs=0.08)
    assert abs(dependence(straight.sample(1, 4000).target[0])) < 0.1


def test_the_gp_learns_clustered_volatility():
    rng = np.random.default_rng(0)
    x = rng.standard_normal(8000) * np.exp(0.15 * autoregression(rng, 8000, 0.97))

    def clustering(x):
        return np.corrcoef(np.abs(x[:-1]), np.abs(x[1:]))[0, 1]

    assert clustering(fit(x, max_steps=120).sample(1, 20_000).target[0, 0]) > 0.5 * clustering(x)
    assert abs(clustering(fit(x, without=["gp"]).sample(1, 20_000).target[0, 0])) < 0.05


def test_temperatures_widen_their_own_part_and_zero_leaves_the_template(generator):
    def sample(template, residual):
        return generator.sample(4, 480, template_temperature=template, residual_temperature=residual).target

    cold = generator.sample(4, 480, temperature=0).target
    assert cold[..., 24:] == pytest.approx(cold[..., :-24], abs=1e-3)
    for wider, usual in [(sample(2, 0), sample(1, 0)), (sample(0, 2), sample(0, 1))]:
        assert (wider - cold).std() / (usual - cold).std() == pytest.approx(2, rel=0.15)


def test_stages_can_be_switched_off():
    assert fit(dated(coupled()), without=["gp", "coupling"]).parts.graph().empty
    flat = fit(dated(daily_and_weekly()), without=["gp", "template"])
    assert flat.parts.periods == []
    assert amplitude(flat.sample(2, 480, temperature=0).target, 24) < 1e-3
    noise = dated(np.random.default_rng(0).standard_normal(1000))
    assert fit(noise, without=["gp", "filter"]).parts.template(24).abs().max().item() > 0.1
    still = fit(dated(daily_and_weekly()), without=["gp", "draws"]).sample(2, 672, residual_temperature=0).target
    assert still[..., 168:] == pytest.approx(still[..., :-168], abs=1e-3)


def test_given_periods_are_used():
    assert fit(daily_and_weekly(), periods=[24], without=["gp"]).parts.periods == [24]


@pytest.mark.parametrize("settings", [{"without": ["residuals"]}, {"max_step": 3}, {"periods": [1]}, {"freq": "D"}])
def test_wrong_settings_are_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        fit(daily_and_weekly(), **settings)


def test_an_unfitted_generator_says_so():
    with pytest.raises(InputError, match="not been fitted"):
        ReGeN().sample()

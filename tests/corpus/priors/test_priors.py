import numpy as np
import pytest
from scipy import stats

from tsfoundry.corpus import CauKer, KernelSynth, LMCSynth, Structural
from tsfoundry.corpus.generators.cauker import random_graphs
from tsfoundry.corpus.generators.structural import motion, seasons
from tsfoundry.corpus.generators.structural.kinds import KINDS
from tsfoundry.corpus.generators.structural.model import couple
from tsfoundry.hub import InputError

PRIORS = [KernelSynth, CauKer, LMCSynth, Structural]


def column(value, rows):
    return np.full((rows, 1), value, bool if isinstance(value, bool) else np.float32)


def correlation(a, b):
    return (stats.zscore(a, axis=-1) * stats.zscore(b, axis=-1)).mean(axis=-1)


def test_default_variates():
    assert [prior().sample(2, 8).target.shape[1] for prior in PRIORS] == [1, 4, 8, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("prior", PRIORS)
def test_any_shape_and_temperature_is_finite(prior):
    rng = np.random.default_rng(0)
    for length, variates in [(1, 1), (2, 3), (63, 1), (513, 20), (3000, 2), *[(100, 1)] * 20]:
        count, seed, temperature = rng.integers(1, 5), rng.integers(1000), rng.choice([0, 1, 10])
        target = prior(num_variates=variates).sample(count, length, seed=seed, temperature=temperature).target
        assert target.shape == (count, variates, length)
        assert np.isfinite(target).all()


@pytest.mark.parametrize("prior", [KernelSynth, LMCSynth])
def test_temperature_multiplies_a_gaussian_process(prior):
    warm, hot = (prior().sample(8, 64, temperature=temperature).target for temperature in (1, 2))
    np.testing.assert_allclose(hot, 2 * warm, rtol=1e-5)


def test_lmcsynth_variates_span_only_their_latents():
    target = LMCSynth(num_variates=30, weibull_scale=1e-3).sample(10, 200).target
    singular = np.linalg.svd(target, compute_uv=False)
    assert (singular[:, 2] < 1e-5 * singular[:, 0]).all()
    assert np.median(singular[:, 1] / singular[:, 0]) > 0.01


def test_cauker_graphs_are_acyclic_with_uniform_degrees():
    parents = random_graphs(3000, 18, 6, np.random.default_rng(0))
    assert not np.triu(parents).any()
    for node in (1, 3, 17):
        degrees = np.bincount(parents[:, node].sum(axis=1))
        assert len(degrees) == min(node, 6) + 1
        assert stats.chisquare(degrees).pvalue > 0.001


def test_cauker_variates_depend_on_each_other_through_the_graph():
    def dependence(**settings):
        steps = np.diff(CauKer(num_variates=2, num_nodes=2, max_kernels=2, **settings).sample(300, 200).target)
        steps = steps[(steps.std(axis=2) > 1e-4).all(axis=1)]
        return (abs(correlation(steps[:, 0], steps[:, 1])) > 0.7).mean()

    assert dependence() > dependence(max_parents=0) + 0.2


@pytest.mark.parametrize("period", [4, 7, 24, 288])
def test_a_cold_season_repeats_each_week_and_has_weekends(period):
    rows = 200
    arguments = column(period, rows), column(True, rows), column(0, rows), column(False, rows)
    weeks = seasons.seasons(np.random.default_rng(0), *arguments, 14 * period, 0).reshape(rows, 2, 7, period)
    np.testing.assert_allclose(weeks[:, 0], weeks[:, 1], atol=1e-3)
    days = weeks[:, 0].mean(axis=2)
    assert (days[:, 6] < 0.8 * days[:, 1]).mean() > 0.3
    assert (days[:, 2] < 0.8 * days[:, 1]).mean() < 0.1


@pytest.mark.parametrize("component", [motion.innovations, motion.fast, motion.wander, motion.smooth, motion.cycle])
def test_stationary_components_have_unit_variance_from_start_to_end(component):
    paths = component(np.random.default_rng(0), 3000, 300)
    assert [part.var() for part in np.split(paths, 3, axis=1)] == pytest.approx([1, 1, 1], abs=0.15)


def test_innovations_have_heavy_tails():
    assert stats.kurtosis(motion.innovations(np.random.default_rng(0), 200, 1000), axis=None) > 2


def test_coupling_makes_one_variate_lead_another():
    rng = np.random.default_rng(0)
    first, second = couple(rng, rng.standard_normal((300, 2, 1016), np.float32), 16).swapaxes(0, 1)
    lags = np.arange(-20, 21)
    strength = np.abs([correlation(first, np.roll(second, lag, axis=1)) for lag in lags])
    best = lags[strength.argmax(axis=0)][strength.max(axis=0) > 0.3]
    assert 0.6 < len(best) / 300 < 0.85
    assert abs(best).max() <= 16
    assert min((best < 0).mean(), (best == 0).mean(), (best > 0).mean()) > 0.15


def test_kinds_look_like_their_names():
    draws = {kind: Structural(kinds={kind: 1}).sample(200, 512).target[:, 0] for kind in KINDS}
    roughness = {kind: np.median(np.diff(x).std(axis=1) / (x.std(axis=1) + 1e-30)) for kind, x in draws.items()}
    assert roughness["smooth"] < 0.3 < roughness["operations"]
    assert (draws["business"][:, 330] > draws["business"][:, 300]).mean() > 0.65
    assert draws["demand"].min() == 0
    assert (draws["demand"] == 0).mean() > 0.3
    assert (draws["demand"] % 1 == 0).all(axis=1).mean() > 0.7


def test_temperature_makes_structural_less_regular():
    def roughness(temperature):
        x = Structural(kinds={"seasonal": 1}).sample(300, 512, temperature=temperature).target[:, 0]
        return np.median(np.diff(x).std(axis=1) / (x.std(axis=1) + 1e-30))

    assert roughness(0) < roughness(1) < roughness(3)


@pytest.mark.parametrize("settings", [{"kinds": {"sesonal": 1}}, {"kinds": {"walk": 0}}, {"num_variates": 0}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Structural(**settings)

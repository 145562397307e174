import numpy as np
import pytest
from scipy import stats
from sklearn.gaussian_process import kernels as sk

from tsfoundry.corpus import KernelSynth
from tsfoundry.corpus.generators import gp
from tsfoundry.corpus.generators.noise import normals
from tsfoundry.hub import InputError


def chronos_bank(length):
    periods = [24, 48, 96, 168, 336, 672, 7, 14, 30, 60, 365, 730, 4, 26, 52, 4, 6, 12, 4, 40, 10]
    return [
        *(sk.ExpSineSquared(periodicity=period / length) for period in periods),
        *(sk.DotProduct(sigma_0=offset) for offset in (0, 1, 10)),
        *(sk.RBF(scale) for scale in (0.1, 1, 10)),
        *(sk.RationalQuadratic(alpha=alpha) for alpha in (0.1, 1, 10)),
        *(sk.WhiteKernel(variance) for variance in (0.1, 1)),
        sk.ConstantKernel(),
    ]


def expected_covariance(kernels, multiply, length):
    bank = chronos_bank(length)
    kernel = bank[kernels[0]]
    for index, times in zip(kernels[1:], multiply[1:], strict=True):
        if index >= 0:
            kernel = kernel * bank[index] if times else kernel + bank[index]
    return kernel(np.linspace(0, 1, length)[:, None])


def repeated(kernels, multiply, count):
    return gp.Compositions(np.tile(kernels, (count, 1)), np.tile(multiply, (count, 1)))


def covariance_error(kernels, multiply, length):
    """Exact, with no sampling: a path is linear in its normals, so the unit vectors give a factor."""
    rank = gp.count_normals(repeated(kernels, multiply, 1), length)
    factor = gp.paths_from_normals(repeated(kernels, multiply, rank), length, np.eye(rank, dtype=np.float32).ravel())
    expected = expected_covariance(kernels, multiply, length)
    return np.abs(factor.T @ factor.astype(np.float64) - expected).max() / expected.max()


@pytest.mark.parametrize("length", [2, 37, 600])
def test_each_kernel_has_scikit_learns_covariance(length):
    assert len(gp.KERNELS) == len(chronos_bank(length)) == 33
    assert max(covariance_error([kernel], [False], length) for kernel in range(33)) < 2e-6


def test_random_compositions_have_scikit_learns_covariance():
    compositions = zip(*gp.Compositions.random(60, 5, np.random.default_rng(0)), strict=True)
    small = [each for each in compositions if gp.count_normals(repeated(*each, 1), 100) < 2000]
    errors = [covariance_error(*each, 100) for each in small]
    assert len(errors) > 50
    assert np.median(errors) < 2e-6
    assert max(errors) < 5e-4


def test_dropped_features_carry_little_variance_in_any_composition(monkeypatch):
    """What is dropped is itself a covariance, so its diagonal bounds the error of every entry."""
    count, length = 3000, 512
    compositions = gp.Compositions.random(count, 5, np.random.default_rng(0))
    bank, ones = gp._bank(length), np.ones(gp.count_normals(compositions, length), np.float32)
    monkeypatch.setattr(gp, "_bank", lambda _: bank._replace(features=bank.features**2, deviation=bank.deviation**2))
    variances = gp.paths_from_normals(compositions, length, ones)
    diagonals = np.stack([kernel.diag(np.linspace(0, 1, length)[:, None]) for kernel in chronos_bank(length)])
    expected = diagonals[compositions.kernels[:, 0]]
    for kernels, multiply in zip(
        compositions.kernels.T[1:, :, None], compositions.multiply.T[1:, :, None], strict=True
    ):
        factor = diagonals[kernels[:, 0]]
        expected = np.where(kernels < 0, expected, np.where(multiply, expected * factor, expected + factor))
    errors = np.abs(variances - expected).max(axis=1) / expected.max(axis=1)
    assert (np.quantile(errors, [0.5, 0.99, 1]) < [1e-6, 5e-4, 1e-2]).all()


@pytest.mark.parametrize(
    ("kernels", "multiply"),
    [([0, 6, 9, 14, 20], [1, 1, 1, 1, 1]), ([30, 22, 17, 31, 24], [0, 1, 0, 0, 1])],
    ids=["five periodic factors", "white and linear factors"],
)
def test_drawn_paths_are_gaussian_with_that_covariance(kernels, multiply):
    count, length = 1000, 48
    paths = gp.sample_paths(repeated(kernels, np.array(multiply, bool), count), length, np.random.default_rng(0))
    expected = expected_covariance(kernels, multiply, length)
    deviation = np.sqrt(np.diag(expected))
    assert np.abs((paths.T @ paths / count - expected) / np.outer(deviation, deviation)).max() < 6 / np.sqrt(count)
    assert abs(stats.kurtosis(paths / deviation, axis=None)) < 0.3  # a product of two paths would give 6


def test_compositions_follow_chronos():
    kernels, multiply = gp.Compositions.random(20_000, 5, np.random.default_rng(0))
    assert stats.chisquare(np.bincount((kernels >= 0).sum(axis=1), minlength=6)[1:]).pvalue > 0.001
    assert stats.chisquare(np.bincount(kernels[kernels >= 0], minlength=33)).pvalue > 0.001
    assert multiply.mean() == pytest.approx(0.5, abs=0.01)


def test_normals_are_standard_and_independent():
    z = normals(np.random.default_rng(0), 2, 200_000)
    assert stats.kstest(z.ravel(), "norm").pvalue > 0.001
    assert abs(np.corrcoef(z)[0, 1]) < 0.01
    assert abs(np.corrcoef(z**2)[0, 1]) < 0.01
    assert normals(np.random.default_rng(0), 3, 5).shape == (3, 5)


def test_a_length_past_the_limit_is_refused():
    with pytest.raises(InputError, match="up to 131,072 steps"):
        KernelSynth().sample(1, 200_000)

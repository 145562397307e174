import numpy as np
import pytest
import torch
from planted import autoregression
from scipy.linalg import sqrtm

from tsfoundry.corpus import (
    coarse_distance,
    context_fid,
    correlational_score,
    discriminative_score,
    predictive_score,
    scorecard,
    unit_scale,
)
from tsfoundry.corpus.layers import Convolution
from tsfoundry.corpus.quality.recurrent import Recurrent
from tsfoundry.corpus.quality.scores import context_embedding, frechet_distance
from tsfoundry.corpus.quality.ts2vec import contrastive_loss
from tsfoundry.hub import InputError


def draw(seed):
    """Six smooth variates, of which the last follows the first by one step."""
    values = autoregression(np.random.default_rng(seed), (4000, 6, 40), 0.95)
    values[:, -1] = np.roll(values[:, 0], 1, -1)
    return np.float32(0.5 + values[..., -12:] / 14)


REAL, FRESH = draw(0), draw(1)
SHUFFLED = FRESH[..., np.random.default_rng(0).permutation(12)]


def test_the_compiled_gru_trains_exactly_as_torchs():
    rng = np.random.default_rng(0)
    ours, gru, head = Recurrent(5, 3, rng), torch.nn.GRU(5, 3), torch.nn.Linear(3, 1)
    pairs = [(gru.weight_ih_l0, gru.bias_ih_l0), (gru.weight_hh_l0, gru.bias_hh_l0), (head.weight, head.bias)]
    for (weight, bias), layer in zip(pairs, ours.layers, strict=True):
        weight.data, bias.data = torch.tensor(layer[:, :-1]), torch.tensor(layer[:, -1])
    windows, targets = np.float32(rng.normal(size=(20, 7, 5))), np.float32(rng.normal(size=(7, 20)))
    optimiser = torch.optim.Adam([*gru.parameters(), *head.parameters()], 0.01)
    for _ in range(20):
        optimiser.zero_grad()
        logits = head(gru(torch.tensor(windows).transpose(0, 1))[0])[..., 0]
        ((logits - torch.tensor(targets)).square().sum() / 2).backward()
        optimiser.step()
    ours.train(20, lambda: ours.logits(windows, np.arange(20)) - targets, 0.01)
    for (weight, bias), layer in zip(pairs, ours.layers, strict=True):
        assert layer == pytest.approx(torch.column_stack([weight, bias]).detach().numpy(), abs=1e-4)


def test_the_discriminative_score_is_near_zero_for_fresh_data_and_catches_shuffled_time():
    assert discriminative_score(REAL, FRESH) < 0.03
    assert discriminative_score(REAL, SHUFFLED) > 0.2


def test_a_smaller_set_is_not_told_apart_by_its_size():
    assert discriminative_score(REAL, FRESH[:1000], steps=300) < 0.06


def test_the_predictive_score_catches_shuffled_time():
    assert predictive_score(REAL, SHUFFLED) > 2 * predictive_score(REAL, FRESH)


def test_context_fid_is_near_zero_for_fresh_data_and_catches_shuffled_time():
    real, fresh, shuffled = map(context_embedding(REAL, steps=30), (REAL[:1500], FRESH[:1500], SHUFFLED[:1500]))
    assert frechet_distance(real, shuffled) > 3 * frechet_distance(real, fresh)
    assert context_fid(REAL[:50], REAL[:50], steps=1) == pytest.approx(0, abs=1e-6)


def test_the_contrastive_loss_of_views_that_say_nothing_is_the_log_of_the_choices():
    flat = torch.ones(3, 2, 4)  # 5 other items across windows at both levels; 3 and then 1 across time
    assert contrastive_loss(flat, flat).item() == pytest.approx((2 * np.log(5) + np.log(3)) / 4)


def test_the_correlational_score_matches_numpy():
    apart = np.concatenate([FRESH[:, :-1], REAL[:, -1:]], 1)
    first, second = (np.corrcoef(each.swapaxes(0, 1).reshape(6, -1)) for each in (REAL, apart))
    assert correlational_score(REAL, apart) == pytest.approx(np.abs(np.tril(first - second)).sum() / 10)
    assert correlational_score(REAL, FRESH) < 0.03 < 0.09 < correlational_score(REAL, apart)


def test_the_frechet_distance_matches_the_textbook_formula():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 200, 4)) @ rng.normal(size=(2, 4, 4)) + [[[0]], [[1]]]
    one, other = np.cov(first.T), np.cov(second.T)
    expected = ((first.mean(0) - second.mean(0)) ** 2).sum() + np.trace(one + other - 2 * sqrtm(one @ other))
    assert frechet_distance(first, second) == pytest.approx(expected.real)


def test_the_coarse_view_overlooks_what_averages_out():
    rough = REAL + 0.1 * (-1) ** np.arange(12)
    assert coarse_distance(REAL, rough, 2) == pytest.approx(0, abs=1e-6)
    assert coarse_distance(REAL, rough, 1) == pytest.approx(72 * 0.1**2, rel=1e-3)


@pytest.mark.parametrize("dilation", [1, 3, 6, 9])
def test_the_convolution_matches_torchs(dilation):
    layer, x = Convolution(2, 5, dilation), torch.linspace(-1, 1, 36).reshape(3, 6, 2)
    expected = torch.conv1d(x.mT, layer.weight.unflatten(1, (3, 2)).mT, layer.bias, 1, dilation, dilation).mT
    torch.testing.assert_close(layer(x), expected)


def test_unit_scale_uses_each_variates_real_range():
    real = np.array([[[10.0, 30.0], [5.0, 5.0]]])
    assert unit_scale(real + 10, like=real).tolist() == [[[0.5, 1.5], [10, 10]]]


@pytest.mark.parametrize(
    ("fake", "cause"), [(FRESH[:, :2], "like windows"), (FRESH[:3], "at least 5"), (FRESH * np.nan, "missing")]
)
def test_unlike_few_or_gappy_windows_are_refused(fake, cause):
    with pytest.raises(InputError, match=cause):
        discriminative_score(REAL, fake)


def test_a_scorecard_says_when_gaps_leave_too_few_windows():
    real = autoregression(np.random.default_rng(0), 500, 0.5)
    with pytest.raises(InputError, match="40 windows of 24 steps without gaps"):
        scorecard(real, np.where(np.arange(500) % 10, real, np.nan))

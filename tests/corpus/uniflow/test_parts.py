"""The tokenizer, the flow and the detail, each against a closed form or a planted structure."""

import numpy as np
import pytest
import torch
from planted import autoregression

from tsfoundry.corpus.generators.uniflow.config import UniFlowConfig
from tsfoundry.corpus.generators.uniflow.detail import Detail
from tsfoundry.corpus.generators.uniflow.flow import FREE, Anchors, Context, Flow, warp
from tsfoundry.corpus.generators.uniflow.tokenizer import Tokenizer
from tsfoundry.hub.randomness import seeded
from tsfoundry.hub.settings import presets, read_preset

BRANCHES = [
    {"width": 8, "depth": 2, "patch": patch, "dilation_growth": patch, "weight": weight}
    for patch, weight in [(1, 0.2), (2, 0.3), (4, 0.5)]
]


@pytest.fixture(autouse=True)
def seed():
    with seeded(0):
        yield


def test_any_number_of_branches_share_the_index_that_wins_their_weighted_vote():
    tokenizer, windows = Tokenizer(UniFlowConfig(branches=BRANCHES, num_codes=20)), torch.randn(9, 24, 1)
    cosines = torch.cosine_similarity(tokenizer.views(windows)[:, :, None], tokenizer.codes, dim=-1)
    assert torch.equal(tokenizer.encode(windows), (cosines @ torch.tensor([0.2, 0.3, 0.5])).argmax(-1))
    tokenizer.config.ids_from = 1
    assert torch.equal(tokenizer.encode(windows), cosines[..., 1].argmax(-1))


def test_values_that_were_not_observed_are_no_target():
    tokenizer, windows = Tokenizer(UniFlowConfig(commitment=0)).eval(), torch.randn(4, 24, 1)
    seen = torch.rand(windows.shape) < 0.5
    expected = (tokenizer.decode(tokenizer.encode(windows)) - windows)[seen].square().mean()
    torch.testing.assert_close(tokenizer.loss(windows, seen, torch.zeros(4, dtype=bool)), expected)


def test_anchors_of_full_rank_give_back_their_windows_codes_and_a_free_source_forgets_them():
    anchors = Anchors(UniFlowConfig(window=8, code_size=2, rank=8, num_windows=300))
    codes, tokens = torch.nn.functional.normalize(torch.randn(30, 4)), torch.randint(30, (300, 2))
    anchors.factorise(tokens, codes)
    assert (anchors.u.mean().item(), anchors.u.std().item()) == pytest.approx((0, 1), abs=0.01)
    noise = torch.randn(300, 16)
    torch.testing.assert_close(anchors.source(anchors.u, torch.zeros(1), noise), codes[tokens], atol=1e-4, rtol=0)
    free = [anchors.source(u, torch.tensor([FREE]), noise) for u in (anchors.u, -anchors.u)]
    torch.testing.assert_close(*free)


def test_euler_steps_with_the_exact_posterior_draw_codes_in_their_true_shares():
    flow, codes, shares = Flow(UniFlowConfig(code_size=2, logit_temperature=1)), torch.eye(4), [0.1, 0.2, 0.3, 0.4]

    def posterior(state, t, context, codes):
        return torch.tensor(shares).log() - (state[..., None, :] - t * codes).square().sum(-1) / (2 * (1 - t) ** 2)

    flow.forward = posterior
    tokens = flow.integrate(torch.randn(2000, 6, 4), None, None, codes, 100)
    assert np.bincount(tokens.ravel()) / tokens.numel() == pytest.approx(shares, abs=0.02)


def test_held_tokens_stay_fixed_throughout_the_flow():
    flow, codes, before, seen = Flow(UniFlowConfig()), torch.eye(32), torch.randint(32, (5, 3)), []
    flow.forward = lambda state, *_: seen.append(state[:, :3].clone()) or torch.randn(5, 6, 32)
    assert flow.integrate(torch.randn(5, 6, 32), before, None, codes, 4).shape == (5, 3)
    assert torch.equal(torch.stack(seen), codes[before].expand(4, -1, -1, -1))


def test_detail_restores_lost_noise_and_removes_the_decoders_own():
    rng = np.random.default_rng(0)
    slow = autoregression(rng, (3000, 2, 124), 0.99)[..., -24:].mT / 7
    real = np.float32(slow + rng.normal(size=slow.shape) * [0.5, 0])
    decoded, tokens = np.float32(slow + rng.normal(size=slow.shape) * [0, 0.5]), np.zeros((3000, 6), int)
    detail = Detail(UniFlowConfig(variate_names=["noisy", "smooth"]))
    detail.fit(real, np.isfinite(real), decoded, tokens)
    steps = [np.diff(each, axis=1).std((0, 1)) for each in (detail.add(decoded, tokens, rng, 1), real)]
    assert steps[0] == pytest.approx(steps[1], rel=0.03)
    long = detail.add(np.zeros((4, 5000, 2), np.float32), np.zeros((4, 1250), int), rng, 1)
    assert long[..., 0].std() == pytest.approx(0.5, rel=0.05)


@pytest.mark.parametrize("name", presets("uniflow"))
def test_each_preset_builds_and_takes_a_step(name):
    config = UniFlowConfig(**read_preset("uniflow", name), num_windows=2)
    tokenizer, flow, windows = Tokenizer(config), Flow(config), torch.randn(1, config.window, 1)
    tokens, held = tokenizer.encode(windows), torch.zeros(1, config.num_tokens, dtype=bool)
    context = Context(torch.ones(1), held, torch.zeros(1, config.num_tokens, 0))
    start = flow.start(flow.anchors.u[:1], context.angle, torch.randn(1, flow.noise_size))
    losses = {
        tokenizer.eval(): lambda: tokenizer.loss(windows, windows.isfinite(), held[:, 0]),
        flow: lambda: flow.cross_entropy(start, tokens, warp(torch.tensor([0.5])), context, tokenizer.fused),
    }
    for module, loss in losses.items():
        (before := loss()).backward()
        torch.optim.SGD(module.parameters(), 1e-5).step()
        assert loss() < before

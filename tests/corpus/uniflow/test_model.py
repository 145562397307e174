"""UniFlow as a whole, small, on series with known structure."""

import numpy as np
import pandas as pd
import pytest
import torch
from planted import amplitude, autoregression, daily_and_weekly, dated, wave

from tsfoundry.corpus import Series, UniFlow, read_series
from tsfoundry.corpus.generators.windowed import TRAINING, Split
from tsfoundry.corpus.quality.windows import Windows, nearest_distances
from tsfoundry.hub import InputError

SMALL = {
    "branches": [{"width": 16, "depth": 1, "patch": patch, "dilation_growth": 1, "weight": 0.5} for patch in (2, 4)],
    "num_codes": 32,
    "code_size": 4,
    "decoder_width": 16,
    "flow_width": 32,
    "flow_depth": 1,
    "tokenizer_batch_size": 32,
    "flow_batch_size": 64,
    "tokenizer_learning_rate": 0.01,
    "flow_learning_rate": 0.01,
    "precision": "fp32",
}
REAL = daily_and_weekly()


def fit(reference, **settings):
    return UniFlow.fit(reference, **SMALL | {"max_steps": 10} | settings)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    return tmp_path_factory.mktemp("checkpoints")


@pytest.fixture(scope="module")
def seasonal(checkpoints):
    return fit(dated(REAL), max_steps=300, checkpoints=checkpoints)


def test_a_long_sample_keeps_its_seasons_and_has_no_seams(seasonal):
    batch = seasonal.sample(1, 8192, steps=2)
    for quarter in batch.target.reshape(4, -1):
        assert (amplitude(quarter, 24), amplitude(quarter, 168), quarter.mean()) == pytest.approx((3, 1.5, 10), abs=0.4)
    assert batch.to_pandas().groupby(batch.to_pandas().timestamp.dt.hour).v0.mean().idxmax() in (5, 6, 7)
    steps = np.abs(np.diff(seasonal.sample(256, 97).target)).reshape(-1, seasonal.config.hop).mean(0)
    assert steps == pytest.approx(steps.mean(), rel=0.08)  # at each place within a hop
    assert steps.mean() == pytest.approx(np.abs(np.diff(REAL)).mean(), rel=0.3)


@pytest.mark.parametrize("length", [24, 240])
def test_default_samples_are_as_new_as_a_fresh_draw_of_the_process(seasonal, length):
    known = Windows([REAL], 24)
    tokens = set(map(bytes, seasonal.encode(known.spread_out(10_000))))
    made, fresh = (
        Windows(pieces, 24).spread_out(1000)
        for pieces in (seasonal.sample(24_000 // length, length).target, [daily_and_weekly(1)])
    )
    assert 0.8 < np.median(nearest_distances(made, known)) / np.median(nearest_distances(fresh, known)) < 1.25
    repeats = [np.mean([bytes(row) in tokens for row in seasonal.encode(each)]) for each in (made, fresh)]
    assert repeats[0] <= repeats[1] + 0.02


def test_the_papers_bandwidth_replays_and_the_card_says_so(seasonal, checkpoints, tmp_path):
    paper = fit(dated(REAL), max_steps=300, checkpoints=checkpoints, bandwidth=0.005, detail=False)
    assert torch.equal(paper.tokenizer.codes, seasonal.tokenizer.codes)
    assert paper.config.measured["repeats"] > 0.9
    assert paper.config.measured["ratio"] < seasonal.config.measured["ratio"] - 0.1
    paper.save_pretrained(tmp_path)
    assert f"{paper.config.measured['ratio']:.2f} for one window" in (tmp_path / "README.md").read_text()


def test_decoding_gives_back_what_was_encoded_and_the_diagnostics_agree(seasonal):
    windows = Windows([daily_and_weekly(1)], 24).spread_out(200)
    error = ((seasonal.decode(seasonal.encode(windows)) - windows) ** 2).mean() / REAL.var()
    found = seasonal.diagnose(windows)
    assert error < 0.06 and found["reconstruction_error"] == pytest.approx(error, rel=0.1)
    assert 0.3 < found["cycle_agreement"] < 1 and 0.3 < found["single_view_agreement_1"] < 1


def test_origins_beyond_one_for_each_window_come_from_the_whole_reference(seasonal, rng):
    windows = seasonal.config.num_windows
    assert seasonal.draw_origins(windows * 3 // 2, rng).mean() == pytest.approx(windows / 2, rel=0.05)


def test_a_higher_temperature_is_rougher(seasonal):
    cold, hot = (np.diff(seasonal.sample(64, 24, temperature=each).target, 2).std() for each in (0.5, 2))
    assert hot > 2 * cold


def test_original_units_survive_at_any_scale_and_under_bfloat16(rng):
    level, size = np.array([[5000, 1e-9, 1e12, 1e6], [200, 1e-10, 1e11, 100]])[..., None]
    real = level + size * (wave(800, 24) + 0.05 * rng.standard_normal((4, 800)))
    with torch.autocast("cpu", torch.bfloat16):
        sample = (fit(real, max_steps=120).to(torch.bfloat16).sample(8, 240).target - level) / size
    assert sample.mean((0, 2)) == pytest.approx(0, abs=0.05)
    assert [amplitude(sample[:, variate], 24) for variate in range(4)] == pytest.approx([1] * 4, abs=0.1)


def test_zeros_tails_counts_and_caps_survive(rng):
    rain = np.exp(rng.normal(0, 1.2, 3000)) * (autoregression(rng, 3000, 0.6) > 1.05)
    counts, percent = rng.poisson(4 + 3 * wave(3000, 24)), (90 + 8 * autoregression(rng, 3000, 0.7)).clip(max=100)
    generator = fit(dated([rain, counts, percent]), max_steps=30)
    for length in (24, 500):
        wet, whole, capped = generator.sample(24_000 // length, length).target.swapaxes(0, 1)
        assert wet.min() == 0 and (wet == 0).mean() == pytest.approx((rain == 0).mean(), abs=0.05)
        assert np.quantile(wet, 0.99) == pytest.approx(np.quantile(rain, 0.99), rel=0.25)
        assert (whole % 1 == 0).all() and whole.min() == 0 and capped.max() == 100


def test_a_panel_keeps_its_spread_between_and_within_series(rng):
    real = np.linspace(30, 235, 50)[:, None, None] + 5 * autoregression(rng, (50, 1, 60), 0.5)
    sample = fit(real).sample(300, 60).target
    assert sample.mean(-1).std() == pytest.approx(real.mean(-1).std(), rel=0.1)
    assert sample.std(-1).mean() == pytest.approx(real.std(-1).mean(), rel=0.1)


def test_a_ragged_panel_with_gaps_fits_and_counts_what_it_skips(rng):
    targets = [50 + 5 * wave(n, 24) + rng.standard_normal(n) for n in (3, 50, 5000)]
    for target in targets[1:]:
        target[rng.random(len(target)) < 0.1] = np.nan
    targets += [np.full(40, np.nan), np.full(400, 70.0)]
    start = pd.Period("2024-01-01", "h")
    generator = fit([Series(str(i), start, np.float32(t)[None], ("x",)) for i, t in enumerate(targets)])
    sample = generator.sample(100, 100).target
    assert 35 < sample.min() < sample.max() == 70
    assert generator.config.left_out == {"series with no values": 1, "series shorter than the window": 1}


def test_the_held_out_blocks_have_no_say_in_the_weights():
    real = REAL[:, :600]
    spoilt = np.where(Split.of(read_series(real), 24).part == TRAINING, real, 1e9)
    first, second = (fit(each, max_steps=3) for each in (real, spoilt))
    for part in ("tokenizer", "flow", "detail"):
        torch.testing.assert_close(
            getattr(first, part).state_dict(), getattr(second, part).state_dict(), rtol=0, atol=0
        )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"window": 256}, "too short for a window of 256: it has 2,000 .* It takes 2,048"),
        ({"window": 30}, "multiple of 4"),
        ({"ids_from": 2}, "ids_from"),
        ({"bandwidth": -1}, "bandwidth"),
        ({"branches": [{"width": 8}]}, "depth"),
        ({"measured": {}}, "found by the fit"),
        ({"preset": "huge"}, "Known: default, paper-128"),
        ({"device": "abacus"}, "device"),
    ],
)
def test_bad_settings_are_refused_by_name(settings, cause):
    with pytest.raises(InputError, match=cause):
        fit(REAL, **settings)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.encode(np.zeros((3, 24, 1))), r"\(window, 1, 24\)"),
        (lambda model: model.encode(np.full((3, 1, 24), np.nan)), "missing"),
        (lambda model: model.decode(np.full((3, 6), 32)), "from 0 to 31"),
        (lambda model: model.sample(steps=0), "steps"),
        (lambda model: UniFlow().sample(), "not been fitted"),
    ],
)
def test_bad_calls_are_refused(seasonal, call, cause):
    with pytest.raises(InputError, match=cause):
        call(seasonal)

import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.signal import lfilter, lfiltic

from tsfoundry.hub import InputError
from tsfoundry.hub.randomness import seeded
from tsfoundry.pretrain import Forecaster
from tsfoundry.pretrain.forecaster.autoregression import extend
from tsfoundry.pretrain.forecaster.config import cell_edges
from tsfoundry.pretrain.forecaster.leads import find_leads
from tsfoundry.pretrain.forecaster.quantiles import sample_gaps
from tsfoundry.pretrain.forecaster.seasons import find_period, variograms
from tsfoundry.pretrain.predictor import QUANTILE_LEVELS

SMALL = {"context_length": 256, "horizon_length": 96, "hidden_size": 16, "feed_forward_size": 16, "num_heads": 2}
SAVED = Path(__file__).parent / "saved"


def randomised(**settings):
    """Every weight is random, so that no part is switched off by a zero start."""
    with seeded(0), torch.no_grad():
        model = Forecaster(**SMALL, flip_averaging=True, **settings).eval()
        for parameter in model.parameters():
            parameter.add_(0.05 * torch.randn_like(parameter))
    return model


@pytest.fixture(scope="module", params=["gated", "patchtst"])
def model(request):
    return randomised(architecture=request.param, autoregression_order=8, empirical_quantiles=True)


def wave(length, seed=0):
    return np.sin(np.arange(length) * np.pi / 12) + 0.1 * np.random.default_rng(seed).normal(size=length)


def periods(values):
    flat = (values - np.polyval(np.polyfit(np.arange(len(values)), values, 1), np.arange(len(values)))) / values.std()
    variogram = variograms(flat[None].astype(np.float32), np.array([len(values)]))[0]
    first, strength = find_period(variogram, 1)
    return first, find_period(variogram, first)[0], strength


def test_any_context_and_horizon_gives_finite_ordered_quantiles(model):
    rng = np.random.default_rng(0)
    contexts = [[3.0], [1, 2], [np.nan, 4, np.nan], np.zeros(50), np.r_[np.zeros(99), 1e30], np.r_[5.0, [np.nan] * 999]]
    for length in [*range(3, 20), *rng.integers(20, 600, 30)]:
        values = rng.standard_t(2, length).cumsum() * 10.0 ** rng.integers(-9, 12)
        values[1:][rng.random(length - 1) < rng.choice([0, 0.2, 0.9])] = rng.choice([np.nan, np.inf])
        contexts.append(values)
    for horizon in (1, 17, 1500):
        quantiles = model.predict_quantiles(contexts, horizon)
        assert quantiles.shape == (len(contexts), horizon, 9)
        assert np.isfinite(quantiles).all() and (np.diff(quantiles) >= 0).all()


def test_a_constant_is_forecast_exactly_and_counts_stay_above_zero(model):
    constant, counts = model.predict_quantiles([np.full(40, 7.1), np.random.default_rng(0).poisson(0.1, 200)], 30)
    assert (constant == 7.1).all()
    assert counts.min() == 0 < counts.max()


@pytest.mark.parametrize(("level", "scale"), [(0, 1e-9), (0, 1e12), (1e6, 100), (1.7e9, 1)])
def test_forecasts_follow_the_units(model, level, scale):
    plain, moved = model.predict_quantiles([wave(200), level + scale * wave(200)], 40)
    np.testing.assert_allclose((moved - level) / scale, plain, atol=1e-3)


def test_the_negated_series_gets_the_mirrored_forecast(model):
    up, down = model.predict_quantiles([np.exp(wave(200)), -np.exp(wave(200))], 40)
    np.testing.assert_allclose(-down[:, ::-1], up, atol=1e-4)


def test_a_forecast_depends_on_neither_its_batch_nor_its_horizon_nor_leading_gaps(model):
    alone = model.predict_quantiles([wave(90)], 20)[0]
    crowd = [wave(700, 1), np.r_[[np.nan] * 50, wave(90)], *(wave(9, seed) for seed in range(150)), wave(90)]
    np.testing.assert_allclose(model.predict_quantiles(crowd, 300)[[1, -1], :20], [alone, alone], atol=1e-4)


def test_joint_forecasts_use_the_other_variates_in_any_order_and_no_other_series():
    model = randomised()
    group = np.stack([wave(150, seed) for seed in range(3)])
    group[1, :120] = np.nan
    joint, single, _ = model.predict_quantiles([group, group[:1], group[:2] ** 2], 24)
    assert joint.shape == (3, 24, 9)
    np.testing.assert_allclose(model.predict_quantiles([group[::-1]], 24)[0][::-1], joint, atol=1e-4)
    np.testing.assert_allclose(single, model.predict_quantiles([group[0]], 24), atol=1e-4)
    assert np.abs(joint[0] - single[0]).max() > 1e-3


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_a_model_cast_to_another_type_still_forecasts(model, dtype):
    cast = copy.deepcopy(model).to(dtype).predict_quantiles([1e6 + wave(200)], 8)
    np.testing.assert_allclose(cast, model.predict_quantiles([1e6 + wave(200)], 8), atol=0.05, rtol=0)


def test_masked_values_are_missing(model):
    values = wave(100)
    masked = np.ma.masked_greater(values, 1)
    np.testing.assert_array_equal(*model.predict_quantiles([masked, np.where(values > 1, np.nan, values)], 8))


@pytest.mark.parametrize(
    ("contexts", "horizon", "message"),
    [
        ([wave(9), [np.nan] * 5], 4, "Context 1 has no observed value"),
        ([[]], 4, "Context 0 has no observed value"),
        ([[wave(9), [np.nan] * 9]], 4, "Context 0 has a variate with no observed value"),
        (wave(9), 4, "Put a single series in a list"),
        ([[1, 1e200]], 4, "Context 0 has values beyond"),
        ([["a"]], 4, "Context 0 is not an array of numbers"),
        ([wave(9), [wave(9)]], 4, "must be all"),
        ([wave(9)], 0, "prediction_length must be positive"),
        ([wave(9)], 10**9, "too many"),
    ],
)
def test_refusals_name_the_cause(model, contexts, horizon, message):
    with pytest.raises(InputError, match=message):
        model.predict_quantiles(contexts, horizon)


def test_the_gluonts_predictor_dates_and_shapes_its_forecasts(model):
    start, pair = pd.Period("2024-01-01", "D"), np.stack([wave(31), wave(31, 1)])
    (single,) = model.to_predictor(5).predict([{"start": start, "target": pair[0], "item_id": "a"}])
    (joint,) = model.to_predictor(5).predict([{"start": start, "target": pair}])
    assert (single.start_date, single.item_id) == (pd.Period("2024-02-01", "D"), "a")
    np.testing.assert_array_equal(single.quantile(0.9), model.predict_quantiles([pair[0]], 5)[0, :, 8])
    np.testing.assert_array_equal(joint.quantile(0.5), model.predict_quantiles([pair], 5)[0][..., 4].T)


def test_cells_are_single_steps_near_the_origin_and_then_double():
    assert np.diff(cell_edges(40, 2, 2)).tolist() == [1] * 8 + [2] * 4 + [4] * 4 + [8] * 2


def test_the_variogram_is_the_mean_squared_difference():
    values = np.zeros((1, 64), np.float32)
    values[0, :50] = wave(50)
    expected = [np.mean((values[0, lag:50] - values[0, : 50 - lag]) ** 2) for lag in range(1, 50)]
    np.testing.assert_allclose(variograms(values, np.array([50]))[0, 1:50], expected, atol=1e-4)


@pytest.mark.parametrize("period", [3, 7, 12, 23, 53, 144, 200])
def test_a_planted_period_is_found_under_a_trend_and_a_walk(period):
    rng = np.random.default_rng(period)
    season = np.resize(rng.normal(size=period), 1500)
    assert periods(season + 0.1 * rng.normal(size=1500).cumsum() + np.arange(1500) / 50)[0] == period


def test_a_week_is_found_around_its_days_and_a_walk_has_no_strong_season():
    working = np.arange(1500) // 24 % 7 < 5
    assert periods((1 + wave(1500)) * (0.6 + 0.4 * working))[:2] == (24, 168)
    assert periods(np.random.default_rng(0).normal(size=1500).cumsum())[2] < 0.5 < periods(wave(1500))[2]


def test_the_autoregression_gives_a_planted_process_s_mean_and_spread():
    values = lfilter([1], [1, -1.2, 0.5], np.random.default_rng(0).normal(size=20_000))
    mean, deviation = extend(np.float32(values + 7), 8, 30)
    expected, _ = lfilter([1], [1, -1.2, 0.5], np.zeros(30), zi=lfiltic([1], [1, -1.2, 0.5], values[:-3:-1]))
    np.testing.assert_allclose(mean, 7 + expected, atol=0.1)
    np.testing.assert_allclose(deviation**2, np.cumsum(lfilter([1], [1, -1.2, 0.5], np.eye(30)[0]) ** 2), rtol=0.05)


@pytest.mark.parametrize("size", [1, 2, 5, 14, 79])
def test_a_sample_s_gaps_are_those_of_numpy_s_quantiles(size):
    sample, gaps = np.random.default_rng(size).exponential(size=size).astype(np.float32), np.empty(8, np.float32)
    expected = np.quantile(sample, QUANTILE_LEVELS, method="weibull")
    assert sample_gaps(sample, gaps) == pytest.approx(expected[4])
    np.testing.assert_allclose(gaps, np.diff(expected), atol=1e-6)


def test_a_leader_gives_away_its_followers_next_steps():
    walk = np.random.default_rng(0).normal(size=410).cumsum().astype(np.float32)
    values = np.stack([walk[10:], -2 * walk[:-10], -2 * walk[:-10]])
    leads = find_leads(values, np.full(3, 400), np.array([2, 1]))
    np.testing.assert_allclose(leads[1, 0, :10], -2 * (walk[-10:] - walk[-11]), rtol=0.05)
    assert not leads[1, :, 10:].any() and not leads[2].any() and leads[0, 1].max() < 0.05


@pytest.mark.parametrize("folder", sorted(SAVED.glob("format-*")), ids=lambda folder: folder.name)
def test_a_saved_forecaster_still_gives_its_forecasts(folder):
    """Never regenerate these files: a failure means that users' saved models would change their forecasts."""
    record = json.loads((folder / "forecasts.json").read_text())
    contexts = [np.array(context, float) for context in record["contexts"]]
    forecasts = Forecaster.from_pretrained(folder).predict_quantiles(contexts, record["prediction_length"])
    np.testing.assert_allclose(np.concatenate(forecasts)[:, ::7, ::4], record["quantiles"], atol=2e-3)


def test_a_table_and_a_fractional_horizon_are_refused():
    model, table = Forecaster(**SMALL), pd.DataFrame({"a": np.arange(9.0), "b": 1.0})
    with pytest.raises(InputError, match="Context 0 is a table"):
        model.predict_quantiles([table], 4)
    with pytest.raises(InputError, match="whole number"):
        model.predict_quantiles([table.a], 4.5)

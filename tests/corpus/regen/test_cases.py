"""Kinds of real data that generators get wrong."""

import numpy as np
import pandas as pd
import pytest
import torch
from planted import amplitude, autoregression, daily_and_weekly, dated, fit, wave

from tsfoundry.corpus import Series
from tsfoundry.corpus.generators.regen import budget
from tsfoundry.hub import InputError


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_sample_far_longer_than_the_reference_keeps_its_seasons_and_spread():
    real = daily_and_weekly()
    generator = fit(dated(real))
    sample = generator.sample(1, 8192).target[0, 0]
    for quarter in sample.reshape(4, -1):
        assert (amplitude(quarter, 24), amplitude(quarter, 168), quarter.mean()) == pytest.approx((3, 1.5, 10), abs=0.3)
    assert np.abs(np.diff(sample)).max() < 1.6 * np.abs(np.diff(real)).max()
    long = generator.sample(1, 100_000).target[0, 0]
    assert long[-10_000:].std() == pytest.approx(long[:10_000].std(), rel=0.1)


@pytest.mark.parametrize(("level", "size"), [(5000, 200), (1e-9, 1e-10), (1e12, 1e11), (1e6, 100), (-40, 3)])
def test_original_units_survive_at_any_scale_and_under_bfloat16(level, size, rng):
    with torch.autocast("cpu", torch.bfloat16):
        generator = fit(level + size * (wave(1000, 24) + 0.05 * rng.standard_normal(1000))).to(torch.bfloat16)
        sample = generator.sample(4, 480).target.astype(float)
    assert (sample.mean() - level) / size == pytest.approx(0, abs=0.03)
    assert amplitude(sample, 24) / size == pytest.approx(1, abs=0.03)


def test_a_noiseless_wave_comes_back(rng):
    sample = fit(5000 + 200 * wave(1000, 24)).sample(2, 480).target
    assert (sample.mean(), amplitude(sample, 24), sample.std() * 2**0.5) == pytest.approx((5000, 200, 200), abs=4)


@pytest.mark.parametrize(("known", "length"), [(60, 300), (60, 10), (110, 300)])
def test_weekend_dips_fall_on_weekends(rng, known, length):
    days = pd.date_range("2024-02-07", periods=known)
    generator = fit(dated(100 - 40 * (days.dayofweek >= 5) + rng.normal(0, 3, known), "D", days[0]))
    table = generator.sample(8, length).to_pandas()
    assert table.groupby("item_id").timestamp.nunique().eq(length).all()
    assert ((table.v0 < 80) == (table.timestamp.dt.dayofweek >= 5)).all()


def test_steady_growth_goes_on_with_steps_of_the_same_size(rng):
    real = 100 * np.exp(np.cumsum(0.01 + 0.004 * autoregression(rng, 300, 0.3)))
    sample = fit(dated(real, "QS", "1940-01-01")).sample(16, 300).target[:, 0]
    assert (sample[:, -1] > 5 * sample[:, 0]).all()
    assert 0.5 < np.diff(np.log(sample)).std() / np.diff(np.log(real)).std() < 2


def test_twenty_years_of_fast_growth_give_a_thousand_without_overflow(rng):
    generator = fit(dated(np.exp(np.cumsum(rng.normal(0.2, 0.05, 20))), "YS"))
    batch = generator.sample(8, 1024)
    assert 0 < batch.target.min() < batch.target.max() < 1e12
    assert batch.to_pandas().timestamp.dt.year.max() > 3000


def test_a_panel_keeps_its_spread_between_and_within_series(rng):
    real = np.linspace(30, 235, 50)[:, None, None] + 5 * autoregression(rng, (50, 1, 200), 0.5)
    sample = fit(real).sample(200, 200).target
    assert sample.mean(-1).std() == pytest.approx(real.mean(-1).std(), rel=0.05)
    assert sample.std(-1).mean() == pytest.approx(real.std(-1).mean(), rel=0.1)


def test_smooth_and_rough_series_of_one_panel_stay_so(rng):
    real = np.stack([level + autoregression(rng, (1, 400), memory) for level, memory in [(0, 0.0), (100, 0.9)] * 5])
    sample = fit(real).sample(40, 400).target[:, 0]
    memory = np.array([np.corrcoef(row[1:], row[:-1])[0, 1] for row in sample])
    assert memory[sample.mean(1) < 50].mean() == pytest.approx(0, abs=0.07)
    assert memory[sample.mean(1) > 50].mean() == pytest.approx(0.9, abs=0.04)


def test_no_series_of_a_panel_is_favoured(rng):
    generator = fit(100 * np.arange(4)[:, None, None] + rng.standard_normal((4, 1, 50)))
    levels = [generator.sample(6, 1, seed=seed).target.ravel() for seed in range(60)]
    assert np.bincount(np.rint(np.ravel(levels) / 100).astype(int)) == pytest.approx(90, abs=12)


def test_rainfall_keeps_its_zeros_and_its_tail(rng):
    real = np.exp(rng.normal(0, 1.2, 5000)) * (autoregression(rng, 5000, 0.6) > 1.05)
    sample = fit(dated(real)).sample(16, 5000).target
    assert sample.min() == 0
    assert (sample == 0).mean() == pytest.approx((real == 0).mean(), abs=0.02)
    assert np.quantile(sample, 0.99) == pytest.approx(np.quantile(real, 0.99), rel=0.15)


@pytest.mark.parametrize("temperature", [1, 2])
def test_counts_stay_whole_a_cap_holds_and_nights_stay_dark(rng, temperature):
    day = wave(1440, 24, -np.pi / 2)
    counts, percent = rng.poisson(4 + 3 * day), (90 + 8 * autoregression(rng, 1440, 0.7)).clip(max=100)
    solar = day.clip(0).round(6) * rng.uniform(100, 800, 60).repeat(24)
    table = fit(dated([counts, percent, solar])).sample(8, 1000, temperature=temperature).to_pandas()
    assert (table.v0 % 1 == 0).all() and table.v0.min() == 0
    assert table.v1.max() == 100
    assert (table.v2[~table.timestamp.dt.hour.between(7, 17)] == 0).all()
    assert table.v2[table.timestamp.dt.hour == 12].mean() == pytest.approx(solar[12::24].mean(), rel=0.15)


def test_a_ragged_panel_with_gaps_fits_and_counts_what_it_skips(rng):
    targets = [50 + 5 * wave(n, 24) + rng.standard_normal(n) for n in (3, 50, 5000)]
    for target in targets[1:]:
        target[rng.random(len(target)) < 0.1] = np.nan
    targets += [np.full(40, np.nan), np.full(40, 70.0)]
    start = pd.Period("2024-01-01", "h")
    generator = fit([Series(str(i), start, np.float32(t)[None], ("x",)) for i, t in enumerate(targets)])
    sample = generator.sample(40, 500).target
    assert 35 < sample.min() < sample.max() == 70
    assert (sample == 70).all(-1).sum() == 10
    assert generator.config.left_out == {"series with no values": 1}


def test_a_series_that_lacks_a_variate_borrows_it(rng):
    real = np.array([10, 500])[:, None] + rng.standard_normal((3, 2, 300))
    real[0, 1] = np.nan
    assert fit(real).sample(6, 100).target[:, 1] == pytest.approx(500, abs=8)


@pytest.mark.parametrize("seed", range(12))
def test_any_small_awkward_panel_gives_finite_samples_near_its_range(seed):
    rng = np.random.default_rng(seed)
    real = rng.standard_t(3, (rng.integers(1, 4), rng.integers(1, 4), int(np.exp(rng.uniform(0, 5)))))
    real = [real, real.cumsum(-1), real.round(), real > 1, 0 * real + 3, real[:, :1].repeat(2, 1)][seed % 6] * 1.0
    real[..., 1:][rng.random(real[..., 1:].shape) < rng.choice([0, 0.5])] = np.nan
    sample = fit(real, max_steps=2).sample(3, int(rng.integers(1, 200))).target
    assert np.abs(sample).max() <= 20 * np.nanmax(np.abs(real))


def test_data_past_the_budget_is_counted_and_keeps_its_calendar(monkeypatch):
    monkeypatch.setattr(budget, "MAX_VALUES", 1000)
    generator = fit(dated(wave(2003, 24) + 0.01 * np.random.default_rng(0).standard_normal(2003)))
    assert generator.config.left_out == {"values past the fit's budget": 1003}
    table = generator.sample(2, 48).to_pandas()
    assert table.v0[table.timestamp.dt.hour == 6].mean() == pytest.approx(1, abs=0.05)


def test_mixed_frequencies_are_refused_by_series():
    panel = [Series(f, pd.Period("2024", f), np.ones((1, 9), np.float32), ("x",)) for f in ("h", "D")]
    with pytest.raises(InputError, match="series 'D' has freq D"):
        fit(panel)

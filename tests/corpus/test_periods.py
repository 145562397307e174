import numpy as np
import pytest
from planted import autoregression, daily_and_weekly, dated, wave

from tsfoundry.corpus import read_series
from tsfoundry.corpus.periods import calendar_periods, find_periods
from tsfoundry.corpus.seasons import fit_season


@pytest.mark.parametrize(
    ("freq", "expected"),
    [("h", [24, 168]), ("15min", [96, 672]), ("D", [7, 365.2425]), ("M", [12]), ("Q-DEC", [4]), ("Y-DEC", [])],
)
def test_calendar_periods(freq, expected):
    assert calendar_periods(freq) == pytest.approx(expected)


@pytest.mark.parametrize("wrap", [dated, np.asarray])
def test_a_day_within_a_week_is_found_with_or_without_dates(wrap):
    assert find_periods(read_series(wrap(daily_and_weekly()))) == [24, 168]


@pytest.mark.parametrize("seed", range(12))
def test_any_planted_period_is_found(seed):
    rng = np.random.default_rng(seed)
    period = float(rng.integers(3, 150)) + (0.37 if seed % 2 else 0)
    values = wave(3000, period, rng.uniform(0, 6)) + 0.3 * autoregression(rng, 3000, 0.5)
    (found,) = find_periods(read_series(values))
    assert 3000 / found == pytest.approx(3000 / period, abs=0.1)  # cycles in the whole series


def test_a_cycle_led_by_its_second_harmonic_gets_its_full_period():
    values = 0.5 * wave(2000, 30) + wave(2000, 15) + 0.2 * np.random.default_rng(0).standard_normal(2000)
    assert find_periods(read_series(values)) == [30]


def test_a_period_outside_the_calendar_is_found_in_dated_data():
    values = wave(3000, 24) + wave(3000, 37) + 0.3 * np.random.default_rng(0).standard_normal(3000)
    assert find_periods(read_series(dated(values))) == [24, 37]


@pytest.mark.parametrize("memory", [0, 0.9, 1])
@pytest.mark.parametrize("wrap", [dated, np.asarray])
def test_noise_and_random_walks_get_no_season(memory, wrap):
    rng = np.random.default_rng(0)
    for length in rng.integers(100, 4000, 15):
        assert find_periods(read_series(wrap(autoregression(rng, (2, length), memory)))) == []


def test_variance_explained_is_held_out():
    rng = np.random.default_rng(0)
    values = np.stack([2**0.5 * wave(2400, 24), np.zeros(2400)]) + rng.standard_normal((2, 2400))
    season = fit_season([values], [np.arange(2400)], 24, False, 0.01)
    assert season.explained[0] == pytest.approx([1, 0], abs=0.1)
    assert not season.templates[0, 1].any()
    assert season.templates[0, 0] == pytest.approx(2**0.5 * wave(24, 24), abs=0.25)


def test_short_undated_series_are_aligned_and_share_a_template():
    rng = np.random.default_rng(0)
    clean = [wave(18, 12, 2 * np.pi * shift / 12)[None] for shift in rng.integers(12, size=40)]
    noisy = [each + 0.2 * rng.standard_normal((1, 18)) for each in clean]
    season = fit_season(noisy, [np.arange(18)] * 40, 12, False, 0.01)
    assert np.abs(season.templates - np.array(clean)[..., :12]).mean() < 0.15

import numpy as np
import pytest
from planted import autoregression, daily_and_weekly, dated, fit

from tsfoundry.corpus import KernelSynth, assess, write_report
from tsfoundry.corpus.quality.profile import Profile
from tsfoundry.corpus.quality.windows import Windows, coverage, hold_out, nearest_distances
from tsfoundry.hub import InputError

REAL = daily_and_weekly(0, 4032, 3)


def test_a_fresh_draw_of_the_same_process_passes():
    assessment = assess(daily_and_weekly(1, 4032, 3), REAL)
    assert assessment.failed == []
    assert assessment.table.synthetic["nearest-neighbour ratio"] == pytest.approx(1, abs=0.05)


def test_an_exact_copy_is_flagged_as_copying_alone():
    assert assess(REAL, REAL).failed == ["nearest-neighbour ratio"]


def test_a_time_shuffled_copy_fails_on_dynamics_alone():
    shuffled = np.random.default_rng(0).permutation(REAL, axis=1)
    assert set(assess(shuffled, REAL).failed) == {"spectrum", *(f"autocorrelation at lag {n}" for n in (1, 24, 168))}


def test_wrong_spread_and_lost_correlation_are_caught():
    assert "standard deviation" in assess(10 + 1.3 * (REAL - 10), REAL).failed
    apart = np.stack([np.roll(row, 8 * index) for index, row in enumerate(REAL)])
    assert "cross-correlation" in assess(apart, REAL).failed


def test_a_copied_panel_of_short_series_is_flagged():
    real, fresh = autoregression(np.random.default_rng(0), (2, 100, 1, 30), 0.5)
    assert assess(real, real).failed == ["nearest-neighbour ratio"]
    assert assess(fresh, real).failed == []


def test_autocorrelation_matches_the_closed_form_despite_gaps():
    rng = np.random.default_rng(0)
    values = autoregression(rng, (1, 100_000), 0.8)
    values[rng.random(values.shape) < 0.3] = np.nan
    profile = Profile.of(np.split(values, 10, axis=1), 5, 64)
    assert profile.autocorrelation[0] == pytest.approx(0.8 ** np.arange(6), abs=0.02)


@pytest.mark.parametrize("shape", [(1, 1, 1000), (3, 1, 97), (40, 1, 12)])
def test_held_out_parts_share_no_step_with_the_rest(shape):
    values = np.arange(np.prod(shape), dtype=float).reshape(shape)
    rest, held = hold_out(list(values), 5, 8)
    assert sorted(np.hstack([*rest, *held])[0]) == list(values.ravel())
    assert np.hstack(held).size == pytest.approx(values.size / 5, rel=0.15)
    assert (np.diff(Windows(rest, 6).spread_out(10_000)) == 1).all()


def test_nearest_distances_and_coverage_match_brute_force():
    real, other = np.random.default_rng(0).standard_normal((2, 2, 200))
    known, queries = Windows([real], 5), Windows([other], 5).spread_out(30)
    everything = known.spread_out(1000)
    expected = np.sqrt(((queries[:, None] - everything) ** 2).sum((2, 3))).min(1)
    assert nearest_distances(queries, known) == pytest.approx(expected, rel=1e-4)
    assert (coverage(everything, everything), coverage(everything, queries + 100)) == (1, 0)


def test_regens_report_is_self_contained_and_keeps_names_as_text(tmp_path):
    values = daily_and_weekly(0, 1500, 2)
    values[1] += np.roll(values[0], 2)
    reference = dated(values).set_axis(["<script>alert(1)</script>", r"$\frac$"], axis=1)
    assessment = write_report(fit(reference), reference, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert assessment.failed == []
    assert "<script>" not in page and "&lt;script&gt;" in page and "http:" not in page and "https:" not in page
    assert "Causal graph" in page and page.count('src="data:image/png') == page.count("<img") == 6


def test_a_prior_is_reported_on_any_reference(tmp_path):
    assessment = write_report(KernelSynth(), REAL[:, :1000], tmp_path / "report.html")
    assert "cross-correlation" in assessment.failed
    assert "differ" in (tmp_path / "report.html").read_text()


def test_a_report_never_replaces_a_data_file(tmp_path):
    (tmp_path / "load.csv").write_text("kept")
    with pytest.raises(InputError, match="HTML"):
        write_report(KernelSynth(), REAL, tmp_path / "load.csv")
    assert (tmp_path / "load.csv").read_text() == "kept"

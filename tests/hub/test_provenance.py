import tracemalloc

import numpy as np
import pytest

from tsfoundry.hub import Provenance

VALUES = np.random.default_rng(0).normal(size=(2, 5000)).astype(np.float32)
REAL = Provenance.of("real", [VALUES])


def test_any_slice_of_200_values_matches():
    assert all(REAL.overlaps([VALUES[start % 2, start : start + 200]]) for start in range(0, 4800, 37))


def test_gaps_at_the_edges_do_not_hide_a_slice():
    assert REAL.overlaps([np.pad(VALUES[0, 100:400], 50, constant_values=np.nan)])


def test_other_data_does_not_match():
    assert not REAL.overlaps([VALUES[:, ::-1], VALUES + 1, np.zeros(0, np.float32)])


@pytest.mark.parametrize("mean", [0, 0.2, 3])
def test_zeros_and_small_counts_leave_no_fingerprint(mean):
    counts = np.random.default_rng(0).poisson(mean, 20_000).astype(np.float32)
    assert not len(Provenance.of("counts", [counts]).fingerprints)


@pytest.mark.parametrize("pattern", [[7], [0, 1], [0] * 23 + [1]])
def test_a_long_repeating_series_costs_no_more_than_a_varied_one(pattern):
    def peak(values):
        tracemalloc.start()
        Provenance.of("", [values.astype(np.float32)])
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(np.resize(pattern, 200_000)) < 1.5 * peak(np.random.default_rng(0).normal(size=200_000))


def test_a_merge_keeps_the_names_and_matches_of_both():
    merged = Provenance.merge([REAL, Provenance.of("more", [-VALUES])])
    assert merged.references == ("more", "real") and merged.overlaps([VALUES]) and merged.overlaps([-VALUES])

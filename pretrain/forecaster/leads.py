"""Leading indicators: where one variate follows another at a lag, the leader's latest steps are its next ones.

Attention across variates sees pooled patches, from which a small model cannot read off an exact lag.
"""

import numpy as np

from tsfoundry.corpus.arrays import Floats, Ints
from tsfoundry.corpus.compiled import compiled

MAX_LEAD = 96
_STEPS_COMPARED = 768


def find_leads(values: Floats, lengths: Ints, group_sizes: Ints) -> Floats:
    """For left-aligned (series, time) values in consecutive groups, (series, 2, MAX_LEAD).

    Row 0 is the change from the origin that the best leader implies at each step ahead. Row 1 is the share of that
    step's change that it explains. Both are 0 for a series with no leader.
    """
    leads = np.zeros((len(values), 2, MAX_LEAD), np.float32)
    for stop, size in zip(group_sizes.cumsum()[group_sizes > 1], group_sizes[group_sizes > 1], strict=True):
        group = slice(stop - size, stop)
        _follow(values[group], lengths[group], leads[group])
    return leads


@compiled(fastmath=True)
def _follow(values: Floats, lengths: Ints, leads: Floats) -> None:
    # Levels correlate by chance, so changes are compared.
    variates, span = len(values), min(lengths.max() - 1, _STEPS_COMPARED)
    changes, norms = np.zeros((variates, span), np.float32), np.full(variates, 1e-12)
    for variate in range(variates):
        length = lengths[variate]
        for back in range(1, min(span, length - 1) + 1):
            change = values[variate, length - back] - values[variate, length - back - 1]
            changes[variate, span - back] = change
            norms[variate] += change * change
    for follower in range(variates):
        best, best_leader, best_lag, correlation = 3 / np.sqrt(max(span, 1)), -1, 0, 0.0
        for lag in range(1, min(MAX_LEAD, span // 3) + 1):
            # What the follower's own past says at this lag, such as a shared season, is no news.
            own = abs(_dot(changes[follower, lag:], changes[follower, :-lag])) / norms[follower]
            for leader in range(variates):
                found = _dot(changes[follower, lag:], changes[leader, :-lag]) / np.sqrt(norms[follower] * norms[leader])
                if abs(found) - own > best:
                    best, best_leader, best_lag, correlation = abs(found) - own, leader, lag, found
        if best_leader >= 0:
            gain, total = correlation * np.sqrt(norms[follower] / norms[best_leader]), 0.0
            for step in range(best_lag):
                total += gain * changes[best_leader, span - best_lag + step]
                leads[follower, 0, step], leads[follower, 1, step] = total, correlation**2


@compiled(fastmath=True)
def _dot(left: Floats, right: Floats) -> float:
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return float(total)

"""The part of a large reference that a fit uses, so that its time and memory are bounded."""

from collections import Counter
from dataclasses import replace

import numpy as np

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.progress import log

from ...series import Panel

MAX_SERIES = 1024
MAX_VARIATES = 2048
MAX_VALUES = 4_000_000
_LONG_ENOUGH = 16_384  # steps; series are cut to this before whole ones are given up


def within_budget(reference: Panel, rng: np.random.Generator) -> Panel:
    """At most MAX_SERIES series, drawn at random, and their latest steps up to MAX_VALUES in all."""
    variates = len(reference[0].target)
    if variates > MAX_VARIATES:
        raise InputError(f"{reference.name} has {variates:,} variates, and ReGeN takes up to {MAX_VARIATES:,}.")
    lengths, steps = np.array([series.target.shape[1] for series in reference]), MAX_VALUES // variates
    order = rng.permutation(len(reference))[:MAX_SERIES]
    order = np.sort(order[: max(1, int((lengths[order].clip(max=_LONG_ENOUGH).cumsum() <= steps).sum()))])
    longest = int(min(lengths[order].max(), steps))
    while lengths[order].clip(max=longest).sum() > steps:
        longest = int(0.9 * longest)

    kept = []
    for series in (reference[int(index)] for index in order):
        cut = max(0, series.target.shape[1] - longest)
        kept.append(replace(series, start=series.start + cut, target=series.target[:, cut:]))
    for variate in np.flatnonzero(~np.any([np.isfinite(series.target).any(1) for series in kept], 0)):
        raise InputError(f"{reference.name}: variate {kept[0].variate_names[variate]!r} has no values. Leave it out.")

    left_out = Counter(reference.left_out)
    if over := int(lengths.sum() - lengths[order].clip(max=longest).sum()) * variates:
        left_out["values past the fit's budget"] = over
        log.warning("%s: left out %s values past the fit's budget", reference.name, f"{over:,}")
    return replace(reference, series=kept, left_out=left_out)

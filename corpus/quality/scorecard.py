"""The generation scores of whole series, each beside the score of real data against itself."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from tsfoundry.hub.errors import InputError, unknown_name
from tsfoundry.hub.progress import track

from ..arrays import Floats, standardise
from ..generators.base import usable_reference
from ..reading import read_series
from . import scores
from .assessment import MAX_SERIES, WINDOW
from .windows import Pieces, Windows, hold_out

MIN_WINDOWS = 40
BLOCKS = 200


class Effort(NamedTuple):
    repeats: int
    windows: int
    variates: int
    encoder_steps: int


EFFORTS = {"quick": Effort(1, 1024, 8, 60), "full": Effort(5, 16_384, 64, 600)}


class TooFewWindows(InputError):
    pass


@dataclass(frozen=True)
class Scorecard:
    """`table` has a row for each score: `synthetic`, and `real` (one half of the reference against the other)."""

    table: pd.DataFrame
    shape: tuple[int, ...]  # of the real windows that were scored: (window, variate, time)
    effort: Effort


def scorecard(
    synthetic: Any, reference: Any, *, effort: Literal["quick", "full"] = "quick", seed: int = 0
) -> Scorecard:
    """Score two sets of series, each anything that `read_series` takes, on their windows that have no gaps.

    In a panel, each series is standardised on its own.
    """
    if effort not in EFFORTS:
        raise unknown_name("effort", effort, EFFORTS)
    panel, limits = usable_reference(read_series(reference)), EFFORTS[effort]
    sides = [[each.target for each in side[:: -(-len(side) // MAX_SERIES)]] for side in (panel, read_series(synthetic))]
    if (variates := len(sides[0][0])) != len(sides[1][0]):
        raise InputError(f"{panel.name} has {variates} variates and the synthetic series have {len(sides[1][0])}.")
    chosen = np.linspace(0, variates - 1, min(variates, limits.variates)).astype(int)
    like = sides[0][0][chosen] if len(panel) == 1 else None
    real, fake = ([standardise(piece[chosen], like) for piece in side] for side in sides)
    length = max(4, min(WINDOW, *(int(np.median([piece.shape[1] for piece in side])) // 2 for side in (real, fake))))
    halves = hold_out(real, 2, 2 * length, BLOCKS if len(real) == 1 else 20)
    cut = [_complete(pieces, length, limits.windows) for pieces in (real, fake, *halves)]
    whole, made, first, second = (scores.unit_scale(windows, cut[0]) for windows in cut)

    rows = []
    for repeat in track(range(seed, seed + limits.repeats), "Scores"):
        embed = scores.context_embedding(whole, seed=repeat, steps=limits.encoder_steps)
        measures: dict[str, Callable[[Floats, Floats], float]] = {
            "discriminative score (DS)": partial(scores.discriminative_score, seed=repeat),
            "predictive score (PS)": partial(scores.predictive_score, seed=repeat),
            "Context-FID": lambda *pair: scores.frechet_distance(*map(embed, pair)),  # noqa: B023
            "correlational score": scores.correlational_score,
            **{f"coarse-view distance, {n} steps": partial(scores.coarse_distance, factor=n) for n in (2, 4)},
        }
        rows.append([[measure(whole, made), measure(first, second)] for measure in measures.values()])
    return Scorecard(pd.DataFrame(np.mean(rows, 0), list(measures), ["synthetic", "real"]), whole.shape, limits)


def _complete(pieces: Pieces, length: int, count: int) -> Floats:
    long = [piece for piece in pieces if piece.shape[1] >= length]
    windows = Windows(long, length).spread_out(8 * count) if long else np.empty((0, 1, length))
    if len(windows := windows[np.isfinite(windows).all((1, 2))]) < MIN_WINDOWS:
        raise TooFewWindows(
            f"The scores take {MIN_WINDOWS} windows of {length} steps without gaps, in the sample and in each half of "
            f"the reference, and one of those has {len(windows)}."
        )
    return np.asarray(windows[np.linspace(0, len(windows) - 1, min(count, len(windows))).astype(int)])

"""Windows of series, held-out blocks, and nearest neighbours among windows."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors

from tsfoundry.hub.errors import InputError

from ..arrays import Floats, Ints

Pieces = Sequence[Floats]  # unbroken stretches, each (variate, time)

_CHUNK_VALUES = 2**23


class Windows:
    """Every stride-1 window of some pieces. None crosses from one piece to the next."""

    def __init__(self, pieces: Pieces, length: int) -> None:
        if not (pieces := [piece for piece in pieces if piece.shape[1] >= length]):
            raise InputError(f"No stretch of the series has the {length} steps of one window.")
        ends = np.cumsum([piece.shape[1] for piece in pieces])
        self.starts = np.concatenate(
            [np.arange(end - piece.shape[1], end - length + 1) for piece, end in zip(pieces, ends, strict=True)]
        )
        self.view = sliding_window_view(np.hstack(pieces, dtype=np.float32), length, axis=1)

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, index: Ints, variates: Ints | None = None) -> Floats:
        """(window, variate, time). `variates` (window, k) picks some variates of each."""
        return np.asarray(
            self.view[np.arange(len(self.view)) if variates is None else variates, self.starts[index, None]]
        )

    def spread_out(self, count: int) -> Floats:
        """Up to `count` windows, evenly spaced."""
        return self.take(np.linspace(0, len(self) - 1, min(count, len(self))).astype(int))

    def chunks(self) -> Iterator[Floats]:
        parts = -(-len(self) * self.view[:, 0].size // _CHUNK_VALUES)
        return map(self.take, np.array_split(np.arange(len(self)), min(parts, len(self))))


def hold_out(pieces: Pieces, every: int, shortest: int, blocks: int = 20) -> tuple[list[Floats], list[Floats]]:
    """The rest, and one part in `every`: whole series of a large panel, or else blocks spread through time.

    Blocks have at least `shortest` steps where the series allows. The two sides share no step.
    """
    if len(pieces) >= blocks:
        held = np.arange(len(pieces)) % every == every // 2
        return [p for p, out in zip(pieces, held, strict=True) if not out], list(pieces[every // 2 :: every])
    rest, out = [], []
    for piece in pieces:
        count = every * max(1, min(blocks, piece.shape[1] // shortest) // every)
        edges = np.linspace(0, piece.shape[1], count + 1).astype(int)
        cuts = np.split(
            piece, [edge for block in range(every // 2, count, every) for edge in edges[block : block + 2]], 1
        )
        rest += cuts[::2]
        out += cuts[1::2]
    return [piece for piece in rest if piece.size], [piece for piece in out if piece.size]


def flat(windows: Floats) -> Floats:
    """One row for each standardised window, with gaps at the mean."""
    return np.nan_to_num(windows.reshape(len(windows), -1))


def nearest_distances(queries: Floats, windows: Windows) -> Floats:
    """From each of `queries` (window, variate, time) to the nearest of `windows`."""
    nearest = [pairwise_distances_argmin_min(flat(queries), flat(chunk))[1] for chunk in windows.chunks()]
    return np.asarray(np.min(nearest, axis=0))


def coverage(real: Floats, synthetic: Floats, neighbours: int = 5) -> float:
    """The share of real windows with a synthetic one among their nearest real neighbours (Naeem et al., 2020)."""
    radius = NearestNeighbors(n_neighbors=neighbours).fit(flat(real)).kneighbors()[0][:, -1]
    return float(np.mean(pairwise_distances_argmin_min(flat(real), flat(synthetic))[1] <= radius))

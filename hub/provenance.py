"""Fingerprints of real data, which models and corpora inherit so that evaluation can detect overlap."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter1d

RUN_LENGTH = 32
MIN_DISTINCT = 16  # a run of zeros or small counts could be guessed, and would match unrelated data
WINDOW = 32  # of each WINDOW neighbouring runs, one is kept
MIN_MATCHES = 2

_MULTIPLIERS = np.frombuffer(hashlib.shake_128(b"tsfoundry").digest(8 * RUN_LENGTH), "<u8") | np.uint64(1)


def fingerprint(values: NDArray[np.float32]) -> NDArray[np.int64]:
    """Hashes of long, varied runs of a (time,) array.

    Winnowing keeps the runs whose hash is the least in a window. That choice depends on the values alone,
    so a slice keeps the same runs as the whole.
    """
    observed = values[np.isfinite(values)].astype(np.float32) + np.float32(0)  # -0.0 becomes 0.0
    if len(observed) < RUN_LENGTH:
        return np.empty(0, np.int64)
    runs = sliding_window_view(observed.view(np.uint32).astype(np.uint64), RUN_LENGTH)
    hashes = runs @ _MULTIPLIERS
    rank = (hashes >> np.uint64(32)).astype(np.uint32)
    least = rank == minimum_filter1d(rank, WINDOW, mode="nearest")
    least[1:] &= hashes[1:] != hashes[:-1]
    # Equal runs tie, so a constant or repeating series would keep nearly all of them. One of each will do.
    kept = runs[np.flatnonzero(least)[np.unique(hashes[least], return_index=True)[1]]]
    varied = kept[np.count_nonzero(np.diff(np.sort(kept)), axis=1) + 1 >= MIN_DISTINCT]
    digests = b"".join(hashlib.blake2b(run.tobytes(), digest_size=8).digest() for run in varied)
    return np.frombuffer(digests, "<i8")


@dataclass(frozen=True, eq=False)
class Provenance:
    """The real data behind a model or corpus: its names, and sorted int64 fingerprints of its values."""

    references: tuple[str, ...] = ()
    fingerprints: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(cls, name: str, targets: Iterable[NDArray[np.float32]]) -> "Provenance":
        """Fingerprint (time,) or (variate, time) arrays."""
        return cls.merge(cls((name,), fingerprint(row)) for target in targets for row in np.atleast_2d(target))

    @classmethod
    def merge(cls, parts: Iterable["Provenance"]) -> "Provenance":
        parts = [cls(), *parts]
        names = {name for part in parts for name in part.references}
        return cls(tuple(sorted(names)), np.unique(np.concatenate([part.fingerprints for part in parts])))

    def overlaps(self, targets: Iterable[NDArray[np.float32]]) -> bool:
        """Whether several runs of `targets` are in the real data. A rescaled or resampled copy escapes this."""
        if not len(self.fingerprints):
            return False
        return int(np.isin(Provenance.of("", targets).fingerprints, self.fingerprints).sum()) >= MIN_MATCHES

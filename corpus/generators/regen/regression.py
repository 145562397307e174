"""Sparse least squares on Gram matrices, with choices confirmed on held-out rows."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Floats, Mask

MIN_GAIN = 0.002  # of the squared error; on long references far smaller effects are significant, and useless


class Regression:
    """Predicts `target` (row,) from a subset of `features` (feature, row)."""

    def __init__(self, features: Floats, target: Floats, held: Mask) -> None:
        data = np.vstack([features, target], dtype=float)
        self.rows, self.held_rows = len(target), int(held.sum())
        self.gram, self.held = data @ data.T, data[:, held] @ data[:, held].T

    def weights(self, columns: Sequence[int], gram: Floats | None = None) -> Floats:
        gram = self.gram if gram is None else gram
        return np.asarray(self._inverse(columns, gram) @ gram[columns, -1])

    def prune(self, columns: Sequence[int], evidence: float) -> list[int]:
        """Drop the weakest column while its squared t statistic is under `evidence`."""
        kept = list(columns)
        while kept:
            weights = self.weights(kept)
            noise = _error(self.gram, kept, weights) / max(self.rows - len(kept), 1)
            strength = weights**2 / np.diag(self._inverse(kept, self.gram)) / noise
            if strength.min() >= evidence:
                break
            del kept[int(strength.argmin())]
        return kept

    def select(self, base: Sequence[int], groups: Sequence[Sequence[int]], limit: int, evidence: float) -> list[int]:
        """The indices of up to `limit` groups of columns that improve on `base`, and on held-out rows too."""
        train = self.gram - self.held

        def errors(chosen: Sequence[int]) -> tuple[float, float]:
            columns = sorted({*base, *(column for group in chosen for column in groups[group])})
            held = _error(self.held, columns, self.weights(columns, train))
            return _error(self.gram, columns, self.weights(columns)), held

        def merit(group: int, before: tuple[float, float], after: tuple[float, float]) -> float:
            gain = np.log(before[0] / after[0])
            needed = max(MIN_GAIN * len(groups[group]), (evidence + 4 * (len(groups[group]) - 1)) / self.rows)
            return float(gain - needed) if after[1] < before[1] else -1.0

        chosen: list[int] = []
        while len(chosen) < limit and self.held_rows:
            now = errors(chosen)
            merits = {g: merit(g, now, errors([*chosen, g])) for g in range(len(groups)) if g not in chosen}
            if max(merits.values(), default=0) <= 0:
                break
            chosen.append(max(merits, key=merits.__getitem__))
        for group in chosen[:-1]:  # an early choice may only have stood in for later ones
            others = [other for other in chosen if other != group]
            if merit(group, errors(others), errors(chosen)) <= 0:
                chosen = others
        return chosen

    def _inverse(self, columns: Sequence[int], gram: Floats) -> Floats:
        return np.linalg.inv(gram[np.ix_(columns, columns)] + (1e-7 * self.rows + 1e-9) * np.eye(len(columns)))


def _error(gram: Floats, columns: Sequence[int], weights: Floats) -> float:
    error = gram[-1, -1] - 2 * weights @ gram[columns, -1] + weights @ gram[np.ix_(columns, columns)] @ weights
    return max(float(error), 1e-12)

"""What the tokens leave out, drawn afresh.

A token is 9 bits for four steps of every variate. A decoder that gives back the rest has learnt the training windows
by heart; one that has not is too smooth where the data is noisy, and too rough where it is smooth. So, in each band
of cosine frequencies, the real coefficients are regressed on the decoded ones: x ≈ x̂ (1 + G) + ε M.
"""

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import uniform_filter1d

from ...arrays import Floats, Ints, Mask
from ..buffers import Buffers
from .config import STRIDE, UniFlowConfig

SINGLE_BANDS = 12  # the lowest frequencies have a band each, and later bands grow by a quarter
PRIOR_STEPS = 8  # a code's variance counts this many steps at the overall variance


class Detail(Buffers):
    """Series are standardised (row, time, variate), and tokens are (row, position)."""

    def __init__(self, config: UniFlowConfig) -> None:
        size, self.window = config.num_variates, config.window
        super().__init__(
            variance=np.ones((config.num_codes, size), np.float32),
            **{name: np.zeros((len(self._bands(self.window)), size, size), np.float32) for name in ("gain", "mixing")},
        )

    def fit(self, real: Floats, seen: Mask, decoded: Floats, tokens: Ints) -> None:
        size, codes = real.shape[2], tokens.repeat(STRIDE, 1)
        given, missed = (dct(each, axis=1, norm="ortho") for each in (decoded, real - decoded))
        for index, band in enumerate(self._bands(self.window)):
            x, y = (each[:, band].reshape(-1, size).astype(float) for each in (given, missed))
            gram = x.T @ x
            self.gain[index] = np.linalg.solve(gram + np.diag(1e-6 * gram.diagonal() + 1e-9), x.T @ y)
            missed[:, band] -= given[:, band] @ self.gain[index]

        left = idct(missed, axis=1, norm="ortho")
        squares, counts = np.zeros((2, *self.variance.shape))
        np.add.at(squares, codes, left**2 * seen)
        np.add.at(counts, codes, seen)
        overall = squares.sum(0) / counts.sum(0).clip(1)
        self.variance[:] = ((squares + PRIOR_STEPS * overall) / (counts + PRIOR_STEPS)).clip(1e-12)
        spread = self._spread(tokens).mean(1, keepdims=True)
        for index, band in enumerate(self._bands(self.window)):
            y = (missed[:, band] / spread).reshape(-1, size).astype(float)
            variances, axes = np.linalg.eigh(y.T @ y / len(y))
            self.mixing[index] = (axes * np.sqrt(variances.clip(0))) @ axes.T

    def add(self, decoded: Floats, tokens: Ints, rng: np.random.Generator, size: float) -> Floats:
        """For series of any length. `size` scales the noise."""
        given, noise = dct(decoded, axis=1, norm="ortho"), rng.standard_normal(decoded.shape, np.float32)
        for band, gain, mixing in zip(self._bands(decoded.shape[1]), self.gain, self.mixing, strict=True):
            given[:, band] += np.tensordot(given[:, band], gain, 1)
            noise[:, band] = np.tensordot(noise[:, band], size * mixing, 1)
        return np.asarray(idct(given, axis=1, norm="ortho") + idct(noise, axis=1, norm="ortho") * self._spread(tokens))

    def _spread(self, tokens: Ints) -> Floats:
        """Smoothed, or slow noise would jump from token to token."""
        variance = self.variance[tokens].repeat(STRIDE, 1)
        return np.asarray(np.sqrt(uniform_filter1d(variance, min(self.window, 32), 1).clip(1e-12)))

    def _bands(self, length: int) -> list[slice]:
        """The coefficients, of a series of `length` steps, at the frequencies of each of the window's bands."""
        firsts = list(range(min(SINGLE_BANDS, self.window)))
        while (following := round(1.25 * firsts[-1])) < self.window and len(firsts) >= SINGLE_BANDS:
            firsts.append(following)
        edges = [0, *(int(np.ceil((first - 0.5) * length / self.window)) for first in firsts[1:]), length]
        return list(map(slice, edges[:-1], edges[1:]))

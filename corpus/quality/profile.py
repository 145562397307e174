"""The statistics by which two sets of series are compared."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.signal import welch

from ..arrays import Floats, mean, standardise
from .windows import Pieces

LEVELS = np.linspace(0.005, 0.995, 199)


@dataclass(frozen=True)
class Profile:
    """By variate, pooled over pieces."""

    spread: Floats  # (variate,): standard deviation
    quantiles: Floats  # (variate, level)
    autocorrelation: Floats  # (variate, lag), from lag 0; NaN where no piece is long enough
    spectrum: Floats  # (variate, frequency): Welch's estimate, without frequency 0
    correlation: Floats  # (variate, variate)

    @classmethod
    def of(cls, pieces: Pieces, max_lag: int, segment: int) -> "Profile":
        pooled = np.hstack(pieces)
        unit = np.split(standardise(pooled), np.cumsum([piece.shape[1] for piece in pieces])[:-1], axis=1)
        products = sum(_lagged_products(np.nan_to_num(piece), max_lag) for piece in unit)
        pairs = np.rint(sum(_lagged_products(np.isfinite(piece) * 1.0, max_lag) for piece in unit))
        long = [np.nan_to_num(piece) for piece in unit if piece.shape[1] >= segment]
        spectrum = np.average([welch(p, nperseg=segment)[1] for p in long], 0, [p.shape[1] for p in long])
        filled, seen = np.nan_to_num(np.hstack(unit)), np.isfinite(pooled).astype(np.float32)
        return cls(
            spread=np.sqrt(mean((pooled - mean(pooled)[:, None]) ** 2)),
            quantiles=np.array(
                [np.quantile(row[np.isfinite(row)] if np.isfinite(row).any() else 0, LEVELS) for row in pooled]
            ),
            autocorrelation=np.where(pairs > 0, products / pairs.clip(1), np.nan),
            spectrum=spectrum[:, 1:],
            correlation=filled @ filled.T / (seen @ seen.T).clip(1),
        )


def _lagged_products(values: Floats, max_lag: int) -> Floats:
    size = next_fast_len(values.shape[1] + max_lag + 1, real=True)
    return np.asarray(irfft(np.abs(rfft(values.astype(float), size)) ** 2, size)[:, : max_lag + 1])

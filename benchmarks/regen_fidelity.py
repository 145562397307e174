"""Fit ReGeN with its defaults to each file of a folder, and measure cost, fidelity and long-run stability.

python benchmarks/regen_fidelity.py FOLDER [PICTURES]
"""

import resource
import sys
import time
from pathlib import Path

import numpy as np

from tsfoundry.corpus import ReGeN, assess, read_series
from tsfoundry.corpus.quality.assessment import sample_like
from tsfoundry.corpus.quality.plots import side_by_side


def worst_drift(generator):
    """Over 100,000 steps, the last tenth's spread over the first's: the median variate's, and the furthest from 1."""
    if (generator.marginals.rise != 0).mean() > 0.1:
        return "trend"
    target = generator.sample(1 if generator.num_variates > 1 else 16, 100_000).target.astype(float)
    ratios = (target[..., -10_000:].std(-1) / target[..., :10_000].std(-1)).ravel()
    return f"{np.median(ratios):.2f} / {ratios[np.abs(np.log(ratios)).argmax()]:.2f}"


def scaling():
    """Fit time for 5 seasonal variates, from a year of hours up by factors of ten."""
    for length in (8760, 87_600, 876_000):
        values = np.sin(np.arange(length) * np.pi / 12) + np.random.default_rng(0).standard_normal((5, length))
        started = time.perf_counter()
        ReGeN.fit(values)
        print(
            f"{length:,} × 5: {time.perf_counter() - started:.1f} s, peak memory {peak_gigabytes():.2f} GB", flush=True
        )


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def main(folder, pictures=None):
    print("| Reference | Periods | Fit, s | Std | ACF lag 1 | ACF seasons | Cross-corr. | NN ratio | Drift | Failed |")
    for path in sorted(Path(folder).glob("*.parquet")):
        reference = read_series(path)
        started = time.perf_counter()
        generator = ReGeN.fit(reference)
        seconds = time.perf_counter() - started
        batch = sample_like(generator, reference)
        assessment = assess(batch, reference)
        gap = assessment.table.synthetic
        first, *seasons = gap.filter(like="autocorrelation")
        figures = [
            gap["standard deviation"],
            first,
            max(seasons, default=None),
            gap.get("cross-correlation"),
            gap.iloc[-1],
        ]
        cells = [
            path.stem,
            ", ".join(f"{period:.4g}" for period in generator.parts.periods) or "none",
            f"{seconds:.1f}",
            *("" if figure is None else f"{figure:.2f}" for figure in figures),
            worst_drift(generator),
            ", ".join(assessment.failed),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        if pictures:
            side_by_side(reference, batch).savefig(Path(pictures, f"{path.stem}.png"))
    print(f"Peak memory: {peak_gigabytes():.2f} GB")
    scaling()


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Values a second on one core, for each prior beside its peer.

pip install synforecast s2generator
python benchmarks/priors.py [LENGTH ...]
"""

import sys
import time
from functools import partial

import numpy as np
from s2generator.scm import CaukerPipeline
from synforecast import SynSet, pretraining_pool
from synforecast.generators import KernelSynthGenerator, TSIGenerator
from timing import one_core

from tsfoundry.corpus import CauKer, KernelSynth, LMCSynth, Structural, stream

VALUES = 2**21  # in each call of ours
SECONDS = 3.0  # the least that each side is timed for


def rate(call, warm=True):
    """`call(seed)` returns how many values it made. Draws differ in cost, so this is a mean and not a best."""
    if warm:
        call(0)
    values, calls, started = 0, 0, time.perf_counter()
    while calls < 2 or time.perf_counter() - started < SECONDS:
        calls += 1
        values += call(calls)
    return values / (time.perf_counter() - started)


def prior(generator, length, seed):
    return generator.sample(VALUES // (length * generator.num_variates), length, seed=seed).target.size


def comparisons(length):
    """Ours, the peer's name, and the peer. Peers run with their defaults, through their fastest entry."""
    shape = {"min_length": length, "max_length": length, "freq": "h", "seed": 0}
    kernels, tsi, pool = KernelSynthGenerator(**shape), TSIGenerator(**shape), SynSet(pretraining_pool(**shape))
    cauker = CaukerPipeline()
    batches = stream("default", length=length).with_format("arrow").iter(VALUES // length)
    return {
        "KernelSynth": (
            partial(prior, KernelSynth(), length),
            "synforecast KernelSynth",
            lambda seed: sum(kernels.generate_single_series(length).size for _ in range(2)),
        ),
        "CauKer": (
            partial(prior, CauKer(), length),
            "s2generator CauKer",
            lambda seed: cauker.generate(np.random.RandomState(seed), length, num_channels=4).size,
        ),
        "default recipe": (
            lambda seed: len(next(batches)) * length,
            "synforecast pretraining_pool",
            lambda seed: len(pool.generate(1, n_jobs=1)),
        ),
        "Structural": (
            partial(prior, Structural(), length),
            "synforecast TSI (Rust)",
            lambda seed: len(tsi._generate_parallel(VALUES // length, 0, 1)) * length,  # spared its DataFrame
        ),
    }


def main(lengths):
    print("| Length | Ours | Values/s | Peer | Values/s | Ratio |\n|---:|---|---:|---|---:|---:|")
    with one_core():
        for length in lengths:
            for name, (ours, peer_name, peer) in comparisons(length).items():
                fast, slow = rate(ours), rate(peer, warm=length <= 1024 or name == "Structural")
                row = f"{length:,} | {name} | {fast / 1e6:.1f}M | {peer_name} | {slow:,.0f} | {fast / slow:,.1f}×"
                print(f"| {row} |", flush=True)
            print(f"| {length:,} | LMCSynth | {rate(partial(prior, LMCSynth(), length)) / 1e6:.1f}M | | | |")


if __name__ == "__main__":
    main([int(length) for length in sys.argv[1:]] or [1024, 4096])

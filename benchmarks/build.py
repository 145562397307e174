"""What a build costs over generating and writing, how it scales to two workers, and its peak memory.

python benchmarks/build.py overhead [PRIOR]  # in this process, 268 million values
python benchmarks/build.py scale             # through the command, up to a billion values and 3 GB of disk
"""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from timing import TSFOUNDRY, command, one_core, timed

from tsfoundry.corpus import AutoGenerator, build_corpus
from tsfoundry.corpus.building.shards import parquet_writer

LENGTH = 1024


def seconds(call):
    with tempfile.TemporaryDirectory() as folder:
        return timed(call, Path(folder))[1]


def overhead(name="structural", num_series=262_144, repeats=3):
    generator, step = AutoGenerator.from_pretrained(name), 2048

    def bare(folder):
        """The target column alone, with the same encoding, and no checks, checksums or card."""
        schema = pa.schema({"target": pa.list_(pa.float32())})
        with parquet_writer(folder / "bare.parquet", schema) as writer:
            for first in range(0, num_series, step):
                values = generator.sample(min(step, num_series - first), LENGTH, seed=first).target.ravel()
                offsets = np.arange(0, len(values) + 1, LENGTH, dtype=np.int32)
                writer.write_table(pa.table([pa.ListArray.from_arrays(offsets, values)], schema=schema))

    def build(workers, count=num_series):
        return lambda folder: build_corpus(generator, folder, num_series=count, length=LENGTH, workers=workers)

    with one_core():
        seconds(build(1, step))
        runs = [[seconds(call) for call in (bare, build(1), build(2))] for _ in range(repeats)]
    plain, one, two = map(statistics.median, zip(*runs, strict=True))
    print(f"sample + bare write {plain:.2f} s")
    print(f"build, 1 worker     {one:.2f} s ({one / plain - 1:+.0%})")
    print(f"build, 2 workers    {two:.2f} s ({one / two:.2f}× one)")


def scale():
    """The time includes starting Python. The peak is that of the largest process, workers included."""
    for values in (10**6, 10**8, 10**9):
        with tempfile.TemporaryDirectory() as folder:
            options = "--out", folder, "--num-series", -(-values // LENGTH), "--workers", 2
            elapsed, peak = command(TSFOUNDRY, "build", "default", *options)
            size = sum(file.stat().st_size for file in Path(folder).glob("data/*"))
        print(f"{values:,} values: {elapsed:.1f} s, {size / 1e6:,.0f} MB on disk, peak {peak:.0f} MB")


if __name__ == "__main__":
    {"overhead": overhead, "scale": scale}[sys.argv[1]](*sys.argv[2:])

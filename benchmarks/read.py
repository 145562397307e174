"""Time `read_series` against the bare parsers on large CSV files: python benchmarks/read.py [--rows N]"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from gluonts.dataset.pandas import PandasDataset
from timing import timed

from tsfoundry.corpus import read_series

NUM_SERIES = 1000


def tables(rows: int):
    rng = np.random.default_rng(0)
    start = np.datetime64("2005-01-01T00:00:00")

    def values():
        return rng.normal(100, 30, rows).round(3)

    yield (
        "wide, 4 variates",
        pa.table({"timestamp": start + 60 * np.arange(rows), **{name: values() for name in "abcd"}}),
    )
    series, step = np.divmod(np.arange(rows), rows // NUM_SERIES)
    names = pa.array([f"store_{number}" for number in range(series[-1] + 1)])
    long = pa.table({"unique_id": names.take(series), "ds": start + 3600 * step, "y": values()})
    yield "long, by series", long
    yield "long, by time", long.take(np.argsort(step, kind="stable"))
    gappy = long.filter(rng.random(rows) > 0.01)
    yield (
        "long, 1% of rows absent, NA values",
        gappy.set_column(2, "y", pc.if_else(rng.random(len(gappy)) < 0.01, "NA", gappy["y"].cast(pa.string()))),
    )


def with_gluonts(path: Path):
    frame = pd.read_csv(path, engine="pyarrow")
    return list(PandasDataset.from_long_dataframe(frame, item_id="unique_id", timestamp="ds", target="y", freq="h"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| Table | `pyarrow.csv.read_csv` | `read_series` | Ratio | pandas and GluonTS |\n|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        for name, table in tables(arguments.rows):
            pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none"))
            runs = [
                [timed(read, path)[1] for read in (pyarrow.csv.read_csv, read_series)] for _ in range(arguments.repeats)
            ]
            bare, ours = np.min(runs, axis=0)
            # GluonTS refuses absent rows, and has no series to split in a wide table.
            peer = f"{timed(with_gluonts, path)[1]:.2f} s" if name.startswith("long, by") else ""
            print(f"| {name} | {bare:.2f} s | {ours:.2f} s | {ours / bare:.1f}× | {peer} |", flush=True)


if __name__ == "__main__":
    main()

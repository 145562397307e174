import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tsfoundry.corpus import Batch, Series, read_series, write_series
from tsfoundry.corpus.frequency import placeholder_start
from tsfoundry.hub import InputError

SUFFIXES = [".csv", ".tsv", ".csv.gz", ".parquet"]
FREQUENCIES = ["250ms", "10s", "15min", "h", "24h", "D", "7D", "B", "W-THU", "2W-SUN", "M", "3M", "Q-JAN", "Y", "Y-JUN"]
NAMES = [
    *["=1+1", "+1", "-x", "@a", "'=b", "'", "", " pad ", "a|b", "a,b", "a;b", "a\tb", 'say "hi"', "two\nlines"],
    *[
        "<script>",
        "../up",
        "Zu\u0308rich",
        "温度",
        "timestamp",
        "item_id",
        "step",
        "freq",
        "Year",
        "store_id",
        "NA",
        "007",
    ],
    *["7", "1.5", "2024-01-01", "Total", "target", "index"],
]


def assert_round_trip(series, path):
    write_series(series, path, overwrite=True)
    found = {each.item_id: each for each in read_series(path)}
    assert found.keys() == {each.item_id for each in series}
    for each in series:
        back = found[each.item_id]
        assert (back.start, back.variate_names, back.dated) == (each.start, each.variate_names, each.dated)
        assert_array_equal(back.target, each.target, strict=True)


def random_series(rng):
    freq, dated = str(rng.choice(FREQUENCIES)), bool(rng.random() < 0.8)
    names = tuple(rng.choice(NAMES, rng.integers(1, 5), replace=False).tolist())
    series = []
    for item_id in rng.choice(NAMES, rng.integers(1, 5), replace=False).tolist():
        target = rng.normal(size=(len(names), rng.choice([1, 2, 3, 5, 40]))) * 10.0 ** rng.integers(-20, 20)
        target = target.round() if rng.random() < 0.3 else target
        target.flat[1:] = np.where(rng.random(target.size - 1) < 0.2, np.nan, target.flat[1:])
        start = pd.Period("2021-03-01", freq) + int(rng.integers(50)) if dated else placeholder_start(freq)
        series.append(Series(item_id, start, target.astype(np.float32), names, dated))
    return series


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_random_panels_come_back_unchanged(tmp_path, suffix):
    for seed in range(60):
        assert_round_trip(random_series(np.random.default_rng([seed, len(suffix)])), tmp_path / f"x{suffix}")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(("freq", "length"), [("Y", 1024), ("Y", 9000), ("h", 1), ("B", 4), (None, 1), (None, 30)])
def test_batches_come_back_in_order(tmp_path, suffix, freq, length):
    target = np.random.default_rng(0).normal(size=(12, 1, length)).astype(np.float32)
    batch = Batch(target, pd.PeriodIndex(["2024-01-01"] * 12, freq=freq), ("y",)) if freq else Batch.undated(target)
    assert_round_trip(batch, tmp_path / f"x{suffix}")
    assert_array_equal([series.target for series in read_series(tmp_path / f"x{suffix}")], target)


def test_no_cell_is_a_formula(tmp_path):
    start, target = pd.Period("2024-01-01"), np.ones((len(NAMES), 2), np.float32)
    write_series([Series(name, start, target, tuple(NAMES)) for name in NAMES], tmp_path / "x.csv")
    with (tmp_path / "x.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    assert rows[0][:3] == ["item_id", "timestamp", "'=1+1"] and rows[1][:3] == ["'=1+1", "2024-01-01", "1"]
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for row in rows for cell in row)


def test_a_refusal_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / "mine.csv").write_text("keep")
    batch = Batch.undated(np.ones((1, 1, 3), np.float32))
    mixed = [batch[0], Series("b", pd.Period("2024"), batch.target[0], ("y",))]
    for series, name, cause in [
        (batch, "mine.csv", "--overwrite"),
        (batch, "x.xlsx", "ends in"),
        (mixed, "x.csv", "one"),
    ]:
        with pytest.raises(InputError, match=cause):
            write_series(series, tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"mine.csv": "keep"}

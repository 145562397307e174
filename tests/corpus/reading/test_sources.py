"""Every kind of source gives the same series."""

import gzip
import json
import subprocess
import sys

import datasets
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from tsfoundry.corpus import Batch, read_series
from tsfoundry.corpus.reading import data_files, limits
from tsfoundry.hub import InputError

TIMES = pd.date_range("2024-01-31", periods=4, freq="ME")
TARGETS = {"a": [1.234, np.nan, 3, 4], "b": [5, 6, 7, 8.5]}
LONG = pd.concat(pd.DataFrame({"item_id": name, "timestamp": TIMES, "target": y}) for name, y in TARGETS.items())
LONG = LONG.reset_index(drop=True)
RECORDS = [{"item_id": name, "start": "2024-01-01", "freq": "MS", "target": y} for name, y in TARGETS.items()]
CHRONOS = [{"id": name, "timestamp": list(TIMES), "target": y} for name, y in TARGETS.items()]
TSF = """# A comment
@attribute series_name string
@attribute start_timestamp date
@frequency monthly
@equallength true
@data
a:2024-01-01 00-00-00:1.234,?,3,4
b:2024-01-01 00-00-00:5,6,7,8.5
"""


def check(panel):
    assert [(series.item_id, str(series.start), series.freq) for series in panel] == [(n, "2024-01", "M") for n in "ab"]
    assert_array_equal([series.target[0] for series in panel], np.float32(list(TARGETS.values())))


def write_gluonts(folder):
    for split, records in [("train", RECORDS), ("test", RECORDS * 2)]:
        (folder / split).mkdir(parents=True)
        lines = "\n".join(json.dumps({**record, "freq": None}) for record in records)
        lines = lines.replace(', "freq": null', "").replace("NaN", '"NaN"')
        (folder / split / "data.json.gz").write_bytes(gzip.compress(lines.encode()))
    (folder / "metadata.json").write_text('{"freq": "M"}')


def write_folder(folder):
    folder.mkdir()
    for name, rows in LONG.groupby("item_id"):
        rows.drop(columns="item_id").to_csv(folder / f"{name}.csv", index=False)
    for name in ("README.md", ".hidden.csv", "~$a.xlsx"):
        (folder / name).write_text("not data")


WRITERS = {
    **{f"x.csv{end}": lambda path: LONG.to_csv(path) for end in ["", ".gz", ".bz2", ".xz", ".zip"]},
    "x.TSV": lambda path: LONG.to_csv(path, sep="\t", index=False),
    "x.xlsx": lambda path: LONG.to_excel(path, startrow=2, startcol=1, index=False),
    "x.parquet": LONG.to_parquet,
    "x.pq": LONG.set_index(["item_id", "timestamp"]).to_parquet,
    "x.feather": LONG.to_feather,
    "x.json": lambda path: LONG.to_json(path, orient="records", date_format="iso"),
    "x.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, RECORDS)) + "\n\n"),
    "x.tsf": lambda path: path.write_text(TSF),
    "records.parquet": pd.DataFrame(RECORDS).to_parquet,
    "chronos.parquet": pd.DataFrame(CHRONOS).to_parquet,
    "saved": lambda path: datasets.Dataset.from_list(RECORDS).save_to_disk(path),
    "gluonts": write_gluonts,
    "folder": write_folder,
}


@pytest.mark.parametrize("name", WRITERS)
def test_files(tmp_path, name):
    path = tmp_path / "[a] данные" / name
    path.parent.mkdir()
    WRITERS[name](path)
    panel = read_series(str(path))
    check(panel)
    assert panel.name == name.partition(".")[0]


OBJECTS = {
    "frame": lambda: LONG,
    "indexed frame": lambda: LONG.set_index(["item_id", "timestamp"]),
    "periods": lambda: LONG.assign(timestamp=LONG.timestamp.dt.to_period("M")),
    "extension types": lambda: LONG.astype({"item_id": "category", "target": "Float64"}),
    "objects": lambda: LONG.astype(object).replace({3: "3"}),
    "columns": lambda: LONG.to_dict("list"),
    "arrow": lambda: pa.table(LONG.to_dict("list")),
    "records": lambda: RECORDS,
    "frame of records": lambda: pd.DataFrame(RECORDS),
    "chronos records": lambda: CHRONOS,
    "dataset": lambda: datasets.Dataset.from_list(RECORDS[::-1]).select([1, 0]),
    "splits": lambda: datasets.DatasetDict(train=datasets.Dataset.from_list(CHRONOS)),
    "series": lambda: list(read_series(LONG)),
}


@pytest.mark.filterwarnings("ignore:Downcasting")
@pytest.mark.parametrize("name", OBJECTS)
def test_objects(name):
    check(read_series(OBJECTS[name]()))


@pytest.mark.parametrize(
    ("source", "shapes"),
    [
        (np.ones(5), [(1, 5)]),
        ([1, 2, None], [(1, 3)]),
        (np.ones((2, 5), int), [(2, 5)]),
        (np.ones((3, 2, 5)), [(2, 5)] * 3),
        ([np.ones(3), np.ones(7)], [(1, 3), (1, 7)]),
        (pd.Series([1.0, np.nan, 3.0]), [(1, 3)]),
        (pd.DataFrame(np.ones((5, 2))), [(2, 5)]),
        (Batch.undated(np.ones((2, 1, 4), np.float32)), [(1, 4)] * 2),
    ],
)
def test_arrays_are_undated(source, shapes):
    panel = read_series(source)
    assert [series.target.shape for series in panel] == shapes
    assert not panel[0].dated and panel[0].target.dtype == np.float32 and read_series(panel) is panel


def test_masked_and_infinite_values_are_missing_and_the_input_is_untouched(tmp_path):
    source = np.ma.array([1, 2, np.inf], mask=[0, 1, 0], dtype=np.float32)
    assert_array_equal(read_series(source)[0].target, [[1, np.nan, np.nan]])
    assert source.data[2] == np.inf
    np.save(tmp_path / "x.npy", np.arange(6.0).reshape(2, 3))
    assert read_series(tmp_path / "x.npy", freq="D")[0].target.tolist() == [[0, 1, 2], [3, 4, 5]]


def test_a_workbook_with_several_tables_asks_which(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the data"])
    for title in ("one", "two"):
        sheet = book.create_sheet(title)
        for row in [["y"], [1.234], [2], [3]]:
            sheet.append(row)
        book.save(tmp_path / f"{title}.xlsx")
    assert_array_equal(read_series(tmp_path / "one.xlsx")[0].target, np.float32([[1.234, 2, 3]]))
    with pytest.raises(InputError, match=r"\('one', 'two'\).*--sheet"):
        read_series(tmp_path / "two.xlsx")
    assert "2 other sheets" in read_series(tmp_path / "two.xlsx", sheet="two").summary()


def test_each_source_of_a_folder_is_listed(tmp_path):
    for name in ("folder", "gluonts", "saved", "x.tsf"):
        WRITERS[name](tmp_path / name)
    found = [path.relative_to(tmp_path).as_posix() for path in data_files(tmp_path)]
    assert found == ["folder/a.csv", "folder/b.csv", "gluonts", "saved", "x.tsf"]
    assert data_files(tmp_path / "saved") == [tmp_path / "saved"]
    assert len({series.item_id for series in read_series(tmp_path)}) == 8


@pytest.mark.parametrize("name", [name for name in WRITERS if "." in name and not name.endswith(("csv", "TSV"))])
def test_a_truncated_file_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(InputError, match=r"damaged|line \d"):
        read_series(path)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("missing.csv", "missing.csv: no such file"),
        ("no/missing.csv", "no such file"),
        ("tests/missing", "no such file"),
        ("", "empty"),
        (np.ones((1, 1, 1, 1)), "shape"),
        (np.array([]), "no values"),
        (np.array(["a"]), "not an array of real numbers"),
        (np.array([1e300]), "float32"),
        (pd.DataFrame(), "no rows"),
        (object(), "not an array"),
        ([{"start": "2024-01-01", "target": [1]}], "--freq"),
        ([{"start": "soon", "freq": "D", "target": [1]}], "'soon', is not a date"),
        ([{"target": [[1, 2], [3]]}], "not an array"),
        (np.broadcast_to(0.0, 2**31), "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_data_is_refused(source, cause):
    with pytest.raises(InputError, match=cause):
        read_series(source)


def test_records_are_not_relabelled_with_another_frequency():
    check(read_series(RECORDS, freq="ME"))
    with pytest.raises(InputError, match="its frequency is MS"):
        read_series(RECORDS, freq="Y")


def test_nothing_is_unpickled(tmp_path):
    np.save(tmp_path / "x.npy", np.array([{}], object))
    LONG.to_pickle(tmp_path / "x.pkl")
    for name in ("x.npy", "x.pkl"):
        with pytest.raises(InputError, match=r"objects|not read"):
            read_series(tmp_path / name)


@pytest.mark.parametrize(("cell", "cause"), [("1,", "columns are more than the limit"), ("1" * 50, "a line is longer")])
def test_an_endless_line_is_refused(read, cell, cause):
    with pytest.raises(InputError, match=cause):
        read(cell * 200_000)


def test_an_archive_is_measured_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    (tmp_path / "x.csv.gz").write_bytes(gzip.compress(b"1\n" * 10_000))
    with pytest.raises(InputError, match="larger than the limit"):
        read_series(tmp_path / "x.csv.gz")


def test_the_reader_imports_no_model_library():
    code = (
        "import sys, tsfoundry.corpus.writing; sys.exit(len({'torch', 'transformers', 'datasets'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "name", ["part-0000{}-c000.snappy.parquet", "part.{}.csv", "part-{}.parquet", "train-0000{}-of-00002.parquet"]
)
def test_a_table_in_parts_is_one_table(tmp_path, name):
    for index in range(2):
        part, path = LONG.iloc[index::2], tmp_path / name.format(index)
        (part.to_csv if path.suffix == ".csv" else part.to_parquet)(path, index=False)
    panel = read_series(tmp_path)
    assert data_files(tmp_path) == [tmp_path]
    assert [(series.item_id, series.freq) for series in panel] == [("a", "M"), ("b", "M")]
    assert_array_equal([series.target[0] for series in panel], np.float32(list(TARGETS.values())))


@pytest.mark.parametrize("kind", [pd.DataFrame, pd.Series])
def test_a_list_of_pandas_objects_keeps_time_in_the_rows(kind):
    panel = read_series([kind(values, TIMES) for values in TARGETS.values()])
    assert [(series.item_id, series.start) for series in panel] == [(id_, pd.Period("2024-01")) for id_ in "01"]
    assert_array_equal([series.target[0] for series in panel], np.float32(list(TARGETS.values())))


def test_options_apply_to_series_that_are_already_read():
    panel = read_series(LONG.assign(other=1.0))
    for source in (panel, list(panel)):
        again = read_series(source, target_columns="target", missing=[5], freq="M")
        assert_array_equal(again[1].target, [[np.nan, 6, 7, 8.5]])
        with pytest.raises(InputError, match="frequency is M"):
            read_series(source, freq="h")


def test_categories_of_numbers_and_intervals():
    frame = LONG.assign(target=LONG.target.astype("category"), band=pd.cut(LONG.target, 2))
    for source in (frame, pa.table({name: pa.array(frame[name]) for name in LONG})):
        assert_array_equal([series.target[0] for series in read_series(source)], np.float32(list(TARGETS.values())))

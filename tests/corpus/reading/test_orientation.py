"""Files in which time could run the other way, or begin on another date."""

import numpy as np
import pandas as pd
import pytest

from tsfoundry.corpus import read_series
from tsfoundry.hub import InputError


def test_named_rows_with_numbered_columns_are_read_either_way_on_request(tmp_path):
    values = np.arange(60.0).reshape(3, 20) ** 2
    values[1, 15:] = np.nan
    table = pd.DataFrame(values, pd.Index(["H1", "H2", "H3"], name="V1"), [f"V{i}" for i in range(2, 22)])
    table.to_csv(path := tmp_path / "m4.csv")
    with pytest.raises(InputError, match="--id-column"):
        read_series(path)
    rows = read_series(path, id_columns=["V1"])
    assert [each.item_id for each in rows] == ["H1", "H2", "H3"]
    assert [each.target[0].tolist() for each in rows] == [row[np.isfinite(row)].tolist() for row in values]
    np.testing.assert_array_equal(read_series(path, time_column="none")[0].target, values.T)


@pytest.mark.parametrize("orient", ["index", "columns"])
@pytest.mark.parametrize("date_format", ["iso", "epoch", None])
def test_json_keyed_by_row_or_by_column_gives_the_table(tmp_path, orient, date_format):
    index = pd.date_range("2024-03-01", periods=30) if date_format else None
    table = pd.DataFrame(np.random.default_rng(0).integers(99, size=(30, 2)) + 0.5, index, ["load", "price"])
    table.to_json(tmp_path / "t.json", orient=orient, date_format=date_format)
    (series,) = read_series(tmp_path / "t.json")
    assert series.variate_names == ("load", "price")
    np.testing.assert_array_equal(series.target, table.T)
    assert series.start == pd.Period("2024-03-01", "D") if date_format else not series.dated


@pytest.mark.parametrize(("freq", "period", "zone"), [("MS", "M", "Europe/Berlin"), ("D", "D", "Asia/Tokyo")])
def test_local_midnights_saved_in_utc_need_their_zone(tmp_path, freq, period, zone):
    times = pd.date_range("2024-03-01", periods=60, freq=freq, tz=zone).tz_convert("UTC")
    pd.DataFrame({"time": times, "load": np.arange(60.0) ** 2}).to_csv(path := tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match="--timezone"):
        read_series(path)
    (series,) = read_series(path, timezone=zone)
    assert series.start == pd.Period("2024-03-01", period) and series.target.shape == (1, 60)

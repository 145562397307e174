from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from saved_models import make
from typer.testing import CliRunner

from tsfoundry.cli import app
from tsfoundry.hub import InputError
from tsfoundry.pretrain import forecast
from tsfoundry.pretrain.evaluation.baselines import SeasonalNaive
from tsfoundry.pretrain.forecasting import write_forecast


def test_the_command_dates_and_names_each_forecast_and_keeps_an_earlier_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (model := make("forecaster")).save_pretrained("model")
    values = np.random.default_rng(0).normal(size=(2, 40)).astype(np.float32)
    times = pd.date_range("2024-02-28", periods=40, freq="15min")
    pd.DataFrame({"time": times, "=kW": values[0], "gas": values[1]}).to_csv("load.csv", index=False)
    line = ["forecast", "model", "load.csv", "--prediction-length", "3", "--out", "ahead.csv"]
    CliRunner().invoke(app, line, catch_exceptions=False)
    table = pd.read_csv("ahead.csv")
    assert table.variate.tolist() == 3 * ["'=kW"] + 3 * ["gas"]
    assert table.timestamp.tolist() == 2 * ["2024-02-28 10:00:00", "2024-02-28 10:15:00", "2024-02-28 10:30:00"]
    np.testing.assert_allclose(table.loc[:, "0.1":], model.predict_quantiles(values, 3).reshape(6, 9), rtol=1e-6)
    written = Path("ahead.csv").read_text()
    with pytest.raises(InputError, match="--overwrite"):
        CliRunner().invoke(app, line, catch_exceptions=False)
    assert Path("ahead.csv").read_text() == written


@pytest.mark.parametrize("joint", [False, True])
def test_each_series_goes_on_from_its_own_end(joint):
    months = ["2023-10-01", "2023-11-01", "2023-12-01"]
    sales = pd.DataFrame({"item_id": [*"aaabb"], "ds": months + months[:2], "y": [1, 2, 3, 8, 9]})
    table = forecast(SeasonalNaive(1), sales, 1, joint=joint)
    assert table.timestamp.astype(str).tolist() == ["2024-01-01", "2023-12-01"] and table["0.5"].tolist() == [3, 9]
    undated = forecast(SeasonalNaive(1), [np.arange(5.0), np.arange(3.0)], 2, joint=joint)
    assert undated.step.tolist() == [5, 6, 3, 4] and undated["0.5"].tolist() == [4, 4, 2, 2]


@pytest.mark.parametrize("freq", [None, "YS", "D", "h", "250ms"])
def test_the_file_reads_back_as_the_table(freq, tmp_path):
    names = ['a,"b"\nc', "007", "größe"]
    frame = pd.DataFrame({"item_id": np.repeat(names, 5), "y": 1e6 + np.arange(15.0) ** 2 / 8})
    frame["ds" if freq else "step"] = np.tile(pd.date_range("2024", periods=5, freq=freq) if freq else range(5), 3)
    table = forecast(SeasonalNaive(1), frame, 2)
    write_forecast(table, tmp_path / "ahead.csv")
    read = pd.read_csv(tmp_path / "ahead.csv", dtype={"item_id": str}, parse_dates=["timestamp"] * bool(freq))
    assert set(read.item_id) == set(names)
    pd.testing.assert_frame_equal(read, table, check_dtype=False, rtol=1e-7)


def test_an_empty_variate_is_named_and_series_are_not_taken_for_contexts():
    with pytest.raises(InputError, match="no values of 'target_1'"):
        forecast(SeasonalNaive(1), np.array([[1, 2], [np.nan, np.nan]]), 1)
    with pytest.raises(InputError, match=r"tsfoundry\.pretrain\.forecast"):
        make("forecaster").predict_quantiles("load.csv", 3)

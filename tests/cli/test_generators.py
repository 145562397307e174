"""`fit`, `report` and `transfer` as users call them."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from planted import daily_and_weekly, dated
from typer.testing import CliRunner

from tsfoundry.cli import app
from tsfoundry.corpus import AutoGenerator
from tsfoundry.corpus.generators.registry import GENERATORS
from tsfoundry.hub import InputError


def tsfoundry(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def _folder_with_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dated(daily_and_weekly(length=1000)).to_csv("load.csv")


def test_fit_takes_settings_and_its_result_can_be_reported_on():
    assert "Periods, in steps: 24\n" in tsfoundry("fit regen load.csv --out g --set periods=[24] --set max_steps=5")
    assert AutoGenerator.from_pretrained("g").config.max_steps == 5
    assert "nearest-neighbour ratio" in tsfoundry("report g load.csv --out page.html")
    assert "ReGeN against load" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit regn load.csv --out g", "Known: .*regen"),
        ("fit kernelsynth load.csv --out g", "is a prior"),
        ("fit regen load.csv --out .", "holds something other"),
        ("fit regen load.csv --out g --set periods", "KEY=VALUE"),
        ("fit regen load.csv --out g --set period=24", "Known: .*periods"),
        ("transfer load.csv load.csv --out load.csv", "exists"),
    ],
)
def test_refusals_leave_nothing_behind(line, cause):
    with pytest.raises(InputError, match=cause):
        tsfoundry(line)
    assert [path.name for path in Path().iterdir()] == ["load.csv"]


@pytest.mark.parametrize(("text", "cause"), [(None, "no such file"), ("", "empty"), ("a,b\nx,y\nz,w\n", "num")])
def test_an_unusable_file_gets_one_line_and_a_failing_exit(text, cause):
    if text is not None:
        Path("bad.csv").write_text(text)
    command = [Path(sys.executable).with_name("tsfoundry"), "fit", "regen", "bad.csv", "--out", "g"]
    result = subprocess.run(command, capture_output=True, text=True)
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1 and "bad.csv" in line and cause in line.lower()
    assert not Path("g").exists()


def test_transfer_prints_a_table_and_saves_every_run():
    printed = tsfoundry("transfer load.csv load.csv --generator lmcsynth --seeds 2 --steps 20 --out runs.csv")
    assert "seasonal_naive" in printed
    assert list(pd.read_csv("runs.csv").data) == ["none", "real", "lmcsynth", "real", "lmcsynth"]


RAMP = """
import numpy as np
from tsfoundry.corpus import Prior, PriorConfig, register_generator

class RampConfig(PriorConfig):
    model_type = "tsfoundry_ramp"

@register_generator
class Ramp(Prior):
    config_class = RampConfig

    def values(self, num_series, length, rng, temperature):
        return np.tile(np.arange(length), (num_series, 1, 1))
"""


def test_a_plugin_adds_a_generator_to_the_command(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setitem(GENERATORS, "ramp", None)  # so that it is taken out again
    Path("my-ramp.py").write_text(RAMP)
    tsfoundry("--plugin my-ramp.py sample ramp --num-series 1 --length 4 --out ramp.csv")
    assert pd.read_csv("ramp.csv").target.tolist() == [0, 1, 2, 3]
    Path("random.py").write_text(RAMP)
    for file, cause in {"random.py": "another module is called random", "load.csv": "expected a Python file"}.items():
        with pytest.raises(InputError, match=cause):
            tsfoundry(f"--plugin {file} sample ramp --out other.csv")

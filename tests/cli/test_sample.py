import numpy as np
import pytest
from typer.testing import CliRunner

from tsfoundry.cli import app
from tsfoundry.corpus import KernelSynth, read_series
from tsfoundry.hub import InputError


def sample(generator, out, *options):
    arguments = ["sample", generator, "--num-series", "3", "--length", "20", "--out", str(out), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize("name", ["x.csv", "x.parquet"])
def test_the_file_holds_the_sample_and_is_replaced_only_on_request(tmp_path, name):
    assert sample("kernelsynth", tmp_path / name) == f"{name}: 3 series, 1 variate, 20 steps, no dates\n"
    with pytest.raises(InputError, match="--overwrite"):
        sample("kernelsynth", tmp_path / name, "--seed", "1")
    sample("kernelsynth", tmp_path / name, "--seed", "1", "--overwrite")
    targets = [series.target for series in read_series(tmp_path / name)]
    np.testing.assert_array_equal(targets, KernelSynth().sample(3, 20, seed=1).target)


def test_an_unknown_generator_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        sample("kernelsinth", tmp_path / "x.csv")
    assert not list(tmp_path.iterdir())

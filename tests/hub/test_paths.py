"""Whatever writes agrees with whatever reads on what a path means."""

import pytest

from tsfoundry.corpus import AutoGenerator, KernelSynth, read_series, write_series
from tsfoundry.hub import InputError
from tsfoundry.pretrain import evaluate_models, train_forecaster
from tsfoundry.pretrain.chain import run_chain

WRITERS = {
    "model": lambda out: KernelSynth().save_pretrained(out),
    "series": lambda out: write_series(KernelSynth().sample(1, 8), out),
    "scores": lambda out: evaluate_models("seasonal_naive", out=out),
    "training": lambda out: train_forecaster("debug", out),
    "run": lambda out: run_chain("debug", out),
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    assert not [*tmp_path.glob("~"), *tmp_path.glob("*:")]


def test_what_is_saved_under_a_tilde_is_found_there(home):
    WRITERS["model"]("~/model")
    WRITERS["series"]("~/x.csv")
    assert isinstance(AutoGenerator.from_pretrained("~/model"), KernelSynth)
    assert len(read_series("~/x.csv")) == 1


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_url_is_refused_and_so_is_a_file_under_a_tilde(home, write):
    (home / "x.csv").write_text("mine")
    for out, message in [("memory://bucket/x.csv", "is a URL"), ("~/x.csv", "exists|holds something other")]:
        with pytest.raises(InputError, match=message):
            write(out)
    assert (home / "x.csv").read_text() == "mine"

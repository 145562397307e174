"""Every path that uses a GPU, against the same work on a CPU. They are skipped where there is none."""

import copy
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from planted import amplitude, daily_and_weekly, dated
from saved_models import MODELS, chronos_2, make, output
from two_ranks import PRETRAIN

from tsfoundry.corpus import AutoGenerator, UniFlow, build_corpus
from tsfoundry.corpus.manifest import open_corpus
from tsfoundry.hub.settings import presets
from tsfoundry.pretrain import Forecaster, evaluate_models, train_forecaster
from tsfoundry.pretrain.evaluation.baselines import load_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

RECIPE = {"sources": [{"generator": "structural", "settings": {"num_variates": 2}}], "layout": "multivariate"}
TRAINING = {"recipe": RECIPE | {"length": 256}, "steps": 12, "global_batch_size": 16, "precision": "fp32", "workers": 2}
REAL = daily_and_weekly(variates=2)


def launch(*arguments, ranks=1, **environment):
    """Ranks as `accelerate launch` starts them, which itself would start no group for one GPU."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = f"-m torch.distributed.run --nproc-per-node {ranks} --master-addr 127.0.0.1 --master-port {port}"
    command = [sys.executable, *launcher.split(), *map(str, arguments)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train_forecaster(TRAINING, tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_moves_to_a_gpu_and_back_through_its_files(name, tmp_path):
    model = make(name)
    copy.deepcopy(model).cuda().save_pretrained(tmp_path)
    np.testing.assert_array_equal(output(type(model).from_pretrained(tmp_path)), output(model))
    moved = type(model).from_pretrained(tmp_path, device_map="cuda")
    assert moved.device.type == "cuda" and moved.digest() == model.digest()
    np.testing.assert_array_equal(output(moved), output(moved))
    if name != "uniflow":  # rounding can change a token
        np.testing.assert_allclose(output(moved), output(model), atol=0.01)


def test_uniflow_learns_a_season_on_a_gpu_and_samples_alike_on_both():
    model = UniFlow.fit(dated(REAL), max_steps=300, device="cuda")
    assert model.device.type == "cpu"
    here, there = (model.to(device).sample(16, 480, precision="fp32").target for device in ("cpu", "cuda"))
    assert np.median(np.abs(here - there)) < 0.3 * REAL.std()
    assert amplitude(model.sample(16, 480).target, 24) == pytest.approx(3, rel=0.2)
    assert (model.encode(here[..., :24]) == model.cpu().encode(here[..., :24])).mean() > 0.9


@pytest.mark.parametrize("way", ["cpu", "ddp", "fsdp", "compiled"])
def test_every_way_to_train_gives_the_same_losses(trained, tmp_path, way):
    assert trained.model.device.type == "cuda"
    (tmp_path / "run.yaml").write_text(yaml.safe_dump(TRAINING | {"compile": way == "compiled"}))
    flags = {"ACCELERATE_USE_CPU": str(way == "cpu"), "ACCELERATE_USE_FSDP": str(way == "fsdp"), "FSDP_VERSION": "2"}
    flags = {name: value.lower() for name, value in flags.items()}
    result = launch(PRETRAIN / "train.py", tmp_path / "run.yaml", "--out", tmp_path / "run", **flags)
    assert ("FSDP" in result.stderr) == (way == "fsdp")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "run/losses.csv").loss, trained.losses, rtol=0.01)


@pytest.mark.parametrize("model", presets("models"))
def test_each_model_trains_in_bfloat16_and_forecasts_as_on_a_cpu(model, tmp_path):
    there = train_forecaster(TRAINING, tmp_path, model=model, precision="auto").model
    here = Forecaster.from_pretrained(tmp_path / "forecaster")
    for contexts in ([REAL[0], REAL[1, :5]], [REAL]):
        np.testing.assert_allclose(*(each.predict_quantiles(contexts, 100) for each in (there, here)), atol=0.01)


def test_models_are_scored_on_the_gpu(trained, tmp_path):
    trained.model.save_pretrained(tmp_path / "ours")
    chronos_2().save_pretrained(tmp_path / "chronos")
    for folder in tmp_path.iterdir():
        there = evaluate_models(folder, REAL, prediction_length=16)
        here = evaluate_models({"on the cpu": load_model(folder)}, REAL, prediction_length=16)
        np.testing.assert_allclose(there.mase, here.mase, rtol=0.01)


@pytest.mark.parametrize("name", ["regen", "uniflow", "timegan"])
def test_ranks_build_the_corpus_that_one_process_builds_on_the_gpu(name, tmp_path):
    make(name).save_pretrained(folder := tmp_path / "generator")
    alone = build_corpus(AutoGenerator.from_pretrained(folder, device_map="cuda"), tmp_path / "one", num_series=64)
    tsfoundry = Path(sys.executable).with_name("tsfoundry")
    launch("--no-python", tsfoundry, "build", folder, "--num-series", 64, "--out", tmp_path / "two", ranks=2)
    assert alone.manifest.device == "cuda"
    assert open_corpus(tmp_path / "two").manifest == alone.manifest

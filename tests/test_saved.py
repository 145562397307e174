"""What each format version wrote still opens whole. Never regenerate these files: users have ones like them."""

import json
import shutil
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

from tsfoundry.corpus import AutoGenerator, open_corpus
from tsfoundry.pretrain import train_forecaster

VERSIONS = sorted(Path(__file__).parent.glob("saved/format-*"))
GENERATORS = [folder for version in VERSIONS for folder in sorted(version.glob("generators/*"))]


@pytest.mark.parametrize("folder", GENERATORS, ids=lambda folder: f"{folder.parents[1].name}-{folder.name}")
def test_a_saved_generator_keeps_its_settings_and_weights_and_samples(folder):
    generator, settings = AutoGenerator.from_pretrained(folder), json.loads((folder / "config.json").read_text())
    loaded = json.loads(json.dumps(generator.config.settings()))
    kept = loaded.keys() & settings.keys()
    assert kept and all(loaded[name] == settings[name] for name in kept)
    weights = generator.state_dict() | {"fingerprints": torch.tensor(generator.provenance.fingerprints)}
    assert all(torch.equal(weights[name], each) for name, each in load_file(folder / "model.safetensors").items())
    target = generator.sample(8, 48).target
    assert np.isfinite(target).all() and target.std(-1).mean() > 0


@pytest.mark.parametrize("version", VERSIONS, ids=lambda folder: folder.name)
def test_a_saved_corpus_opens_and_a_stopped_run_resumes_on_it(version, tmp_path):
    corpus = open_corpus(version / "corpus")
    rows = datasets.load_dataset(str(version / "corpus"), split="train", streaming=True)
    assert np.shape([row["target"] for row in rows]) == (corpus.num_series, 2, 64)
    assert corpus.provenance.references == ("table",)

    shutil.copytree(version / "run", tmp_path / "run")
    stored = load_file(version / "run/checkpoint.safetensors")["losses"].tolist()
    losses = train_forecaster(version / "training.yaml", tmp_path / "run", corpus=version / "corpus").losses
    assert losses[: len(stored)] == stored
    assert losses == pytest.approx(pd.read_csv(version / "losses.csv").loss.tolist(), rel=1e-2)

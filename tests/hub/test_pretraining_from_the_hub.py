import datasets
import numpy as np
import pandas as pd
import pytest

from tsfoundry.corpus import KernelSynth, build_corpus
from tsfoundry.hub import InputError
from tsfoundry.pretrain import evaluate_models, train_forecaster


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_hub_corpus_trains_the_same_model_as_its_folder(hub, tmp_path):
    build_corpus(KernelSynth(), tmp_path / "corpus", num_series=20, length=64, workers=1)
    hub.add("dataset", "me/corpus", files(tmp_path / "corpus"))
    hub.add("dataset", "me/other", {"load.csv": b"load\n1\n2\n"})
    local = train_forecaster("debug", tmp_path / "local", corpus=tmp_path / "corpus", steps=3)
    assert train_forecaster("debug", tmp_path / "hub", corpus="me/corpus", steps=3).losses == local.losses
    with pytest.raises(InputError, match="name it as `series` in a recipe"):
        train_forecaster("debug", tmp_path / "other", corpus="me/other")


def test_gift_eval_is_downloaded_when_no_data_is_given(hub, tmp_path):
    with pytest.raises(InputError, match="Salesforce/GiftEval: not found"):
        evaluate_models("seasonal_naive", "gift-eval")
    row = {"item_id": "a", "start": pd.Timestamp("2000"), "freq": "M", "target": np.arange(84.0)}
    datasets.Dataset.from_list([row]).save_to_disk(tmp_path / "data/hospital")
    hub.add("dataset", "Salesforce/GiftEval", files(tmp_path / "data"))
    scores = evaluate_models("seasonal_naive", "gift-eval")
    assert scores[["task", "mase"]].to_numpy().tolist() == [["hospital/M/short", 1.0]]

import multiprocessing
import shutil
import sys
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from accelerate.tracking import GeneralTracker
from gluonts.dataset.common import FileDataset
from planted import dated
from safetensors.torch import load_file, save_file
from torch.utils._pytree import tree_leaves
from torch.utils.data import DataLoader
from two_ranks import two_ranks

from tsfoundry.corpus import build_corpus, read_series
from tsfoundry.hub import InputError
from tsfoundry.hub.settings import presets
from tsfoundry.pretrain import Forecaster, ForecasterConfig, evaluate_models, train_forecaster
from tsfoundry.pretrain.launch import processes
from tsfoundry.pretrain.training import checkpoints, loop
from tsfoundry.pretrain.training.batches import Batches
from tsfoundry.pretrain.training.loading import loaded
from tsfoundry.pretrain.training.optimisers import orthogonalise
from tsfoundry.pretrain.training.rows import open_rows

MODEL = {"context_length": 64, "horizon_length": 32, "hidden_size": 16, "feed_forward_size": 16, "num_heads": 2}


def real(targets, weight=1.0):
    return {"series": read_series(np.asarray(targets)), "weight": weight}


def recipe(*sources, length=96, **fields):
    return {"sources": list(sources), "length": length, "layout": "multivariate", **fields}


def walks(count, variates, length, seed=0):
    return np.random.default_rng(seed).normal(size=(count, variates, length)).cumsum(-1)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    build_corpus(recipe(real(walks(4, 1, 3000), 6), real(walks(4, 2, 3000))), folder, num_series=96, workers=1)
    return folder


@pytest.fixture
def settings(corpus):
    return {"corpus": str(corpus), "model": MODEL, "steps": 30, "global_batch_size": 8, "checkpoint_every": 10}


def assert_same(model, other, tolerance=0):
    torch.testing.assert_close(model.state_dict(), other.state_dict(), atol=tolerance, rtol=0)


def fail_at(monkeypatch, owner, name, call, failure):
    """Replace one call of a function."""
    original, calls = getattr(owner, name), iter(range(1, 10**6))
    monkeypatch.setattr(owner, name, lambda *args: failure(*args) if next(calls) == call else original(*args))


def killed_mid_save(tensors, path, metadata):
    path.write_bytes(b"half a file")
    raise KeyboardInterrupt


@pytest.mark.parametrize("streamed", [False, True])
def test_two_restarts_after_kills_during_a_save_match_an_unbroken_run(settings, tmp_path, monkeypatch, streamed):
    if streamed:
        settings |= {"corpus": None, "recipe": recipe(real(walks(4, 2, 3000)), values_per_block=9000)}
    random_state = torch.get_rng_state()
    unbroken = train_forecaster(settings, tmp_path / "unbroken")
    assert torch.equal(torch.get_rng_state(), random_state)
    for step in (10, 20):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            fail_at(patch, checkpoints, "save_file", 2, killed_mid_save)
            train_forecaster(settings, tmp_path / "broken")
        assert len(load_file(tmp_path / "broken/checkpoint.safetensors")["losses"]) == step
    resumed = train_forecaster(settings, tmp_path / "broken")
    assert resumed.losses == unbroken.losses
    assert_same(Forecaster.from_pretrained(tmp_path / "broken/forecaster"), unbroken.model)
    assert {path.name for path in (tmp_path / "broken").iterdir()} == {
        checkpoints.CHECKPOINT,
        "forecaster",
        "losses.csv",
    }


@pytest.mark.parametrize("config", presets("accelerate"))
def test_two_ranks_take_up_one_process_s_run_and_end_as_it_would(settings, tmp_path, monkeypatch, config):
    dated(walks(1, 2, 200, seed=9)[0]).to_csv(tmp_path / "series.csv")
    settings |= {"steps": 16, "precision": "fp32", "checkpoint_every": 4}
    settings |= {"validation": str(tmp_path / "series.csv"), "validate_every": 3}
    alone = train_forecaster(settings, tmp_path / "one")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        fail_at(patch, checkpoints, "save_file", 2, killed_mid_save)
        train_forecaster(settings, tmp_path / "two")
    (tmp_path / "two.yaml").write_text(yaml.safe_dump(settings | {"workers": 2, "accumulation_steps": 2}))
    result = two_ranks("train.py", tmp_path / "two.yaml", "--out", tmp_path / "two", config=config)
    assert ("FSDP" in result.stderr) == (config == "fsdp")
    histories = (pd.read_csv(tmp_path / name / "losses.csv") for name in ("one", "two"))
    pd.testing.assert_frame_equal(*histories, rtol=1e-3)
    assert_same(Forecaster.from_pretrained(tmp_path / "two/forecaster"), alone.model, tolerance=5e-3)
    saved = (load_file(tmp_path / name / checkpoints.CHECKPOINT) for name in ("one", "two"))
    torch.testing.assert_close(*saved, atol=5e-3, rtol=0)


class Diary(GeneralTracker):
    name, requires_logging_directory, tracker = "diary", False, None

    def __init__(self):
        self.entries = {}

    def log(self, values, step):
        self.entries[step] = values


def test_validation_reaches_the_history_and_the_trackers_and_changes_no_weight(settings, tmp_path):
    dated(walks(1, 2, 200, seed=9)[0]).to_csv(series := tmp_path / "series.csv")
    watched = {"validation": series, "validate_every": 4, "trackers": [diary := Diary()]}
    trained = train_forecaster(settings, tmp_path / "watched", steps=6, **watched)
    assert_same(trained.model, train_forecaster(settings, tmp_path / "plain", steps=6).model)
    scored = trained.history.dropna().set_index("step").validation_crps
    assert scored.index.tolist() == [4, 6]
    assert scored[6] == pytest.approx(evaluate_models({"final": trained.model}, series).relative_crps[0])
    assert [entry["loss"] for entry in diary.entries.values()] == trained.losses
    assert diary.entries[4]["validation_crps"] == scored[4]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"trackers": ["tensorbored"]}, "Known: aim"),
        ({"trackers": ["aim"]}, "aim is not installed"),
        ({"validation": "nothing"}, "no such suite"),
    ],
)
def test_a_watch_that_cannot_be_kept_is_refused_before_training(settings, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        train_forecaster(settings, tmp_path / "run", **change)
    assert not (tmp_path / "run").exists()


def test_loader_workers_change_no_batch_and_give_the_threads_back(settings, tmp_path, two_threads):
    expected = [batches_of(settings, tmp_path)[index] for index in range(26, 30)]
    with loaded(batches_of(settings | {"workers": 2}, tmp_path), 26, torch.device("cpu")) as loader:
        torch.testing.assert_close(tree_leaves(list(loader)), tree_leaves(expected), atol=0, rtol=0)
    assert torch.get_num_threads() == 2


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux alone")
def test_half_of_the_cores_make_batches_by_default_in_forks(settings, tmp_path, two_threads):
    before = set(multiprocessing.active_children())
    with loaded(batches_of(settings, tmp_path), 0, torch.device("cpu")) as loader:
        next(loader)
        workers = set(multiprocessing.active_children()) - before
    assert [type(worker) for worker in workers] == [multiprocessing.context.ForkProcess]


def test_a_compiled_model_trains_as_a_plain_one(settings, tmp_path, monkeypatch):
    graphs = []  # the default backend would take a minute and a C++ compiler

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    runs = [train_forecaster(settings, tmp_path / str(on), steps=2, joint_share=0, compile=on) for on in (False, True)]
    assert graphs
    assert_same(runs[0].model, runs[1].model, tolerance=1e-5)


def test_patchtst_learns_a_season_through_the_same_loop(tmp_path):
    rng = np.random.default_rng(0)
    waves = 50 + 10 * np.sin(np.arange(3000) * np.pi / 6) + rng.normal(size=(2, 1, 3000))
    model = MODEL | {"architecture": "patchtst", "num_layers": 1}
    settings = {"recipe": recipe(real(waves[:1]), values_per_block=10**5), "model": model, "global_batch_size": 32}
    train_forecaster(settings, tmp_path, steps=100)
    scores = evaluate_models(tmp_path / "forecaster", waves[1], prediction_length=12, seasonality=12)
    assert scores.relative_crps[0] < 1.1 and 0.65 < scores.coverage_80[0] < 0.99


@pytest.mark.parametrize(
    "environment", [{"WORLD_SIZE": "2"}, {"ACCELERATE_MIXED_PRECISION": "no", "MASTER_ADDR": "127.0.0.1"}]
)
def test_a_launch_whose_ranks_would_not_work_together_is_refused(monkeypatch, environment):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match="ACCELERATE_USE_CPU"):
        processes()


def batches_of(settings, cache, **layout):
    training = loop.read_training(settings)
    return Batches(open_rows(training, cache), ForecasterConfig(**MODEL), training, **layout)


def rows_read(batches, indices):
    seen, read = [], batches.rows.row
    batches.rows.row = lambda *place: seen.append(read(*place)) or seen[-1]
    for index in indices:
        batches[index]
    return seen


def test_each_row_is_read_once_an_epoch_across_ranks(settings, corpus, tmp_path):
    stored = pd.read_parquet(corpus / "data").target.map(lambda target: np.stack(target).tobytes())
    orders = []
    for epoch in (range(12), range(12, 24)):
        shares = [rows_read(batches_of(settings, tmp_path, rank=rank, ranks=2), epoch) for rank in range(2)]
        orders.append([row.tobytes() for share in shares for row in share])
        assert Counter(orders[-1]) == Counter(stored)
    assert orders[0] != orders[1]


@pytest.mark.parametrize(("ranks", "lanes"), [(1, 1), (2, 1), (2, 2), (1, 4)])
def test_a_streamed_mix_keeps_its_weights_and_repeats_no_row(settings, tmp_path, ranks, lanes):
    mix = recipe(real(walks(1, 1, 10**6), 0.9), real(walks(1, 2, 10**6), 0.1), values_per_block=5000)
    settings |= {"corpus": None, "recipe": mix, "global_batch_size": 40, "stream_lanes": lanes}
    shares = [rows_read(batches_of(settings, tmp_path, rank=rank, ranks=ranks), range(5)) for rank in range(ranks)]
    rows = [row for share in shares for row in share]
    assert len({row.tobytes() for row in rows}) == 200
    assert np.mean([len(row) == 1 for row in rows]) == pytest.approx(0.9, abs=0.02)


def test_a_spawned_worker_gives_the_same_batches(settings, tmp_path):
    batches = batches_of(settings, tmp_path)
    expected = [batches[index] for index in range(3)]
    spawned = DataLoader(batches, None, sampler=range(3), num_workers=1, multiprocessing_context="spawn")
    torch.testing.assert_close(tree_leaves(list(spawned)), tree_leaves(expected), atol=0, rtol=0)


def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(settings, tmp_path, monkeypatch):
    original = loop.quantile_loss
    with monkeypatch.context() as patch, pytest.raises(InputError, match=r"step 21: .* not finite.* step 10 is intact"):
        fail_at(patch, loop, "quantile_loss", 21, lambda quantiles, batch: original(quantiles * torch.nan, batch))
        train_forecaster(settings, tmp_path / "run")
    assert not (tmp_path / "run/forecaster").exists()
    assert_same(train_forecaster(settings, tmp_path / "run").model, train_forecaster(settings, tmp_path / "new").model)


def test_a_folder_of_other_files_or_another_run_is_left_alone(settings, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="something other than a training run"):
        train_forecaster(settings, tmp_path)
    train_forecaster(settings, tmp_path / "run", steps=2)
    with pytest.raises(InputError, match="steps 2, not 3; seed 0, not 1"):
        train_forecaster(settings, tmp_path / "run", steps=3, seed=1)


def test_a_truncated_or_newer_checkpoint_is_refused(settings, tmp_path):
    train_forecaster(settings, tmp_path, steps=2)
    path = tmp_path / checkpoints.CHECKPOINT
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated or damaged"):
        train_forecaster(settings, tmp_path, steps=2)
    save_file({}, path, {"format_version": "2", "plan": "{}"})
    with pytest.raises(InputError, match="format version 2"):
        train_forecaster(settings, tmp_path, steps=2)


@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_a_bad_shard_is_named_and_nothing_is_written(settings, corpus, tmp_path, fault):
    (shard,) = shutil.copytree(corpus, tmp_path / "corpus").glob("data/*")
    shard.unlink() if fault == "missing" else shard.write_bytes(shard.read_bytes()[::-1])
    with pytest.raises(InputError, match=f"{shard.name} is {fault}"):
        train_forecaster(settings, tmp_path / "run", corpus=tmp_path / "corpus")
    assert not (tmp_path / "run").exists()


def test_the_model_reaches_no_further_than_its_rows_and_continuing_keeps_its_provenance(settings, tmp_path):
    first = train_forecaster(settings, tmp_path / "first", steps=2, model={**MODEL, "context_length": 4096}).model
    assert first.config.context_length == 84
    more = recipe(real(walks(1, 1, 500, seed=1)), values_per_block=5000)
    second = train_forecaster(
        settings, tmp_path / "second", steps=2, init_from=tmp_path / "first/forecaster", recipe=more
    )
    assert second.model.provenance.overlaps(walks(4, 1, 3000)) and second.model.provenance.overlaps(walks(1, 1, 500, 1))
    assert not first.provenance.overlaps(walks(1, 1, 500, 1))


def test_rows_that_are_tiny_constant_or_mostly_missing_train_without_a_fault(settings, tmp_path):
    sparse = np.where(np.random.default_rng(0).random((1, 2, 300)) < 0.9, np.nan, walks(1, 2, 300))
    awkward = recipe(real([[[1.0, 2.0]]]), real(sparse), real([[np.r_[np.zeros(90), 1e30]]]), values_per_block=5000)
    assert np.isfinite(train_forecaster(settings, tmp_path, recipe=awkward, steps=10).losses).all()


def test_orthogonalising_keeps_singular_vectors_and_evens_the_values():
    matrix = torch.randn(1, 24, 8, generator=torch.Generator().manual_seed(0)) * torch.linspace(0.2, 3, 8)
    left, _, right = torch.linalg.svd(matrix[0], full_matrices=False)
    torch.testing.assert_close(
        left.T @ orthogonalise(matrix, torch.float32)[0] @ right.T, torch.eye(8), atol=0.35, rtol=0
    )


def lead_and_lag(count, length, lags, seed):
    walk = walks(count, 1, length + max(lags), seed)[:, 0]
    noise = 0.1 * np.random.default_rng(seed + 1).normal(size=(count, length))
    followers = np.stack([np.roll(row, lags[index % len(lags)]) for index, row in enumerate(walk)])
    return np.stack([walk[:, -length:], followers[:, -length:] + noise], 1)


def test_a_joint_forecast_follows_a_leader_at_a_lag_that_training_never_showed(tmp_path):
    pairs = recipe(real(lead_and_lag(60, 1000, [6, 10, 20], seed=0)), length=200, values_per_block=200_000)
    settings = {"recipe": pairs, "model": {**MODEL, "context_length": 128}, "steps": 120, "global_batch_size": 24}
    model = train_forecaster(settings, tmp_path).model
    unseen = lead_and_lag(200, 140, [12], seed=5)
    contexts, truth = unseen[..., :-12], unseen[:, 1, -12:]
    joint = np.stack(model.predict_quantiles(contexts, 12))[:, 1]
    alone = model.predict_quantiles(contexts[:, 1], 12)
    assert np.abs(joint[..., 4] - truth).mean() < 0.5 * np.abs(alone[..., 4] - truth).mean()
    assert 0.7 < ((alone[..., 0] <= truth) & (truth <= alone[..., 8])).mean() < 0.9


def test_a_model_that_saw_no_joint_example_forecasts_variates_separately(settings, tmp_path):
    model = train_forecaster(settings, tmp_path, steps=10, joint_share=0).model
    (pair,) = lead_and_lag(1, 64, [5], seed=0)
    np.testing.assert_allclose(model.predict_quantiles([pair], 9)[0], model.predict_quantiles(pair, 9), atol=1e-4)


def test_a_thousand_years_train_and_are_forecast_through_gluonts(tmp_path):
    years = pd.DataFrame({"y": walks(1, 1, 1024)[0, 0]}, pd.period_range("1990", periods=1024, freq="Y"))
    build_corpus({"sources": [{"series": years}], "values_per_block": 4096}, tmp_path / "corpus", num_series=4)
    settings = {"corpus": tmp_path / "corpus", "model": MODEL, "steps": 2, "global_batch_size": 4}
    predictor = train_forecaster(settings, tmp_path / "run").model.to_predictor(6)
    forecasts = list(predictor.predict(FileDataset(tmp_path / "corpus" / "data", freq="Y")))
    assert [list(forecast.index.year) for forecast in forecasts] == [list(range(3014, 3020))] * 4
    assert all(np.isfinite(forecast.quantile(0.5)).all() for forecast in forecasts)

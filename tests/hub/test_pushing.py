"""The real Hub clients against a stand-in."""

import io
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hub_server import READ_TOKEN
from huggingface_hub import DatasetCard
from saved_models import MODELS, make, output
from typer.testing import CliRunner

from tsfoundry.cli import app
from tsfoundry.corpus import AutoGenerator, KernelSynth, Recipe, build_corpus, push_to_hub, read_series
from tsfoundry.hub import InputError, upload

# Run in a new process. The first load happens before anything of tsfoundry is imported.
LOAD = """
import json, sys
import datasets, huggingface_hub, transformers

datasets.config.USE_PARQUET_EXPORT = False
found = {"auto": transformers.AutoModel.from_pretrained("me/forecaster", trust_remote_code=True).digest()}
for streaming in (False, True):
    rows = datasets.load_dataset("me/corpus", split="train", streaming=streaming)
    found[f"streaming {streaming}"] = [row["target"] for row in rows]

from saved_models import MODELS, output

for name in [*MODELS, "corpus"]:
    card = huggingface_hub.RepoCard.load(f"me/{name}", repo_type="dataset" if name == "corpus" else "model").text
    exec(card.split("```python\\n")[1].split("```")[0], names := {})
    if name == "corpus":
        found[name] = [row["target"] for row in names["corpus"]]
    else:
        found[name] = output(names["model" if name == "forecaster" else "generator"]).tolist()
json.dump(found, sys.stdout)
"""


def build(folder, num_series):
    recipe = Recipe.of(KernelSynth(), length=32).model_copy(update={"values_per_block": 128})
    return build_corpus(recipe, folder, num_series=num_series, workers=1)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return build(tmp_path_factory.mktemp("corpus"), 12)


@pytest.fixture(scope="module")
def prior(tmp_path_factory):
    KernelSynth().save_pretrained(folder := tmp_path_factory.mktemp("prior"))
    return folder


def push(*arguments):
    return CliRunner().invoke(app, ["push", *map(str, arguments)], catch_exceptions=False).stdout


def test_everything_pushed_loads_in_a_new_process(hub, corpus, tmp_path):
    models = {name: make(name) for name in MODELS}
    for name, model in models.items():
        assert model.push_to_hub(f"me/{name}") == f"{hub.url}/me/{name}"
    push(corpus.location, "me/corpus")
    assert all(repo.private for repo in hub.repos.values())

    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    run = subprocess.run([sys.executable, "-c", LOAD], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    found = json.loads(run.stdout)
    assert found["auto"] == models["forecaster"].digest()
    for name, model in models.items():
        np.testing.assert_allclose(found[name], output(model), rtol=1e-6)
    rows = [series.target[0].tolist() for series in read_series(corpus.location)]
    assert found["streaming False"] == found["streaming True"] == found["corpus"] == rows
    assert [series.target[0].tolist() for series in read_series("me/corpus")] == rows


def test_only_its_own_files_go_up(hub, prior, corpus, tmp_path):
    for kind, source in [("model", prior), ("dataset", corpus.location)]:
        folder = shutil.copytree(source, tmp_path / kind)
        own = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
        (folder / "data").mkdir(exist_ok=True)
        for name in ("reference.csv", ".env", "data/train-real.parquet"):
            (folder / name).write_text("private")
        push(folder, "me/x")
        files = hub.repos[kind, "me/x"].files
        assert files.keys() == own | {".gitattributes"} and b'("me/x"' in files["README.md"]
        assert not any(str(tmp_path.parent).encode() in content for content in files.values())
    assert DatasetCard(files["README.md"].decode()).data.task_categories == ["time-series-forecasting"]


def test_a_smaller_corpus_replaces_every_old_shard(hub, corpus, tmp_path):
    push_to_hub(corpus, "me/corpus")
    push_to_hub(smaller := build(tmp_path / "smaller", 8), "me/corpus")
    shards = [name for name in hub.repos["dataset", "me/corpus"].files if name.startswith("data/")]
    assert sorted(shards) == [shard.file for shard in smaller.manifest.shards]


@pytest.mark.parametrize("files_per_commit", [100, 2])
def test_a_dropped_upload_resumes(hub, corpus, monkeypatch, files_per_commit):
    monkeypatch.setattr(upload, "_FILES_PER_COMMIT", files_per_commit)
    uploads = itertools.count()
    hub.drops = lambda action: action == "store" and next(uploads) >= 2
    with pytest.raises(InputError, match=r"connection to the Hub failed.*Try again"):
        push_to_hub(corpus, "me/corpus")
    assert len(hub.stored) == 2 and "README.md" not in hub.repos["dataset", "me/corpus"].files
    hub.drops = lambda action: False
    push_to_hub(corpus, "me/corpus")
    assert sorted(hub.stored) == sorted(shard.sha256 for shard in corpus.manifest.shards)
    assert len(read_series("me/corpus")) == 12


def test_revision_and_subfolder(hub):
    models = [KernelSynth(num_variates=count) for count in (1, 2, 3)]
    models[0].push_to_hub("me/prior")
    first = hub.repos["model", "me/prior"].head
    models[1].push_to_hub("me/prior")
    models[2].push_to_hub("me/prior", subfolder="wide")
    for model, options in zip(models, [{"revision": first}, {}, {"subfolder": "wide"}], strict=True):
        assert AutoGenerator.from_pretrained("me/prior", **options).digest() == model.digest()
    assert b'("me/prior", subfolder="wide")' in hub.repos["model", "me/prior"].files["wide/README.md"]


def test_nothing_becomes_public_unasked(hub, prior):
    hub.add("model", "me/open", {})
    with pytest.raises(InputError, match=r"is public.*--public"):
        push(prior, "me/open")
    assert not hub.repos["model", "me/open"].files
    push(prior, "me/shut")
    for name in ("me/open", "me/shut", "me/new"):
        push(prior, name, "--public")
        assert not hub.repos["model", name].private


def test_a_repository_that_holds_something_else_is_left_alone(hub, prior, corpus):
    hub.add("model", "me/x", {"config.json": b'{"model_type": "bert"}'}, private=True)
    hub.add("dataset", "me/x", {"data/train-00000-of-00001.parquet": b"real"}, private=True)
    for folder in (prior, corpus.location):
        with pytest.raises(InputError, match="holds something else"):
            push(folder, "me/x")
    assert all(len(repo.commits) == 1 for repo in hub.repos.values())


def test_what_is_damaged_or_unknown_is_not_pushed(hub, prior, corpus, tmp_path):
    (shutil.copytree(prior, tmp_path / "a") / "model.safetensors").write_bytes(b"cut")
    (shutil.copytree(corpus.location, tmp_path / "b") / corpus.manifest.shards[1].file).unlink()
    for name, cause in [("a", "truncated"), ("b", "is missing"), (".", "not a model"), ("c", "no such folder")]:
        with pytest.raises(InputError, match=cause):
            push(tmp_path / name, "me/x")
    assert not hub.repos


@pytest.mark.parametrize(("token", "cause"), [("hf_wrong", "refused the token"), (READ_TOKEN, "may not write")])
def test_pushing_with_a_bad_token(hub, prior, monkeypatch, token, cause):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(InputError, match=cause):
        push(prior, "me/x")


@pytest.mark.parametrize(
    ("name", "options", "dropped", "cause"),
    [
        ("me/prior", {"token": "hf_wrong"}, None, "refused the token"),
        ("me/prior", {"token": False}, None, "private, it needs a valid token"),
        ("me/prior", {"revision": "v9"}, None, "no such revision"),
        ("me/prior", {"subfolder": "x"}, None, "is not a model"),
        ("me/prior", {"local_files_only": True}, None, "nor in the cache"),
        ("me/other", {}, None, "not found, locally or on the Hub"),
        ("me/prior", {}, "info", "connection to the Hub failed"),
        ("me/prior", {}, "resolve", "connection to the Hub failed"),
    ],
)
def test_a_failed_download_names_its_cause(hub, prior, name, options, dropped, cause):
    push(prior, "me/prior")
    hub.drops = lambda action: action == dropped
    with pytest.raises(InputError, match=cause) as error:
        AutoGenerator.from_pretrained(name, **options)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("name", ["regen-lod", "runs/typo", "./other/typo", "a/b/c", "/no/such"])
def test_a_mistyped_path_never_reaches_the_hub(hub, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    asked = []
    hub.drops = asked.append
    for load in (AutoGenerator.from_pretrained, read_series):
        with pytest.raises(InputError, match="no such"):
            load(name)
    assert not asked


def test_datasets_of_several_subsets(hub):
    def parquet(**record):
        pd.DataFrame([record]).to_parquet(content := io.BytesIO())
        return content.getvalue()

    files = {
        "ett/H/data-00000-of-00001.parquet": parquet(item_id="a", start="2024-01-01", freq="H", target=[1.0, 2.0]),
        "ett/H/state.json": b"{}",
        "m4/train-00000-of-00001.parquet": parquet(id="b", timestamp=list(pd.date_range("2024", periods=2)), y=[3, 4]),
        "m4/test-00000-of-00001.parquet": b"held out",
        "loader.py": b"raise SystemExit",
    }
    hub.add("dataset", "us/sets", files)
    with pytest.raises(InputError, match="--subset of: ett/H, m4"):
        read_series("us/sets")
    found = [read_series("us/sets", subset=subset)[0] for subset in ("ett", "m4")]
    assert [(each.item_id, each.freq, each.target.tolist()) for each in found] == [
        ("a", "h", [[1, 2]]),
        ("b", "D", [[3, 4]]),
    ]
    with pytest.raises(InputError, match="not found"):
        read_series("us/other")

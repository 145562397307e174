import json
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys

import datasets
import numpy as np
import pandas as pd
import pytest
from gluonts.dataset.common import FileDataset

from tsfoundry.corpus import CauKer, KernelSynth, Prior, Recipe, build_corpus, open_corpus, stream
from tsfoundry.corpus.mixture import Mixture
from tsfoundry.hub import InputError


def small(generator, **changes):
    return Recipe.of(generator, length=16, values_per_block=640, **changes)


def modified(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("data/*")}


@pytest.fixture
def copy(example, tmp_path):
    return shutil.copytree(example.folder, tmp_path / "copy")


def test_build_and_stream_give_the_same_rows(example):
    expected = list(stream(example.recipe).take(example.num_series))
    for streaming in (False, True):
        assert list(datasets.load_dataset(str(example.folder), split="train", streaming=streaming)) == expected


def test_the_manifest_counts_what_is_there_and_nothing_names_a_path(example):
    table, corpus = pd.read_parquet(example.folder / "data"), open_corpus(example.folder)
    assert len(corpus.shard_paths) == 8
    assert (corpus.num_series, corpus.num_values) == (len(table), table["target"].map(len).sum())
    card = (example.folder / "README.md").read_text()
    for source, count in table["source"].value_counts().items():
        assert sum(shard.sources[source] for shard in corpus.manifest.shards) == count
        assert f"| {source} | {count} |" in card
    assert example.folder.parent.name not in card + (example.folder / "manifest.json").read_text()


def test_a_corpus_opens_without_tsfoundry(example):
    snippet = (example.folder / "README.md").read_text().split("```python")[1].split("```")[0]
    code = f"import sys; sys.modules['tsfoundry'] = None{snippet}".replace("path/to/", "")
    code += "print(len(list(corpus)), corpus.features['start'].dtype)"
    done = subprocess.run([sys.executable, "-c", code], cwd=example.folder.parent, capture_output=True, text=True)
    assert done.stdout.split() == ["750", "timestamp[s]"], done.stderr


@pytest.mark.parametrize(("generator", "shape"), [(KernelSynth(), (16,)), (CauKer(), (4, 16))])
def test_gluonts_and_datasets_read_both_layouts(tmp_path, generator, shape):
    build_corpus(small(generator), tmp_path, num_series=50, workers=1)
    entries = FileDataset(tmp_path / "data", freq="h", one_dim_target=len(shape) == 1)
    entries = sorted(entries, key=lambda entry: int(entry["item_id"]))
    rows = datasets.load_dataset(str(tmp_path), split="train")
    assert len(entries) == 50
    for entry, row in zip(entries, rows, strict=True):
        assert entry["target"].shape == shape
        assert entry["target"].tolist() == row["target"]
        assert entry["start"] == pd.Period("2000-01-01", "h")


@pytest.mark.parametrize("length", [1024, 20])
def test_a_thousand_years_do_not_overflow_the_calendar(tmp_path, length):
    years = pd.DataFrame({"y": np.arange(1990.0, 3014)}, pd.period_range("1990", periods=1024, freq="Y"))
    recipe = {"sources": [{"series": years}], "values_per_block": 20 * length}
    build_corpus(recipe, tmp_path, num_series=20, length=length)
    rows = datasets.load_dataset(str(tmp_path), split="train")
    for entry, row in zip(FileDataset(tmp_path / "data", freq="Y"), rows, strict=True):
        assert row["start"].year == entry["start"].year == entry["target"][0]
        assert (entry["start"] + length - 1).year == entry["target"][-1]


def test_a_rebuild_under_the_same_name_loads_the_new_rows(tmp_path):
    for seed in (0, 1):
        shutil.rmtree(tmp_path / "corpus", ignore_errors=True)
        build_corpus(small("kernelsynth"), tmp_path / "corpus", num_series=5, seed=seed)
        loaded = datasets.load_dataset(str(tmp_path / "corpus"), split="train")
        assert list(loaded) == list(stream(small("kernelsynth"), seed=seed).take(5))


def test_a_build_killed_mid_shard_resumes_with_other_workers(example, tmp_path):
    def doomed():
        block = Mixture.block
        Mixture.block = lambda self, index, end: (
            os.kill(os.getpid(), signal.SIGKILL) if index == 3 else block(self, index, end)
        )
        example.build(tmp_path)

    process = multiprocessing.get_context("fork").Process(target=doomed)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    finished = modified(tmp_path)
    assert len(finished) == 3
    with pytest.raises(InputError, match="not a finished corpus"):
        open_corpus(tmp_path)
    with pytest.raises(FileNotFoundError, match="unfinished"):
        datasets.load_dataset(str(tmp_path), split="train")
    with pytest.raises(InputError, match="seed 0, not 1"):
        example.build(tmp_path, seed=1)
    example.build(tmp_path, workers=2)
    assert example.matches(tmp_path)
    assert finished.items() <= modified(tmp_path).items()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_full_disk_leaves_no_half_shard_and_the_rerun_finishes(example, tmp_path, workers):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"Cannot write .*train-0000.*too large.*rerun"):
            example.build(tmp_path, workers=workers)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not [*tmp_path.glob("data/*"), *tmp_path.rglob("*.draft")]
    example.build(tmp_path)
    assert example.matches(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed 0, not 1"),
        ({"num_series": 5}, "num_series 750, not 5"),
        ({"length": 9}, r"length \[56, 72\], not \[9, 9\]"),
        ({"layout": "multivariate"}, "layout univariate, not multivariate"),
    ],
)
def test_another_build_into_the_folder_is_refused_by_name(example, copy, change, message):
    with pytest.raises(InputError, match=message):
        example.build(copy, **change)
    assert example.matches(copy)


def test_other_weights_are_another_recipe(tmp_path):
    build_corpus(small(KernelSynth()), tmp_path, num_series=5)
    with pytest.raises(InputError, match=r"other settings, weights, code or data in sources\[0\]"):
        build_corpus(small(KernelSynth(max_kernels=2)), tmp_path, num_series=5)


def test_missing_and_damaged_shards_are_named_and_repaired(example, copy):
    shards = sorted(copy.glob("data/*"))
    shards[1].unlink()
    with pytest.raises(FileNotFoundError, match=shards[1].name):
        datasets.load_dataset(str(copy), split="train", streaming=True)
    flipped = bytearray(shards[4].read_bytes())
    flipped[5000] ^= 1
    shards[4].write_bytes(flipped)
    with pytest.raises(InputError, match=f"{shards[1].name} is missing, data/{shards[4].name} is damaged"):
        open_corpus(copy)
    before = modified(copy)
    example.build(copy)
    assert example.matches(copy)
    assert {name for name, time in modified(copy).items() if before.get(name) != time} == {
        shards[1].name,
        shards[4].name,
    }


def test_a_rerun_keeps_an_edited_card(example, copy):
    with (copy / "README.md").open("a") as card:
        card.write("My notes")
    example.build(copy)
    assert (copy / "README.md").read_text().endswith("My notes")


def test_other_versions_may_check_a_corpus_but_not_add_to_it(example, copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    manifest["versions"]["numpy"] = "1.0"
    (copy / "manifest.json").write_text(json.dumps(manifest))
    assert example.build(copy).manifest.versions["numpy"] == "1.0"
    next(copy.glob("data/*")).unlink()
    with pytest.raises(InputError, match=r"begun with numpy 1\.0"):
        example.build(copy)
    assert len(modified(copy)) == 7


@pytest.mark.parametrize(("text", "message"), [('{"format_version": 2}', "Upgrade"), ('{"se', "not valid JSON")])
def test_a_newer_or_broken_manifest_is_refused(copy, text, message):
    (copy / "manifest.json").write_text(text)
    with pytest.raises(InputError, match=message):
        open_corpus(copy)


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "README.md"])
def test_a_folder_or_file_of_something_else_is_left_alone(example, tmp_path, name):
    (tmp_path / name).write_text("{}")
    for out in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match="something other than a corpus"):
            example.build(out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "{}")]


@pytest.mark.parametrize("options", [{"num_series": 0}, {"num_series": 10**15}, {"seed": -1}, {"workers": 0}])
def test_bad_numbers_are_refused_before_anything_is_written(example, tmp_path, options):
    with pytest.raises(InputError):
        example.build(tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_real_data_is_recorded_and_names_stay_text(tmp_path):
    real = np.random.default_rng(0).standard_normal(500).astype(np.float32)
    np.savetxt(tmp_path / "secret.csv", real, header="y", comments="")
    recipe = small({"sources": [{"series": tmp_path / "secret.csv", "name": "<b>|$x$"}, {"generator": "cauker"}]})
    out = tmp_path / "a [b] c::d*"
    build_corpus(recipe, out, num_series=10)
    for provenance in (open_corpus(out).provenance, recipe.provenance()):
        assert provenance.overlaps([real[100:400]])
        assert not provenance.overlaps([real[::-1]])
    card = (out / "README.md").read_text()
    assert "holds real series" in card
    assert "<b>" not in card
    assert str(tmp_path) not in card + (out / "manifest.json").read_text()


def test_a_generator_whose_code_has_changed_does_not_pass_for_the_old_one(tmp_path, monkeypatch):
    class Noise(Prior):
        def values(self, num_series, length, rng, temperature):
            return rng.normal(size=(num_series, 1, length))

    first = build_corpus(Noise(), tmp_path, num_series=4, length=16, workers=1)
    assert build_corpus(Noise(), tmp_path, num_series=4, length=16, workers=1).manifest == first.manifest
    monkeypatch.setattr(Noise, "values", lambda _, count, length, rng, __: rng.random((count, 1, length)))
    with pytest.raises(InputError, match="code or data"):
        build_corpus(Noise(), tmp_path, num_series=4, length=16, workers=1)

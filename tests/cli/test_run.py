import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from tsfoundry.cli import app
from tsfoundry.corpus import Recipe, ReGeN
from tsfoundry.hub import InputError
from tsfoundry.hub.settings import presets, read_preset
from tsfoundry.pretrain import Forecaster, Training, chain
from tsfoundry.pretrain.training.settings import read_model

NAME = "load <b>&"


def tsfoundry(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def write_load(path, seed):
    values = 50 + 10 * np.sin(np.arange(600) * np.pi / 12) + np.random.default_rng(seed).normal(size=600)
    pd.DataFrame({"time": pd.date_range("2024", periods=600, freq="h"), "kW": values}).to_csv(path, index=False)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder with `references/`, `run.yaml` and its finished `run/`, and what the run printed."""
    folder = tmp_path_factory.mktemp("chain")
    (folder / "references").mkdir()
    for seed, file in enumerate([f"references/{NAME}.csv", "references/second.csv", "unseen.csv"]):
        write_load(folder / file, seed)
    (folder / "tasks.csv").write_text(f"task,folder\n<i>seen,references/{NAME}.csv\nunseen,unseen.csv\n")
    settings = read_preset("runs", "debug") | {"reference": str(folder / "references"), "suite": str(folder)}
    (folder / "run.yaml").write_text(yaml.safe_dump(settings))
    return folder, tsfoundry("run", folder / "run.yaml", "--out", folder / "run")


def test_a_run_leaves_every_stage_and_marks_the_task_that_it_was_fitted_on(finished):
    folder, printed = finished
    assert {path.name for path in (folder / "run/generators").iterdir()} == {NAME, "second"}
    assert pd.read_parquet(folder / "run/corpus/data").source.str.startswith("regen").mean() == pytest.approx(
        0.25, abs=0.02
    )
    assert Forecaster.from_pretrained(folder / "run/forecaster").provenance.references == (NAME, "second")
    scores = pd.read_csv(folder / "run/scores.csv").query("model == 'forecaster'")
    assert scores.zero_shot.tolist() == [False, True]
    assert f"{scores.relative_crps.iloc[1]:.3f}" in printed


def test_scores_on_a_suite_of_the_users_own_are_not_said_to_be_for_other_series(finished):
    folder = finished[0]
    again = "run", folder / "run.yaml", "--out", folder / "run", "--reference", folder / "references"
    assert "other series" not in tsfoundry(*again)


def test_the_report_is_self_contained_and_keeps_names_as_text(finished):
    page = (finished[0] / "run/report.html").read_text()
    assert len(re.findall('<img [^>]*src="data:image/png', page)) == 5
    assert not re.search(r'(src|href)="(?!data:)', page)
    assert "<b>" not in page and "<i>" not in page and "&lt;i&gt;seen (not zero-shot)" in page


def test_evaluate_gives_the_scores_of_the_run(finished, tmp_path):
    folder, _ = finished
    tsfoundry("evaluate", folder / "run/forecaster", "--suite", folder / "unseen.csv", "--out", tmp_path)
    ran = pd.read_csv(folder / "run/scores.csv").query("task == 'unseen'")
    assert pd.read_csv(tmp_path / "scores.csv").crps.tolist() == ran.crps.tolist()


def test_a_stopped_run_resumes_to_the_same_scores_without_fitting_again(finished, tmp_path, monkeypatch):
    folder, _ = finished
    shutil.copytree(folder / "run/generators", tmp_path / "generators")
    shutil.copy(folder / "run/run.json", tmp_path)
    monkeypatch.delattr(ReGeN, "learn")
    tsfoundry("run", folder / "run.yaml", "--out", tmp_path)
    assert (tmp_path / "scores.csv").read_text() == (folder / "run/scores.csv").read_text()


def test_another_run_or_other_files_in_the_folder_are_refused(finished):
    folder, _ = finished
    with pytest.raises(InputError, match="other data, settings or seed"):
        tsfoundry("run", folder / "run.yaml", "--out", folder / "run", "--seed", 1)
    with pytest.raises(InputError, match="second, not unseen"):
        tsfoundry("run", folder / "run.yaml", "--out", folder / "run", "--reference", folder / "unseen.csv")
    with pytest.raises(InputError, match="something other than a run"):
        tsfoundry("run", folder / "run.yaml", "--out", folder / "references")


@pytest.mark.parametrize("content", [None, "", "name\nalpha\nbeta\n"], ids=["missing", "empty", "words"])
@pytest.mark.parametrize("command", ["run quickstart --reference", "evaluate seasonal_naive --suite"])
def test_a_bad_file_is_named_in_one_line_and_nothing_is_written(tmp_path, command, content):
    if content is not None:
        (tmp_path / "sales.csv").write_text(content)
    with pytest.raises(InputError, match=r"^[^\n]*sales[^\n]*$"):
        tsfoundry(*command.split(), tmp_path / "sales.csv", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_constant_reference_is_refused_before_it_is_fitted(tmp_path):
    (tmp_path / "flat.csv").write_text("kW\n" + "3\n" * 50)
    with pytest.raises(InputError, match="flat: no series ever changes"):
        tsfoundry("run", "debug", "--reference", tmp_path / "flat.csv", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"generator": "kernelsynth"}, "cannot be fitted"),
        ({"fit": {"max_stepz": 1}}, "max_stepz"),
        ({"training": {"recipe": "default", "model": {"depth": 2}}}, "depth"),
        ({"training": {"recipe": "default", "accumulation_steps": 5}}, "multiple"),
        ({"training": {}}, "needs a `recipe`"),
        ({"suite": "nothing"}, "no such suite"),
    ],
)
def test_bad_settings_are_refused_before_any_stage_runs(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        chain.run_chain("debug", tmp_path / "out", **change)
    assert not list(tmp_path.iterdir())


def test_every_preset_is_valid():
    for name in presets("runs"):
        assert chain.Chain(**read_preset("runs", name)).training in presets("training")
    for name in presets("training"):
        training = Training(**read_preset("training", name))
        assert Recipe.of(training.recipe).sources and read_model(training).num_layers


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fit: {seed: 1}", "Move it out of `fit`"),
        ("fit: {}\nseed: 1\nfit: {}", "'fit' is given twice, on lines 1 and 3"),
        ("suite: 2020-13-45", "not valid YAML"),
    ],
)
def test_slips_in_a_yaml_file_are_named(tmp_path, text, message):
    (tmp_path / "run.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        chain.run_chain(tmp_path / "run.yaml", tmp_path / "out")

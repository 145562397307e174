import re

import numpy as np
import pandas as pd
import pytest
from planted import daily_and_weekly, dated
from typer.testing import CliRunner

from tsfoundry.cli import app
from tsfoundry.corpus import KernelSynth, ReGeN, build_corpus, read_series
from tsfoundry.hub import InputError
from tsfoundry.pretrain import Forecaster, compare_corpora, evaluate_models
from tsfoundry.pretrain.comparison import compare
from tsfoundry.pretrain.comparison.ranking import rank, verdict
from tsfoundry.pretrain.training import loop

TERMS = {"training": "debug", "num_series": 32, "length": 128, "seeds": 1, "steps": 2, "workers": 1}


def table(effects, tasks=12, seeds=3, noise=0.01, luck=0.0, seed=0):
    """Tasks differ far more than corpora do. A model's `luck` is the same on every task."""
    rng = np.random.default_rng(seed)
    difficulty = rng.normal(0, 0.5, tasks)
    rows = [
        {"task": f"t{task}", "model": name, "seed": run, "relative_crps": np.exp(difficulty[task] + effect + error)}
        for name, effect in effects.items()
        for run in range(seeds)
        for task, error in enumerate(rng.normal(0, noise, tasks) + rng.normal(0, luck))
    ]
    return pd.DataFrame(rows).assign(relative_mase=1.0, zero_shot=True, coverage_80=0.8)


def test_a_small_steady_gap_is_found_although_tasks_differ_far_more():
    ranking = rank(table({"worse": 0.05, "best": 0, "middle": 0.02}))
    assert ranking.corpus.tolist() == ["best", "middle", "worse"]
    assert ranking.behind.tolist() == pytest.approx(np.exp([0, 0.02, 0.05]), abs=0.005)
    assert (ranking.behind_low[1:] > 1).all() and "beyond the noise" in verdict(ranking)
    assert (ranking.best_seed < ranking.relative_crps).all() and (ranking.relative_crps < ranking.worst_seed).all()


@pytest.mark.parametrize(("tasks", "luck"), [(8, 0), (8, 0.03), (1, 0.01)])
def test_equal_corpora_are_told_apart_about_one_time_in_twenty_at_most(tasks, luck):
    verdicts = [verdict(rank(table({"a": 0, "b": 0}, tasks, luck=luck, seed=seed))) for seed in range(60)]
    assert sum("beyond the noise" in each for each in verdicts) <= 5


def test_one_score_gets_no_interval_and_a_task_without_a_ratio_counts_for_nobody():
    assert "may be chance" in verdict(rank(table({"a": 0, "b": 0.5}, tasks=1, seeds=1)))
    assert "not measured" in verdict(rank(table({"a": 0, "b": 0.5}, seeds=1)))
    scores = table({"a": 0, "b": 0.1})
    scores.loc[0, "relative_crps"] = np.nan
    pd.testing.assert_frame_equal(rank(scores), rank(scores[scores.task != "t0"]))


@pytest.mark.parametrize(("gap", "answer"), [(0.2, "Synthetic data helped"), (-0.2, "did not help"), (0, "not clear")])
def test_the_verdict_first_says_whether_synthetic_data_helped(gap, answer):
    ranking = rank(table({"made": 0, "also made": 0, "real": gap}))
    assert answer in verdict(ranking.assign(synthetic=ranking.corpus != "real")).partition(".")[0]


def test_real_series_get_their_best_budget_and_the_others_the_whole_one(load, tmp_path, monkeypatch):
    def overfitting(name, steps, seed, *_):
        scores = table({name: {32: 0.3, 8: 0.1, 2: 0.2}[steps]}, seeds=1)
        return scores.assign(steps=steps, seed=seed)

    monkeypatch.setattr(compare, "_run", overfitting)
    terms = TERMS | {"steps": 32, "reference": load, "suite": "held-out"}
    comparison = compare_corpora(["real", "kernelsynth"], tmp_path, **terms)
    assert set(zip(comparison.scores.model, comparison.scores.steps, strict=True)) == {("real", 8), ("kernelsynth", 32)}
    assert "at its best: 8 steps" in comparison.notes[0]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "load.csv"
    dated(daily_and_weekly(length=700)).to_csv(path)
    return path


def test_the_command_ranks_what_it_made_from_a_reference_without_its_test_windows(load, tmp_path):
    options = f"--suite held-out --training debug --num-series 32 --length 128 --seeds 2 --workers 1 --out {tmp_path}"
    command = ["compare", "real", "<b>=debug", "kernelsynth", "--reference", str(load), *options.split()]
    printed = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    ranking = pd.read_csv(tmp_path / "ranking.csv")
    assert set(ranking.corpus) == {"real", "<b>", "kernelsynth"} and ranking.relative_crps.is_monotonic_increasing
    assert f"{ranking.corpus[0]} trains the best forecaster" in printed
    assert len(pd.read_csv(tmp_path / "scores.csv")) == 6 and (ranking.best_seed < ranking.worst_seed).all()

    whole = read_series(load)[0].target
    tested, earlier = whole[:, -96:], whole[:, :-96]
    for name in ("real", "<b>"):
        provenance = Forecaster.from_pretrained(*tmp_path.glob(f"runs/*/{name}/20-steps-seed-1/forecaster")).provenance
        assert provenance.overlaps([earlier]) and not provenance.overlaps([tested])
    rows = {name: pd.read_parquet(tmp_path / "corpora/32x128" / name / "data") for name in ranking.corpus}
    assert {(len(each), *set(each.target.map(len))) for each in rows.values()} == {(32, 128)}
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page and not re.search(r'(src|href)="(?!data:)', page)


def test_adding_a_corpus_keeps_the_finished_models_and_their_scores(load, tmp_path, monkeypatch):
    built = build_corpus("structural", tmp_path / "mine", num_series=16, length=128, workers=1)
    first = compare_corpora([KernelSynth()], tmp_path / "out", suite=load, **TERMS)
    trained, take_steps = [], loop._take_steps
    monkeypatch.setattr(loop, "_take_steps", lambda *args: trained.append(args[1].corpus) or take_steps(*args))
    second = compare_corpora([KernelSynth(), tmp_path / "mine"], tmp_path / "out", suite=load, **TERMS)
    assert trained == [built.location]
    assert second.scores.crps[0] == first.scores.crps[0]
    assert "mine has 16 univariate rows" in second.notes[0]
    compare_corpora([KernelSynth()], tmp_path / "out", suite=load, **TERMS | {"steps": 3})
    compare_corpora([KernelSynth()], tmp_path / "out", suite=load, **TERMS)
    assert len(trained) == 2


def test_a_corpus_of_shorter_rows_trains_the_same_model_as_the_others(load, tmp_path):
    build_corpus("structural", tmp_path / "short", num_series=16, length=64, workers=1)
    compare_corpora(["kernelsynth", tmp_path / "short"], tmp_path / "out", suite=load, **TERMS)
    models = map(Forecaster.from_pretrained, tmp_path.glob("out/runs/*/*/2-steps-seed-0/forecaster"))
    assert [model.config.context_length for model in models] == [56, 56]


def test_reading_options_reach_a_suite_that_is_a_file(tmp_path):
    table = dated(daily_and_weekly(length=700))
    table.iloc[-5] = -999
    table.to_csv(tmp_path / "load.csv")
    given = {"suite": tmp_path / "load.csv", "reading": {"missing": "-999"}}
    scores = compare_corpora(["kernelsynth"], tmp_path / "out", reference=given["suite"], **given, **TERMS).scores
    expected = evaluate_models(*tmp_path.glob("out/runs/*/*/2-steps-seed-0/forecaster"), **given)
    assert scores.crps[0] == expected.crps[0]


def test_what_may_hold_the_test_windows_is_refused(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole = {"sources": [{"series": load}]}
    for entry in (whole, build_corpus(whole, "regen", num_series=8, length=128, workers=1)):
        with pytest.raises(InputError, match="may hold the test windows"):
            compare_corpora({"mine": entry, "real": "real"}, "out", reference=load, suite="held-out", **TERMS)
    pd.Series(np.random.default_rng(0).poisson(0.3, 400), name="sold").to_csv("counts.csv", index=False)
    with pytest.raises(InputError, match="may hold the test windows"):
        compare_corpora(["real"], "out", reference="counts.csv", suite="counts.csv", **TERMS)
    with pytest.raises(InputError, match=r"Give \./regen"):
        compare_corpora(["regen"], "out", **TERMS)


def test_a_task_that_a_corpus_derives_from_is_scored_for_none(load, tmp_path):
    dated(daily_and_weekly(1, length=700)).to_csv(tmp_path / "other.csv")
    (tmp_path / "tasks.csv").write_text(f"task,folder\nseen,{load}\nunseen,other.csv\n")
    comparison = compare_corpora(["real", "kernelsynth"], tmp_path / "out", reference=load, suite=tmp_path, **TERMS)
    assert set(comparison.scores.task) == {"unseen"} and "seen" in comparison.notes[0]
    with pytest.raises(InputError, match="--suite held-out"):
        compare_corpora(["real"], tmp_path / "out", reference=load, suite=load, **TERMS)


@pytest.mark.parametrize(
    ("corpora", "terms", "cause"),
    [
        (["regen", "kernelsinth"], {}, "Unknown .*kernelsinth"),
        (["real", "REAL=default"], {}, "Two corpora are named"),
        ({"../up": "default"}, {}, "cannot name a corpus"),
        ([], {}, "nothing to compare"),
        (["regen"], {"model": "huge"}, "huge"),
        (["regen"], {"seedz": 2}, "seedz"),
        (["regen"], {"suite": "held-out", "prediction_length": 700}, "leave no context"),
        (["regen"], {"suite": "held-out", "suite_data": "."}, "takes no --data"),
    ],
)
def test_a_slip_is_refused_before_anything_is_fitted(load, tmp_path, monkeypatch, corpora, terms, cause):
    monkeypatch.delattr(ReGeN, "learn")
    with pytest.raises(InputError, match=cause):
        compare_corpora(corpora, tmp_path / "out", reference=load, **TERMS | terms)
    assert not (tmp_path / "out").exists()


def test_a_folder_of_other_files_is_left_alone(load):
    with pytest.raises(InputError, match="something other than a comparison"):
        compare_corpora(["kernelsynth"], load.parent, **TERMS)

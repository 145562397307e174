import json
import sys
from collections import Counter

import datasets
import numpy as np
import pandas as pd
import pytest
from gluonts.dataset.split import split
from gluonts.ev import metrics as ev
from gluonts.ev.metrics import MASE, MeanWeightedSumQuantileLoss
from gluonts.model import evaluate_model
from saved_models import chronos_2
from scipy.stats import norm
from two_ranks import two_ranks

from tsfoundry.corpus import read_series
from tsfoundry.corpus.reading import data_files
from tsfoundry.hub import InputError, Provenance
from tsfoundry.hub.progress import log
from tsfoundry.hub.settings import read_preset
from tsfoundry.pretrain import Forecaster, evaluate_models, forecast, summarise
from tsfoundry.pretrain.bundled import REFERENCES, SUITE
from tsfoundry.pretrain.evaluation import leaderboard
from tsfoundry.pretrain.evaluation.baselines import SeasonalNaive
from tsfoundry.pretrain.evaluation.summary import Mean, print_scores
from tsfoundry.pretrain.predictor import QUANTILE_LEVELS, QuantilePredictor


@pytest.fixture
def model():
    return Forecaster(context_length=64, horizon_length=32, hidden_size=12, num_layers=1).eval()


def noisy(*shape, seed=0):
    wave = 10 + 3 * np.sin(np.arange(shape[-1]) * np.pi / 12)
    return (wave + np.random.default_rng(seed).normal(size=shape)).astype(np.float32)


def save(folder, targets, freq="H"):
    """A dataset in GIFT-Eval's layout."""
    rows = [
        {"item_id": f"s{i}", "start": pd.Timestamp("2020"), "freq": freq, "target": np.float32(t)}
        for i, t in enumerate(targets)
    ]
    datasets.Dataset.from_list(rows).save_to_disk(folder)
    return folder


def suite_folder(folder, **sets):
    for name, targets in sets.items():
        save(folder / name, targets)
    rows = "".join(f"{name}/short,{name},12,2,24\n" for name in sets)
    (folder / "tasks.csv").write_text("task,folder,prediction_length,windows,seasonality\n" + rows)
    return folder


def test_scores_equal_those_of_gluonts_own_evaluation(model):
    targets = noisy(140, 1, 100)
    targets[:, :, 1:][np.random.default_rng(1).random((140, 1, 99)) < 0.1] = np.nan
    entries = [{"start": pd.Period("2020", "h"), "target": target[0]} for target in targets]
    test_data = split(entries, offset=-24)[1].generate_instances(12, windows=2)
    metrics = [MeanWeightedSumQuantileLoss(QUANTILE_LEVELS), MASE()]
    scores = evaluate_models({"ours": model}, targets, prediction_length=12, windows=2, seasonality=24)
    for row, each in zip(scores.itertuples(), [model, SeasonalNaive(24)], strict=True):
        expected = evaluate_model(QuantilePredictor(each, 12), test_data=test_data, metrics=metrics, seasonality=24)
        np.testing.assert_allclose([row.crps, row.mase], expected.to_numpy()[0], rtol=1e-5)
    assert scores.relative_crps.tolist() == [scores.crps[0] / scores.crps[1], 1]


def test_the_leaderboard_file_has_the_columns_and_figures_of_gift_eval_s_own_script(model, tmp_path):
    targets = noisy(6, 1, 100)
    targets[0, 0, -3] = np.nan
    save(tmp_path / "data/ett1/H", targets)
    (tmp_path / "data/tasks.csv").write_text("task,folder,prediction_length,windows\nett1/H/short,ett1/H,12,2\n")
    evaluate_models({"=ours": model}, tmp_path / "data", tmp_path / "out", leaderboard=True)
    [(_, row)] = pd.read_csv(tmp_path / "out/all_results.csv").iterrows()

    entries = [{"start": pd.Period("2020", "h"), "target": target[0]} for target in targets]
    test_data = split(entries, offset=-24)[1].generate_instances(12, windows=2)
    metrics = [ev.MSE("mean"), ev.MSE(0.5), ev.MAE(), MASE(), ev.MAPE(), ev.SMAPE(), ev.MSIS(), ev.RMSE(), ev.NRMSE()]
    metrics += [ev.ND(), MeanWeightedSumQuantileLoss(QUANTILE_LEVELS)]
    expected = evaluate_model(QuantilePredictor(model, 12), test_data=test_data, metrics=metrics, seasonality=24)
    assert list(row.index) == ["dataset", "model", *expected.add_prefix("eval_metrics/"), "domain", "num_variates"]
    np.testing.assert_allclose(row.iloc[2:-2].astype(float), expected.iloc[0], rtol=1e-5)
    assert row.iloc[[0, 1, -2, -1]].tolist() == ["ett1/H/short", "'=ours", "Energy", 1]
    evaluate_models("seasonal_naive", tmp_path / "data", tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["scores.csv"]


def test_every_gift_eval_task_has_a_domain():
    assert all(leaderboard._domain(task["task"]) for task in read_preset("suites", "gift-eval")["tasks"])


def test_seasonal_naive_follows_its_closed_form():
    (forecast,) = SeasonalNaive(2).predict_quantiles([np.array([1, 5, 4, np.nan, 4, 8])], 3)
    spread = np.sqrt((3**2 + 1**2 + 0**2 + 4**2) / 4) * np.sqrt([[1], [1], [2]])
    np.testing.assert_allclose(forecast, norm.ppf(QUANTILE_LEVELS, [[4], [8], [4]], spread))


def test_a_right_model_covers_80_percent_alone_or_jointly():
    class Truth:
        def predict_quantiles(self, contexts, length):
            return [np.broadcast_to(norm.ppf(QUANTILE_LEVELS), (*each.shape[:-1], length, 9)) for each in contexts]

    noise = np.random.default_rng(0).normal(size=(30, 3, 400))
    scores = evaluate_models({"truth": Truth()}, noise)
    assert scores.coverage_80[0] == pytest.approx(0.8, abs=0.02) and scores.zero_shot[0] is None
    pd.testing.assert_frame_equal(evaluate_models({"truth": Truth()}, noise, joint=True), scores)


def test_a_constant_series_is_left_out_of_mase_and_counted():
    targets = noisy(10, 1, 200)
    targets[3] = 5
    options = {"prediction_length": 12, "windows": 1}
    (row,) = evaluate_models("seasonal_naive", targets, **options).itertuples()
    assert row.mase == pytest.approx(evaluate_models([], np.delete(targets, 3, 0), **options).mase[0])
    assert (row.relative_crps, row.relative_mase, row.windows, row.windows_left_out_of_mase) == (1, 1, 10, 1)


def test_short_or_empty_contexts_are_scored_or_counted(model, tmp_path):
    targets = [noisy(13), noisy(36), noisy(5), np.r_[np.full(30, np.nan), noisy(12)], np.r_[noisy(30), [np.nan] * 12]]
    scores = evaluate_models({"ours": model}, save(tmp_path, targets), prediction_length=12, windows=1)
    assert np.isfinite(scores[["crps", "mase"]]).all(axis=None)
    assert scores[["windows", "windows_left_out", "windows_left_out_of_mase"]].to_numpy().tolist() == [[3, 2, 1]] * 2


def test_a_task_with_no_defined_score_is_left_out_of_the_mean_and_says_so(model, tmp_path, capsys):
    print_scores(evaluate_models({"ours": model}, suite_folder(tmp_path, a=noisy(2, 99), zeros=np.zeros((2, 99)))))
    assert "1 of 2 tasks have no relative CRPS" in capsys.readouterr().out


@pytest.mark.parametrize(("spellings", "seasonality"), [(["H", "h"], 24), (["M", "ME", "MS"], 12), (["15T"], 96)])
def test_spellings_of_a_frequency_score_alike(tmp_path, spellings, seasonality):
    folders = [save(tmp_path / str(index) / "data", noisy(2, 300), freq) for index, freq in enumerate(spellings)]
    scores = pd.concat(evaluate_models("seasonal_naive", folder) for folder in folders)
    assert scores.drop_duplicates().seasonality.tolist() == [seasonality]


def test_a_slice_of_the_reference_is_marked_and_left_out_of_the_zero_shot_mean(model, tmp_path, capsys):
    reference = noisy(1, 3000)
    model.provenance = Provenance.of("load", reference)
    scores = evaluate_models(
        {"ours": model}, suite_folder(tmp_path, seen=reference[:, 700:999], new=noisy(1, 299, seed=1))
    )
    ours, summary = scores[scores.model == "ours"], summarise(scores)[0]
    assert ours.zero_shot.tolist() == [False, True]
    assert summary.zero_shot_crps.value == pytest.approx(ours.relative_crps.iloc[1])
    print_scores(scores)
    assert "Not zero-shot on seen/short" in capsys.readouterr().out


def test_the_interval_is_that_of_a_mean_of_logs():
    logs = np.random.default_rng(0).normal(-0.4, 0.2, 400)
    mean = Mean.of(pd.Series(np.exp(logs)))
    np.testing.assert_allclose(
        np.log([mean.low, mean.high]), norm.interval(0.95, logs.mean(), logs.std() / 20), atol=2e-3
    )
    assert str(Mean.of(pd.Series([0.5, 2.0]))) == "1.000"


def test_gift_eval_has_97_tasks_and_says_when_it_scored_a_part(tmp_path, capsys):
    tasks = read_preset("suites", "gift-eval")["tasks"]
    assert Counter(task["task"].split("/")[2] for task in tasks) == {"short": 55, "medium": 21, "long": 21}
    save(tmp_path / "ett1/H", noisy(1, 2, 5000))
    save(tmp_path / "m4_hourly", noisy(3, 900))
    scores = evaluate_models("seasonal_naive", "gift-eval", data=tmp_path)
    assert scores[["prediction_length", "windows"]].to_numpy().tolist() == [[48, 22], [480, 4], [720, 2], [48, 3]]
    print_scores(scores)
    assert "only 4 of 97 tasks" in capsys.readouterr().out


def test_the_bundled_data_is_small_and_its_suite_shares_nothing_with_its_references():
    assert sum(file.stat().st_size for file in SUITE.parent.rglob("*.parquet")) < 2_000_000
    references = Provenance.of("", (series.target for file in data_files(REFERENCES) for series in read_series(file)))
    assert len(references.fingerprints) > 1000
    assert not references.overlaps(series.target for file in data_files(SUITE) for series in read_series(file))


def test_two_ranks_write_the_scores_of_one_process(model, tmp_path):
    model.save_pretrained(tmp_path / "model")
    suite = suite_folder(tmp_path / "suite", a=noisy(2, 99), b=noisy(3, 2, 99), c=noisy(1, 200))
    alone = evaluate_models(tmp_path / "model", suite)
    result = two_ranks("evaluate.py", tmp_path / "model", "--suite", suite, "--out", tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/scores.csv"), alone)
    assert result.stdout.count("3 tasks scored") == 1


def test_only_earlier_scores_are_overwritten_and_names_stay_text(tmp_path):
    data = save(tmp_path / "=SUM(A1)", noisy(1, 99))
    for _ in range(2):
        evaluate_models([], data, tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/scores.csv").task.tolist() == ["'=SUM(A1)"]
    (tmp_path / "out/scores.csv").write_text("mine")
    with pytest.raises(InputError, match="something other than scores"):
        evaluate_models([], data, tmp_path / "out")


@pytest.mark.parametrize(
    ("suite", "options", "message"),
    [
        ("gifteval", {}, "no such suite. Suites: bundled, gift-eval"),
        ("gift-eval", {"data": "nowhere"}, "nowhere has no data of gift-eval"),
        ("bundled", {"windows": 2}, "defines its own tasks"),
        (noisy(50), {"prediction_length": 50}, "leave no context"),
        (np.r_[noisy(50), [np.nan] * 9], {"prediction_length": 9}, "no test window"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(tmp_path, suite, options, message):
    with pytest.raises(InputError, match=message):
        evaluate_models("seasonal_naive", suite, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_a_chronos_model_is_run_as_its_own_pipeline_runs_it(tmp_path, monkeypatch):
    from chronos import chronos_bolt as bolt

    sizes = {"context_length": 64, "prediction_length": 16, "input_patch_size": 8, "input_patch_stride": 8}
    config = bolt.T5Config(d_model=8, d_ff=8, d_kv=4, num_heads=2, num_layers=1, decoder_start_token_id=0)
    config.update({"chronos_pipeline_class": "ChronosBoltPipeline"})
    config.chronos_config = {**sizes, "quantiles": list(QUANTILE_LEVELS), "use_reg_token": True}
    network = bolt.ChronosBoltModelForForecasting(config).eval()
    network.save_pretrained(tmp_path)
    target = noisy(100)
    quantiles = bolt.ChronosBoltPipeline(network).predict(bolt.torch.tensor(target[:-16]), 16)[0].numpy()
    scores = evaluate_models(tmp_path, target, prediction_length=16)
    expected = np.abs(quantiles[4] - target[-16:]).mean() / np.abs(np.diff(target[:-16])).mean()
    assert scores.mase[0] == pytest.approx(expected, rel=1e-4) and scores.zero_shot[0] is None

    monkeypatch.setattr(log, "warning", (warnings := []).append)
    apart, joint = (forecast(tmp_path, noisy(2, 100), 16, joint=joint) for joint in (False, True))
    assert apart.equals(joint) and len(warnings) == 1 and "in spite of --joint" in warnings[0]


def test_chronos_2_forecasts_variates_jointly_when_asked(tmp_path):
    from chronos import Chronos2Pipeline

    (network := chronos_2()).save_pretrained(tmp_path)
    target, predict = noisy(3, 100), Chronos2Pipeline(network).predict
    apart, joint = (forecast(tmp_path, target, 16, joint=joint)["0.5"] for joint in (False, True))
    np.testing.assert_allclose(joint, predict([target], 16)[0][:, 4].ravel(), rtol=1e-5)
    np.testing.assert_allclose(apart, np.ravel([each[0, 4] for each in predict(list(target), 16)]), rtol=1e-5)
    assert not np.allclose(apart, joint, rtol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_seasonal_naive_gives_each_series_of_a_call_what_it_gets_alone(seed):
    rng, naive = np.random.default_rng(seed), SeasonalNaive(4)
    contexts = [rng.normal(size=length) for length in rng.integers(1, 12, 60)]
    for context in contexts[::3]:
        context[rng.permutation(len(context))[: len(context) // 2]] = np.nan
    alone = [naive.predict_quantiles([context], 6)[0] for context in contexts]
    np.testing.assert_allclose(naive.predict_quantiles(contexts, 6), alone, equal_nan=False)


def test_chronos_without_its_extra_names_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    (tmp_path / "config.json").write_text(json.dumps({"chronos_config": {}}))
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(InputError, match=r"pip install '\.\[chronos\]'"):
        evaluate_models(tmp_path, noisy(99))

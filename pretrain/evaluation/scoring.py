"""Scoring models on a suite with GluonTS's metrics."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from accelerate.utils import gather_object
from gluonts.ev.metrics import MASE, MeanWeightedSumQuantileLoss
from gluonts.ev.ts_stats import seasonal_error
from numpy.typing import NDArray

from tsfoundry.corpus.reading.cells import escape
from tsfoundry.corpus.series import Panel
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import local_path, staged
from tsfoundry.hub.progress import log, track
from tsfoundry.hub.settings import validate

from ..launch import processes
from ..predictor import QUANTILE_LEVELS, QuantileModel
from .baselines import SEASONAL_NAIVE, SeasonalNaive, by_length, load_model, usable_seasonality, variates_of
from .leaderboard import LEADERBOARD, OtherMetrics, leaderboard_table
from .suites import Split, Suite, Task, Windows, cut_windows, load_suite

SCORES = "scores.csv"
_WINDOWS_PER_BATCH = 256


def evaluate_models(
    models: str | Path | Sequence[str | Path] | Mapping[str, QuantileModel],
    suite: Any = "bundled",
    out: str | Path | None = None,
    *,
    data: str | Path | None = None,
    joint: bool = False,
    leaderboard: bool = False,
    reading: dict[str, Any] | None = None,
    **split: int | None,
) -> pd.DataFrame:
    """A row for each task and model, seasonal naive included, also written to `out`/scores.csv.

    `models` are names, or objects with `predict_quantiles` by name. `suite`, `data` and `reading` are as in
    `load_suite`, and `split` are the fields of `Split`. With `joint`, a series' variates are forecast together.
    With `leaderboard`, the table has all of GIFT-Eval's metrics, and `out` also gets its `all_results.csv`.
    """
    state = processes()
    if out is not None:
        _check_destination(local_path(out))
    with state.local_main_process_first():
        tasks = load_suite(suite, data, validate(Split, split, "evaluate_models"), reading)
        if not isinstance(models, Mapping):
            names = map(str, [models] if isinstance(models, str | Path) else models)
            models = {name: load_model(name, state.device) for name in names if name != SEASONAL_NAIVE}
    state.wait_for_everyone()
    scores = score_suite(models, tasks, joint=joint, leaderboard=leaderboard)
    if out is not None and state.is_main_process:
        (local_path(out) / LEADERBOARD).unlink(missing_ok=True)  # an earlier run's would pass for this one's
        write_scores(scores, local_path(out))
    return scores


def score_suite(
    models: Mapping[str, QuantileModel], suite: Suite, *, joint: bool = False, leaderboard: bool = False
) -> pd.DataFrame:
    """Each rank scores its share of the tasks, and all get the whole table. Its `attrs` say how much was scored."""
    state = processes()
    share = list(enumerate(suite.tasks))[state.process_index :: state.num_processes]
    shown = track(share, "Scoring") if state.is_main_process else share
    scored = gather_object(
        [(index, score_task(models, task, suite.read(task), joint, leaderboard)) for index, task in shown]
    )
    scores = pd.DataFrame([row for _, rows in sorted(scored) for row in rows])
    scores.attrs.update(suite=suite.name, tasks_defined=suite.defined)
    return scores


def write_scores(scores: pd.DataFrame, folder: Path) -> None:
    scores = scores.assign(task=scores.task.map(escape), model=scores.model.map(escape))
    with staged(folder / SCORES) as draft:
        scores.to_csv(draft, index=False)
    if "num_variates" in scores:
        with staged(folder / LEADERBOARD) as draft:
            leaderboard_table(scores).to_csv(draft, index=False)


def _check_destination(folder: Path) -> None:
    """Earlier scores may be replaced, and nothing else."""
    headers = {folder / SCORES: b"task,model,crps,mase,relative_crps,", folder / LEADERBOARD: b"dataset,model,eval_"}
    for entry in [folder] if folder.is_file() else folder.glob("[!.]*"):
        if not ((folder / SCORES).exists() and entry in headers and entry.read_bytes().startswith(headers[entry])):
            raise InputError(f"{folder} holds something other than scores. Choose a new or empty folder.")


def score_task(
    models: Mapping[str, QuantileModel], task: Task, panel: Panel, joint: bool, leaderboard: bool = False
) -> list[dict[str, Any]]:
    windows = cut_windows(task, panel)
    seasonal_errors = partial(_seasonal_errors, seasonality=windows.seasonality)
    errors = [by_length(seasonal_errors, variates_of(windows.contexts[part])) for part in _batches(windows)]
    unscaled = int((np.concatenate(errors) == 0).sum())
    for reason, count in {**windows.left_out, "windows from MASE, whose context gives it no scale": unscaled}.items():
        if count:
            log.warning("%s: left out %d %s", task.task, count, reason)
    scored: dict[str, QuantileModel] = {**models, SEASONAL_NAIVE: SeasonalNaive(windows.seasonality)}
    scores = {name: _score(name, model, windows, errors, joint, leaderboard) for name, model in scored.items()}
    naive = scores[SEASONAL_NAIVE]
    return [
        {
            "task": task.task,
            "model": name,
            "crps": score["crps"],
            "mase": score["mase"],
            "relative_crps": _ratio(score["crps"], naive["crps"]),
            "relative_mase": _ratio(score["mase"], naive["mase"]),
            "zero_shot": _zero_shot(scored[name], panel),
            "coverage_80": score["coverage_80"],
            "prediction_length": windows.prediction_length,
            "seasonality": windows.seasonality,
            "windows": sum(map(len, windows.labels)),
            "windows_left_out": windows.left_out.total(),
            "windows_left_out_of_mase": unscaled,
            **({**score, "num_variates": len(panel[0].target)} if leaderboard else {}),
        }
        for name, score in scores.items()
    ]


def _batches(windows: Windows) -> list[slice]:
    return [slice(start, start + _WINDOWS_PER_BATCH) for start in range(0, len(windows.contexts), _WINDOWS_PER_BATCH)]


def _seasonal_errors(values: NDArray[np.float64], seasonality: int) -> NDArray[np.float64]:
    """MASE's scale for each (row, time) context, as (row, 1); 0 where there is none."""
    if values.shape[1] < 2:
        return np.zeros((len(values), 1))
    masked = np.ma.masked_invalid(values) if np.isnan(values).any() else values
    return np.ma.filled(seasonal_error(masked, usable_seasonality(seasonality, values.shape[1]), time_axis=-1), 0.0)


def _score(
    name: str, model: QuantileModel, windows: Windows, errors: list[NDArray[np.float64]], joint: bool, leaderboard: bool
) -> dict[str, float]:
    crps, mase = MeanWeightedSumQuantileLoss(QUANTILE_LEVELS)(axis=None), MASE()(axis=None)
    covered, observed, scaled = 0, 0, False
    others = OtherMetrics()
    for part, error in zip(_batches(windows), errors, strict=True):
        contexts = windows.contexts[part] if joint else variates_of(windows.contexts[part])
        forecasts = model.predict_quantiles(contexts, windows.prediction_length)
        quantiles = np.concatenate(forecasts) if joint else np.asarray(forecasts)
        label = np.ma.masked_invalid(np.concatenate(windows.labels[part], dtype=np.float64))
        if quantiles.shape != (*label.shape, len(QUANTILE_LEVELS)) or not np.isfinite(quantiles).all():
            raise InputError(f"{name} did not give a finite forecast of every step of {windows.task}.")
        data = {str(level): quantiles[..., index] for index, level in enumerate(QUANTILE_LEVELS)}
        data.update(label=label, seasonal_error=error)
        # A batch with nothing to score would turn GluonTS's running sums into a masked value.
        if label.count():
            crps.update(data)
            covered += int(((data["0.1"] <= label) & (label <= data["0.9"])).sum())
            observed += label.count()
            if leaderboard:
                others.update(data)
        if (~np.ma.getmaskarray(label) & (data["seasonal_error"] > 0)).any():
            mase.update(data)
            scaled = True
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "crps": _finite(crps.get()),
            "mase": _finite(mase.get()) if scaled else np.nan,
            "coverage_80": float(covered / observed),
            **({name: _finite(value) for name, value in others.get().items()} if leaderboard else {}),
        }


def _finite(value: Any) -> float:
    return float(value) if np.isfinite(value) else np.nan


def _ratio(score: float, baseline: float) -> float:
    if score == baseline:
        return 1.0
    return score / baseline if baseline > 0 else np.nan


def _zero_shot(model: QuantileModel, panel: Panel) -> bool | None:
    """Whether no overlap with the model's real data is detected. None for a model that does not record its data."""
    if isinstance(model, SeasonalNaive):
        return True
    provenance = getattr(model, "provenance", None)
    return None if provenance is None else not provenance.overlaps(series.target for series in panel)

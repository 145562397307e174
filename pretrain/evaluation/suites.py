"""Suites: which series are forecast, how far, and from where."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from gluonts.time_feature import get_seasonality
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from pydantic import Field, PositiveInt

from tsfoundry.corpus.frequency import PLACEHOLDER_START
from tsfoundry.corpus.reading import read_series
from tsfoundry.corpus.series import Panel
from tsfoundry.hub.download import hub_errors
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.progress import log
from tsfoundry.hub.settings import Settings, presets, read_preset, validate

from ..bundled import SUITE

HELD_OUT = "held-out"  # in a comparison, the suite of the references' own last windows
MAX_WINDOWS = 20
# GIFT-Eval's short horizons, by the unit of the frequency.
_HORIZONS = {"s": 60, "min": 48, "h": 48, "D": 30, "B": 30, "W": 8, "M": 12, "Q": 8, "Y": 6}


class Split(Settings):
    """The test windows are the last `windows` horizons of each series. What is unset follows GIFT-Eval's rules."""

    prediction_length: PositiveInt | None = None
    windows: PositiveInt | None = None
    seasonality: PositiveInt | None = None


class Task(Split):
    task: str
    folder: str  # a saved dataset or a data file, under the suite's root


class _Listing(Settings):
    tasks: list[Task] = Field(min_length=1)
    repository: str | None = None


@dataclass(frozen=True)
class Windows:
    """A task's test windows: float32 contexts, (variate, time), and their labels, (variate, prediction_length)."""

    task: str
    prediction_length: int
    seasonality: int
    contexts: list[NDArray[np.float32]] = field(default_factory=list)
    labels: list[NDArray[np.float32]] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Suite:
    """`tasks` are those whose data is at hand, out of `defined`. A user's own data comes already read, by task."""

    name: str
    root: Path
    tasks: list[Task]
    defined: int
    panels: Mapping[str, Panel] = field(default_factory=dict)

    def read(self, task: Task) -> Panel:
        return self.panels.get(task.task) or read_series(self.root / task.folder)


def load_suite(
    name: Any,
    data: str | Path | None = None,
    split: Split | None = None,
    reading: dict[str, Any] | None = None,
    *,
    shared_reading: bool = False,
) -> Suite:
    """A preset, a suite's YAML file, a folder with `tasks.csv`, or anything that `read_series` takes.

    `data` is the folder of a suite's data. `split` and `reading` apply to a user's own series, and a suite that lists
    its tasks refuses them. It ignores a `shared_reading`, which also serves other files.
    """
    listed = _listed(str(name)) if isinstance(name, str | Path) else None
    if listed is None:
        if data is not None:
            raise InputError(f"--data goes with a suite that lists its tasks ({', '.join(presets('suites'))}).")
        panel = read_series(name, **reading or {})
        log.info("%s", panel.summary())
        task = Task(task=panel.name, folder="", **(split or Split()).model_dump())
        _extent(task, panel)  # refused now, and not after a training
        return Suite(panel.name, Path(), [task], 1, {panel.name: panel})
    if (reading and not shared_reading) or (split and split != Split()):
        raise InputError(f"{name} defines its own tasks, so options for reading and splitting a file do not apply.")
    listing, root = listed
    if repeated := [task for task, count in Counter(task.task for task in listing.tasks).items() if count > 1]:
        raise InputError(f"{name} lists task {repeated[0]!r} twice.")
    if data is not None:
        root = Path(data).expanduser()
    elif listing.repository:
        log.info("Fetching %s from the Hub. Give --data to use a copy on disk.", listing.repository)
        with hub_errors(listing.repository):
            root = Path(snapshot_download(listing.repository, repo_type="dataset"))
    found = [task for task in listing.tasks if (root / task.folder).exists()]
    if not found:
        raise InputError(f"{root} has no data of {name}. It should hold {listing.tasks[0].folder}, for one.")
    return Suite(Path(name).resolve().stem, root, found, len(listing.tasks))


def hold_out(panels: Mapping[str, Panel], split: Split) -> tuple[Suite, dict[str, Panel]]:
    """A suite of each panel's last windows, and the panels without those windows."""
    tasks, earlier = [], {}
    for name, panel in panels.items():
        tasks.append(Task(task=name, folder="", **split.model_dump()))
        steps = math.prod(_extent(tasks[-1], panel))
        kept = [replace(each, target=each.target[:, :-steps]) for each in panel if each.target.shape[1] > steps]
        if short := len(panel) - len(kept):
            log.warning("%s: left out %d series with nothing before the test windows", name, short)
        earlier[name] = replace(panel, series=kept)
    return Suite("held-out windows", Path(), tasks, len(tasks), panels), earlier


def _listed(name: str) -> tuple[_Listing, Path] | None:
    path = Path(name).expanduser()
    if name in presets("suites") or path.suffix in (".yaml", ".yml"):
        root = SUITE if name in presets("suites") else path.parent
        return validate(_Listing, read_preset("suites", name), name), root
    if (table := path / "tasks.csv").is_file():
        try:
            rows = pd.read_csv(table, dtype=str, keep_default_na=False).to_dict("records")
        except ValueError as error:
            raise InputError(f"{table} is not a table of tasks: {error}") from None
        tasks = [{key: value for key, value in row.items() if value} for row in rows]
        return validate(_Listing, {"tasks": tasks}, str(table)), path
    if not path.exists() and "/" not in name:
        raise InputError(f"{name}: no such file or folder, and no such suite. Suites: {', '.join(presets('suites'))}.")
    return None


def _extent(task: Task, panel: Panel) -> tuple[int, int]:
    """The prediction length, and the number of windows."""
    first, lengths = panel[0], [series.target.shape[1] for series in panel]
    if len(frequencies := {series.freq.partition("-")[0] for series in panel}) > 1:
        raise InputError(f"{task.task} mixes frequencies ({', '.join(sorted(frequencies))}). Score each on its own.")
    unit = first.freq.partition("-")[0].lstrip("0123456789")
    horizon = task.prediction_length or max(min(_HORIZONS.get(unit, 48), int(np.median(lengths)) // 4), 1)
    count = task.windows or min(max(math.ceil(0.1 * min(lengths) / horizon), 1), MAX_WINDOWS)
    if count * horizon >= max(lengths):
        raise InputError(
            f"{task.task}: {count} × {horizon} test steps leave no context in series of up to {max(lengths):,} steps. "
            "Shorten the prediction length or use fewer windows."
        )
    return horizon, count


def cut_windows(task: Task, panel: Panel) -> Windows:
    first, (horizon, count) = panel[0], _extent(task, panel)
    known = first.dated or first.freq != PLACEHOLDER_START.freqstr
    seasonality = task.seasonality or (get_seasonality(first.start.freq) if known else 1)
    windows = Windows(task.task, horizon, seasonality)
    for series in panel:
        observed, length = np.isfinite(series.target), series.target.shape[1]
        begins = np.where(observed.any(1), observed.argmax(1), length)
        for origin in range(length - count * horizon, length, horizon):
            usable = begins < origin
            windows.left_out["windows with no observed context"] += int((~usable).sum())
            if usable.any():
                target = series.target if usable.all() else series.target[usable]
                windows.contexts.append(target[:, :origin])
                windows.labels.append(target[:, origin : origin + horizon])
    if not any(np.isfinite(label).any() for label in windows.labels):
        raise InputError(f"{task.task}: no test window has both an observed context and an observed value to score.")
    return windows

"""What generators that learn from windows share: the split of the reference, original units and the calendar."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar

import numpy as np
import pandas as pd
import torch
from pydantic import Field, NonNegativeInt, PositiveInt

from tsfoundry.hub.config import HubConfig
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.progress import log

from ..arrays import Floats, Ints, Mask, standardise
from ..periods import step_numbers
from ..quality.windows import Windows
from ..series import Batch, Panel
from .base import FittedGenerator
from .buffers import Buffers
from .marginals import Marginals

MAX_VARIATES = 512
MAX_SCALES = 2048
MAX_WINDOWS = 65_536
MIN_BLOCKS = 8  # of one window each
BLOCKS = 160
HELD_OUT = 8  # one block in this many
UNUSED, TRAINING, CALIBRATION, CHECK = range(4)
_NO_TREND = 1e30


class WindowedConfig(HubConfig):
    FITTED: ClassVar[set[str]] = {"freq", "dated", "variate_names", "num_scales", "num_windows", "left_out"}

    window: Annotated[int, Field(ge=2, le=4096)] = 24

    # Set by `fit`.
    freq: str = "h"
    dated: bool = False
    variate_names: list[str] = field(default_factory=lambda: ["target"])
    num_scales: PositiveInt = 1
    num_windows: NonNegativeInt = 0
    left_out: dict[str, int] = field(default_factory=dict)

    @property
    def num_variates(self) -> int:
        return len(self.variate_names)


@dataclass(frozen=True)
class Split:
    """A reference's series laid end to end, and cut into blocks of time before any window is taken."""

    panel: Panel
    window: int
    target: Floats  # (variate, step), original units
    values: Floats  # the same, standardised by the training part, with gaps bridged
    series: Ints  # of each step
    scale: Ints  # of each step: its series, or 0 where all the series share one scale
    block: Ints  # of each step
    part: Ints  # of each step
    starts: dict[int, Ints]  # of each part's windows

    @classmethod
    def of(cls, panel: Panel, window: int, hold_out: bool = True) -> "Split":
        """With `hold_out`, one block in 8 is kept from training: half to calibrate on, and half to check with."""
        if (variates := len(panel[0].target)) > MAX_VARIATES:
            raise InputError(f"{panel.name} has {variates:,} variates, and this generator takes up to {MAX_VARIATES}.")
        for variate, name in enumerate(panel[0].variate_names):
            if not any(np.isfinite(each.target[variate]).any() for each in panel):
                raise InputError(f"{panel.name}: variate {name!r} has no values. Leave it out.")
        long = [each for each in panel if each.target.shape[1] >= window]
        kept = [each for each in long if np.isfinite(each.target).any(1).all()]
        skipped = Counter({"series shorter than the window": len(panel) - len(long)})
        skipped["series that lack a variate"] = len(long) - len(kept)
        if not kept:
            raise _too_short(panel, window)
        shared = _share_a_scale([each.target for each in kept], window)
        if not shared and len(kept) > MAX_SCALES:
            skipped["series past the fit's budget"] = len(kept) - MAX_SCALES
            kept = [kept[index * len(kept) // MAX_SCALES] for index in range(MAX_SCALES)]

        target = np.hstack([each.target for each in kept])
        series = np.arange(len(kept)).repeat([each.target.shape[1] for each in kept])
        block = _blocks(series, window)
        part = _parts(np.isfinite(target).mean(0), block, window, hold_out)
        if part is None:
            raise _too_short(panel, window)
        skipped["steps in gaps or past the fit's budget"] = int((part == UNUSED).sum())
        for reason, count in (+skipped).items():
            log.warning("%s: left out %s %s", panel.name, f"{count:,}", reason)
        stretch = np.cumsum((np.diff(series, prepend=0) != 0) | (np.diff(part, prepend=part[0]) != 0))
        starts = _window_starts(np.isfinite(target).mean(0), stretch, window)
        panel = replace(panel, series=kept, left_out=Counter(panel.left_out) + skipped)
        by_part = {each: starts[part[starts] == each] for each in (TRAINING, CALIBRATION, CHECK)}
        split = cls(panel, window, target, np.zeros_like(target), series, series * (not shared), block, part, by_part)
        for steps, known in split.scales():
            split.values[:, steps] = standardise(target[:, steps], known)
        for steps in _runs(stretch):
            _bridge(split.values[:, steps])
        return split

    def scales(self) -> list[tuple[slice, Floats]]:
        """Each scale's steps, and the values that set it: its training part, or all of a variate that has none."""
        scales = []
        for steps in _runs(self.scale):
            known = np.where(self.part[steps] == TRAINING, self.target[:, steps], np.nan)
            scales.append((steps, np.where(np.isfinite(known).any(1, keepdims=True), known, self.target[:, steps])))
        return scales

    def windows(self, part: int) -> Windows:
        """Standardised."""
        return self._windows(self.starts[part])

    def folds(self) -> Iterator[tuple[Windows, Windows]]:
        """The training blocks held out in turn, one in 8 at a time: their windows, and those of the others."""
        starts = self.starts[TRAINING]
        ends = np.unique(self.block[[starts, starts + self.window - 1]], return_inverse=True)[1].reshape(2, -1)
        for fold in range(HELD_OUT):
            inside = ends % HELD_OUT == fold
            if inside.all(0).any():
                yield self._windows(starts[inside.all(0)]), self._windows(starts[~inside.any(0)])

    def _windows(self, starts: Ints) -> Windows:
        windows = Windows([self.values], self.window)
        windows.starts = starts
        return windows

    def take(self, starts: Ints) -> tuple[torch.Tensor, torch.Tensor]:
        """Standardised windows (window, time, variate), and where they are observed."""
        steps = starts[:, None] + np.arange(self.window)
        return torch.from_numpy(self.values.T[steps]), torch.from_numpy(np.isfinite(self.target.T[steps]))

    def digest(self) -> str:
        return hashlib.sha256(b"".join(each.tobytes() for each in (self.target, self.series, self.part))).hexdigest()

    def describe(self, config: WindowedConfig) -> None:
        first = self.panel[0]
        config.freq, config.dated, config.variate_names = first.freq, first.dated, list(first.variate_names)
        config.num_scales, config.num_windows = int(self.scale[-1]) + 1, len(self.starts[TRAINING])
        config.left_out = dict(sorted(self.panel.left_out.items()))

    def times(self) -> Ints:
        return np.concatenate([step_numbers(each) for each in self.panel])


class WindowedGenerator(FittedGenerator):
    """Each sample takes its scale and its first date from one training window, its origin."""

    config_class: type[WindowedConfig] = WindowedConfig
    config: WindowedConfig

    def __init__(self, config: WindowedConfig | None = None, **settings: Any) -> None:
        super().__init__(config, **settings)
        self.marginals = Marginals(self.config.num_scales, self.num_variates)
        self.origins = Buffers(**{name: np.zeros(self.config.num_windows, int) for name in ("scale", "time", "start")})

    def adopt(self, split: Split) -> None:
        """Take the reference's units and calendar."""
        for scale, (_, known) in enumerate(split.scales()):
            self.marginals.standardise(scale, known, _NO_TREND)
        starts, step = split.starts[TRAINING], split.panel[0].start.freq.n
        ordinals = [each.start.ordinal + step * np.arange(each.target.shape[1]) for each in split.panel]
        self.origins.scale[:], self.origins.time[:] = split.scale[starts], split.times()[starts]
        self.origins.start[:] = np.concatenate(ordinals)[starts]

    def draw_origins(self, count: int, rng: np.random.Generator) -> Ints:
        if not self.config.num_windows:
            name = type(self).__name__
            raise InputError(f"This {name} has not been fitted. Make one with {name}.fit(reference).")
        return np.resize(rng.permutation(self.config.num_windows), count)

    def restore(self, standard: Floats, scale: Ints, marginals: Marginals | None = None) -> Floats:
        """(row, variate, time) from the standard scale to original units, within bounds and whole where due."""
        standard = np.ascontiguousarray(standard, np.float32)
        journey = np.tile(np.linspace(0, 1, standard.shape[2]), (len(standard), 1))
        target = np.empty_like(standard)
        (marginals or self.marginals).restore(standard, np.ones_like(standard), scale, journey, target)
        return target

    def standardise(self, target: Floats, scale: Ints) -> Floats:
        location, size = self.marginals.location[scale, :, None], self.marginals.scale[scale, :, None]
        return np.asarray((target - location) / np.where(size > 0, size, np.inf), np.float32)

    def batch(self, target: Floats, origins: Ints) -> Batch:
        start = pd.PeriodIndex.from_ordinals(self.origins.start[origins], freq=self.config.freq)
        return Batch(target.astype(np.float32, copy=False), start, tuple(self.config.variate_names), self.config.dated)

    def facts(self) -> dict[str, object]:
        config = self.config
        facts: dict[str, object] = {
            "Variates": config.num_variates,
            "Frequency": config.freq if config.dated else "no dates",
            "Training windows": f"{config.num_windows:,} of {config.window} steps",
        }
        return facts | {f"Left out, {reason}": f"{count:,}" for reason, count in config.left_out.items()}


def _blocks(series: Ints, window: int) -> Ints:
    """The block that each step is in: three windows long where the reference allows, or a whole short series."""
    total = min(len(series), MAX_WINDOWS)
    size = max(total // BLOCKS, int(np.clip(total // (4 * HELD_OUT), window, 3 * window)))
    lengths = np.bincount(series)
    counts = np.maximum(1, lengths // size)
    position = np.arange(len(series)) - (np.cumsum(lengths) - lengths)[series]
    return np.asarray((np.cumsum(counts) - counts)[series] + position * counts[series] // lengths[series])


def _parts(seen: Floats, block: Ints, window: int, hold_out: bool) -> Ints | None:
    """The part that each step is in, or None if there are too few blocks. The seed has no say in it."""
    rng = np.random.default_rng(0)
    windows = np.bincount(block[_window_starts(seen, block, window)], minlength=block[-1] + 1)
    order = rng.permutation(np.flatnonzero(windows))
    used = np.sort(order[np.cumsum(windows[order]) <= MAX_WINDOWS])
    if len(used) < MIN_BLOCKS:
        return None
    parts = np.full(len(windows), UNUSED)
    parts[used] = TRAINING
    if hold_out:  # at random within each group, since evenly spaced blocks can all fall on the same weekday
        for index, group in enumerate(np.array_split(used, 2 * max(1, len(used) // (2 * HELD_OUT)))):
            parts[rng.choice(group)] = (CALIBRATION, CHECK)[index % 2]
    return np.asarray(parts[block])


def _window_starts(seen: Floats, stretch: Ints, window: int) -> Ints:
    """Of windows that lie in one stretch and have at least a third of their values."""
    total = np.cumsum([0, *seen])
    whole: Mask = stretch[window - 1 :] == stretch[: len(stretch) - window + 1]
    return np.flatnonzero(whole & (total[window:] - total[:-window] >= window / 3))


def _share_a_scale(targets: list[Floats], window: int) -> bool:
    """Series of about one window say little of their own scale, so they are pooled unless their sizes differ."""
    if np.median([each.shape[1] for each in targets]) >= 2 * window:
        return False
    within = np.median([np.nanstd(each, 1, dtype=float) for each in targets[:: -(-len(targets) // 512)]], 0)
    return bool((within >= 0.25 * np.nanstd(np.hstack(targets), 1, dtype=float)).all())


def _runs(labels: Ints) -> list[slice]:
    edges = [0, *np.flatnonzero(np.diff(labels)) + 1, len(labels)]
    return list(map(slice, edges[:-1], edges[1:]))


def _bridge(values: Floats) -> None:
    """Interpolate gaps in place. They are an input then, and never a target."""
    for variate in np.flatnonzero(np.isnan(values).any(1)):
        seen = np.flatnonzero(np.isfinite(row := values[variate]))
        row[:] = np.interp(np.arange(len(row)), seen, row[seen]) if len(seen) else 0


def _too_short(panel: Panel, window: int) -> InputError:
    lengths = [int(np.isfinite(each.target).any(0).sum()) for each in panel]
    return InputError(
        f"{panel.name} is too short for a window of {window}: it has {sum(lengths):,} observed steps, at most "
        f"{max(lengths):,} in one series. It takes {MIN_BLOCKS * window:,} in a row, or {MIN_BLOCKS} series of "
        f"{window}. Give more data or a smaller window, or fit regen."
    )

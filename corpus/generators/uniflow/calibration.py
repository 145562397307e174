"""Setting how far samples lie from the training windows, and measuring it on blocks that had no part in that."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from tsfoundry.hub.progress import log

from ...arrays import Floats, Ints, Mask
from ...quality.windows import nearest_distances
from ..windowed import CALIBRATION, CHECK, TRAINING, Split
from . import diagnostics
from .config import STRIDE
from .flow import FREE
from .sampling import Novelty, Sampler
from .training import in_chunks, tokenize

if TYPE_CHECKING:
    from .model import UniFlow

TARGET_RATIO = 0.95
RATIO_BAND = (0.8, 1.25)
ANGLES = (0.6, 0.7, 0.8, 0.9, 1.0, 1.15, 1.3, FREE)
REDRAWN = 0.1  # the share of repeats that is left to be drawn again
KEEPS = (0.5, 0.0)
DETAILS = (1.0, 1.1, 1.2, 1.35, 1.5, 2.0, 3.0)
QUERIES = 1024
PILOT_STEPS = 400_000
LONG = 12  # windows, in a long sample of the pilot


class Trial(NamedTuple):
    distance: float  # the median, to the nearest training window
    repeats: float  # the share with a training window's tokens, as drawn or as encoded again, whichever is more
    windows: Floats  # (window, variate, time), standardised


class Pilot:
    """Trial samples, of one window or long. Each also fits the quantile map of its kind."""

    def __init__(self, model: "UniFlow", split: Split, rng: np.random.Generator) -> None:
        self.model, self.split, self.rng, self.sampler = model, split, rng, Sampler(model)
        self.known, config = split.windows(TRAINING), model.config
        # A fit of a few steps is a try-out, and gets a pilot to match.
        self.queries = min(QUERIES, max(128, config.num_windows // 2), max(24, config.max_steps))
        self.long = int(np.clip(config.max_steps // 20, 2, LONG))
        self.real = [np.where(split.part[steps] == TRAINING, known, np.nan) for steps, known in split.scales()]
        self.drawn: dict[object, tuple[Ints, torch.Tensor]] = {}

    def held_out(self, part: int) -> tuple[float, Mask]:
        """The median distance of a part's windows, and which of them repeat a training window's tokens."""
        distance = self._distance(self.split.windows(part).spread_out(self.queries))
        return distance, self.model.repeats(tokenize(self.model.tokenizer, self.split, part))

    def trial(self, novelty: Novelty, long: bool = False, final: bool = False) -> Trial:
        model, config, rng = self.model, self.model.config, self.rng
        most = min(2 * config.num_windows, PILOT_STEPS // config.window, 32 * config.max_steps)
        count = max(self.queries, most if final else 0)
        count, length = (
            (max(16, count // (2 * self.long)), self.long * config.window) if long else (count, config.window)
        )
        if (key := (count, length, long or novelty.angle, novelty.keep, final)) not in self.drawn:
            origins = model.draw_origins(count, rng)
            self.drawn[key] = origins, self.sampler.tokens(origins, length, novelty, rng)
        origins, tokens = self.drawn[key]
        standard = self.sampler.series(tokens, novelty.long_detail if long else novelty.detail, rng)

        rows, size = np.resize(np.arange(count), self.queries), config.num_tokens
        firsts = rng.integers(tokens.shape[1] - size + 1, size=(self.queries, 1))
        scale = model.origins.scale[origins[rows]]
        self._match_quantiles(standard, np.arange(config.num_scales) if final else np.unique(scale), long)
        windows = standard.mT[rows[:, None], STRIDE * firsts + np.arange(config.window)].mT
        windows = model.standardise(model.restore(windows, scale, model.long_marginals if long else None), scale)
        again = in_chunks(model.tokenizer.encode, torch.from_numpy(windows.mT), model.tokenizer)
        repeats = max(model.repeats(each).mean() for each in (tokens[rows[:, None], firsts + np.arange(size)], again))
        return Trial(self._distance(windows), float(repeats), windows)

    def _distance(self, windows: Floats) -> float:
        """With a floor, since held-out windows of a noiseless cycle are at 0."""
        return max(float(np.median(nearest_distances(windows, self.known))), 1e-3 * float(windows[0].size ** 0.5))

    def _match_quantiles(self, standard: Floats, scales: Ints, long: bool) -> None:
        marginals = self.model.long_marginals if long else self.model.marginals
        ordered = np.sort(standard.swapaxes(0, 1).reshape(self.model.num_variates, -1))
        ordered = ordered[:, np.linspace(0, ordered.shape[1] - 1, 2**16 // min(len(scales), 32)).astype(int)]
        for scale in scales.tolist():
            for variate, real in enumerate(self.model.standardise(self.real[scale][None], np.array([scale]))[0]):
                marginals.calibrate((scale, variate), real[np.isfinite(real)], ordered[variate])


def choose_novelty(pilot: Pilot) -> Novelty:
    """Widen the source, then redraw repeats, then add detail, each only as far as the calibration blocks ask."""
    usual, repeated = pilot.held_out(CALIBRATION)
    # A few blocks of a drifting series can lie unusually near or far. The training blocks, held out in turn, steady it.
    folds = [nearest_distances(held.spread_out(pilot.queries // 8), rest) for held, rest in pilot.split.folds()]
    usual = float(np.sqrt(usual * max(np.median(np.concatenate(folds)), usual / 4)))
    # Neighbouring windows repeat together, so the rate is uncertain. Take the low end.
    rates = [group.mean() for group in np.array_split(repeated, min(8, len(repeated)))]
    allowed = max(0, np.mean(rates) - 2 * np.std(rates) / np.sqrt(len(rates))) + 0.01

    for angle in ANGLES:
        trial = pilot.trial(novelty := Novelty(angle))
        if trial.distance < TARGET_RATIO * usual or trial.repeats > allowed + REDRAWN:
            continue
        if trial.repeats <= allowed or pilot.trial(Novelty(angle, keep=0)).repeats <= allowed:
            break
    for keep in KEEPS:
        if any(pilot.trial(novelty, long).repeats > allowed for long in (False, True)):
            novelty = novelty._replace(keep=keep)

    def least_detail(long: bool) -> float:
        for detail in DETAILS:
            trial = pilot.trial(novelty._replace(detail=detail, long_detail=detail), long)
            ratio, rare = trial.distance / usual, trial.repeats <= allowed + 0.005
            if ratio >= TARGET_RATIO - 0.05 and (rare or ratio >= 1.15 or detail >= 1.5):
                break
        return detail

    return novelty._replace(detail=least_detail(False), long_detail=least_detail(True))


def measure(pilot: Pilot, novelty: Novelty) -> dict[str, float]:
    """Fit the final quantile maps, and measure on the check blocks."""
    model, (usual, repeated) = pilot.model, pilot.held_out(CHECK)
    short, long = (pilot.trial(novelty, long, final=True) for long in (False, True))
    measured = {
        "ratio": short.distance / usual,
        "long_ratio": long.distance / usual,
        "repeats": short.repeats,
        "long_repeats": long.repeats,
        "held_out_repeats": float(repeated.mean()),
        **diagnostics.of_tokenizer(model.tokenizer, pilot.split.windows(CHECK).spread_out(QUERIES), short.windows),
    }
    if (ratio := min(measured["ratio"], measured["long_ratio"])) < RATIO_BAND[0]:
        log.warning("The nearest-neighbour ratio is %.2f: samples may be copies of the reference.", ratio)
    if (repeats := max(short.repeats, long.repeats)) > repeated.mean() + 0.02:
        shares = 100 * repeats, 100 * repeated.mean()
        log.warning("%.0f%% of sampled windows have a training window's tokens, and %.0f%% of held-out ones.", *shares)
    return {name: round(value, 5) for name, value in sorted(measured.items())}

"""UniFlow: the stages in order, for fitting and for sampling."""

import math
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import torch

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.hardware import named_device
from tsfoundry.hub.randomness import seeded
from tsfoundry.hub.settings import read_preset, validate

from ...arrays import Floats, Ints, Mask
from ...periods import find_periods
from ...series import Batch, Panel
from ..base import check_temperature
from ..buffers import Buffers
from ..marginals import Marginals
from ..optimise import checkpoint_file
from ..windowed import TRAINING, Split, WindowedGenerator
from . import diagnostics
from .calibration import Pilot, choose_novelty, measure
from .config import UniFlowConfig
from .detail import Detail
from .flow import FREE, Flow
from .sampling import Novelty, Sampler, fingerprints
from .tokenizer import Tokenizer
from .training import budget, in_chunks, tokenize, train_flow, train_tokenizer

MIN_CYCLES = 6  # a period that comes round less often would tell the flow which window is which
DETAIL_VALUES = 2**23
CHUNK_VALUES = 2**22


class UniFlow(WindowedGenerator):
    """A multi-scale tokenizer and a categorical flow over its tokens."""

    config_class = UniFlowConfig
    config: UniFlowConfig

    def __init__(self, config: UniFlowConfig | None = None, **settings: Any) -> None:
        super().__init__(config, **settings)
        self.tokenizer, self.flow, self.detail = Tokenizer(self.config), Flow(self.config), Detail(self.config)
        # A long sample settles into a slightly different distribution from that of its first window.
        self.long_marginals = Marginals(self.config.num_scales, self.num_variates)
        self.memory = Buffers(fingerprints=np.zeros(self.config.num_windows, np.int64))

    @classmethod
    def learn(
        cls,
        reference: Panel,
        rng: np.random.Generator,
        preset: str | Path | None = None,
        checkpoints: str | Path | None = None,
        device: str | None = None,
        **settings: Any,
    ) -> Self:
        """`settings` override the `preset`'s. A fit that is given the same `checkpoints` folder again resumes."""
        chosen = validate(dict[str, Any], read_preset("uniflow", str(preset)), str(preset)) if preset else {}
        config, place = cls.configure(chosen | settings), named_device(device or "auto", "device")
        split = Split.of(reference, config.window)
        split.describe(config)
        config.periods = _periods(split) if config.periods is None else config.periods
        model, seeds, data = cls(config), rng.integers(2**63, size=2).tolist(), split.digest()
        model.adopt(split)
        model.long_marginals.load_state_dict(model.marginals.state_dict())

        # Each stage has its own seed, so that fits which differ only in the flow share a tokenizer's checkpoint.
        with seeded(seeds[0]):
            model.tokenizer = Tokenizer(config).to(place)
            inputs = data, seeds[0], [getattr(config, name) for name in config.TOKENIZER]
            train_tokenizer(model.tokenizer, split, checkpoint_file(checkpoints, "tokenizer", inputs))
        with seeded(seeds[1]):
            model.flow = Flow(config).to(place)
            inputs = data, seeds[1], [value for name, value in config.settings().items() if name not in config.SAMPLER]
            train_flow(model.flow, model.tokenizer, split, checkpoint_file(checkpoints, "flow", inputs))
        model._fit_detail(split)

        pilot = Pilot(model, split, rng)
        novelty = choose_novelty(pilot) if config.bandwidth is None else Novelty(**config.calibration)
        config.calibration, config.measured = dict(sorted(novelty._asdict().items())), measure(pilot, novelty)
        torch.nn.Module.cpu(model)
        return model

    def sample(
        self,
        num_series: int = 1,
        length: int = 1024,
        *,
        seed: int = 0,
        temperature: float = 1.0,
        steps: int | None = None,
        precision: Literal["auto", "bf16", "fp32"] | None = None,
    ) -> Batch:
        """Draw new series. Temperature scales the detail. `steps` and `precision` replace those of the config."""
        check_temperature(temperature)
        asked: dict[str, Any] = {"sampling_steps": steps, "precision": precision}
        UniFlowConfig(**{name: value for name, value in asked.items() if value is not None})
        rng = self.checked_rng(num_series, length, seed)
        return self._draw(num_series, length, rng, temperature, Sampler(self, steps, precision))

    def draw(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Batch:
        return self._draw(num_series, length, rng, temperature, Sampler(self))

    def encode(self, windows: Floats, series: int | Ints = 0) -> Ints:
        """Windows (window, variate, time) in original units, to int64 tokens (window, time / 4).

        Where each series of a panel has its own scale, `series` numbers the one that each window comes from.
        """
        tokenizer = deepcopy(self.tokenizer).float()
        return in_chunks(tokenizer.encode, torch.from_numpy(self._standard(windows, series).mT), tokenizer).numpy()

    def decode(self, tokens: Ints, series: int | Ints = 0) -> Floats:
        """The reverse of `encode`: float32 (window, variate, time) in original units, with no detail or bounds."""
        tokens, size, count = np.asarray(tokens), self.config.num_tokens, self.config.num_codes
        if tokens.shape[1:] != (size,) or not tokens.size or not np.isin(tokens, range(count)).all():
            raise InputError(f"decode takes (window, {size}) whole numbers from 0 to {count - 1}, not {tokens.shape}.")
        tokenizer, scale = deepcopy(self.tokenizer).float(), self._scales(series, len(tokens))
        standard = in_chunks(tokenizer.decode, torch.tensor(tokens, dtype=torch.long), tokenizer).numpy().mT
        location, size = self.marginals.location[scale, :, None], self.marginals.scale[scale, :, None]
        return np.asarray(location + size * standard, np.float32)

    def diagnose(self, windows: Floats, series: int | Ints = 0, *, seed: int = 0) -> dict[str, float]:
        """Reconstruction error (in variances) and single-view agreement on real windows; cycle agreement on samples."""
        real, rng = self._standard(windows, series), self.checked_rng(len(windows), self.config.window, seed)
        sampler, novelty = Sampler(self), Novelty(**self.config.calibration)
        tokens = sampler.tokens(self.draw_origins(len(real), rng), self.config.window, novelty, rng)
        return diagnostics.of_tokenizer(sampler.tokenizer, real, sampler.series(tokens, novelty.detail, rng))

    def repeats(self, tokens: Ints | torch.Tensor) -> Mask:
        """Which rows of tokens are those of a training window."""
        known, asked = self.memory.fingerprints, fingerprints(torch.as_tensor(tokens))
        return np.asarray(known[np.searchsorted(known, asked) % len(known)] == asked)

    def facts(self) -> dict[str, object]:
        config, measured, novelty = self.config, self.config.measured, Novelty(**self.config.calibration)
        if not measured:
            return super().facts()
        noise = "unbounded" if novelty.angle >= FREE else f"{math.tan(novelty.angle):.2g} standard deviations"
        how = "calibrated" if config.bandwidth is None else f"from a bandwidth of {config.bandwidth:g}"
        views = (f"{measured[f'single_view_agreement_{branch}']:.2f}" for branch in range(len(config.branches)))
        steps = [budget(config, size) for size in (config.tokenizer_batch_size, config.flow_batch_size)]
        return super().facts() | {
            "Periods": ", ".join(f"{period:g}" for period in config.periods or []) or "none",
            "Training steps": "{:,} of the tokenizer, {:,} of the flow".format(*steps),
            "Anchor noise": f"{noise}, {how}" if config.source == "anchors" else "none: the source is Gaussian",
            "Nearest-neighbour ratio (a copier has 0, fresh real data 1)": (
                "{ratio:.2f} for one window, {long_ratio:.2f} within long samples".format(**measured)
            ),
            "Windows with a training window's tokens": (
                "{repeats:.1%} of samples, {long_repeats:.1%} within long samples, "
                "{held_out_repeats:.1%} of held-out real ones".format(**measured)
            ),
            "Held-out reconstruction error": f"{measured['reconstruction_error']:.3g} of the variance",
            "Single-view agreement, by branch": ", ".join(views),
            "Cycle agreement": f"{measured['cycle_agreement']:.2f}",
        }

    def _draw(self, count: int, length: int, rng: np.random.Generator, temperature: float, sampler: Sampler) -> Batch:
        origins, novelty = self.draw_origins(count, rng), Novelty(**self.config.calibration)
        tokens, scale = sampler.tokens(origins, length, novelty, rng), self.origins.scale[origins]
        long = length > 2 * self.config.window
        marginals, detail = (self.long_marginals, novelty.long_detail) if long else (self.marginals, novelty.detail)
        target = np.empty((count, self.num_variates, length), np.float32)
        tile = max(1, CHUNK_VALUES // (self.num_variates * max(length, self.config.window)))
        for rows in (slice(first, first + tile) for first in range(0, count, tile)):
            standard = sampler.series(tokens[rows], temperature * detail, rng)
            target[rows] = self.restore(standard[..., :length], scale[rows], marginals)
        return self.batch(target, origins)

    def _fit_detail(self, split: Split) -> None:
        tokens = tokenize(self.tokenizer, split, TRAINING)
        self.memory.fingerprints[:] = np.sort(fingerprints(tokens))
        some = slice(None, None, -(-len(tokens) * self.config.window * self.num_variates // DETAIL_VALUES))
        real, seen = split.take(split.starts[TRAINING][some])
        decoded = in_chunks(self.tokenizer.decode, tokens[some], self.tokenizer)
        self.detail.fit(real.numpy(), seen.numpy(), decoded.numpy(), tokens[some].numpy())

    def _standard(self, windows: Floats, series: int | Ints) -> Floats:
        windows, shape = np.asarray(windows, float), (self.num_variates, self.config.window)
        if windows.shape[1:] != shape or not len(windows):
            raise InputError(f"Windows must have the shape (window, {shape[0]}, {shape[1]}), not {windows.shape}.")
        if not np.isfinite(windows).all():
            raise InputError("The windows have missing or infinite values. Fill them, or leave those windows out.")
        return self.standardise(windows, self._scales(series, len(windows)))

    def _scales(self, series: int | Ints, count: int) -> Ints:
        scales = self.config.num_scales
        if np.shape(series) not in ((), (count,)) or (scales > 1 and not np.isin(series, range(scales)).all()):
            raise InputError(f"series must be a number from 0 to {scales - 1}, or one such for each window.")
        return np.full(count, series if scales > 1 else 0, int)


def _periods(split: Split) -> list[float]:
    """Those of the training part, which the flow is told the phase of."""
    ends = np.cumsum([each.target.shape[1] for each in split.panel])
    parts = np.split(np.where(split.part == TRAINING, split.target, np.nan), ends[:-1], axis=1)
    panel = [
        replace(each, target=part) for each, part in zip(split.panel, parts, strict=True) if np.isfinite(part).any()
    ]
    longest = max(each.target.shape[1] for each in panel)
    return [period for period in find_periods(panel[:: -(-len(panel) // 256)]) if MIN_CYCLES * period <= longest]

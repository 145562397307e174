"""From origins to standardised series: the flow window by window, the decoder, and detail."""

from copy import deepcopy
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tsfoundry.hub.hardware import compute_dtype

from ...arrays import Floats, Ints, Mask
from .config import STRIDE
from .flow import FREE, Context, clock
from .training import in_chunks

if TYPE_CHECKING:
    from .model import UniFlow

TILE_TOKENS = 1536  # flowed together; their activations stay in the processor's cache
REDRAWS = 4


class Novelty(NamedTuple):
    """What keeps samples apart from the training windows."""

    angle: float = FREE  # arctan of the anchor noise, in standard deviations of U
    keep: float = 1.0  # the chance that a window with a training window's tokens is not drawn again
    detail: float = 1.0  # the size of the detail, where 1 is what the tokens miss of training windows
    long_detail: float = 1.0  # the same, in samples of over two windows


def fingerprints(tokens: Tensor) -> Ints:
    """One 64-bit hash for each row of tokens."""
    powers = np.cumprod(np.full(tokens.shape[1], 0x9E3779B97F4A7C15, np.uint64))
    return np.asarray(tokens.cpu().numpy().astype(np.uint64) @ powers).view(np.int64)


def _padded(rows: Ints) -> Ints:
    """Repeated up to a power of two, because the CPU's bfloat16 kernels are compiled anew for each size."""
    return np.resize(rows, 1 << (len(rows) - 1).bit_length())


class Sampler:
    """Holds its own copy of the networks, so that the model's dtype and the caller's autocast change nothing."""

    def __init__(self, model: "UniFlow", steps: int | None = None, precision: str | None = None) -> None:
        self.model, self.config, self.steps = model, model.config, steps or model.config.sampling_steps
        self.tokenizer, self.flow = deepcopy(model.tokenizer).float(), deepcopy(model.flow).float()
        self.codes, anchors = self.tokenizer.fused, self.flow.anchors
        del self.flow.anchors
        self.flow.to(compute_dtype(precision or self.config.precision, self.codes.device)).anchors = anchors

    def tokens(self, origins: Ints, length: int, novelty: Novelty, rng: np.random.Generator) -> Tensor:
        """(row, position), for at least `length` steps. Each window holds the last half of the one before fixed."""
        config, rows = self.config, []
        tile, hops = max(1, TILE_TOKENS // config.num_tokens), -(-max(0, length - config.window) // config.hop)
        for some in np.split(origins, range(tile, len(origins), tile)):
            made = [self._new_window(some, 0, None, novelty, rng)]
            for hop in range(1, hops + 1):
                before = made[-1][:, -config.overlap :]
                made.append(self._new_window(some, hop * config.hop, before, novelty._replace(angle=FREE), rng))
            rows.append(torch.cat(made, 1).cpu())
        return torch.cat(rows)

    def windows(self, tokens: Tensor) -> Tensor:
        """(row, window, position): the windows in which some rows of tokens were drawn."""
        return tokens.unfold(1, self.config.num_tokens, self.config.hop // STRIDE)

    def series(self, tokens: Tensor, detail: float, rng: np.random.Generator) -> Floats:
        """(row, variate, time), standardised. Each window fades into the next over the steps that they share."""
        config, windows = self.config, self.windows(tokens)
        decoded = in_chunks(self.tokenizer.decode, windows.flatten(0, 1), self.tokenizer)
        pieces, shared = decoded.unflatten(0, windows.shape[:2]), config.window - config.hop
        fade = torch.sin((torch.arange(shared)[:, None] + 0.5) / shared * torch.pi / 2) ** 2
        pieces[:, 1:, :shared] = torch.lerp(pieces[:, :-1, -shared:], pieces[:, 1:, :shared], fade)
        joined = torch.cat([pieces[:, :, : config.hop].flatten(1, 2), pieces[:, -1, config.hop :]], 1).numpy()
        return (self.model.detail.add(joined, tokens.numpy(), rng, detail) if config.detail else joined).mT

    def _new_window(
        self, origins: Ints, offset: int, before: Tensor | None, novelty: Novelty, rng: np.random.Generator
    ) -> Tensor:
        """The tokens that follow `before`. Where they repeat a training window's, they may be drawn again."""
        tokens = self._flow(origins, offset, before, novelty.angle, rng)
        rows, tried = np.arange(len(origins)), []
        for attempt in range(REDRAWS if novelty.keep < 1 else 0):
            whole = tokens if before is None else torch.cat([before, tokens], 1)
            rows = rows[self._repeats(whole[_padded(rows)])[: len(rows)] & (rng.random(len(rows)) >= novelty.keep)]
            if not len(rows):
                break
            # Where the flow is sure of its tokens, fresh noise gives the same again, so later attempts bar them.
            tried.append(tokens.clone())
            barred = torch.stack(tried[1:], 2)[_padded(rows)] if attempt else None
            held = None if before is None else before[_padded(rows)]
            tokens[rows] = self._flow(origins[_padded(rows)], offset, held, novelty.angle, rng, barred)[: len(rows)]
        return tokens

    @torch.no_grad()
    def _repeats(self, tokens: Tensor) -> Mask:
        """New tokens can still decode to a window that reads as a training window, so both are looked up."""
        dtype = self.flow.positions.dtype
        with torch.autocast(tokens.device.type, torch.bfloat16, dtype == torch.bfloat16, cache_enabled=False):
            again = self.tokenizer.encode(self.tokenizer.decode(tokens))
        return self.model.repeats(tokens) | self.model.repeats(again)

    @torch.no_grad()
    def _flow(
        self,
        origins: Ints,
        offset: int,
        before: Tensor | None,
        angle: float,
        rng: np.random.Generator,
        barred: Tensor | None = None,
    ) -> Tensor:
        config, flow, device = self.config, self.flow, self.codes.device
        times = self.model.origins.time[origins, None] + offset + np.arange(0, config.window, STRIDE)
        context = Context(
            torch.tensor([angle], device=device),
            torch.arange(config.num_tokens, device=device)[None] < (0 if before is None else config.overlap),
            clock(torch.from_numpy(times), config.periods or []).to(device),
        )
        noise = torch.from_numpy(rng.standard_normal((len(origins), flow.noise_size), np.float32)).to(device)
        with torch.autocast(device.type, enabled=False):
            start = flow.start(flow.anchors.u[origins], context.angle, noise)
            return flow.integrate(start, before, context, self.codes, self.steps, barred)

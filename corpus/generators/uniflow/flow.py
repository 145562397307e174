"""The categorical flow, from a source near low-rank anchors to a window's fused codes."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .config import UniFlowConfig
from .tokenizer import largest

HARMONICS = 2
FREQUENCIES = 8
FREE = math.pi / 2  # the angle at which the source has forgotten its anchor


class Context(NamedTuple):
    """What the network is told of each window. A field with one row holds for all."""

    angle: Tensor  # (window,): arctan of the anchor noise h
    held: Tensor  # (window, position): tokens taken over from the window before
    clock: Tensor  # (window, position, feature): the phase of each period


class Anchors(nn.Module):
    """Z₁ ≈ mean + U Vᵀ, with one row of U for each training window."""

    mean: Tensor
    rest: Tensor  # the standard deviation of what the factors leave

    def __init__(self, config: UniFlowConfig) -> None:
        super().__init__()
        self.shape = (config.num_tokens, config.fused_size)
        self.u = nn.Parameter(torch.zeros(config.num_windows, config.rank))
        self.v = nn.Parameter(torch.zeros(math.prod(self.shape), config.rank))
        self.register_buffer("mean", torch.zeros(len(self.v)))
        self.register_buffer("rest", torch.zeros(()))

    @torch.no_grad()
    def factorise(self, tokens: Tensor, codes: Tensor) -> None:
        """Start from principal components, which meet the constraints on U already."""
        some = codes[tokens[:: -(-len(tokens) * len(self.v) // 2**26)]].flatten(1)
        self.mean.copy_(some.mean(0))
        some, rank = some - self.mean, min(*some.shape, self.v.shape[1])
        _, singular, axes = torch.svd_lowrank(some.cpu(), rank)
        spread, axes = (singular / len(some) ** 0.5).clamp(1e-4).to(some.device), axes.to(some.device)
        self.v[:, :rank] = axes * spread
        self.u[:, :rank] = (
            torch.cat([(codes[part].flatten(1) - self.mean) @ axes for part in tokens.split(256)]) / spread
        )
        self.rest.copy_((some - some @ axes @ axes.T).std().clamp(0.02 / self.shape[1] ** 0.5))

    def source(self, u: Tensor, angle: Tensor, noise: Tensor) -> Tensor:
        """Z₀ = rownorm((u + h ε) Vᵀ), with h = tan(angle), scaled so that h can be infinite.

        The noise also covers what the factors leave. Otherwise a wide source would show Z₁ there at any t above 0.
        """
        within, beyond = noise.split([self.v.shape[1], len(self.v)], 1)
        blur = within @ self.v.detach().T + self.rest * beyond
        state = self.mean + angle.cos()[:, None] * (u @ self.v.T) + angle.sin()[:, None] * blur
        return F.normalize(state.unflatten(1, self.shape), dim=-1)

    def penalty(self, u: Tensor, end: Tensor) -> Tensor:
        error = (self.mean + u @ self.v.T - end.flatten(1)).square().sum(1).mean() / self.shape[0]
        return error + 0.1 * u.mean().square() + 10 * (u.std() - 1).square()

    @torch.no_grad()
    def spacing(self) -> float:
        """The mean distance from a row of U to its nearest other row."""
        return float(torch.cdist(self.u[:: -(-len(self.u) // 512)], self.u).topk(2, largest=False).values[:, 1].mean())


class Block(nn.Module):
    """AdaLN, attention, and a 4× feed-forward."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.modulation = nn.Linear(width, 6 * width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.feed = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(inplace=True), nn.Linear(4 * width, width))
        for weight in self.modulation.parameters():
            nn.init.zeros_(weight)

    def forward(self, x: Tensor, condition: Tensor) -> Tensor:
        shift, scale, gate, feed_shift, feed_scale, feed_gate = self.modulation(condition).chunk(6, -1)
        projected = self.qkv(_adapt(x, shift, scale)).unflatten(2, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4).contiguous()
        # On so few positions this takes a third of the time of the CPU's fused attention.
        attended = ((query @ key.mT * key.shape[-1] ** -0.5).softmax(-1) @ value).transpose(1, 2).flatten(2)
        x = torch.addcmul(x, 1 + gate, self.mix(attended))
        return torch.addcmul(x, 1 + feed_gate, self.feed(_adapt(x, feed_shift, feed_scale)))


class Flow(nn.Module):
    """A DiT that gives logits over the codes at each position. States are (window, position, fused size)."""

    def __init__(self, config: UniFlowConfig) -> None:
        super().__init__()
        self.config, width = config, config.flow_width
        self.anchors = Anchors(config)
        self.input = nn.Linear(config.fused_size + 1 + 2 * HARMONICS * len(config.periods or []), width)
        self.positions = nn.Parameter(0.3 * torch.randn(config.num_tokens, width))
        self.summary = nn.Parameter(0.3 * torch.randn(1, 1, width))
        self.time = nn.Sequential(nn.Linear(4 * FREQUENCIES, width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        self.blocks = nn.ModuleList(Block(width, config.num_heads) for _ in range(config.flow_depth))
        self.head, self.trust = nn.Linear(width, config.num_codes), nn.Linear(width, 1)

    @property
    def noise_size(self) -> int:
        return sum(self.anchors.v.shape)

    def forward(self, state: Tensor, t: Tensor, context: Context, codes: Tensor) -> Tensor:
        dtype = self.positions.dtype
        turns = torch.stack([t, context.angle], 1)[..., None] * 1.6 ** torch.arange(FREQUENCIES, device=t.device)
        condition = self.time(torch.cat([turns.sin(), turns.cos()], 1).flatten(1).to(dtype))[:, None]
        state, held = state * state.shape[2] ** 0.5, context.held.expand(len(state), -1)[..., None]
        x = self.input(torch.cat([state, held, context.clock], -1).to(dtype))
        x = torch.cat([self.summary.expand(len(x), -1, -1).to(x.dtype), x + self.positions.to(x.dtype)], 1)
        for block in self.blocks:
            x = block(x, condition)
        x = F.layer_norm(x[:, 1:], x.shape[2:])
        # The codes near the state are the likely ones. Given their cosines, a small network need not learn them.
        evidence = (state * (t[:, None, None] * 8 * self.trust(x))).to(x.dtype)
        return F.linear(torch.cat([x, evidence], -1), torch.cat([self.head.weight, codes.to(dtype)], 1), self.head.bias)

    def start(self, u: Tensor, angle: Tensor, noise: Tensor) -> Tensor:
        """Z₀, from some rows of U and standard normal `noise` (window, noise size)."""
        if self.config.source == "gaussian":
            return noise[:, self.config.rank :].reshape(-1, *self.anchors.shape) / math.sqrt(self.config.fused_size)
        return self.anchors.source(u, angle, noise)

    def cross_entropy(self, start: Tensor, tokens: Tensor, t: Tensor, context: Context, codes: Tensor) -> Tensor:
        """On the path Zₜ = (1 − t) Z₀ + t Z₁. Held tokens are at Z₁ throughout."""
        state = torch.lerp(start.float(), codes[tokens], torch.where(context.held, 1, t[:, None])[..., None])
        logits = self(state, t, context, codes).float()
        return F.cross_entropy(logits.flatten(0, 1), tokens.masked_fill(context.held, -100).flatten())

    def integrate(
        self,
        state: Tensor,
        before: Tensor | None,
        context: Context,
        codes: Tensor,
        steps: int,
        barred: Tensor | None = None,
    ) -> Tensor:
        """Euler steps along (softmax(logits / τ) · C − Zₜ) / (1 − t), then the nearest codes.

        The tokens `before` (window, overlap) hold the first positions throughout. The other positions do not move
        towards the codes that are `barred` (window, position, any number).
        """
        times, free = time_grid(steps).to(state.device), 0 if before is None else before.shape[1]
        if before is not None:
            state[:, :free] = codes[before]
        for t, later in zip(times[:-1, None], times[1:], strict=True):
            logits = self(state, t, context, codes)[:, free:]
            if barred is not None:
                logits = logits.scatter(2, barred, -1e4)
            expected = (logits / self.config.logit_temperature).softmax(-1) @ codes.to(logits.dtype)
            state[:, free:].lerp_(expected.float(), (later - t) / (1 - t))
        return largest(state[:, free:] @ codes.T)


def warp(s: Tensor) -> Tensor:
    return 1 - torch.cos(math.pi * s**2 / 2)


def time_grid(steps: int) -> Tensor:
    """The paper's at 20 steps or more. Fewer skip its start, where the state hardly moves."""
    times = warp(torch.linspace(0.4 * max(0, 1 - steps / 20), 1, steps + 1))
    times[0] = 0
    return times


def clock(times: Tensor, periods: list[float]) -> Tensor:
    """(…, feature) for step numbers (…)."""
    cycles = torch.tensor([period / (n + 1) for period in periods for n in range(HARMONICS)], dtype=torch.float64)
    phases = 2 * math.pi * (times[..., None] / cycles % 1)
    return 2 * torch.cat([phases.sin(), phases.cos()], -1).float()


def _adapt(x: Tensor, shift: Tensor, scale: Tensor) -> Tensor:
    if len(shift) == 1:  # as in sampling, where the norm's own weights save a pass
        return F.layer_norm(x, x.shape[2:], 1 + scale.flatten(), shift.flatten())
    return torch.addcmul(shift, F.layer_norm(x, x.shape[2:]), 1 + scale)

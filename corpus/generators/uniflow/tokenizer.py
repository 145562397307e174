"""The multi-scale tokenizer. Windows are standardised (window, time, variate), and tokens are (window, position)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...layers import Convolution
from .config import STRIDE, Branch, UniFlowConfig

DECAY = 0.99
DEAD = 0.03  # of a code's fair share of use


class ResNet(nn.Module):
    """x + conv1(ReLU(dilated conv3(ReLU x))), once for each dilation."""

    def __init__(self, width: int, dilations: list[int]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.ReLU(), Convolution(width, width, dilation), nn.ReLU(), nn.Linear(width, width))
            for dilation in dilations
        )

    def forward(self, x: Tensor) -> Tensor:
        for block in self.blocks:
            x = x + block(x)
        return x


class Patches(nn.Linear):
    """A convolution whose kernel and stride are both `size`."""

    def __init__(self, inputs: int, outputs: int, size: int) -> None:
        super().__init__(size * inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.reshape(len(x), -1, self.in_features))


class Doubling(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return torch.stack([x, x], 2).flatten(1, 2)


def _encoder(branch: Branch, variates: int, code_size: int) -> nn.Sequential:
    width, dilations = branch["width"], [branch["dilation_growth"] ** level for level in range(branch["depth"])]
    layers = [Patches(variates, width, branch["patch"]), nn.ReLU(), ResNet(width, dilations)]
    for _ in range((STRIDE // branch["patch"]).bit_length() - 1):
        layers += [Patches(width, width, 2), ResNet(width, dilations)]
    return nn.Sequential(*layers, Convolution(width, code_size))


def _decoder(inputs: int, width: int, variates: int) -> nn.Sequential:
    layers = [Convolution(inputs, width), nn.ReLU()]
    for _ in range(2):
        layers += [ResNet(width, [3, 1]), Doubling(), Convolution(width, width)]
    return nn.Sequential(*layers, Convolution(width, width), nn.ReLU(), Convolution(width, variates))


class Tokenizer(nn.Module):
    codes: Tensor  # (code, branch, size): a codebook for each branch, of unit vectors
    usage: Tensor  # moving averages: of how often each code is chosen,
    totals: Tensor  # and of the sum of the views that chose it
    shares: Tensor  # α

    def __init__(self, config: UniFlowConfig) -> None:
        super().__init__()
        self.config = config
        self.encoders = nn.ModuleList(_encoder(each, config.num_variates, config.code_size) for each in config.branches)
        self.decoder = _decoder(config.fused_size, config.decoder_width, config.num_variates)
        codes = F.normalize(torch.randn(config.num_codes, len(config.branches), config.code_size), dim=-1)
        self.register_buffer("codes", codes)
        self.register_buffer("usage", torch.zeros(config.num_codes))
        self.register_buffer("totals", torch.zeros_like(codes))
        self.register_buffer("shares", torch.tensor([each["weight"] for each in config.branches]))

    @property
    def fused(self) -> Tensor:
        """(code, fused size): each code's vectors end to end, at unit length."""
        return F.normalize(self.codes.flatten(1), dim=-1)

    def views(self, windows: Tensor) -> Tensor:
        """h: (window, position, branch, size), at unit length."""
        return F.normalize(torch.stack([encoder(windows) for encoder in self.encoders], 2).float(), dim=-1)

    def vote(self, views: Tensor, alone: int | None = None) -> Tensor:
        """yᵢ = argmaxₖ Σₘ αₘ cos(hᵢᵐ, cₖᵐ), or one branch's own choice."""
        shares = self.shares if alone is None else torch.arange(len(self.shares), device=views.device) == alone
        with torch.autocast(views.device.type, enabled=False):
            return largest((views.detach() * shares[:, None]).flatten(2) @ self.codes.flatten(1).float().T)

    def encode(self, windows: Tensor) -> Tensor:
        return self.vote(self.views(windows), self.config.ids_from)

    def decode(self, tokens: Tensor) -> Tensor:
        return self._decode(self.codes[tokens])

    def loss(self, windows: Tensor, seen: Tensor, follows: Tensor) -> Tensor:
        """Squared error, and λ · Σₘ αₘ (1 − cos(hᵐ, cᵐ)).

        A row that `follows` the row before it by one hop is decoded as in a long sample, from that row's last tokens.
        """
        views = self.views(windows)
        tokens = self.vote(views, self.config.ids_from)
        chosen = self.codes[tokens]
        commitment = ((1 - (views * chosen).sum(-1)) * self.shares).sum(-1).mean()
        passed = views + (chosen - views).detach()
        passed = torch.where(follows[:, None, None, None], splice(passed.roll(1, 0), passed), passed)
        error = ((self._decode(passed) - windows).square() * seen).sum() / seen.sum()
        if self.training:
            self._move_codes(views.detach().flatten(0, 1), tokens.flatten())
        return error + self.config.commitment * commitment

    def _decode(self, codes: Tensor) -> Tensor:
        decoded: Tensor = self.decoder(codes.flatten(2) * self.config.code_size**0.5)
        return decoded.float()

    def _move_codes(self, views: Tensor, tokens: Tensor) -> None:
        self.usage.mul_(DECAY).index_add_(0, tokens, views.new_ones(len(tokens)), alpha=1 - DECAY)
        self.totals.mul_(DECAY).index_add_(0, tokens, views, alpha=1 - DECAY)
        fair = len(tokens) / len(self.usage)
        dead, fresh = self.usage < DEAD * fair, views[torch.randint(len(views), self.usage.shape)]
        self.totals.copy_(torch.where(dead[:, None, None], 2 * DEAD * fair * fresh, self.totals))
        self.usage.masked_fill_(dead, 2 * DEAD * fair)
        self.codes.copy_(F.normalize(self.totals, dim=-1))


def splice(before: Tensor, own: Tensor) -> Tensor:
    """Windows (window, position, …) whose first half is the last half of the windows one hop before."""
    overlap = own.shape[1] // 2
    return torch.cat([before[:, -overlap:], own[:, overlap:]], 1)


def largest(scores: Tensor) -> Tensor:
    """`argmax` over the last axis, which on a CPU NumPy does many times faster."""
    return torch.from_numpy(scores.float().numpy().argmax(-1)) if scores.is_cpu else scores.argmax(-1)

"""A transformer over patches, and a decoder that gates simple forecasts into quantiles."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .config import ForecasterConfig
from .features import DRIFTS, LEAD_HINTS, Sizes
from .inputs import Inputs, Layout, prepare
from .quantiles import GAPS, accumulator, positive


def _zeroed(layer: nn.Linear) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _normalised(tokens: Tensor) -> Tensor:
    return functional.layer_norm(tokens, tokens.shape[-1:])


def _attend(projections: Tensor, mask: Tensor) -> Tensor:
    """Attention, given queries, keys and values as (3, sequence, head, place, feature)."""
    if not projections.requires_grad:
        return functional.scaled_dot_product_attention(projections[0], projections[1], projections[2], mask)
    # The fused kernels take longer than all the rest of a step: the CPU's in its backward pass on short sequences,
    # and cuDNN's in planning anew for each shape of batch.
    with torch.autocast(projections.device.type, enabled=False):
        query, key, value = projections.to(torch.float32, memory_format=torch.contiguous_format).unbind()
        scores = torch.add(torch.where(mask, 0.0, -torch.inf), query @ key.mT, alpha=query.shape[-1] ** -0.5)
        return (scores.softmax(-1) @ value).to(projections.dtype)


class Attention(nn.Module):
    """Its output starts at zero, so a model that never saw a joint example forecasts each variate on its own."""

    def __init__(self, config: ForecasterConfig) -> None:
        super().__init__()
        self.num_heads = config.num_heads
        self.project = nn.Linear(config.hidden_size, 3 * config.hidden_size, bias=False)
        self.output = _zeroed(nn.Linear(config.hidden_size, config.hidden_size, bias=False))

    def forward(self, tokens: Tensor, layout: Layout) -> Tensor:
        laid_out = self.project(_normalised(tokens)).index_select(0, layout.gather.flatten())
        mixed = _attend(laid_out.view(*layout.gather.shape, 3, self.num_heads, -1).permute(2, 0, 3, 1, 4), layout.mask)
        update: Tensor = self.output(mixed.transpose(1, 2).reshape(-1, tokens.shape[1]).index_select(0, layout.scatter))
        return update


class Block(nn.Module):
    def __init__(self, config: ForecasterConfig, joint: bool) -> None:
        super().__init__()
        self.across_time = Attention(config)
        self.across_variates = Attention(config) if joint else None
        self.expand = nn.Linear(config.hidden_size, config.feed_forward_size, bias=False)
        self.contract = _zeroed(nn.Linear(config.feed_forward_size, config.hidden_size, bias=False))

    def forward(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        tokens = tokens + self.across_time(tokens, inputs.time)
        if self.across_variates is not None and (count := len(inputs.joint)):
            joint = functional.pad(inputs.joint, (0, len(inputs.variates.scatter) - count))
            update = self.across_variates(tokens.index_select(0, joint), inputs.variates)
            tokens = tokens.index_add(0, inputs.joint, update[:count].to(tokens.dtype))
        elif self.across_variates is not None and torch.is_grad_enabled():
            # Ranks exchange every weight's gradient, whether or not their share of a batch has a joint example.
            tokens = tokens + 0 * sum(weight[0, 0] for weight in self.across_variates.parameters())
        update = self.contract(functional.relu(self.expand(_normalised(tokens))))
        return torch.add(tokens, update)


class Decoder(nn.Module):
    """Step by step: median = Σ softmax(gate) · path + Σ gate · drift + spread · offset, with quantiles around it."""

    def __init__(self, config: ForecasterConfig, sizes: Sizes) -> None:
        super().__init__()
        self.splits = [sizes.paths - DRIFTS, DRIFTS, 1, 1, GAPS, sizes.samples]
        self.from_token = nn.Linear(config.hidden_size, config.decoder_size)
        self.from_hints = nn.Linear(sizes.hints, config.decoder_size, bias=False)
        nn.init.zeros_(self.from_hints.weight[:, -LEAD_HINTS:])  # inert until joint examples teach them
        self.output = _zeroed(nn.Linear(config.decoder_size, sum(self.splits), bias=False))
        self.patch_output = _zeroed(nn.Linear(config.hidden_size, sum(self.splits) + config.cells_per_patch))
        self.accumulate: Tensor
        self.register_buffer("accumulate", accumulator())

    def forward(self, tokens: Tensor, inputs: Inputs) -> Tensor:
        state = _normalised(tokens.index_select(0, inputs.row_token))
        hidden = functional.gelu(self.from_token(state)[:, None] + self.from_hints(inputs.hints))
        shared, detail = self.patch_output(state).split([sum(self.splits), inputs.cell.shape[1]], -1)
        outputs = (self.output(hidden) + shared[:, None]).float()
        with torch.autocast(tokens.device.type, enabled=False):
            gates, drifts, offset, log_spread, log_gaps, trust = outputs.split(self.splits, -1)
            weights = torch.cat([gates.softmax(-1), drifts / 2], -1)
            spread = inputs.unit[..., None] * log_spread.clamp(-12, 8).exp()
            offset = offset + detail.float().gather(1, inputs.cell)[..., None]
            median = (weights * inputs.paths).sum(-1, keepdim=True) + spread * offset / 2
            gaps = spread * positive(log_gaps)
            for weight, sample in zip((trust - 2).sigmoid().unbind(-1), inputs.gaps, strict=True):
                gaps = torch.addcmul(gaps, weight[..., None], sample, value=1.5)
            return torch.add(median, gaps @ self.accumulate)


class Network(nn.Module):
    prepare = staticmethod(prepare)

    def __init__(self, config: ForecasterConfig) -> None:
        super().__init__()
        sizes, every = Sizes.of(config), config.variate_attention_every
        self.embed = nn.Linear(config.cells_per_patch * sizes.lines + sizes.summary, config.hidden_size, bias=False)
        self.position = nn.Embedding(config.context_patches + config.horizon_patches, config.hidden_size)
        nn.init.normal_(self.position.weight, std=0.3)
        self.blocks = nn.ModuleList(
            Block(config, joint=every > 0 and layer % every == every // 2) for layer in range(config.num_layers)
        )
        self.decoder = Decoder(config, sizes)

    def matrices(self) -> list[nn.Parameter]:
        """The weights that Muon trains."""
        return [*self.blocks.parameters(), self.embed.weight, self.decoder.from_token.weight]  # type: ignore[list-item]

    def forward(self, inputs: Inputs) -> Tensor:
        """Quantiles in the units of the features, float32 (row, query, level)."""
        tokens = self.embed(inputs.patches) + self.position(inputs.position)
        for block in self.blocks:
            tokens = block(tokens, inputs)
        quantiles: Tensor = self.decoder(tokens, inputs)
        return quantiles[: len(inputs.row_series)]

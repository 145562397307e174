"""ReGeN's sampling rate on one core, beside GPyTorch called step by step on the same model and batch,
and beside synforecast's fit-and-simulate.

pip install synforecast
python benchmarks/regen_speed.py REFERENCE
"""

import sys

import pandas as pd
import torch
from synforecast import SynAugment
from timing import best_seconds, one_core

from tsfoundry.corpus import ReGeN, read_series
from tsfoundry.corpus.generators.regen.residuals import WINDOW
from tsfoundry.corpus.generators.regen.rollout import FEATURES, INPUTS, KERNEL_SIZE


def rate(values, call):
    return values / best_seconds(call)


@torch.no_grad()
def gpytorch_rollout(model, variates, steps, carry_state):
    """Stage C alone, so the baseline is spared the backbone, the coupling and the return to original units."""
    window, state = torch.zeros(len(variates), INPUTS, KERNEL_SIZE if carry_state else WINDOW), None
    for _ in range(steps):
        if carry_state:
            hidden, state = model.lstm((model.convolution(window).mT + model.embedding[variates, None]).relu(), state)
            output = model.head(hidden)
            features, noise = output[..., :FEATURES], output[..., -1].exp()
        else:
            features, noise = model.encode(window, variates)
        latent = model.gp(features[:, -1])
        window = window.roll(-1, -1)
        window[:, :3, -1] = (latent.mean + (latent.variance + noise[:, -1]).sqrt() * torch.randn(len(variates)))[
            :, None
        ]


def synforecast_rate(series, copies=128):
    """With enough copies that its fit is a small part of the time."""
    steps = pd.period_range(series.start, periods=series.target.shape[1]).to_timestamp()
    table = pd.DataFrame(series.target.T.astype(float), steps.rename("ds")).interpolate(limit_direction="both")
    table = table.rename(columns=str).melt(var_name="unique_id", value_name="y", ignore_index=False).reset_index()
    return rate(
        copies * len(table), lambda: SynAugment(seed=0).augment(table[["unique_id", "ds", "y"]], n_augment=copies)
    )


def main(path):
    reference = read_series(path)
    generator = ReGeN.fit(reference)
    model, width = generator.residuals, generator.num_variates
    with one_core():
        print(
            "| Series × steps | ReGeN, values/s | GPyTorch, window encoded each step | GPyTorch, LSTM state carried |"
        )
        for count, length in [(1, 65_536), (16, 1024), (256, 1024), (1024, 1024), (4096, 32)]:
            variates, steps = torch.arange(width).repeat(count), 16
            ours = rate(count * width * length, lambda: generator.sample(count, length))  # noqa: B023
            peers = [
                rate(len(variates) * steps, lambda: gpytorch_rollout(model, variates, steps, carry))  # noqa: B023
                for carry in (False, True)
            ]
            cells = " | ".join(f"{peer:,.0f} ({ours / peer:.0f}×)" for peer in peers)
            print(f"| {count:,} × {length:,} | {ours:,.0f} | {cells} |")
        length = reference[0].target.shape[1]
        ours, peer = rate(128 * width * length, lambda: generator.sample(128, length)), synforecast_rate(reference[0])
        print(f"128 copies of the reference: ReGeN {ours:,.0f} values/s, synforecast {peer:,.0f} ({ours / peer:.1f}×)")


if __name__ == "__main__":
    main(sys.argv[1])

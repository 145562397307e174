"""The paper's diagnostics of a tokenizer. Windows are standardised (window, variate, time)."""

from functools import partial

import torch

from ...arrays import Floats
from .tokenizer import Tokenizer
from .training import in_chunks


def of_tokenizer(tokenizer: Tokenizer, real: Floats, fake: Floats) -> dict[str, float]:
    """Reconstruction error and each branch's single-view agreement on `real`, and cycle agreement on `fake`."""
    branches = range(len(tokenizer.encoders))
    real_windows, fake_windows = (torch.from_numpy(each.mT.copy()) for each in (real, fake))

    def own_choices(windows: torch.Tensor) -> list[torch.Tensor]:
        views = in_chunks(tokenizer.views, windows, tokenizer)
        return [in_chunks(partial(tokenizer.vote, alone=branch), views, tokenizer) for branch in branches]

    shared, again = in_chunks(tokenizer.encode, real_windows, tokenizer), torch.stack(own_choices(fake_windows))
    results = {
        "reconstruction_error": (in_chunks(tokenizer.decode, shared, tokenizer) - real_windows).square(),
        **{f"single_view_agreement_{n}": own == shared for n, own in enumerate(own_choices(real_windows))},
        "cycle_agreement": (again == again[0]).all(0),
    }
    return {name: float(values.float().mean()) for name, values in results.items()}

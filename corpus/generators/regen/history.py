"""A panel's residuals laid end to end, so that the later stages can index them without crossing series."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Floats, Ints, Mask
from .backbone import Layer


@dataclass(frozen=True)
class History:
    """Arrays are (variate, step) or (step,). Gaps in `residual` are bridged, and are never a target."""

    residual: Floats
    layer: Layer
    position: Ints  # steps since the series began
    usable: Mask  # observed, as is the step before
    held: Mask  # blocks that choices are checked on

    @classmethod
    def of(cls, layers: Sequence[Layer], residuals: Sequence[Floats]) -> "History":
        position = np.concatenate([np.arange(each.shape[1]) for each in residuals])
        seen = np.isfinite(np.hstack(residuals))
        usable = seen & np.roll(seen, 1, axis=1) & (position > 0)
        # Where gaps leave few neighbours, as when every other step is missing, lone values have to serve.
        sparse = usable.sum(1) < 0.2 * seen.sum(1)
        usable[sparse] = seen[sparse]
        layer = Layer(
            np.hstack([each.base for each in layers], dtype=np.float32),
            np.hstack([each.spread for each in layers], dtype=np.float32),
            np.hstack([np.broadcast_to(each.size[:, None], each.base.shape) for each in layers], dtype=np.float32),
        )
        bridged = np.hstack([[_bridge(row) for row in each] for each in residuals], dtype=np.float32)
        return cls(bridged, layer, position, usable, np.arange(len(position)) * 40 // len(position) % 5 == 2)

    @cached_property
    def series(self) -> Ints:
        return np.asarray(np.cumsum(self.position == 0) - 1)

    def lagged(self, values: Floats, steps: Ints, lag: int) -> Floats:
        """`values` (…, step) at `lag` before each of `steps`, and 0 before a series begins."""
        return np.asarray(values[..., (steps - lag).clip(0)] * (self.position[steps] >= lag))


def _bridge(row: Floats) -> Floats:
    """Carry the last value across gaps. Interpolating would leak the next value into its own predictors."""
    seen = np.isfinite(row)
    return np.nan_to_num(row[np.maximum.accumulate(np.arange(len(row)) * seen)])

"""ReGeN's settings, and the shapes that a fit finds."""

from dataclasses import field
from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from tsfoundry.hub.config import HubConfig

Stage = Literal["template", "filter", "gp", "draws", "coupling", "nonlinear", "calibration"]


class ReGeNConfig(HubConfig):
    model_type = "tsfoundry_regen"
    FITTED: ClassVar[set[str]] = {"freq", "dated", "num_series", "variate_names", "filters", "taps", "left_out"}

    periods: list[Annotated[float, Field(ge=2, le=100_000)]] | None = None  # in steps; found when None
    min_variance_explained: Annotated[float, Field(ge=0, le=1)] = 0.01
    max_lag: Annotated[int, Field(ge=1, le=1024)] = 24
    max_parents: PositiveInt = 6
    hidden_size: PositiveInt = 16
    num_inducing: PositiveInt = 16
    max_steps: PositiveInt = 300
    without: list[Stage] = field(default_factory=list)

    # Set by `fit`.
    freq: str = "h"
    dated: bool = False
    num_series: PositiveInt = 1
    variate_names: list[str] = field(default_factory=lambda: ["target"])
    filters: list[tuple[PositiveInt, float]] = field(default_factory=list)  # (delay, decay): see `Coupling`
    taps: list[tuple[NonNegativeInt, PositiveInt]] = field(default_factory=list)  # (filter, lag)
    left_out: dict[str, int] = field(default_factory=dict)

    @property
    def num_variates(self) -> int:
        return len(self.variate_names)

"""UniFlow's settings, and what a fit finds. The defaults are sized for a CPU; the presets have the paper's sizes."""

from dataclasses import field
from typing import Annotated, Any, ClassVar, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveInt, with_config
from typing_extensions import TypedDict

from tsfoundry.hub.errors import InputError

from ..windowed import WindowedConfig

STRIDE = 4  # steps to a token

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@with_config(ConfigDict(extra="forbid"))
class Branch(TypedDict):
    """One encoder. Stride-2 convolutions take it from `patch` steps to the 4 of a token."""

    width: PositiveInt
    depth: PositiveInt
    patch: Literal[1, 2, 4]
    dilation_growth: PositiveInt
    weight: Positive


def _branches() -> list[Branch]:
    return [
        Branch(width=48, depth=1, patch=2, dilation_growth=1, weight=0.4),
        Branch(width=80, depth=2, patch=4, dilation_growth=3, weight=0.6),
    ]


class UniFlowConfig(WindowedConfig):
    model_type = "tsfoundry_uniflow"
    FITTED: ClassVar[set[str]] = WindowedConfig.FITTED | {"calibration", "measured"}
    TOKENIZER: ClassVar[tuple[str, ...]] = (
        *("window", "branches", "ids_from", "num_codes", "code_size", "decoder_width", "commitment"),
        *("max_steps", "max_epochs", "tokenizer_batch_size", "tokenizer_learning_rate", "precision"),
    )
    SAMPLER: ClassVar[tuple[str, ...]] = ("sampling_steps", "logit_temperature", "detail")

    branches: Annotated[list[Branch], Field(min_length=1)] = field(default_factory=_branches)
    ids_from: NonNegativeInt | None = None  # one branch, instead of the vote
    num_codes: Annotated[int, Field(ge=2, le=65_536)] = 512
    code_size: PositiveInt = 16
    decoder_width: PositiveInt = 64
    commitment: NonNegative = 0.1

    rank: PositiveInt = 48
    flow_width: PositiveInt = 128
    flow_depth: PositiveInt = 2
    num_heads: PositiveInt = 2
    source: Literal["anchors", "gaussian"] = "anchors"
    bandwidth: NonNegative | None = None  # times the mean distance between nearest anchors; calibrated when None
    periods: list[Annotated[float, Field(ge=2, le=100_000)]] | None = None  # in steps; found when None

    max_steps: PositiveInt = 2000  # of the tokenizer, and again of the flow
    max_epochs: PositiveInt | None = 100
    tokenizer_batch_size: NonNegativeInt = 0  # windows; 0 for 1,536 steps' worth
    flow_batch_size: NonNegativeInt = 0  # 0 for 3,072 steps' worth
    tokenizer_learning_rate: Positive = 3e-3
    flow_learning_rate: Positive = 3e-3
    anchor_learning_rate: Positive = 1e-3
    precision: Literal["auto", "bf16", "fp32"] = "auto"

    sampling_steps: Annotated[int, Field(ge=1, le=1000)] = 4
    logit_temperature: Positive = 0.9
    detail: bool = True

    # Set by `fit`.
    calibration: dict[str, float] = field(default_factory=dict)
    measured: dict[str, float] = field(default_factory=dict)

    def __post_init__(self, **kwargs: Any) -> None:
        super().__post_init__(**kwargs)
        self.tokenizer_batch_size = self.tokenizer_batch_size or max(8, 1536 // self.window)
        self.flow_batch_size = self.flow_batch_size or max(8, 3072 // self.window)
        if self.window % STRIDE or self.window < 2 * STRIDE:
            raise InputError(f"window must be a multiple of {STRIDE} from {2 * STRIDE} up, not {self.window}.")
        if self.flow_width % self.num_heads:
            raise InputError(f"flow_width ({self.flow_width}) must be a multiple of num_heads ({self.num_heads}).")
        if self.ids_from is not None and self.ids_from >= len(self.branches):
            raise InputError(f"ids_from must name a branch from 0 to {len(self.branches) - 1}, not {self.ids_from}.")

    @property
    def num_tokens(self) -> int:
        return self.window // STRIDE

    @property
    def overlap(self) -> int:
        """The tokens that a window takes over from the one before it."""
        return self.num_tokens // 2

    @property
    def hop(self) -> int:
        """The steps from one window of a long sample to the next."""
        return self.window - STRIDE * self.overlap

    @property
    def fused_size(self) -> int:
        return len(self.branches) * self.code_size

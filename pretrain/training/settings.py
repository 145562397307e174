"""What a training run is told."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from tsfoundry.hub.progress import log
from tsfoundry.hub.settings import Settings, read_preset, validate

from ..forecaster.config import ForecasterConfig


class Training(Settings):
    """`model` is a preset, a YAML file or changes to `tiny`. Batch sizes count rows of the corpus."""

    corpus: str | Path | None = None  # a folder, URL or Hub id of a built corpus
    recipe: Any = None  # or anything that `stream` takes, generated on the fly
    model: str | dict[str, Any] = "tiny"
    init_from: str | Path | None = None  # a trained forecaster to continue from, in place of `model`

    steps: PositiveInt = 1000
    global_batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 0.008  # Muon's
    adam_learning_rate: PositiveFloat = 0.005
    weight_decay: NonNegativeFloat = 0.01
    joint_share: float = Field(default=0.5, ge=0, le=1)  # of multivariate rows; the others give one variate
    max_variates: PositiveInt = 4
    stream_lanes: PositiveInt = 1  # separate streams in each batch; one for each rank saves repeated generation
    seed: NonNegativeInt = 0

    # These change how the work is done, not what is asked, and may differ when a run is resumed.
    accumulation_steps: PositiveInt = 1
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    compile: bool = False
    workers: NonNegativeInt | None = None  # loader processes on each rank; by default, as the cores allow
    checkpoint_every: PositiveInt = 200
    trackers: list[Any] = Field(default_factory=list)  # Accelerate's, by name or as objects
    validation: str | Path | None = None  # a suite, however `evaluate` names it
    validation_data: Path | None = None
    validate_every: PositiveInt = 1000

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.corpus is not None and self.recipe is not None:
            raise ValueError("give either `corpus` or `recipe`")
        if self.global_batch_size % self.stream_lanes or self.global_batch_size % self.accumulation_steps:
            raise ValueError("global_batch_size must be a multiple of stream_lanes and of accumulation_steps")
        return self

    def asked(self) -> dict[str, Any]:
        """The settings that a resumed run must keep. The data and the model are compared by content instead."""
        fields = list(type(self).model_fields)
        return self.model_dump(include=set(fields[fields.index("steps") : fields.index("accumulation_steps")]))


def read_training(settings: Training | Mapping[str, Any] | str | Path, **changes: Any) -> Training:
    where = str(settings) if isinstance(settings, str | Path) else "training"
    fields = read_preset("training", settings) if isinstance(settings, str | Path) else dict(settings)
    if changes.keys() & {"corpus", "recipe"}:
        changes = {"corpus": None, "recipe": None, **changes}
    return validate(Training, {**validate(dict[str, Any], fields, where), **changes}, where)


def read_model(settings: Training) -> ForecasterConfig:
    if isinstance(settings.model, str):
        return ForecasterConfig(**validate(dict[str, Any], read_preset("models", settings.model), "model"))
    return ForecasterConfig(**read_preset("models", "tiny") | settings.model)


def model_for_rows(settings: Training, longest: int) -> dict[str, Any]:
    """The model's settings. Patches that such rows cannot reach would keep their random weights, and are left out."""
    wanted: dict[str, Any] = read_model(settings).settings()
    for name, limit in {"context_length": longest - longest // 8, "horizon_length": max(longest // 2, 1)}.items():
        if wanted[name] > limit:
            log.info("Rows have at most %d steps, so the model's %s is %d", longest, name, limit)
            wanted[name] = limit
    return wanted

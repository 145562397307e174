"""Watching a run: Accelerate's trackers, and scores on real series along the way."""

from collections.abc import Sequence
from typing import Any

from accelerate import Accelerator
from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

from tsfoundry.hub.errors import InputError, unknown_name
from tsfoundry.hub.progress import log

from ..evaluation.scoring import score_suite
from ..evaluation.suites import load_suite
from ..evaluation.summary import summarise
from .checkpoints import State
from .optimisers import schedule
from .settings import Training
from .sharding import whole_model


def check_trackers(trackers: Sequence[Any]) -> None:
    """Accelerate would pass over a tracker that is not installed without a word."""
    for name in (tracker for tracker in trackers if isinstance(tracker, str)):
        if name not in LOGGER_TYPE_TO_CLASS:
            raise unknown_name("tracker", name, LOGGER_TYPE_TO_CLASS)
        if name not in map(str, get_available_trackers()):
            raise InputError(f"The tracker {name} is not installed. Install it, or take it out of `trackers`.")


class Monitor:
    """Validation only reports: the model that is kept is always the last one."""

    def __init__(self, accelerator: Accelerator, settings: Training) -> None:
        self.accelerator, self.settings = accelerator, settings
        self.suite = load_suite(settings.validation, settings.validation_data) if settings.validation else None

    def start(self, state: State) -> None:
        self.accelerator.init_trackers("tsfoundry", {key: str(value) for key, value in state.plan.items()})

    def after_step(self, state: State) -> None:
        step, settings = len(state.losses), self.settings
        figures = {"loss": state.losses[-1], "learning_rate": learning_rate(step, settings)}
        if self.suite and (step % settings.validate_every == 0 or step == settings.steps):
            summary = summarise(score_suite({"forecaster": whole_model(state.model)}, self.suite))[0]
            scores = {"crps": summary.crps.value, "mase": summary.mase.value, "coverage_80": summary.coverage_80}
            figures |= {f"validation_{name}": value for name, value in scores.items()}
            state.validations.append({"step": step, **{key: figures[key] for key in figures if "validation" in key}})
            log.info(
                f"Step {step:,}: loss {figures['loss']:.3f}, relative CRPS {scores['crps']:.3f} on {self.suite.name}"
            )
        self.accelerator.log(figures, step)

    def finish(self) -> None:
        # `Accelerator.end_training` would also end the process group, which the caller may still need.
        for tracker in self.accelerator.trackers:
            tracker.finish()


def learning_rate(step: int, settings: Training) -> float:
    """Muon's, at a step counted from 1."""
    return settings.learning_rate * schedule(step - 1, settings.steps)

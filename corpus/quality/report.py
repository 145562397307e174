"""The one-page verdict on a generator."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import staged
from tsfoundry.hub.rendering import render

from ..generators.base import Generator, usable_reference
from ..generators.windowed import WindowedGenerator
from ..reading import read_series
from ..series import Batch, Panel
from . import plots
from .assessment import Assessment, assess, sample_like
from .scorecard import TooFewWindows, scorecard

WINDOWED_LENGTH = 2048
WINDOWED_VALUES = 500_000


def write_report(
    generator: Generator,
    reference: Any,
    out: str | Path,
    *,
    seed: int = 0,
    temperature: float = 1.0,
    scores: Literal["none", "quick", "full"] = "quick",
) -> Assessment:
    """Compare a sample with `reference`, which is anything that `read_series` takes, in a self-contained page.

    The generation scores take seconds when `quick`, and minutes when `full`: five repeats, on more of the data.
    """
    if Path(out).suffix.lower() not in (".html", ".htm") or Path(out).is_dir():
        raise InputError(f"A report is an HTML file, and {out} is not one. Give it a name such as report.html.")
    panel = usable_reference(read_series(reference))
    batch = _sample(generator, panel, seed, temperature)
    assessment = assess(batch, panel)
    try:
        card, unscored = None if scores == "none" else scorecard(batch, panel, effort=scores, seed=seed), None
    except TooFewWindows as error:
        card, unscored = None, str(error)
    page = render(
        "tsfoundry.corpus",
        "quality.html.jinja",
        generator=type(generator).__name__,
        reference=panel,
        shape=batch.target.shape,
        temperature=temperature,
        assessment=assessment,
        scorecard=card,
        unscored=unscored,
        series=plots.side_by_side(panel, batch),
        statistics=plots.statistics(assessment),
        correlations=plots.correlations(assessment) if len(batch.variate_names) > 1 else None,
        neighbours=plots.neighbours(assessment, seed),
        facts=generator.facts(),
        exhibits=generator.exhibits(),
    )
    with staged(out) as draft:
        draft.write_text(page, encoding="utf-8")
    return assessment


def _sample(generator: Generator, panel: Panel, seed: int, temperature: float) -> Batch:
    """A generator that goes window by window is slow on a few very long series, so it draws shorter ones."""
    if not isinstance(generator, WindowedGenerator) or generator.num_variates != len(panel[0].target):
        return sample_like(generator, panel, seed, temperature)
    length = min(int(np.median([series.target.shape[1] for series in panel])), WINDOWED_LENGTH)
    count = int(np.clip(WINDOWED_VALUES // (generator.num_variates * length), 8, 1024))
    return generator.sample(count, length, seed=seed, temperature=temperature)

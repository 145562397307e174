from pathlib import Path
from typing import Annotated

import typer

from tsfoundry.pretrain.launch import given

from .options import Reading, reading_options


@reading_options
def run(
    settings: Annotated[str, typer.Argument(metavar="PRESET_OR_YAML", help="quickstart, cpu, gpu, debug or a file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or that of a run to resume.")],
    reading: Reading,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE_OR_FOLDER", help="Real series to fit. By default, the bundled ones.")
    ] = None,
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="What to score on. By default, bundled.")] = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
) -> None:
    """Fit generators, build a corpus, pretrain a forecaster, score it and write a report."""
    from tsfoundry.hub.settings import presets
    from tsfoundry.pretrain.chain import run_chain
    from tsfoundry.pretrain.evaluation.summary import print_scores

    outcome = run_chain(settings, out, reading=reading, **given(reference=reference, suite=suite, seed=seed))
    print_scores(outcome.scores)
    print(f"\nForecaster: {out / 'forecaster'}\nReport:     {outcome.report}")
    if reference and outcome.scores.attrs["suite"] in presets("suites"):
        print("These scores are for other series than yours. To score on yours, see `tsfoundry compare --help`.")

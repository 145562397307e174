from pathlib import Path
from typing import Annotated

import typer

from .options import Reading, reading_options


@reading_options
def run(
    settings: Annotated[str, typer.Argument(metavar="PRESET_OR_YAML", help="quickstart, debug or a YAML file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or that of a run to resume.")],
    reading: Reading,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE_OR_FOLDER", help="Real series to fit. By default, the bundled ones.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
) -> None:
    """Fit generators, build a corpus, pretrain a forecaster, score it and write a report."""
    from tsfoundry.pretrain.chain import run_chain
    from tsfoundry.pretrain.evaluation.summary import print_scores

    changes = {key: value for key, value in {"reference": reference, "seed": seed}.items() if value is not None}
    outcome = run_chain(settings, out, reading=reading, **changes)
    print_scores(outcome.scores)
    print(f"\nForecaster: {out / 'forecaster'}\nReport:     {outcome.report}")

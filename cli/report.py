from pathlib import Path
from typing import Annotated, Literal

import typer

from .options import Reading, read, reading_options


@reading_options
def report(
    generator: Annotated[str, typer.Argument(help="A folder, a Hub id, or the name of a prior.")],
    file: Annotated[str, typer.Argument(help="The real series to compare with.")],
    reading: Reading,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")] = Path("report.html"),
    seed: Annotated[int, typer.Option(min=0)] = 0,
    temperature: Annotated[float, typer.Option(min=0)] = 1.0,
    scores: Annotated[
        Literal["none", "quick", "full"],
        typer.Option(help="DS, PS, Context-FID: seconds if quick, minutes if full."),
    ] = "quick",
) -> None:
    """Compare a generator's samples with real series, on one HTML page."""
    reference = read(file, reading)

    from tsfoundry.corpus import AutoGenerator, write_report

    assessment = write_report(
        AutoGenerator.from_pretrained(generator), reference, out, seed=seed, temperature=temperature, scores=scores
    )
    print(assessment.table.to_string(float_format="{:.3f}".format))
    print(f"Saved to {out}")

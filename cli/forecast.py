from pathlib import Path
from typing import Annotated

import typer

from tsfoundry.hub.files import require_new_file
from tsfoundry.pretrain import evaluate as script

from .options import Reading, read, reading_options


@reading_options
def forecast(
    model: Annotated[str, typer.Argument(help="A forecaster's folder or Hub id, or a Chronos model's.")],
    file: Annotated[str, typer.Argument(help="The series so far: a file, a folder of files or a Hub dataset.")],
    prediction_length: Annotated[int, typer.Option(min=1, help="Steps ahead.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="A row for each series, variate and step.")],
    reading: Reading,
    joint: script.Joint = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Forecast your own series, as nine quantiles of each step."""
    require_new_file(out, [".csv"], overwrite)
    panel = read(file, reading)

    from tsfoundry.pretrain import forecasting

    forecasting.write_forecast(forecasting.forecast(model, panel, prediction_length, joint=joint), out)
    print(f"Saved to {out}. The column 0.5 is the median, and 0.1 to 0.9 is the 80% interval.")

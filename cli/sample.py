from pathlib import Path
from typing import Annotated

import typer


def sample(
    generator: Annotated[str, typer.Argument(metavar="GENERATOR", help="A prior's name, a folder or a Hub id.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .tsv or .parquet file. Text may end in .gz.")],
    num_series: Annotated[int, typer.Option(min=1)] = 8,
    length: Annotated[int, typer.Option(min=1, help="Steps in a series.")] = 1024,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    temperature: Annotated[float, typer.Option(min=0, help="1 matches the reference; more is wider.")] = 1.0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Draw series from a generator into one file."""
    from tsfoundry.corpus.writing import check_destination, write_series

    check_destination(out, overwrite)

    from tsfoundry.corpus import AutoGenerator, Panel

    batch = AutoGenerator.from_pretrained(generator).sample(num_series, length, seed=seed, temperature=temperature)
    write_series(batch, out, overwrite=overwrite)
    print(Panel(out.name, list(batch)).summary())

from pathlib import Path
from typing import Annotated

import typer

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import staged

from .options import Reading, read, reading_options


@reading_options
def transfer(
    source: Annotated[str, typer.Argument(metavar="A", help="The real series to train on and to fit generators to.")],
    sibling: Annotated[str, typer.Argument(metavar="B", help="Related real series, to test on.")],
    reading: Reading,
    out: Annotated[Path | None, typer.Option(help="A new CSV file for every run's score.")] = None,
    generator: Annotated[
        list[str] | None, typer.Option(help="Can be repeated. By default regen, kernelsynth, cauker and lmcsynth.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="dlinear (the default), patchtst or itransformer. Can be repeated.")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1)] = 3,
    context_length: Annotated[int, typer.Option(min=1)] = 96,
    prediction_length: Annotated[int, typer.Option(min=1)] = 96,
    train_length: Annotated[int | None, typer.Option(min=1, help="Keep only this many steps of A.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="By default, until more stop helping real A.")] = None,
) -> None:
    """Train forecasters on real A and on synthetic data made from it, and test them on B."""
    if out and out.exists():
        raise InputError(f"{out} exists. Choose a new file for --out.")
    panels = read(source, reading), read(sibling, reading)

    from tsfoundry.pretrain import Transfer

    table = Transfer(
        *panels,
        **{name: value for name, value in (("generators", generator), ("models", model)) if value},
        seeds=seeds,
        context_length=context_length,
        prediction_length=prediction_length,
        train_length=train_length,
        steps=steps,
    ).run()
    means = table.groupby(["model", "data"])[["mse", "relative_mse"]].mean().sort_values(["model", "mse"])
    print(means.to_string(float_format="{:.3f}".format, na_rep=""))
    if out:
        with staged(out) as draft:
            table.to_csv(draft, index=False)

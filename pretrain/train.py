"""`accelerate launch pretrain/train.py PRESET_OR_YAML --out DIR`: pretraining on one rank or many."""

from pathlib import Path
from typing import Annotated

import typer

from tsfoundry.hub.progress import log
from tsfoundry.pretrain.launch import leave_together, run_script


def main(
    settings: Annotated[str, typer.Argument(metavar="PRESET_OR_YAML", help="quickstart, debug or a YAML file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the forecaster and its checkpoint go.")],
    corpus: Annotated[str | None, typer.Option(help="Train on this built corpus: a folder, URL or Hub id.")] = None,
    recipe: Annotated[str | None, typer.Option(help="Or stream this recipe or generator.")] = None,
    steps: Annotated[int | None, typer.Option(min=1)] = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
) -> None:
    """Pretrain a forecaster. Run it again to resume."""
    from tsfoundry.pretrain.training.loop import train_forecaster

    changes = {"corpus": corpus, "recipe": recipe, "steps": steps, "seed": seed}
    train_forecaster(settings, out, **{key: value for key, value in changes.items() if value is not None})
    log.info("The forecaster is in %s", out / "forecaster")
    leave_together()


if __name__ == "__main__":
    run_script(main)

"""`accelerate launch pretrain/train.py PRESET_OR_YAML --out DIR`: pretraining on one rank or many."""

from pathlib import Path
from typing import Annotated

import typer

from tsfoundry.hub.program import Plugins, import_plugins
from tsfoundry.hub.progress import log
from tsfoundry.pretrain.launch import given, leave_together, run_script


def main(
    settings: Annotated[str, typer.Argument(metavar="PRESET_OR_YAML", help="quickstart, cpu, gpu, debug or a file.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the forecaster and its checkpoint go.")],
    corpus: Annotated[str | None, typer.Option(help="Train on this built corpus: a folder, URL or Hub id.")] = None,
    recipe: Annotated[str | None, typer.Option(help="Or stream this recipe or generator.")] = None,
    model: Annotated[str | None, typer.Option(help="tiny, small, base, large, patchtst or a YAML file.")] = None,
    init_from: Annotated[str | None, typer.Option(help="Or continue from this forecaster.")] = None,
    validation: Annotated[str | None, typer.Option(metavar="SUITE", help="Score on this along the way.")] = None,
    tracker: Annotated[list[str] | None, typer.Option(help="Such as tensorboard. Can be repeated.")] = None,
    compiled: Annotated[bool | None, typer.Option("--compile/--no-compile", help="Use torch.compile.")] = None,
    steps: Annotated[int | None, typer.Option(min=1)] = None,
    seed: Annotated[int | None, typer.Option(min=0)] = None,
    plugin: Plugins = None,
) -> None:
    """Pretrain a forecaster. Run it again to resume."""
    from tsfoundry.pretrain.training.loop import train_forecaster

    import_plugins(plugin)
    changes = given(corpus=corpus, recipe=recipe, model=model, init_from=init_from, steps=steps, seed=seed)
    train_forecaster(settings, out, **changes, **given(validation=validation, trackers=tracker, compile=compiled))
    log.info("The forecaster is in %s", out / "forecaster")
    leave_together()


if __name__ == "__main__":
    run_script(main)

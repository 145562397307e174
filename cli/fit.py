import inspect
import shutil
from pathlib import Path
from typing import Annotated

import typer

from tsfoundry.hub.errors import InputError

from .options import Reading, read, reading_options

CHECKPOINTS = ".tsfoundry-checkpoints"


@reading_options
def fit(
    generator: Annotated[str, typer.Argument(help="A generator that learns from data: regen, uniflow or timegan.")],
    file: Annotated[str, typer.Argument(help="The reference: a file, a folder of files or a Hub dataset.")],
    out: Annotated[Path, typer.Option(help="A folder for the fitted generator.")],
    reading: Reading,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    setting: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=YAML", help="A setting, such as 'window=64'. Can be repeated."),
    ] = None,
) -> None:
    """Fit a generator to real series. An interrupted uniflow or timegan fit resumes when it is run again."""
    settings = _settings(setting or [])
    reference = read(file, reading)

    from tsfoundry.corpus.generators.base import FittedGenerator
    from tsfoundry.corpus.generators.registry import generator_class

    kind = generator_class(generator)
    if not issubclass(kind, FittedGenerator):
        raise InputError(f"{generator} is a prior and has nothing to fit. Use it by name in sample or build.")
    kind.check_destination(out)
    checkpoints = out / CHECKPOINTS
    if "checkpoints" in inspect.signature(kind.learn).parameters:
        settings.setdefault("checkpoints", checkpoints)
    fitted = kind.fit(reference, seed=seed, **settings)
    fitted.save_pretrained(out)
    shutil.rmtree(checkpoints, ignore_errors=True)
    for name, value in fitted.facts().items():
        print(f"{name}: {value}")
    print(f"Saved to {out}")


def _settings(pairs: list[str]) -> dict[str, object]:
    import yaml

    settings = {}
    for key, equals, value in (pair.partition("=") for pair in pairs):
        if not equals or key in ("seed", "reference", "rng"):
            raise InputError(f"--set takes a generator's setting as KEY=VALUE, not {key + equals + value!r}.")
        try:
            settings[key] = yaml.safe_load(value)
        except yaml.YAMLError:
            raise InputError(f"--set {key}: {value!r} is not a number, a word or a [list].") from None
    return settings

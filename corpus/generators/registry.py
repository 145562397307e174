"""Generators by name, and one loader for them all."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tsfoundry.hub.config import read_config
from tsfoundry.hub.download import model_folder
from tsfoundry.hub.errors import InputError, unknown_name

from .base import FittedGenerator, Generator

# Each class is imported when it is asked for. Its config's `model_type` is "tsfoundry_" and its name here.
GENERATORS: dict[str, str | type[Generator]] = {
    "regen": "tsfoundry.corpus.generators.regen.model:ReGeN",
    "uniflow": "tsfoundry.corpus.generators.uniflow.model:UniFlow",
    "timegan": "tsfoundry.corpus.generators.timegan:TimeGAN",
    "kernelsynth": "tsfoundry.corpus.generators.kernelsynth:KernelSynth",
    "cauker": "tsfoundry.corpus.generators.cauker:CauKer",
    "lmcsynth": "tsfoundry.corpus.generators.lmcsynth:LMCSynth",
    "structural": "tsfoundry.corpus.generators.structural.model:Structural",
}


def register_generator(generator: type[Generator]) -> type[Generator]:
    """A class decorator that makes a generator known to recipes and to `AutoGenerator`."""
    GENERATORS[generator.config_class.model_type.removeprefix("tsfoundry_")] = generator
    return generator


def generator_class(name: str) -> type[Generator]:
    if name not in GENERATORS:
        raise unknown_name("generator", name, GENERATORS)
    entry = GENERATORS[name]
    return resolve_name(entry) if isinstance(entry, str) else entry


class AutoGenerator:
    @staticmethod
    def from_pretrained(name: str | Path, *, device_map: Any = None, **options: Any) -> Generator:
        """Load any generator from a folder or a Hub id. A prior's name, where no model has it, gives its defaults."""
        if not Path(name, "config.json").exists() and str(name) in GENERATORS:
            if issubclass(kind := generator_class(str(name)), FittedGenerator):
                raise InputError(f"{name} has to be fitted first: tsfoundry fit {name} FILE --out DIR")
            return kind(kind.config_class(**options))  # priors run on the CPU, whatever the device
        if str(name).isidentifier() and not Path(name).exists():
            raise InputError(f"{name}: no such folder, and not one of the generators: {', '.join(GENERATORS)}.")
        folder = model_folder(name, **options)
        found = str(read_config(folder / "config.json").get("model_type")).removeprefix("tsfoundry_")
        if found not in GENERATORS:
            raise InputError(f"{name} holds a {found!r} model, which is not one of: {', '.join(GENERATORS)}.")
        return generator_class(found).from_pretrained(folder, device_map=device_map)

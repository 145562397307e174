"""Reading a run's references, and fitting a generator to each once."""

from pathlib import Path
from typing import Any

from pydantic import Field

from tsfoundry.corpus.generators.base import FittedGenerator
from tsfoundry.corpus.generators.registry import generator_class
from tsfoundry.corpus.reading import data_files, read_series
from tsfoundry.corpus.series import Panel
from tsfoundry.corpus.sources import varies
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import read_json, require_empty, staged
from tsfoundry.hub.progress import log
from tsfoundry.hub.settings import Settings, settings_hash, validate

from .bundled import REFERENCES

FORMAT_VERSION = 1
RUN_RECORD = "run.json"  # marks the folder of a whole chain


class _Record(Settings):
    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
    fits: dict[str, str] = Field(default_factory=dict)  # by name, a hash of the data and settings


def fitted_class(name: str) -> type[FittedGenerator]:
    if not issubclass(kind := generator_class(name), FittedGenerator):
        raise InputError(f"{name} is a prior, and cannot be fitted. Add it to the training recipe.")
    return kind


def fit_references(
    references: dict[str, Panel], generator: str, settings: dict[str, Any], seed: int, out: Path
) -> dict[str, FittedGenerator]:
    """One generator for each reference, kept in `out`/generators/NAME. Those that are there already are loaded."""
    kind, generators = fitted_class(generator), {}
    keys = {name: _fit_key(panel, [generator, settings, seed]) for name, panel in references.items()}
    fitted = _finished_fits(out, keys)
    for name, panel in references.items():
        folder = out / "generators" / name
        done = name in fitted and folder.exists()
        log.info("%s %s: %s", "Already fitted" if done else "Fitting", kind.__name__, panel.summary())
        if not done:
            model = kind.fit(panel, seed=seed, **settings)
            fitted[name] = keys[name]
            with staged(out / RUN_RECORD) as draft:
                draft.write_text(_Record(fits=fitted).model_dump_json(indent=1) + "\n")
            model.save_pretrained(folder)
        generators[name] = kind.from_pretrained(folder)  # so that a resumed run samples just as an unbroken one
    return generators


def read_references(source: Path | None, reading: dict[str, Any] | None) -> dict[str, Panel]:
    """Each file of a folder by name, or one file, or the bundled references."""
    panels: dict[str, Panel] = {}
    for file in data_files(source or REFERENCES):
        panel = read_series(file, **reading or {})
        if not any(series.target.shape[1] > 1 and varies(series.target) for series in panel):
            raise InputError(f"{panel.name}: no series ever changes, so there is nothing to learn from.")
        if panels.setdefault(panel.name, panel) is not panel:
            raise InputError(f"{source} has two references named {panel.name!r}. Rename one.")
    if not panels:
        raise InputError(f"{source} holds no data file.")
    return panels


def _fit_key(panel: Panel, asked: list[Any]) -> str:
    return settings_hash([asked, panel.digest(), panel[0].variate_names])


def _finished_fits(out: Path, keys: dict[str, str]) -> dict[str, str]:
    """The fits that an earlier call of this same run left in `out`."""
    if not (out / RUN_RECORD).is_file():
        require_empty(out, "a run")
        return {}
    fits = validate(_Record, read_json(out / RUN_RECORD), str(out / RUN_RECORD)).fits
    if fits.keys() - keys.keys() or ((out / "corpus").exists() and fits.keys() != keys.keys()):
        raise InputError(f"{out} holds a run on {', '.join(fits)}, not {', '.join(keys)}. Choose a new folder.")
    if changed := [name for name in fits if fits[name] != keys[name]]:
        raise InputError(f"{out} holds a fit of {changed[0]} with other data, settings or seed. Choose a new folder.")
    return dict(fits)

"""What can be compared, and how each becomes a corpus."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tsfoundry.corpus.generators.base import FittedGenerator
from tsfoundry.corpus.generators.registry import GENERATORS, generator_class
from tsfoundry.corpus.manifest import MANIFEST, Corpus, open_corpus
from tsfoundry.corpus.recipe import Recipe
from tsfoundry.corpus.series import Panel
from tsfoundry.corpus.store import Store
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.settings import presets, settings_hash

from ..chain import Chain
from ..references import fit_references

REAL_SERIES = "real"

Maker = Callable[[], Recipe]


def named(entries: Sequence[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Entries by name. A name is also that of the entry's folder."""
    listed = [entries] if isinstance(entries, str | Path) else entries
    pairs = list(listed.items()) if isinstance(listed, Mapping) else list(map(_with_name, listed))
    for place, (name, _) in enumerate(pairs):
        if not isinstance(name, str) or Path(name).name != name or name[:1] in ("", "."):
            raise InputError(f"{name!r} cannot name a corpus, since it cannot name a folder.")
        if any(name.casefold() == other.casefold() for other, _ in pairs[:place]):
            raise InputError(f"Two corpora are named {name!r}. Give one as NAME=CORPUS.")
    if not pairs:
        raise InputError("There is nothing to compare.")
    return dict(pairs)


def _with_name(entry: Any) -> tuple[str, Any]:
    if not isinstance(entry, str | Path):
        return type(entry).__name__.lower(), entry
    name, equals, rest = str(entry).partition("=")
    if equals and "/" not in name and not Path(entry).exists():
        return name, rest
    return Path(entry).resolve().name.removesuffix(".yaml").removesuffix(".yml"), entry


def resolve(entry: Any, references: dict[str, Panel], fits: Path) -> Maker | Recipe | Corpus:
    """An entry, checked. One that is made from the references is left to a function, since fits take time."""
    name = entry if isinstance(entry, str) else None
    if name in (REAL_SERIES, *GENERATORS, *presets("runs"), *presets("recipes")):
        if any(Path(entry, mark).is_file() for mark in ("config.json", MANIFEST)):
            raise InputError(f"{name} is a built-in name and a folder here. Give ./{name}, or rename the folder.")
    elif isinstance(entry, str | Path) and Store(entry).exists(MANIFEST):
        return open_corpus(entry)
    if name == REAL_SERIES:
        return lambda: Recipe.of({"sources": [{"series": panel} for panel in references.values()]})
    if name in presets("runs"):
        chain = Chain.of(entry)
        return lambda: chain.mix(_fit(references, chain.generator, chain.fit, fits))
    if name in GENERATORS and issubclass(generator_class(entry), FittedGenerator):
        return lambda: Recipe.of(
            {"sources": [{"generator": each} for each in _fit(references, entry, {}, fits).values()]}
        )
    return entry if isinstance(entry, Corpus) else Recipe.of(entry)


def _fit(
    references: dict[str, Panel], generator: str, settings: dict[str, Any], fits: Path
) -> dict[str, FittedGenerator]:
    """Entries that want the same fits share them."""
    variant = "-" + settings_hash(settings)[:8] if settings else ""
    return fit_references(references, generator, settings, 0, fits / f"{generator}{variant}")


def levelled(recipe: Recipe, length: int) -> Recipe:
    """The recipe with one length and one variate in every row, so that only the series differ between corpora."""
    sources = [source.model_copy(update={"length": None}) for source in recipe.sources]
    return Recipe.of(recipe, sources=sources, length=length, layout="univariate")

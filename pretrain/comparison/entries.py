"""What can be compared, and how each becomes a corpus."""

import hashlib
import json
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
from tsfoundry.hub.settings import presets

from ..chain import Chain
from ..references import fit_references

REAL = "real"

Maker = Callable[[], Recipe | Corpus]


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


def maker(entry: Any, references: dict[str, Panel], fits: Path) -> Maker:
    """Check an entry now, and leave its fits, if it has any, to the function that is returned."""
    name = entry if isinstance(entry, str) else None
    if name == REAL:
        made: Recipe | Corpus = Recipe.of({"sources": [{"series": panel} for panel in references.values()]})
    elif name in presets("runs"):
        chain = Chain.of(entry)
        return lambda: chain.mix(_fit(references, chain.generator, chain.fit, fits))
    elif name in GENERATORS and issubclass(generator_class(entry), FittedGenerator):
        return lambda: Recipe.of(
            {"sources": [{"generator": each} for each in _fit(references, entry, {}, fits).values()]}
        )
    elif isinstance(entry, Corpus):
        made = entry
    elif isinstance(entry, str | Path) and name not in (*GENERATORS, *presets("recipes")) and _is_built(entry):
        made = open_corpus(entry)
    else:
        made = Recipe.of(entry)
    return lambda: made


def _is_built(location: str | Path) -> bool:
    return bool(Store(location).exists(MANIFEST))


def _fit(
    references: dict[str, Panel], generator: str, settings: dict[str, Any], fits: Path
) -> dict[str, FittedGenerator]:
    """Entries that want the same fits share them."""
    variant = "-" + hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8] if settings else ""
    return fit_references(references, generator, settings, 0, fits / f"{generator}{variant}")


def levelled(recipe: Recipe, length: int) -> Recipe:
    """The recipe with one length and one variate in every row, so that only the series differ between corpora."""
    sources = [source.model_copy(update={"length": None}) for source in recipe.sources]
    return Recipe.of(recipe, sources=sources, length=length, layout="univariate")

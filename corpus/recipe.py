"""Recipes: which sources a corpus mixes, in what shares and shapes, and how their series are augmented."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

from pydantic import AfterValidator, BeforeValidator, Field, InstanceOf, PositiveFloat, PositiveInt, model_validator

from tsfoundry.hub.download import is_hub_id
from tsfoundry.hub.errors import InputError, unknown_name
from tsfoundry.hub.provenance import Provenance
from tsfoundry.hub.settings import Settings, presets, read_preset, validate

from .augment import Augmentations, ordered, pair
from .generators.base import FittedGenerator, Generator
from .generators.registry import GENERATORS, AutoGenerator, generator_class
from .reading import read_series
from .series import Panel

_HUB_SETTINGS = {"revision", "subfolder"}

Lengths = Annotated[tuple[PositiveInt, PositiveInt], BeforeValidator(pair), AfterValidator(ordered)]
_Temperature = Annotated[float, Field(ge=0)]
Temperatures = Annotated[tuple[_Temperature, _Temperature], BeforeValidator(pair), AfterValidator(ordered)]
Layout = Literal["univariate", "multivariate"]


class Source(Settings):
    """A `generator` (a prior's name, a folder, a Hub id or the object), or real `series` as `read_series` takes them.

    `settings` go to a prior's config, to `from_pretrained` or to `read_series`. `length` and `augmentations`
    replace the recipe's. A length or a temperature is one number or a range.
    """

    generator: str | Path | InstanceOf[Generator] | None = None
    series: Any = None
    settings: dict[str, Any] = Field(default_factory=dict)
    name: str | None = None
    weight: PositiveFloat = 1.0
    length: Lengths | None = None
    temperature: Temperatures = (1.0, 1.0)
    augmentations: Augmentations | None = None

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.generator is None) == (self.series is None):
            raise ValueError("give either `generator` or `series`")
        if self.series is not None and self.temperature != (1, 1):
            raise ValueError("real series have no temperature")
        return self

    def load(self) -> Generator | Panel:
        if self.generator is None:
            return read_series(self.series, **self.settings)
        if isinstance(self.generator, Generator):
            if self.settings:
                raise InputError(f"The {type(self.generator).__name__} is made already, so it takes no `settings`.")
            return self.generator
        if self.generator in GENERATORS:
            if not issubclass(kind := generator_class(str(self.generator)), FittedGenerator):
                return kind(kind.config_class(**self.settings))
            if not Path(self.generator).is_dir():
                raise InputError(f"{self.generator} must be fitted first. Run `tsfoundry fit`, and give its folder.")
        elif not Path(self.generator).expanduser().exists() and not is_hub_id(self.generator):
            raise unknown_name("prior, folder or Hub id", str(self.generator), GENERATORS)
        for key in self.settings.keys() - _HUB_SETTINGS:
            raise unknown_name("setting of a saved generator", key, _HUB_SETTINGS)
        return AutoGenerator.from_pretrained(self.generator, **self.settings)


class Recipe(Settings):
    """`weight`s count rows. The univariate layout gives each variate a row; the multivariate one splits a series
    that has more than `max_variates`."""

    sources: Annotated[list[Source], Field(min_length=1)]
    length: Lengths = (1024, 1024)
    layout: Layout = "univariate"
    max_variates: PositiveInt | None = None
    augmentations: Augmentations = Augmentations()
    values_per_block: Annotated[int, Field(ge=1, le=2**26)] | None = None

    @classmethod
    def of(cls, what: "RecipeLike", **changes: Any) -> "Recipe":
        """A recipe from itself, a mapping, a preset's name, a YAML file, or a generator however it is named.

        A lone generator keeps its variates together. `changes` that are not None replace fields of the recipe.
        """
        fields, where = _fields(what)
        if isinstance(fields, Mapping):
            fields = {**fields, **{key: value for key, value in changes.items() if value is not None}}
        return validate(cls, fields, where)

    def provenance(self) -> Provenance:
        """The real data behind the sources, which this loads."""
        return Provenance.merge(provenance_of(source.load()) for source in self.sources)


RecipeLike = Recipe | Generator | Mapping[str, Any] | str | Path


def provenance_of(origin: Generator | Panel) -> Provenance:
    if isinstance(origin, Generator):
        return origin.provenance
    return Provenance.of(origin.name, (series.target for series in origin))


def _fields(what: RecipeLike) -> tuple[Any, str]:
    if isinstance(what, Recipe | Mapping):
        return dict(what), "recipe"
    if isinstance(what, Generator):
        layout = "univariate" if what.num_variates == 1 else "multivariate"
        return {"sources": [Source(generator=what)], "layout": layout}, "recipe"
    if not isinstance(what, str | Path):
        raise InputError(f"Expected a recipe or a generator, not a {type(what).__name__}.")
    path = Path(what).expanduser()
    if str(what) in presets("recipes"):
        return read_preset("recipes", what), str(what)
    if what not in GENERATORS and path.is_file():
        return _beside(read_preset("recipes", path), path.parent), str(what)
    if what in GENERATORS or path.is_dir() or (is_hub_id(what) and path.suffix not in (".yaml", ".yml")):
        return _fields(cast("Generator", Source(generator=what).load()))
    raise unknown_name("recipe, generator, file or folder", str(what), [*presets("recipes"), *GENERATORS])


def _beside(fields: Any, folder: Path) -> Any:
    """A YAML file's relative paths start from its own folder, wherever they name something there."""
    sources = fields.get("sources") if isinstance(fields, dict) else None
    for source in sources if isinstance(sources, list) else []:
        for key in ("generator", "series") if isinstance(source, dict) else ():
            name = source.get(key)
            if isinstance(name, str) and name not in GENERATORS and (folder / name).exists():
                source[key] = folder / name
    return fields

"""What every generator shares: seeding, checks, provenance and the card."""

import inspect
import math
from collections import Counter
from dataclasses import replace
from typing import Any, Self

import numpy as np
import torch

from tsfoundry.hub.cards import Card
from tsfoundry.hub.errors import InputError, require_positive, require_seed
from tsfoundry.hub.model import HubModel
from tsfoundry.hub.plotting import SYNTHETIC, grid
from tsfoundry.hub.progress import log
from tsfoundry.hub.provenance import Provenance
from tsfoundry.hub.randomness import seeded

from ..reading import read_series
from ..series import Batch, Panel

MAX_SAMPLE_VALUES = 2**31  # 8 GB in one array


def random_generator(seed: int) -> np.random.Generator:
    require_seed(seed)
    return np.random.Generator(np.random.SFC64(seed))


def check_temperature(*temperatures: float) -> None:
    for temperature in temperatures:
        if not 0 <= temperature < math.inf:
            raise InputError(f"temperature must be 0 or more, not {temperature}.")


class Generator(HubModel):
    """A subclass sets `config_class` and writes `draw`. The first line of its docstring goes on the card."""

    @property
    def num_variates(self) -> int:
        return int(getattr(self.config, "num_variates", 1))

    def draw(self, num_series: int, length: int, rng: np.random.Generator, temperature: float) -> Batch:
        """Sample with checked arguments, taking all randomness from `rng`."""
        raise NotImplementedError

    def sample(self, num_series: int = 1, length: int = 1024, *, seed: int = 0, temperature: float = 1.0) -> Batch:
        """Draw new series. A temperature of 1 matches the reference or the prior; a higher one is wider."""
        check_temperature(temperature)
        return self.draw(num_series, length, self.checked_rng(num_series, length, seed), temperature)

    def checked_rng(self, num_series: int, length: int, seed: int) -> np.random.Generator:
        require_positive(num_series=num_series, length=length)
        if (values := int(num_series) * self.num_variates * int(length)) > MAX_SAMPLE_VALUES:
            raise InputError(f"{values:,} values are too many for one sample ({MAX_SAMPLE_VALUES:,}). Build a corpus.")
        return random_generator(seed)

    def facts(self) -> dict[str, object]:
        """The rows of the card's table."""
        return dict(self.config.settings())

    def exhibits(self) -> dict[str, Any]:
        """Figures and data frames, by title, that show the generator's insides in its report."""
        return {}

    def card(self) -> Card:
        with grid(2, 2) as (picture, axes):
            for axis, series in zip(axes.flat, self.sample(4, 336), strict=True):
                axis.plot(series.target[0], color=SYNTHETIC)
        return Card(
            title=f"{type(self).__name__} time-series generator",
            summary=(inspect.getdoc(self) or "").partition("\n")[0],
            snippet="from tsfoundry.corpus import AutoGenerator\n\n"
            "generator = AutoGenerator.from_pretrained(MODEL)\n"
            "batch = generator.sample(num_series=8, length=512, seed=0)  # batch.target: (series, variate, time)",
            tags=["synthetic-data"],
            facts=self.facts(),
            picture=picture,
        )


class FittedGenerator(Generator):
    """A generator that learns from a reference. A subclass also writes `learn`."""

    @classmethod
    def learn(cls, reference: Panel, rng: np.random.Generator, **settings: Any) -> Self:
        """Fit to series of one frequency and one set of variates, none of them empty."""
        raise NotImplementedError

    @classmethod
    def configure(cls, settings: dict[str, Any]) -> Any:
        """A config from a user's settings, which may not name the fields that it lists as `FITTED`."""
        for name in settings.keys() & getattr(cls.config_class, "FITTED", ()):
            raise InputError(f"{name} is found by the fit and cannot be set. Reading options go to read_series.")
        return cls.config_class(**settings)

    @classmethod
    def fit(cls, reference: Any, *, seed: int = 0, **settings: Any) -> Self:
        """Fit to whatever `read_series` takes. `settings` are fields of the generator's config."""
        panel = usable_reference(read_series(reference))
        rng = random_generator(seed)
        with seeded(seed), torch.autocast("cpu", enabled=False):
            generator = cls.learn(panel, rng, **settings)
        generator.provenance = Provenance.of(panel.name, (series.target for series in panel))
        generator.train(False)
        return generator


def usable_reference(panel: Panel) -> Panel:
    """`panel` without its empty series. It must have one frequency and one set of variates."""
    first = panel[0]
    for series in panel:
        for what in ("freq", "variate_names"):
            if getattr(series, what) != getattr(first, what):
                raise InputError(
                    f"{panel.name}: series {series.item_id!r} has {what} {getattr(series, what)} and series "
                    f"{first.item_id!r} has {getattr(first, what)}. Fit a generator to each kind."
                )
    kept = [series for series in panel if np.isfinite(series.target).any()]
    if not kept:
        raise InputError(f"{panel.name}: every value is missing.")
    skipped = Counter({"series with no values": len(panel) - len(kept)})
    for reason, count in (+skipped).items():
        log.warning("%s: skipped %d %s", panel.name, count, reason)
    return replace(panel, series=kept, left_out=Counter(panel.left_out) + skipped)

"""A recipe as an endless sequence of blocks of rows, each a function of the recipe, the seed and its index."""

import math
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from tsfoundry.hub.errors import require_seed
from tsfoundry.hub.provenance import Provenance

from .augment import EDITS, mixup
from .generators.base import FittedGenerator
from .recipe import Layout, Recipe, provenance_of
from .sources import LoadedSource, Row, varies

VALUES_PER_BLOCK = 2**21
MAX_VALUES_PER_BLOCK = 2**24  # which fitted generators may raise it to, for wider batches
MAX_ROWS_PER_BLOCK = 2**13
_GOLDEN = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio


class Block(NamedTuple):
    table: pa.Table
    num_values: int
    sources: Counter[str]  # rows of each
    redrawn: Counter[str]  # by reason


class Mixture:
    """A recipe with its sources loaded. It pickles, and `block` gives the same rows wherever it is called."""

    layout: Layout
    max_variates: int | None
    seed: int
    sources: list[LoadedSource]
    shares: NDArray[np.float64]
    values_per_row: float  # on average
    rows_per_block: int

    def __init__(self, recipe: Recipe, seed: int = 0) -> None:
        require_seed(seed)
        self.layout, self.max_variates, self.seed = recipe.layout, recipe.max_variates, int(seed)
        self.sources = [LoadedSource(source, recipe) for source in recipe.sources]
        taken: set[str] = set()
        for source in self.sources:
            names = (source.name, *(f"{source.name}-{number}" for number in range(2, len(taken) + 2)))
            source.name = next(name for name in names if name not in taken)
            taken.add(source.name)

        weights = np.array([source.weight for source in self.sources])
        self.shares = weights / weights.sum()
        self.values_per_row = float(self.shares @ [each.variates * np.mean(each.length) for each in self.sources])
        wanted = [
            source.rows_per_draw / share * self.values_per_row
            for source, share in zip(self.sources, self.shares, strict=True)
            if isinstance(source.origin, FittedGenerator)
        ]
        values = recipe.values_per_block or min(max([VALUES_PER_BLOCK, *wanted]), MAX_VALUES_PER_BLOCK)
        self.rows_per_block = min(math.ceil(values / self.values_per_row), MAX_ROWS_PER_BLOCK)

    @property
    def provenance(self) -> Provenance:
        return Provenance.merge(provenance_of(source.origin) for source in self.sources)

    @property
    def schema(self) -> pa.Schema:
        values = pa.list_(pa.float32())
        target = values if self.layout == "univariate" else pa.list_(values)
        text = pa.string()
        return pa.schema({"item_id": text, "start": pa.timestamp("s"), "freq": text, "target": target, "source": text})

    @property
    def _fitted(self) -> list[FittedGenerator]:
        return [source.origin for source in self.sources if isinstance(source.origin, FittedGenerator)]

    @property
    def device(self) -> str:
        """The kind of device that the fitted generators are on. Priors always run on the CPU."""
        return next((each.device.type for each in self._fitted if each.device.type != "cpu"), "cpu")

    def to(self, device: torch.device) -> None:
        for generator in self._fitted:
            torch.nn.Module.to(generator, device)

    def describe(self) -> dict[str, Any]:
        """All that decides the rows, but for the seed. It holds no path."""
        with _one_thread():
            sources = [source.describe() for source in self.sources]
        return {
            "layout": self.layout,
            "max_variates": self.max_variates,
            "sources": sources,
            "rows_per_block": self.rows_per_block,
        }

    def block(self, index: int, num_series: int | None = None) -> Block:
        """Block `index`, cut where the corpus reaches `num_series` rows."""
        # Once it has freed this much at a stroke, glibc reuses a block's memory instead of faulting in new pages.
        np.empty(31 * 2**20, np.uint8)
        first = index * self.rows_per_block
        rng = np.random.Generator(np.random.SFC64(np.random.SeedSequence(self.seed, spawn_key=[index])))
        owners = self._owners(first)
        with _one_thread():
            counts = np.bincount(owners, minlength=len(self.sources)).tolist()
            supplies = [
                iter(each.rows(count, rng) if count else ()) for each, count in zip(self.sources, counts, strict=True)
            ]
            rows = [next(supplies[owner]) for owner in owners.tolist()]
            self._augment(rows, owners, rng)
        rows = rows[: None if num_series is None else num_series - first]

        values = np.concatenate([row.target for row in rows], axis=None)
        variates, lengths = np.fromiter(chain.from_iterable(row.target.shape for row in rows), int).reshape(-1, 2).T
        target = pa.ListArray.from_arrays(_offsets(lengths.repeat(variates)), values)
        names = [source.name for source in self.sources]
        columns = [
            pa.array(np.arange(first, first + len(rows))).cast(pa.string()),
            pa.array(np.array([row.start for row in rows], np.int64), pa.timestamp("s")),
            pa.array([row.freq for row in rows], pa.string()),
            target if self.layout == "univariate" else pa.ListArray.from_arrays(_offsets(variates), target),
            pa.array(names).take(owners[: len(rows)]),
        ]
        sources = Counter(dict(zip(names, np.bincount(owners[: len(rows)]).tolist(), strict=False)))
        redrawn = Counter(chain.from_iterable(row.redrawn for row in rows))
        return Block(pa.table(columns, schema=self.schema), len(values), sources, redrawn)

    def _owners(self, first: int) -> NDArray[np.int64]:
        """Each row's source. The golden-ratio sequence keeps any run of rows within a few of the weights."""
        points = np.arange(first, first + self.rows_per_block, dtype=np.uint64) * np.uint64(_GOLDEN) / 2.0**64
        return np.digitize(points, np.cumsum(self.shares)[:-1])

    def _augment(self, rows: list[Row], owners: NDArray[np.int64], rng: np.random.Generator) -> None:
        """Edit rows in place. An edit that would leave nothing to learn from is not made."""

        def chosen(name: str) -> list[int]:
            odds = np.array([getattr(source.augmentations, name) for source in self.sources])
            return list(np.flatnonzero(rng.random(len(rows)) < odds[owners]))

        if mixed := chosen("mixup"):
            pool = sorted((row.target for row in rows), key=lambda target: target.shape[1])
            lengths = np.array([target.shape[1] for target in pool])
            for row in (rows[index] for index in mixed):
                partners = rng.integers(lengths.searchsorted(row.target.shape[1]), len(pool), rng.integers(1, 3))
                if varies(target := mixup(row.target, [pool[partner] for partner in partners], rng)):
                    row.target = target
                    row.forget_calendar()
        for name, edit in EDITS.items():
            for row in (rows[index] for index in chosen(name)):
                if varies(target := edit(row.target, rng)):
                    row.target = target


def _offsets(sizes: NDArray[np.int64]) -> pa.Array:
    return pa.array(np.concatenate([[0], np.cumsum(sizes)]), pa.int32())


_thread_pools = cache(ThreadpoolController)
# Thread counts belong to the process, so its threads take turns. A fork must not copy a turn that is half over.
_turn = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums round differently when split over threads, which would tie a corpus to a machine's core count."""
    with _turn, _thread_pools().limit(limits=1, user_api="blas"):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)

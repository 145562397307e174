"""Rows to train on. Each is a function of the seed, the step and its place in the global batch.

Ranks, loader workers and restarts therefore need no shared state, and change nothing.
"""

from bisect import bisect_right
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tsfoundry.corpus.manifest import MANIFEST, Corpus, open_corpus
from tsfoundry.corpus.mixture import Mixture
from tsfoundry.corpus.recipe import Recipe
from tsfoundry.corpus.store import Store
from tsfoundry.hub.download import download, is_hub_id, list_files
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.files import staged
from tsfoundry.hub.provenance import Provenance
from tsfoundry.hub.settings import settings_hash

from .settings import Training


class Rows(Protocol):
    provenance: Provenance
    digest: str
    recipe: dict[str, Any]

    def row(self, step: int, place: int) -> NDArray[np.float32]:
        """float32 (variate, time), NaN where missing."""


def open_rows(settings: Training, cache: Path) -> Rows:
    if settings.recipe is not None:
        return StreamedRows(Recipe.of(settings.recipe), settings)
    if settings.corpus is None:
        raise InputError("There is nothing to train on. Give a built `corpus`, or a `recipe` to stream.")
    name = str(settings.corpus)
    if is_hub_id(name):
        if MANIFEST not in (files := list_files(name, "dataset")):
            raise InputError(f"{name} was not built by tsfoundry. To train on it, name it as `series` in a recipe.")
        name = str(download(name, list(files), repo_type="dataset"))
    return StoredRows(open_corpus(name), settings, cache)


def longest_row(recipe: dict[str, Any]) -> int:
    """In steps, from a recipe as a manifest describes it."""
    return int(max(source["length"][1] for source in recipe["sources"]))


class StoredRows:
    """A built corpus, shuffled anew each epoch. Its targets are unpacked to one mapped file, so memory stays small."""

    def __init__(self, corpus: Corpus, settings: Training, cache: Path) -> None:
        self.corpus, self.settings, self.provenance = corpus, settings, corpus.provenance
        self.digest, self.recipe = corpus.manifest.content_hash, corpus.manifest.recipe
        self.path = cache / f"{self.digest[:16]}.arrow"
        self._chunks: list[pa.Array] = []
        self._starts: list[int] = []
        self._epoch, self._order = -1, np.empty(0, np.int64)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_chunks": []}  # a spawned worker maps the file itself

    def unpack(self) -> None:
        if self.path.exists():
            return
        store = Store(self.corpus.location)
        shards = (pq.ParquetFile(pa.py_buffer(store.read(shard.file))) for shard in self.corpus.manifest.shards)
        tables = (shard.read(["target"]) for shard in shards)
        first = next(tables)
        with staged(self.path) as draft, pa.ipc.new_file(draft, first.schema) as file:
            for table in chain([first], tables):
                file.write_table(table)

    def row(self, step: int, place: int) -> NDArray[np.float32]:
        if not self._chunks:
            self.unpack()
            self._chunks = pa.ipc.open_file(pa.memory_map(str(self.path))).read_all()["target"].chunks
            self._starts = [0, *accumulate(map(len, self._chunks))]
        epoch, position = divmod(step * self.settings.global_batch_size + place, self.corpus.num_series)
        if epoch != self._epoch:
            rng = np.random.default_rng([self.settings.seed, 0, epoch])
            self._epoch, self._order = epoch, rng.permutation(self.corpus.num_series)
        index = int(self._order[position])
        chunk = bisect_right(self._starts, index) - 1
        return _target(self._chunks[chunk][index - self._starts[chunk]])


class StreamedRows:
    """A recipe's blocks, generated when they are needed and dealt out to the lanes in turn."""

    def __init__(self, recipe: Recipe, settings: Training) -> None:
        self.mixture, self.settings = Mixture(recipe, settings.seed), settings
        self.provenance, self.recipe = self.mixture.provenance, self.mixture.describe()
        self.digest = settings_hash(self.recipe)
        self._blocks: dict[int, tuple[int, pa.ChunkedArray]] = {}

    def row(self, step: int, place: int) -> NDArray[np.float32]:
        lanes = self.settings.stream_lanes
        lane, offset = divmod(place, width := self.settings.global_batch_size // lanes)
        turn, index = divmod(step * width + offset, self.mixture.rows_per_block)
        if lane not in self._blocks or self._blocks[lane][0] != turn:
            self._blocks[lane] = turn, self.mixture.block(turn * lanes + lane).table["target"]
        return _target(self._blocks[lane][1][index])


def _target(cell: pa.ListScalar) -> NDArray[np.float32]:
    values = cell.values
    flat, variates = (values.flatten(), len(values)) if pa.types.is_list(values.type) else (values, 1)
    return np.asarray(flat.to_numpy(zero_copy_only=False)).reshape(variates, -1)

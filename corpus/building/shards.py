"""The one function that builds a shard, wherever it runs."""

import hashlib
import io
import math
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from tsfoundry.hub.errors import InputError

from ..manifest import Plan, Shard, read_record
from ..mixture import Mixture
from ..store import SCRATCH, Store

MAX_VALUES_PER_SHARD = 2**26  # about 200 MB
MIN_SHARDS = 32  # where there are as many blocks, so that many workers share a small build


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("tsfoundry", "numpy", "numba", "torch", "pyarrow")}


def parquet_writer(sink: Any, schema: pa.Schema) -> pq.ParquetWriter:
    """Floats split into byte planes compress better than through a dictionary, even at zstd's fast level."""
    values = "target.list.element" + ".list.element" * pa.types.is_list(schema.field("target").type.value_type)
    return pq.ParquetWriter(
        sink,
        schema,
        compression="zstd",
        compression_level=-1,
        data_page_size=2**18,
        use_dictionary=False,
        write_statistics=False,
        use_byte_stream_split=[values],
    )


@dataclass(frozen=True)
class Job:
    """What a worker needs. `recorded` holds the shards of an earlier manifest, by file."""

    mixture: Mixture
    store: Store
    plan: Plan
    recorded: Mapping[str, Shard]

    @property
    def num_blocks(self) -> int:
        return math.ceil(self.plan.num_series / self.mixture.rows_per_block)

    @property
    def num_shards(self) -> int:
        needed = math.ceil(self.plan.num_series * self.mixture.values_per_row / MAX_VALUES_PER_SHARD)
        return min(self.num_blocks, max(MIN_SHARDS, needed))

    def file(self, index: int) -> str:
        return f"data/train-{index:05d}-of-{self.num_shards:05d}.parquet"

    def blocks(self, index: int) -> range:
        return range(index * self.num_blocks // self.num_shards, (index + 1) * self.num_blocks // self.num_shards)


def build_shard(job: Job, index: int) -> Shard:
    """Write shard `index`, unless it is there and intact. Running this twice, even at once, does no harm."""
    file, receipt = job.file(index), f"{SCRATCH}/{index}.json"
    known = job.recorded.get(file)
    with suppress(FileNotFoundError, InputError):
        known = read_record(Shard, job.store, receipt)
    if known and job.store.sha256(file) == known.sha256:
        return known
    _check_environment(job)

    rows: Counter[str] = Counter()
    redrawn: Counter[str] = Counter()
    values = 0
    with job.store.create(file) as raw:
        sink = _Hashed(raw)
        with parquet_writer(sink, job.mixture.schema) as writer:
            for block_index in job.blocks(index):
                block = job.mixture.block(block_index, job.plan.num_series)
                writer.write_table(block.table)
                rows += block.sources
                redrawn += block.redrawn
                values += block.num_values
        shard = Shard(
            file=file,
            rows=rows.total(),
            values=values,
            bytes=sink.size,
            sha256=sink.digest.hexdigest(),
            sources=dict(sorted(rows.items())),
            redrawn=dict(sorted(redrawn.items())),
        )
        # The receipt goes first, so that every visible shard has one.
        job.store.write(receipt, shard.model_dump_json().encode())
    return shard


def _check_environment(job: Job) -> None:
    begun, here = job.plan.versions | {"device": job.plan.device}, library_versions() | {"device": job.mixture.device}
    for name in here:
        if begun.get(name) != here[name]:
            raise InputError(
                f"{job.store.location} was begun with {name} {begun.get(name)}, and this process has {here[name]}, "
                "which may draw other series. Use the same, or build into a new folder."
            )


class _Hashed(io.RawIOBase):
    """Passes writes on, and keeps their checksum."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.digest, self.size = file, hashlib.sha256(), 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.digest.update(data)
        self.size += len(data)
        return self.file.write(data)

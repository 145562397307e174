"""A corpus on disk: its manifest, and opening it with every shard checked."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.provenance import Provenance
from tsfoundry.hub.settings import Settings, validate

from .store import Store

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
FINGERPRINTS = "fingerprints.bin"  # little-endian int64


class Shard(Settings):
    file: Annotated[str, Field(pattern=r"^data/train-\d+-of-\d+\.parquet$")]
    rows: int
    values: int
    bytes: int
    sha256: str
    sources: dict[str, int]  # rows of each
    redrawn: dict[str, int]  # draws refused, by reason


class Plan(Settings):
    """All that decides a corpus's bytes."""

    format_version: int = FORMAT_VERSION
    seed: int
    num_series: int
    recipe: dict[str, Any]
    recipe_hash: str
    versions: dict[str, str]
    device: str


class Manifest(Plan):
    references: list[str]
    fingerprints_sha256: str
    shards: list[Shard]

    @property
    def content_hash(self) -> str:
        return hashlib.sha256("".join(shard.sha256 for shard in self.shards).encode()).hexdigest()


@dataclass(frozen=True)
class Corpus:
    """A finished corpus. `location` and `shard_paths` are local paths or fsspec URLs."""

    location: str
    manifest: Manifest
    provenance: Provenance

    @property
    def shard_paths(self) -> list[str]:
        return [f"{self.location}/{shard.file}" for shard in self.manifest.shards]

    @property
    def layout(self) -> Literal["univariate", "multivariate"]:
        return "univariate" if self.manifest.recipe["layout"] == "univariate" else "multivariate"

    @property
    def is_synthetic(self) -> bool:
        return all(source["kind"] != "real" for source in self.manifest.recipe["sources"])

    @property
    def num_series(self) -> int:
        return self.manifest.num_series

    @property
    def num_values(self) -> int:
        return sum(shard.values for shard in self.manifest.shards)


def read_record[S: Settings](kind: type[S], store: Store, name: str) -> S:
    where = f"{store.location}/{name}"
    try:
        fields = validate(dict[str, Any], json.loads(store.read(name)), where)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{where} is not valid JSON ({error}).") from None
    if validate(int, fields.get("format_version", 0), where) > FORMAT_VERSION:
        raise InputError(
            f"{where} has format version {fields['format_version']}, and this tsfoundry reads up to "
            f"{FORMAT_VERSION}. Upgrade tsfoundry."
        )
    return validate(kind, fields, where)


def open_corpus(location: str | Path) -> Corpus:
    """Open a folder or fsspec URL that `build_corpus` wrote, after checking every file against its checksum."""
    store = Store(location)
    if not store.exists(MANIFEST):
        raise InputError(f"{location} is not a finished corpus: it has no {MANIFEST}. Build it, or rerun its build.")
    manifest = read_record(Manifest, store, MANIFEST)
    checksums = {shard.file: shard.sha256 for shard in manifest.shards} | {FINGERPRINTS: manifest.fingerprints_sha256}
    with ThreadPoolExecutor(8) as pool:
        found = dict(zip(checksums, pool.map(store.sha256, checksums), strict=True))
    faults = [
        f"{name} is {'damaged' if found[name] else 'missing'}" for name in found if found[name] != checksums[name]
    ]
    if faults:
        more = f", and {len(faults) - 3} more" if len(faults) > 3 else ""
        raise InputError(f"{location}: {', '.join(faults[:3])}{more}. Rerun the same build to repair it.")
    fingerprints = np.frombuffer(store.read(FINGERPRINTS), "<i8")
    return Corpus(store.location, manifest, Provenance(tuple(manifest.references), fingerprints))

"""`build_corpus`: plan, build the shards, then write the card and the manifest."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import PositiveInt
from tqdm import tqdm

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.progress import log, track
from tsfoundry.hub.settings import settings_hash, validate

from ..manifest import FINGERPRINTS, MANIFEST, Corpus, Manifest, Plan, Shard, read_record
from ..mixture import Mixture
from ..recipe import Layout, Recipe, RecipeLike
from ..store import SCRATCH, Store
from .card import CARD, PREVIEW, write_card, write_unfinished_card
from .runners import choose_runner
from .shards import Job, library_versions

PLAN = f"{SCRATCH}/plan.json"
BYTES_PER_VALUE = 3.0  # continuous values take a little more, and counts less
MAX_VALUES = 10**13


def build_corpus(
    generator_or_recipe: RecipeLike,
    out: str | Path,
    *,
    num_series: int,
    length: int | tuple[int, int] | None = None,
    seed: int = 0,
    layout: Layout | None = None,
    workers: int | None = None,
    ranks: bool = False,
    scheduler: str | None = None,
) -> Corpus:
    """Write `num_series` rows as Parquet shards, with a card and a manifest, to a folder or an fsspec URL.

    The same call again resumes a broken build, or repairs a damaged corpus. `length` and `layout` replace the
    recipe's. Shards are built by `workers` processes (one a core by default), or by the `ranks` of
    `accelerate launch`, which must all make this call, or on the Dask cluster at `scheduler`. The bytes are the same.
    """
    num_series = validate(PositiveInt, num_series, "num_series")
    workers = None if workers is None else validate(PositiveInt, workers, "workers")
    mixture = Mixture(Recipe.of(generator_or_recipe, length=length, layout=layout), seed)
    if (values := num_series * mixture.values_per_row) > MAX_VALUES:
        raise InputError(f"{values:.2g} values are over the limit of {MAX_VALUES:.0e} for one corpus.")
    store = Store(out)
    with choose_runner(store.location, workers, ranks, scheduler) as runner:
        if runner.device:
            mixture.to(runner.device)
        job = Job(mixture, store, *runner.once(lambda: _begin(mixture, store, num_series)))
        try:
            shards = sorted(track(runner.shards(job), "Building shards", job.num_shards), key=lambda shard: shard.file)
        except InputError:
            runner.once(lambda: _release(job))
            raise
        except KeyboardInterrupt:
            log.warning("Stopped. Finished shards are kept, and the same command resumes.")
            raise
        return runner.once(lambda: _finish(job, shards))


def _begin(mixture: Mixture, store: Store, num_series: int) -> tuple[Plan, dict[str, Shard]]:
    """Claim the folder, or find this same build in it."""
    recipe = mixture.describe()
    plan = Plan(
        seed=mixture.seed,
        num_series=num_series,
        recipe=recipe,
        recipe_hash=settings_hash(recipe),
        versions=library_versions(),
        device=mixture.device,
    )
    earlier: Plan | None = None
    if store.exists(MANIFEST) and (store.exists(FINGERPRINTS) or b'"recipe_hash"' in store.read(MANIFEST)):
        earlier = read_record(Manifest, store, MANIFEST)
    elif store.exists(PLAN):
        earlier = read_record(Plan, store, PLAN)
    elif any(not name.startswith(".") for name in store.sizes()):
        raise InputError(f"{store.location} holds something other than a corpus. Choose a new or empty folder.")
    if earlier:
        asked = {"seed", "num_series", "recipe"}
        if differences := list(_differences(earlier.model_dump(include=asked), plan.model_dump(include=asked))):
            raise InputError(
                f"{store.location} holds a corpus with {'; '.join(differences[:3])}. Choose a new folder, or delete it."
            )

    values = num_series * mixture.values_per_row
    size = values * BYTES_PER_VALUE
    log.info(
        "%s: %s series, up to about %s values and %s on disk",
        store.location,
        f"{num_series:,}",
        _si(values),
        _si(size) + "B",
    )
    if earlier is None:
        if store.is_local:
            free = shutil.disk_usage(next(path for path in Path(store.root, "data").parents if path.exists())).free
            if size > free:
                log.warning("%s has only %sB free", store.location, _si(free))
        store.write(PLAN, plan.model_dump_json().encode())
        write_unfinished_card(store)
        return plan, {}
    log.info("%s: found %d shards, and will keep those that are intact", store.location, len(store.sizes("data")))
    for name in store.sizes(SCRATCH):
        if name.endswith(".draft"):
            store.remove(name)
    return earlier, {shard.file: shard for shard in earlier.shards} if isinstance(earlier, Manifest) else {}


def _release(job: Job) -> None:
    """After a refusal that left nothing to resume, free the folder for a mended recipe."""
    if not job.recorded and not job.store.sizes("data"):
        for name in (CARD, "data", SCRATCH):
            job.store.remove(name)


def _differences(old: Any, new: Any, name: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new:
            yield from _differences(old.get(key), new[key], f"{name}.{key}".removeprefix(".recipe").lstrip("."))
    elif name == "sources" and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, name=f"sources[{index}]")
    elif name == "sources":
        yield f"{len(old)} sources, not {len(new)}"
    elif old != new:
        yield (
            f"other settings, weights, code or data in {name.removesuffix('.digest')}"
            if name.endswith("digest")
            else f"{name} {old}, not {new}"
        )


def _si(count: float) -> str:
    return str(tqdm.format_sizeof(count))


def _finish(job: Job, shards: list[Shard]) -> Corpus:
    store, provenance = job.store, job.mixture.provenance
    sizes = store.sizes("data")
    for shard in shards:
        if sizes.get(shard.file) != shard.bytes:
            raise InputError(f"{store.location} lacks {shard.file}, which a worker built. Use storage that all share.")
    fingerprints = provenance.fingerprints.astype("<i8").tobytes()
    manifest = Manifest(
        **job.plan.model_dump(include=set(Plan.model_fields)),
        references=list(provenance.references),
        fingerprints_sha256=hashlib.sha256(fingerprints).hexdigest(),
        shards=shards,
    )
    store.write(FINGERPRINTS, fingerprints)
    # A user may have added to the card, so it stays for as long as it is true.
    if list(job.recorded.values()) != shards or not (store.exists(CARD) and store.exists(PREVIEW)):
        write_card(store, manifest)
    store.write(MANIFEST, (manifest.model_dump_json(indent=1) + "\n").encode())
    store.remove(SCRATCH)
    for reason, count in sum((Counter(shard.redrawn) for shard in shards), Counter[str]()).items():
        log.info("%s: redrew %s series that were %s", store.location, f"{count:,}", reason)
    return Corpus(store.location, manifest, provenance)

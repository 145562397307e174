"""A recipe as an endless dataset that touches no disk."""

from collections.abc import Iterator
from functools import partial

import datasets
import pyarrow as pa

from .mixture import Mixture
from .recipe import Layout, Recipe, RecipeLike

# `datasets` deals shards out to ranks and loader workers, evenly if their number divides this.
LANES = 6720
BLOCKS_PER_LANE = 2**32


def stream(
    generator_or_recipe: RecipeLike,
    *,
    length: int | tuple[int, int] | None = None,
    seed: int = 0,
    layout: Layout | None = None,
) -> datasets.IterableDataset:
    """The rows that `build_corpus` writes for this recipe and seed, in the same order and without end.

    Split over ranks or loader workers, each reads its own rows. `state_dict` resumes at the exact row.
    """
    mixture = Mixture(Recipe.of(generator_or_recipe, length=length, layout=layout), seed)
    indices = datasets.IterableDataset.from_generator(
        _block_indices, datasets.Features(block=datasets.Value("int64")), gen_kwargs={"lanes": list(range(LANES))}
    )
    features = datasets.Features.from_arrow_schema(mixture.schema)
    blocks = indices.with_format("arrow").map(
        partial(_rows, mixture), batched=True, batch_size=1, remove_columns="block", features=features
    )
    return blocks.with_format(None)


def _block_indices(lanes: list[int]) -> Iterator[dict[str, int]]:
    for lane in lanes:
        for block in range(lane * BLOCKS_PER_LANE, (lane + 1) * BLOCKS_PER_LANE):
            yield {"block": block}


def _rows(mixture: Mixture, indices: pa.Table) -> pa.Table:
    return mixture.block(indices["block"][0].as_py()).table

"""The dataset card, which is also what lets plain `datasets.load_dataset` open a corpus."""

from collections import Counter

import numpy as np
import pyarrow.parquet as pq
from matplotlib.figure import Figure

from tsfoundry.hub.plotting import REAL, SYNTHETIC, grid
from tsfoundry.hub.rendering import png, render

from ..manifest import Manifest
from ..store import Store

CARD = "README.md"
PREVIEW = "preview.png"

# Named one by one, a missing shard stops `load_dataset`. Past this many, finding each by name is too slow.
MAX_NAMED_SHARDS = 256


def write_unfinished_card(store: Store) -> None:
    """Without a card, `load_dataset` would take the shards so far for the whole corpus."""
    configs = "configs:\n- {config_name: default, data_files: this-build-is-unfinished.parquet}"
    store.write(CARD, f"---\n{configs}\n---\n\nThis corpus is unfinished. Run its build again.\n".encode())


def write_card(store: Store, manifest: Manifest) -> None:
    shards = manifest.shards
    card = render(
        "tsfoundry.corpus",
        "corpus.md.jinja",
        manifest=manifest,
        files=[shard.file for shard in shards] if len(shards) <= MAX_NAMED_SHARDS else ["data/train-*.parquet"],
        rows=sum((Counter(shard.sources) for shard in shards), Counter[str]()),
        redrawn=sum((Counter(shard.redrawn) for shard in shards), Counter[str]()),
    )
    store.write(PREVIEW, png(_preview(store, manifest)))
    store.write(CARD, card.encode())


def _preview(store: Store, manifest: Manifest) -> Figure:
    """The corpus's first rows."""
    with store.fs.open(store.path(manifest.shards[0].file), "rb") as file:
        batches = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False).iter_batches(6, use_threads=False)
        rows = next(batches)
    real = {source["name"] for source in manifest.recipe["sources"] if source["kind"] == "real"}
    with grid(3, 2, row_height=1.3) as (figure, axes):
        figure.set_layout_engine(None)
        figure.subplots_adjust(0.02, 0.02, 0.98, 0.94, 0.06, 0.3)
        for axis in axes.flat:
            axis.set_axis_off()
        for axis, source, target in zip(axes.flat, rows["source"].to_pylist(), rows["target"], strict=False):
            variates = [target] if manifest.recipe["layout"] == "univariate" else list(target)[:3]
            for index, variate in enumerate(variates):
                values = variate.values.to_numpy()[:512].astype(np.float64)
                low, high = np.fmin.reduce(values), np.fmax.reduce(values)
                axis.plot((values - low) / (high - low or 1) - index, color=REAL if source in real else SYNTHETIC)
            axis.set_title(source)
    return figure

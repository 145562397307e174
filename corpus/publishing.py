"""Pushing a corpus to the Hub."""

from pathlib import Path
from typing import Any

from tsfoundry.hub.errors import InputError
from tsfoundry.hub.upload import Artefact, push

from .manifest import FINGERPRINTS, MANIFEST, Corpus, open_corpus


def push_to_hub(corpus: Corpus | str | Path, repo_id: str, **options: Any) -> str:
    """Check a corpus against its manifest, upload it, and return its URL. It is private unless `private=False`."""
    corpus = open_corpus(corpus.location if isinstance(corpus, Corpus) else corpus)
    folder = Path(corpus.location)
    if not folder.is_dir():
        raise InputError(f"{corpus.location} is not a local folder. Copy the corpus to one, and push that.")
    for name in ("README.md", "preview.png"):
        if not (folder / name).is_file():
            raise InputError(f"{folder}: {name} is missing. Rerun the same build to repair it.")
    files = [MANIFEST, FINGERPRINTS, "preview.png", *(shard.file for shard in corpus.manifest.shards)]
    artefact = Artefact(folder, "dataset", files, lambda manifest: "recipe_hash" in manifest, r"data/train-.*\.parquet")
    return push(artefact, repo_id, **options)

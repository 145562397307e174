from pathlib import Path

import pytest
import yaml

from tsfoundry.corpus import build_corpus


class Example:
    """A recipe that fills eight shards, and the corpus that one worker builds from it."""

    num_series = 750

    def __init__(self, folder):
        self.recipe, self.folder = folder / "recipe.yaml", folder / "corpus"
        sources = [{"generator": "structural", "weight": 3}, {"generator": "cauker"}, {"generator": "lmcsynth"}]
        augmentations = {"mixup": 0.2, "resample": 0.2, "censor": 0.1}
        recipe = {"sources": sources, "length": [56, 72], "values_per_block": 6400, "augmentations": augmentations}
        self.recipe.write_text(yaml.safe_dump(recipe))
        self.corpus = self.build(self.folder)

    def build(self, out, **options):
        alone = {} if "scheduler" in options else {"workers": 1}
        return build_corpus(self.recipe, out, **{"num_series": self.num_series, **alone, **options})

    def matches(self, folder):
        return contents(folder) == contents(self.folder)


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    return Example(tmp_path_factory.mktemp("example"))

"""What would tilt a comparison: test data that a corpus has seen, and corpora of different shapes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from tsfoundry.corpus.manifest import Corpus
from tsfoundry.corpus.recipe import Recipe, provenance_of
from tsfoundry.corpus.series import Panel
from tsfoundry.corpus.sources import varies
from tsfoundry.hub.errors import InputError
from tsfoundry.hub.provenance import Provenance

from ..evaluation.suites import HELD_OUT, Suite
from ..training.rows import longest_row


def unseen(
    suite: Suite, brought: Mapping[str, Recipe | Corpus], references: Iterable[Panel]
) -> tuple[Suite, list[str]]:
    """The suite without the tasks that overlap `references` or what was `brought` ready made, and a note of them.

    Such a task would flatter one corpus, so none is scored on it.
    """
    references = list(references)
    sources = [each.provenance if isinstance(each, Corpus) else each.provenance() for each in brought.values()]
    sources += map(provenance_of, references)
    # Short series and small counts leave no fingerprints, so whole variates are compared too.
    seen, variates = Provenance.merge(sources), {each for panel in references for each in _variates(panel)}

    def overlaps(panel: Panel) -> bool:
        found = [each in variates for each in _variates(panel)]
        return 2 * sum(found) > len(found) or seen.overlaps(series.target for series in panel)

    left_out = [task.task for task in suite.tasks if overlaps(suite.read(task))]
    if len(left_out) == len(suite.tasks):
        raise InputError(
            f"A corpus derives from the data of {suite.name}, so it may hold the test windows. Choose another suite, "
            f"or compare corpora made here, such as real and regen, with that --reference and --suite {HELD_OUT}."
        )
    notes = [f"Left out, since a corpus derives from their data: {', '.join(left_out)}."] if left_out else []
    return replace(suite, tasks=[task for task in suite.tasks if task.task not in left_out]), notes


def _variates(panel: Panel) -> Iterator[bytes]:
    return (values.tobytes() for series in panel for values in series.target if varies(values[None]))


def unlike(corpora: Mapping[str, Corpus]) -> list[str]:
    """A note if corpora that were built elsewhere differ in more than their series."""
    shapes = {
        name: f"{each.num_series:,} {each.layout} rows of {longest_row(each.manifest.recipe):,}"
        for name, each in corpora.items()
    }
    listed = "; ".join(f"{name} has {shape} steps" for name, shape in shapes.items())
    return [f"The corpora differ in shape, which may count too: {listed}."] if len(set(shapes.values())) > 1 else []

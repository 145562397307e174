from pathlib import Path
from typing import Annotated

import typer

from tsfoundry.pretrain import evaluate as script
from tsfoundry.pretrain.launch import given

from .options import Reading, reading_options

_CORPORA = (
    "A built corpus, a recipe, a prior or a saved generator; or, made from the references: real, a fitted generator's "
    "name such as regen, or a run preset's such as cpu. NAME=CORPUS names one."
)


@reading_options
def compare(
    corpora: Annotated[list[str], typer.Argument(metavar="CORPUS...", help=_CORPORA)],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new folder, or an earlier comparison's, whose models are reused.")
    ],
    reading: Reading,
    reference: Annotated[
        Path | None, typer.Option(metavar="FILE_OR_FOLDER", help="Real series to fit. By default, the bundled ones.")
    ] = None,
    suite: Annotated[
        str, typer.Option(metavar="NAME", help="As in evaluate; or held-out, for the last windows of each reference.")
    ] = "bundled",
    data: script.Data = None,
    prediction_length: script.PredictionLength = None,
    windows: script.WindowCount = None,
    training: Annotated[str | None, typer.Option(metavar="PRESET_OR_YAML", help="By default, quickstart.")] = None,
    model: Annotated[str | None, typer.Option(metavar="PRESET_OR_YAML", help="Such as tiny or patchtst.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Training steps of each model.")] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="Models for each corpus. By default, 3.")] = None,
    num_series: Annotated[int | None, typer.Option(min=1, help="Rows of each corpus. By default, 8,000.")] = None,
    length: Annotated[int | None, typer.Option(min=1, help="Steps in each row. By default, 2,048.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Models trained at once. By default, one a core.")] = None,
) -> None:
    """Train the same model on several corpora, with several seeds, and rank the corpora.

    To see whether synthetic data helps on your own series:

    tsfoundry compare real regen quickstart --reference FILE --suite held-out --out DIR
    """
    from tsfoundry.pretrain.comparison.compare import compare_corpora
    from tsfoundry.pretrain.comparison.ranking import LEGEND, shown, verdict

    terms = given(
        reference=reference, suite=suite, suite_data=data, prediction_length=prediction_length, windows=windows
    )
    terms |= given(training=training, model=model, steps=steps, seeds=seeds)
    terms |= given(num_series=num_series, length=length, workers=workers)
    comparison = compare_corpora(corpora, out, reading=reading, **terms)
    print("", shown(comparison.ranking).to_string(index=False), "", LEGEND, "", verdict(comparison.ranking), sep="\n")
    print(*comparison.notes, f"Report: {comparison.report}", sep="\n")

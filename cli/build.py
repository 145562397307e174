import os
from typing import Annotated, Literal

import typer


def build(
    recipe: Annotated[
        str,
        typer.Argument(
            metavar="RECIPE_OR_GENERATOR",
            help="A recipe (default, multivariate, chronos or a YAML file), a prior, a folder or a Hub id.",
        ),
    ],
    out: Annotated[str, typer.Option(help="A folder or an fsspec URL, such as s3://bucket/corpus.")],
    num_series: Annotated[int, typer.Option(min=1, help="Rows to write.")] = 10_000,
    length: Annotated[int | None, typer.Option(min=1, help="Steps in a series. Replaces the recipe's.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    layout: Annotated[Literal["univariate", "multivariate"] | None, typer.Option(help="Replaces the recipe's.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Local processes. One a core by default.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Build on this Dask cluster.")] = None,
) -> None:
    """Write a corpus of Parquet shards. Run it again to resume or repair."""
    from tsfoundry.corpus import build_corpus

    ranks = int(os.environ.get("WORLD_SIZE", 1)) > 1  # under `accelerate launch`, where each rank is a worker
    corpus = build_corpus(
        recipe,
        out,
        num_series=num_series,
        length=length,
        seed=seed,
        layout=layout,
        workers=None if ranks else workers,
        ranks=ranks,
        scheduler=scheduler,
    )
    if not ranks or os.environ["RANK"] == "0":
        print(f"{out}: {corpus.num_series:,} series, {corpus.num_values:,} values, {len(corpus.shard_paths):,} shards")

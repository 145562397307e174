"""`accelerate launch pretrain/evaluate.py MODEL --suite NAME --out DIR`: scoring, with tasks split over ranks."""

from pathlib import Path
from typing import Annotated, Any

import typer

from tsfoundry.pretrain.launch import leave_together, processes, run_script

Models = Annotated[
    list[str], typer.Argument(metavar="MODEL...", help="A folder, a Hub id, seasonal_naive or a Chronos model's id.")
]
SuiteName = Annotated[str, typer.Option(metavar="NAME", help="bundled, gift-eval, a suite folder or a data file.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where scores.csv goes.")]
Data = Annotated[Path | None, typer.Option(metavar="DIR", help="The suite's data. Downloaded if not given.")]
PredictionLength = Annotated[int | None, typer.Option(min=1, help="For a data file: steps to forecast.")]
WindowCount = Annotated[int | None, typer.Option(min=1, help="For a data file: test windows in each series.")]
Seasonality = Annotated[int | None, typer.Option(min=1, help="For a data file: the season of MASE and the baseline.")]
Joint = Annotated[bool, typer.Option("--joint", help="Forecast the variates of a series together.")]
Leaderboard = Annotated[bool, typer.Option("--leaderboard", help="Also write GIFT-Eval's all_results.csv.")]


def evaluate_and_print(models: list[str], suite: str, out: Path, **options: Any) -> None:
    from tsfoundry.pretrain.evaluation.scoring import evaluate_models
    from tsfoundry.pretrain.evaluation.summary import print_scores

    scores = evaluate_models(models, suite, out, **options)
    if processes().is_main_process:
        print_scores(scores)


def main(
    models: Models,
    out: Out,
    suite: SuiteName = "bundled",
    data: Data = None,
    prediction_length: PredictionLength = None,
    windows: WindowCount = None,
    seasonality: Seasonality = None,
    joint: Joint = False,
    leaderboard: Leaderboard = False,
) -> None:
    """Score models against seasonal naive."""
    split = {"prediction_length": prediction_length, "windows": windows, "seasonality": seasonality}
    evaluate_and_print(models, suite, out, data=data, joint=joint, leaderboard=leaderboard, **split)
    leave_together()


if __name__ == "__main__":
    run_script(main)

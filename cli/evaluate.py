from tsfoundry.pretrain import evaluate as script

from .options import Reading, reading_options


@reading_options
def evaluate(
    models: script.Models,
    out: script.Out,
    reading: Reading,
    suite: script.SuiteName = "bundled",
    data: script.Data = None,
    prediction_length: script.PredictionLength = None,
    windows: script.WindowCount = None,
    seasonality: script.Seasonality = None,
    joint: script.Joint = False,
    leaderboard: script.Leaderboard = False,
) -> None:
    """Score models against seasonal naive, on a suite or on your own file."""
    split = {"prediction_length": prediction_length, "windows": windows, "seasonality": seasonality}
    script.evaluate_and_print(
        models, suite, out, data=data, joint=joint, leaderboard=leaderboard, reading=reading, **split
    )

"""The `tsfoundry` command. It parses, calls and prints; each command imports what it needs when it runs."""

import typer

from tsfoundry.hub.program import Plugins, import_plugins, program

from . import build, compare, evaluate, fit, forecast, push, report, run, sample, transfer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(run.run)
app.command()(fit.fit)
app.command()(sample.sample)
app.command()(report.report)
app.command()(transfer.transfer)
app.command()(push.push)
app.command()(build.build)
app.command()(forecast.forecast)
app.command()(evaluate.evaluate)
app.command()(compare.compare)


@app.callback()
def begin(plugin: Plugins = None) -> None:
    """Turn a few real time series into a pretraining corpus, pretrain a forecaster on it, and score it."""
    import_plugins(plugin)


def main() -> None:
    with program():
        app()

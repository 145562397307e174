"""The `tsfoundry` command. It parses, calls and prints; each command imports what it needs when it runs."""

import typer

from tsfoundry.hub.errors import one_line_errors

from . import build, compare, evaluate, fit, push, report, run, sample, transfer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(run.run)
app.command()(fit.fit)
app.command()(sample.sample)
app.command()(report.report)
app.command()(transfer.transfer)
app.command()(push.push)
app.command()(build.build)
app.command()(evaluate.evaluate)
app.command()(compare.compare)


@app.callback()
def describe() -> None:
    """Turn a few real time series into a pretraining corpus, pretrain a forecaster on it, and score it."""


def main() -> None:
    with one_line_errors():
        app()

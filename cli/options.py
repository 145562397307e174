"""The reading options, declared once for every command that takes a data file."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from tsfoundry.corpus.series import Panel

Reading = dict[str, Any]

# Keyword of `read_series`: flag, placeholder and help. A placeholder that ends in "..." can be repeated.
_OPTIONS = {
    "freq": ("--freq", "FREQ", "Frequency of the data, such as 15min, h, D, B, W, M, Q or Y."),
    "time_column": ("--time-column", "NAME", "Column that holds the times."),
    "id_columns": ("--id-column", "NAME...", "Column that tells series apart."),
    "target_columns": ("--target-column", "NAME...", "Column to read. By default, every numeric one."),
    "date_format": (
        "--date-format",
        "FORMAT",
        "dayfirst, monthfirst, yearfirst or a pattern such as '%d.%m.%y %H:%M'.",
    ),
    "timezone": ("--timezone", "ZONE", "Time zone of the clock, such as Europe/Berlin."),
    "decimal": ("--decimal", "MARK", "Decimal mark: '.' or ','."),
    "missing": ("--missing", "TEXT...", "Another spelling of a missing value, such as -999."),
    "duplicates": ("--duplicates", "RULE", "Where one time has several rows: first, last, mean or sum."),
    "encoding": ("--encoding", "NAME", "Encoding of a text file that is not UTF-8, such as cp1252."),
    "sheet": ("--sheet", "NAME", "Sheet of a workbook."),
    "subset": ("--subset", "FOLDER", "Folder of a Hub dataset that holds several."),
    "revision": ("--data-revision", "REV", "Branch, tag or commit of a Hub dataset."),
}


def _parameter(name: str, flag: str, placeholder: str, text: str) -> inspect.Parameter:
    repeated = placeholder.endswith("...")
    option = typer.Option(flag, metavar=placeholder.removesuffix("..."), help=text + " Can be repeated." * repeated)
    kind = Annotated[list[str] | None, option] if repeated else Annotated[str | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options. Those that the user sets arrive in its parameter `reading: Reading`."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        reading = {name: value for name in _OPTIONS if (value := arguments.pop(name, None))}
        command(**arguments, reading=reading)

    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]
    parameters = [*own, *(_parameter(name, *option) for name, option in _OPTIONS.items())]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper


def read(source: str | Path, reading: Reading) -> "Panel":
    """Read series, and say in one line what was read."""
    from tsfoundry.corpus.reading import read_series
    from tsfoundry.hub.progress import log

    panel = read_series(source, **reading)
    log.info("%s", panel.summary())
    return panel

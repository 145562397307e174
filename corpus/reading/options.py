"""What a user can tell the reader."""

import codecs
import zoneinfo
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from tsfoundry.hub.settings import Settings

from ..frequency import parse_freq


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(map(str, values if isinstance(values, list | tuple | set) else [values]))


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is not an encoding, such as cp1252 or utf-16") from None
    return codecs.lookup(name).name


def _timezone(name: str) -> str:
    if name not in zoneinfo.available_timezones():
        raise ValueError(f"{name!r} is not a time zone, such as Europe/Berlin")
    return name


Names = Annotated[tuple[str, ...], BeforeValidator(_texts)]


class ReadOptions(Settings):
    """Whatever is left unset is worked out from the data. Where the data leaves it open, the error names the option."""

    freq: Annotated[str, AfterValidator(parse_freq)] | None = None
    time_column: str | None = None
    id_columns: Names = ()
    target_columns: Names = ()
    date_format: str | None = None
    timezone: Annotated[str, AfterValidator(_timezone)] | None = None
    decimal: Literal[".", ","] | None = None
    missing: Names = ()
    duplicates: Literal["first", "last", "mean", "sum"] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    sheet: str | None = None
    subset: str | None = None
    revision: str | None = None

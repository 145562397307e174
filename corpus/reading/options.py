"""What a user can tell the reader."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from tsfoundry.hub.settings import Settings

from ..frequency import parse_freq

Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: (names,) if isinstance(names, str) else names)]


class ReadOptions(Settings):
    """Whatever is left unset is worked out from the data. Where the data leaves it open, the error names the option."""

    freq: Annotated[str, AfterValidator(parse_freq)] | None = None
    time_column: str | None = None
    id_columns: Names = ()
    target_columns: Names = ()
    date_format: str | None = None
    timezone: str | None = None
    decimal: Literal[".", ","] | None = None
    missing: Names = ()
    duplicates: Literal["first", "last", "mean", "sum"] | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    subset: str | None = None
    revision: str | None = None

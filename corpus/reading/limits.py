"""How much the reader takes. Each limit is checked before the memory is spent."""

from tsfoundry.hub.errors import InputError

MAX_BYTES = 4 * 2**30  # of one file, unpacked, or of one download
MAX_VALUES = 2**30  # in one panel, gaps included: 4 GiB of float32
MAX_COLUMNS = 100_000


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_BYTES / 2**30:g} GiB. Read a part of it.")


def check_values(count: float) -> None:
    if count > MAX_VALUES:
        raise InputError(f"{count:,.0f} values are more than the limit of {MAX_VALUES:,}. Read a part of them.")


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"{count:,} columns are more than the limit of {MAX_COLUMNS:,}. Use a long table.")

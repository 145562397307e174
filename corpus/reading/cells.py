"""What one cell or column name looks like, and the escape that keeps a name plain text."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

Kind = Literal["blank", "number", "date", "clock", "text"]

MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", ".", "..", "...", "?", "\\n", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "nat"}
    | {"null", "(null)", "none", "nil", "missing", "no data", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#num!"}
    | {"#name?", "#null!"}
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = rf"(?:{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? +"
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)?|\d{1,2} ?[ap]m"
SYMBOLS = r"[$€£¥₹%]"

# Column names, as `role_name` spells them.
DATE_NAMES = ("timestamp", "ds", "datetime", "date_time", "date", "time_stamp", "datum", "fecha", "time", "period")
STEP_NAMES = ("step", "time_idx", "time_step", "timestep")
MAYBE_TIME_NAMES = ("t", "ts", "epoch", "unix", "seconds", "week", "day", "month", "hour", "jahr")
PART_NAMES = ("year", "quarter", "month", "day", "hour", "hr", "minute", "second")
ID_NAMES = ("item_id", "unique_id", "series_id", "series_name", "series", "id")
COUNTER_NAMES = ("", "unnamed_0", "index", "no", "row", "id")
ROLE_NAMES = frozenset({*DATE_NAMES, *STEP_NAMES, *MAYBE_TIME_NAMES, *PART_NAMES, *ID_NAMES, *COUNTER_NAMES, "freq"})

_NUMBER = re.compile(
    rf"(?:[-+−( ]|{SYMBOLS})*(?:[.,]?\d(?:[.,'’ ]?\d)*\.?(?:e[-+]?\d+)?|inf|infinity|∞)"
    rf"(?:[-) ]|{SYMBOLS})*"
)
_DATE = re.compile(
    rf"(?:{WEEKDAY})?(?:\d{{1,5}}([-/]|\. ?)\d\d?\1\d{{1,4}}\.?|\d{{4}}[-/]\d\d?|\d\d?/\d{{4}}|\d{{4}}年[\d月日]+"
    rf"|\d{{4}}[- ]?[qmw]\d\d?|q\d[- /]?\d{{4}}"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th|\.)?[- /]?)?{MONTH}(?:[- /]?\d\w*(?:,? \d+)?)"
    rf"|\d{{4}}[- ]{MONTH}|\d{{8}}(?=[t ]\d))(?:,?[ t_]+\d[\d:.]*(?: ?[a-z.]+)? ?(?:[-+][\d:]+)?)?"
)
_TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean)\b|合計|合计|итого", re.IGNORECASE)


@lru_cache(maxsize=2**16)
def kind(cell: str) -> Kind:
    """A first look, to find the header and each column's role. Parsing is stricter."""
    text = unicodedata.normalize("NFKC", cell).strip().lower()
    if text in MISSING:
        return "blank"
    if _DATE.fullmatch(text.partition(" - ")[0]):  # of an interval, the start
        return "date"
    if _NUMBER.fullmatch(text):
        return "number"
    return "clock" if re.fullmatch(CLOCK, text) else "text"


def is_total(cell: str) -> bool:
    return bool(_TOTAL.match(cell.strip()))


def role_name(name: str) -> str:
    """`name` in snake case and without a unit in brackets, so that "Unique ID" and "Date (UTC)" are recognised."""
    if name.startswith("'"):
        return name
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=\w) ?[(\[].*[)\]]", "", name.lower())).strip("_") or name.strip()


def is_key_name(name: str) -> bool:
    return role_name(name) in ID_NAMES or (role_name(name).endswith("_id") and not name.startswith("'"))


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip(" \t\r\n\0\xa0"))


def _needs_escape(text: str, header: bool) -> bool:
    bare = text.lstrip("'")
    has_role = header and (role_name(bare) in ROLE_NAMES or is_key_name(bare))
    return not bare or bare[0] in "=+-@" or bare != _tidy(bare) or has_role


def escape(text: str, header: bool = False) -> str:
    """An apostrophe before whatever a spreadsheet would run, or the reader would trim or take for a key column."""
    return "'" + text if _needs_escape(text, header) else text


def unescape(cell: str, header: bool = False) -> str:
    return cell[1:] if cell.startswith("'") and _needs_escape(cell[1:], header) else _tidy(cell)

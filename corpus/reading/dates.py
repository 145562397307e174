"""Dates and clock times as people spell them. Each distinct date and each distinct clock time is parsed once."""

import re
from collections.abc import Sequence
from datetime import date
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tsfoundry.hub.errors import InputError

from .cells import CLOCK, MONTH, MONTHS, WEEKDAY

# Times are int64 microseconds since 1970, which unlike pandas' nanoseconds reach any year.
SECOND = 10**6
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
NO_TIME = np.iinfo(np.int64).min

Ticks = NDArray[np.int64]

_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?"
_SPELLINGS = [
    re.compile(rf"(?:{WEEKDAY})?{pattern}")
    for pattern in (
        r"(?P<y>\d{4,6})[-/.年] ?(?P<m>\d\d?)月?(?:[-/.]? ?(?P<d>\d\d?)[日.]?)?",
        r"(?P<first>\d\d?)(?P<separator>[-/.]) ?(?P<second>\d\d?)[-/.] ?(?P<y>\d{4}|\d\d)\.?",
        r"(?P<y>\d{4})(?:(?P<m>\d\d)(?P<d>\d\d)?)?",
        r"(?P<m>\d\d?)[-/.](?P<y>\d{4})",
        rf"{_DAY}[- /]?(?P<m>{MONTH}),?[- /]?(?P<y>\d{{4}}|\d\d)",
        rf"(?P<m>{MONTH})(?:[- /]?{_DAY},?[- /]|[- /]?)(?P<y>\d{{4}}|\d\d)",
        rf"(?P<y>\d{{4}})[- /](?P<m>{MONTH})(?:[- /]{_DAY})?",
        r"(?P<y>\d{4})[- ]?(?:q(?P<q>[1-4])|m(?P<m>\d\d?)|w(?P<w>\d\d?))",
        r"q(?P<q>[1-4])[- /]?(?P<y>\d{4})",
    )
]
_DATE_AND_CLOCK = rf"(?s)^(?P<date>.*?)(?:,?[ t_]+(?P<clock>(?:{CLOCK}).*)|t(?P<compact>\d{{4}}.*))?$"
_CLOCK = re.compile(
    r"(\d\d?)(?::?(\d\d)(?::?(\d\d(?:[.,]\d+)?))?)? ?(?:([ap])\.?m\.?)? ?([a-z]*) ?(?:([-+])(\d\d?):?(\d\d)?)?"
)
_ZONES = {"": 0, "z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_ZONES |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_ORDERS = {
    "dayfirst": ("y", "second", "first"),
    "monthfirst": ("y", "first", "second"),
    "yearfirst": ("first", "second", "y"),
}


def parse_times(texts: pa.Array, order: str | None) -> tuple[Ticks, Ticks]:
    """The wall-clock time and the UTC offset of each text, each NO_TIME where it has none."""
    starts = pc.list_element(pc.split_pattern(_plain(texts), " - "), 0)  # of an interval
    parts = pc.extract_regex(starts, _DATE_AND_CLOCK)
    dates = parts.field("date").dictionary_encode()
    days = _parse_dates(dates.dictionary.to_pylist(), order)[dates.indices.to_numpy()]
    clock, offset = parse_clocks(pc.binary_join_element_wise(parts.field("clock"), parts.field("compact"), ""))
    return np.where((days == NO_TIME) | (clock == NO_TIME), NO_TIME, days + clock), offset


def parse_clocks(texts: pa.Array) -> tuple[Ticks, Ticks]:
    """The time since midnight, which an empty text stands for, and the UTC offset."""
    clocks = _plain(texts).dictionary_encode()
    parsed = np.array([_parse_clock(text or "0") for text in clocks.dictionary.to_pylist()], np.int64).reshape(-1, 2)
    codes = clocks.indices.to_numpy()
    return parsed[codes, 0], parsed[codes, 1]


def _plain(texts: pa.Array) -> pa.Array:
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
    return pc.ascii_lower(pc.ascii_trim_whitespace(texts))


def _parse_clock(text: str) -> tuple[int, int]:
    if not (match := _CLOCK.fullmatch(text)) or match[5] not in _ZONES:
        return NO_TIME, NO_TIME
    hour, minute, second = int(match[1]), int(match[2] or 0), float((match[3] or "0").replace(",", "."))
    if hour > (12 if match[4] else 24) or minute > 59 or second >= 61:
        return NO_TIME, NO_TIME
    if match[4]:
        hour = hour % 12 + 12 * (match[4] == "p")
    offset = _ZONES[match[5]] * HOUR if match[5] else NO_TIME
    if match[6]:
        offset = int(match[6] + "1") * (int(match[7]) * HOUR + int(match[8] or 0) * MINUTE)
    return hour * HOUR + minute * MINUTE + round(second * SECOND), offset


def _parse_dates(texts: Sequence[str], order: str | None) -> Ticks:
    """`texts` are distinct, and in the order in which they first appear."""
    texts = _without_closing_years(texts)
    matches = (next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None) for text in texts)
    fields = [{key: text for key, text in match.groupdict().items() if text} if match else {} for match in matches]
    _refuse_yearless(texts, fields)
    open_dates = [(text, parts) for text, parts in zip(texts, fields, strict=True) if "first" in parts]
    if order or not open_dates:
        return _midnights(fields, order or "dayfirst")

    example, parts = next(
        (pair for pair in open_dates if int(pair[1]["first"]) != int(pair[1]["second"])), open_dates[0]
    )
    readings = {name: _midnights(fields, name) for name in list(_ORDERS)[: 3 if len(parts["y"]) == 2 else 2]}
    faults = {name: int((days == NO_TIME).sum()) for name, days in readings.items()}
    possible = [name for name in readings if faults[name] == min(faults.values())]
    # A rare order counts only where the usual ones would shuffle the rows, or leave the grid nearly empty.
    ordered = [name for name in possible if _in_order(readings[name])]
    if parts["separator"] != "-" and "yearfirst" in possible[1:] and ordered != ["yearfirst"]:
        possible.remove("yearfirst")
    best = max(possible, key=lambda name: _density(readings[name]))
    dotted = parts["separator"] == "." and "dayfirst" in possible and "yearfirst" not in possible
    if dotted and (len(texts) <= 12 or _density(readings["dayfirst"]) > _density(readings[best]) / 4):
        return readings["dayfirst"]
    rivals = [readings[name] for name in possible if not np.array_equal(readings[name], readings[best])]
    if rivals and (len(texts) <= 12 or max(map(_density, rivals)) > _density(readings[best]) / 4):
        raise InputError(f"dates like {example!r} are ambiguous. Give --date-format {' or '.join(possible)}.")
    return readings[best]


def _without_closing_years(texts: Sequence[str]) -> Sequence[str]:
    """Financial years, such as 2009-10 and 2009/10, as the years in which they begin."""
    spans = {text: re.fullmatch(r"(\d{4})[-/](\d\d)", text) for text in texts if text[:1].isdigit()}
    years = {text: span[1] for text, span in spans.items() if span and str(int(span[1]) + 1).endswith(span[2])}
    return [years.get(text, text) for text in texts] if len(years) == len(spans) > 1 else texts


def _refuse_yearless(texts: Sequence[str], fields: Sequence[dict[str, str]]) -> None:
    """Jan 05 is taken for a month of 2005, unless the rows count through each month as days do."""
    short = [index for index, parts in enumerate(fields) if parts.keys() == {"m", "y"} and len(parts["y"]) == 2]
    if len(short) < 3 or any(not 1 <= int(fields[index]["y"]) <= 31 for index in short):
        return
    months = [fields[index]["m"] for index in short]
    if 2 * len(list(groupby(months))) < len(months) and (len(set(months)) > 1 or len(months) >= 28):
        raise InputError(
            f"dates like {texts[short[0]]!r} may lack their day or their year. "
            "Give --date-format, such as '%b %d' or '%b %y'."
        )


def _in_order(days: Ticks) -> bool:
    return len(set(np.sign(np.diff(days[days != NO_TIME]))) - {0}) <= 1


def _density(days: Ticks) -> float:
    """How much of their own grid the dates fill. Monthly dates read the wrong way are twelve days each January."""
    dates = np.unique(days[days != NO_TIME]).view("M8[us]").astype("M8[D]")
    months = dates.astype("M8[M]")
    steps = np.diff((months if len(set((dates - months).tolist())) == 1 else dates).astype(np.int64))
    return float(np.gcd.reduce(steps) / steps.mean()) if len(steps) else 1.0


def _midnights(fields: Sequence[dict[str, str]], order: str) -> Ticks:
    keys = _ORDERS[order]
    dates = [
        dict(zip("ymd", map(parts.__getitem__, keys), strict=True)) if "first" in parts else parts for parts in fields
    ]
    years = _full_years({int(parts["y"]) for parts in dates if 0 < len(parts.get("y", "")) <= 2})
    return np.array([_midnight(parts, years) for parts in dates], np.int64)


def _full_years(short: set[int]) -> dict[int, int]:
    """Two-digit years as one unbroken era, which ends between 1969 and 2068."""
    years = sorted(short)
    if not years:
        return {}
    last = years[int(np.diff([*years, years[0] + 100]).argmax())]
    return {year: last + (1900 if last > 68 else 2000) - (last - year) % 100 for year in years}


def _midnight(parts: dict[str, str], years: dict[int, int]) -> int:
    if not parts:
        return NO_TIME
    year = years[int(parts["y"])] if len(parts["y"]) <= 2 else int(parts["y"])
    month = parts.get("m", str(3 * int(parts.get("q", 1)) - 2))
    number = int(month) if month.isdigit() else MONTHS.index(month[:3]) + 1
    try:
        if "w" in parts:
            day = np.datetime64(date.fromisocalendar(year, int(parts["w"]), 7))
        else:
            day = np.datetime64(f"{year:04}-{number:02}-{int(parts.get('d', 1)):02}")
    except ValueError:
        return NO_TIME
    return int(day.astype(np.int64)) * DAY if year < 200_000 else NO_TIME

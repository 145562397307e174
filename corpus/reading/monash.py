"""The `.tsf` files of the Monash forecasting archive."""

from collections.abc import Iterator
from datetime import datetime

from tsfoundry.hub.errors import InputError

from .records import Record

_FREQUENCIES = {"yearly": "Y", "quarterly": "Q", "monthly": "M", "weekly": "W", "daily": "D", "hourly": "h"}
_FREQUENCIES |= {"half_hourly": "30min", "minutely": "min"}


def tsf_records(text: str) -> Iterator[Record]:
    attributes: list[tuple[str, str]] = []
    freq, equal, lengths = None, False, set()
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        words = line.split()
        if line.startswith("@attribute") and len(words) == 3:
            attributes.append((words[1], words[2]))
        elif line.startswith("@frequency"):
            freq = _FREQUENCIES.get(words[-1], words[-1].replace("_minutes", "min").replace("_seconds", "s"))
        elif line.startswith("@equallength"):
            equal = words[-1] == "true"
        elif line and line[0] not in "#@":
            lengths.add(line.count(","))
            if equal and len(lengths) > 1:
                raise InputError(f"line {number} differs in length from the others, in spite of @equallength.")
            try:
                yield _record(line, attributes, freq)
            except ValueError as error:
                raise InputError(f"line {number} does not follow the @attribute lines ({error}).") from None


def _record(line: str, attributes: list[tuple[str, str]], freq: str | None) -> Record:
    *fields, values = line.split(":")
    record: dict[str, object] = {
        "freq": freq,
        "target": [float(text) for text in values.replace("?", "nan").split(",")],
    }
    for (name, kind), field in zip(attributes, fields, strict=True):
        if kind == "date":
            start = record["start"] = datetime.strptime(field, "%Y-%m-%d %H-%M-%S")
            if freq == "W":  # as for a table, a week is anchored on the day that dates it
                record["freq"] = "W-" + ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")[start.weekday()]
        else:
            record[name] = field
    return record

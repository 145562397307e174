"""Finding the table among titles, units and notes, in the first rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..series import default_variate_names
from .cells import COUNTER_NAMES, DATE_NAMES, ID_NAMES, STEP_NAMES, Kind, kind, role_name

HEAD_ROWS = 200

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    """`start` is the first row of data, and `skipped` counts the rows of text above it, other than the header."""

    names: list[str]
    kinds: list[Kind]
    start: int
    skipped: int
    found: bool


def find_header(rows: Sequence[Row]) -> Header:
    """Learn what the columns hold from the lower rows, find the first row like them, and look above it."""
    filled = [index for index, row in enumerate(rows) if any(cell.strip() for cell in row)]
    valued = [rows[index] for index in filled if any(kind(cell) in ("number", "date") for cell in rows[index])]
    if not valued:
        names = list(rows[filled[0]]) if filled else []
        return Header(names, ["text"] * len(names), filled[0] + 1 if filled else len(rows), 0, bool(filled))
    lower = valued[len(valued) // 2 :]
    width = Counter(map(len, lower)).most_common(1)[0][0]
    kinds = [_usual([row[column] for row in lower if column < len(row)]) for column in range(width)]

    data = [index for index in filled if not _is_heading(rows[index], kinds)]
    start = next((index for index in data if _is_complete(rows[index], kinds)), data[0] if data else filled[-1])
    above = [index for index in filled if index < start]
    while above and not _is_heading(rows[above[-1]], kinds):  # data with gaps
        start = above.pop()
    if above and start != filled[-1] and all(set(cell.strip()) == {"-"} for cell in rows[start]):
        above.append(start)  # a rule under the header, or units that are all none
        start += 1

    block = above[-1:]
    while block and block[0] - 1 in above:
        block.insert(0, block[0] - 1)
    best = max(block, key=lambda index: _merit(rows[index]), default=None)
    if (best is None or 2 * len(rows[best]) < width) and _names_are_numbers(rows[start], lower):
        return Header(list(rows[start]), kinds, start + 1, len(above), True)
    if best is None or (width > 1 and len(rows[best]) == 1):
        return Header(_default_names(kinds), kinds, start, len(above), False)
    return Header(list(rows[best]), kinds, max(above) + 1 if width == 1 else start, len(above) - 1, True)


def _usual(cells: Row) -> Kind:
    kinds = Counter(found for found in map(kind, cells) if found != "blank")
    return kinds.most_common(1)[0][0] if kinds else "blank"


def _is_complete(row: Row, kinds: Sequence[Kind]) -> bool:
    cells = [*row, *[""] * (len(kinds) - len(row))]
    return all(kind(cell) == usual for cell, usual in zip(cells, kinds, strict=False) if usual in ("number", "date"))


def _is_heading(row: Row, kinds: Sequence[Kind]) -> bool:
    pairs = [(kind(cell), usual, cell) for cell, usual in zip(row, kinds, strict=False) if kind(cell) != "blank"]
    if dates := [found for found, usual, _ in pairs if usual == "date"]:
        return "date" not in dates or (len(row) == 1 < len(kinds))
    numbers = [(found, cell) for found, usual, cell in pairs if usual == "number"]
    if not numbers:
        return (bool(pairs) and len(pairs) == 1 < len(kinds) and kinds.count("text") != 1) or len(row) == 1 < len(kinds)
    words = [cell for found, cell in numbers if found != "number"]
    return 2 * len(words) > len(numbers) or _has_role(words) or (bool(words) and "date" in kinds)


def _has_role(row: Row) -> bool:
    return any(role_name(cell) in (*DATE_NAMES, *STEP_NAMES, *ID_NAMES, "year", "month", "week") for cell in row)


def _merit(row: Row) -> tuple[bool, int, bool]:
    """Column names are more distinct than the groups above them and the units below them."""
    remark = len(row) == 1 and row[0].startswith(("#", "```"))
    return not remark, len({cell.strip() for cell in row} - {""}), _has_role(row)


def _names_are_numbers(row: Row, data: Sequence[Row]) -> bool:
    """Whether a first row of whole numbers names the columns: 0, 1, 2 from pandas, years, or the ids of sensors."""
    labelled = kind(row[0]) != "number"
    cells = [cell.strip() for cell in row[labelled:]]
    if row in data or not cells or not all(re.fullmatch(r"\d+", cell) for cell in cells) or kind(row[0]) == "date":
        return False
    if labelled and role_name(row[0]) in (*COUNTER_NAMES, *ID_NAMES) and all(below[0].strip() for below in data):
        return True
    numbers = [int(cell) for cell in cells]
    below = [cell.strip() for other in data for cell in other[labelled:] if kind(cell) == "number"]
    fractions = sum(not cell.lstrip("-").isdigit() for cell in below) / max(len(below), 1)
    if all(second == first + 1 for first, second in pairwise(numbers)):
        return (numbers[0] == 0 and (len(numbers) > 2 or fractions == 1)) or (len(numbers) > 2 and numbers[0] > 1500)
    return len(set(numbers)) == len(numbers) > 2 and fractions > 0.5


def _default_names(kinds: Sequence[Kind]) -> list[str]:
    variates = iter(default_variate_names(kinds.count("number")))
    return [next(variates) if usual == "number" else f"column {place}" for place, usual in enumerate(kinds, 1)]

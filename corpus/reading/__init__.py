"""The one reader: users' files, tables and arrays in, a `Panel` out.

`sources` says what was given and `formats` opens it. A table then passes through `layout`, which has `times`, `keys`
and `numbers` read its columns, and `grid` lay them out. Data that holds whole series goes through `records`.
"""

from .folders import data_files, source_name
from .options import ReadOptions
from .sources import read_series

__all__ = ["ReadOptions", "data_files", "read_series", "source_name"]

"""One look for every picture in cards and reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REAL = "#333b47"
SYNTHETIC = "#d9622b"
ACCENT = "#2a72b5"

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": "#b9bfc7",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "font.size": 8,
    "legend.frameon": False,
    "lines.linewidth": 0.9,
    "text.parse_math": False,  # a dollar sign in a user's name is not TeX
}


@contextmanager
def grid(
    rows: int, columns: int, row_height: float = 1.6, width: float = 9.0, **shared: Any
) -> Iterator[tuple["Figure", NDArray[Any]]]:
    """A figure and its (rows, columns) axes, to draw on inside the block. Sizes are in inches."""
    import matplotlib  # here, since most programs draw nothing and it is slow to load
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(width, rows * row_height), layout="constrained")
        yield figure, figure.subplots(rows, columns, squeeze=False, **shared)

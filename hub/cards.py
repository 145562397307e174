"""Model cards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from .provenance import Provenance
from .rendering import png, render

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Card:
    """What a model says of itself. In `snippet`, MODEL stands for its quoted folder name or Hub id."""

    title: str
    summary: str
    snippet: str
    tags: Sequence[str] = ()
    facts: Mapping[str, object] = field(default_factory=dict)
    picture: "Figure | None" = None

    def write(self, folder: Path, name: str, provenance: Provenance) -> None:
        text = render("tsfoundry.hub", "model.md.jinja", card=self, name=name, provenance=provenance)
        (folder / "README.md").write_text(text, encoding="utf-8")
        if self.picture:
            (folder / "preview.png").write_bytes(png(self.picture))

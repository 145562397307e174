"""Writing files and folders so that they appear whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def staged(path: str | Path) -> Iterator[Path]:
    """A scratch path to write a file or folder to. It is moved to `path` if the block succeeds.

    Where `path` is a folder already, files of the same names are replaced and the others are kept.
    """
    path = Path(path).resolve()
    nearest = next(folder for folder in (path, *path.parents) if folder.is_dir())
    with TemporaryDirectory(prefix=".partial-", dir=nearest) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        path.parent.mkdir(parents=True, exist_ok=True)
        if draft.is_dir() and path.is_dir():
            for file in sorted(draft.iterdir()):
                shutil.move(file, path / file.name)
        else:
            draft.replace(path)

"""Reading JSON, and writing files and folders so that they appear whole or not at all."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .errors import InputError


def local_path(path: str | Path) -> Path:
    """Where to write, with `~` expanded. A URL is refused, since `Path` would make a folder called `s3:` of it."""
    if re.match(r"[a-z][a-z0-9+]+:/", Path(path).as_posix()):
        raise InputError(f"{path} is a URL, and only a corpus can be built at one. Give a local path.")
    return Path(path).expanduser()


def require_empty(folder: Path, kind: str) -> None:
    """For a folder that does not bear the mark of `kind`. Hidden files, such as Git's, do not count."""
    if folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds something other than {kind}. Choose a new or empty folder.")


def require_new_file(path: str | Path, suffixes: Sequence[str], overwrite: bool) -> None:
    path = local_path(path)
    if path.is_dir() or not path.name.lower().endswith(tuple(suffixes)):
        raise InputError(f"{path} must be a file that ends in one of: {', '.join(suffixes)}.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or give --overwrite.")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}). Save or download it again.") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} does not hold a JSON object. Save or download it again.")
    return content


@contextmanager
def staged(path: str | Path) -> Iterator[Path]:
    """A scratch path to write a file or folder to. It is moved to `path` if the block succeeds.

    Where `path` is a folder already, files of the same names are replaced and the others are kept.
    """
    path = local_path(path).resolve()
    nearest = next(folder for folder in (path, *path.parents) if folder.is_dir())
    with TemporaryDirectory(prefix=".partial-", dir=nearest) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        path.parent.mkdir(parents=True, exist_ok=True)
        _move(draft, path)


def _move(draft: Path, path: Path) -> None:
    if draft.is_dir() and path.is_dir():
        for child in sorted(draft.iterdir()):
            _move(child, path / child.name)
    else:
        draft.replace(path)

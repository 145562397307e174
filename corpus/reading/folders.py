"""Which files of a folder hold data, and what a source is called."""

import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePath

from tsfoundry.hub.errors import InputError

from .formats import DATA_SUFFIXES, split_name
from .keys import natural

_DATASET_MARKS = ("state.json", "manifest.json", "metadata.json", "dataset_dict.json")
_BOOKKEEPING = {*_DATASET_MARKS, "dataset_info.json", "dataset_infos.json", "config.json"}


def source_name(path: str | Path) -> str:
    """The name of a file or folder, without its parents and suffixes."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    if path.is_dir() and re.fullmatch(r"\d*[A-Z]", path.name):  # GIFT-Eval's ett1/15T
        return f"{path.parent.name}_{path.name}"
    return (path.name if path.is_dir() else split_name(path)[0]) or "data"


def holds_data(relative: PurePath) -> bool:
    hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in relative.parts)
    cached = relative.name.startswith("cache-") and relative.suffix == ".arrow"  # left by Dataset.map
    return (
        not (hidden or cached) and relative.name not in _BOOKKEEPING and split_name(Path(relative))[1] in DATA_SUFFIXES
    )


def whole_name(relative: PurePath) -> str:
    """A file's path without suffixes. A table's parts, as Spark, Dask, Arrow and `datasets` name them, share one."""
    name, suffix = split_name(Path(relative))
    if suffix == ".parquet":  # part-1.csv may as well be the sales of a spare part
        name = re.sub(r"^part-\d+$", "part", name)
    name = re.sub(r"^(part)(?:-\d{5}.*|\.\d+$)|-\d{5}-of-\d{5}.*", r"\1", name)
    return (relative.parent / name).as_posix()


def training_part(files: Iterable[PurePath]) -> list[PurePath]:
    """Where a dataset has a train split, its files alone: the other splits repeat them, or are held out."""
    splits = {file: re.search(r"(?:^|/)(train|test|validation)(?:/|-\d{5})", file.as_posix()) for file in files}
    trained = any(split and split[1] == "train" for split in splits.values())
    return [file for file, split in splits.items() if not (trained and split and split[1] != "train")]


def files_in(folder: Path) -> tuple[list[Path], list[str]]:
    """The data files at any depth, in natural order, and the names of the others."""
    found = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    found = sorted((path for path in found if not path.as_posix().startswith(".")), key=lambda path: natural(str(path)))
    data = training_part(filter(holds_data, found))
    if not data:
        raise InputError(f"the folder holds no data files ({', '.join(DATA_SUFFIXES)}).")
    others = set(found).difference(data)
    noted = [path.name for path in found if path in others and path.name not in _BOOKKEEPING]
    return [folder / file for file in data], [name for name in noted if not name.endswith((".md", ".png"))]


def data_files(path: str | Path) -> list[Path]:
    """The sources in a folder, each to be read on its own: data files, saved datasets, and tables in parts.

    Anything else, a file, a saved dataset or a Hub id, is its own only source.
    """
    path = Path(path).expanduser()
    if not path.is_dir():
        return [path]
    try:
        files = files_in(path)[0]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None

    wholes: dict[Path, list[str]] = {}
    for file in files:
        wholes.setdefault(file.parent, []).append(whole_name(file))
    in_parts = {folder for folder, names in wholes.items() if len(set(names)) == 1 < len(names)}

    def source(file: Path) -> Path:
        folders = [path / parent for parent in reversed(file.relative_to(path).parents)]
        marked = (folder for folder in folders if any((folder / mark).is_file() for mark in _DATASET_MARKS))
        return next(marked, file.parent if file.parent in in_parts else file)

    return list(dict.fromkeys(map(source, files)))

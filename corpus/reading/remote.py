"""Datasets on the Hub, fetched as plain files: no loading script runs."""

from pathlib import Path, PurePosixPath

from tsfoundry.hub.download import download, list_files
from tsfoundry.hub.errors import InputError

from .folders import holds_data, training_part
from .limits import check_bytes
from .options import ReadOptions


def download_dataset(repo_id: str, options: ReadOptions) -> tuple[Path, list[Path]]:
    """The local folder of a dataset's chosen subset, and its data files."""
    sizes = {PurePosixPath(name): size for name, size in list_files(repo_id, "dataset", options.revision).items()}
    data = sorted(filter(holds_data, sizes))
    files = training_part(file for file in data if file.is_relative_to(options.subset or ""))
    if not data:
        raise InputError("the repository holds no data files.")
    if not files or len({file.parent for file in files}) > 1:
        subsets = sorted({str(file.parent) for file in files or data})
        raise InputError(f"choose a --subset of: {', '.join(subsets[:40])}{', …' * (len(subsets) > 40)}.")
    check_bytes(sum(sizes[PurePosixPath(file)] for file in files))
    root = download(repo_id, [str(file) for file in files], repo_type="dataset", revision=options.revision)
    return root / files[0].parent, [root / file for file in files]

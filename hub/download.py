"""The one way to name a model: a folder, or else a Hub id."""

from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from .errors import InputError

_MODEL_FILES = ("config.json", "model.safetensors")
_HUB_OPTIONS = {"revision", "token", "cache_dir", "force_download", "local_files_only"}


def model_folder(name: str | Path, subfolder: str = "", **options: Any) -> Path:
    """The local folder of a model, downloaded if need be."""
    root = Path(name)
    if not root.exists():
        wanted = [Path(subfolder, file).as_posix() for file in _MODEL_FILES]
        hub_options = {key: value for key, value in options.items() if key in _HUB_OPTIONS}
        root = Path(snapshot_download(str(name), allow_patterns=wanted, **hub_options))
    for file in _MODEL_FILES:
        if not (root / subfolder / file).is_file():
            raise InputError(f"{Path(name, subfolder)} is not a model: it has no {file}.")
    return root / subfolder

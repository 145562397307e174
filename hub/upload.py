"""Pushing a model's or a corpus's own files to the Hub."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import RepositoryNotFoundError
from safetensors import SafetensorError, safe_open

from .download import MODEL_FILES, hub_errors, model_folder
from .errors import InputError
from .files import read_json

SHIM = "modeling_tsfoundry"

_CARD = "README.md"
_FILES_PER_COMMIT = 100  # the Hub times out on commits of many more
_SCAFFOLD = {".gitattributes", _CARD, "LICENSE"}


@dataclass(frozen=True)
class Artefact:
    """What to push. `files[0]` is a JSON file, by whose content `is_same_kind` knows a repository it may replace.

    Files of an earlier push that match `stale` and are not in `files` are removed.
    """

    folder: Path
    repo_type: str
    files: Sequence[str]
    is_same_kind: Callable[[dict[str, Any]], bool]
    stale: str = "(?!)"


def model_artefact(folder: str | Path) -> Artefact:
    folder = model_folder(Path(folder).expanduser().absolute())
    kind = read_json(folder / "config.json").get("model_type")
    if not (folder / f"{SHIM}.py").is_file() and not str(kind).startswith("tsfoundry_"):
        raise InputError(f"{folder} holds a {kind!r} model, which tsfoundry did not save.")
    try:
        safe_open(folder / "model.safetensors", "numpy")
    except SafetensorError as error:
        raise InputError(f"{folder}: model.safetensors is truncated or damaged ({error}).") from None
    extras = [name for name in (f"{SHIM}.py", "preview.png") if (folder / name).is_file()]
    return Artefact(folder, "model", [*MODEL_FILES, *extras], lambda config: config.get("model_type") == kind)


def push(
    artefact: Artefact,
    repo_id: str,
    *,
    private: bool | None = True,
    subfolder: str = "",
    token: str | None = None,
    commit_message: str = "Upload with tsfoundry",
) -> str:
    """Upload, and return the repository's URL. After an interruption the same call sends only what is missing."""
    private, place = private is not False, PurePosixPath(subfolder)
    if place.is_absolute() or ".." in place.parts or (subfolder and artefact.repo_type != "model"):
        raise InputError(f"{subfolder!r} cannot be the subfolder: only a model can have one, inside its repository.")
    api = HfApi(token=token)
    with hub_errors(repo_id, writing=True):
        url = api.create_repo(repo_id, repo_type=artefact.repo_type, private=private, exist_ok=True)
        repo: dict[str, Any] = {"repo_id": url.repo_id, "repo_type": artefact.repo_type}
        is_private, present = _inspect(api, repo, place)
        if private and is_private is False:
            raise InputError(f"{repo_id} exists and is public. Give --public (private=False), or choose another name.")
        if present - _SCAFFOLD:
            marker = artefact.files[0]
            found = marker in present and read_json(Path(api.hf_hub_download(filename=str(place / marker), **repo)))
            if not (found and artefact.is_same_kind(found)):
                raise InputError(f"{repo_id} holds something else. Choose a new or empty repository.")

        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            CommitOperationAdd(str(place / name), artefact.folder / name) for name in artefact.files
        ]
        if (card := artefact.folder / _CARD).is_file():
            text = _with_repo_id(card.read_text(encoding="utf-8"), url.repo_id, subfolder)
            operations.append(CommitOperationAdd(str(place / _CARD), text.encode()))
        stale = sorted(name for name in present.difference(artefact.files) if re.fullmatch(artefact.stale, name))
        operations += [CommitOperationDelete(str(place / name)) for name in stale]
        for first in range(0, len(operations), _FILES_PER_COMMIT):
            api.create_commit(
                operations=operations[first : first + _FILES_PER_COMMIT], commit_message=commit_message, **repo
            )
        if is_private and not private:
            api.update_repo_settings(private=False, **repo)
    return str(url)


def _inspect(api: HfApi, repo: dict[str, Any], place: PurePosixPath) -> tuple[bool | None, set[str]]:
    """Whether a repository is private, and its files under `place`. Models in subfolders are others' business."""
    try:
        info: Any = api.repo_info(**repo)
    except RepositoryNotFoundError:
        return None, set()
    paths = [PurePosixPath(file.rfilename) for file in info.siblings or []]
    inside = [path.relative_to(place) for path in paths if path.is_relative_to(place)]
    return info.private, {str(path) for path in inside if repo["repo_type"] != "model" or len(path.parts) == 1}


def _with_repo_id(card: str, repo_id: str, subfolder: str) -> str:
    """A card whose snippet loads from the Hub. The rest, which its owner may have edited, stays as it is."""
    source = json.dumps(repo_id) + (f", subfolder={json.dumps(subfolder)}" if subfolder else "")
    call = r'((?:from_pretrained|load_dataset)\()"(?:[^"\\\n]|\\.)*"'
    return re.sub(call, lambda match: match[1] + source, card, count=1)

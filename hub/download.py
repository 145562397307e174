"""The one way to name a model, a folder or else a Hub id, and the Hub's failures in plain words."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from glob import escape
from pathlib import Path
from typing import Any

import huggingface_hub

from .errors import InputError, unknown_name

MODEL_FILES = ("config.json", "model.safetensors")
HUB_OPTIONS = ("subfolder", "revision", "token", "cache_dir", "force_download", "local_files_only")

_TIMEOUT_SECONDS = 15
_LOG_IN = "Run `hf auth login`, or set HF_TOKEN"


def is_hub_id(name: str | Path) -> bool:
    """Whether `name` reads as OWNER/REPO. Under a folder that exists, it is a mistyped path instead."""
    match = re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", name if isinstance(name, str) else name.as_posix(), re.ASCII)
    return match is not None and not Path(match[1]).exists()


@contextmanager
def hub_errors(repo_id: str, writing: bool = False) -> Iterator[None]:
    """Turn whatever the Hub client raises into one line that says what to do."""
    from huggingface_hub import errors

    try:
        yield
    except errors.HFValidationError as error:
        raise InputError(f"{repo_id!r} is not a Hub id like owner/name ({error}).") from None
    except (errors.HTTPError, errors.LocalEntryNotFoundError, ConnectionError, RuntimeError) as error:  # type: ignore[attr-defined]
        cause: BaseException = error
        while cause.__cause__ and not isinstance(cause, errors.HTTPError):  # type: ignore[attr-defined]
            cause = cause.__cause__
        if isinstance(cause, RuntimeError):
            raise
        raise InputError(f"{repo_id}: {_explain(cause, writing)}") from None


def _explain(error: BaseException, writing: bool) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.OfflineModeIsEnabled):
        return "the Hub is switched off by HF_HUB_OFFLINE." + " No local folder or cached copy has this name." * (
            not writing
        )
    if isinstance(error, errors.LocalEntryNotFoundError):
        return "it is neither a local folder nor in the cache, and downloads are switched off."
    if not isinstance(error, errors.HfHubHTTPError):
        again = "what was uploaded is kept" if writing else "if you meant a local path, it does not exist"
        return f"the connection to the Hub failed ({str(error) or type(error).__name__}). Try again; {again}."
    status, said = error.response.status_code, error.server_message or ""
    if isinstance(error, errors.RevisionNotFoundError):
        return "the repository has no such revision."
    if isinstance(error, errors.GatedRepoError):
        return f"the repository is gated. Accept its terms on the Hub. {_LOG_IN}."
    if status == 401 and (writing or not isinstance(error, errors.RepositoryNotFoundError)):
        return f"the Hub refused the token, or there is none. {_LOG_IN}."
    if status == 403:
        return f"the token may not {'write to' if writing else 'read'} this repository. {_LOG_IN} to one that may."
    if isinstance(error, errors.RepositoryNotFoundError):
        return f"not found, locally or on the Hub. If the repository is private, it needs a valid token. {_LOG_IN}."
    return f"the Hub answered {status} ({' '.join(said.split())}). Try again later."


def list_files(repo_id: str, repo_type: str, revision: str | None = None) -> dict[str, int]:
    """The size in bytes of each file of a repository."""
    api = huggingface_hub.HfApi()
    with hub_errors(repo_id):
        commit = api.repo_info(repo_id, repo_type=repo_type, revision=revision, timeout=_TIMEOUT_SECONDS).sha
        entries = api.list_repo_tree(repo_id, repo_type=repo_type, revision=commit, recursive=True)
        return {entry.path: entry.size for entry in entries if isinstance(entry, huggingface_hub.RepoFile)}


def download(repo_id: str, files: Sequence[str], **options: Any) -> Path:
    """The folder in the Hub's cache that holds those of `files` that the repository has."""
    with hub_errors(repo_id):
        return Path(huggingface_hub.snapshot_download(repo_id, allow_patterns=list(map(escape, files)), **options))


def model_folder(name: str | Path, subfolder: str = "", **options: Any) -> Path:
    """The local folder of a model, downloaded if need be."""
    for key in options.keys() - set(HUB_OPTIONS):
        raise unknown_name("option", key, HUB_OPTIONS)
    root, subfolder = Path(name).expanduser(), subfolder or ""
    if root.exists():
        if options.get("revision") not in (None, "main"):
            raise InputError(f"{name} is a local folder, which has no revision {options['revision']!r}.")
    elif is_hub_id(name):
        root = download(root.as_posix(), [Path(subfolder, file).as_posix() for file in MODEL_FILES], **options)
    else:
        raise InputError(f"{name}: no such folder. Give a model's folder, or a Hub id like owner/name.")
    for file in MODEL_FILES:
        if not (root / subfolder / file).is_file():
            raise InputError(f"{Path(name, subfolder)} is not a model: it has no {file}.")
    return root / subfolder

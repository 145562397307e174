from pathlib import Path
from typing import Annotated

import typer

from tsfoundry.hub.errors import InputError


def push(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A saved generator, corpus or forecaster.")],
    repo_id: Annotated[str, typer.Argument(metavar="REPO_ID", help="The repository, as owner/name.")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone see it. It is private otherwise.")] = False,
    subfolder: Annotated[str, typer.Option(help="Where in the repository a model goes.")] = "",
) -> None:
    """Upload to the Hugging Face Hub. Run it again to resume."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder.")
    if (folder / "config.json").is_file():
        from tsfoundry.hub import upload

        print(upload.push(upload.model_artefact(folder), repo_id, private=not public, subfolder=subfolder))
    elif (folder / "manifest.json").is_file():
        from tsfoundry.corpus import push_to_hub

        print(push_to_hub(folder, repo_id, private=not public, subfolder=subfolder))
    else:
        raise InputError(f"{folder} is not a model or a finished corpus: it has no config.json or manifest.json.")

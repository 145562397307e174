"""A corpus's folder, local or at an fsspec URL, in which files appear whole or not at all."""

import hashlib
import posixpath
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem

from tsfoundry.hub.errors import InputError

SCRATCH = ".building"  # drafts and receipts; gone once the corpus is finished


class Store:
    def __init__(self, location: str | Path) -> None:
        self.location = (
            str(location).rstrip("/") if "://" in str(location) else str(Path(location).expanduser().absolute())
        )
        try:
            if self.is_local:
                self.location = self.root
            elif (bucket := self.root.partition("/")[0]) and not self.fs.exists(bucket):  # or writing would make it
                raise FileNotFoundError(f"{bucket} does not exist, or may not be read")
        except Exception as error:  # each protocol's library has errors of its own
            raise InputError(f"Cannot open {location}: {error}") from None

    @property
    def _resolved(self) -> Any:
        # Looked up on each use, since a connection does not survive a fork. fsspec caches it for each process.
        return url_to_fs(self.location) if "://" in self.location else (LocalFileSystem(), self.location)

    @property
    def fs(self) -> Any:
        return self._resolved[0]

    @property
    def root(self) -> str:
        return str(self._resolved[1])

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    def path(self, name: str) -> str:
        """The path of a file, about which nothing is remembered: other processes write here too."""
        self.fs.invalidate_cache()
        return posixpath.join(self.root, name) if name else self.root

    def exists(self, name: str) -> bool:
        return bool(self.fs.exists(self.path(name)))

    def sizes(self, folder: str = "") -> dict[str, int]:
        """The bytes of each entry in a folder, by its name in the store."""
        entries = self.fs.ls(self.path(folder), detail=True) if self.exists(folder) else []
        return {posixpath.join(folder, posixpath.basename(entry["name"])): entry["size"] for entry in entries}

    def read(self, name: str) -> bytes:
        return bytes(self.fs.cat_file(self.path(name)))

    def sha256(self, name: str) -> str | None:
        """None for a missing file."""
        try:
            with self.fs.open(self.path(name), "rb") as file:
                digest = hashlib.sha256()
                while chunk := file.read(2**22):
                    digest.update(chunk)
        except FileNotFoundError:
            return None
        return digest.hexdigest()

    @contextmanager
    def create(self, name: str) -> Iterator[IO[bytes]]:
        """A file to write, which takes its name if the block succeeds."""
        draft, final = self.path(f"{SCRATCH}/{uuid.uuid4().hex}.draft"), self.path(name)
        try:
            for path in (draft, final):
                self.fs.makedirs(posixpath.dirname(path), exist_ok=True)
            with self.fs.open(draft, "wb") as file:
                yield file
            self.fs.mv(draft, final)
        except OSError as error:
            cause = error.strerror or error
            raise OSError(
                f"Cannot write {self.location}/{name}: {cause}. Mend that and rerun; finished shards are kept."
            ) from error
        finally:
            with suppress(OSError):
                self.fs.rm_file(draft)

    def write(self, name: str, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)

    def remove(self, name: str) -> None:
        """Remove a file, or a folder of files."""
        for path in self.fs.find(self.path(name)):
            self.fs.rm_file(path)
        with suppress(OSError):  # an object store has no folders
            self.fs.rmdir(self.path(name))

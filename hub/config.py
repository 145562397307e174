"""The strict config that every model's `config.json` follows."""

from dataclasses import field, fields
from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig

from .errors import InputError, unknown_name
from .files import read_json
from .settings import validate

FORMAT_VERSION = 1

# Keys that transformers itself adds on the way in.
_BOOKKEEPING = {"model_type", "auto_map", "name_or_path", "_name_or_path", "_commit_hash", "attn_implementation"}


class HubConfig(PreTrainedConfig):
    """Subclasses declare fields with defaults. Values are checked against the annotations, pydantic's included."""

    format_version: int = FORMAT_VERSION
    references: list[str] = field(default_factory=list)

    def __post_init__(self, **kwargs: Any) -> None:
        if validate(int, self.format_version, "format_version") > FORMAT_VERSION:
            raise InputError(
                f"The model has format version {self.format_version}, and this tsfoundry reads up to "
                f"{FORMAT_VERSION}. Upgrade tsfoundry."
            )
        own = self._own_fields()
        for key in kwargs.keys() - _BOOKKEEPING:
            raise unknown_name(f"{type(self).__name__} setting", key, own)
        for name, kind in own.items():
            setattr(self, name, validate(kind, getattr(self, name), f"{type(self).__name__}.{name}"))
        super().__post_init__(**kwargs)  # type: ignore[no-untyped-call]

    def settings(self) -> dict[str, Any]:
        """The values of the fields that the model declares."""
        return {name: getattr(self, name) for name in self._own_fields()}

    def _own_fields(self) -> dict[str, Any]:
        inherited = {entry.name for entry in fields(HubConfig)}
        return {entry.name: entry.type for entry in fields(self) if entry.name not in inherited}


def read_config(path: Path) -> dict[str, Any]:
    """A `config.json`, of any model."""
    return read_json(path)

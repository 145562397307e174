"""Settings that reject unknown keys and wrong types, from keywords or YAML."""

import hashlib
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import pydantic
import yaml

from .errors import InputError, unknown_name


class Settings(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def validate[T](kind: type[T], value: object, where: str) -> T:
    """`value` as a `kind`, or a one-line error that begins with `where`."""
    try:
        return pydantic.TypeAdapter(kind).validate_python(value)
    except pydantic.ValidationError as error:
        said = ((".".join(map(str, f["loc"])), f["msg"].removeprefix("Value error, ")) for f in error.errors())
        faults = (": ".join(filter(None, fault)).rstrip(".") for fault in said)
        raise InputError(f"{where}: {'; '.join(faults)}.") from None


def presets(folder: str) -> dict[str, Path]:
    """The YAML files in `configs/<folder>`, by name."""
    return {path.stem: path for path in sorted(Path(str(files("tsfoundry.configs")), folder).glob("*.yaml"))}


class _Loader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would drop a list of sources without a word."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if (name := str(key.value)) in lines:
                raise ValueError(f"{name!r} is given twice, on lines {lines[name]} and {key.start_mark.line + 1}.")
            lines[name] = key.start_mark.line + 1
        return node


def read_preset(folder: str, name_or_path: str | Path) -> Any:
    """The content of a preset in `configs/<folder>`, or of a YAML file."""
    path = presets(folder).get(str(name_or_path), Path(name_or_path).expanduser())
    if not path.is_file():
        raise unknown_name("preset or YAML file", str(name_or_path), presets(folder))
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def settings_hash(settings: Any) -> str:
    """A SHA-256 of anything that JSON can hold, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()

"""The base of every generator and forecaster: a `PreTrainedModel` that loads whole or refuses."""

import hashlib
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from transformers import AutoConfig, AutoModel, PreTrainedModel

from .cards import Card
from .config import HubConfig, read_config
from .download import HUB_OPTIONS, model_folder
from .errors import InputError, unknown_name
from .files import local_path, require_empty, staged
from .hardware import named_device
from .provenance import Provenance
from .randomness import seeded
from .upload import SHIM, model_artefact, push

# What the Auto classes pass along, or what holds here anyway: weights are safetensors, and no downloaded code runs.
_INERT = ("_from_auto", "adapter_kwargs", "name_or_path", "trust_remote_code")
_ONLY = {
    "dtype": (None, "auto", "float32", torch.float32),
    "torch_dtype": (None, "auto", "float32", torch.float32),
    "proxies": (None,),
    "use_safetensors": (None, True),
    "weights_only": (True,),
}


class HubModel(PreTrainedModel):
    """A subclass sets `config_class`, builds its modules from the config alone, and describes itself in `card`.

    Saving and loading bypass transformers' own, which builds on the meta device (GPyTorch cannot), leaves
    missing tensors uninitialised, and maps the file so that overwriting it changes a loaded model.
    """

    config_class: type[HubConfig] = HubConfig
    provenance: Provenance

    def __init_subclass__(cls, **kwargs: Any) -> None:
        config_class = cls.config_class
        super().__init_subclass__(**kwargs)  # type: ignore[no-untyped-call]
        cls.config_class = config_class
        if config_class.model_type:
            AutoConfig.register(config_class.model_type, config_class, exist_ok=True)
            AutoModel.register(config_class, cls, exist_ok=True)

    def __init__(self, config: HubConfig | None = None, **settings: Any) -> None:
        if config is not None and settings:
            raise InputError(f"Give {type(self).__name__} a config or settings, not both.")
        super().__init__(config or self.config_class(**settings))
        self.provenance = Provenance()
        # `device` and `dtype` are read off the first parameter, and a prior has no other.
        self.anchor = torch.nn.Parameter(torch.empty(0), requires_grad=False)
        self.post_init()  # type: ignore[no-untyped-call]

    def init_weights(self) -> None:
        """Keep each module's own initialisation."""

    @classmethod
    def register_for_auto_class(cls, auto_class: object = None) -> None:
        """Do nothing: transformers would copy this package's source into the next save."""

    def card(self) -> Card:
        raise NotImplementedError

    def digest(self) -> str:
        """A SHA-256 of the settings and weights, the same before a save and after a load."""
        settings = json.dumps([self.config.model_type, self.config.settings()], sort_keys=True, default=repr)
        return hashlib.sha256(settings.encode() + self._weights()).hexdigest()

    def _weights(self) -> bytes:
        tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in self.state_dict().items()}
        return save(tensors | {"fingerprints": torch.tensor(self.provenance.fingerprints)}, {"format": "pt"})

    @classmethod
    def check_destination(cls, folder: str | Path) -> None:
        """Refuse a path that holds anything but a model of this class."""
        config = local_path(folder) / "config.json"
        if not config.is_file() or read_config(config).get("model_type") != cls.config_class.model_type:
            require_empty(config.parent, f"a {cls.__name__}")

    def save_pretrained(self, save_directory: str | Path) -> None:  # type: ignore[override]
        """Write `config.json`, `model.safetensors` and a card to a new folder, or over a model of this class."""
        self.check_destination(save_directory)
        model, config = type(self), self.config_class
        self.config.references = list(self.provenance.references)
        self.config.architectures = [model.__name__]
        self.config.auto_map = {"AutoConfig": f"{SHIM}.{config.__name__}", "AutoModel": f"{SHIM}.{model.__name__}"}
        with staged(save_directory) as folder:
            folder.mkdir()
            self.config.to_json_file(folder / "config.json")
            (folder / "model.safetensors").write_bytes(self._weights())
            (folder / f"{SHIM}.py").write_text(
                "".join(f"from {kind.__module__} import {kind.__name__}\n" for kind in (config, model))
            )
            self.card().write(folder, folder.name, self.provenance)

    def push_to_hub(self, repo_id: str, **options: Any) -> str:
        """Upload, and return the URL. Options: `private` (true by default), `subfolder`, `token`, `commit_message`."""
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            return push(model_artefact(folder), repo_id, **options)

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls, name: str | Path, *, config: HubConfig | None = None, device_map: Any = None, **options: Any
    ) -> Self:
        """Load from a folder or a Hub id, with `revision`, `subfolder`, `token` and `cache_dir` as on the Hub.

        `device_map` names one device. An option that cannot be honoured is refused.
        """
        device = _device(device_map)
        folder = model_folder(name, **_hub_options(options))
        settings = read_config(folder / "config.json")
        if settings.get("model_type") != cls.config_class.model_type:
            raise InputError(f"{name} holds a {settings.get('model_type')!r} model, not a {cls.__name__}.")
        if config is not None and not isinstance(config, cls.config_class):
            raise InputError(f"config must be a {cls.config_class.__name__}, not {type(config).__name__}.")
        with seeded(0):
            model = cls(cls.config_class(**settings | (config.settings() if config else {})))
        try:
            tensors = load((folder / "model.safetensors").read_bytes())
            model.provenance = Provenance(tuple(model.config.references), tensors.pop("fingerprints").numpy())
            model.load_state_dict(tensors)
        except SafetensorError as error:
            raise InputError(f"{name}: model.safetensors is truncated or damaged ({error}).") from None
        except (KeyError, RuntimeError) as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{name}: model.safetensors has missing or misshapen tensors: {cause}") from None
        model.train(False)
        torch.nn.Module.to(model, device)
        return model


def _hub_options(options: dict[str, Any]) -> dict[str, Any]:
    for key, value in options.items():
        if key in _ONLY and value not in _ONLY[key]:
            raise InputError(f"{key}={value!r} is not supported. Leave it out.")
        if key not in (*HUB_OPTIONS, *_INERT, *_ONLY):
            raise unknown_name("option", key, (*HUB_OPTIONS, "config", "device_map"))
    return {key: value for key, value in options.items() if key in HUB_OPTIONS}


def _device(device_map: Any) -> torch.device:
    if isinstance(device_map, dict) and device_map.keys() == {""}:
        device_map = device_map[""]
    return named_device("cpu" if device_map is None else device_map, "device_map")

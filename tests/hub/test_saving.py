"""Saving and loading, for every registered generator and the forecaster."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import ModelCard
from safetensors.torch import load_file, save_file
from saved_models import MODELS, make, output

from tsfoundry.corpus import AutoGenerator, KernelSynth, Panel, read_series
from tsfoundry.hub import InputError
from tsfoundry.pretrain import Forecaster


@pytest.fixture(scope="module", params=MODELS)
def saved(request, tmp_path_factory):
    model, folder = make(request.param), tmp_path_factory.mktemp("saved") / "model"
    model.save_pretrained(folder)
    return model, folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved[1], tmp_path / "copy")


def tensors(model):
    return dict([*model.named_parameters(), *model.named_buffers()])


def test_a_loaded_model_is_the_saved_one(saved):
    model, folder = saved
    for loader in (type(model), transformers.AutoModel):
        loaded = loader.from_pretrained(folder)
        assert type(loaded) is type(model) and not loaded.training and loaded.digest() == model.digest()
        assert loaded.provenance.references == model.provenance.references
        np.testing.assert_array_equal(output(loaded), output(model))


def test_every_perturbed_tensor_survives_two_round_trips(saved, folder):
    model = type(saved[0]).from_pretrained(folder)
    noise = torch.Generator().manual_seed(0)
    for tensor in model.state_dict().values():
        if tensor.is_floating_point():
            tensor.mul_(1 + 1e-3 * torch.rand(tensor.shape, generator=noise))
    loaded = model
    for _ in range(2):
        loaded.save_pretrained(folder)
        loaded = transformers.AutoModel.from_pretrained(folder)
    torch.testing.assert_close(tensors(loaded), tensors(model), rtol=0, atol=0, equal_nan=True)
    np.testing.assert_array_equal(output(loaded), output(model))


def truncate(folder):
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-5])


def drop_tensor(folder):
    weights = {name: tensor.clone() for name, tensor in load_file(folder / "model.safetensors").items()}
    del weights[max(weights.keys() - {"fingerprints"})]
    save_file(weights, folder / "model.safetensors")


def edit_config(**changes):
    def edit(folder):
        (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))

    return edit


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (truncate, "truncated"),
        (drop_tensor, "Missing key"),
        (lambda folder: (folder / "model.safetensors").unlink(), "no model.safetensors"),
        (lambda folder: (folder / "config.json").write_text("{"), "not valid JSON"),
        (edit_config(model_type="bert"), "holds a 'bert' model"),
        (edit_config(format_version=99, later_setting=1), "format version 99.*Upgrade"),
        (edit_config(format_version="one"), "format_version"),
        (edit_config(typo=1), "Unknown .* 'typo'"),
    ],
)
def test_damage_is_refused_by_its_cause(saved, folder, damage, cause):
    damage(folder)
    with pytest.raises(InputError, match=cause):
        type(saved[0]).from_pretrained(folder)


def test_a_folder_that_holds_something_else_is_left_alone(saved, tmp_path):
    for name, content in [("notes.txt", "mine"), ("config.json", '{"model_type": "bert"}')]:
        (tmp_path / name).write_text(content)
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        for destination in (tmp_path, tmp_path / name):
            with pytest.raises(InputError, match="holds something other"):
                saved[0].save_pretrained(destination)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_card_has_metadata_a_picture_a_snippet_that_runs_and_no_local_path(saved, monkeypatch):
    folder = saved[1]
    card = ModelCard.load(folder / "README.md")
    assert card.data.library_name == "tsfoundry" and "time-series" in card.data.tags
    assert "(preview.png)" in card.text and (folder / "preview.png").read_bytes().startswith(b"\x89PNG")
    assert not any(str(folder.parent).encode() in path.read_bytes() for path in folder.iterdir())
    monkeypatch.chdir(folder.parent)
    exec(card.text.split("```python\n")[1].split("```")[0], {})


def test_names_from_the_data_stay_text_on_the_card(tmp_path):
    name = "<script>a|b ![x](y) `z`\n# 温度"
    [series] = read_series([{"target": np.random.default_rng(0).normal(size=300), "variate_names": [name]}])
    make("regen", Panel(name, [series])).save_pretrained(tmp_path)
    card = (tmp_path / "README.md").read_text(encoding="utf-8")
    assert "温度" in card and not any(text in card for text in ("<script", "a|b", "![x]", "`z`", "\n# 温度"))


@pytest.fixture(scope="module")
def forecaster_folder(tmp_path_factory):
    make("forecaster").save_pretrained(folder := tmp_path_factory.mktemp("forecaster"))
    return folder


@pytest.mark.parametrize("loader", [Forecaster, transformers.AutoModel])
@pytest.mark.parametrize(
    "options", [{"revison": "v1"}, {"device_map": "abacus"}, {"dtype": torch.float16}, {"use_safetensors": False}]
)
def test_no_option_is_ignored(forecaster_folder, loader, options):
    with pytest.raises(InputError, match=next(iter(options))):
        loader.from_pretrained(forecaster_folder, **options)


def test_the_loader_of_any_generator_ignores_no_option(forecaster_folder):
    for name in ("kernelsynth", forecaster_folder):
        with pytest.raises(InputError, match="revison"):
            AutoGenerator.from_pretrained(name, revison="v1")


def test_a_forecaster_in_half_precision_is_saved_as_it_is(tmp_path):
    model = make("forecaster").bfloat16()
    model.save_pretrained(tmp_path)
    assert model.dtype == torch.bfloat16 and (tmp_path / "preview.png").is_file()


def test_options_are_honoured(forecaster_folder):
    assert Forecaster.from_pretrained(forecaster_folder, device_map="meta", dtype="auto").device.type == "meta"
    assert not transformers.AutoModel.from_pretrained(forecaster_folder, flip_averaging=False).config.flip_averaging
    with pytest.raises(InputError, match="no revision"):
        Forecaster.from_pretrained(forecaster_folder, revision="v1")


def test_another_class_is_refused(forecaster_folder):
    for loader in (AutoGenerator, KernelSynth):
        with pytest.raises(InputError, match="forecaster' model"):
            loader.from_pretrained(forecaster_folder)

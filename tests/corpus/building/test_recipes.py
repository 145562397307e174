import itertools
import multiprocessing
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from datasets.distributed import split_dataset_by_node

from tsfoundry.corpus import Batch, Generator, KernelSynth, Recipe, Structural, augment, build_corpus, stream
from tsfoundry.corpus.mixture import Mixture
from tsfoundry.hub import HubConfig, InputError
from tsfoundry.hub.settings import presets

MIX = {
    "length": 32,
    "values_per_block": 3200,
    "sources": [{"generator": "structural", "weight": 90}, {"generator": "kernelsynth", "weight": 10}],
}


class RampsConfig(HubConfig):
    num_variates: int = 1
    broken: float = 0.0


class Ramps(Generator):
    """Variate v is 1000 v + temperature × time. A share `broken` of series is infinite, and as many are flat."""

    config_class = RampsConfig

    def draw(self, num_series, length, rng, temperature):
        ramps = 1000 * np.arange(self.num_variates)[:, None] + temperature * np.arange(length)
        target = np.tile(ramps, (num_series, 1, 1)).astype(np.float32)
        luck = rng.random(num_series)
        target[luck < 2 * self.config.broken] = 5
        target[luck < self.config.broken, :, -1] = np.inf
        return Batch(target, pd.period_range("2021-03-01", periods=1, freq="D").repeat(num_series), ())


def rows(count, *sources, **recipe):
    recipe = Recipe.of({"sources": sources, "length": 32, "values_per_block": 2**15} | recipe)
    table = Mixture(recipe).block(0, count).table
    assert len(table) == count
    return table.to_pylist()


@pytest.mark.parametrize("name", presets("recipes"))
def test_presets_give_finite_series(name):
    row = next(iter(stream(Recipe.of(name, values_per_block=1000), length=50)))
    assert np.shape(row["target"])[-1] == 50
    assert np.nanstd(row["target"]) > 0


@pytest.mark.parametrize(("ranks", "workers"), [(1, 0), (2, 2), (3, 0)])
def test_a_90_10_mix_holds_under_any_layout_and_no_row_repeats(ranks, workers):
    multiprocessing.set_forkserver_preload(["tsfoundry.corpus.mixture", "datasets"])  # once, and not in each worker
    seen = []
    for rank in range(min(ranks, 2)):
        part = split_dataset_by_node(stream(MIX), rank, ranks).select_columns(["item_id", "source"])
        loader = torch.utils.data.DataLoader(part, batch_size=None, num_workers=workers)
        mine = list(itertools.islice(loader, 500))
        assert Counter(row["source"] for row in mine)["kernelsynth"] == pytest.approx(50, abs=6)
        seen += [row["item_id"] for row in mine]
    assert len(set(seen)) == len(seen)


def test_a_stream_resumes_at_the_exact_row():
    expected, first = list(stream(MIX).take(260)), stream(MIX)
    assert list(itertools.islice(first, 130)) == expected[:130]
    second = stream(MIX)
    second.load_state_dict(first.state_dict())
    assert list(itertools.islice(second, 130)) == expected[130:]


def test_seeds_and_blocks_differ_and_global_state_is_untouched(two_threads):
    before = torch.get_rng_state(), np.random.get_state()[1].copy(), torch.get_num_threads()  # noqa: NPY002
    targets = [tuple(row["target"]) for seed in (0, 1) for row in stream(MIX, seed=seed).take(200)]
    assert len(set(targets)) == 400
    assert torch.equal(before[0], torch.get_rng_state())
    assert (before[1] == np.random.get_state()[1]).all()  # noqa: NPY002
    assert before[2] == torch.get_num_threads()


def test_the_univariate_layout_uses_every_variate():
    firsts = Counter(row["target"][0] for row in rows(1024, {"generator": Ramps(num_variates=4)}))
    assert firsts == {0: 256, 1000: 256, 2000: 256, 3000: 256}


def test_the_multivariate_layout_splits_wide_series():
    sources = {"generator": Ramps(num_variates=7)}, {"generator": Ramps(num_variates=2), "length": 9}
    targets = [np.array(row["target"]) for row in rows(200, *sources, layout="multivariate", max_variates=3)]
    assert {target.shape for target in targets} == {(3, 32), (2, 9)}
    assert all((np.diff(target[:, 0]) > 0).all() for target in targets)
    assert {first for target in targets for first in target[:, 0]} == set(range(0, 7000, 1000))


def test_lengths_and_temperatures_cover_their_ranges():
    targets = [row["target"] for row in rows(2000, {"generator": Ramps(), "temperature": [1, 2]}, length=[2, 20])]
    assert {len(target) for target in targets} == set(range(2, 21))
    temperatures = {target[1] for target in targets}
    assert len(temperatures) > 5
    assert 1 <= min(temperatures) < max(temperatures) <= 2


def test_bad_draws_are_redrawn_and_counted(tmp_path):
    recipe = {"sources": [{"generator": Ramps(broken=0.25)}], "length": 8, "values_per_block": 8000}
    (shard,) = build_corpus(recipe, tmp_path, num_series=1000).manifest.shards
    assert (np.stack(pd.read_parquet(tmp_path / shard.file)["target"]) == np.arange(8)).all()
    assert shard.redrawn == pytest.approx({"constant": 500, "not finite": 500}, rel=0.2)
    assert f"{shard.redrawn['not finite']} not finite" in (tmp_path / "README.md").read_text()


def test_a_source_with_nothing_usable_is_refused_and_leaves_the_folder_free(tmp_path):
    with pytest.raises(InputError, match="1000 draws in a row were constant"):
        build_corpus({"sources": [{"generator": Ramps(), "temperature": 0}], "length": 8}, tmp_path, num_series=5)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("freq", ["h", "15min", "B", "W-THU", "MS"])
def test_real_windows_keep_their_values_gaps_and_dates(freq):
    real = pd.Series(np.arange(200.0), pd.date_range("2001-01-01", periods=200, freq=freq)).mask(lambda x: x == 100)
    for row in rows(50, {"series": real.to_frame("y")}):
        np.testing.assert_array_equal(row["target"], real[row["start"] :][:32])


def test_real_series_of_several_frequencies_each_keep_their_dates():
    dates = {freq: pd.date_range("2001-01-04", periods=60, freq=freq) for freq in ("15min", "D", "W-THU")}
    series = [{"start": "2001-01-04", "freq": freq, "target": np.arange(60.0)} for freq in dates]
    found = rows(50, {"series": series})
    assert {row["freq"] for row in found} == set(dates)
    assert all(row["start"] == dates[row["freq"]][int(row["target"][0])] for row in found)


def test_short_real_series_are_whole_and_flat_ones_are_left_out():
    series = [np.arange(10.0), np.ones(500), np.full(500, np.nan)]
    assert all(row["target"] == list(range(10)) for row in rows(20, {"series": series}, values_per_block=640))


def test_a_saved_generator_gives_the_rows_and_hash_of_the_object(tmp_path):
    generator = Structural(kinds={"walk": 1, "demand": 2})
    generator.save_pretrained(tmp_path / "saved")
    (tmp_path / "mix.yaml").write_text("sources: [{generator: saved}]")  # beside the recipe, not the working folder
    named = (generator, tmp_path / "saved", tmp_path / "mix.yaml", "structural")
    mixtures = [Mixture(Recipe.of(each, length=16, values_per_block=160)) for each in named]
    assert [each.describe() == mixtures[0].describe() for each in mixtures] == [True, True, True, False]
    assert [each.block(0).table == mixtures[0].block(0).table for each in mixtures] == [True, True, True, False]


@pytest.mark.parametrize("stride", [0.5, 1.7])
def test_resampling_changes_the_pace_and_drops_the_calendar(stride):
    augmentations = {"resample": 0.5, "resample_stride": stride}
    made = rows(400, {"generator": Ramps(), "augmentations": augmentations})
    for row in made:
        np.testing.assert_allclose(row["target"], np.arange(32) * (1 if row["freq"] == "D" else stride), rtol=1e-6)
    assert sum(row["freq"] == "h" for row in made) == pytest.approx(200, abs=35)


def test_mixup_is_a_convex_mix_of_mean_scaled_series():
    wave = np.float32([[1, -1] * 8])
    mixed = augment.mixup(1e9 * wave, [np.full((1, 40), 1e-9, np.float32)], np.random.default_rng(0))
    assert mixed[0, 0] == pytest.approx(1)
    assert -1 < mixed[0, 1] < 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(20))
def test_each_edit_does_what_it_says_and_keeps_its_input(seed):
    rng = np.random.default_rng(seed)
    target = rng.standard_normal((3, 400), np.float32) * np.float32(10.0 ** rng.integers(-9, 12))
    target[0, :30], target[2] = np.nan, np.nan
    target.flags.writeable = False
    edited = {name: edit(target, rng) for name, edit in augment.EDITS.items()}
    for name, result in edited.items():
        assert (result.shape, result.dtype) == (target.shape, np.float32)
        assert name == "gaps" or (np.isnan(result) == np.isnan(target)).all()
    assert 0 < np.isnan(edited["gaps"][1]).mean() < 0.22
    assert 0 < (edited["spikes"][1] != target[1]).mean() < 0.03
    assert 0.015 < (edited["censor"][1] != target[1]).mean() < 0.41
    assert 3 < len(np.unique(edited["quantise"][1])) <= 64


def test_a_source_may_opt_out_of_the_recipes_augmentations():
    sources = {"generator": Ramps(), "name": "kept", "augmentations": {}}, {"generator": Ramps(), "name": "gapped"}
    made = rows(100, *sources, augmentations={"gaps": 1})
    assert all(np.isnan(row["target"]).any() == (row["source"] == "gapped") for row in made)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", ["univariate", "multivariate"])
def test_every_augmentation_at_once_keeps_lengths_and_finiteness(layout):
    everything = dict.fromkeys(["resample", "mixup", *augment.EDITS], 0.7)
    sources = {"generator": "cauker"}, {"generator": "structural"}, {"series": np.float32([1, np.nan, 3] * 40)}
    for row in rows(300, *sources, length=[1, 40], layout=layout, augmentations=everything, values_per_block=13000):
        target = np.array(row["target"])
        assert 1 <= target.shape[-1] <= 40
        assert np.isfinite(target).any()
        assert not np.isinf(target).any()


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("strucutral", "Unknown .* 'strucutral'. Known: .*default.*structural"),
        ("regen", "must be fitted first"),
        (3, "not a int"),
        ({"sources": []}, "sources: .*at least 1"),
        ({"sources": [{}]}, "either `generator` or `series`"),
        ({"sources": [{"generator": "nope"}]}, "Unknown prior"),
        ({"sources": [{"generator": "cauker", "wieght": 1}]}, "sources.0.wieght"),
        ({"sources": [{"generator": "cauker", "weight": -1}]}, "sources.0.weight"),
        ({"sources": [{"generator": "cauker", "settings": {"nodes": 1}}]}, "num_nodes"),
        ({"sources": [{"generator": KernelSynth(), "settings": {"max_kernels": 1}}]}, "takes no `settings`"),
        ({"sources": [{"generator": "cauker", "settings": {"config": 1}}]}, "setting 'config'"),
        ({"sources": [{"series": [1.0, 2.0], "settings": {"source": 1}}]}, "reading option 'source'"),
        (MIX | {"length": [9, 3]}, "from low to high"),
        (MIX | {"length": 10**9}, "over the limit"),
        (MIX | {"augmentations": {"gaps": 5}}, "augmentations.gaps"),
    ],
)
def test_a_bad_recipe_is_refused_in_one_line(recipe, message):
    with pytest.raises(InputError, match=message) as refusal:
        stream(recipe)
    assert "\n" not in str(refusal.value)

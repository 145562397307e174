"""What every registered generator promises."""

import random

import numpy as np
import pytest
import torch
from planted import daily_and_weekly, dated

from tsfoundry.corpus import AutoGenerator, FittedGenerator
from tsfoundry.corpus.generators.registry import GENERATORS, generator_class
from tsfoundry.hub import InputError

NAMES = list(GENERATORS)


def make(name, seed=0):
    kind = generator_class(name)
    if issubclass(kind, FittedGenerator):
        return kind.fit(dated(daily_and_weekly(length=500, variates=2)), seed=seed, max_steps=10)
    return kind()


def global_state():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002


@pytest.fixture(scope="module", params=NAMES)
def generator(request):
    return make(request.param)


@pytest.mark.parametrize(("count", "length"), [(1, 1), (3, 2), (130, 37), (2, 1500)])
def test_samples_have_the_asked_shape_and_a_calendar(generator, count, length):
    batch = generator.sample(count, length)
    assert batch.target.shape == (count, generator.num_variates, length)
    assert batch.target.dtype == np.float32 and np.isfinite(batch.target).all()
    assert batch[0].start.freqstr == batch.freq and len(batch.to_pandas()) == count * length


def test_the_seed_alone_decides_a_sample(generator):
    first = generator.sample(4, 64, seed=1).target
    assert not np.array_equal(first, generator.sample(4, 64, seed=2).target)
    assert np.array_equal(first, generator.sample(4, 64, seed=1).target)


@pytest.mark.parametrize("name", NAMES)
def test_global_random_state_is_neither_read_nor_changed(name):
    first = make(name)
    random.random(), np.random.rand(), torch.rand(3)  # noqa: NPY002
    before = global_state()
    second = make(name)
    assert np.array_equal(first.sample(2, 50).target, second.sample(2, 50).target)
    assert first.digest() == second.digest()
    assert global_state() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"num_series": 0}, "num_series"),
        ({"length": -1}, "length"),
        ({"length": 2.5}, "length"),
        ({"seed": -1}, "seed"),
        ({"seed": None}, "seed"),
        ({"temperature": -1}, "temperature"),
        ({"temperature": float("nan")}, "temperature"),
        ({"num_series": 10**7, "length": 10**4}, "Build a corpus"),
    ],
)
def test_bad_arguments_are_refused_by_name(generator, arguments, cause):
    with pytest.raises(InputError, match=cause):
        generator.sample(**arguments)


def test_the_digest_does_not_depend_on_the_order_of_a_mapping():
    regen = generator_class("regen")
    one, other = regen(left_out={"a": 1, "b": 2}), regen(left_out={"b": 2, "a": 1})
    other.load_state_dict(one.state_dict())
    assert one.digest() == other.digest()


def test_a_saved_model_is_not_hidden_by_the_prior_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator_class("cauker")(num_variates=2).save_pretrained("cauker")
    assert AutoGenerator.from_pretrained("cauker", device_map="cpu").num_variates == 2
    with pytest.raises(InputError, match="fitted first"):
        AutoGenerator.from_pretrained("regen")
    with pytest.raises(InputError, match="kernelsynth"):
        AutoGenerator.from_pretrained("kernelsinth")

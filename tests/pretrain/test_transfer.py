import numpy as np
import pytest
from planted import daily_and_weekly, dated, fit, wave

from tsfoundry.hub import InputError
from tsfoundry.pretrain import Transfer

SMALL = {"context_length": 48, "prediction_length": 24, "seeds": 1}
A, B = dated(daily_and_weekly(0, 1500, 2)), dated(7 * daily_and_weekly(1, 1500, 3))


def test_regen_data_stands_in_for_real_data_and_a_prior_does_not():
    table = Transfer(A, B, generators=["regen", "kernelsynth"], **SMALL).run().set_index("data")
    assert table.relative_mse["regen"] == pytest.approx(1, abs=0.1)
    assert table.mse["regen"] < min(table.mse["kernelsynth"], table.mse["none"])
    assert table.steps["real"] == table.steps["regen"] == table.steps["kernelsynth"]


@pytest.mark.parametrize("model", ["patchtst", "itransformer"])
def test_transformers_learn_across_gaps_and_different_numbers_of_variates(model):
    gappy = A.mask(np.random.default_rng(0).random(A.shape) < 0.05)
    table = Transfer(gappy, B, generators=[], models=[model], steps=60, **SMALL).run().set_index("data")
    assert table.mse["real"] < 0.4


def test_seasonal_naive_has_twice_the_noise_variance_even_past_the_context():
    values = 2**0.5 * wave(6000, 24) + np.random.default_rng(0).standard_normal(6000)
    transfer = Transfer(A, dated(values), context_length=12, prediction_length=24)
    assert transfer.seasonal_naive() == pytest.approx(2 / values.var(), rel=0.1)


def test_a_variate_that_starts_after_the_training_part_is_left_out():
    late = B.copy()
    late.iloc[:1100, 1] = np.nan
    transfer = Transfer(late, late, **SMALL)
    assert transfer.reference[0].variate_names == ("v0", "v2")
    assert transfer.test.shape[1] == 2


def test_the_held_out_part_changes_nothing_that_is_fitted():
    spoilt = A.copy()
    spoilt.iloc[1050:] = 1e9
    clean, other = Transfer(A, B, **SMALL), Transfer(spoilt, B, **SMALL)
    assert fit(clean.reference).digest() == fit(other.reference).digest()
    assert np.array_equal(clean.real.view, other.real.view)


@pytest.mark.parametrize(
    ("sibling", "settings", "cause"),
    [
        (B[:100], {}, "test part"),
        (B, {"train_length": 100}, "training part has 100 steps"),
        (dated(np.ones(2000), "D"), {}, "frequency"),
        (B, {"models": ["lstm"]}, "Known: dlinear"),
    ],
)
def test_refusals_name_the_cause(sibling, settings, cause):
    with pytest.raises(InputError, match=cause):
        Transfer(A, sibling, **settings)

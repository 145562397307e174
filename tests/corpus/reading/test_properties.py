"""Seeded random tables."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from tsfoundry.hub import InputError

SCRAPS = [*",;\t\"'\n\r -+.:/e0\0é", "", "\n\n", "NA", "inf", "1e999", "99999999999999999999", "2024-13-45", "Total"]


def random_file(rng):
    """A long table in a random dialect, and the values of its two series."""
    freq, pattern = [("h", "%d.%m.%Y %H:%M"), ("D", "%m/%d/%Y"), ("B", "%Y-%m-%d"), ("MS", "%b %Y")][rng.integers(4)]
    values = rng.normal(0, 2000, (2, 2, 30)).round(2)
    values[:, 1][rng.random((2, 30)) < 0.2] = np.nan
    times = pd.date_range("2021-02-01", periods=30, freq=freq).strftime(pattern)
    frame = pd.concat(
        pd.DataFrame({"site": site, "when": times, "a": a, "b": b}) for site, (a, b) in zip("pq", values, strict=True)
    )
    frame = frame.sample(frac=1, random_state=rng)[
        ["site", "when", "a", "b"] if rng.random() < 0.5 else ["a", "when", "b", "site"]
    ]
    choices = {
        "sep": ",;\t|",
        "decimal": ".,",
        "na_rep": ["", "NA", "-"],
        "lineterminator": ["\n", "\r\n"],
        "quoting": [0, 1],
    }
    dialect = {name: options[rng.integers(len(options))] for name, options in choices.items()}
    return rng.choice(["", "\ufeff", "Sites; 2021, all\n\n"]) + frame.to_csv(index=False, **dialect), values


def test_any_dialect_gives_the_same_series(read):
    for seed in range(100):
        text, values = random_file(np.random.default_rng(seed))
        assert_array_equal([series.target for series in read(text)], values.astype(np.float32), err_msg=text[:200])


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_mangled_file_is_read_or_refused_and_never_crashes(read):
    starts = ["timestamp,y\n45000,1\n45001,2\n45002,3\n", "year,month,y\n2020,1,5\n2020,2,6\n", "a,b\n1,2\n3,4\n"]
    for seed in range(400):
        rng = np.random.default_rng(seed)
        text = starts[seed % 6] if seed % 6 < 3 else random_file(rng)[0][: rng.integers(400)]
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(len(text) + 1)
            text = text[:at] + SCRAPS[rng.integers(len(SCRAPS))] + text[at + rng.integers(6) :]
        with suppress(InputError):
            assert all(not np.isinf(series.target).any() for series in read(text))

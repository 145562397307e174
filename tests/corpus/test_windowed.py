"""What UniFlow and TimeGAN share: the split of the reference and resuming; and TimeGAN itself."""

import numpy as np
import pytest
import torch
from planted import daily_and_weekly, dated, wave
from typer.testing import CliRunner

from tsfoundry.cli import app
from tsfoundry.corpus import AutoGenerator, TimeGAN, read_series
from tsfoundry.corpus.generators import optimise as loop
from tsfoundry.corpus.generators.registry import generator_class
from tsfoundry.corpus.generators.windowed import CALIBRATION, CHECK, TRAINING, Split
from tsfoundry.hub import InputError
from tsfoundry.hub.randomness import seeded

QUICK = {"uniflow": {"num_codes": 16, "flow_width": 16, "flow_depth": 1, "window": 8}, "timegan": {"batch_size": 8}}


def interrupt(monkeypatch, saves):
    """Save after every step, and stop after some saves."""
    save, left = loop._Run.save, iter(range(saves - 1))

    def save_then_stop(run, path):
        save(run, path)
        if next(left, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(loop._Run, "save", save_then_stop)


@pytest.mark.parametrize("seed", range(8))
def test_no_window_crosses_a_series_or_shares_a_step_with_another_part(seed):
    rng = np.random.default_rng(seed)
    window, count = int(rng.integers(2, 40)), int(rng.choice([1, 3, 60]))
    lengths = [8 * window + rng.integers(2000) * (seed % 2), *rng.integers(1, 5 * window, count - 1)]
    split = Split.of(read_series([rng.normal(size=length) for length in lengths]), window)
    steps = [split.starts[part][:, None] + np.arange(window) for part in (TRAINING, CALIBRATION, CHECK)]
    assert all(len(each) and not np.ptp(split.series[each], axis=1).any() for each in steps)
    assert sum(len(np.unique(each)) for each in steps) == len(np.unique(np.concatenate(steps)))


@pytest.mark.parametrize("name", QUICK)
def test_a_fit_that_is_interrupted_twice_equals_an_unbroken_one(name, tmp_path, monkeypatch):
    def fit(**settings):
        return generator_class(name).fit(daily_and_weekly(length=200), max_steps=4, **QUICK[name] | settings)

    for saves in (3, 5):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            interrupt(patch, saves)
            fit(checkpoints=tmp_path)
    assert fit(checkpoints=tmp_path).digest() == fit().digest() != fit(checkpoints=tmp_path, seed=1).digest()


def test_resuming_keeps_the_best_weights_so_far_and_refuses_a_damaged_file(tmp_path, monkeypatch):
    def run(checkpoint=None):
        with seeded(0):
            line = torch.nn.Linear(1, 1, bias=False)
            loss, held_out = lambda: -line.weight.sum(), lambda: (line.weight - 1).square()
            loop.optimise(line, loss, 10, 0.5, "", held_out, checkpoint=checkpoint)
        return line.weight.item()

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt(patch, 8)
        run(tmp_path / "saved")
    assert run(tmp_path / "saved") == run() == pytest.approx(1, abs=0.3)
    (tmp_path / "saved").write_bytes(b"half")
    with pytest.raises(InputError, match="damaged"):
        run(tmp_path / "saved")


def test_the_command_resumes_and_leaves_only_the_model(tmp_path, monkeypatch, caplog):
    dated(daily_and_weekly(length=200)).to_csv(tmp_path / "load.csv")
    command = ["fit", "timegan", str(tmp_path / "load.csv"), "--out", str(tmp_path / "out"), "--set", "max_steps=2"]
    with monkeypatch.context() as patch:
        interrupt(patch, 2)
        assert CliRunner().invoke(app, command).exit_code
    caplog.set_level("INFO", "tsfoundry")
    monkeypatch.setattr(loop.log, "handlers", [caplog.handler])
    assert not CliRunner().invoke(app, command).exit_code
    assert "resuming after step 1 of 2" in caplog.text and not list((tmp_path / "out").glob(".*"))
    assert isinstance(AutoGenerator.from_pretrained(tmp_path / "out"), TimeGAN)


def test_timegan_stays_in_original_units_and_runs_on():
    generator = TimeGAN.fit(5000 + 200 * wave(600, 12), window=12, max_steps=100, batch_size=16, num_layers=2)
    for sample in (generator.sample(256, 12).target, generator.sample(16, 1000).target):
        assert sample.min() >= 4799.9 and sample.max() <= 5200.1
        assert sample.std() > 40


def test_timegan_refuses_a_short_reference_and_an_empty_variate():
    with pytest.raises(InputError, match="It takes 192"):
        TimeGAN.fit(wave(191, 24))
    with pytest.raises(InputError, match="'target_1' has no values"):
        TimeGAN.fit(np.stack([wave(500, 24), np.full(500, np.nan)]))

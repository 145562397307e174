"""Help and usage errors are quick because they load none of the slow libraries."""

import subprocess
import sys

import pytest

SLOW = {"matplotlib", "numpy", "pandas", "pyarrow", "torch", "tqdm", "transformers"}


@pytest.mark.parametrize(("arguments", "status"), [("--help", 0), ("build --help", 0), ("fit --nope", 2), ("bild", 2)])
def test_help_and_usage_errors_load_no_slow_library(arguments, status):
    command = [sys.executable, "-X", "importtime", "-c", "from tsfoundry.cli import main; main()", *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == status and "typer" in loaded
    assert not loaded & SLOW

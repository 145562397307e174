import gc
import os
import tempfile
import time

import pytest
from hub_server import TOKEN, Hub

# Set before any Hugging Face import, and inherited by subprocesses: tests talk to 127.0.0.1 alone.
_home = tempfile.TemporaryDirectory(prefix="tsfoundry-tests-")
os.environ.update(
    HF_HOME=_home.name,
    HF_ENDPOINT="http://127.0.0.1:9",
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_XET="1",
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    AWS_EC2_METADATA_DISABLED="true",
    GLOO_SOCKET_IFNAME="lo",
    OMP_WAIT_POLICY="PASSIVE",  # a thread that spins would slow the other test process
)


def pytest_configure():
    gc.set_threshold(50_000, 10, 100)


@pytest.fixture(autouse=True, scope="module")
def lasting_objects():
    """Otherwise each full collection, and Accelerate asks for one in every run, searches all that was imported."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def two_threads():
    """For tests of what threads change, since `make test` gives each process one."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A Hub stand-in, to which this process and its children are logged in, with an empty cache."""
    import datasets
    from huggingface_hub import constants

    server = Hub()
    environment = {
        "HF_ENDPOINT": server.url,
        "HF_TOKEN": TOKEN,
        "HF_HUB_OFFLINE": "0",
        "HF_HOME": str(tmp_path / "home"),
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    # The client read its environment when it was imported.
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", server.url)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets.config, "USE_PARQUET_EXPORT", False)  # it would ask another host
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # between the client's retries
    yield server
    server.shutdown()
    server.server_close()

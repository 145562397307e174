"""The same bytes wherever shards are built and wherever they go."""

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import distributed
import fsspec
import psutil
import pytest
from moto.server import ThreadedMotoServer
from saved_models import make

from tsfoundry.corpus import Recipe, build_corpus, open_corpus
from tsfoundry.corpus.mixture import Mixture
from tsfoundry.hub import InputError

BIN = Path(sys.executable).parent


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_two_workers(example, tmp_path):
    example.build(tmp_path, workers=2)
    assert example.matches(tmp_path)


def test_two_builds_of_one_folder_take_turns(example, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(example.build, [tmp_path, tmp_path]))
    assert example.matches(tmp_path)


def test_a_killed_worker_is_reported(example, tmp_path, monkeypatch):
    monkeypatch.setattr(Mixture, "block", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    with pytest.raises(OSError, match="worker was killed"):
        example.build(tmp_path, workers=2)


def test_workers_end_with_a_killed_build(example, tmp_path, monkeypatch):
    monkeypatch.setattr(Mixture, "block", lambda *_: time.sleep(150))
    build = multiprocessing.get_context("fork").Process(target=example.build, args=[tmp_path], kwargs={"workers": 2})
    build.start()
    wait_until(lambda: len(list(tmp_path.rglob("*.draft"))) == 2)
    workers = psutil.Process(build.pid).children()
    build.kill()
    assert len(workers) == 2

    def ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(ended, workers)))
    build.join()


def test_two_ranks_through_the_command(example, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launch = f"launch --multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port} --no_python"
    build = [BIN / "tsfoundry", "build", example.recipe, "--out", tmp_path, "--num-series", str(example.num_series)]
    environment = os.environ | {"ACCELERATE_USE_CPU": "true"}
    done = subprocess.run(
        [BIN / "accelerate", *launch.split(), *build], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("750 series") == done.stderr.count("on disk") == 1
    assert example.matches(tmp_path)


def test_dask_with_a_worker_killed_mid_shard(example, tmp_path):
    marker, out = tmp_path / "killed", tmp_path / "corpus"

    def die_once():
        import os
        import signal

        from tsfoundry.corpus.mixture import Mixture

        def block(self, index, end, original=Mixture.block):
            if index == 3 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return original(self, index, end)

        Mixture.block = block

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        with distributed.Client(cluster) as client:
            client.run(die_once)
        example.build(out, scheduler=cluster.scheduler_address)
    assert marker.exists()
    assert example.matches(out)


@pytest.fixture
def s3(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    options = {"endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}", "key": "test", "secret": "test"}
    monkeypatch.setitem(fsspec.config.conf, "s3", options)
    yield fsspec.filesystem("s3", use_listings_cache=False)
    server.stop()


def test_s3(example, tmp_path, s3):
    with pytest.raises(InputError, match="bucket does not exist"):
        example.build("s3://bucket/corpus")
    s3.mkdir("bucket")
    corpus = example.build("s3://bucket/corpus", workers=2)
    s3.rm_file(corpus.shard_paths[2])
    with pytest.raises(InputError, match=r"00002-of-00008\.parquet is missing"):
        open_corpus("s3://bucket/corpus")
    example.build("s3://bucket/corpus")
    s3.get("bucket/corpus", str(tmp_path / "fetched"), recursive=True)
    assert example.matches(tmp_path / "fetched")


def test_an_unknown_protocol_is_refused(example):
    with pytest.raises(InputError, match="Cannot open nope://"):
        example.build("nope://corpus")


def test_a_fitted_generator_gives_the_same_bytes_with_one_worker_and_two(tmp_path, two_threads):
    generator = make("regen")
    generator.save_pretrained(tmp_path / "regen")
    built = []
    for workers, source in [(1, generator), (2, generator), (2, tmp_path / "regen")]:
        recipe, out = Recipe.of(source, length=48, values_per_block=960), tmp_path / str(len(built))
        assert len(build_corpus(recipe, out, num_series=40, workers=workers).shard_paths) == 4
        built.append({path.name: path.read_bytes() for path in out.rglob("*.*")})
    assert built[0] == built[1] == built[2]

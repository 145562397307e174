"""Two real CPU ranks under `accelerate launch`."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from tsfoundry.hub.settings import presets

PRETRAIN = Path(__file__).parents[1] / "pretrain"


def two_ranks(script, *arguments, config="ddp"):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = f"--num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}".split()
    launcher += ["--config_file", presets("accelerate")[config]]
    command = [sys.executable, "-m", "accelerate.commands.launch", *launcher, PRETRAIN / script, *map(str, arguments)]
    environment = {**os.environ, "ACCELERATE_USE_CPU": "true", "OMP_NUM_THREADS": "1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return result

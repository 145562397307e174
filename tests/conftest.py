import os
import tempfile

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
)

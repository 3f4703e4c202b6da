"""A pytest plugin with a Ray head from `ray start`, on loopback, in a copy of the project."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.error import URLError
from urllib.request import Request, urlopen

import pytest

from masm_ray.cluster.embedded import PRIVATE_ENVIRONMENT
from masm_ray.cluster.ray_internals import forget_auth_token, loopback_address
from tests.s3_server import free_ports


@pytest.fixture(scope="module")
def head(s3_server, tmp_path_factory):
    """RAY_ADDRESS points at it."""
    folder, home = tmp_path_factory.mktemp("project"), tmp_path_factory.mktemp("home")
    for part in ("jobs", "examples"):
        shutil.copytree(part, folder / part)
    # Without this file the head would ask the cloud metadata services who hosts it.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    port, dashboard, client, agent = free_ports(4)
    scripts = Path(sys.executable).parent
    with (
        pytest.MonkeyPatch.context() as patch,
        tempfile.TemporaryDirectory(dir="/tmp") as logs,
        loopback_address(),
    ):
        token = secrets.token_hex(32)
        settings = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token, **PRIVATE_ENVIRONMENT}
        for name, value in settings.items():
            patch.setenv(name, value)
        forget_auth_token()
        process = subprocess.Popen(
            [
                *(scripts / "ray", "start", "--head", "--block", "--num-cpus=2"),
                *(f"--port={port}", f"--dashboard-port={dashboard}", f"--temp-dir={logs}"),
                *(f"--ray-client-server-port={client}", "--dashboard-host=127.0.0.1"),
                f"--dashboard-agent-listen-port={agent}",
                *("--min-worker-port=0", "--max-worker-port=0"),
            ],
            cwd=folder,
            env=os.environ | _environment(home, scripts),
            stdout=subprocess.DEVNULL,
        )
        try:
            jobs_url = f"http://127.0.0.1:{dashboard}"
            _wait_for(process, jobs_url, token)
            patch.setenv("RAY_ADDRESS", f"127.0.0.1:{port}")
            yield SimpleNamespace(folder=folder, jobs_url=jobs_url)
        finally:
            process.terminate()  # with --block, it ends the processes that it started
            process.wait()
    forget_auth_token()


def _environment(home, scripts):
    from huggingface_hub.constants import HF_HOME

    return {
        "HOME": str(home),
        "PATH": f"{scripts}:{os.environ['PATH']}",
        "HF_HOME": HF_HOME,
        "RAY_GRAFANA_HOST": "DISABLED",
        "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
    }


def _wait_for(process, url, token):
    request = Request(f"{url}/api/v0/nodes", headers={"Authorization": f"Bearer {token}"})
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            with urlopen(request, timeout=30) as answer:
                if b"ALIVE" in answer.read():
                    return
        except URLError:
            pass
        time.sleep(0.3)
    raise RuntimeError("The Ray head did not start.")

"""A Ray head from `ray start`, on loopback, in a copy of the project."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import requests

from masm_ray.cluster.embedded import PRIVATE_ENVIRONMENT
from masm_ray.cluster.ray_internals import forget_auth_token, loopback_address
from tests.s3_server import free_ports

SCRIPTS = Path(sys.executable).parent
# A killed node refuses connections, so these notice it in seconds even on a busy machine.
QUICK_HEALTH_CHECKS = {
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
}


@dataclass
class Head:
    """`folder` is where Ray started, and so where a job starts."""

    folder: Path
    address: str
    jobs_url: str
    token: str
    process: subprocess.Popen

    def api(self, path):
        """An answer of the dashboard's HTTP API."""
        return self._get(path).json()

    def log(self, node_id, name):
        """A node's log file, as the dashboard serves it."""
        return self._get(f"/api/v0/logs/file?node_id={node_id}&filename={name}&lines=-1").text

    def _get(self, path):
        headers = {"Authorization": f"Bearer {self.token}"}
        answer = requests.get(self.jobs_url + path, headers=headers, timeout=60)
        answer.raise_for_status()
        return answer

    def listed(self, kind):
        """The state API's "nodes", "actors", "tasks" or "placement_groups", in detail."""
        return self.api(f"/api/v0/{kind}?detail=1&limit=10000")["data"]["result"]["result"]

    def submit(self, *arguments):
        """Run `ray job submit` with these arguments to its end."""
        return subprocess.run(
            [SCRIPTS / "ray", "job", "submit", *map(str, arguments)],
            env=os.environ | {"RAY_API_SERVER_ADDRESS": self.jobs_url},
            capture_output=True,
            text=True,
            timeout=900,
        )

    def processes(self):
        """All that the head started, orphans too. Ray's workers share only its session."""
        found = []
        for process in psutil.process_iter():
            with suppress(ProcessLookupError):
                if os.getsid(process.pid) == self.process.pid:
                    found.append(process)
        return found


@contextmanager
def started_head(*options, cpus=2, port=None, environment=None):
    """Inside the block, RAY_ADDRESS points at it. `options` are for `ray start`."""
    any_port, dashboard, client, agent = free_ports(4)
    port, token = port or any_port, secrets.token_hex(32)
    with (
        pytest.MonkeyPatch.context() as patch,
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as scratch,
        loopback_address(),
    ):
        folder, home = Path(scratch, "project"), Path(scratch, "home")
        for part in ("jobs", "examples"):
            shutil.copytree(part, folder / part)
        home.mkdir()
        # Without this file the head would ask the cloud metadata services who hosts it.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        settings = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token, **PRIVATE_ENVIRONMENT}
        for name, value in settings.items():
            patch.setenv(name, value)
        forget_auth_token()
        process = subprocess.Popen(
            [
                *(SCRIPTS / "ray", "start", "--head", "--block", f"--num-cpus={cpus}"),
                *(f"--port={port}", f"--dashboard-port={dashboard}", f"--temp-dir={scratch}"),
                *(f"--ray-client-server-port={client}", "--dashboard-host=127.0.0.1"),
                f"--dashboard-agent-listen-port={agent}",
                *("--min-worker-port=0", "--max-worker-port=0", *options),
            ],
            cwd=folder,
            env=os.environ | _environment(home) | (environment or {}),
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        head = Head(folder, f"127.0.0.1:{port}", f"http://127.0.0.1:{dashboard}", token, process)
        try:
            wait_until(lambda: _is_up(head), "the Ray head to start")
            patch.setenv("RAY_ADDRESS", head.address)
            yield head
        finally:
            _end(head)
    forget_auth_token()


def wait_until(condition, what, seconds=300):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.3)
    return value


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _environment(home):
    from huggingface_hub.constants import HF_HOME

    return {
        "HOME": str(home),
        "PATH": f"{SCRIPTS}:{os.environ['PATH']}",
        "HF_HOME": HF_HOME,
        "RAY_GRAFANA_HOST": "DISABLED",
        "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S": "0",
    }


def _is_up(head):
    assert head.process.poll() is None, "The Ray head did not start."
    try:
        return any(node["state"] == "ALIVE" for node in head.listed("nodes"))
    except requests.RequestException:
        return False


def _end(head):
    started = head.processes()
    for process in list(started):
        with suppress(psutil.NoSuchProcess):
            started += process.children()  # a job's driver has a session of its own
    with suppress(ProcessLookupError):
        os.killpg(head.process.pid, signal.SIGKILL)
    kill(started + head.processes())
    head.process.wait()

"""Several hosts on one Linux machine, each with its own network, processes and folders.

Their links meet at a bridge. It is built only in a network namespace that has no way out, such as
the one that `.ci/offline` makes. The hosts see the same installed software, and share nothing else.
"""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import masm_ray

BRIDGE, BRIDGE_ADDRESS = "masm-bridge", "10.77.0.254"
NAMES = {"head": "10.77.0.1", "worker-1": "10.77.0.2", "worker-2": "10.77.0.3"}
RAY_ADDRESS = f"{NAMES['head']}:6379"
SCRIPTS = Path(sys.executable).parent
_HOSTS_SUBNET = "10.77.0.0/29"  # The bridge's own address is outside it.
_CHECKOUT = Path(masm_ray.__file__).parents[1]

# The software may lie below /tmp, so it is held open while /tmp is replaced, and then put back.
_BOOT = """
exec 3<"$CHECKOUT" 4<"$PREFIX"
mount -t tmpfs tmpfs /tmp
mount -t tmpfs tmpfs /dev/shm
mkdir -p "$CHECKOUT" "$HOME"
mount --no-canonicalize --rbind /proc/self/fd/3 "$CHECKOUT"
mkdir -p "$PREFIX"
mount --no-canonicalize --rbind /proc/self/fd/4 "$PREFIX"
exec 3<&- 4<&-
cd "$HOME"
echo '{}' >ray_bootstrap_config.yaml  # Or Ray would ask the cloud metadata services who hosts it.
echo "$ETC_HOSTS" >hosts
mount --bind hosts /etc/hosts
hostname "$0"
echo booted
read -r plugged_in
exec "$@" >&2
"""
_RAY_SETTINGS = {
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",  # With 0, Ray listens on loopback only.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    # A silent node counts as dead after about 15 s, and not after a minute.
    "RAY_health_check_initial_delay_ms": "20000",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "4000",
    "RAY_health_check_failure_threshold": "3",
}


def _ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


@contextmanager
def bridge():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("This test builds a network, so run it with `make soak` or `.ci/offline`.")
    _ip("link", "add", "name", BRIDGE, "up", "type", "bridge")
    try:
        _ip("address", "add", f"{BRIDGE_ADDRESS}/24", "dev", BRIDGE)
        # A bridge would otherwise take the lowest address of its links, which come and go.
        _ip("link", "set", BRIDGE, "address", "02:00:00:00:00:01")
        yield
    finally:
        _ip("link", "delete", BRIDGE)


class Host:
    """Runs one command as its first process. Its working folder is its private home."""

    def __init__(self, name, command, environment, log):
        self.name, self.address = name, NAMES[name]
        self._link = f"masm-{secrets.token_hex(4)}"
        self._environment = environment | {
            "HOME": "/tmp/home",
            "TMPDIR": "/tmp",
            "PYTHONPATH": str(_CHECKOUT),
            "CHECKOUT": str(_CHECKOUT),
            "PREFIX": sys.prefix,
            "ETC_HOSTS": "\n".join(["127.0.0.1 localhost", *(f"{NAMES[n]} {n}" for n in NAMES)]),
        }
        self._process = subprocess.Popen(
            [
                *("setpriv", "--pdeathsig=KILL"),  # No host outlives a pytest that is killed.
                *("unshare", "--net", "--uts", "--mount-proc", "--pid", "--kill-child"),
                *("bash", "-ec", _BOOT, name, *command),
            ],
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
        )

    def plug_in(self):
        with self._process.stdout, self._process.stdin:
            assert self._process.stdout.readline() == b"booted\n", f"See {self.name}'s log."
            (self._init,) = psutil.Process(self._process.pid).children()
            peer = ("peer", "name", "eth0", "netns", str(self._init.pid))
            _ip("link", "add", "name", self._link, "up", "master", BRIDGE, "type", "veth", *peer)
            self.run("ip", "address", "add", f"{self.address}/24", "dev", "eth0")
            for link in ("lo", "eth0"):
                self.run("ip", "link", "set", link, "up")
            self._process.stdin.write(b"\n")

    def start(self, *command, **options):
        enter = ("nsenter", f"--target={self._init.pid}", "--net", "--uts", "--mount", "--pid")
        return subprocess.Popen([*enter, "--wd", *command], env=self._environment, **options)

    def run(self, *command):
        assert self.start(*command).wait(300) == 0, command

    def is_up(self):
        return self._process.poll() is None

    def is_working(self):
        """Whether a Ray task or actor is here. Ray names its processes after what they do."""
        for process in self._init.children(recursive=True):
            with suppress(psutil.Error):
                title = " ".join(process.cmdline())
                if title.startswith("ray::") and not any(w in title for w in ("IDLE", "Agent")):
                    return True
        return False

    def kill(self):
        """All its processes end at once, and its files are gone."""
        self._process.kill()
        self._process.wait()

    def remove(self):
        """A dead host's network lingers while its sockets do, and would answer for its address."""
        self.kill()
        subprocess.run(["ip", "link", "delete", self._link], stderr=subprocess.DEVNULL)
        _ip("neighbour", "flush", "dev", BRIDGE)

    def cut_link(self):
        """Its packets vanish, and neither side is told."""
        _ip("link", "set", self._link, "nomaster")

    @contextmanager
    def restoring_link(self):
        """Inside the block it reaches the bridge's address. After it, the other hosts too."""
        self.run("ip", "route", "add", "blackhole", _HOSTS_SUBNET)
        _ip("link", "set", self._link, "master", BRIDGE)
        yield
        self.run("ip", "route", "delete", "blackhole", _HOSTS_SUBNET)


class RayCluster:
    """A head with no CPUs to give, so that all work crosses the network, and two workers."""

    def __init__(self, logs):
        self._logs, self._cleanup = logs, ExitStack()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")}
        self._environment = inherited | _RAY_SETTINGS | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}

    def __enter__(self):
        with self._cleanup:
            self.head = self._boot("head", "--head", "--num-cpus=0", "--include-dashboard=false")
            joining = (f"--address={RAY_ADDRESS}", "--num-cpus=2")
            self.workers = [self._boot(name, *joining) for name in NAMES if name != "head"]
            self._watcher = self.head.start(sys.executable, "-m", __name__, stdout=subprocess.PIPE)
            self._cleanup.enter_context(self._watcher.stdout)
            assert b"watching\n" in self._watcher.stdout  # Ray prints there too.
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *error):
        self._cleanup.close()
        self._watcher.wait()

    def has_lost_a_node(self):
        """Whether Ray has declared one dead."""
        return self._watcher.poll() == 0

    def _boot(self, name, *options):
        command = [SCRIPTS / "ray", "start", "--block", f"--node-ip-address={NAMES[name]}"]
        command += [f"--object-store-memory={2**30}", *options]
        for attempt in range(3):  # Ray gives a node 30 s to start, too little on a busy machine.
            log = self._logs / f"{name}.{attempt}.log"
            with log.open("wb") as output:
                host = Host(name, command, self._environment, output)
            self._cleanup.callback(host.remove)
            host.plug_in()
            deadline = time.monotonic() + 180
            while host.is_up() and time.monotonic() < deadline:
                if b"Ray runtime started" in log.read_bytes():
                    return host
                time.sleep(0.2)
            host.remove()
        pytest.fail(f"Ray did not start: see {log}.")


def _watch_nodes():
    """Runs on the head, and ends when a node is dead."""
    import ray

    ray.init(RAY_ADDRESS, logging_level="error", log_to_driver=False)

    def living():
        return sum(node["Alive"] for node in ray.nodes())

    assert living() >= len(NAMES)
    print("watching", flush=True)
    while living() >= len(NAMES):
        time.sleep(0.1)
    os._exit(0)  # Leaving Ray in good order takes a while, in which a run could end.


if __name__ == "__main__":
    _watch_nodes()

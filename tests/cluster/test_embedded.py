import json
import os
import subprocess
import sys

import pytest

# Loaded by every Python process of the Ray: notes each host it names, and lets only loopback pass.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    with open(os.environ["CALLS"], "a") as calls:
        print(host, file=calls)
    if host not in ("127.0.0.1", "::1", "localhost"):
        raise ConnectionRefusedError(host)

sys.addaudithook(watch)
with open(os.environ["WATCHED"], "a") as watched:
    print(os.getpid(), file=watched)
"""

USE_RAY = """
import json, os, time
import psutil, ray, ray.data
from masm_ray.cluster import connect

before = dict(os.environ)
with connect():
    rows = ray.data.range(4).map(lambda row: row).count()
    time.sleep(2)  # Ray's agents bind their ports in the background
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    seen = {
        "rows": rows,
        "worker": ray.get(ray.remote(lambda: os.getpid()).remote()),
        "listeners": [c.laddr.ip for c in psutil.net_connections() if c.status == "LISTEN"],
        "folder": ray.get_runtime_context().worker.node.get_session_dir_path(),
        "commands": [" ".join(process.cmdline()) for process in processes[1:]],
    }
seen["ray_variables_left"] = [k for k in os.environ.keys() - before if k.startswith("RAY_AUTH_T")]
_, alive = psutil.wait_procs(processes[1:], timeout=20)
seen["alive"] = [process.pid for process in alive if process.status() != "zombie"]
with open("/proc/net/dev") as devices:
    seen["sent_outward"] = [int(line.split()[10]) for line in devices if "outward:" in line]
print(json.dumps(seen))
"""

# A namespace with an outward address and a default route, like an office machine's, whose cable
# ends inside the namespace: whatever is sent there is counted and goes nowhere.
OFFICE_NETWORK = """
echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6 || true
ip link set lo up
ip link add outward type veth peer name nowhere
ip address add 192.0.2.2/24 dev outward
ip link set outward up
ip link set nowhere up
ip route add default via 192.0.2.1
exec "$@"
"""


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    """What an embedded Ray did, in an environment with none of Ray's own settings."""
    if sys.platform != "linux":
        pytest.skip("needs Linux's network namespaces")
    folder = tmp_path_factory.mktemp("embedded")
    home = tmp_path_factory.mktemp("home")
    (folder / "sitecustomize.py").write_text(WATCHER)
    environment = {name: value for name, value in os.environ.items() if "RAY_" not in name}
    environment |= {"HOME": home, "PYTHONPATH": folder}
    environment |= {"CALLS": folder / "calls", "WATCHED": folder / "watched"}
    (folder / "calls").touch()
    as_root = ["--map-root-user"] if os.geteuid() else []
    isolated = ["unshare", "--net", *as_root, "sh", "-ec", OFFICE_NETWORK, "sh"]
    done = subprocess.run(
        [*isolated, sys.executable, "-c", USE_RAY], env=environment, capture_output=True, text=True
    )
    if done.returncode and done.stderr.startswith("unshare:"):
        pytest.skip("this user may not create network namespaces")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1]) | {
        "calls": set((folder / "calls").read_text().split()),
        "watched": {int(pid) for pid in (folder / "watched").read_text().split()},
        "home": list(home.iterdir()),
    }


def test_it_runs_ray_data(embedded):
    assert embedded["rows"] == 4


def test_it_listens_on_loopback_only(embedded):
    assert len(embedded["listeners"]) >= 3
    assert {ip.removeprefix("::ffff:") for ip in embedded["listeners"]} <= {"127.0.0.1", "::1"}


def test_it_calls_nobody(embedded):
    assert embedded["worker"] in embedded["watched"]
    assert embedded["calls"] <= {"127.0.0.1", "::1", "localhost"}
    assert embedded["sent_outward"] == [0]


def test_the_process_that_probes_cloud_metadata_is_not_started(embedded):
    assert any("raylet" in command for command in embedded["commands"])
    assert not any("dashboard/dashboard.py" in command for command in embedded["commands"])


def test_it_leaves_no_process_file_or_token_behind(embedded):
    assert embedded["alive"] == []
    assert not os.path.exists(embedded["folder"])
    assert embedded["home"] == []
    assert embedded["ray_variables_left"] == []

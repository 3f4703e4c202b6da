"""The embedded Ray, and what each function of `ray_internals` relies on, from one start of Ray.

`aborted_by_errors` and `has_dashboard` need a training run: see tests/training/test_ray_train.py.
Those that read a cluster's state are tested through test_capacity.py and test_waiting.py.
"""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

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
import json, os, signal, time
from pathlib import Path
import psutil, ray, ray.data
from ray._raylet import AuthenticationTokenLoader
from masm_ray.cluster import connect, ray_internals

def token_in_use():
    return str(AuthenticationTokenLoader.instance().get_token_for_http_header())

os.environ["RAY_AUTH_TOKEN"] = "the-callers-own"
tokens, signals = [token_in_use()], []
signal.signal(signal.SIGTERM, lambda *arguments: signals.append("SIGTERM"))
before = dict(os.environ)
with connect(object_store_bytes=80 * 2**20):
    worker = ray.get_runtime_context().worker
    folder = worker.node.get_session_dir_path()
    rows = ray.data.range(4).map(lambda row: row).count()
    filling_the_store = ray.put(bytes(72 * 2**20))
    time.sleep(2)  # in the background, Ray's agents bind their ports and a full store spills
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    seen = {
        "rows": rows,
        "worker": ray.get(ray.remote(lambda: os.getpid()).remote()),
        "listeners": [c.laddr.ip for c in psutil.net_connections() if c.status == "LISTEN"],
        "folder": folder,
        "commands": [" ".join(process.cmdline()) for process in processes[1:]],
        "spilled": [str(file) for file in Path(folder).glob("ray_spilled_objects*/*")],
        "cores": [ray_internals.usable_cores(), ray.cluster_resources()["CPU"]],
    }
    tokens.append(token_in_use())
    signal.raise_signal(signal.SIGTERM)
seen["signals"] = signals
seen["uses_callers_token"] = ["the-callers-own" in each for each in (*tokens, token_in_use())]
seen["variables_changed"] = [name for name, _ in os.environ.items() ^ before.items()]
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
        "stderr": done.stderr,
    }


def test_it_runs_ray_data(embedded):
    assert embedded["rows"] == 4


def test_loopback_address_keeps_every_listener_on_loopback(embedded):
    assert len(embedded["listeners"]) >= 3
    assert {ip.removeprefix("::ffff:") for ip in embedded["listeners"]} <= {"127.0.0.1", "::1"}


def test_it_calls_nobody(embedded):
    assert embedded["worker"] in embedded["watched"]
    assert embedded["calls"] <= {"127.0.0.1", "::1", "localhost"}
    assert embedded["sent_outward"] == [0]


def test_without_helper_processes_leaves_out_the_api_server_and_the_monitors(embedded):
    assert any("raylet" in command for command in embedded["commands"])
    for script in ("dashboard/dashboard.py", "/monitor.py", "/log_monitor.py"):
        assert not any(script in command for command in embedded["commands"])


def test_usable_cores_are_those_that_ray_gives_a_node(embedded):
    ours, rays = embedded["cores"]
    assert ours == rays


def test_no_spilling_options_keep_a_nearly_full_object_store_off_the_disk(embedded):
    assert embedded["spilled"] == []


def test_forget_auth_token_swaps_the_callers_token_out_and_back(embedded):
    assert embedded["uses_callers_token"] == [True, False, True]


def test_keep_sigterm_handler_leaves_the_signal_to_the_program_with_no_stack_trace(embedded):
    assert embedded["signals"] == ["SIGTERM"]
    assert "SIGTERM" not in embedded["stderr"]


def test_it_leaves_no_process_file_or_token_behind(embedded):
    assert embedded["alive"] == []
    assert not os.path.exists(embedded["folder"])
    assert embedded["home"] == []
    assert embedded["variables_changed"] == []


def private_uses(source):
    """The private names of Ray that the source imports or reaches, and any use of `unittest`."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            names.append(ast.unparse(node))
        elif isinstance(node, ast.Call):
            names += [f"{ast.unparse(node.func)}.{keyword.arg}" for keyword in node.keywords]
    return [name for name in names if re.match(r"ray\.(.*\.)?_[^_]|unittest\b", name)]


@pytest.mark.parametrize(
    "source",
    [
        "import ray._private.state",
        "from ray.data._internal import util",
        "from ray import _raylet",
        "ray._private.state.jobs()",
        "ray.init(_temp_dir=folder)",
        "from unittest.mock import patch",
    ],
)
def test_the_search_finds_each_form_of_private_use(source):
    assert private_uses(source)


def test_only_ray_internals_uses_rays_private_api_and_nothing_uses_mocks():
    files = [file for top in ("masm_ray", "serve_app", "jobs") for file in Path(top).rglob("*.py")]
    uses = {file.as_posix(): private_uses(file.read_text("utf-8")) for file in files}
    allowed = uses.pop("masm_ray/cluster/ray_internals.py")
    assert all(name.startswith("ray.") for name in allowed)
    assert {file: names for file, names in uses.items() if names} == {}

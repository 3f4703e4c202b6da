import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml
from ray.autoscaler._private.command_runner import _with_interactive
from ray.autoscaler._private.util import hash_runtime_conf

CLUSTER = yaml.safe_load(Path("cluster.yaml").read_text())
STACK = yaml.safe_load(Path("deploy/aws.yaml").read_text())
RESOURCES = [resource["Properties"] for resource in STACK["Resources"].values()]


def test_cluster_yaml_follows_rays_schema():
    schema = json.loads((Path(ray.__file__).parent / "autoscaler/ray-schema.json").read_text())
    jsonschema.validate(CLUSTER, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(CLUSTER | {"max_wrokers": 1}, schema)


def test_no_node_falls_back_on_rays_open_group_or_its_all_powerful_role():
    profiles = {each.get("InstanceProfileName") for each in RESOURCES} - {None}
    for node in CLUSTER["available_node_types"].values():
        assert node["node_config"]["SecurityGroupIds"]
        assert node["node_config"]["IamInstanceProfile"]["Name"] in profiles
    for role in ("head", "worker"):
        start = CLUSTER[f"{role}_start_ray_commands"][-1]
        assert "RAY_AUTH_MODE=token" in start and "0.0.0.0" not in start


def run_on_a_node(command, home, **programs):
    """As `ray up` would over SSH. `programs` are shell scripts that stand in for the node's."""
    for name, script in programs.items():
        (home / name).write_text(f"#!/bin/sh\n{script}")
        (home / name).chmod(0o755)
    (home / ".bashrc").write_text(f"export PATH={home}:$PATH")
    (home / "masm-ray").mkdir(exist_ok=True)
    return subprocess.run(
        " ".join(_with_interactive(command)),
        shell=True,
        env={"HOME": home, "PATH": os.defpath},
        cwd=home,
        capture_output=True,
        text=True,
        start_new_session=True,
    )


@pytest.mark.parametrize("role", ["head", "worker"])
def test_ray_does_not_inherit_the_launchers_one_thread(role, tmp_path):
    says_threads = 'echo "threads: ${OMP_NUM_THREADS-unset}"'
    assert "threads: 1" in run_on_a_node("ray", tmp_path, ray=says_threads).stdout
    start = CLUSTER[f"{role}_start_ray_commands"][-1]
    assert "threads: unset" in run_on_a_node(start, tmp_path, ray=says_threads).stdout


@pytest.mark.parametrize(("refusals", "succeeds"), [(5, True), (10_000, False)])
def test_setup_waits_for_apts_lock_but_not_for_ever(tmp_path, refusals, succeeds):
    (install,) = [each for each in CLUSTER["setup_commands"] if "apt-get" in each]
    locked = f'echo "$@" >>calls; test $(wc -l <calls) -gt {refusals}'
    done = run_on_a_node(install, tmp_path, sudo=locked, sleep="")
    assert (done.returncode == 0) == succeeds
    assert ("install" in (tmp_path / "calls").read_text()) == succeeds


PROJECT_MOUNTS = {
    remote: local for remote, local in CLUSTER["file_mounts"].items() if "masm-ray" in remote
}


def test_the_launcher_reads_no_file_of_the_virtual_environment(tmp_path, monkeypatch):
    for local in set(PROJECT_MOUNTS.values()) - {"."}:
        (tmp_path / local).touch()
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv/unreadable").symlink_to("nowhere")
    monkeypatch.chdir(tmp_path)
    hash_runtime_conf(PROJECT_MOUNTS, None, [])
    with pytest.raises(FileNotFoundError):
        hash_runtime_conf({"~/masm-ray": "."}, None, [])


def test_a_node_gets_what_it_needs_to_install_the_project_and_run_its_jobs():
    project = tomllib.loads(Path("pyproject.toml").read_text())
    packages = project["tool"]["setuptools"]["packages"]["find"]["include"]
    needed = {project["project"]["readme"], "pyproject.toml", "constraints.txt", "jobs", "examples"}
    for part in needed | {package.rstrip("*") for package in packages}:
        assert PROJECT_MOUNTS[f"~/masm-ray/{part}"] == part
    assert all(Path(local).exists() for local in PROJECT_MOUNTS.values())


def test_only_a_private_network_is_let_in():
    rules = STACK["Resources"]["SecurityGroup"]["Properties"]["SecurityGroupIngress"]
    assert all(rule["CidrIp"] == {"Ref": "OfficeNetwork"} for rule in rules)
    allowed = re.compile(STACK["Parameters"]["OfficeNetwork"]["AllowedPattern"]).fullmatch
    assert allowed("10.8.0.0/24") and allowed("192.168.1.0/24")
    assert not any(map(allowed, ["0.0.0.0/0", "10.0.0.0/0", "203.0.113.0/24"]))


def test_s3_access_is_to_one_bucket():
    policies = [*RESOURCES, *(policy for each in RESOURCES for policy in each.get("Policies", []))]
    statements = [s for p in policies for s in p.get("PolicyDocument", {}).get("Statement", [])]
    on_s3 = [s for s in statements if any(action.startswith(("s3", "*")) for action in s["Action"])]
    assert on_s3 and all(":s3:::${Bucket}" in s["Resource"]["Fn::Sub"] for s in on_s3)

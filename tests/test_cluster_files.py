import json
import re
from pathlib import Path

import jsonschema
import pytest
import ray
import yaml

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

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

TEMPLATE = Path("deploy/aws.yaml")
STACK = yaml.safe_load(TEMPLATE.read_text())


def test_every_node_may_use_the_one_kms_key_that_is_named():
    roles = [name for name, each in STACK["Resources"].items() if each["Type"] == "AWS::IAM::Role"]
    policy = STACK["Resources"]["KeyAccess"]["Properties"]
    assert sorted(role["Ref"] for role in policy["Roles"]) == sorted(roles)
    (statement,) = policy["PolicyDocument"]["Statement"]
    assert statement["Resource"] == {"Ref": "KmsKey"}
    allowed = re.compile(STACK["Parameters"]["KmsKey"]["AllowedPattern"]).fullmatch
    account = "arn:aws:kms:eu-west-1:111122223333"
    assert allowed("") and allowed(f"{account}:key/1234abcd-12ab-34cd-56ef-1234567890ab")
    assert not any(map(allowed, ["*", f"{account}:key/*", f"{account}:alias/court"]))


@pytest.mark.soak
def test_the_template_passes_cfn_lint():
    subprocess.run([Path(sys.executable).with_name("cfn-lint"), TEMPLATE], check=True)

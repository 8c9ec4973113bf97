"""An upgrade can come at any moment, so what a release left half done is finished by every later one.

`interrupted-N.json` is what the code of format N left: its table, its files, and the writes that had reached the cloud.
Never edit or replace one. After raising `FORMAT`, add the next with `WRITE_FORMAT=1 pytest tests/formats -k current`.
"""

import json
import os
import time
from pathlib import Path

import pytest
from botocore import xform_name

from sailplane.engine.store.table import FORMAT
from tests.support.builders import namespaced, provider_config, role, subnet, trust_policy, vpc, with_spec

FOLDER = Path(__file__).parent
FIXTURES = sorted(FOLDER.glob("interrupted-*.json"))
SECRET = "sailplane/sailplane/apps/login"
_IDS = {"ec2:CreateVpc": ("Vpc", "VpcId"), "ec2:CreateSubnet": ("Subnet", "SubnetId")}
_FAILING = ("ec2:DeleteSubnet", "secretsmanager:PutSecretValue")


def publisher(name):
    document = namespaced("iam", "Role", name, assumeRolePolicy=trust_policy("ec2"))
    return with_spec(document, writeConnectionSecretToRef={"name": "login"})


def reader():
    credentials = {"source": "Secret", "secretRef": {"namespace": "apps", "name": "login", "key": "arn"}}
    return provider_config("r", credentials=credentials)


FILES = {
    "creating.yaml": [vpc("new", cidrBlock="10.30.0.0/16"), role("new", description="half made")],
    "secret.yaml": [publisher("next"), reader()],
}


def interrupt(estate):
    """Stops within two creates, the deletion of a network, and the handover of a secret. Returns the cloud's writes."""
    estate.apply(vpc(), subnet(), file="leaving.yaml")
    estate.apply(publisher("worker"), reader(), file="secret.yaml")
    ids = {"ec2:CreateVpc": estate.external_name("VPC/main"), "ec2:CreateSubnet": estate.external_name("Subnet/main")}
    began = len(estate.log)
    for name in _FAILING:
        estate.fail(name, times=1000)
    estate.apply(file="leaving.yaml", seconds=20)
    estate.apply(*FILES["secret.yaml"], file="secret.yaml", seconds=20)
    for name in ("ec2:CreateVpc", "iam:CreateRole"):
        estate.fail(name, after=True)
    estate.upload("creating.yaml", FILES["creating.yaml"])
    while not {"ec2:CreateVpc", "iam:CreateRole"} <= {c.name for c in estate.log if "new" in str(c.params)}:
        assert estate.step()
    assert set(_FAILING) <= {call.name for call in estate.log[began:]}
    return [
        [call.name, call.params, ids.pop(call.name, None)]
        for index, call in enumerate(estate.log)
        if call.name.startswith(("ec2:", "iam:", "secretsmanager:"))
        and not call.name.split(":")[1].startswith(("Describe", "Get", "List"))
        and not (index >= began and call.name in _FAILING)
    ]


def restore(estate, fixture):
    """The cloud picks other ids this time, so those in the fixture are replaced."""
    ids = {}

    def with_new_ids(value):
        text = json.dumps(value)
        for old, new in ids.items():
            text = text.replace(old, new)
        return json.loads(text)

    for name, params, old_id in fixture["writes"]:
        service, operation = name.split(":")
        reply = getattr(estate.aws(service), xform_name(operation))(**with_new_ids(params))
        if old_id:
            ids[old_id] = reply[_IDS[name][0]][_IDS[name][1]]
    for file, documents in fixture["files"].items():
        estate.upload(file, documents)
    for item in with_new_ids(fixture["items"]):
        estate.aws("dynamodb").put_item(TableName=estate.env["SAILPLANE_TABLE"], Item=item)
    # The queued messages are not restored, so a sweep must find each retry overdue.
    last_due = max(float(item["due_at"]["N"]) for item in fixture["items"] if "due_at" in item)
    estate.advance(max(last_due - time.time(), 0) + 120)


def test_the_current_format_has_a_fixture(request):
    path = FOLDER / f"interrupted-{FORMAT}.json"
    if os.environ.get("WRITE_FORMAT") and not path.exists():
        estate = request.getfixturevalue("estate")
        writes = interrupt(estate)
        pages = estate.aws("dynamodb").get_paginator("scan").paginate(TableName=estate.env["SAILPLANE_TABLE"])
        items = [{k: v for k, v in item.items() if k != "expires_at"} for page in pages for item in page["Items"]]
        lists = {"writes": writes, "items": items}
        parts = (f'"{name}": [\n' + ",\n".join(map(json.dumps, entries)) + "\n]" for name, entries in lists.items())
        path.write_text(f'{{{", ".join(parts)}, "files": {json.dumps(FILES)}}}\n')
    assert path.exists()


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_half_done_work_is_finished(estate, path):
    restore(estate, json.loads(path.read_text()))
    estate.run()
    estate.sweep()

    estate.assert_settled()
    assert estate.records().keys() == {"VPC/new", "Role/new", "Role/apps/next", "ProviderConfig/r"}
    [network] = (found for found in estate.aws("ec2").describe_vpcs()["Vpcs"] if not found["IsDefault"])
    assert (network["VpcId"], network["CidrBlock"]) == (estate.external_name("VPC/new"), "10.30.0.0/16")
    roles = {found["RoleName"] for found in estate.aws("iam").list_roles()["Roles"]}
    assert roles & {"new", "next", "worker"} == {"new", "next"}
    details = json.loads(estate.aws("secretsmanager").get_secret_value(SecretId=SECRET)["SecretString"])
    assert details["arn"].endswith("/next")
    assert not {"ec2:CreateVpc", "iam:CreateRole", "secretsmanager:DeleteSecret"} & {call.name for call in estate.log}
    assert {record.item["format"] for record in estate.records().values()} == {FORMAT}
    assert not any(record.needs_migration for record in estate.records().values())
    estate.assert_at_rest()

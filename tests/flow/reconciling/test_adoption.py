"""What exists already is adopted only on evidence. Otherwise it is left alone until a person says."""

import pytest

from sailplane.engine.store.approvals import approving
from sailplane.engine.store.pauses import STACK_ITEM, Pause, pausing
from tests.support.builders import (
    classic,
    launch_template,
    named_externally,
    namespaced,
    ref,
    role,
    secret,
    security_group,
    trust_policy,
    vpc,
    with_spec,
)

READ_ONLY = "arn:aws:iam::aws:policy/ReadOnlyAccess"


def strangers_role(estate, name="deploy", **tags):
    listed = [{"Key": key.replace("_", "-"), "Value": value} for key, value in tags.items()]
    estate.aws("iam").create_role(RoleName=name, AssumeRolePolicyDocument=trust_policy("lambda"), Tags=listed)


def principal(estate, name="deploy"):
    document = estate.aws("iam").get_role(RoleName=name)["Role"]["AssumeRolePolicyDocument"]
    return document["Statement"][0]["Principal"]["Service"].partition(".")[0]


def attachment(**fields):
    return classic("iam", "RolePolicyAttachment", "read", policyArn=READ_ONLY, **fields)


def test_a_namesake_is_neither_changed_nor_used_nor_deleted(estate):
    strangers_role(estate)
    estate.apply(role("deploy"), attachment(roleNameRef=ref("deploy")))
    estate.sweep()
    [held] = estate.events("AdoptionHeld")
    assert (held["severity"], held["name"]) == ("warning", "deploy")
    assert "sailplane approve" in estate.message("Role/deploy")
    estate.apply()
    assert (estate.records(), estate.cloud_writes(), principal(estate)) == ({}, [], "lambda")


@pytest.mark.parametrize("how", ["approval", "annotation"])
def test_a_held_adoption_goes_ahead_when_asked(estate, how):
    strangers_role(estate)
    estate.apply(role("deploy"))
    if how == "approval":
        estate.approve("Role/deploy")
    else:
        estate.apply(named_externally(role("deploy"), "deploy"))
    estate.assert_settled(1)
    assert (principal(estate), len(estate.events("Adopted"))) == ("batch", 1)


def test_an_approval_lapses_if_the_manifest_changes_before_it_is_used(estate):
    strangers_role(estate)
    estate.apply(role("deploy"))
    table, record = estate.services.table, estate.records()["Role/deploy"]
    table.update(pausing(STACK_ITEM, Pause("pause", 0)))
    table.update(approving(record, "adoption"))
    estate.apply(role("deploy", description="edited"))
    table.update(pausing(STACK_ITEM, None))
    estate.sweep()
    assert (principal(estate), estate.hold("Role/deploy")) == ("lambda", "adoption")


def test_a_held_manifest_creates_its_own_once_the_namesake_is_gone(estate):
    strangers_role(estate)
    estate.apply(role("deploy"))
    estate.aws("iam").delete_role(RoleName="deploy")
    estate.sweep()
    estate.assert_settled(1)
    assert principal(estate) == "batch"


def test_an_orphan_returns_to_its_own_manifest_and_to_no_other(estate):
    def team_role(namespace):
        document = namespaced("iam", "Role", "deploy", assumeRolePolicy=trust_policy("ec2"))
        document["metadata"]["namespace"] = namespace
        return with_spec(document, managementPolicies=["Observe", "Create", "Update"])

    estate.apply(team_role("red"))
    estate.apply(team_role("blue"), file="blue.yaml")
    estate.apply(file="blue.yaml")
    estate.apply()
    estate.apply(team_role("blue"))
    assert estate.hold("Role/blue/deploy") == "adoption"
    estate.apply(team_role("red"))
    estate.assert_settled(1)


@pytest.mark.parametrize(
    ("tags", "adopted"),
    [
        ({"crossplane_kind": "role.iam.aws.m.upbound.io", "crossplane_namespace": "apps"}, True),
        ({"crossplane_kind": "role.iam.aws.m.upbound.io", "crossplane_namespace": "other"}, False),
        ({"crossplane_kind": "role.iam.aws.upbound.io"}, False),
    ],
)
def test_crossplanes_tags_count_if_they_name_this_very_manifest(estate, tags, adopted):
    strangers_role(estate, crossplane_name="deploy", **tags)
    estate.apply(namespaced("iam", "Role", "deploy", assumeRolePolicy=trust_policy("ec2")))
    assert principal(estate) == ("ec2" if adopted else "lambda")


@pytest.mark.parametrize("link", [{"roleName": "deploy"}, {"roleNameRef": ref("deploy")}])
def test_an_attachment_is_adopted_with_its_role_and_not_without(estate, link):
    strangers_role(estate)
    estate.aws("iam").attach_role_policy(RoleName="deploy", PolicyArn=READ_ONLY)
    observed = with_spec(role("deploy"), managementPolicies=["Observe"])
    estate.apply(observed, attachment(**link))
    assert estate.hold("RolePolicyAttachment/read") == "adoption"
    estate.apply(named_externally(role("deploy"), "deploy"), attachment(**link))
    estate.assert_settled(2)


def test_what_is_found_by_a_field_is_held_too(estate):
    estate.apply(vpc(), file="vpc.yaml")
    ec2 = estate.aws("ec2")
    ec2.create_security_group(GroupName="main", Description="for tests", VpcId=estate.external_name("VPC/main"))
    ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData={"InstanceType": "m5.large"})
    since = len(estate.log)
    estate.apply(security_group(), launch_template(name="web"))
    assert sorted(event["kind"] for event in estate.events("AdoptionHeld")) == ["LaunchTemplate", "SecurityGroup"]
    estate.apply()
    assert estate.cloud_writes(since) == []


def test_a_secret_that_someone_put_into_the_store_is_held_too(estate):
    store, name = estate.aws("secretsmanager"), "sailplane/sailplane/apps/login"
    store.create_secret(Name=name, SecretString='{"password": "theirs"}')
    estate.apply(secret("login", password="ours"))
    estate.apply()
    assert "theirs" in store.get_secret_value(SecretId=name)["SecretString"]

    estate.apply(secret("login", password="ours"))
    estate.approve("Secret/apps/login")
    estate.assert_settled(1)
    assert "ours" in store.get_secret_value(SecretId=name)["SecretString"]

"""Roles, with their attachments and instance profiles."""

import json
from collections import Counter

import pytest

from sailplane.kinds.aws.iam._shared import LISTING_THRESHOLD
from tests.kinds.ec2.manifests import tags
from tests.kinds.iam.manifests import READ_ONLY, allowing, attachment, document, policy, profile, trust
from tests.kinds.iam.reading import attached, held_role, live_role, policy_document
from tests.support.builders import named_externally, ref, role, trust_policy, with_spec

PROFILE = "InstanceProfile/host"


def family():
    return [role("worker"), policy(), attachment(), profile()]


def test_a_role_with_all_its_parts_comes_up_rests_and_goes(estate):
    estate.apply(*family())
    estate.assert_settled(4)
    writes = estate.cloud_writes()
    assert writes.index("iam:AttachRolePolicy") < writes.index("iam:CreateInstanceProfile")
    estate.assert_at_rest()

    start = len(estate.log)
    estate.apply()
    writes = estate.cloud_writes(start)
    assert writes[:3] == ["iam:RemoveRoleFromInstanceProfile", "iam:DeleteInstanceProfile", "iam:DetachRolePolicy"]
    assert sorted(writes[3:]) == ["iam:DeletePolicy", "iam:DeleteRole"]
    assert estate.records() == {}


@pytest.mark.parametrize("operation", ["CreateRole", "CreatePolicy", "AttachRolePolicy", "CreateInstanceProfile"])
def test_a_create_whose_reply_is_lost_is_not_repeated(estate, operation):
    estate.fail(f"iam:{operation}", after=True)
    estate.apply(*family())
    estate.assert_settled(4)
    assert estate.calls()[f"iam:{operation}"] == 1
    assert estate.events("Adopted") == []


def test_a_role_publishes_its_arn(estate):
    estate.apply(with_spec(role("worker"), writeConnectionSecretToRef={"name": "worker", "namespace": "apps"}))
    name = f"sailplane/{estate.env['SAILPLANE_STACK']}/apps/worker"
    secret = estate.aws("secretsmanager").get_secret_value(SecretId=name)["SecretString"]
    assert json.loads(secret) == {"arn": live_role(estate)["Arn"]}


def test_names_ignore_case(estate):
    estate.aws("iam").create_role(RoleName="Worker", AssumeRolePolicyDocument=trust_policy("batch"))
    by_name = {"roleNameRef": None, "roleName": "WORKER"}
    estate.apply(role("worker"), policy(), attachment(**by_name), profile(roleRef=None, role="WORKER"))
    estate.approve("Role/worker")
    estate.assert_settled(4)
    assert "Adopted" in estate.reasons("Role/worker")
    estate.assert_at_rest()

    estate.apply(named_externally(role("twin"), "woRKer"), file="twin.yaml", seconds=30)
    assert "Role/worker" in estate.message("Role/twin")


def test_a_respelt_trust_policy_causes_no_write(estate):
    estate.apply(role("worker", assumeRolePolicyDocument=document(trust(Principal={"AWS": ["111122223333"]}, Sid=""))))
    respelt = document(trust(Principal={"AWS": "arn:aws:iam::111122223333:root"}))
    estate.aws("iam").update_assume_role_policy(RoleName="worker", PolicyDocument=respelt)
    estate.assert_at_rest()


def test_a_trust_policy_waits_for_its_principal_to_appear(estate):
    estate.fail("iam:CreateRole", "MalformedPolicyDocument", 400, message="Invalid principal in policy", times=2)
    estate.apply(role("worker"))
    estate.assert_settled(1)


def test_a_new_description_keeps_an_undeclared_duration(estate):
    estate.apply(role("worker"))
    estate.aws("iam").update_role(RoleName="worker", MaxSessionDuration=7200)
    estate.apply(role("worker", description="new"))
    [call] = [call for call in estate.log if call.name == "iam:UpdateRole"]
    assert call.params == {"RoleName": "worker", "Description": "new", "MaxSessionDuration": 7200}


def test_drift_is_repaired_and_other_attachments_are_left(estate):
    estate.apply(*family())
    iam, [ours] = estate.aws("iam"), attached(estate)
    iam.update_assume_role_policy(RoleName="worker", PolicyDocument=trust_policy("lambda"))
    iam.create_policy_version(PolicyArn=ours, PolicyDocument=allowing("*"), SetAsDefault=True)
    iam.detach_role_policy(RoleName="worker", PolicyArn=ours)
    iam.attach_role_policy(RoleName="worker", PolicyArn=READ_ONLY)
    iam.remove_role_from_instance_profile(InstanceProfileName="host", RoleName="worker")

    estate.sweep()
    assert live_role(estate)["AssumeRolePolicyDocument"] == json.loads(trust_policy("batch"))
    assert policy_document(estate) == json.loads(allowing("s3:GetObject"))
    assert (attached(estate), held_role(estate)) == ([ours, READ_ONLY], "worker")
    assert len(estate.events("DriftRepaired")) == 4
    estate.assert_at_rest()


def test_a_role_names_what_others_gave_it_and_takes_none_of_it_away(estate):
    estate.apply(role("worker"))
    iam = estate.aws("iam")
    iam.attach_role_policy(RoleName="worker", PolicyArn=READ_ONLY)
    iam.put_role_policy(RoleName="worker", PolicyName="extra", PolicyDocument=allowing("s3:*"))
    iam.create_instance_profile(InstanceProfileName="theirs")
    iam.add_role_to_instance_profile(InstanceProfileName="theirs", RoleName="worker")
    start = len(estate.log)
    estate.apply(seconds=30)
    blockers = f"attached policy {READ_ONLY}, instance profile theirs, inline policy extra"
    assert blockers in estate.message("Role/worker", "Ready")
    assert estate.cloud_writes(start) == []

    iam.detach_role_policy(RoleName="worker", PolicyArn=READ_ONLY)
    iam.delete_role_policy(RoleName="worker", PolicyName="extra")
    iam.remove_role_from_instance_profile(InstanceProfileName="theirs", RoleName="worker")
    estate.run()
    assert estate.records() == {}


def test_an_attachment_waits_for_its_optional_references(estate):
    waiting = attachment(policyArnRef=ref("reader", resolution="Optional"))
    estate.apply(role("worker"), waiting, seconds=30)
    assert "optional references" in estate.message("RolePolicyAttachment/grant", "UpToDate")
    estate.apply(role("worker"), waiting, policy())
    estate.assert_settled(3)


def test_a_profile_is_not_ready_without_its_role_and_can_be_removed(estate):
    estate.fail("iam:AddRoleToInstanceProfile", "AccessDenied", 403, times=99)
    estate.apply(role("worker"), profile())
    assert estate.condition(PROFILE, "Ready")["status"] == "False"
    assert "AccessDenied" in estate.message(PROFILE)

    estate.apply(role("worker"))
    assert estate.aws("iam").list_instance_profiles()["InstanceProfiles"] == []


def test_removing_a_profile_takes_out_the_role_that_it_holds(estate):
    estate.apply(role("worker"), role("spare"), profile())
    iam = estate.aws("iam")
    iam.remove_role_from_instance_profile(InstanceProfileName="host", RoleName="worker")
    iam.add_role_to_instance_profile(InstanceProfileName="host", RoleName="spare")
    estate.apply(role("worker"), role("spare"))
    assert iam.list_instance_profiles()["InstanceProfiles"] == []


def test_a_misspelt_role_does_not_empty_the_profile(estate):
    estate.apply(role("worker"), profile())
    estate.apply(role("worker"), profile(role="wroker"), seconds=30)
    assert "NoSuchEntity" in estate.message(PROFILE)
    assert held_role(estate) == "worker"


def test_a_sweep_lists_many_roles_instead_of_reading_each(estate):
    settings = {"description": "one", "maxSessionDuration": 7200, "permissionsBoundary": READ_ONLY, "tags": tags(a="b")}
    names = [f"r{number}" for number in range(LISTING_THRESHOLD)]
    grants = [attachment(name, roleNameRef=ref(name), policyArnRef=None, policyArn=READ_ONLY) for name in names]
    estate.apply(*(role(name, **settings) for name in names), *grants)
    start = len(estate.log)
    estate.assert_at_rest()
    assert Counter(estate.cloud_calls(start)) == {"iam:GetAccountAuthorizationDetails": 2, "iam:ListRoles": 1}

    estate.aws("iam").update_role(RoleName="r3", Description="two")
    estate.aws("iam").detach_role_policy(RoleName="r4", PolicyArn=READ_ONLY)
    estate.sweep()
    assert (live_role(estate, "r3")["Description"], attached(estate, "r4")) == ("one", [READ_ONLY])

"""The four upbound.io kinds, from manifest to cloud."""

import json

import boto3
import pytest

from sailplane.adapters.aws_connections import RegionalApi
from sailplane.adapters.clients import Clients
from sailplane.engine.api.driver import Place, Target
from sailplane.engine.ownership.tags import STACK_TAG
from sailplane.kinds.aws.driver import tag_map
from sailplane.kinds.aws.iam.policy import ClassicPolicyDriver, PolicyDriver
from sailplane.sandbox.identity import ACCOUNT
from tests.kinds.iam import manifests as classic
from tests.kinds.iam.manifests import READ_ONLY, allowing
from tests.kinds.iam.reading import attached, held_role, inline_documents, live_profile, live_role
from tests.kinds.iam.upbound import (
    ATTACHMENT,
    POLICY,
    PROFILE,
    READ,
    ROLE,
    WRITE,
    attachment,
    cluster_scoped,
    inline,
    policy,
    profile,
    role,
)
from tests.support import builders
from tests.support.builders import launch_template, named_externally, ref, trust_policy, with_spec
from tests.support.validation import errors_in

READER = f"arn:aws:iam::{ACCOUNT}:policy/team/reader"


def family():
    return [role(), policy(path="/team/"), attachment(), profile()]


def versions(estate):
    """Whether each is in force."""
    reply = estate.aws("iam").list_policy_versions(PolicyArn=READER)
    return {version["VersionId"]: version["IsDefaultVersion"] for version in reply["Versions"]}


def in_force(estate):
    version = next(name for name, is_default in versions(estate).items() if is_default)
    reply = estate.aws("iam").get_policy_version(PolicyArn=READER, VersionId=version)
    return json.dumps(reply["PolicyVersion"]["Document"])


def test_every_field_reaches_iam_comes_back_is_repaired_and_is_reset(estate):
    common = {"path": "/team/", "tags": {"team": "data"}}
    settings = {"description": "works", "maxSessionDuration": 7200, "permissionsBoundary": READ_ONLY}
    declared = {
        ROLE: role(**common, **settings, inlinePolicy=inline(own=READ)),
        POLICY: policy(**common, description="reads", delayAfterPolicyCreationInMs=0),
        PROFILE: profile(**common),
    }
    estate.apply(*declared.values(), attachment())
    estate.assert_settled(4)
    iam = estate.aws("iam")
    live = {ROLE: live_role(estate), POLICY: iam.get_policy(PolicyArn=READER)["Policy"], PROFILE: live_profile(estate)}
    extras = {
        ROLE: {"id": "worker", "uniqueId": live[ROLE]["RoleId"]},
        POLICY: {"id": READER, "policyId": live[POLICY]["PolicyId"]},
        PROFILE: {"id": "host", "uniqueId": live[PROFILE]["InstanceProfileId"], "role": "worker"},
    }
    for label, document in declared.items():
        written = {name: value for name, value in builders.fields(document).items() if name != "roleRef"}
        tags = tag_map(live[label]["Tags"])
        assert (live[label]["Path"], tags["team"]) == ("/team/", "data")
        expected = written | extras[label] | {"arn": live[label]["Arn"], "tags": tags, "tagsAll": tags}
        assert {name: estate.at_provider(label).get(name) for name in expected} == expected
        assert estate.external_name(label) == document["metadata"]["name"]
    assert estate.at_provider(ATTACHMENT) == {"id": f"worker/{READER}", "role": "worker", "policyArn": READER}
    assert estate.external_name(ATTACHMENT) == f"worker/{READER}"
    estate.assert_at_rest()

    iam.update_role(RoleName="worker", Description="idles", MaxSessionDuration=3600)
    iam.update_assume_role_policy(RoleName="worker", PolicyDocument=trust_policy("lambda"))
    iam.delete_role_permissions_boundary(RoleName="worker")
    iam.create_policy_version(PolicyArn=READER, PolicyDocument=WRITE, SetAsDefault=True)
    iam.untag_policy(PolicyArn=READER, TagKeys=["team"])
    iam.detach_role_policy(RoleName="worker", PolicyArn=READER)
    iam.remove_role_from_instance_profile(InstanceProfileName="host", RoleName="worker")
    estate.sweep()
    assert live_role(estate) == live[ROLE]
    assert (in_force(estate), attached(estate), held_role(estate)) == (READ, [READER], "worker")
    assert len(estate.events("DriftRepaired")) == 4

    estate.apply(role(), policy(), profile(roleRef=None), attachment())
    estate.assert_settled(4)
    bare = live_role(estate)
    assert (bare.get("Description", ""), bare["MaxSessionDuration"], bare.get("PermissionsBoundary")) == (
        "",
        3600,
        None,
    )
    assert (inline_documents(estate), held_role(estate)) == ({}, None)
    for shown in (bare, iam.get_policy(PolicyArn=READER)["Policy"], live_profile(estate)):
        assert (shown["Path"], "team" in tag_map(shown["Tags"])) == ("/team/", False)
    estate.assert_at_rest()

    estate.apply()
    assert estate.records() == {}
    assert iam.list_policies(Scope="Local")["Policies"] == iam.list_instance_profiles()["InstanceProfiles"] == []


def test_templates_wait_for_the_profile_and_its_roles_policies_which_outlive_them(estate):
    templates = [launch_template(way, iamInstanceProfile={f"{way}Ref": ref("host")}) for way in ("name", "arn")]
    estate.apply(*templates, *family())
    estate.assert_settled(6)
    sent = [c.params["LaunchTemplateData"] for c in estate.log if c.name == "ec2:CreateLaunchTemplate"]
    assert sorted((data["IamInstanceProfile"] for data in sent), key=list) == [
        {"Arn": live_profile(estate)["Arn"]},
        {"Name": "host"},
    ]
    estate.apply()
    assert [name for name in estate.cloud_writes() if "RolePolicy" in name or "Template" in name] == [
        "iam:AttachRolePolicy",
        *["ec2:CreateLaunchTemplate"] * 2,
        *["ec2:DeleteLaunchTemplate"] * 2,
        "iam:DetachRolePolicy",
    ]


def test_lost_replies_repeat_no_create(estate):
    operations = [f"iam:{n}" for n in ("CreateRole", "CreatePolicy", "AttachRolePolicy", "CreateInstanceProfile")]
    for operation in operations:
        estate.fail(operation, after=True)
    estate.apply(*family())
    estate.assert_settled(4)
    assert [estate.calls()[operation] for operation in operations] == [1] * 4
    assert estate.events("Adopted") == []


def test_a_clusters_export_is_adopted_with_no_write_but_the_owner_tags(estate):
    iam, tags = estate.aws("iam"), {"crossplane-kind": "role.iam.aws.upbound.io", "crossplane-name": "x"}
    listed = [{"Key": key, "Value": value} for key, value in tags.items()]
    iam.create_role(RoleName="worker", AssumeRolePolicyDocument=trust_policy("ec2"), Tags=listed)
    iam.create_policy(PolicyName="reader", Path="/team/", PolicyDocument=READ, Tags=listed)
    iam.attach_role_policy(RoleName="worker", PolicyArn=READER)
    iam.create_instance_profile(InstanceProfileName="host", Tags=listed)
    iam.add_role_to_instance_profile(InstanceProfileName="host", RoleName="worker")
    filled_in = {"path": "/", "maxSessionDuration": 3600, "forceDetachPolicies": False, "description": ""}
    lists = {"inlinePolicy": [{}], "managedPolicyArns": [READER], "permissionsBoundary": ""}
    export = {
        "worker": role("a", tags=tags, **filled_in, **lists),
        "reader": policy("b", tags=tags, path="/team/", description=""),
        "worker-20240101000000000000000001": attachment(
            role="worker", roleRef=ref("a"), policyArn=READER, policyArnRef=ref("b")
        ),
        "host": profile("c", tags=tags, path="/", role="worker", roleRef=ref("a")),
    }
    estate.apply(*(named_externally(cluster_scoped(document), name) for name, document in export.items()))
    estate.assert_settled(4)
    assert len(estate.events("Adopted")) == 4
    assert sorted(estate.cloud_writes()) == ["iam:TagInstanceProfile", "iam:TagPolicy", "iam:TagRole"]


def test_two_dialects_share_one_claim_and_can_hand_it_over(estate):
    earlier = [builders.role("worker", "ec2"), classic.policy(path="/team/"), classic.attachment(), classic.profile()]
    estate.apply(*earlier, file="classic.yaml")
    start = len(estate.log)
    literal = attachment(roleRef=None, role="worker", policyArnRef=None, policyArn=READER)
    later = [role(), policy(path="/team/"), literal, profile(roleRef=None, role="worker")]
    estate.apply(*later, seconds=30)
    for label in (ROLE, POLICY, ATTACHMENT, PROFILE):
        assert f"{label.replace('/apps', '')} already manages" in estate.message(label)

    estate.apply(file="classic.yaml")
    estate.assert_settled(4)
    assert set(estate.cloud_writes(start)) == {"iam:TagInstanceProfile", "iam:TagPolicy", "iam:TagRole"}


def test_a_strangers_policy_of_the_same_name_at_another_path_is_left_alone(estate):
    estate.aws("iam").create_policy(PolicyName="reader", Path="/team/", PolicyDocument=WRITE)
    estate.apply(policy(), seconds=30)
    assert "EntityAlreadyExists" in estate.message(POLICY)
    estate.apply()
    assert (estate.records(), in_force(estate)) == ({}, WRITE)


def test_one_of_amazons_policies_can_be_observed_by_its_arn(estate):
    observed = with_spec(named_externally(policy(policy=None), READ_ONLY), managementPolicies=["Observe"])
    estate.apply(observed, role(), attachment())
    assert attached(estate) == [READ_ONLY]


def test_a_new_version_comes_into_force_after_the_delay(estate):
    def declare(document, **timing):
        estate.apply(policy(path="/team/", policy=document, delayAfterPolicyCreationInMs=120_000), **timing)

    declare(READ, seconds=30)
    estate.assert_settled()
    estate.fail("iam:CreatePolicyVersion", after=True)
    declare(WRITE, seconds=100)
    assert versions(estate) == {"v1": True, "v2": False}
    assert "v2 comes into force at" in estate.message(POLICY, "UpToDate")
    assert estate.condition(POLICY, "Ready")["status"] == "True"
    estate.run()
    assert versions(estate) == {"v1": False, "v2": True}

    declare(allowing("*"), seconds=10)
    declare(READ)
    assert versions(estate) == {"v1": False, "v2": False, "v3": False, "v4": True}
    assert (in_force(estate), estate.calls()["iam:SetDefaultPolicyVersion"]) == (READ, 2)
    estate.assert_settled()


class GovCloudApi(RegionalApi):
    """Records the ARNs that calls name. The sandbox has only the commercial partition, so they go on to that."""

    def __init__(self):
        super().__init__(Clients(boto3.Session()), "us-east-1")
        self.arns = set()

    def call(self, service, operation, /, **parameters):
        if arn := parameters.get("PolicyArn"):
            self.arns.add(arn)
            parameters["PolicyArn"] = arn.replace(":aws-us-gov:", ":aws:")
        reply = super().call(service, operation, **parameters)
        holder = reply.get("Policy", reply)
        if "Arn" in holder:
            holder["Arn"] = holder["Arn"].replace(":aws:", ":aws-us-gov:")
        return reply


@pytest.mark.parametrize("driver", [PolicyDriver(), ClassicPolicyDriver()])
def test_calls_name_a_policy_in_the_partition_of_the_credentials(cloud, driver):
    api, place = GovCloudApi(), Place(ACCOUNT, "")
    desired = {"PolicyName": "reader", "Path": "/team/", "PolicyDocument": READ}
    target = Target(driver.choose_name(None, "reader", desired, place), place, desired, desired, {STACK_TAG: "s"}, {})
    driver.create(api, target, "token")
    observed = driver.observe(api, [target])[target.name]
    driver.mark_owned(api, target, observed)
    assert api.arns == {observed.exports["arn"]} == {READER.replace(":aws:", ":aws-us-gov:")}


@pytest.mark.parametrize(
    ("manifest", "path", "cause"),
    [
        (role(assumeRolePolicy=None), "assumeRolePolicy", "required"),
        (role(assumeRolePolicy="{"), "assumeRolePolicy", "not JSON"),
        (role(path="team"), "path", "start and end with /"),
        (role(permissionsBoundary="ReadOnly"), "permissionsBoundary", "policy's ARN"),
        (role(managedPolicyArns=[READ_ONLY, "ReadOnly"]), "managedPolicyArns[1]", "policy's ARN"),
        (role(inlinePolicy=[{"name": "a"}]), "inlinePolicy[0].policy", "required"),
        (role(inlinePolicy=[{"policy": READ}]), "inlinePolicy[0].name", "required"),
        (role(inlinePolicy=inline(a=READ, A=READ)), "inlinePolicy[1].name", "twice"),
        (role(inlinePolicy=inline(a="[]")), "inlinePolicy[0].policy", "Statement"),
        (role(inlinePolicy=inline(**dict.fromkeys("ab", allowing("s3:" + "x" * 6000)))), "inlinePolicy", "10240"),
        (role(tags={"team": "a", "Team": "b"}), "tags.team", "ignore case"),
        (policy(policy=None), "policy", "required"),
        (policy(policy=trust_policy("ec2").replace("Principal", "Resource")), "policy", "an ARN"),
        (policy("r" * 129), "metadata.name", "at most 128"),
        (policy(delayAfterPolicyCreationInMs=-1), "delayAfterPolicyCreationInMs", "0"),
        (attachment(roleRef=None), "role", "required"),
        (attachment(policyArnRef=None, policyArn=""), "policyArn", "empty"),
        (profile(role="arn:aws:iam::123456789012:role/worker"), "role", "not its ARN"),
        (profile(tags={"team": "a, b"}), "tags.team", "only letters"),
    ],
)
def test_what_iam_would_refuse_is_refused(manifest, path, cause):
    found = errors_in(manifest)
    assert list(found) == [path]
    assert cause in found[path]

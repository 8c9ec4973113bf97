"""IAM and STS."""

import json

import boto3
import pytest
from joserfc import jwt

from sailplane.sandbox.aws.sts import signing_key
from sailplane.sandbox.identity import ACCOUNT, Principal, isolated
from tests.support.cloud import refused

OTHER_ACCOUNT = "210987654321"
BATCH_POLICY = "arn:aws:iam::aws:policy/service-role/AWSBatchServiceRole"


def policy(**statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]})


def trusting(account, **statement):
    return policy(Principal={"AWS": f"arn:aws:iam::{account}:root"}, Action="sts:AssumeRole", **statement)


@pytest.fixture
def iam(cloud):
    iam = cloud.aws("iam")
    iam.create_role(
        RoleName="worker",
        AssumeRolePolicyDocument=trusting(ACCOUNT),
        Description="works",
        Tags=[{"Key": "a", "Value": "1"}],
    )
    return iam


@pytest.mark.parametrize(
    "name", ["AWSBatchServiceRole", "AmazonEC2ContainerServiceforEC2Role", "AmazonEC2SpotFleetTaggingRole"]
)
def test_aws_managed_policies_exist_and_hold_up_their_role(iam, name):
    attachment = {"RoleName": "worker", "PolicyArn": f"arn:aws:iam::aws:policy/service-role/{name}"}
    iam.attach_role_policy(**attachment)
    assert [p["PolicyName"] for p in iam.list_attached_role_policies(RoleName="worker")["AttachedPolicies"]] == [name]
    with refused("DeleteConflict"):
        iam.delete_role(RoleName="worker")
    iam.detach_role_policy(**attachment)
    iam.delete_role(RoleName="worker")
    assert iam.list_roles()["Roles"] == []


def test_aws_managed_policies_are_neither_invented_nor_changed(iam):
    with refused("NoSuchEntity"):
        iam.attach_role_policy(RoleName="worker", PolicyArn=BATCH_POLICY + "2")
    with refused("AccessDenied"):
        iam.delete_policy(PolicyArn=BATCH_POLICY)


@pytest.mark.parametrize("document", ["not json", "[]", policy(Action="sts:AssumeRole")])
def test_a_malformed_trust_policy_is_refused(iam, document):
    with refused("MalformedPolicyDocument"):
        iam.create_role(RoleName="other", AssumeRolePolicyDocument=document)
    with refused("MalformedPolicyDocument"):
        iam.update_assume_role_policy(RoleName="worker", PolicyDocument=document)


def test_names_ignore_case(iam):
    assert iam.get_role(RoleName="WORKER")["Role"]["RoleName"] == "worker"
    with refused("EntityAlreadyExists"):
        iam.create_role(RoleName="Worker", AssumeRolePolicyDocument=trusting(ACCOUNT))


def test_an_update_keeps_what_it_omits_and_a_listing_omits_tags(iam):
    iam.update_role(RoleName="worker", MaxSessionDuration=7200)
    [listed] = iam.list_roles()["Roles"]
    assert (listed["Description"], listed["MaxSessionDuration"], "Tags" in listed) == ("works", 7200, False)
    assert iam.get_role(RoleName="worker")["Role"]["Tags"] == [{"Key": "a", "Value": "1"}]


def test_a_policy_stays_while_it_is_a_boundary(iam):
    arn = iam.create_policy(PolicyName="p", PolicyDocument=policy(Action="s3:*", Resource="*"))["Policy"]["Arn"]
    iam.put_role_permissions_boundary(RoleName="worker", PermissionsBoundary=arn)
    with refused("DeleteConflict"):
        iam.delete_policy(PolicyArn=arn)


def test_a_profile_and_its_role_hold_each_other(iam):
    membership = {"InstanceProfileName": "node", "RoleName": "worker"}
    iam.create_instance_profile(InstanceProfileName="node")
    with refused("NoSuchEntity"):
        iam.remove_role_from_instance_profile(**membership)
    iam.add_role_to_instance_profile(**membership)
    with refused("DeleteConflict"):
        iam.delete_instance_profile(InstanceProfileName="node")
    with refused("DeleteConflict"):
        iam.delete_role(RoleName="worker")


def test_a_role_is_assumed_only_if_it_exists_and_trusts_the_caller(cloud):
    sts, request = cloud.aws("sts"), {"RoleArn": f"arn:aws:iam::{OTHER_ACCOUNT}:role/r", "RoleSessionName": "test"}
    with refused("AccessDenied"):
        sts.assume_role(**request, ExternalId="secret")
    trust = trusting(ACCOUNT, Condition={"StringEquals": {"sts:ExternalId": "secret"}})
    cloud.aws("iam", account=OTHER_ACCOUNT).create_role(RoleName="r", AssumeRolePolicyDocument=trust)
    with refused("AccessDenied"):  # It has yet to propagate.
        sts.assume_role(**request, ExternalId="secret")
    cloud.advance(1)
    with refused("AccessDenied"):
        sts.assume_role(**request)

    keys = sts.assume_role(**request, ExternalId="secret")["Credentials"]
    session = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])
    assert session.client("ec2").create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["OwnerId"] == OTHER_ACCOUNT
    assert len(cloud.aws("ec2").describe_vpcs()["Vpcs"]) == 1


@pytest.mark.parametrize("algorithm", ["RS256", "ES384"])
def test_a_web_identity_token_is_signed(cloud, algorithm):
    token = cloud.aws("sts").get_web_identity_token(Audience=["api://a"], SigningAlgorithm=algorithm)
    claims = jwt.decode(token["WebIdentityToken"], signing_key(algorithm), [algorithm]).claims
    assert (claims["aud"], claims["exp"] - claims["iat"]) == ("api://a", 300)
    assert claims["sub"] == cloud.aws("sts").get_caller_identity()["Arn"]


def test_a_roles_token_has_the_roles_arn_with_its_path_as_its_subject(cloud):
    arn = f"arn:aws:iam::{ACCOUNT}:role/sailplane-system/relay"
    sts = cloud.aws_as(Principal(role_arn=arn), "sts")
    token = sts.get_web_identity_token(Audience=["api://a"], SigningAlgorithm="RS256")["WebIdentityToken"]
    assert jwt.decode(token, signing_key("RS256"), ["RS256"]).claims["sub"] == arn


def test_isolation_drops_whatever_could_reach_an_account():
    environment = isolated({"AWS_PROFILE": "prod", "https_proxy": "proxy", "SAILPLANE_STACK": "prod", "HOME": "/h"})
    assert environment.keys().isdisjoint({"AWS_PROFILE", "https_proxy", "SAILPLANE_STACK"})
    assert (environment["HOME"], environment["AWS_EC2_METADATA_DISABLED"]) == ("/h", "true")


def test_authorization_details_name_each_policy_and_come_in_pages(iam):
    own = iam.create_policy(PolicyName="p", PolicyDocument=policy(Action="s3:*", Resource="*"))["Policy"]
    iam.attach_role_policy(RoleName="worker", PolicyArn=BATCH_POLICY)
    [local] = iam.get_account_authorization_details(Filter=["LocalManagedPolicy"])["Policies"]
    assert (local["PolicyName"], local["PolicyId"]) == ("p", own["PolicyId"])
    assert local["PolicyVersionList"][0]["Document"]["Statement"][0]["Action"] == "s3:*"
    pages = iam.get_paginator("get_account_authorization_details").paginate(PaginationConfig={"PageSize": 2})
    assert [[entity["Arn"] for entity in page["RoleDetailList"] + page["Policies"]] for page in pages] == [
        [f"arn:aws:iam::{ACCOUNT}:role/worker", own["Arn"]],
        [BATCH_POLICY],
    ]


def test_a_role_s_inline_policies_share_one_size_limit(iam):
    large = policy(Action="s3:*", Resource="arn:aws:s3:::" + "a" * 6000)
    for _ in range(2):
        iam.put_role_policy(RoleName="worker", PolicyName="first", PolicyDocument=large)
    with refused("LimitExceeded"):
        iam.put_role_policy(RoleName="worker", PolicyName="second", PolicyDocument=large)
    assert iam.list_role_policies(RoleName="worker")["PolicyNames"] == ["first"]


def test_tags_are_checked_and_a_role_s_keys_ignore_case(iam):
    for tags, code in [
        ([{"Key": "aws:a", "Value": ""}], "InvalidInput"),
        ([{"Key": "b", "Value": "x,y"}], "ValidationError"),
        ([{"Key": f"k{number}", "Value": ""} for number in range(50)], "LimitExceeded"),
    ]:
        with refused(code):
            iam.tag_role(RoleName="worker", Tags=tags)
    iam.tag_role(RoleName="worker", Tags=[{"Key": "A", "Value": "2"}])
    assert iam.list_role_tags(RoleName="worker")["Tags"] == [{"Key": "A", "Value": "2"}]
    iam.untag_role(RoleName="worker", TagKeys=["a"])
    assert iam.list_role_tags(RoleName="worker")["Tags"] == []


def test_listings_of_profiles_omit_tags(iam):
    tags = [{"Key": "a", "Value": "1"}]
    iam.create_instance_profile(InstanceProfileName="node", Tags=tags)
    iam.add_role_to_instance_profile(InstanceProfileName="node", RoleName="worker")
    assert iam.list_instance_profile_tags(InstanceProfileName="node")["Tags"] == tags
    for listing in (iam.list_instance_profiles(), iam.list_instance_profiles_for_role(RoleName="WORKER")):
        [profile] = listing["InstanceProfiles"]
        assert (profile["Roles"][0]["RoleName"], "Tags" in profile) == ("worker", False)
    with refused("NoSuchEntity"):
        iam.list_instance_profiles_for_role(RoleName="absent")


def sts_of(reply):
    keys = reply["Credentials"]
    return boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]).client("sts")


def test_a_web_identity_needs_a_provider_an_audience_and_the_role_s_trust(cloud):
    sts, iam, issuer = cloud.aws("sts"), cloud.aws("iam", account=OTHER_ACCOUNT), f"{ACCOUNT}.sts.invalid"
    provider = f"arn:aws:iam::{OTHER_ACCOUNT}:oidc-provider/{issuer}"

    def token(audience="sts.amazonaws.com"):
        return sts.get_web_identity_token(Audience=[audience], SigningAlgorithm="ES384")["WebIdentityToken"]

    def trust(subject):
        condition = {"StringLike": {f"{issuer}:sub": subject}}
        return policy(Principal={"Federated": provider}, Action="sts:AssumeRoleWithWebIdentity", Condition=condition)

    def assume(token):
        return sts.assume_role_with_web_identity(RoleArn=arn, RoleSessionName="web", WebIdentityToken=token)

    arn = iam.create_role(RoleName="r", AssumeRolePolicyDocument=trust("*:user/*"))["Role"]["Arn"]
    cloud.advance(1)
    with refused("InvalidIdentityToken", "provider"):
        assume(token())
    iam.create_open_id_connect_provider(Url=f"https://{issuer}", ClientIDList=["sts.amazonaws.com"])
    for wrong in ("opaque", "a.b.c", token("other")):
        with refused("InvalidIdentityToken"):
            assume(wrong)
    identity = sts_of(assume(good := token())).get_caller_identity()
    assert identity["Arn"] == f"arn:aws:sts::{OTHER_ACCOUNT}:assumed-role/r/web"

    for document in (trust("someone else"), trusting(ACCOUNT)):
        iam.update_assume_role_policy(RoleName="r", PolicyDocument=document)
        with refused("AccessDenied"):
            assume(good)
    cloud.advance(300)
    with refused("ExpiredTokenException"):
        assume(good)


def test_transitive_tags_follow_a_chain_and_need_leave_at_each_role(cloud):
    sts, iam, actions = cloud.aws("sts"), cloud.aws("iam", account=OTHER_ACCOUNT), ["sts:AssumeRole", "sts:TagSession"]

    def role(name, principal, action, **condition):
        document = policy(
            Principal={"AWS": principal}, Action=action, **({"Condition": condition} if condition else {})
        )
        arn = iam.create_role(RoleName=name, AssumeRolePolicyDocument=document)["Role"]["Arn"]
        cloud.advance(1)
        return {"RoleArn": arn, "RoleSessionName": "chain"}

    first = role("first", ACCOUNT, actions, **{"ForAllValues:StringEquals": {"aws:TagKeys": ["team"]}})
    untagged = role("untagged", first["RoleArn"], "sts:AssumeRole")
    last = role("last", first["RoleArn"], actions, StringEquals={"aws:PrincipalTag/team": "a"})
    team = {"Tags": [{"Key": "team", "Value": "a"}]}
    with refused("AccessDenied"):
        sts.assume_role(**first, Tags=[{"Key": "other", "Value": "a"}])
    with refused("InvalidParameterValue", "transitive"):
        sts.assume_role(**first, TransitiveTagKeys=["team"])

    plain = sts_of(sts.assume_role(**first))
    assert plain.assume_role(**untagged)["AssumedRoleUser"]["Arn"].endswith("/untagged/chain")
    with refused("AccessDenied", "sts:TagSession"):
        plain.assume_role(**untagged, **team)
    with refused("AccessDenied", "sts:AssumeRole"):
        plain.assume_role(**last)

    tagged = sts_of(sts.assume_role(**first, **team, TransitiveTagKeys=["team"]))
    assert tagged.assume_role(**last)["AssumedRoleUser"]["Arn"].endswith("/last/chain")
    with refused("AccessDenied", "sts:TagSession"):
        tagged.assume_role(**untagged)
    with refused("InvalidParameterValue", "inherited"):
        tagged.assume_role(**last, **team)
    with refused("ValidationError", "chaining"):
        tagged.assume_role(**last, DurationSeconds=3601)

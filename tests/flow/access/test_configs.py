"""ProviderConfigs of every dialect, from the manifest to the account that a resource lands in."""

import json

import pytest

from sailplane.sandbox.identity import ACCOUNT, Principal
from tests.flow.reconciling.looking import vpcs
from tests.support.builders import manifest, provider_config, ref, secret, vpc, with_spec

OTHER, THIRD = "222222222222", "333333333333"
NAMESPACED = "aws.m.upbound.io/v1beta1"


def trusting_role(estate, account, principal, condition=None, action=("sts:AssumeRole", "sts:TagSession")):
    statement = {"Effect": "Allow", "Principal": principal, "Action": action} | (
        {"Condition": condition} if condition else {}
    )
    document = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    made = estate.aws("iam", account=account).create_role(RoleName="ops", AssumeRolePolicyDocument=document)
    estate.advance(1)  # STS learns of it.
    return made["Role"]["Arn"]


def root(account):
    return {"AWS": f"arn:aws:iam::{account}:root"}


def credentials_file(estate, account, user="sandbox"):
    keys = estate.cloud.application.keyring.issue(Principal(account, session=user))
    return "[default]\n" + "".join(f"{name.lower()} = {value}\n" for name, value in keys.items())


def from_secret(name="aws", namespace="apps"):
    return {"source": "Secret", "secretRef": {"name": name, "namespace": namespace, "key": "value"}}


def put_secret(estate, path, value):
    name, store = f"sailplane/sailplane/{path}", estate.aws("secretsmanager")
    if name not in [entry["Name"] for entry in store.list_secrets()["SecretList"]]:
        store.create_secret(Name=name)
    store.put_secret_value(SecretId=name, SecretString=json.dumps({"value": value}))


def upbound_config(api_version, kind="ProviderConfig", name="default", namespace=None, **spec):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def placement_group(name, namespace=None, **spec):
    group = "ec2.aws.m.upbound.io" if namespace else "ec2.aws.upbound.io"
    document = manifest(f"{group}/v1beta1", "PlacementGroup", name, region="us-east-1", strategy="spread")
    document["metadata"] |= {"namespace": namespace} if namespace else {}
    return with_spec(document, **spec)


def placement_groups(estate, account):
    listed = estate.aws("ec2", account=account).describe_placement_groups()["PlacementGroups"]
    return sorted(group["GroupName"] for group in listed)


def test_an_assumed_role_reaches_another_account_and_region_and_is_cached_and_renewed(estate):
    arn = trusting_role(estate, OTHER, root(ACCOUNT), {"StringEquals": {"sts:ExternalId": "abc"}})
    estate.apply(
        with_spec(vpc("new", region="eu-west-1"), providerConfigRef=ref("other")),
        with_spec(vpc("old"), providerRef=ref("other")),
        vpc("own"),
        provider_config("other", assumeRole={"roleARN": arn, "externalID": "abc"}),
    )
    estate.sweep()
    estate.assert_settled(4)
    assert vpcs(estate, account=OTHER, region="eu-west-1") == [estate.external_name("VPC/new")]
    assert vpcs(estate, account=OTHER) == [estate.external_name("VPC/old")]
    assert vpcs(estate) == [estate.external_name("VPC/own")]
    assert estate.calls()["sts:AssumeRole"] == 1

    estate.advance(3300)
    estate.assert_at_rest()
    assert estate.calls()["sts:AssumeRole"] == 2


def test_a_role_that_refuses_is_named_and_an_edit_of_the_config_wakes_its_users(estate):
    arn = trusting_role(estate, OTHER, root(ACCOUNT), {"StringEquals": {"sts:ExternalId": "abc"}})
    estate.apply(vpc(), provider_config(assumeRoleARN=arn))
    assert estate.message("VPC/main").startswith("AssumeRole: AccessDenied")
    assert estate.cloud_writes() == []
    estate.apply(vpc(), provider_config(assumeRoleARN=arn, externalID="abc"))
    assert vpcs(estate, account=OTHER) == [estate.external_name("VPC/main")]


def test_a_change_of_account_is_refused_however_it_comes(estate):
    other = {"roleARN": trusting_role(estate, OTHER, root(ACCOUNT))}
    configs = [provider_config("same"), provider_config("other", assumeRole=other)]
    estate.apply(vpc(), *configs)
    calls = len(estate.log)
    estate.apply(with_spec(vpc(), providerConfigRef=ref("other")), *configs)
    assert estate.message("VPC/main") == f"spec.providerConfigRef cannot change account, from {ACCOUNT} to {OTHER}"
    estate.apply(vpc(), *configs, provider_config(assumeRole=other))
    assert f"the resource is in {ACCOUNT}, and ProviderConfig/default now leads to {OTHER}" in estate.message(
        "VPC/main"
    )
    estate.apply(with_spec(vpc(), providerConfigRef=ref("same")), *configs)
    estate.assert_settled(3)
    assert estate.cloud_writes(calls) == []


@pytest.mark.parametrize("stack", [{"RequireProviderConfig": "true"}], indirect=True)
def test_a_stack_may_require_even_the_default_config(estate):
    estate.apply(vpc(), placement_group("a", "apps"))
    assert estate.message("VPC/main") == "ProviderConfig/default is not declared"
    assert estate.message("PlacementGroup/apps/a") == "ClusterProviderConfig/default is not declared"
    assert estate.cloud_calls() == []
    cluster = upbound_config(NAMESPACED, "ClusterProviderConfig", credentials={"source": "PodIdentity"})
    estate.apply(provider_config(), cluster, file="configs.yaml")
    estate.assert_settled(4)


def test_keys_that_users_store_themselves_are_waited_for_and_rotated_by_the_next_sweep(estate):
    def last_reader():
        return next(call.caller.session for call in reversed(estate.cloud.log) if call.name == "ec2:DescribeVpcs")

    estate.apply(vpc(), provider_config(credentials=from_secret()), seconds=5)
    assert estate.message("VPC/main") == "ProviderConfig/default needs Secret/apps/aws, which does not exist"
    put_secret(estate, "apps/aws", credentials_file(estate, OTHER, "first"))
    estate.run()
    assert last_reader() == "first"

    put_secret(estate, "apps/aws", credentials_file(estate, OTHER, "second"))
    estate.sweep()
    assert last_reader() == "second"

    put_secret(estate, "apps/aws", credentials_file(estate, THIRD))
    estate.sweep()
    assert "cannot change account" in estate.message("VPC/main")
    assert (len(vpcs(estate, account=OTHER)), vpcs(estate, account=THIRD)) == (1, [])


def test_a_chain_assumes_each_role_in_turn_with_its_tags(estate):
    first = trusting_role(estate, OTHER, root(ACCOUNT))
    last = trusting_role(estate, THIRD, {"AWS": first}, {"StringEquals": {"aws:PrincipalTag/team": "x"}})
    chain = [
        {"roleARN": first, "tags": [{"key": "team", "value": "x"}], "transitiveTagKeys": ["team"]},
        {"roleARN": last},
    ]
    config = upbound_config("aws.upbound.io/v1beta1", credentials={"source": "IRSA"}, assumeRoleChain=chain)
    estate.apply(placement_group("a"), config)
    assert [placement_groups(estate, account) for account in (ACCOUNT, OTHER, THIRD)] == [[], [], ["a"]]


def test_a_namespaced_config_serves_its_own_namespace_with_that_namespace_s_secret(estate):
    local = {"providerConfigRef": {"kind": "ProviderConfig", "name": "default"}}
    estate.apply(
        secret("aws", "apps", value=credentials_file(estate, OTHER)),
        secret("aws", "admin", value=credentials_file(estate, THIRD)),
        upbound_config(NAMESPACED, namespace="apps", credentials=from_secret(namespace="admin")),
        upbound_config(NAMESPACED, "ClusterProviderConfig", credentials=from_secret(namespace="admin")),
        placement_group("local", "apps", **local),
        placement_group("shared", "apps"),
        placement_group("outsider", "web", **local),
    )
    assert [placement_groups(estate, account) for account in (ACCOUNT, OTHER, THIRD)] == [[], ["local"], ["shared"]]
    assert estate.message("PlacementGroup/web/outsider") == "ProviderConfig/web/default is not declared"


def test_a_web_identity_uses_its_token_or_else_the_function_s_own_identity(estate):
    issuer = f"{ACCOUNT}.sts.invalid"
    provider = estate.aws("iam", account=OTHER).create_open_id_connect_provider(
        Url=f"https://{issuer}", ClientIDList=["sts.amazonaws.com"]
    )["OpenIDConnectProviderArn"]
    federated = trusting_role(estate, OTHER, {"Federated": provider}, action="sts:AssumeRoleWithWebIdentity")
    chained = trusting_role(estate, THIRD, {"AWS": federated})
    own = trusting_role(estate, ACCOUNT, root(ACCOUNT), {"StringEquals": {"sts:RoleSessionName": "deploy"}})

    def config(name, identity, **spec):
        credentials = {"source": "WebIdentity", "webIdentity": identity}
        document = upbound_config("aws.upbound.io/v1beta1", name=name, credentials=credentials, **spec)
        return document, placement_group(name, providerConfigRef=ref(name))

    with_token = {"roleARN": federated, "tokenConfig": from_secret("token")}
    put_secret(estate, "apps/token", "")
    estate.apply(
        *config("token", with_token),
        *config("chained", with_token, assumeRoleChain=[{"roleARN": chained}]),
        *config("own", {"roleARN": own, "roleSessionName": "deploy"}),
    )
    assert estate.message("PlacementGroup/token") == "the key value of Secret/apps/token is not a web identity token"

    token = estate.aws("sts").get_web_identity_token(Audience=["sts.amazonaws.com"], SigningAlgorithm="ES384")
    put_secret(estate, "apps/token", f"{token['WebIdentityToken']}\n")
    estate.sweep()
    assert [placement_groups(estate, account) for account in (ACCOUNT, OTHER, THIRD)] == [
        ["own"],
        ["token"],
        ["chained"],
    ]
    assert {call.caller.role_arn for call in estate.cloud.log if call.name == "ec2:CreatePlacementGroup"} == {
        own,
        federated,
        chained,
    }

"""A role or key that is seconds old is refused at first. That is retried quietly, and a lasting refusal is not."""

import time

import pytest

from sailplane.sandbox.identity import ACCOUNT
from tests.flow.access.test_configs import OTHER, credentials_file, from_secret, root, trusting_role
from tests.flow.reconciling.looking import vpcs
from tests.kinds.iam.manifests import document, trust
from tests.support.builders import provider_config, ref, role, secret, vpc, with_spec


@pytest.fixture(autouse=True)
def slow_iam(monkeypatch):
    monkeypatch.setattr("sailplane.sandbox.aws.sts.PROPAGATION_SECONDS", 55)


def test_a_role_that_someone_has_just_made_is_assumed_with_no_sweep_and_no_failure(estate):
    estate.apply(vpc(), provider_config(assumeRoleARN=trusting_role(estate, OTHER, root(ACCOUNT))))
    assert vpcs(estate, account=OTHER) == [estate.external_name("VPC/main")]
    assert estate.calls()["sts:AssumeRole"] > 1
    assert estate.events("Failed") == []


def test_one_change_may_make_a_role_and_use_it_before_its_policies_apply(estate):
    fault = estate.fail("ec2:*", "UnauthorizedOperation", 403, when=lambda call: call.caller.function)
    estate.apply(
        role("ops", assumeRolePolicyDocument=document(trust(Principal=root(ACCOUNT)))),
        provider_config("ops", assumeRoleARN=f"arn:aws:iam::{ACCOUNT}:role/ops"),
        with_spec(vpc(), providerConfigRef=ref("ops")),
    )
    assert (vpcs(estate), fault.remaining) == ([estate.external_name("VPC/main")], 0)
    assert estate.events("Failed") == []


def test_a_new_access_key_is_tried_again(estate):
    estate.fail("sts:GetCallerIdentity", "InvalidClientTokenId", 403, times=4)
    keys = secret("aws", value=credentials_file(estate, OTHER))
    estate.apply(keys, provider_config(credentials=from_secret()), vpc())
    assert (len(vpcs(estate, account=OTHER)), estate.events("Failed")) == (1, [])


def test_a_refusal_that_lasts_fails_once_and_then_rests(estate):
    began = time.time()
    estate.apply(vpc(), provider_config(assumeRoleARN=f"arn:aws:iam::{OTHER}:role/absent"))
    assert 60 < time.time() - began < 135
    tries = estate.calls()["sts:AssumeRole"]
    estate.sweep()
    assert estate.calls()["sts:AssumeRole"] == tries + 1
    assert estate.records()["VPC/main"].state.progress == "failed"
    [failed] = estate.events("Failed")
    assert failed["message"].startswith("AssumeRole: AccessDenied")

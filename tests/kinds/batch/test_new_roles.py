"""An environment that turns INVALID because its role has yet to spread through IAM."""

from tests.kinds.batch.account import POOL, UPDATE
from tests.kinds.batch.manifests import DROP, edited, unmanaged
from tests.support.builders import ref, role, trust_policy


def test_an_environment_on_a_new_role_becomes_ready_by_itself(batch):
    batch.cloud.application.timeline.iam_lag_seconds = 45
    writes = batch.apply(
        role("service"), edited(unmanaged(), {"serviceRoleARN": DROP, "serviceRoleARNRef": ref("service")})
    )
    batch.assert_settled()
    assert batch.environment()["status"] == "VALID"
    assert 1 < writes.count(UPDATE) < 6
    assert batch.events("Failed") == batch.events("DriftDetected") == []
    batch.assert_at_rest()


def test_a_role_that_never_works_fails_the_environment_and_the_tries_end(batch):
    batch.aws("iam").create_role(RoleName="wrong", AssumeRolePolicyDocument=trust_policy("ec2"))
    writes = batch.apply(edited(unmanaged(), {"serviceRoleARN": "wrong"}))
    assert writes.count(UPDATE) < 7
    [failed] = batch.events("Failed", POOL)
    assert "sts:AssumeRole" in failed["message"]
    batch.assert_at_rest()


def test_a_missing_role_fails_at_once_and_is_tried_once_it_exists(batch):
    assert UPDATE not in batch.apply(edited(unmanaged(), {"serviceRoleARN": "late"}), seconds=5)
    assert batch.reasons(POOL)[-1] == "Failed"
    batch.advance(3600)
    batch.aws("iam").create_role(RoleName="late", AssumeRolePolicyDocument=trust_policy("batch"))
    batch.sweep()
    batch.assert_settled()

"""Secrets Manager is eventually consistent: a call may miss a create, a restore or a forced deletion."""

import pytest

from tests.flow.access.test_reused_names import NAME, publisher
from tests.flow.access.test_secrets import stored
from tests.kinds.ec2.lag import lag
from tests.support.builders import secret, vpc

LOGIN = secret("login", arn="mine")


@pytest.fixture
def lagging(estate):
    estate.cloud.application.services["secretsmanager"].lag_seconds = 0.9
    return estate


def warnings(estate):
    return [event["message"] for event in estate.events() if event["reason"] in ("Failed", "Rejected", "DriftDetected")]


@pytest.mark.parametrize(("owner", "ending"), [(LOGIN, "mine"), (publisher(), "/worker")], ids=["Secret", "publisher"])
def test_a_write_just_after_a_create_is_repeated(lagging, owner, ending):
    lagging.apply(owner)
    lagging.assert_settled(1)
    assert (stored(lagging)["apps/login"]["arn"].endswith(ending), warnings(lagging)) == (True, [])

    lagging.apply()
    lagging.apply(owner)
    lagging.assert_settled(1)
    assert stored(lagging)["apps/login"]["arn"].endswith(ending)


def test_a_write_just_after_a_restore_is_repeated(lagging):
    lagging.apply(publisher())
    before = stored(lagging)
    lagging.aws("secretsmanager").delete_secret(SecretId=NAME)
    lagging.sweep()
    lagging.assert_settled(1)
    assert stored(lagging) == before
    assert lagging.events("Failed") == []


def test_many_secrets_in_a_message_wait_side_by_side_and_hold_up_nothing_else(lagging):
    """One after another, they would use up the message's deliveries."""
    lagging.allow_failures = True
    lagging.send([*(secret(f"s{number}", a="1") for number in range(12)), vpc()])
    lagging.step()
    assert "VPC/main" in lagging.records()
    lagging.run()
    lagging.assert_settled(13)
    assert (len(stored(lagging)), warnings(lagging)) == (12, [])


def test_a_new_secret_that_reads_do_not_show_yet_is_not_taken_for_deleted(estate):
    lag(estate, "secretsmanager:DescribeSecret", behind="secretsmanager:PutSecretValue", times=3)
    estate.apply(LOGIN)
    estate.assert_settled(1)
    assert warnings(estate) == []


def test_a_new_secret_that_reads_do_not_show_yet_is_not_left_behind(estate):
    lag(estate, "secretsmanager:DescribeSecret", behind="secretsmanager:PutSecretValue", times=8)
    estate.apply(LOGIN, seconds=1)
    estate.apply()
    assert (estate.records(), stored(estate)) == ({}, {})

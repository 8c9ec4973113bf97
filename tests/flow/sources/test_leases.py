"""One writer for each resource, and no work lost: leases, wakes, and the sweep that stands behind them."""

import time
from unittest.mock import patch

import pytest

from sailplane.engine.store.records import record_key
from sailplane.engine.store.tasks import Task, messages_for, wake
from tests.flow.sources.tools import (
    assert_nothing_left,
    just_before,
    roles,
    run_until_killed,
    step_until,
    take_messages,
    vpc_ids,
)
from tests.support.builders import provider_config, role, vpc

LABEL = "Role/worker"


def test_a_change_during_a_pass_waits_for_the_lease_and_gets_a_pass_of_its_own(estate):
    def edit():
        calls = len(estate.log)
        estate.apply(role("worker", description="second"), seconds=10)
        assert estate.resource(LABEL)["metadata"]["generation"] == 2
        assert estate.cloud_calls(calls) == []

    with just_before("CreateRole", edit):
        estate.apply(role("worker", description="first"), seconds=30)
    estate.assert_settled(1)
    assert roles(estate)["worker"]["Description"] == "second"
    assert estate.calls()["iam:CreateRole"] == 1


def test_a_pass_whose_manifest_changed_under_it_writes_nothing_to_the_cloud(estate):
    with just_before("GetRole", lambda: estate.apply(role("worker", description="second"), seconds=0)):
        estate.apply(role("worker", description="first"))
    assert estate.cloud_writes() == ["iam:CreateRole"]
    assert roles(estate)["worker"]["Description"] == "second"


def test_a_dead_holders_lease_outlasts_its_invocation_and_wakes_the_record_at_its_expiry(estate):
    estate.upload("a.yaml", role("worker"))
    run_until_killed(estate, "GetRole")
    died_at, record = time.time(), estate.records()[LABEL]
    function_timeout = 120
    assert record.schedule.lease_until > died_at + function_timeout

    # Only the wake at the expiry is left to bring the record back.
    estate.aws("sqs").purge_queue(QueueUrl=estate.resources["WorkQueue"]["Ref"])
    wake(estate.services.table, record_key(record.key))
    estate.sleep(record.schedule.lease_until - died_at - 1)
    assert estate.cloud_calls() == []
    estate.run(10)
    estate.assert_settled(1)


def test_a_pass_that_has_lost_its_lease_stores_nothing_and_creates_nothing(estate):
    def stall():
        estate.sleep(200)
        estate.assert_settled(1)

    with just_before("DescribeVpcs", stall):
        estate.apply(vpc())
    estate.assert_settled(1)
    assert len(vpc_ids(estate)) == 1
    assert estate.reasons("VPC/main") == ["Accepted", "Created", "Ready"]


@pytest.mark.parametrize("write", ["CreateRole", "UpdateRole", "DeleteRole"])
def test_no_cloud_write_starts_near_the_end_of_an_invocation(estate, write):
    if write != "CreateRole":
        estate.apply(role("worker"))
    calls = len(estate.log)
    with just_before("GetRole", lambda: estate.advance(100)):
        estate.apply(*([] if write == "DeleteRole" else [role("worker", description="edited")]))
    made = [name for name in estate.cloud_calls(calls) if "List" not in name]
    assert made[:3] == ["iam:GetRole", "iam:GetRole", f"iam:{write}"]


def test_the_sweep_picks_up_whatever_a_lost_message_left_behind(estate):
    estate.upload("a.yaml", role("worker"))
    take_messages(estate)
    estate.run()
    assert estate.records() == {}
    estate.sweep()
    estate.assert_settled(1)

    estate.upload("a.yaml", role("worker", description="edited"))
    step_until(estate, lambda: not estate.records()[LABEL].current)
    with patch("sailplane.adapters.outbox.Outbox.send", return_value={}):
        estate.sleep(300)
    assert "Description" not in roles(estate)["worker"]
    estate.sweep()
    assert roles(estate)["worker"]["Description"] == "edited"

    estate.remove("a.yaml")
    take_messages(estate)
    estate.sweep(0)
    estate.aws("sqs").purge_queue(QueueUrl=estate.resources["WorkQueue"]["Ref"])  # The grace period's timer.
    estate.sleep(300)
    assert list(roles(estate)) == ["worker"]
    estate.sweep()
    assert roles(estate) == {}
    assert_nothing_left(estate)


def test_the_sweep_picks_up_the_writes_that_the_stream_gave_up_on(estate):
    estate.stack.allow_failures = True
    outage = estate.fail("sqs:SendMessageBatch", times=10_000)
    estate.apply(provider_config())
    assert take_messages(estate, "StreamDeadLetters")
    assert estate.records() == {}

    outage.remaining = 0
    estate.sweep()
    estate.assert_settled(1)


HELD = {"wakes": 1, "lease_token": "t"}


@pytest.mark.parametrize(
    ("old", "new", "dues"),
    [
        ({}, {"wakes": 1}, [0]),
        ({"wakes": 1}, HELD, []),
        (HELD, HELD | {"state": "saved"}, []),
        (HELD, HELD | {"wakes": 2}, [0]),
        (HELD, HELD | {"recheck_at": 150}, [150]),
        (HELD, {"wakes": 1, "handled": 1}, []),
        (HELD, {"wakes": 1, "handled": 1, "due_at": 30}, [30]),
        (HELD | {"wakes": 2}, {"wakes": 2, "handled": 1, "due_at": 30}, [0]),
    ],
)
def test_a_write_calls_for_a_message_only_when_work_is_owed(old, new, dues):
    key = {"pk": "p", "sk": "s"}
    assert list(messages_for(old, key | new)) == [Task("p", "s", due) for due in dues]

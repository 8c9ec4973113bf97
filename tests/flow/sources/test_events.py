"""Status events: CloudEvents of at most 64 KiB, the same in the table and on the topic."""

import json
import time
from datetime import datetime
from random import Random
from types import SimpleNamespace

import pytest

from sailplane.engine.store.events import MAX_BYTES, Subject, event, read_events
from tests.flow.sources.tools import BAD_FILE, items, run_until_killed, source, subscribe
from tests.support.builders import role

NINETY_DAYS = 90 * 24 * 3600


def test_a_resources_life_is_told_alike_in_the_table_and_on_the_topic(estate):
    notifications = subscribe(estate)
    estate.apply(role("worker", description="first"))
    estate.apply(role("worker", description="first"))
    estate.assert_at_rest()
    estate.apply(role("worker", description="second"))
    estate.apply()
    estate.send(BAD_FILE)
    estate.upload("flood.yaml", role("worker", **{f"{'é' * 400}{number}": 1 for number in range(120)}))
    estate.run()

    life = ["Accepted", "Created", "Ready", "Accepted", "Updated", "Accepted", "NotReady", "Deleted"]
    assert estate.reasons("Role/worker") == life
    subject = str(next(e["subject"] for e in read_events(estate.services.table) if "kind" in e["data"]))
    assert [found["data"]["reason"] for found in read_events(estate.services.table, subject)] == life
    assert estate.events("Updated") == [
        {
            "reason": "Updated",
            "severity": "info",
            "message": "updated spec.forProvider.description",
            "apiVersion": "iam.aws.crossplane.io/v1beta1",
            "kind": "Role",
            "name": "worker",
            "file": "estate.yaml",
            "changes": [{"path": "spec.forProvider.description", "from": "first", "to": "second"}],
        }
    ]
    assert source(estate, "flood.yaml").errors[-1].startswith("and 20 more errors")

    stored = {item["event"]: item for item in items(estate) if item["pk"] == "events"}
    published = list(notifications())
    assert sorted(notification["Message"] for notification in published) == sorted(stored)
    assert len({json.loads(text)["id"] for text in stored}) == len(stored)
    for notification in published:
        text = notification["Message"]
        envelope = json.loads(text)
        data, at = envelope["data"], datetime.fromisoformat(envelope["time"]).timestamp()
        assert len(text.encode()) <= MAX_BYTES
        assert (envelope["specversion"], envelope["type"]) == ("1.0", f"sailplane.{data['reason']}")
        assert envelope["source"] == "/sailplane/123456789012/us-east-1/sailplane"
        assert stored[text]["expires_at"] == pytest.approx(at + NINETY_DAYS, abs=1)
        attributes = {name: attribute["Value"] for name, attribute in notification["MessageAttributes"].items()}
        assert attributes == {name: data[name] for name in ("reason", "severity", "kind") if name in data}


def test_a_state_change_and_its_event_are_stored_together_or_not_at_all(estate):
    estate.upload("a.yaml", role("worker"))
    run_until_killed(estate, "TransactWriteItems", mentioning="sailplane.Ready")
    assert not estate.records()["Role/worker"].state.ready
    assert estate.reasons("Role/worker") == ["Accepted", "Created"]
    estate.run()
    estate.assert_settled(1)
    assert estate.reasons("Role/worker") == ["Accepted", "Created", "Ready"]


def test_an_outage_of_the_topic_delays_no_work_and_loses_no_event(estate):
    notifications, estate.stack.allow_failures = subscribe(estate), True
    outage = estate.fail("sns:PublishBatch", times=10_000)
    estate.apply(role("worker"), seconds=30)
    estate.assert_settled(1)
    outage.remaining = 0
    estate.run()
    published = {json.loads(notification["Message"])["id"] for notification in notifications()}
    assert published == {stored["id"] for stored in read_events(estate.services.table)}


@pytest.mark.parametrize("seed", range(10))
def test_an_event_fits_whatever_it_is_given(seed):
    random = Random(seed)

    def text(longest):
        return random.choice('a"\x01é😀') * random.randint(0, longest)

    services = SimpleNamespace(now=time.time, new_id=lambda: "id", settings=SimpleNamespace(stack_id="a/b/c"))
    changes = [{"path": text(50), "from": text(9000), "to": [text(900)] * 9} for _ in range(random.randint(1, 60))]
    write = event(services, Subject.file("\x01" * 1024), "Updated", text(100_000), changes=changes)
    data = json.loads(write.set["event"])["data"]
    assert len(write.set["event"].encode()) <= MAX_BYTES
    assert data["changes"]
    assert len(data["changes"]) + data.get("omittedChanges", 0) == len(changes)

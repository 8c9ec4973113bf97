"""The outbox: batches within the services' limits, and which failures are worth another try."""

import json
from types import SimpleNamespace

import pytest
import time_machine
from botocore.exceptions import ClientError, EndpointConnectionError

from sailplane.adapters.outbox import Outbound, Outbox, task_in, task_message
from sailplane.engine.store.tasks import Task


class Topic:
    """Treats each entry as its text says."""

    def __init__(self):
        self.batches, self.refused = [], []
        self.outbox = Outbox(
            SimpleNamespace(get=lambda _: self), lambda message, _: self.refused.append(message.origin)
        )

    def publish(self, *texts, size=1):
        return self.outbox.publish("arn", [Outbound(text, {"Message": text}, size) for text in texts])

    def publish_batch(self, **request):
        texts = {entry["Id"]: entry["Message"] for entry in request["PublishBatchRequestEntries"]}
        if "spoils its batch" in texts.values():
            raise ClientError({"Error": {"Code": "InvalidParameter"}}, "PublishBatch")
        if "meets an outage" in texts.values():
            raise EndpointConnectionError(endpoint_url="http://127.0.0.1")
        codes = {"invalid": "InvalidParameter", "throttled": "Throttled"}
        self.batches.append([text for text in texts.values() if text not in codes])
        return {"Failed": [{"Id": name, "Code": codes[text]} for name, text in texts.items() if text in codes]}


@pytest.mark.parametrize(("size", "lengths"), [(100, [10, 10, 1]), (64 * 1024, [3] * 7)])
def test_batches_keep_to_the_limits_and_the_order(size, lengths):
    topic, texts = Topic(), [str(number) for number in range(21)]
    assert topic.publish(*texts, size=size) == {}
    assert [len(batch) for batch in topic.batches] == lengths
    assert [text for batch in topic.batches for text in batch] == texts


@pytest.mark.parametrize("bad", ["invalid", "spoils its batch"])
def test_a_message_that_is_refused_for_its_content_is_set_aside(bad):
    topic = Topic()
    assert topic.publish("first", bad, "throttled", "last") == {"throttled": "sns:publish_batch: Throttled"}
    assert [text for batch in topic.batches for text in batch] == ["first", "last"]
    assert topic.refused == [bad]


def test_an_outage_fails_the_whole_batch_for_another_try():
    topic = Topic()
    assert list(topic.publish("first", "meets an outage")) == ["first", "meets an outage"]
    assert topic.refused == []


@pytest.mark.parametrize(("due", "delay"), [(0, 0), (1000.2, 1), (1030, 30), (9000, 900)])
def test_a_work_message_is_held_back_until_it_is_due(due, delay):
    with time_machine.travel(1000, tick=False):
        entry = task_message("1", Task("p", "é", due)).entry
    assert (task_in(entry["MessageBody"]), entry["DelaySeconds"]) == (Task("p", "é", due), delay)


@pytest.mark.parametrize(
    "task", [None, {"pk": "p", "sk": "s"}, {"pk": "p", "sk": "", "due": 0}, {"pk": 1, "sk": "s", "due": 0}]
)
def test_a_malformed_task_is_no_work_message(task):
    assert task_in(json.dumps({"sailplaneTask": task})) is None

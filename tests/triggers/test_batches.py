"""One bad record or message never holds up its batch or its shard."""

import copy
import json

import pytest
import yaml

from sailplane.engine.store.table import FORMAT
from tests.flow.sources.tools import items, roles, subscribe, take_messages
from tests.support.builders import annotated, provider_config, role
from tests.triggers.samples import queue_event, sample

ROLES = "resource#Role.iam.aws.crossplane.io"


def failed(reply):
    return [failure["itemIdentifier"] for failure in reply["batchItemFailures"]]


def work_for(name):
    return json.dumps({"sailplaneTask": {"pk": ROLES, "sk": f"/{name}", "due": 0}})


def overwrite(estate, name, attribute, value):
    estate.aws("dynamodb").update_item(
        TableName=estate.env["SAILPLANE_TABLE"],
        Key={"pk": {"S": ROLES}, "sk": {"S": f"/{name}"}},
        UpdateExpression="SET #attribute = :value",
        ExpressionAttributeNames={"#attribute": attribute},
        ExpressionAttributeValues={":value": value},
    )


def record_of(estate, name):
    return next(item for item in items(estate) if (item["pk"], item["sk"]) == (ROLES, f"/{name}"))


def test_intake_fails_only_the_message_that_met_a_fault(estate):
    estate.fail("dynamodb:GetItem", times=3, when=lambda call: b"unlucky" in call.request.data)
    bodies = {name: yaml.safe_dump(provider_config(name)) for name in ("before", "unlucky", "after")}
    bodies |= {"nonsense": "}{", "test": json.dumps({"Service": "Amazon S3", "Event": "s3:TestEvent"})}
    assert failed(estate.invoke("IntakeFunction", queue_event(bodies))) == ["unlucky"]
    assert sorted(estate.records()) == ["ProviderConfig/after", "ProviderConfig/before"]
    assert len(estate.events("Rejected")) == 1


def test_reconcile_fails_only_the_messages_that_it_cannot_use(estate):
    names = ("corrupt", "newer", "refused", "sound")
    estate.invoke("IntakeFunction", queue_event({"m": yaml.safe_dump_all([role(name) for name in names])}))
    overwrite(estate, "corrupt", "state", {"S": "{"})
    overwrite(estate, "newer", "format", {"N": str(FORMAT + 1)})
    newer = record_of(estate, "newer")
    estate.fail("iam:CreateRole", "AccessDenied", 403, when=lambda call: call.params["RoleName"] == "refused")

    bodies = {name: work_for(name) for name in (*names, "absent")} | {"again": work_for("sound"), "nonsense": "}{"}
    assert failed(estate.invoke("ReconcileFunction", queue_event(bodies))) == ["corrupt", "newer", "nonsense"]
    assert list(roles(estate)) == ["sound"]
    assert "AccessDenied" in record_of(estate, "refused")["state"]
    assert record_of(estate, "newer") == newer


def test_intake_does_not_overwrite_a_record_of_a_newer_format(estate):
    estate.invoke("IntakeFunction", queue_event({"first": yaml.safe_dump(role("worker"))}))
    overwrite(estate, "worker", "format", {"N": str(FORMAT + 1)})
    newer = record_of(estate, "worker")
    edit = queue_event({"second": yaml.safe_dump(role("worker", description="edited"))})
    assert failed(estate.invoke("IntakeFunction", edit)) == ["second"]
    assert record_of(estate, "worker") == newer


def test_the_senders_timestamps_order_two_messages_of_one_millisecond(estate):
    def sent(microseconds, **annotations):
        annotations["sailplane/sent-at"] = f"2027-01-15T08:00:00.000{microseconds}Z"
        return yaml.safe_dump(annotated(role("worker"), annotations))

    event = queue_event({"delete": sent(100, **{"sailplane/delete": "true"}), "apply": sent(200)}, 1_800_000_000)
    assert failed(estate.invoke("IntakeFunction", event)) == []
    assert not estate.records()["Role/worker"].withdrawn


def stream_of(*records):
    batch = [copy.deepcopy(record) for record in records]
    for number, record in enumerate(batch):
        record["dynamodb"]["SequenceNumber"] = str(number)
    return {"Records": batch}


def with_image(record, **attributes):
    return record | {"dynamodb": record["dynamodb"] | {"NewImage": record["dynamodb"]["NewImage"] | attributes}}


def test_route_skips_the_writes_that_it_could_never_deliver(estate):
    notifications = subscribe(estate)
    _, work = sample("route-work")["Records"]
    [event] = sample("notify-event")["Records"]
    text = event["dynamodb"]["NewImage"]["event"]["S"]
    removal = work | {"eventName": "REMOVE", "dynamodb": {"OldImage": work["dynamodb"]["NewImage"]}}
    writes = stream_of(with_image(work, wakes={"S": "many"}), removal, work, work)
    assert failed(estate.invoke("RouteFunction", writes)) == []
    events = stream_of(
        with_image(event, event={"S": "{"}),
        with_image(event, event={"S": '{"data": {}}'}),
        with_image(event, event={"S": text + " " * 300_000}),
        event,
    )
    assert failed(estate.invoke("NotifyFunction", events)) == []
    assert len(take_messages(estate, "WorkQueue")) == 1
    assert [notification["Message"] for notification in notifications()] == [text]


@pytest.mark.parametrize(("queue", "number"), [("IntakeQueue", "0"), ("WorkQueue", "1")])
def test_route_reports_the_writes_that_another_try_could_deliver(estate, queue, number):
    url = estate.resources[queue]["Ref"]
    estate.fail("sqs:SendMessageBatch", times=3, when=lambda call: call.params["QueueUrl"] == url)
    assert failed(estate.invoke("RouteFunction", stream_of(*sample("route-work")["Records"]))) == [number]
    assert len(take_messages(estate, "IntakeQueue") + take_messages(estate, "WorkQueue")) == 1

"""Sends what the table's writes call for: work messages to the queues, and events to the topic."""

import json
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from botocore.exceptions import BotoCoreError, ClientError

from sailplane.adapters.aws_errors import error_code
from sailplane.adapters.clients import Clients
from sailplane.engine.store.tasks import MAX_DELAY_SECONDS, Task
from sailplane.manifests.values import Values

_BATCH_SIZE = 10
_BATCH_BYTES = 240 * 1024  # SNS takes 256 KiB in all, attributes included.
_MAX_SUBJECT = 99
_STACK_IN_SUBJECT = 30
_FAULTS_OF_CONTENT = {
    "BatchRequestTooLong",
    "InvalidMessageContents",
    "InvalidParameter",
    "InvalidParameterValue",
    "ParameterValueInvalid",
}


class Parcel(NamedTuple):
    origin: str
    """Identifies the write that it comes from."""
    entry: Values
    size: int


def task_parcel(origin: str, task: Task) -> Parcel:
    body = json.dumps({"sailplaneTask": task._asdict()})
    delay = min(max(math.ceil(task.due - time.time()), 0), MAX_DELAY_SECONDS)
    return Parcel(origin, {"MessageBody": body, "DelaySeconds": delay}, len(body))


def json_in(body: str) -> Any:
    """None if the message is not JSON."""
    with suppress(ValueError, RecursionError):
        return json.loads(body)
    return None


def task_in(body: str) -> Task | None:
    match json_in(body):
        case {"sailplaneTask": {"pk": str(pk), "sk": str(sk), "due": int(due) | float(due)}} if pk and sk:
            return Task(pk, sk, due)
    return None


def event_parcel(origin: str, event: str) -> Parcel:
    envelope = json.loads(event)
    data = envelope["data"]
    values = {"reason": data["reason"], "severity": data["severity"], "kind": data.get("kind")}
    attributes = {name: {"DataType": "String", "StringValue": value} for name, value in values.items() if value}
    return Parcel(
        origin, {"Message": event, "Subject": _subject(envelope), "MessageAttributes": attributes}, len(event)
    )


def _subject(envelope: Values) -> str:
    """An email's subject. SNS refuses one that is not a line of ASCII under 100 characters."""
    data, stack = envelope["data"], envelope["source"].rpartition("/")[2]
    about = "/".join(data[part] for part in ("kind", "namespace", "name") if part in data) or data.get("file")
    text = f"[{stack[:_STACK_IN_SUBJECT]}] {data['reason']}{f' {about}' if about else ''}: {data['message']}"
    line = re.sub(r"[^ -~]", "?", " ".join(text.split()))
    return line if len(line) <= _MAX_SUBJECT else f"{line[: _MAX_SUBJECT - 3]}..."


class Outbox:
    """Each method returns why a parcel was not delivered, by its origin, if another try could deliver it.

    A parcel that is refused for its content would hold up all that follow, so it goes to `on_refusal` instead.
    """

    def __init__(self, clients: Clients, on_refusal: Callable[[Parcel, str], None]) -> None:
        self._clients = clients
        self._on_refusal = on_refusal

    def send(self, queue_url: str, parcels: Sequence[Parcel]) -> dict[str, str]:
        return self._deliver("sqs", "send_message_batch", "Entries", {"QueueUrl": queue_url}, parcels)

    def publish(self, topic_arn: str, parcels: Sequence[Parcel]) -> dict[str, str]:
        return self._deliver("sns", "publish_batch", "PublishBatchRequestEntries", {"TopicArn": topic_arn}, parcels)

    def _deliver(
        self, service: str, operation: str, field: str, address: Values, parcels: Sequence[Parcel]
    ) -> dict[str, str]:
        failures: dict[str, str] = {}
        for batch in _batches(parcels):
            entries = [{"Id": str(index)} | parcel.entry for index, parcel in enumerate(batch)]
            try:
                reply = getattr(self._clients.get(service), operation)(**address, **{field: entries})
                failed = [(batch[int(entry["Id"])], entry["Code"]) for entry in reply.get("Failed", ())]
            except BotoCoreError as error:
                failed = [(parcel, type(error).__name__) for parcel in batch]
            except ClientError as error:
                failed = [(parcel, error_code(error)) for parcel in batch]
            for parcel, code in failed:
                if code.rpartition(".")[2] not in _FAULTS_OF_CONTENT:
                    failures[parcel.origin] = f"{service}:{operation}: {code}"
                elif len(batch) > 1:
                    # It may have been refused for a neighbour's fault.
                    failures |= self._deliver(service, operation, field, address, [parcel])
                else:
                    self._on_refusal(parcel, code)
        return failures


def _batches(parcels: Sequence[Parcel]) -> Iterator[list[Parcel]]:
    batch: list[Parcel] = []
    for parcel in parcels:
        if len(batch) == _BATCH_SIZE or sum(other.size for other in batch) + parcel.size > _BATCH_BYTES:
            yield batch
            batch = []
        batch.append(parcel)
    if batch:
        yield batch

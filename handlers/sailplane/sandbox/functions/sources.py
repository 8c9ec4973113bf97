"""What invokes a function: a queue, a table's stream or a schedule. Each is used under the cloud's lock."""

import base64
import itertools
import json
import re
import time
import uuid
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

from moto.sqs.models import Message

from sailplane.sandbox.aws.dynamodb import find_table
from sailplane.sandbox.aws.sqs import find_queue
from sailplane.sandbox.call import AwsError, Json, NotImitated
from sailplane.sandbox.functions.filters import matches
from sailplane.sandbox.functions.runtime import Function, Outcome

MAX_EVENT_BYTES = 6 * 1024 * 1024
MAX_BACKOFF_SECONDS = 60


@dataclass(frozen=True)
class Delivery:
    event: Any
    settle: Callable[[Outcome], bool]
    """Takes the invocation's outcome, and says whether the whole event was handled."""


class Source(Protocol):
    function: Function
    concurrency: int

    @property
    def next_due(self) -> float | None:
        """When it next has something to deliver, if nothing else happens."""

    def take(self) -> Delivery | None: ...


def _failed_items(mapping: Json, outcome: Outcome, identifiers: Collection[str]) -> set[str]:
    if outcome.failed:
        return set(identifiers)
    if "ReportBatchItemFailures" not in mapping.get("FunctionResponseTypes", []):
        return set()
    # Lambda takes a report that it cannot read for a failure of the whole batch.
    try:
        reported = {item["itemIdentifier"] for item in (outcome.payload or {}).get("batchItemFailures") or []}
    except (AttributeError, KeyError, TypeError):
        return set(identifiers)
    return reported if reported <= set(identifiers) else set(identifiers)


class QueueSource:
    def __init__(self, function: Function, mapping: Json) -> None:
        if "FilterCriteria" in mapping:
            raise NotImitated("filters on a queue")
        self.function = function
        self.concurrency = int(mapping.get("ScalingConfig", {}).get("MaximumConcurrency", 5))
        self._mapping = mapping
        self._sqs, self._queue = find_queue(mapping["EventSourceArn"])
        if self._queue.visibility_timeout < function.timeout:
            message = "The queue's visibility timeout is less than the function's timeout."
            raise AwsError("InvalidParameterValueException", message)

    @property
    def next_due(self) -> float | None:
        return self._queue.next_due

    def take(self) -> Delivery | None:
        ready = self._queue.messages[: int(self._mapping.get("BatchSize", 10))]
        sizes = itertools.accumulate(len(json.dumps(message.body)) for message in ready)
        count = max(1, sum(size < MAX_EVENT_BYTES for size in sizes))
        messages = ready and self._sqs.receive_message(
            self._queue.name, count, 0, self._queue.visibility_timeout, ["All"]
        )
        if not messages:
            return None
        return Delivery({"Records": list(map(self._record, messages))}, lambda outcome: self._settle(messages, outcome))

    def _settle(self, messages: list[Message], outcome: Outcome) -> bool:
        failed = _failed_items(self._mapping, outcome, [message.id for message in messages])
        for message in messages:
            if message.id not in failed:
                self._queue.discard(message.receipt_handle or "")
        return not failed

    def _record(self, message: Message) -> Json:
        return {
            "messageId": message.id,
            "receiptHandle": message.receipt_handle,
            "body": message.body,
            "attributes": {
                "ApproximateReceiveCount": str(message.approximate_receive_count),
                "SentTimestamp": str(message.sent_timestamp),
                "SenderId": message.sender_id,
                "ApproximateFirstReceiveTimestamp": str(message.approximate_first_receive_timestamp),
            },
            "messageAttributes": {name: _attribute(value) for name, value in message.message_attributes.items()},
            "md5OfBody": message.body_md5,
            "eventSource": "aws:sqs",
            "eventSourceARN": self._queue.queue_arn,
            "awsRegion": self._queue.region,
        }


def _attribute(attribute: Json) -> Json:
    if "BinaryValue" in attribute:
        value = {"binaryValue": base64.b64encode(attribute["BinaryValue"]).decode()}
    else:
        value = {"stringValue": attribute["StringValue"]}
    return value | {"stringListValues": [], "binaryListValues": [], "dataType": attribute["DataType"]}


class StreamSource:
    """One shard: records arrive in order, and a failed one holds up those behind it."""

    concurrency = 1

    def __init__(self, function: Function, mapping: Json) -> None:
        self.function = function
        self._mapping = mapping
        self._patterns = [json.loads(f["Pattern"]) for f in mapping.get("FilterCriteria", {}).get("Filters", [])]
        self._records: deque[Json] = deque()
        self._retry_sizes: deque[int] = deque()  # How the records at the head are batched since they failed.
        self._failures = 0
        self._retry_at = 0.0
        _, _, _, region, account, resource = mapping["EventSourceArn"].split(":", 5)
        find_table(account, region, resource.split("/")[1]).stream_readers.append(self._read)

    @property
    def next_due(self) -> float | None:
        return self._retry_at if self._records else None

    def take(self) -> Delivery | None:
        if not self._records or time.time() < self._retry_at:
            return None
        size = self._retry_sizes.popleft() if self._retry_sizes else int(self._mapping.get("BatchSize", 100))
        head = list(itertools.islice(self._records, size))
        sizes = itertools.accumulate(record["dynamodb"]["SizeBytes"] for record in head)
        batch = head[: sum(size < MAX_EVENT_BYTES for size in sizes)]
        return Delivery({"Records": batch}, lambda outcome: self._settle(batch, outcome))

    def _read(self, record: Json) -> None:
        if not self._patterns or any(matches(pattern, record) for pattern in self._patterns):
            self._records.append(record)

    def _settle(self, batch: list[Json], outcome: Outcome) -> bool:
        numbers = [record["dynamodb"]["SequenceNumber"] for record in batch]
        failed = _failed_items(self._mapping, outcome, numbers)
        handled = min(map(numbers.index, failed), default=len(batch))
        if handled:
            self._advance(handled)
        if failed:
            self._retry(batch[handled:], outcome)
        return not failed

    def _advance(self, count: int) -> None:
        for _ in range(count):
            self._records.popleft()
        self._failures = 0

    def _retry(self, batch: list[Json], outcome: Outcome) -> None:
        if outcome.failed and self._mapping.get("BisectBatchOnFunctionError") and len(batch) > 1:
            half = len(batch) // 2
            self._retry_sizes.extendleft([len(batch) - half, half])  # A split does not count as a retry.
            return
        self._failures += 1
        age = time.time() - batch[0]["dynamodb"]["ApproximateCreationDateTime"]
        if 0 <= int(self._mapping.get("MaximumRetryAttempts", -1)) < self._failures:
            self._give_up(batch, "RetryAttemptsExhausted")
        elif 0 <= int(self._mapping.get("MaximumRecordAgeInSeconds", -1)) < age:
            self._give_up(batch, "RecordAgeExceeded")
        else:
            self._retry_sizes.appendleft(len(batch))
            self._retry_at = time.time() + min(0.1 * 2 ** min(self._failures, 10), MAX_BACKOFF_SECONDS)

    def _give_up(self, batch: list[Json], condition: str) -> None:
        if destination := self._mapping.get("DestinationConfig", {}).get("OnFailure", {}).get("Destination"):
            first, last = batch[0]["dynamodb"], batch[-1]["dynamodb"]
            notice = {
                "version": "1.0",
                "timestamp": _timestamp(time.time()),
                "requestContext": {
                    "requestId": str(uuid.uuid4()),
                    "functionArn": self.function.arn,
                    "condition": condition,
                    "approximateInvokeCount": self._failures,
                },
                "DDBStreamBatchInfo": {
                    "shardId": "shardId-00000000000000000000-00000000",
                    "startSequenceNumber": first["SequenceNumber"],
                    "endSequenceNumber": last["SequenceNumber"],
                    "approximateArrivalOfFirstRecord": _timestamp(first["ApproximateCreationDateTime"]),
                    "approximateArrivalOfLastRecord": _timestamp(last["ApproximateCreationDateTime"]),
                    "batchSize": len(batch),
                    "streamArn": self._mapping["EventSourceArn"],
                },
            }
            sqs, queue = find_queue(destination)
            sqs.send_message(queue.name, json.dumps(notice))
        self._advance(len(batch))


class Mapping:
    """An event source mapping. While it is disabled, what it would deliver piles up."""

    def __init__(self, source: Source, properties: Json, *, enabled: bool) -> None:
        self.properties = properties
        self.function, self.concurrency = source.function, source.concurrency
        self.enabled = enabled
        self._source = source

    @property
    def next_due(self) -> float | None:
        return self._source.next_due if self.enabled else None

    def take(self) -> Delivery | None:
        return self._source.take() if self.enabled else None


class Schedule:
    concurrency = 1

    def __init__(self, function: Function, rule_arn: str, expression: str, constant_input: str | None) -> None:
        rate = re.fullmatch(r"rate\((\d+) (minute|hour|day)s?\)", expression)
        if rate is None:
            raise NotImitated(f"the schedule {expression}")
        self.function = function
        self._rule_arn = rule_arn
        self._input = constant_input
        self._period = int(rate[1]) * {"minute": 60, "hour": 3600, "day": 86400}[rate[2]]
        self._due = time.time() + self._period
        self.enabled = True

    @property
    def next_due(self) -> float | None:
        return self._due if self.enabled else None

    def take(self) -> Delivery | None:
        if not self.enabled or time.time() < self._due:
            return None
        self._due = time.time() + self._period
        return self.fire()

    def fire(self) -> Delivery:
        _, _, _, region, account, _ = self._rule_arn.split(":")
        event = {
            "version": "0",
            "id": str(uuid.uuid4()),
            "detail-type": "Scheduled Event",
            "source": "aws.events",
            "account": account,
            "time": _timestamp(time.time()),
            "region": region,
            "resources": [self._rule_arn],
            "detail": {},
        }
        return Delivery(json.loads(self._input) if self._input else event, lambda outcome: not outcome.failed)


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

"""What the two readers of the table's stream share."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import boto3

from sailplane.adapters.clients import Clients
from sailplane.adapters.dynamodb import decoded
from sailplane.adapters.outbox import Outbox
from sailplane.engine.api.errors import described
from sailplane.engine.store.table import Item
from sailplane.manifests.values import Values
from sailplane.triggers.invocation import count, logger

ResultT = TypeVar("ResultT")


def new_outbox() -> Outbox:
    return Outbox(Clients(boto3.Session()), lambda message, code: _skip(message.origin, code))


def from_each_write(event: Values, results_of: Callable[[str, Item, Item], Iterator[ResultT]]) -> Iterator[ResultT]:
    """`results_of` is given a write's sequence number, and the item before and after it."""
    for change in (record["dynamodb"] for record in event["Records"] if "NewImage" in record["dynamodb"]):
        origin = change["SequenceNumber"]
        try:
            yield from results_of(origin, decoded(change.get("OldImage", {})), decoded(change["NewImage"]))
        except Exception as error:
            _skip(origin, described(error))


def reply(failures: Mapping[str, str]) -> Values:
    """Has the stream resume at the first write whose message was not delivered."""
    for cause in set(failures.values()):
        logger.warning(f"Not delivered: {cause}")
    return {"batchItemFailures": [{"itemIdentifier": origin} for origin in failures]}


def _skip(origin: str, cause: str) -> None:
    """A retry would only block the shard. The sweep finds the work, and the table keeps the event."""
    logger.error(f"Skipped a write: {cause}", sequence_number=origin)
    count("FailedMessages", 1)

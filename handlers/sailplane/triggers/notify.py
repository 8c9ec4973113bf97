"""The table's stream: publishes each new status event to the topic."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cache

from aws_lambda_powertools.utilities.typing import LambdaContext

from sailplane.adapters.outbox import Outbound, event_message
from sailplane.engine.store.events import notification
from sailplane.engine.store.table import Item
from sailplane.manifests.values import Values
from sailplane.triggers import stream
from sailplane.triggers.invocation import count, logger

_COUNTED_REASONS = ("Rejected", "Failed", "DriftDetected")

outbox = cache(stream.new_outbox)


@logger.inject_lambda_context(log_event=False)
def handler(event: Values, context: LambdaContext) -> Values:
    messages = list(stream.from_each_write(event, _messages))
    failures = outbox().publish(os.environ["SAILPLANE_TOPIC_ARN"], messages)
    published = (message for message in messages if message.origin not in failures)
    reasons = Counter(message.entry["MessageAttributes"]["reason"]["StringValue"] for message in published)
    for reason in _COUNTED_REASONS:
        count(reason, reasons[reason])
    return stream.reply(failures)


def _messages(origin: str, old: Item, new: Item) -> Iterator[Outbound]:
    if text := notification(old, new):
        yield event_message(origin, text)

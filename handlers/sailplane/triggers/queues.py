"""Processes an SQS batch, and reports the messages that must be redelivered."""

from collections.abc import Callable
from contextlib import suppress

from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext
from botocore.exceptions import BotoCoreError, ClientError

from sailplane.adapters.clients import Clients
from sailplane.engine.api.errors import Retryable, described
from sailplane.engine.store.services import TryLater
from sailplane.manifests.values import Values
from sailplane.triggers.invocation import count, logger

_PAST_THE_LEASE_SECONDS = 60
"""A lease outlasts its invocation a little, and a retry should find it free."""


def shorten_visibility(event: Values, context: LambdaContext, clients: Clients, queue_url: str) -> None:
    """Has the batch redelivered soon after this invocation, if that fails or is killed.

    The queue's own visibility timeout is far longer, to allow for Lambda's throttling. Once a handler runs, it would
    only delay the retry.
    """
    seconds = int(context.get_remaining_time_in_millis() / 1000) + _PAST_THE_LEASE_SECONDS
    entries = [
        {"Id": str(index), "ReceiptHandle": record["receiptHandle"], "VisibilityTimeout": seconds}
        for index, record in enumerate(event["Records"])
    ]
    with suppress(BotoCoreError, ClientError):
        clients.get("sqs").change_message_visibility_batch(QueueUrl=queue_url, Entries=entries)


def process_queue(
    event: Values, clients: Clients, queue_url: str, handle: Callable[[SQSRecord], None]
) -> PartialItemFailureResponse:
    """Fails only the messages for which `handle` raises."""

    def handle_or_report(record: SQSRecord) -> None:
        try:
            handle(record)
        except (TryLater, Retryable):
            _retry_soon(clients, queue_url, record)
            raise
        except Exception as error:
            logger.error(f"A message failed: {described(error)}", message_id=record.message_id)
            count("FailedMessages", 1)
            raise

    processor = BatchProcessor(EventType.SQS, raise_on_entire_batch_failure=False)
    return process_partial_response(event, handle_or_report, processor)


def _retry_soon(clients: Clients, queue_url: str, record: SQSRecord) -> None:
    """This invocation holds no lease for the retry to wait out."""
    delay = min(2 ** int(record.attributes.approximate_receive_count), 180)
    with suppress(BotoCoreError, ClientError):
        clients.get("sqs").change_message_visibility(
            QueueUrl=queue_url, ReceiptHandle=record.receipt_handle, VisibilityTimeout=delay
        )

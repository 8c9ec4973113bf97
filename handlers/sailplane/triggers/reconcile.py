"""The work queue: reconciles of resources, and pages of a sweep."""

import os
from dataclasses import replace
from functools import cache

from aws_lambda_powertools.utilities.batch.types import PartialItemFailureResponse
from aws_lambda_powertools.utilities.data_classes.sqs_event import SQSEvent, SQSRecord
from aws_lambda_powertools.utilities.typing import LambdaContext

from sailplane.adapters.outbox import task_in
from sailplane.adapters.wiring import Wiring, without_providers
from sailplane.engine.api.errors import Terminal
from sailplane.engine.manager import reconcile
from sailplane.engine.store import probes
from sailplane.kinds.aws import identities
from sailplane.manifests.values import Values
from sailplane.triggers.invocation import logger, until_timeout
from sailplane.triggers.queues import process_queue, shorten_visibility
from sailplane.triggers.routing import is_provider_work, reconciler_queue

wiring = cache(Wiring.from_environment)


@logger.inject_lambda_context(log_event=False)
def handler(event: Values, context: LambdaContext) -> PartialItemFailureResponse:
    queue_url = os.environ["SAILPLANE_WORK_QUEUE_URL"]
    shorten_visibility(event, context, wiring().clients, queue_url)
    tasks = {record.message_id: task_in(record.body) for record in SQSEvent(event).records}
    # Another half's work is here only if it was queued before that half was set up. The next sweep reroutes it.
    own = [t for t in tasks.values() if t and t.pk != probes.PARTITION and reconciler_queue(t) == queue_url]
    # The whole batch at once, so that its resources share their reads of the cloud.
    services = until_timeout(wiring().services, context)
    failures = reconcile(services, [task for task in own if not is_provider_work(task)])
    if unserved := list(filter(is_provider_work, own)):
        failures |= reconcile(replace(services, connectors={"aws": without_providers}), unserved)

    def report(record: SQSRecord) -> None:
        task = tasks[record.message_id]
        if task is None:
            raise Terminal("it is not a work message")
        if task.key == probes.probe_key("aws"):
            probes.answer_probe(services.table, task.sk)
        elif task.key == probes.probe_key(identities.PROBE):
            identities.answer_probe(services)
        if task.key in failures:
            raise failures[task.key]

    return process_queue(event, wiring().clients, queue_url, report)

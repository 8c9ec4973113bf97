"""The engine's entry point: takes a batch of work messages, and gives each item's lease to its controller."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from sailplane.engine.managed.client import ExternalClient
from sailplane.engine.registry import ResourceControllers
from sailplane.engine.resync.controller import SweepController
from sailplane.engine.runtime.controller import Controller, Deferred, Result
from sailplane.engine.runtime.lease import Lease
from sailplane.engine.sources.controller import FileController
from sailplane.engine.store import files, sweeps
from sailplane.engine.store.services import Services
from sailplane.engine.store.table import RECORDS, ItemKey, Stale
from sailplane.engine.store.tasks import Task

logger = logging.getLogger(__name__)


def reconcile(
    services: Services, tasks: Sequence[Task], client: ExternalClient | None = None
) -> dict[ItemKey, Exception]:
    """Returns the errors of the items whose messages must be redelivered. Other errors go into an item's status."""
    latest = {task.key: task for task in sorted(tasks, key=lambda task: task.due)}
    failures: dict[ItemKey, Exception] = {}
    for partition, controller in _controllers(services, client).items():
        deferred: list[tuple[Lease, Deferred]] = []
        for key in dict.fromkeys(task.key for task in tasks if task.pk.startswith(partition)):
            with _isolating(key, failures):
                lease = Lease.for_task(services, latest[key])
                if lease and (rest := _run(services, lease, partial(controller.reconcile, lease))):
                    deferred.append((lease, rest))
        for lease, rest in deferred:
            with _isolating(lease.key, failures):
                _run(services, lease, rest)
    return failures


def reconcile_leased(services: Services, lease: Lease, client: ExternalClient) -> None:
    """Reconciles one item, for a caller that holds its lease."""
    [controller] = (c for partition, c in _controllers(services, client).items() if lease.key.pk.startswith(partition))
    if rest := _run(services, lease, partial(controller.reconcile, lease)):
        _run(services, lease, rest)


def _controllers(services: Services, client: ExternalClient | None) -> dict[str, Controller]:
    """By partition. Sweeps come last, so that a long page holds up no resource."""
    resources = ResourceControllers(services, client)
    return {
        files.PARTITION: FileController(resources),
        RECORDS: resources,
        sweeps.PARTITION: SweepController(resources),
    }


@contextmanager
def _isolating(key: ItemKey, failures: dict[ItemKey, Exception]) -> Iterator[None]:
    """One bad item never holds up its batch."""
    try:
        yield
    except Exception as error:
        failures[key] = error


def _run(services: Services, lease: Lease, step: Callable[[], Result | Deferred]) -> Deferred | None:
    try:
        result = step()
        if not isinstance(result, Result):
            return result
        services.table.transact(*result.as_writes(lease))
        error = result.error
        logger.info("%s/%s is %s", *lease.key, f"{error.progress}: {error.message}" if error else "done")
    except Stale:
        # A conditional write failed: drop the in-memory state and requeue. If the lease was lost, its holder goes on.
        with suppress(Stale):
            services.table.update(lease.yielding({}))
    return None

"""Reconciles one item for hours, under a short lease that is renewed. So a worker that dies frees it in minutes."""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sailplane.adapters.terraform.turns import interleaved, waiting
from sailplane.engine.api.driver import CONSISTENCY_SECONDS
from sailplane.engine.api.errors import ReconcileError, TableError
from sailplane.engine.managed.delegating import RunnerClient
from sailplane.engine.manager import reconcile_leased
from sailplane.engine.runtime.lease import Lease
from sailplane.engine.store.services import Services
from sailplane.engine.store.table import Stale

RUN_SECONDS = 7.5 * 3600
"""Half an hour less than the timeouts of the runner's build and of the Function app."""
RENEW_SECONDS = 30
UNRENEWED_SECONDS = 240
"""How long the process outlives its last renewal."""
LEASE_SECONDS = UNRENEWED_SECONDS + CONSISTENCY_SECONDS
"""So the next holder's reads show all that this one wrote."""

logger = logging.getLogger(__name__)


@contextmanager
def exiting_after(seconds: int) -> Iterator[None]:
    """SIGALRM's default action ends the process, whatever its threads are stuck in. A provider ends with it."""
    signal.alarm(seconds)
    try:
        yield
    finally:
        signal.alarm(0)


def reconcile_renewing(
    services: Services,
    take_lease: Callable[[float], Lease | None],
    worker: str,
    refresh_keys: Callable[[], object] = lambda: None,
) -> None:
    """`take_lease` is told for how long. `worker` is named in the status during a write."""
    with exiting_after(UNRENEWED_SECONDS):
        if lease := take_lease(LEASE_SECONDS):
            _run(services, lease, worker, refresh_keys)


def _run(services: Services, lease: Lease, worker: str, refresh_keys: Callable[[], object]) -> None:
    """The two take turns, so a renewal never races the write that gives the lease up."""
    done = threading.Event()

    def reconcile() -> None:
        try:
            reconcile_leased(services, lease, RunnerClient(worker))
        finally:
            done.set()

    def keep_renewing() -> None:
        while True:
            with waiting():
                done.wait(RENEW_SECONDS)
            if done.is_set():
                return
            _renew(services, lease, refresh_keys)

    interleaved(lambda job: job(), [reconcile, keep_renewing])


def _renew(services: Services, lease: Lease, refresh_keys: Callable[[], object]) -> None:
    began = time.monotonic()
    try:
        refresh_keys()
        services.table.update(lease.renewing(LEASE_SECONDS))
    except Stale:
        logger.error("The lease of %s/%s is lost, so this process ends, and its provider with it", *lease.key)
        os._exit(1)
    except (ReconcileError, TableError) as error:
        logger.warning("The lease was not renewed: %s", error)
    else:
        signal.alarm(max(UNRENEWED_SECONDS - int(time.monotonic() - began), 1))

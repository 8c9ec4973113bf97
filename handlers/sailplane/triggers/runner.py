"""A CodeBuild build: one reconcile of one record, with hours for its write. The provider function starts it."""

import os
import signal
import threading
import time
from dataclasses import replace

from sailplane.adapters.codebuild import delegated_lease, own_name
from sailplane.adapters.terraform.binaries import AWS, local_binary
from sailplane.adapters.terraform.turns import interleaved, waiting
from sailplane.engine.api.driver import CONSISTENCY_SECONDS
from sailplane.engine.api.errors import TableError, described
from sailplane.engine.managed.delegating import RunnerClient
from sailplane.engine.manager import reconcile_leased
from sailplane.engine.runtime.lease import Lease
from sailplane.engine.store.services import Services
from sailplane.engine.store.table import Stale
from sailplane.triggers.invocation import logger
from sailplane.triggers.provider_wiring import fetcher, provider_wiring

RUN_SECONDS = 7.5 * 3600
"""Half an hour less than the build's timeout."""
RENEW_SECONDS = 30
UNRENEWED_SECONDS = 240
"""How long the runner outlives its last renewal."""
LEASE_SECONDS = UNRENEWED_SECONDS + CONSISTENCY_SECONDS
"""So the next holder's reads show all that this one wrote."""


def main() -> None:
    wiring = provider_wiring()
    local_binary(AWS, fetcher(wiring.clients))  # First, as no renewal would run during a download.
    services = replace(wiring.services, deadline=time.time() + RUN_SECONDS)
    key, token = delegated_lease()
    # The signal's default action ends the process, whatever its threads are stuck in. The provider ends with it.
    signal.alarm(UNRENEWED_SECONDS)
    try:
        _run(services, Lease.take_over(services, key, token, LEASE_SECONDS))
    except Stale:
        logger.warning("%s/%s has another holder by now, so there is nothing to do", *key)
    finally:
        signal.alarm(0)


def _run(services: Services, lease: Lease) -> None:
    """The two take turns, so a renewal never races the write that gives the lease up."""
    done = threading.Event()

    def reconcile() -> None:
        try:
            reconcile_leased(services, lease, RunnerClient(own_name()))
        finally:
            done.set()

    def keep_renewing() -> None:
        while True:
            with waiting():
                done.wait(RENEW_SECONDS)
            if done.is_set():
                return
            _renew(services, lease)

    interleaved(lambda job: job(), [reconcile, keep_renewing])


def _renew(services: Services, lease: Lease) -> None:
    began = time.monotonic()
    try:
        services.table.update(lease.renewing(LEASE_SECONDS))
    except Stale:
        logger.error("The lease of %s/%s is lost, so the runner ends, and its provider with it", *lease.key)
        os._exit(1)
    except TableError as error:
        logger.warning("The lease was not renewed: %s", error)
    else:
        signal.alarm(max(UNRENEWED_SECONDS - int(time.monotonic() - began), 1))


if __name__ == "__main__":
    try:
        main()
    except Exception as failure:
        logger.error("The runner failed: %s", described(failure))  # Python's own report could quote a secret.
        raise SystemExit(1) from None

"""Runs the passes that a batch of work messages asks for, with one read of the cloud for all of them."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from sailplane.engine.api.driver import ManagedKind
from sailplane.engine.api.errors import Paused, ReconcileError, Retryable, Terminal, described
from sailplane.engine.managed.binding import Placement
from sailplane.engine.managed.convergence import begin_convergence
from sailplane.engine.managed.deletion import begin_deletion, forget, is_empty
from sailplane.engine.managed.external import Continuation, read_all
from sailplane.engine.references.resolver import resolve
from sailplane.engine.resync.controller import sweep_page
from sailplane.engine.runtime.context import Pass
from sailplane.engine.runtime.stack_state import Circumstances
from sailplane.engine.runtime.status import conclude
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.secrets.controller import judge_secret
from sailplane.engine.store import sweeps
from sailplane.engine.store.pauses import Pause
from sailplane.engine.store.services import Services, TryLater
from sailplane.engine.store.table import ItemKey, Stale, TableError, TooLarge
from sailplane.engine.store.tasks import Lease, Task
from sailplane.manifests.keys import SECRET
from sailplane.manifests.managed import ManagedResource

logger = logging.getLogger(__name__)


def work_on(services: Services, tasks: Sequence[Task]) -> dict[ItemKey, Exception]:
    """Returns what went wrong with each item whose message must come again. Other troubles go into its status."""
    failures: dict[ItemKey, Exception] = {}

    @contextmanager
    def isolating(key: ItemKey) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            failures[key] = error

    latest = {task.key: task for task in sorted(tasks, key=lambda task: task.due)}
    circumstances = Circumstances(services)
    waiting: list[tuple[Pass, Continuation]] = []
    for key in dict.fromkeys(task.key for task in tasks if task.pk != sweeps.PARTITION):
        with isolating(key):
            if lease := Lease.for_task(services, latest[key]):
                run = Pass(services, lease)
                if continuation := _step(run, partial(_begin, run, circumstances)):
                    waiting.append((run, continuation))
    read_all([continuation.reading for _, continuation in waiting])
    for run, continuation in waiting:
        with isolating(run.lease.key):
            _step(run, continuation.resume)

    for key in (key for key in latest if key.pk == sweeps.PARTITION):
        # As with a file, a stale write was either repeated by the SDK, or has lost its lease to a new holder.
        with isolating(key), suppress(Stale):
            if lease := Lease.for_task(services, latest[key]):
                sweep_page(services, lease)
    return failures


def _step(run: Pass, step: Callable[[], Continuation | None]) -> Continuation | None:
    """Ends the pass, unless the step asks for a read of the cloud."""
    try:
        try:
            return _attempt(run, step)
        except TooLarge as error:
            run.roll_back()
            conclude(run, Terminal(f"the manifest is too large to manage: {error}"))
    except TryLater:
        with suppress(Stale):  # The SDK repeated the write, or the lease has a new holder.
            run.interrupt()
    except Stale:
        # What is stored is sound, and what is in memory may not be. If the lease is lost, its new holder goes on.
        with suppress(Stale):
            run.services.table.update(run.lease.yielding({}))
    return None


def _attempt(run: Pass, step: Callable[[], Continuation | None]) -> Continuation | None:
    problem = None
    try:
        if continuation := step():
            return continuation
    except ReconcileError as raised:
        problem = raised
    except (Stale, TableError, TryLater):
        raise
    except Exception as error:
        logger.error("The pass over %s failed: %s", run.key, described(error))
        problem = Retryable(f"internal error ({type(error).__name__}); the reconciler's log has the details")
    conclude(run, problem)
    return None


def _begin(run: Pass, circumstances: Circumstances) -> Continuation | None:
    if run.record.gone:
        return None
    if not run.record.withdrawn:
        run.revive()
    run.state.waiting_for, run.state.doubtful = [], False
    kind, manifest = run.kind, run.manifest
    # The stack's brake leaves alone the configs and Secrets that are declared: their passes only keep books.
    if isinstance(kind, ManagedKind) or run.record.withdrawn:
        run.heed(circumstances.brake)
    if run.record.withdrawn and run.brake and run.brake.mode == "forget":
        forget(run)
        return None
    if pause := _pause(run):
        run.surveying(lambda survey: _link_needs(survey, run))
        raise Paused(pause)
    if run.record.withdrawn:
        return begin_deletion(run)
    if isinstance(kind, ManagedKind) and isinstance(manifest, ManagedResource):
        if run.state.external is None:
            circumstances.require_full_view(run.declaration.file)
        if kind.driver.named_by_cloud and not (run.state.holding.committed or manifest.metadata.external_name):
            circumstances.require_withdrawals_stored(run.declaration)
        return begin_convergence(Placement(run, kind, manifest))

    run.surveying(lambda survey: _link_needs(survey, run))
    run.drop_edges(dependencies=True)
    if run.key.kind_key == SECRET:
        judge_secret(run)
    run.judge_ready("Available")
    run.judge("UpToDate", True, "Matches")
    return None


def _pause(run: Pass) -> str | None:
    """Why the cloud is not even read."""
    # Its own pause keeps even an empty record, which may yet have a successor to pass it to.
    if run.record.withdrawn and is_empty(run) and not Pause.on(run.lease.item):
        return None
    if run.brake and (run.record.withdrawn or not run.brake.reads):
        return str(run.brake)
    return "paused by its manifest" if run.manifest.paused else None


def _link_needs(survey: DependencyTracker, run: Pass) -> None:
    """Even a paused record keeps what it needs from being deleted."""
    for key in run.manifest.needs():
        survey.link("uses", key)
    if isinstance(run.kind, ManagedKind) and isinstance(run.manifest, ManagedResource):
        resolve(survey, run.kind, run.manifest, run.state, None)

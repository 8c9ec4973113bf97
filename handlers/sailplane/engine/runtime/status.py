"""Turns the way in which a pass ended into conditions, events and the time of the next pass."""

import logging

from sailplane.engine.api.driver import CONSISTENCY_SECONDS
from sailplane.engine.api.errors import (
    AT_ONCE,
    MaybePropagating,
    NeedsApproval,
    Paused,
    ReconcileError,
    Retryable,
    Terminal,
    Unusable,
    Waiting,
    WaitingForRecord,
    WaitingUntil,
)
from sailplane.engine.ownership.adoption import AdoptionHeld
from sailplane.engine.ownership.locks import Claimed
from sailplane.engine.ownership.renames import RenameHeld
from sailplane.engine.removal.blockers import Held
from sailplane.engine.runtime.context import Pass
from sailplane.engine.store.edges import declared_edges
from sailplane.engine.store.records import Progress

logger = logging.getLogger(__name__)

_QUIET_FAILURES = 2
"""A fault that passes within this many retries gets no event."""
_LONGEST_BACKOFF_SECONDS = 300
_PROPAGATION_RETRIES = 6
"""With backoff, they span one to two minutes."""


def conclude(run: Pass, problem: ReconcileError | None) -> None:
    state = run.state
    if state.gone and run.record.withdrawn:
        _remove_record(run)
        return
    propagating = isinstance(problem, MaybePropagating) and not _has_lasted(run, problem)
    if problem and propagating:
        problem = Retryable(problem.message, code=problem.code)
    progress = _progress(problem)
    state.tries = state.tries + 1 if (progress, run.record.revision) == (state.progress, state.revision) else 1
    state.progress, state.revision = progress, run.record.revision
    if progress in ("settled", "failed", "waiting"):
        run.clear_calls()  # Otherwise the read that shows their effect is still to come.
    # Its message names the work that is left, and each job that ends would otherwise be another warning.
    still_in_use = isinstance(problem, NeedsApproval) and state.hold == problem.hold
    state.hold = problem.hold if problem else None
    state.brake = run.brake.mode if run.brake else None
    logger.info("%s is %s%s", run.key, progress, f": {problem.message}" if problem else "")
    _judge(run, problem)
    if not (propagating or still_in_use):
        _report(run, problem)
    run.drop_edges(dependencies=False)
    run.announce()
    run.finish(_due_at(run, problem))


def _has_lasted(run: Pass, refusal: ReconcileError) -> bool:
    state = run.state
    if state.revision != run.record.revision:
        return False
    if state.progress == "failed":
        return state.conditions["Synced"].message == refusal.message
    return state.progress == "failing" and state.tries >= _PROPAGATION_RETRIES


def _progress(problem: ReconcileError | None) -> Progress:
    match problem:
        case None:
            return "settled"
        case Paused():
            return "paused"
        case WaitingUntil() if problem.due_at == AT_ONCE:
            return "working"
        case WaitingForRecord() | WaitingUntil():
            return "waiting"
        case Waiting():
            return "working"
        case Retryable():
            return "failing"
        case _:
            return "failed"


def _judge(run: Pass, problem: ReconcileError | None) -> None:
    message = problem.message if problem else ""
    unresolved = isinstance(problem, WaitingForRecord) and not run.record.withdrawn
    if isinstance(problem, Paused):
        run.judge("Synced", False, "ReconcilePaused", message)
    elif unresolved or isinstance(problem, Retryable | Terminal):
        run.judge("Synced", False, "ReconcileError", message)
    else:
        run.judge("Synced", True, "ReconcileSuccess")

    if run.record.deleting:
        run.judge("Ready", False, "Deleting", message)
    elif "Ready" not in run.judged and not run.state.exports:
        run.judge_ready("Unavailable" if isinstance(problem, Paused) else "Creating", message)

    if run.record.withdrawn:
        run.judge("UpToDate", False, "Withdrawn", message)
    elif "UpToDate" not in run.judged or isinstance(problem, WaitingUntil):
        run.judge("UpToDate", False, "Paused" if isinstance(problem, Paused) else "Pending", message)


def _report(run: Pass, problem: ReconcileError | None) -> None:
    match problem:
        case None:
            run.state.reported = ""
        case Held() | NeedsApproval():
            run.report("DeletionHeld", problem.message)
        case Paused() if run.record.withdrawn:
            remedy = "resume it" if run.brake else "first declare it again unpaused"
            run.report("DeletionHeld", f"{problem.message}; to delete it, {remedy}")
        case AdoptionHeld() | RenameHeld():
            run.report("AdoptionHeld", problem.message)
        case Claimed():
            run.report("Conflict", problem.message)
        case Terminal() | Unusable():
            run.report("Failed", problem.message)
        case Retryable() if run.state.tries > _QUIET_FAILURES:
            run.report("Failed", problem.message)


def _due_at(run: Pass, problem: ReconcileError | None) -> float | None:
    now, repeats = run.services.now(), min(run.state.tries - 1, 60)
    match problem:
        case None if run.state.doubtful and set(run.state.edges) - set(map(str, run.needed)):
            return (
                run.state.holding.written_at + CONSISTENCY_SECONDS
            )  # A deletion may be waiting for those edges to go.
        case WaitingUntil():
            return max(problem.due_at, now)
        case WaitingForRecord():
            return None
        case Waiting():
            longest = 30 if repeats < 30 else _LONGEST_BACKOFF_SECONDS
            return now + max(min(1.5**repeats, longest), problem.at_least)
        case Retryable():
            backoff = min(2.0 ** (repeats + 1), _LONGEST_BACKOFF_SECONDS) * run.services.random.uniform(0.5, 1)
            return now + max(backoff, problem.retry_after)
        case _:
            return None


def _remove_record(run: Pass) -> None:
    run.needed.clear()
    run.drop_edges(dependencies=True)
    run.announce()
    edges = declared_edges(run.services.catalog, run.kind, run.manifest)
    removal = run.lease.deleting(revision=run.record.revision)
    run.services.table.transact(removal, *(edge.removing(run.key) for edge in edges))

"""The ways in which a pass can stop short. Their messages appear in the status, so they hold no secret."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from sailplane.engine.store.table import TableError

AT_ONCE = 0.0

Hold = Literal["adoption", "rename", "rejected-version", "replacement", "in-use"]
"""What a person can approve, besides a mass removal."""


class ReconcileError(Exception):
    unknown_outcome = False
    """The call may have taken effect all the same."""
    hold: Hold | None = None
    """Set if `sailplane approve` lets the resource go on."""

    def __init__(self, message: str, *, code: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        """The cloud's own error code, if it gave one."""


class Waiting(ReconcileError):
    """Nothing is wrong, but the cloud needs time. The pass is repeated at growing intervals."""

    def __init__(self, message: str, *, at_least: float = 0) -> None:
        super().__init__(message)
        self.at_least = at_least


class WaitingForRecord(Waiting):
    """Another record must change first. It wakes this one through an edge, so nothing polls."""


class NeedsApproval(Waiting):
    """Deleting would end work that is still running. The deletion waits until that is over, or a person approves."""

    hold = "in-use"


class WaitingUntil(Waiting):
    """Nothing can be done before a known time."""

    def __init__(self, message: str, due_at: float) -> None:
        super().__init__(message)
        self.due_at = due_at


class Paused(ReconcileError):
    """Nothing is written until the pause ends."""


class Unusable(ReconcileError):
    """The resource is as declared, and the cloud calls it failed. It rests until a sweep sees it change."""


class Retryable(ReconcileError):
    """A fault that may pass. The pass is repeated with backoff."""

    def __init__(self, message: str, *, code: str = "", retry_after: float = 0, unknown_outcome: bool = False) -> None:
        super().__init__(message, code=code)
        self.retry_after = retry_after
        self.unknown_outcome = unknown_outcome


class Terminal(ReconcileError):
    """Trying again would not help. The resource rests until its manifest changes or a sweep retries it."""


class MaybePropagating(Terminal):
    """A refusal that a role, key or grant also gets while it is new. It is final only once it has lasted a while."""


@contextmanager
def tolerating(*codes: str) -> Iterator[None]:
    """Passes over the errors that mean that the work is already done, or the thing already gone."""
    try:
        yield
    except ReconcileError as problem:
        if problem.code not in codes:
            raise


@contextmanager
def retrying(*codes: str) -> Iterator[None]:
    """Has the pass repeated after the errors that, for this call, may pass."""
    try:
        yield
    except ReconcileError as problem:
        if problem.code in codes:
            raise Retryable(problem.message, code=problem.code) from problem
        raise


def described(error: Exception) -> str:
    """For a log. An unforeseen error's text could hold anything, a secret included, so it gives only its place."""
    if isinstance(error, ReconcileError | TableError):
        return str(error)
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"

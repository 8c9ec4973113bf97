"""Auto Scaling's transient errors. Most have the code `ValidationError`, so only their text identifies them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sailplane.engine.api.errors import ReconcileError, Retryable, Terminal, Waiting

_BUSY = ("InstanceRefreshInProgress", "ResourceInUse", "ScalingActivityInProgress")
_GONE = ("not found", "No warm pool found", "No Lifecycle Hook found")
_NEW_ROLE = re.compile(
    # An account's first group creates the service-linked role, and uses it before IAM has propagated it.
    "authentication failure"
    "|access denied when attempting to assume role"
    "|not able to validate the provided access credentials"
    # The instance profile or its role may be just as new.
    "|invalid iam ?instance ?profile"
    "|has no associated iam roles",
    re.IGNORECASE,
)
_TRANSIENT = (
    # The same file may be about to create the template that is given by name, or its next version.
    "launch template.* does not exist",
    # The group, an instance or a traffic source has moved on since it was read.
    "Group.* not found",
    "is not in InService",
    "not part of (the|Auto Scaling) group",
)


def may_be_iam_lag(text: str) -> bool:
    """Whether an error, or a failed launch, may only mean that IAM has not propagated a role yet."""
    return bool(_NEW_ROLE.search(text))


@contextmanager
def unless_gone() -> Iterator[None]:
    try:
        yield
    except ReconcileError as error:
        if not _says(error, _GONE):
            raise


@contextmanager
def waiting_while_busy() -> Iterator[None]:
    """A group can be busy for hours, with nothing wrong."""
    try:
        yield
    except Retryable as error:
        if error.code in _BUSY:
            raise Waiting(error.message) from None
        raise


def waits_of(step: Callable[[], None]) -> list[str]:
    """Runs the step, and returns what it waits for instead of raising, so that other steps can go ahead."""
    try:
        step()
    except Waiting as waiting:
        return [waiting.message]
    return []


@contextmanager
def retrying_transient_errors(*patterns: str) -> Iterator[None]:
    """Makes transient errors retryable. `patterns` adds those that are transient for this call only."""
    try:
        yield
    except Terminal as error:
        if _says(error, _TRANSIENT + patterns) or may_be_iam_lag(error.message):
            raise Retryable(error.message, code=error.code) from None
        raise


def _says(error: ReconcileError, patterns: tuple[str, ...]) -> bool:
    text = error.message.partition(f"{error.code}: ")[2]
    return error.code == "ValidationError" and any(re.search(pattern, text) for pattern in patterns)

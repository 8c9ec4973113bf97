"""Auto Scaling's refusals that are no failure. Most have the code `ValidationError`, so only their text tells."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sailplane.engine.api.errors import ReconcileError, Retryable, Terminal, Waiting

_BUSY = ("InstanceRefreshInProgress", "ResourceInUse", "ScalingActivityInProgress")
_GONE = ("not found", "No warm pool found", "No Lifecycle Hook found")
_NEW_ROLE = re.compile(
    # An account's first group brings the service-linked role into being, and uses it at once.
    "authentication failure"
    "|access denied when attempting to assume role"
    "|not able to validate the provided access credentials"
    # The instance profile, or its role, is as new.
    "|invalid iam ?instance ?profile"
    "|has no associated iam roles",
    re.IGNORECASE,
)
_PASSING = (
    # A template that is given by name, or its next version, may be on its way from the same file.
    "launch template.* does not exist",
    # The group, an instance or a traffic source has moved on since it was read.
    "Group.* not found",
    "is not in InService",
    "not part of (the|Auto Scaling) group",
)


def blames_a_new_role(text: str) -> bool:
    """Whether a refusal, or a failed launch, may only mean that a role has yet to spread through IAM."""
    return bool(_NEW_ROLE.search(text))


@contextmanager
def unless_gone() -> Iterator[None]:
    try:
        yield
    except ReconcileError as problem:
        if not _says(problem, _GONE):
            raise


@contextmanager
def waiting_while_busy() -> Iterator[None]:
    """A group can be busy for hours, with nothing wrong."""
    try:
        yield
    except Retryable as problem:
        if problem.code in _BUSY:
            raise Waiting(problem.message) from None
        raise


def waits_of(step: Callable[[], None]) -> list[str]:
    """A part that has to wait does not hold up the others."""
    try:
        step()
    except Waiting as waiting:
        return [waiting.message]
    return []


@contextmanager
def retrying_what_passes(*patterns: str) -> Iterator[None]:
    """`patterns` add the texts that may pass for one call."""
    try:
        yield
    except Terminal as problem:
        if _says(problem, _PASSING + patterns) or blames_a_new_role(problem.message):
            raise Retryable(problem.message, code=problem.code) from None
        raise


def _says(problem: ReconcileError, patterns: tuple[str, ...]) -> bool:
    text = problem.message.partition(f"{problem.code}: ")[2]
    return problem.code == "ValidationError" and any(re.search(pattern, text) for pattern in patterns)

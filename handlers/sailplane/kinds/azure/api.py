"""Resource Manager as a driver sees it: calls as one identity, whose failures are `ReconcileError`s."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol, Self

from sailplane.engine.api.errors import ReconcileError, Terminal, tolerating
from sailplane.manifests.values import Values

NOT_FOUND = "NotFound"
"""The code of every 404 that means an absence, whichever of its many codes Azure gave."""
_LOCKED = "ScopeLocked"
"""A read-only lock refuses every POST, and so the calls that list keys and secrets."""


class Reply(NamedTuple):
    body: Values
    operation: str | None = None
    """Where a long-running operation can be followed."""


class AzureApi(Protocol):
    """Operations go by the SDKs' names: `call("container_apps.get", group, name)`. Nothing waits for a poller."""

    def call(self, operation: str, /, *arguments: Any, **options: Any) -> Reply:
        """It goes to the connection's subscription, unless the option `subscription` names another."""

    def pages(self, operation: str, /, *arguments: Any) -> Iterator[Values]:
        """The entries of every page."""

    def failure_of(self, operation: str) -> str | None:
        """Why the long-running operation at this URL failed. None if it did not, or if Azure has forgotten it."""


class SecondaryRead:
    """Surrounds a read beside the resource's own, and keeps its refusal, so that the resource stays readable.

    Throttling and outages are still raised, as the next try may get past them.
    """

    refusal: ReconcileError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, ReconcileError) and (isinstance(error, Terminal) or error.code == _LOCKED):
            self.refusal = error
            return True
        return False


@contextmanager
def unless_unreadable() -> Iterator[None]:
    """Skips the rest of a lookup that is refused, or finds nothing. Throttling and outages are still raised."""
    with suppress(Terminal), tolerating(NOT_FOUND):
        yield

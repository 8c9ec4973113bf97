"""AWS as a driver sees it: calls in one account and region, whose failures are `ReconcileError`s."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, TypeVar

from sailplane.manifests.values import Values

T = TypeVar("T")


class AwsApi(Protocol):
    """Services and operations go by boto3's names: `call("ec2", "delete_vpc", VpcId=...)`."""

    def call(self, service: str, operation: str, /, **parameters: Any) -> Values: ...

    def call_once(self, service: str, operation: str, /, **parameters: Any) -> Values:
        """Without the SDK's retries, for a create that has no token."""

    def pages(self, service: str, operation: str, key: str, /, **parameters: Any) -> Iterator[Values]:
        """The entries under `key` of every page."""


def chunks(items: Sequence[T], size: int) -> Iterator[list[T]]:
    return (list(items[start : start + size]) for start in range(0, len(items), size))


def picked(values: Values, *names: str) -> Values:
    """Those of `names` that `values` has, to pass as a call's parameters."""
    return {name: values[name] for name in names if name in values}

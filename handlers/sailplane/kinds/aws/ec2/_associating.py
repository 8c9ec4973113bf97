"""Asks EC2 for an IPv6 range. The call has no token, and a VPC that is asked twice gets two ranges."""

import time

from sailplane.engine.api.driver import CONSISTENCY_SECONDS, Target
from sailplane.engine.api.errors import ReconcileError, Waiting
from sailplane.kinds.aws.api import AwsApi
from sailplane.manifests.values import Values

_ASKED_AT = "RangesAskedAt"
"""In `target.memory`, by the range's source."""


def associate(api: AwsApi, target: Target, source: str, operation: str, request: Values) -> Values:
    """Asks each source at most once for as long as reads may lag."""
    asked_at = target.memory.setdefault(_ASKED_AT, {})
    if time.time() < asked_at.get(source, 0) + CONSISTENCY_SECONDS:
        raise Waiting("the IPv6 range that was asked for is not visible yet")
    asked_at[source] = time.time()
    target.save_memory()
    try:
        return api.call_once("ec2", operation, **request)
    except ReconcileError as error:
        if not error.unknown_outcome:
            del asked_at[source]
        raise


def note_release(target: Target, source: str) -> None:
    target.memory.get(_ASKED_AT, {}).pop(source, None)

"""The temporary keys of an assumed role, which botocore caches and refreshes."""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from botocore.credentials import RefreshableCredentials

from sailplane.manifests.values import Values

Keys = dict[str, str]
"""Credentials as the arguments of `Session.client`."""

KEY_NAMES = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")


def refreshing(
    assume_role: Callable[[], Values], *, advisory_seconds: int, mandatory_seconds: int
) -> Callable[[], Keys]:
    """Returns a function that gives the current keys. `assume_role` returns STS's reply.

    A refresh is tried from `advisory_seconds` before the keys expire. Its failure is raised only from
    `mandatory_seconds` before; until then the old keys are used.
    """

    def fetch() -> Values:
        issued = assume_role()["Credentials"]
        return {
            "access_key": issued["AccessKeyId"],
            "secret_key": issued["SecretAccessKey"],
            "token": issued["SessionToken"],
            "expiry_time": issued["Expiration"].isoformat(),
        }

    # They start out expired, so the first use fetches them. DeferredRefreshableCredentials takes no timeouts.
    credentials = RefreshableCredentials(
        access_key="",
        secret_key="",
        token="",
        expiry_time=datetime.fromtimestamp(0, UTC),
        refresh_using=fetch,
        method="assume-role",
        time_fetcher=lambda: datetime.fromtimestamp(time.time(), UTC),
        advisory_timeout=advisory_seconds,
        mandatory_timeout=mandatory_seconds,
    )

    def current() -> Keys:
        frozen = credentials.get_frozen_credentials()
        return dict(zip(KEY_NAMES, (frozen.access_key, frozen.secret_key, frozen.token), strict=True))

    return current

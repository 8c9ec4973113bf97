"""Starts and configures terraform-provider-aws, and tells what its errors mean."""

import re
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from sailplane.adapters.aws_errors import classify
from sailplane.adapters.clients import Clients
from sailplane.adapters.role_credentials import KEY_NAMES, Keys
from sailplane.adapters.terraform.credentials import CredentialsEndpoint
from sailplane.adapters.terraform.plugin import Plugin
from sailplane.adapters.terraform.pool import inherited, proxies
from sailplane.adapters.terraform.process import Process
from sailplane.engine.api.errors import ReconcileError, Retryable
from sailplane.engine.api.times import timestamp
from sailplane.kinds.aws.terraform import ARCHIVE
from sailplane.kinds.terraform.schema import ResourceSchema, parse_schema
from sailplane.manifests.values import Values

_NETWORK_SETTINGS = ("AWS_CA_BUNDLE", "AWS_ENDPOINT_URL", "AWS_SDK_UA_APP_ID", "AWS_USE_FIPS_ENDPOINT")
_VALID_SECONDS = 480
"""Keys are renewed 15 minutes before they expire, and the provider asks again five minutes before this is over."""
_API_ERROR = re.compile(r"StatusCode: (\d+), (?:api error )?([\w.]*)")
# These differ on every call, so each retry would look like a new failure and emit an event.
_REQUEST_IDS = re.compile(r"(RequestID|HostID): [^,]*, |https response error |operation error | ?Encoded auth.*")
_NO_ANSWER = re.compile(r"context (canceled|deadline exceeded)|request send failed|timeout while waiting|EOF")


class AwsPlugin(Plugin):
    def __init__(
        self, binary: Path, clients: Clients, region: str, reclassify: Callable[[ReconcileError], ReconcileError]
    ) -> None:
        self._credentials = CredentialsEndpoint(lambda _: _as_for_a_container(clients.keys()))
        network = _network()
        environment = network | {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": self._credentials.url,
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": self._credentials.token,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        super().__init__(Process(binary, environment), lambda text, writes: reclassify(_classified(text, writes)))
        config = {
            "region": region,
            "max_retries": 6,  # The default of 25 would keep a throttled call going for an hour.
            "s3_use_path_style": "AWS_ENDPOINT_URL" in network,
            "skip_region_validation": True,
        }
        self.configure(_provider_schema(), config)


@cache
def _provider_schema() -> ResourceSchema:
    return parse_schema(ARCHIVE.entry("provider"))


def _network() -> dict[str, str]:
    """How this process reaches AWS. Nothing else of its environment goes to the provider."""
    settings = inherited(*_NETWORK_SETTINGS)
    return settings | proxies(settings.get("AWS_ENDPOINT_URL", ""))


def _as_for_a_container(keys: Keys) -> Values:
    names = zip(("AccessKeyId", "SecretAccessKey", "Token"), KEY_NAMES, strict=True)
    body = {theirs: keys.get(ours) or "" for theirs, ours in names}
    return body | {"Expiration": timestamp(time.time() + _VALID_SECONDS)}


def _classified(text: str, writes: bool) -> ReconcileError:
    message = " ".join(_REQUEST_IDS.sub("", text).split())
    if _NO_ANSWER.search(message):
        return Retryable(message, unknown_outcome=writes)
    status, code = found.groups() if (found := _API_ERROR.search(message)) else (0, "")
    return classify(_API_ERROR.sub(r"\2", message), code, int(status), writes=writes)

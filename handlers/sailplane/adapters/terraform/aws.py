"""Keeps a process of terraform-provider-aws warm for each identity in use."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from sailplane.adapters.aws_errors import classify
from sailplane.adapters.clients import Clients
from sailplane.adapters.terraform.credentials import CredentialsEndpoint
from sailplane.adapters.terraform.plugin import Plugin
from sailplane.adapters.terraform.process import Process
from sailplane.adapters.terraform.turns import without_yielding
from sailplane.engine.api.errors import ReconcileError, Retryable
from sailplane.kinds.aws.terraform import ARCHIVE
from sailplane.kinds.terraform.api import Diagnostics
from sailplane.kinds.terraform.schema import ResourceSchema, parse_schema

_WARM_PROCESSES = 4
_NETWORK_SETTINGS = (
    *("AWS_CA_BUNDLE", "AWS_ENDPOINT_URL", "AWS_SDK_UA_APP_ID", "AWS_USE_FIPS_ENDPOINT"),
    *("HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy"),
)
_API_ERROR = re.compile(r"StatusCode: (\d+), (?:api error )?([\w.]*)")
# These differ on every call, so each retry would look like a new failure and emit an event.
_REQUEST_IDS = re.compile(r"(RequestID|HostID): [^,]*, |https response error |operation error | ?Encoded auth.*")
_NO_ANSWER = re.compile(r"context (canceled|deadline exceeded)|request send failed|timeout while waiting|EOF")


class AwsProviders:
    def __init__(self, binary: Callable[[], Path], region: str) -> None:
        self._binary, self._region = binary, region
        self._running: dict[Clients, _AwsPlugin] = {}

    def of(self, clients: Clients, reclassify: Callable[[ReconcileError], ReconcileError]) -> Plugin:
        clients.keys()  # A role that cannot be assumed fails here, with its own error.
        plugin = self._running.pop(clients, None)
        if plugin is None or not plugin.process.usable:
            with without_yielding():  # Or each waiting job would start a process too.
                plugin = _AwsPlugin(self._binary(), clients, self._region, reclassify)
        # One that is dropped from here ends when its last call does.
        self._running = dict([*self._running.items(), (clients, plugin)][-_WARM_PROCESSES:])
        return plugin


class _AwsPlugin(Plugin):
    def __init__(
        self, binary: Path, clients: Clients, region: str, reclassify: Callable[[ReconcileError], ReconcileError]
    ) -> None:
        self._credentials = CredentialsEndpoint(clients.keys)
        network = _network()
        environment = network | self._credentials.environment | {"AWS_EC2_METADATA_DISABLED": "true"}
        super().__init__(Process(binary, environment), lambda text, writes: reclassify(_classified(text, writes)))
        config = {
            "region": region,
            "max_retries": 6,  # The default of 25 would keep a throttled call going for an hour.
            "s3_use_path_style": "AWS_ENDPOINT_URL" in network,
            "skip_region_validation": True,
        }
        try:
            self.configure(_provider_schema(), config)
        except Diagnostics as failure:
            raise self.classified(failure.errors[0].text, writes=False) from None


@cache
def _provider_schema() -> ResourceSchema:
    return parse_schema(ARCHIVE.entry("provider"))


def _network() -> dict[str, str]:
    """How this process reaches AWS. Nothing else of its environment goes to the provider."""
    settings = {name: os.environ[name] for name in _NETWORK_SETTINGS if os.environ.get(name)}
    endpoint = settings.get("AWS_ENDPOINT_URL", "")
    if urlsplit(endpoint).hostname in ("127.0.0.1", "localhost"):
        # Some services put a prefix before the host's name. As a proxy, an emulator gets those calls too.
        settings = {name: value for name, value in settings.items() if "proxy" not in name.lower()}
        settings |= {"HTTP_PROXY": endpoint, "HTTPS_PROXY": endpoint}
    return settings


def _classified(text: str, writes: bool) -> ReconcileError:
    message = " ".join(_REQUEST_IDS.sub("", text).split())
    if _NO_ANSWER.search(message):
        return Retryable(message, unknown_outcome=writes)
    status, code = found.groups() if (found := _API_ERROR.search(message)) else (0, "")
    return classify(_API_ERROR.sub(r"\2", message), code, int(status), writes=writes)

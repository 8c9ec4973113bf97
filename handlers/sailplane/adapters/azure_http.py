"""HTTP for Azure's SDKs: short timeouts, and TLS to every address but this machine's own."""

from typing import Any
from urllib.parse import urlsplit

from azure.core.pipeline.transport import RequestsTransport

_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def is_plain_loopback(url: str) -> bool:
    """A token that never leaves the machine needs no TLS."""
    parts = urlsplit(url)
    return parts.scheme == "http" and parts.hostname in _LOOPBACK


class Transport(RequestsTransport):  # type: ignore[misc]  # The SDK exports it lazily, and so without a type.
    """Reaches one endpoint. Give the SDK `url` in its place, as the SDKs refuse plain HTTP even on loopback."""

    def __init__(self, endpoint: str) -> None:
        # The engine starts a step with as little as 30 seconds of the invocation left.
        super().__init__(connection_timeout=5, read_timeout=20)
        self._plain_host = urlsplit(endpoint).netloc if is_plain_loopback(endpoint) else None
        self.url = endpoint.replace("http", "https", 1) if self._plain_host else endpoint

    def send(self, request: Any, **options: Any) -> Any:
        if (parts := urlsplit(request.url)).netloc == self._plain_host:
            request.url = parts._replace(scheme="http").geturl()
        return super().send(request, **options)

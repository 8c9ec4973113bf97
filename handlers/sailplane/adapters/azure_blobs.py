"""Gets and puts whole blobs. Two calls do not justify the storage SDK's share of every cold start's package."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

from azure.core import PipelineClient
from azure.core.exceptions import AzureError
from azure.core.pipeline.policies import BearerTokenCredentialPolicy, HeadersPolicy
from azure.core.rest import HttpRequest, HttpResponse

from sailplane.adapters.azure_http import Transport
from sailplane.adapters.entra import Identity
from sailplane.engine.api.errors import Retryable, tolerating

_SCOPE = "https://storage.azure.com/.default"
_VERSION = "2023-11-03"


class BlobStore:
    def __init__(self, container_url: str, identity: Identity) -> None:
        transport = Transport(container_url)
        self._url = transport.url
        policies: list[Any] = [HeadersPolicy({"x-ms-version": _VERSION}), BearerTokenCredentialPolicy(identity, _SCOPE)]
        self._client: PipelineClient[HttpRequest, HttpResponse]
        self._client = PipelineClient(self._url, policies=policies, transport=transport)

    def get(self, name: str, target: IO[bytes]) -> None:
        with tolerating("BlobNotFound"), self._calling("GetBlob", HttpRequest("GET", f"{self._url}/{name}")) as reply:
            target.writelines(reply.iter_bytes())

    def put(self, name: str, source: IO[bytes]) -> None:
        request = HttpRequest("PUT", f"{self._url}/{name}", headers={"x-ms-blob-type": "BlockBlob"}, content=source)
        with self._calling("PutBlob", request):
            pass

    @contextmanager
    def _calling(self, operation: str, request: HttpRequest) -> Iterator[HttpResponse]:
        """Every failure is retryable, since none is a manifest's fault."""
        try:
            with closing(self._client.send_request(request, stream=True)) as reply:
                if reply.status_code >= 300:
                    code = reply.headers.get("x-ms-error-code") or str(reply.status_code)
                    raise Retryable(f"{operation} on {self._url}: {code}", code=code)
                yield reply
        except AzureError as error:
            raise Retryable(f"{operation} on {self._url}: {type(error).__name__}") from None

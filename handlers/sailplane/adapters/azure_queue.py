"""Sends to an Azure Storage queue from AWS with no stored key: Entra accepts a token that STS issues."""

from azure.core.exceptions import AzureError
from azure.storage.queue import QueueClient, TextBase64EncodePolicy

from sailplane.adapters import entra
from sailplane.adapters.aws_errors import as_reconcile_errors
from sailplane.adapters.azure_http import Transport
from sailplane.adapters.clients import Clients
from sailplane.engine.api.errors import Retryable

# The role's policy in `template.yaml` allows just this.
_TOKEN_REQUEST = {"Audience": ["api://AzureADTokenExchange"], "SigningAlgorithm": "RS256", "DurationSeconds": 300}


class AzureQueue:
    def __init__(self, clients: Clients, url: str, tenant: str, client_id: str) -> None:
        self._clients = clients
        transport = Transport(url)
        self._queue = QueueClient.from_queue_url(
            transport.url,
            entra.with_assertion(tenant, client_id, self._assertion),
            message_encode_policy=TextBase64EncodePolicy(),
            transport=transport,
            retry_total=0,
        )

    def send(self, body: str) -> None:
        """Failures are `ReconcileError`s."""
        try:
            self._queue.send_message(body)
        except AzureError as error:
            code = getattr(error, "error_code", None)
            raise Retryable(f"PutMessage: {getattr(code, 'value', code) or type(error).__name__}") from None

    def _assertion(self) -> str:
        with as_reconcile_errors("GetWebIdentityToken", writes=False):
            return str(self._clients.get("sts").get_web_identity_token(**_TOKEN_REQUEST)["WebIdentityToken"])

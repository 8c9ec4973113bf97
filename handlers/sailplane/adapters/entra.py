"""Ways to sign in to Azure. None probes a metadata address, and no error quotes a secret."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from azure.core.credentials import AccessToken, TokenCredential
from azure.core.exceptions import ServiceRequestError
from azure.identity import (
    AzureCliCredential,
    CertificateCredential,
    ClientAssertionCredential,
    ClientSecretCredential,
    EnvironmentCredential,
    ManagedIdentityCredential,
)

from sailplane.adapters.azure_http import Transport
from sailplane.engine.api.errors import MaybePropagating, ReconcileError, Retryable, Terminal

PUBLIC_AUTHORITY = "https://login.microsoftonline.com"

_TRANSIENT_CODES = ("AADSTS50196", "AADSTS90033", "AADSTS90055")  # Throttling, and Entra's internal errors.
# Also what a client, its secret or its federated credential gets until Entra has replicated it.
_NEW_IDENTITY_CODES = ("AADSTS700016", "AADSTS700027", "AADSTS70021", "AADSTS700211", "AADSTS700213", "AADSTS7000215")
_MEANINGS = {
    "AADSTS700016": "the tenant has no such client",
    "AADSTS700027": "the certificate is not the client's",
    "AADSTS70021": "no federated credential matches",
    "AADSTS700211": "no federated credential has this issuer",
    "AADSTS700212": "no federated credential has this audience",
    "AADSTS700213": "no federated credential has this subject",
    "AADSTS7000215": "the client secret is wrong",
    "AADSTS7000222": "the client secret has expired",
    "AADSTS90002": "there is no such tenant",
}


class Identity:
    """A credential whose failures are `ReconcileError`s. The SDK keeps its tokens, and renews them."""

    def __init__(self, label: str, make: Callable[[], TokenCredential], advice: str = "") -> None:
        self._label = label
        self._make = make
        self._advice = advice

    @cached_property
    def _credential(self) -> TokenCredential:
        try:
            return self._make()
        except (ValueError, TypeError):
            raise Terminal(f"{self._label} cannot sign in: its tenant, certificate or password is unusable") from None

    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        try:
            return self._credential.get_token(*scopes, **options)
        except ReconcileError:
            raise
        except Exception as error:
            raise self._classified(error) from None

    def _classified(self, error: Exception) -> ReconcileError:
        """Takes only a code from the error. The rest may quote the request, and differs every time."""
        failure = f"{self._label} cannot sign in"
        if found := re.search(r"AADSTS\d+", str(error)):
            code = found[0]
            message = ": ".join(filter(None, (failure, code, _MEANINGS.get(code))))
            if code in _TRANSIENT_CODES:
                return Retryable(message, code=code)
            return (MaybePropagating if code in _NEW_IDENTITY_CODES else Terminal)(message, code=code)
        cause = error.__cause__ if isinstance(error.__cause__, ServiceRequestError) else error
        return Retryable(f"{failure} ({type(cause).__name__}){self._advice and f'; {self._advice}'}")


class _ManagedIdentity(Identity):
    def get_token(self, *scopes: str, **options: Any) -> AccessToken:
        # Without both, the SDK would fall back on the instance metadata address.
        if not (os.environ.get("IDENTITY_ENDPOINT") and os.environ.get("IDENTITY_HEADER")):
            raise Terminal("the Function app has no managed identity")
        return super().get_token(*scopes, **options)


def managed_identity(client_id: str | None = None) -> Identity:
    """Default: the user-assigned identity that `AZURE_CLIENT_ID` names, or else the system-assigned one."""
    client_id = client_id or os.environ.get("AZURE_CLIENT_ID")
    return _ManagedIdentity(
        f"the managed identity {client_id or 'of the Function app'}",
        lambda: ManagedIdentityCredential(
            client_id=client_id, transport=Transport(os.environ["IDENTITY_ENDPOINT"]), retry_total=0
        ),
        "check that it is assigned to the Function app",
    )


def caller() -> Identity:
    """A person or a pipeline: the service principal in the `AZURE_*` variables, or else `az login`."""

    def make() -> TokenCredential:
        if os.environ.get("AZURE_CLIENT_SECRET") or os.environ.get("AZURE_CLIENT_CERTIFICATE_PATH"):
            return EnvironmentCredential(**_at(PUBLIC_AUTHORITY))
        return AzureCliCredential()

    advice = "run `az login`, or set AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET"
    return Identity("your Azure identity", make, advice)


def with_secret(authority: str, tenant: str, client_id: str, secret: str) -> Identity:
    return Identity(
        f"the service principal {client_id}",
        lambda: ClientSecretCredential(tenant, client_id, secret, **_at(authority)),
    )


def with_certificate(authority: str, tenant: str, client_id: str, certificate: bytes, password: str) -> Identity:
    options: dict[str, Any] = {"certificate_data": certificate, "password": password or None}
    return Identity(
        f"the service principal {client_id}",
        lambda: CertificateCredential(tenant, client_id, **options, **_at(authority)),
    )


def with_assertion(tenant: str, client_id: str, assertion: Callable[[], str]) -> Identity:
    return Identity(
        f"the federated identity {client_id}",
        lambda: ClientAssertionCredential(tenant, client_id, assertion, **_at(PUBLIC_AUTHORITY)),
    )


def _at(authority: str) -> dict[str, Any]:
    """The SDK's retries would sleep, and its discovery would ask the public cloud about an authority that we trust."""
    transport = Transport(os.environ.get("AZURE_AUTHORITY_HOST") or authority)
    return {"authority": transport.url, "transport": transport, "retry_total": 0, "disable_instance_discovery": True}

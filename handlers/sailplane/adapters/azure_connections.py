"""Connects to Azure subscriptions as ProviderConfigs say, and keeps the connections between invocations."""

import base64
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Self

from sailplane.adapters import entra
from sailplane.adapters.arm import Arm
from sailplane.engine.api.errors import Terminal
from sailplane.engine.references.secret_refs import text_in
from sailplane.engine.store.services import EntriesBySecret
from sailplane.kinds.azure._config import GUID, TENANT, AzureConfig, AzureConfigSpec
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.secret import SecretKeyReference
from sailplane.manifests.values import Values

_KEPT_CONNECTIONS = 32


class _Cloud(NamedTuple):
    authority: str
    resource_manager: str


_CLOUDS = {
    "public": _Cloud(entra.PUBLIC_AUTHORITY, "https://management.azure.com"),
    "usgovernment": _Cloud("https://login.microsoftonline.us", "https://management.usgovcloudapi.net"),
    "china": _Cloud("https://login.chinacloudapi.cn", "https://management.chinacloudapi.cn"),
}


class AzureConnection:
    default_region = ""

    def __init__(self, identity: entra.Identity, subscription: str, cloud: _Cloud) -> None:
        self.account = subscription.lower()
        self._arm = Arm(identity, self.account, os.environ.get("SAILPLANE_ARM_ENDPOINT") or cloud.resource_manager)

    def api(self, region: str) -> Arm:
        return self._arm


@dataclass(frozen=True)
class _ServicePrincipal:
    cloud: _Cloud
    subscription: str
    tenant: str
    client_id: str
    secret: str = field(repr=False)
    """The client's secret, or the certificate's password."""
    certificate: bytes = field(repr=False)

    def connect(self) -> AzureConnection:
        client = (self.cloud.authority, self.tenant, self.client_id)
        if self.certificate:
            identity = entra.with_certificate(*client, self.certificate, self.secret)
        else:
            identity = entra.with_secret(*client, self.secret)
        return AzureConnection(identity, self.subscription, self.cloud)


class AzureConnector:
    def __init__(self, own: Callable[[str | None], entra.Identity], subscription: str) -> None:
        """`own` gives the identity for a config that has no Secret, given its `clientID`."""
        self._own = own
        self._subscription = subscription
        self._as_itself = lru_cache(_KEPT_CONNECTIONS)(self._open)
        self._as_principal = lru_cache(_KEPT_CONNECTIONS)(_ServicePrincipal.connect)

    @classmethod
    def for_caller(cls, stack_subscription: str) -> Self:
        """For the CLI: the caller's own Azure identity is used in place of the Function app's managed identities."""
        identity = entra.caller()
        return cls(lambda client_id: identity, stack_subscription or os.environ.get("SAILPLANE_AZURE_SUBSCRIPTION", ""))

    def __call__(self, config: Manifest | None, secrets: EntriesBySecret) -> AzureConnection:
        if not isinstance(config, AzureConfig):
            return self._as_itself(None, self._subscription)
        if reference := config.principal:
            return self._as_principal(_principal(config.spec, reference, secrets))
        return self._as_itself(config.spec.client_id, config.spec.subscription_id or self._subscription)

    def _open(self, client_id: str | None, subscription: str) -> AzureConnection:
        if not subscription:
            raise Terminal("the stack has no Azure subscription; set SAILPLANE_AZURE_SUBSCRIPTION")
        return AzureConnection(self._own(client_id), subscription, _CLOUDS["public"])


def _principal(spec: AzureConfigSpec, reference: SecretKeyReference, secrets: EntriesBySecret) -> _ServicePrincipal:
    where = f"the key {reference.key} of {reference.secret.label}"
    entries = _entries(where, text_in(secrets[reference.secret], reference.secret, reference.key))

    def identifier(name: str, pattern: str) -> str:
        # These ids appear in URLs and error messages, so a secret pasted here by mistake must be rejected first.
        if not re.fullmatch(pattern, entries.get(name, "")):
            raise Terminal(f"{where} needs a valid {name}")
        return entries[name]

    certificate = entries.get("clientCertificate", "")
    if not (certificate or entries.get("clientSecret")):
        raise Terminal(f"{where} needs a clientSecret or a clientCertificate")
    try:
        data = certificate.encode() if "-----BEGIN" in certificate else base64.b64decode(certificate)
    except ValueError:
        raise Terminal(f"{where} needs its clientCertificate as PEM, or as PKCS #12 in base64") from None
    return _ServicePrincipal(
        _CLOUDS[spec.environment],
        spec.subscription_id or identifier("subscriptionId", GUID),
        spec.tenant_id or identifier("tenantId", TENANT),
        spec.client_id or identifier("clientId", GUID),
        entries.get("clientCertificatePassword" if data else "clientSecret", ""),
        data,
    )


def _entries(where: str, text: str | None) -> dict[str, str]:
    if text is None:
        raise Terminal(f"{where} does not exist")
    try:
        content: Values | list[Values] | None = json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        content = None
    match content:
        case dict(entries) | [dict(entries), *_]:
            return {name: value for name, value in entries.items() if isinstance(value, str)}
    raise Terminal(f"{where} is not a service principal in JSON")

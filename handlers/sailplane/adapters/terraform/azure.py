"""Starts and configures terraform-provider-azurerm, and tells what its errors mean."""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from sailplane.adapters.arm import classify
from sailplane.adapters.terraform.credentials import CredentialsEndpoint
from sailplane.adapters.terraform.plugin import Plugin
from sailplane.adapters.terraform.pool import proxies
from sailplane.adapters.terraform.process import Process
from sailplane.engine.api.errors import MaybePropagating, ReconcileError, Retryable, Terminal
from sailplane.kinds.azure.terraform import ARCHIVE
from sailplane.kinds.terraform.api import ALREADY_EXISTS
from sailplane.kinds.terraform.schema import ResourceSchema, parse_schema
from sailplane.manifests.values import Values

# The provider's defaults would destroy keys for good, and take over whatever was deleted under the same name.
_FEATURES: dict[str, dict[str, bool]] = {
    "api_management": {"recover_soft_deleted": False},
    "app_configuration": {"recover_soft_deleted": False},
    "key_vault": {
        "purge_soft_delete_on_destroy": False,
        "purge_soft_deleted_certificates_on_destroy": False,
        "purge_soft_deleted_hardware_security_module_keys_on_destroy": False,
        # It purges a managed HSM either way. Only with this on does it leave one that has purge protection.
        "purge_soft_deleted_hardware_security_modules_on_destroy": True,
        "purge_soft_deleted_keys_on_destroy": False,
        "recover_soft_deleted_certificates": False,
        "recover_soft_deleted_hardware_security_module_keys": False,
        "recover_soft_deleted_key_vaults": False,
        "recover_soft_deleted_keys": False,
        "recover_soft_deleted_secrets": False,
    },
    # A manifest that gives a subscription's id only adds an alias to it.
    "subscription": {"prevent_cancellation_on_destroy": True},
}
_STATUS = re.compile(r"(?:unexpected status |StatusCode=|Status=|status code )(\d{3})")
_CODE = re.compile(r'(?:with error: |Code[=:] ?"|"code": ?")(\w+)')
# These differ on every call, so each retry would look like a new failure and emit an event.
_NOISE = re.compile(
    r'(?:Activity Id: "[^"]*"|RequestId:\S+|Time:\d\S+|(?:Correlation|Tracking) ?[Ii][Dd]:? ?\S+)|--- API Response:.*'
)
_ADDRESSES = re.compile(r"\S+:\d+->\S+:\d+: ")
_NO_ANSWER = re.compile(
    r'context (canceled|deadline exceeded)|(Delete|Get|Head|Patch|Post|Put) "https://[^"]*": '
    r"|HTTP response was nil|timeout while waiting|connection (reset|refused)|EOF"
)
_DATA_ROLE_MISSING = ("AuthorizationPermissionMismatch", "Forbidden")
"""From a storage account or a key vault, also while a role that the same change assigned propagates."""
_EXISTS = re.compile(r'resource with the ID ("[^"]*") already exists')
_SOFT_DELETED = re.compile(r"soft.deleted .*(exists|recover)|deleted but recoverable", re.IGNORECASE)


class AzurePlugin(Plugin):
    def __init__(
        self,
        binary: Path,
        settings: Values,
        token_for: Callable[[str], Values],
        reclassify: Callable[[ReconcileError], ReconcileError],
    ) -> None:
        """It signs in as to a managed identity, so it never holds a secret. `settings` go into its provider block."""
        self._credentials = CredentialsEndpoint(lambda query: token_for(query.get("resource", "")))
        super().__init__(Process(binary, _environment()), lambda text, writes: reclassify(classified(text, writes)))
        features = {name: [block] for name, block in (_FEATURES | settings.get("features", {})).items()}
        config = settings | {
            "features": [features],
            "use_cli": False,
            "use_msi": True,
            "msi_endpoint": self._credentials.url + self._credentials.token,
            "resource_provider_registrations": "none",
            "disable_terraform_partner_id": True,
            "disable_correlation_request_id": True,
        }
        self.configure(_provider_schema(), config)


@cache
def _provider_schema() -> ResourceSchema:
    return parse_schema(ARCHIVE.entry("provider"))


def _environment() -> dict[str, str]:
    """How this process reaches Azure. Nothing else of its environment goes to the provider."""
    bundle = os.environ.get("SAILPLANE_ARM_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
    # Enhanced validation would list every location and resource provider at each start.
    own = {"ARM_PROVIDER_ENHANCED_VALIDATION": "false"} | ({"SSL_CERT_FILE": bundle} if bundle else {})
    return proxies(os.environ.get("SAILPLANE_ARM_ENDPOINT", "")) | own


def classified(text: str, writes: bool) -> ReconcileError:
    message = _ADDRESSES.sub("", _NOISE.sub("", " ".join(text.split()))).strip()
    if found := _EXISTS.search(message):
        return Retryable(f"{found[1]} exists already", code=ALREADY_EXISTS)
    if _SOFT_DELETED.search(message):
        return Terminal("Azure keeps a deleted resource of this name; recover it, purge it, or choose another name")
    status, code = (found[1] if (found := pattern.search(message)) else "" for pattern in (_STATUS, _CODE))
    if not code and _NO_ANSWER.search(message):
        return Retryable(message, unknown_outcome=writes)
    if status == "403" and code in _DATA_ROLE_MISSING:
        return MaybePropagating(message, code=code)
    return classify(message, code, int(status or 0), writes=writes)

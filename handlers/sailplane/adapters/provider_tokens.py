"""The tokens that terraform-provider-azurerm may have: those of one identity, which is never the Function app's."""

import base64
import json
import time

from azure.core.credentials import AccessToken

from sailplane.adapters.entra import Identity
from sailplane.engine.api.errors import Terminal
from sailplane.manifests.values import Values

_RENEW_SECONDS = 300


class ProviderTokens:
    def __init__(self, identity: Identity, forbidden_principal: str) -> None:
        self._identity, self._forbidden = identity, forbidden_principal.lower()
        self._tokens: dict[str, AccessToken] = {}  # The credential of `az login` keeps none.

    def __call__(self, resource: str) -> Values:
        """As a managed identity's endpoint answers."""
        token = self._tokens.get(resource)
        if token is None or token.expires_on < time.time() + _RENEW_SECONDS:
            token = self._identity.get_token(f"{resource.rstrip('/')}/.default")
            # A ProviderConfig's clientID can name the app's own identity too, and that one reaches the table.
            if self._forbidden and _principal_of(token) in ("", self._forbidden):
                raise Terminal("the provider may not use the Function app's own identity; give another clientID")
            self._tokens[resource] = token
        seconds = int(token.expires_on - time.time())
        return {"access_token": token.token, "token_type": "Bearer", "expires_in": seconds}


def _principal_of(token: AccessToken) -> str:
    """Empty if the token does not say."""
    try:
        return str(json.loads(base64.urlsafe_b64decode(token.token.split(".")[1] + "==")).get("oid", "")).lower()
    except (IndexError, ValueError):
        return ""

"""A key vault's own host: its secrets, with versions and soft deletion."""

import time
import uuid
from dataclasses import dataclass, field

from werkzeug import Response

from sailplane.sandbox.azure.bodies import merge_patch
from sailplane.sandbox.azure.call import AzureError, Json, NotImitated, json_reply, require
from sailplane.sandbox.azure.generic.vaults import Vault
from sailplane.sandbox.azure.planes.call import HostCall
from sailplane.sandbox.azure.store import Store
from sailplane.sandbox.identity import AZURE_TENANT

SUFFIX = ".vault.azure.net"
AUDIENCE = "https://vault.azure.net"


class VaultCall(HostCall):
    service = "vault"

    @property
    def operation(self) -> str:
        return " ".join([self.request.method, *self.segments[:1]])


@dataclass
class _Secret:
    versions: dict[str, Json] = field(default_factory=dict)
    deleted: bool = False

    @property
    def latest(self) -> str:
        return next(reversed(self.versions))


def answer(store: Store, call: VaultCall) -> Response:
    vault = store.named(Vault.type, call.resource_name)
    if not isinstance(vault, Vault):
        raise AzureError("VaultNotFound", f"There is no vault '{call.resource_name}'.", 404)
    if "Authorization" not in call.request.headers:  # How a client learns which token to get.
        challenge = f'Bearer authorization="https://login.microsoftonline.com/{AZURE_TENANT}", resource="{AUDIENCE}"'
        return json_reply({"error": {"code": "Unauthorized"}}, 401, {"WWW-Authenticate": challenge})
    match [call.request.method, *call.segments]:
        case ["GET", "certificates", "contacts"]:
            raise AzureError("ContactsNotFound", "The vault has no contacts.", 404)
        case ["PUT", "secrets", name]:
            return _set(vault, call, name)
        case [method, "secrets", name, *version] if len(version) < 2:
            return _current(_find(vault, name, deleted=False), call, method, "".join(version))
        case ["GET", "deletedsecrets", name]:
            return json_reply(_summary(_find(vault, name, deleted=True)))
        case ["POST", "deletedsecrets", name, "recover"]:
            secret = _find(vault, name, deleted=True)
            secret.deleted = False
            return json_reply(_summary(secret))
        case ["DELETE", "deletedsecrets", name]:
            _find(vault, name, deleted=True)
            require(not vault.properties.get("enablePurgeProtection"), "Forbidden", "Purging is not allowed.", 403)
            del vault.data[name.lower()]
            return Response(status=204)
    raise NotImitated(f"{call.request.method} {call.request.path} in Key Vault")


def _set(vault: Vault, call: VaultCall, name: str) -> Response:
    sent = _body(call)
    require(isinstance(sent.get("value"), str), "BadParameter", "A secret needs a value.")
    secret = vault.data.setdefault(name.lower(), _Secret())
    require(not secret.deleted, "Conflict", f"Secret {name} is in a deleted but recoverable state.", 409)
    version, now = uuid.uuid4().hex, int(time.time())
    first = {"attributes": {"enabled": True, "created": now, "updated": now}}
    secret.versions[version] = merge_patch(first, sent) | {"id": f"{call.request.host_url}secrets/{name}/{version}"}
    return json_reply(secret.versions[version])


def _current(secret: _Secret, call: VaultCall, method: str, version: str) -> Response:
    version = version or secret.latest
    require(version in secret.versions, "SecretNotFound", f"The secret has no version '{version}'.", 404)
    if method == "GET":
        return json_reply(secret.versions[version])
    if method == "DELETE":
        secret.deleted = True
    else:
        require(method == "PATCH", "MethodNotAllowed", f"A secret does not take {method}.", 405)
        patch = {name: value for name, value in _body(call).items() if name not in ("id", "value")}
        old: Json = secret.versions[version] | ({"tags": {}} if "tags" in patch else {})
        secret.versions[version] = merge_patch(old, patch)
    return json_reply(_summary(secret, version))


def _find(vault: Vault, name: str, deleted: bool) -> _Secret:
    secret = vault.data.get(name.lower())
    if not isinstance(secret, _Secret) or secret.deleted != deleted:
        raise AzureError("SecretNotFound", f"The secret '{name}' was not found.", 404)
    return secret


def _summary(secret: _Secret, version: str = "") -> Json:
    return {name: value for name, value in secret.versions[version or secret.latest].items() if name != "value"}


def _body(call: VaultCall) -> Json:
    body = call.request.get_json(force=True, silent=True)
    if not isinstance(body, dict):
        raise AzureError("BadParameter", "The request's content is not a JSON object.")
    return body

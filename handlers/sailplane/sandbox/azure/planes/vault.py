"""A key vault's own host: its secrets, keys and certificates, with versions and soft deletion."""

import base64
import hashlib
import ssl
import time
import uuid
from dataclasses import dataclass, field

from joserfc.jwk import ECKey, RSAKey
from werkzeug import Response

from sailplane.sandbox.azure.bodies import merge_patch
from sailplane.sandbox.azure.call import AzureError, Json, NotImitated, json_reply, require
from sailplane.sandbox.azure.generic.vaults import Vault
from sailplane.sandbox.azure.planes.call import HostCall
from sailplane.sandbox.azure.store import Store
from sailplane.sandbox.azure.tls import Authority
from sailplane.sandbox.identity import AZURE_TENANT

SUFFIX = ".vault.azure.net"
AUDIENCE = "https://vault.azure.net"

_FIRST_POLICY = {
    "issuer": {"name": "Unknown"},
    "key_props": {"exportable": True, "kty": "RSA", "key_size": 2048, "reuse_key": False},
    "secret_props": {"contentType": "application/x-pkcs12"},
    "x509_props": {"subject": "CN=Sailplane sandbox", "ekus": [], "key_usage": [], "validity_months": 12},
}


class VaultCall(HostCall):
    service = "vault"

    @property
    def operation(self) -> str:
        return " ".join([self.request.method, *self.segments[:1]])


@dataclass
class _Item:
    """A secret, a key or a certificate."""

    versions: dict[str, Json] = field(default_factory=dict)
    deleted: bool = False
    rotation_policy: Json = field(default_factory=dict)

    def summary(self, version: str = "") -> Json:
        shown = self.versions[version or next(reversed(self.versions))]
        return {name: value for name, value in shown.items() if name != "value"}


def answer(store: Store, call: VaultCall) -> Response:
    vault = store.named(Vault.type, call.resource_name)
    if not isinstance(vault, Vault):
        raise AzureError("VaultNotFound", f"There is no vault '{call.resource_name}'.", 404)
    if "Authorization" not in call.request.headers:  # How a client learns which token to get.
        challenge = f'Bearer authorization="https://login.microsoftonline.com/{AZURE_TENANT}", resource="{AUDIENCE}"'
        return json_reply({"error": {"code": "Unauthorized"}}, 401, {"WWW-Authenticate": challenge})
    return _for_certificates(vault, call) or _for_items(vault, call)


def _for_certificates(vault: Vault, call: VaultCall) -> Response | None:
    match [call.request.method, *call.segments]:
        case [_, "certificates", "contacts"] | [_, "certificates", "issuers", _]:
            return _setting(vault, call)
        case ["POST", "certificates", name, "create" | "import" as how]:
            reply = _add_version(vault, call, "certificates", name)
            return reply if how == "import" else json_reply(_issued(call, name), 202)
        case ["GET", "certificates", name, "pending"]:
            _find(vault, "certificates", name)
            return json_reply(_issued(call, name))
    return None


def _for_items(vault: Vault, call: VaultCall) -> Response:
    match [call.request.method, *call.segments]:
        case ["PUT", "secrets", name]:
            require(isinstance(_body(call).get("value"), str), "BadParameter", "A secret needs a value.")
            return _add_version(vault, call, "secrets", name)
        case ["POST", "keys", name, "create"]:
            return _add_version(vault, call, "keys", name)
        case ["GET" | "PUT" as method, "keys", name, "rotationpolicy"]:
            item = _find(vault, "keys", name)
            if method == "PUT":
                item.rotation_policy = _body(call)
            return json_reply(item.rotation_policy)
        case ["GET" | "PATCH" | "DELETE", "secrets" | "keys" | "certificates" as kind, name, *version] if (
            len(version) < 2
        ):
            return _current(_find(vault, kind, name), call, "".join(version))
        case ["GET", "deletedsecrets" | "deletedkeys" | "deletedcertificates" as kind, name]:
            return json_reply(_find(vault, kind, name).summary())
        case ["POST", "deletedsecrets" | "deletedkeys" | "deletedcertificates" as kind, name, "recover"]:
            item = _find(vault, kind, name)
            item.deleted = False
            return json_reply(item.summary())
        case ["DELETE", "deletedsecrets" | "deletedkeys" | "deletedcertificates" as kind, name]:
            _find(vault, kind, name)
            require(not vault.properties.get("enablePurgeProtection"), "Forbidden", "Purging is not allowed.", 403)
            del vault.data[_place(kind, name)]
            return Response(status=204)
    raise NotImitated(f"{call.request.method} {call.request.path} in Key Vault")


def _add_version(vault: Vault, call: VaultCall, kind: str, name: str) -> Response:
    item = vault.data.get(_place(kind, name), _Item())
    require(not item.deleted, "Conflict", f"{name} is in a deleted but recoverable state.", 409)
    sent, version, now = _body(call), uuid.uuid4().hex, int(time.time())
    url = f"{call.request.host_url}{kind}/{name}/{version}"
    if kind == "keys":
        sent = {
            "key": _public_key(sent) | {"kid": url},
            "attributes": sent.get("attributes", {}),
            "tags": sent.get("tags"),
        }
    elif kind == "certificates":
        sent = _certificate(sent, url)
    first = {"attributes": {"enabled": True, "created": now, "updated": now}}
    item.versions[version] = merge_patch(first, sent) | {"id": url}
    vault.data[_place(kind, name)] = item
    return json_reply(item.versions[version])


def _certificate(sent: Json, url: str) -> Json:
    """Made up, even for an import."""
    certificate = Authority().certificate
    der = ssl.PEM_cert_to_DER_cert(certificate.decode())
    return {
        "cer": base64.b64encode(der).decode(),
        "x5t": base64.urlsafe_b64encode(hashlib.sha1(der, usedforsecurity=False).digest()).decode().rstrip("="),
        "kid": url.replace("/certificates/", "/keys/"),
        "sid": url.replace("/certificates/", "/secrets/"),
        "policy": merge_patch(_FIRST_POLICY, sent.get("policy") or {}),
        "tags": sent.get("tags"),
    }


def _issued(call: VaultCall, name: str) -> Json:
    url = f"{call.request.host_url}certificates/{name}"
    return {"id": f"{url}/pending", "status": "completed", "target": url}


def _setting(vault: Vault, call: VaultCall) -> Response:
    """The contacts, or an issuer. These have no versions, and a deletion is final."""
    place = "/" + "/".join(call.segments).lower()
    if call.request.method == "PUT":
        hidden = {"credentials": {"pwd": None}} if "credentials" in _body(call) else {}
        vault.data[place] = merge_patch(_body(call), hidden) | {"id": call.request.base_url}
    code = "ContactsNotFound" if place.endswith("/contacts") else "CertificateIssuerNotFound"
    require(place in vault.data, code, f"'{call.segments[-1]}' was not found.", 404)
    return json_reply(vault.data.pop(place) if call.request.method == "DELETE" else vault.data[place])


def _public_key(sent: Json) -> Json:
    """The private half is dropped, since nothing here signs or decrypts."""
    kind, size, curve = sent.get("kty"), sent.get("key_size") or 2048, sent.get("crv") or "P-256"
    known = (
        kind in ("RSA", "RSA-HSM", "EC", "EC-HSM")
        and size in (2048, 3072, 4096)
        and curve in ("P-256", "P-384", "P-521")
    )
    require(known, "BadParameter", "The key's type, size or curve is not supported.")
    key = RSAKey.generate_key(size) if "RSA" in str(kind) else ECKey.generate_key(curve)
    return {**key.as_dict(private=False), "kty": kind, "key_ops": sent.get("key_ops", [])}


def _current(item: _Item, call: VaultCall, version: str) -> Response:
    version = version or next(reversed(item.versions))
    require(version in item.versions, "NotFound", f"There is no version '{version}'.", 404)
    if call.request.method == "GET":
        return json_reply(item.versions[version])
    if call.request.method == "DELETE":
        item.deleted = True
    else:
        patch = {name: value for name, value in _body(call).items() if name not in ("id", "value", "key")}
        if "key_ops" in patch:
            patch["key"] = {"key_ops": patch.pop("key_ops")}
        old: Json = item.versions[version] | ({"tags": {}} if "tags" in patch else {})
        item.versions[version] = merge_patch(old, patch)
    return json_reply(item.summary(version))


def _place(collection: str, name: str) -> str:
    return f"{collection.removeprefix('deleted')}/{name.lower()}"


def _find(vault: Vault, collection: str, name: str) -> _Item:
    item = vault.data.get(_place(collection, name))
    if not isinstance(item, _Item) or item.deleted != collection.startswith("deleted"):
        noun = collection.removeprefix("deleted").removesuffix("s").title()
        raise AzureError(f"{noun}NotFound", f"'{name}' was not found.", 404)
    return item


def _body(call: VaultCall) -> Json:
    body = call.request.get_json(force=True, silent=True)
    if not isinstance(body, dict):
        raise AzureError("BadParameter", "The request's content is not a JSON object.")
    return body

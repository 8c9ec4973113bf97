"""The calls that return a resource's keys."""

import base64
import hmac
import secrets
from collections.abc import Callable

from werkzeug import Response

from sailplane.sandbox.azure.call import Json, json_reply, require
from sailplane.sandbox.azure.generic.facts import lookup
from sailplane.sandbox.azure.paths import Path

_RANKS = ("primary", "secondary")


class Keys:
    """Each key is random, and stays the same until it is regenerated."""

    def __init__(self) -> None:
        self._seeds = [secrets.token_bytes(32) for _ in _RANKS]

    def get(self, rank: int, purpose: str = "") -> str:
        return base64.b64encode(hmac.digest(self._seeds[rank], purpose.encode(), "sha512")).decode()

    def regenerate(self, request: Json) -> None:
        """Each API names the key in a property of its own, but all call the second one by the same words."""
        named = " ".join(map(str, request.values())).lower()
        self._seeds["secondary" in named or named.endswith("2")] = secrets.token_bytes(32)


def answer(path: Path, action: str, keys: Keys) -> Json | None:
    """None if the action is not a key call."""
    if not any(word in action for word in ("key", "credential", "connectionstring", "listsecrets")):
        return None
    return (lookup(_SHAPES, path.type) or _pair)(path, keys)


def of_policies(policies: list[Json], names: list[str], keys: Keys) -> Response:
    """The one that is named, or else all."""
    listed = {}
    for policy in policies:
        name = str(policy.get("keyName")).lower()
        listed[name] = policy | {f"{r}Key": policy.get(f"{r}Key") or keys.get(i, name) for i, r in enumerate(_RANKS)}
    require(not names or names[0] in listed, "KeyNameNotFound", "There is no such policy.", 404)
    return json_reply(listed[names[0]] if names else {"value": list(listed.values())})


def _pair(path: Path, keys: Keys) -> Json:
    """Has both keys under each of the names that APIs commonly give them."""
    reply: Json = {"keyName": path.name}
    endpoint = f"Endpoint=sb://{path.root.name}.servicebus.windows.net/;SharedAccessKeyName={path.name}"
    for index, rank in enumerate(_RANKS):
        key = keys.get(index)
        reply |= dict.fromkeys((rank, f"{rank}Key", f"key{index + 1}"), key)
        reply[f"{rank}ConnectionString"] = f"{endpoint};SharedAccessKey={key}"
    return reply


def _storage(path: Path, keys: Keys) -> Json:
    return {"keys": [{"keyName": f"key{i + 1}", "value": keys.get(i), "permissions": "FULL"} for i in range(2)]}


def _registry(path: Path, keys: Keys) -> Json:
    passwords = [{"name": name, "value": keys.get(i)} for i, name in enumerate(("password", "password2"))]
    return {"username": path.name, "passwords": passwords}


def _cosmos(path: Path, keys: Keys) -> Json:
    reply: Json = {"connectionStrings": []}
    for index, rank in enumerate(_RANKS):
        for access, words in (("", ""), ("Readonly", " Read-Only")):
            key = reply[f"{rank}{access}MasterKey"] = keys.get(index, access)
            text = f"AccountEndpoint=https://{path.name}.documents.azure.com:443/;AccountKey={key};"
            description = f"{rank.title()}{words} SQL Connection String"
            reply["connectionStrings"].append({"connectionString": text, "description": description})
    return reply


def _configuration(path: Path, keys: Keys) -> Json:
    items = []
    for index, rank in enumerate(_RANKS):
        for access in ("", " Read Only"):
            key, key_id = keys.get(index, access), keys.get(index, f"id{access}")[:16]
            text = f"Endpoint=https://{path.name}.azconfig.io;Id={key_id};Secret={key}"
            item = {"id": key_id, "name": f"{rank.title()}{access}", "value": key, "connectionString": text}
            items.append(item | {"readOnly": bool(access)})
    return {"value": items}


_SHAPES: dict[str, Callable[[Path, Keys], Json]] = {
    "Storage/storageAccounts": _storage,
    "ContainerRegistry/registries": _registry,
    "DocumentDB/databaseAccounts": _cosmos,
    "AppConfiguration/configurationStores": _configuration,
}

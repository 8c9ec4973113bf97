"""The resources that Azure serves at a host of their own, and the items inside them, such as a vault's secrets."""

import re
from typing import NamedTuple

_STORAGE_ACCOUNTS, _KEY_VAULTS = "microsoft.storage/storageaccounts", "microsoft.keyvault/vaults"
# Their names are unique in the world. This is what follows the name in a host.
_SUFFIXES = {
    _STORAGE_ACCOUNTS: r"(blob|dfs|file|queue|table)\.core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)",
    _KEY_VAULTS: r"vault\.(azure\.net|usgovcloudapi\.net|azure\.cn)",
    "microsoft.containerregistry/registries": r"azurecr\.(io|us|cn)",
    "microsoft.appconfiguration/configurationstores": r"azconfig\.io|appconfig\.azure\.(us|cn)",
}
_URL = re.compile(r"(?:https://)?([a-z0-9-]+)\.([a-z.]+)(?::443)?(?:/([^?]*).*)?", re.IGNORECASE | re.DOTALL)
_STORAGE_ITEMS = {"blob": "containers", "dfs": "containers", "file": "shares", "queue": "queues", "table": "tables"}
_STORAGE_ITEM_ID = re.compile(
    r".*/storageaccounts/([^/]+)/\w+services/default/(containers|queues|shares|tables)/([^/]+)"
)


class Hosted(NamedTuple):
    type: str
    name: str
    """An item's starts with that of its account or vault."""


def hosted_at(url: str) -> list[Hosted]:
    """The resource that serves a URL, a host or an image, and then the items that the path leads through."""
    found = _URL.fullmatch(url)
    for type_, suffix in _SUFFIXES.items():
        if found and re.fullmatch(suffix, found[2].lower()):
            name, service, path = found[1].lower(), found[2].lower().partition(".")[0], found[3] or ""
            return [Hosted(type_, name), *_items(type_, name, service, path)]
    return []


def item_at(value: str) -> Hosted | None:
    """A storage account's container has both an id and a URL, and this is the same for either."""
    if found := _STORAGE_ITEM_ID.fullmatch(value.lower()):
        return Hosted(found[2], f"{found[1]}/{found[3]}")
    return next(reversed(hosted_at(value)[1:]), None)


def _items(type_: str, owner: str, service: str, path: str) -> list[Hosted]:
    first, _, rest = path.strip("/").partition("/")
    if type_ == _STORAGE_ACCOUNTS and first:
        name = f"{owner}/" + re.sub(r"tables\('(.*)'\)", r"\1", first.lower())
        return [Hosted(_STORAGE_ITEMS[service], name), *([Hosted(f"{service}s", f"{name}/{rest}")] if rest else [])]
    if type_ == _KEY_VAULTS and rest:
        is_versioned = first in ("certificates", "keys", "secrets") and not rest.startswith("issuers/")
        return [Hosted(f"vault-{first}", f"{owner}/{rest.partition('/')[0] if is_versioned else rest}".lower())]
    return []

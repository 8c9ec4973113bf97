"""The version of a key vault's item. The provider's id needs one, though it reads the latest, and then repeats it."""

import re

from sailplane.kinds.azure.api import AzureApi, unless_unreadable
from sailplane.manifests.values import Values, dig

VERSIONED = re.compile(r"azurerm_key_vault_(certificate|key|secret)")
NO_VERSION = "0" * 32
"""For an item that is known by its name alone."""


def with_version(api: AzureApi, attributes: Values) -> Values:
    """With the latest in place of `NO_VERSION`, if it can be told."""
    if not (attributes.get("id", "").endswith(NO_VERSION) and (version := _latest(api, attributes))):
        return attributes
    stale = (name for name, value in attributes.items() if name.endswith(("id", "version")) and isinstance(value, str))
    return attributes | {name: re.sub(f"{NO_VERSION}$", version, attributes[name]) for name in stale}


def without_unknown(values: Values) -> Values:
    return {
        name: value for name, value in values.items() if not (isinstance(value, str) and value.endswith(NO_VERSION))
    }


def _latest(api: AzureApi, attributes: Values) -> str:
    """A secret shows its own, and a certificate has its secret's. Of a key, only Resource Manager tells."""
    shown: str = (attributes.get("secret_id") or attributes.get("version") or NO_VERSION).rpartition("/")[2]
    if shown != NO_VERSION or not (key := attributes.get("resource_versionless_id")):
        return shown
    with unless_unreadable():
        body = api.call("resources.get_by_id", key.lstrip("/"), api_version="2023-07-01").body
        return str(dig(body, "properties.keyUriWithVersion") or "").rpartition("/")[2]
    return ""

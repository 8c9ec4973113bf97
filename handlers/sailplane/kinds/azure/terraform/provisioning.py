"""Asks Resource Manager how a write ended. The provider's reads do not say, and a failed resource looks whole."""

from sailplane.engine.api.errors import ReconcileError, Terminal
from sailplane.kinds.azure.api import NOT_FOUND, AzureApi
from sailplane.manifests.values import dig


def provisioning_state(api: AzureApi, resource_id: str) -> str | None:
    """None if it has none, or cannot be read, as a part of another resource cannot."""
    namespace, *below = resource_id.rpartition("/providers/")[2].split("/")
    try:
        types = api.call("providers.get", namespace).body.get("resourceTypes", ())
        versions = [
            version
            for each in types
            if each["resourceType"].lower() == "/".join(below[::2]).lower()
            for version in each.get("apiVersions", ())
        ]
        if not versions:
            return None
        newest = max(versions, key=lambda version: ("preview" not in version, version))
        body = api.call("resources.get_by_id", resource_id.lstrip("/"), api_version=newest).body
    except ReconcileError as error:
        if isinstance(error, Terminal) or error.code == NOT_FOUND:
            return None
        raise
    return dig(body, "properties.provisioningState") or None

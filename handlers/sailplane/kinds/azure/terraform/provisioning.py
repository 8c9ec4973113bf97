"""Asks Resource Manager how a write ended. The provider's reads do not say, and a failed resource looks whole."""

import re

from sailplane.engine.api.driver import Phase
from sailplane.kinds.azure.api import AzureApi, unless_unreadable
from sailplane.kinds.azure.driver import phase_of
from sailplane.manifests.values import dig

_UNDER_WAY = re.compile(r"accepted|inprogress|(creat|delet|migrat|mov|pend|provision|scal|start|updat|upgrad|wait)ing")


def phase_in(state: str, *, seen_ready: bool) -> Phase:
    """Services have words of their own for success, such as Active, so any that is unknown counts as that."""
    phase = phase_of(state.lower(), seen_ready=seen_ready)
    is_passing = phase in (Phase.CREATING, Phase.UPDATING)
    return Phase.READY if is_passing and not _UNDER_WAY.fullmatch(state.lower()) else phase


def provisioning_state(api: AzureApi, resource_id: str) -> str | None:
    """None if it cannot be read, as a part of another resource cannot."""
    namespace, *below = resource_id.rpartition("/providers/")[2].split("/")
    with unless_unreadable():
        # Unlike the subscription's list, the tenant's needs no role.
        types = api.call("providers.get_at_tenant_scope", namespace).body.get("resourceTypes", ())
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
        return dig(body, "properties.provisioningState") or "Succeeded"
    return None

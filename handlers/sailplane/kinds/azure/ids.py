"""Resource Manager's ids and locations, which it spells in several ways."""

import re
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from sailplane.manifests.markers import Coded, Normalise

_ID = re.compile(r"/subscriptions/([^/]+)/resourcegroups/([^/]+)(?:/providers/[^/]+(?:/[^/]+/([^/]+))+)?", re.I)
_KEYWORDS = {
    word.lower(): word
    for word in (
        *("subscriptions", "resourceGroups", "providers"),
        *("Microsoft.App", "containerApps", "managedEnvironments", "certificates", "managedCertificates"),
        *("Microsoft.Insights", "dataCollectionRules", "Microsoft.ManagedIdentity", "userAssignedIdentities"),
        *("Microsoft.Network", "virtualNetworks", "subnets", "Microsoft.OperationalInsights", "workspaces"),
    )
}
_NAMESPACE_AT = 6


class ArmId(NamedTuple):
    subscription: str
    group: str
    name: str
    """A resource group's is its own."""
    type: str

    @classmethod
    def parse(cls, value: str) -> "ArmId | None":
        if not (match := _ID.fullmatch(value)):
            return None
        below = canonical_id(value).split("/")[_NAMESPACE_AT:]
        resource_type = "/".join(below[:1] + below[1::2]) or "Microsoft.Resources/resourceGroups"
        return cls(match[1], match[2], match[3] or match[2], resource_type)

    def is_a(self, resource_type: str) -> bool:
        return self.type.lower() == resource_type.lower()


def canonical_id(value: str) -> str:
    """As Terraform, and so Crossplane, spells it. Azure changes the case of the words between the names."""
    return "/".join(
        _KEYWORDS.get(segment.lower(), segment) if index % 2 or index == _NAMESPACE_AT else segment
        for index, segment in enumerate(value.split("/"))
    )


def id_of(resource_type: str) -> Any:
    """Constrains a string to the id of one type of resource. It may be empty, as in a cluster's export."""
    namespace, *collections = resource_type.split("/")
    below = "".join(f"/{collection}/…" for collection in collections)
    example = f"/subscriptions/…/resourceGroups/…/providers/{namespace}{below}"
    return Field(pattern=f"(?i)^({example.replace('.', '[.]').replace('…', '[^/]+')})?$", examples=[example])


def short_location(location: str) -> str:
    return location.replace(" ", "").lower()


ANY_CASE = Normalise(str.lower)
CANONICAL_ID = Coded(str, canonical_id)
Location = Annotated[str, Field(min_length=1), Normalise(short_location)]
ResourceId = Annotated[
    str,
    Field(pattern=f"(?i)^({_ID.pattern})?$", examples=["/subscriptions/…/resourceGroups/…/providers/…"]),
    ANY_CASE,
    CANONICAL_ID,
]

"""What the manifests of Azure's kinds have in common."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from sailplane.kinds.azure.ids import ANY_CASE, ArmId, Location, canonical_id, id_of
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import Parameters
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.markers import Cloud, Coded, Immutable, Locates, Normalise, Refers, Reset, Unordered
from sailplane.manifests.values import Values

MAX_TAGS = 48
"""Azure allows 50, and two mark the owner."""


def _unreserved(name: str) -> str:
    if name.lower().startswith("sailplane:"):
        raise ValueError("tag names that start with sailplane: are reserved")
    if any(character in "<>%&\\?/" or character < " " for character in name):
        raise ValueError("a tag's name cannot hold a control character or any of < > % & \\ ? /")
    return name


def _distinct(tags: dict[str, str]) -> dict[str, str]:
    if len({name.lower() for name in tags}) < len(tags):
        raise ValueError("two names differ only in case, which Azure ignores")
    return tags


_TagName = Annotated[str, Field(min_length=1, max_length=512), AfterValidator(_unreserved)]
_TagValue = Annotated[str, Field(max_length=256)]
Tags = Annotated[dict[_TagName, _TagValue], Field(max_length=MAX_TAGS), AfterValidator(_distinct)]


class InGroup(Parameters):
    resource_group_name: Annotated[str, Field(min_length=1), Refers("ResourceGroup"), Locates(), ANY_CASE]

    def errors_among(self, others: Mapping[ResourceKey, Manifest]) -> Iterator[FieldError]:
        if "/" in (self.resource_group_name or ""):
            found = ArmId.parse(self.resource_group_name)
            yield FieldError(
                ("resourceGroupName",), f"takes a name and not an id{f': give {found.group}' if found else ''}"
            )


class Located(Parameters):
    location: Annotated[Location, Immutable()]
    """The Azure region, as `eastus` or `East US`."""
    tags: Tags | None = None


_ASSIGNED = "userAssignedIdentities"
NO_IDENTITY = Reset({"type": "None"})


class ManagedIdentity(Block):
    type: Annotated[
        Literal["SystemAssigned", "UserAssigned", "SystemAssigned, UserAssigned", "SystemAssigned,UserAssigned"],
        Coded(lambda kind: kind.replace(" ", ""), lambda kind: kind.replace(" ", "").replace(",", ", ")),
        Normalise(lambda kind: kind.replace(" ", "").lower()),
    ]
    identity_ids: Annotated[
        list[Annotated[str, Field(min_length=1), id_of("Microsoft.ManagedIdentity/userAssignedIdentities")]] | None,
        Cloud(_ASSIGNED),
        Coded(lambda ids: {key: {} for key in ids} or None, lambda shown: sorted(map(canonical_id, shown)) or None),
        Normalise(lambda ids: [key.lower() for key in ids]),
        Unordered(),
        Reset([]),
    ] = None
    """The user-assigned identities."""

    def field_errors(self) -> Iterator[FieldError]:
        if "UserAssigned" in self.type and not self.identity_ids:
            yield FieldError(("identityIds",), f"is required for the type {self.type}")
        elif "UserAssigned" not in self.type and self.identity_ids:
            yield FieldError(("identityIds",), "needs a type that includes UserAssigned")


class ManagedIdentityStatus(ManagedIdentity):
    principal_id: str | None = None
    """Of the system-assigned identity."""
    tenant_id: str | None = None


def identity_patch(observed: Values | None, changed: Values) -> Values:
    """The `identity` of a merge patch, in which only a null takes a user-assigned identity away."""
    identity = (observed or {}) | changed
    if "userassigned" not in identity["type"].lower():
        return {"type": identity["type"], _ASSIGNED: None}
    present = {key.lower(): key for key in (observed or {}).get(_ASSIGNED) or ()}
    wanted: Values = {present.get(key.lower(), key): {} for key in identity[_ASSIGNED]}
    return {"type": identity["type"].replace(" ", ""), _ASSIGNED: dict.fromkeys(present.values()) | wanted}

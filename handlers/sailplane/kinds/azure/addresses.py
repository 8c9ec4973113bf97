"""Which declared resource an id or a host name means, whatever its kind. It needs no list of kinds."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sailplane.engine.api.driver import Dependency, Place
from sailplane.manifests.values import FieldPath, Values, leaves

_GROUP_TYPE = "Microsoft.Resources/resourceGroups"
# Their locks have the type and the name that the native drivers give them.
_NATIVE_TYPES = {
    name.lower(): name
    for name in (
        "Microsoft.App/containerApps",
        "Microsoft.App/managedEnvironments",
        "Microsoft.OperationalInsights/workspaces",
    )
}
_ID = re.compile(r"/(subscriptions|providers)(/[^/|]+)+", re.IGNORECASE)
_SCOPE = re.compile(r"(?:/subscriptions/([^/]+)(?:/resourcegroups/([^/]+))?)?(.*)", re.DOTALL)

STORAGE_ACCOUNTS, KEY_VAULTS = "microsoft.storage/storageaccounts", "microsoft.keyvault/vaults"
# The types whose names are unique in the world, by what follows that name in a host name.
_SERVICES = {
    STORAGE_ACCOUNTS: r"(blob|dfs|file|queue|table)\.core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)",
    KEY_VAULTS: r"vault\.(azure\.net|usgovcloudapi\.net|azure\.cn)",
    "microsoft.containerregistry/registries": r"azurecr\.(io|us|cn)",
    "microsoft.appconfiguration/configurationstores": r"azconfig\.io|appconfig\.azure\.(us|cn)",
}
_HOST = re.compile(r"(?:https://)?([a-z0-9-]+)\.([a-z.]+)(?::443)?(?:/.*)?", re.IGNORECASE | re.DOTALL)
_WITH_PARTS = ("azure:subnets",)


@dataclass(frozen=True)
class IdLocator:
    """Locates the resources of one type by their ids."""

    resource_type: str

    @classmethod
    def of(cls, resource_id: str) -> "IdLocator":
        """Only the type's words count, so it takes a template too. A child's type is its last word."""
        *scope, collection, _ = resource_id.lower().split("/")
        if collection == "resourcegroups" and "providers" not in scope:
            return cls(_GROUP_TYPE)
        name = f"{scope[-1]}/{collection}" if scope[-2:-1] == ["providers"] else collection
        return cls(_NATIVE_TYPES.get(name, f"azure:{name}"))

    @property
    def has_parts(self) -> bool:
        return self.resource_type in _WITH_PARTS

    @property
    def is_unique_in_the_world(self) -> bool:
        return self.resource_type.removeprefix("azure:") in _SERVICES

    def locate(self, value: str, place: Place) -> tuple[Place, str]:
        if not value.startswith("/"):
            return place, value  # A URL, whose path may tell cases apart.
        subscription, group, path = _SCOPE.fullmatch(value.lower()).groups("")  # type: ignore[union-attr]
        if self.resource_type == _GROUP_TYPE:
            return Place(subscription, ""), group
        is_native = self.resource_type in _NATIVE_TYPES.values()
        return Place(subscription or place.account, group), self.short_name(value) if is_native else _usual(path)

    def short_name(self, value: str) -> str:
        return _usual(value).rpartition("/")[2].lower()


def service_at(text: str) -> tuple[IdLocator, str] | None:
    """The type and the name of the resource that serves a URL, a host name or an image."""
    if found := _HOST.fullmatch(text):
        for name, suffix in _SERVICES.items():
            if re.fullmatch(suffix, found[2].lower()):
                return IdLocator(f"azure:{name}"), found[1].lower()
    return None


def lineage(resource_id: str) -> list[str]:
    """The ids of a resource's group, of its other ancestors, and last its own."""
    segments = resource_id.split("/")
    ends = (end for end in range(3, len(segments) + 1, 2) if segments[end - 2].lower() != "providers")
    return ["/".join(segments[:end]) for end in ends if (end, segments[1].lower()) != (3, "subscriptions")]


def root_of(resource_id: str) -> str | None:
    """The top-level resource that it is, or is nested in. None for an extension, such as a role assignment."""
    segments = resource_id.lower().split("/")
    is_nested = len(segments) >= 9 and segments[3] == "resourcegroups" and segments[5::2].count("providers") == 1
    return "/".join(segments[:9]) if is_nested else None


def named_in(path: FieldPath, text: str, own_id: str = "") -> Iterator[Dependency]:
    """What a value names. It leaves out the resource `own_id` and its children, which could not come first."""
    if service := service_at(text):
        yield Dependency(path, *service, anywhere=True)
    elif _ID.fullmatch(text):
        for each in lineage(text):
            if not (own_id and f"{each}/".lower().startswith(f"{own_id}/".lower())):
                yield Dependency(path, IdLocator.of(each), each)


def named_by(values: Values, own_id: str = "") -> Iterator[Dependency]:
    """The same for all of a manifest's fields but its tags."""
    for path, value in leaves(values):
        if isinstance(value, str) and path[0] != "tags":
            yield from named_in(path, value, own_id)


def _usual(path: str) -> str:
    """An API's first revision is what its plain name means."""
    return path.removesuffix(";rev=1")

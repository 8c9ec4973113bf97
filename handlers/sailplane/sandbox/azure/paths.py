"""Resource Manager's paths, which are also its ids. Their case does not matter."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

_TAGS = ("providers", "microsoft.resources", "tags", "default")
_SPELLINGS = {
    word.lower(): word
    for word in (
        *("resourceGroups", "resources", "workspaces", "deletedWorkspaces", "sharedKeys", "regenerateSharedKey"),
        *("managedEnvironments", "containerApps", "listSecrets", "revisions", "activate", "deactivate", "restart"),
        *("operationStatuses", "operationResults"),
    )
}


@dataclass(frozen=True)
class Path:
    segments: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(tuple(segment for segment in text.split("/") if segment))

    def __str__(self) -> str:
        return "/" + "/".join(self.segments)

    @cached_property
    def key(self) -> str:
        return str(self).lower()

    @property
    def name(self) -> str:
        return self.segments[-1]

    @property
    def subscription(self) -> "Path":
        return Path(self.segments[:2])

    @property
    def group(self) -> "Path | None":
        inside = len(self.segments) >= 4 and self.segments[2].lower() == "resourcegroups"
        return Path(self.segments[:4]) if inside else None

    @property
    def scope(self) -> "Path":
        return self.group or self.subscription

    @property
    def below_scope(self) -> tuple[str, ...]:
        """Such as `providers`, `Microsoft.App`, `containerApps`, `shop`, `listSecrets`."""
        return self.segments[len(self.scope.segments) :]

    @property
    def top(self) -> "Path":
        """The resource that this path is, or is part of."""
        return Path(self.segments[:8])

    @property
    def type(self) -> str:
        """Such as `Microsoft.App/containerApps`, for a resource or for a list of them."""
        if self._provider_at == len(self.segments):
            return "Microsoft.Resources/resourceGroups"
        own = self.segments[self._provider_at :]
        return "/".join(own[1:2] + own[2::2])

    @property
    def is_resource(self) -> bool:
        """Rather than a list or an action."""
        return len(self.segments) % 2 == 0

    @property
    def root(self) -> "Path":
        """The outermost resource of the same provider. An extension, such as a lock, is its own."""
        return Path(self.segments[: self._provider_at + 4])

    @property
    def parent(self) -> "Path":
        """The resource or scope that this resource, list or action belongs to. The tenant's path is empty."""
        end = (len(self.segments) - 1) // 2 * 2
        return Path(self.segments[: self._provider_at if end == self._provider_at + 2 and self.has_provider else end])

    @property
    def has_provider(self) -> bool:
        return self._provider_at + 2 < len(self.segments)

    @cached_property
    def _provider_at(self) -> int:
        found = [i for i in range(0, len(self.segments), 2) if self.segments[i].lower() == "providers"]
        return found[-1] if found else len(self.segments)

    def child(self, *segments: str) -> "Path":
        return Path((*self.segments, *segments))

    @property
    def tagged(self) -> "Path | None":
        """The owner of the tags, if this is a path of the tags API."""
        return Path(self.segments[:-4]) if tuple(s.lower() for s in self.segments[-4:]) == _TAGS else None

    @property
    def subject(self) -> str:
        """The last type or action that the path names."""
        word = "tags" if self.tagged else "".join(self.segments[::2][-1:])
        return _SPELLINGS.get(word.lower(), word)

    def holds(self, other: "Path") -> bool:
        return other.key.startswith(f"{self.key}/")


def is_id_of(resource_type: str, text: str) -> bool:
    path = Path.parse(text)
    whole = text.lower().startswith("/subscriptions/") and path.group is not None and len(path.segments) % 2 == 0
    return whole and path.type.lower() == resource_type.lower()


def respelt(resource_id: str) -> str:
    """An id as providers echo it, which is seldom as it was sent."""
    return re.sub("/resourceGroups/", "/resourcegroups/", resource_id, count=1, flags=re.IGNORECASE)

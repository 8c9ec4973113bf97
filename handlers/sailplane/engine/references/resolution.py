"""What a manifest's references come to: values, and what the others wait for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sailplane.engine.api.errors import Blocked
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import layered
from sailplane.manifests.values import FieldPath, Values


class Wait(NamedTuple):
    message: str
    target: ResourceKey | None
    after_creation: bool
    field: str
    """The top-level field that holds the reference."""


@dataclass
class Resolution:
    desired: Values = field(default_factory=dict)
    """In the manifest's shape. It lacks the fields that wait."""
    initial: Values = field(default_factory=dict)
    """The same for `initProvider`."""
    resolved: dict[str, str] = field(default_factory=dict)
    choices: dict[str, str] = field(default_factory=dict)
    linked: set[FieldPath] = field(default_factory=set)
    """The fields that a Ref or a Selector fills."""
    waits: list[Wait] = field(default_factory=list)
    outdated: list[Wait] = field(default_factory=list)
    """Targets that are being recreated. An existing resource keeps their last values, but a create waits."""

    @property
    def at_creation(self) -> Values:
        values: Values = layered(self.initial, self.desired)
        return values

    def names(self, key: ResourceKey) -> bool:
        return any(wait.target == key for wait in self.waits) or any(n.startswith(f"{key}#") for n in self.resolved)

    @property
    def blocks_creation(self) -> bool:
        return any(not wait.after_creation for wait in self.waits)

    def blocked(self, waits: Sequence[Wait] = ()) -> Blocked:
        """The error that names these waits, or else all."""
        waits = waits or self.waits
        message = "; ".join(dict.fromkeys(wait.message for wait in waits))
        return Blocked(message, blocked_by=filter(None, (wait.target for wait in waits)))


def awaited(waits: Iterable[Wait]) -> list[str]:
    """The targets that hold up creation."""
    return sorted({str(wait.target) for wait in waits if wait.target and not wait.after_creation})

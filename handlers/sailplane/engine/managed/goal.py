"""All that a reconcile has worked out about a declared resource before it reads the cloud."""

from typing import NamedTuple

from sailplane.engine.managed.binding import Binding
from sailplane.engine.managed.external import ExternalResource
from sailplane.engine.references.resolution import Resolution
from sailplane.manifests.keys import ResourceKey


class Goal(NamedTuple):
    binding: Binding
    resource: ExternalResource
    resolution: Resolution
    moves: list[str]
    """Errors for a changed account, region or external name. They apply while the bound resource exists."""
    kept_for: list[ResourceKey]
    """The manifests that have yet to take over entries that this one has dropped."""

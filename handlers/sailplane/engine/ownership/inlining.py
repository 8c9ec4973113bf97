"""Some resources can also be declared as an entry of another's list, as a policy's attachment can by its role."""

from sailplane.engine.api.driver import InlineList, ManagedKind
from sailplane.engine.diff.mapping import to_cloud
from sailplane.engine.references.resolver import resolve
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.records import Record
from sailplane.engine.store.services import Services
from sailplane.manifests.managed import ManagedResource


def is_listed_by(services: Services, record: Record, inline: InlineList) -> bool | None:
    """Judged by the record's manifest as that now stands. None while its list waits for a reference."""
    kind, manifest, external = (
        record.kind_in(services.catalog),
        record.manifest_in(services.catalog),
        record.state.external,
    )
    if not (isinstance(kind, ManagedKind) and isinstance(manifest, ManagedResource)):
        return False
    if record.withdrawn or not (external and record.state.claim) or external.name.lower() != inline.holder.lower():
        return False
    # Its edges would be the other record's, and are not stored.
    resolution = resolve(DependencyTracker(services, record.key), kind, manifest, record.state, external.place)
    if inline.is_among(to_cloud(kind.parameters, resolution.desired, kind.driver.casing).get(inline.field, [])):
        return True
    waiting = dict.fromkeys(wait.field for wait in resolution.waits)
    return None if inline.field in to_cloud(kind.parameters, waiting, kind.driver.casing) else False

"""Finds the records that mean the same cloud resource as another, and have not come as far as claiming it."""

from collections.abc import Iterator

from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import driver_of, name_anywhere
from sailplane.engine.store.records import Record
from sailplane.manifests.blocks import fields_with
from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.markers import Locates


def forerunners(survey: DependencyTracker, record: Record) -> Iterator[Record]:
    """`record` has its pin. Those that only observe the resource are left out."""
    catalog, external = survey.services.catalog, record.state.external
    driver = driver_of(catalog, record.key.kind_key)
    if external is None or driver is None:
        return
    for _, other in survey.users([name_anywhere(driver, external.name)], "wants"):
        state = other.state
        is_elsewhere = state.external and state.external.place.is_apart_from(external.place)
        if state.claim or state.holding.committed or state.exports or is_elsewhere:
            continue
        ours, theirs = record.manifest_in(catalog), other.manifest_in(catalog)
        if isinstance(ours, ManagedResource) and isinstance(theirs, ManagedResource) and not theirs.spec.observes_only:
            is_pinned_here = state.external is not None and state.external.place == external.place
            if is_pinned_here or _whereabouts(ours) == _whereabouts(theirs):
                yield other


def _whereabouts(manifest: ManagedResource) -> list[object]:
    """All in a manifest that decides the account and the region, as it is written."""
    parameters = manifest.spec.parameters
    fields = [field for field, _ in fields_with(type(parameters), Locates)]
    given = [getattr(parameters, name, None) for field in fields for name in (field.attribute, *field.link_attributes)]
    scope = manifest.key.namespace if any(field.link_attributes for field in fields) else None
    return [manifest.provider_config, parameters.home_region, scope, *given]

"""Several Crossplane providers offer one kind, each in its own API group (a "dialect"). References stay within one."""

from collections.abc import Callable

from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import selection
from sailplane.engine.store.records import Record
from sailplane.engine.store.sweeps import kinds_in_use
from sailplane.manifests.catalog import Catalog
from sailplane.manifests.keys import KindKey, ResourceKey


def dialects_of(catalog: Catalog, kind: KindKey) -> list[KindKey]:
    """The kinds that mean the same in each provider, as `VPC.ec2.aws.crossplane.io` and `VPC.ec2.aws.upbound.io` do."""
    service = kind.group.partition(".")[0]
    namesakes = dict.fromkeys(spelling.key for spelling in catalog.named(kind.kind))
    return [other for other in namesakes if other.group.partition(".")[0] == service]


def not_declared(tracker: DependencyTracker, key: ResourceKey) -> str:
    """The message for a missing target, with a hint if another API group has a resource of that name."""
    near_miss = in_another_group(tracker, key.kind_key, key.namespace, lambda record: record.key.name == key.name)
    return f"{key.label} is not declared{near_miss}"


def in_another_group(
    tracker: DependencyTracker, kind: KindKey, namespace: str, is_meant: Callable[[Record], bool]
) -> str:
    """The end of a message about a reference that found nothing. Empty if no other group has what it means."""
    services = tracker.services
    in_use = set(kinds_in_use(services.table))
    for other in dialects_of(services.catalog, kind):
        if other != kind and other in in_use:
            # It may be stored a moment after the manifest that refers to it.
            scope = namespace if services.catalog.spellings(other)[0].namespaced else ""
            tracker.link("watches", selection(other, scope, None))
            if found := next(filter(is_meant, Record.of_kind(services.table, other, namespace=scope or None)), None):
                return (
                    f" in the API group {kind.group}; {found.key.label} is in {other.group}, "
                    "and a reference cannot cross API groups"
                )
    return ""

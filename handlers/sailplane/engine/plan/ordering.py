"""Puts records into the order of their dependencies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import DEPENDENCIES, Edge
from sailplane.engine.store.records import Record
from sailplane.engine.store.services import Services
from sailplane.manifests.keys import ResourceKey


def in_dependency_order(services: Services, records: Sequence[Record]) -> list[ResourceKey]:
    """Each comes after what it uses, and after the parts of that. A cycle is cut where it closes."""
    named = {
        alias: record.key for record in records for alias in DependencyTracker(services, record.key).aliases(record)
    }
    uses: dict[ResourceKey, set[ResourceKey]] = {record.key: set() for record in records}
    parts: defaultdict[ResourceKey, set[ResourceKey]] = defaultdict(set)
    for record in records:
        for edge in map(Edge.parse, record.state.links.edges):
            if edge.relation in DEPENDENCIES and (target := named.get(edge.target)):
                uses[record.key].add(target)
                if edge.relation == "completes":
                    parts[target].add(record.key)

    def needs(key: ResourceKey) -> Iterator[ResourceKey]:
        return iter(sorted(uses[key].union(*(parts[used] for used in uses[key] if key not in parts[used]))))

    order, seen = [], set[ResourceKey]()
    # Not by recursion, as a chain may be long.
    path: list[tuple[ResourceKey | None, Iterator[ResourceKey]]] = [(None, iter(sorted(uses)))]
    while path:
        if following := next((key for key in path[-1][1] if key not in seen), None):
            seen.add(following)
            path.append((following, needs(following)))
        elif finished := path.pop()[0]:
            order.append(finished)
    return order

"""The graph that `trace` draws: what each record depends on or, once it is withdrawn, who stands in its way."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pydantic import ValidationError

from sailplane.engine.api.driver import Place
from sailplane.engine.api.errors import Terminal
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import DEPENDENCIES, Edge, address, declared_edges, driver_of, name_anywhere
from sailplane.engine.store.records import Record
from sailplane.engine.store.services import Services
from sailplane.manifests.keys import SECRET, ResourceKey
from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.references import ReferenceSite, Selector, reference_sites
from sailplane.manifests.values import format_path
from sailplane.query.naming import labels_of
from sailplane.query.snapshot import Snapshot, blocked_by, linked_keys
from sailplane.query.status import StatusSummary

_LABEL = re.compile(r"[A-Za-z]+(?:/[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?)+")
_STUCK = ("waiting", "failing", "failed")


@dataclass(eq=False)
class Node:
    id: str
    label: str
    summary: StatusSummary
    key: ResourceKey | None = None
    """None for a selector that matches nothing."""
    record: Record | None = None
    links: "list[Link]" = field(default_factory=list)
    is_root_blocker: bool = False

    @property
    def withdrawn(self) -> bool:
        return self.record is not None and self.record.withdrawn


class Link(NamedTuple):
    source: Node
    target: Node
    via: str
    blocks: bool

    @property
    def is_followed(self) -> bool:
        """A user blocks a deletion just by being declared, and a target a creation just by being withdrawn."""
        return self.source.withdrawn == self.target.withdrawn


class Trace(NamedTuple):
    roots: list[Node]
    nodes: list[Node]

    @property
    def links(self) -> list[Link]:
        return [link for node in self.nodes for link in node.links]


def trace(services: Services, snapshot: Snapshot, records: Sequence[Record], *, each_a_root: bool) -> Trace:
    """Otherwise a record that shows below another gets no tree of its own."""
    graph = _Graph(services, snapshot)
    asked = [graph.node(record.key) for record in records]
    explored, seen = list(asked), set(asked)
    for node in explored:
        node.links = graph.links_of(node)
        fresh = [link.target for link in node.links if link.is_followed and link.target not in seen]
        explored += fresh
        seen.update(fresh)
    nodes = list(graph.nodes.values())
    labels = labels_of(node.key for node in nodes if node.key)
    for node in nodes:
        node.label = labels[node.key] if node.key else node.label
    _mark_root_blockers(explored)
    return Trace(asked if each_a_root else _tops(asked), nodes)


def _tops(nodes: list[Node]) -> list[Node]:
    """Those that nothing leads to, and then one of each cycle that is still out of reach."""
    below = {link.target for node in nodes for link in node.links if link.is_followed}
    tops: list[Node] = []
    shown: set[Node] = set()
    for node in sorted(nodes, key=below.__contains__):
        if node not in shown:
            tops.append(node)
            shown |= {node} | _reach(node, blocking=False)
    return tops


def _reach(start: Node, *, blocking: bool) -> set[Node]:
    reached: set[Node] = set()
    unexplored = [start]
    while unexplored:
        for link in unexplored.pop().links:
            if link.is_followed and (link.blocks or not blocking) and link.target not in reached:
                reached.add(link.target)
                unexplored.append(link.target)
    return reached


def _mark_root_blockers(nodes: list[Node]) -> None:
    """They are where the chains of waiting end, or go round."""
    for node in nodes:
        record, blocking = node.record, [link for link in node.links if link.blocks]
        for link in blocking:
            link.target.is_root_blocker |= not (link.is_followed and any(way.blocks for way in link.target.links))
        if blocking:
            node.is_root_blocker |= node in _reach(node, blocking=True)
        elif record:
            node.is_root_blocker |= record.withdrawn or not record.state.ready or record.state.progress in _STUCK


class _Graph:
    def __init__(self, services: Services, snapshot: Snapshot) -> None:
        self._services, self._snapshot = services, snapshot
        self.nodes: dict[str, Node] = {}
        self._manifests = {record.key: self._manifest(record) for record in snapshot.all()}
        self._meant: dict[str, list[Record]] = defaultdict(list)
        """By each alias, and by each secret that a record writes."""
        self._users: dict[str, list[tuple[Edge, Record]]] = defaultdict(list)
        for record in snapshot.all():
            for alias in self._aliases(record):
                self._meant[alias].append(record)
            for edge in map(Edge.parse, record.state.edges):
                if edge.relation in DEPENDENCIES:
                    self._users[edge.target].append((edge, record))

    def node(self, key: ResourceKey) -> Node:
        if str(key) not in self.nodes:
            record = self._snapshot.get(key)
            summary = self._snapshot.summary(record) if record else StatusSummary("Missing", "not declared")
            if record is None and key.kind_key == SECRET:
                summary = StatusSummary("External", "not declared, so it is looked for in Secrets Manager")
            self.nodes[str(key)] = Node(str(key), key.label, summary, key, record)
        return self.nodes[str(key)]

    def links_of(self, node: Node) -> list[Link]:
        if node.record is None:
            return []
        links: dict[Node, Link] = {}
        for link in self._blockers(node, node.record) if node.withdrawn else self._dependencies(node, node.record):
            links.setdefault(link.target, link)
        return [link for target, link in links.items() if target is not node]

    def _blockers(self, node: Node, record: Record) -> Iterator[Link]:
        manifest, awaited = self._manifests[record.key], blocked_by(record)
        leaves_it = isinstance(manifest, ManagedResource) and not manifest.spec.allows("Delete")
        for alias in [str(record.key)] if leaves_it else self._held_aliases(record):
            for edge, user in self._users[alias]:
                side_by_side = edge.relation == "mentions" and user.deleting
                yield Link(node, self.node(user.key), "used by", bool(awaited) and not side_by_side)
        yield from (Link(node, self.node(key), "waits for", True) for key in awaited if self._snapshot.get(key))

    def _dependencies(self, node: Node, record: Record) -> Iterator[Link]:
        manifest, awaited = self._manifests[record.key], blocked_by(record)
        complaints = _named_in_status(record)

        def link(key: ResourceKey, via: str) -> Link:
            return Link(node, self.node(key), via, key in awaited or key.label in complaints)

        if isinstance(manifest, ManagedResource):
            for half in filter(None, (manifest.spec.parameters, manifest.spec.initial_parameters)):
                for site in reference_sites(half):
                    path = format_path(site.path)
                    yield from (link(key, f"{path} ({how})") for key, how in self._targets(record, manifest, site))
                    if (selector := site.deciding_selector) and not self._selected(record, site, selector):
                        yield self._unmatched(node, record, site, selector)
        for key in manifest.needs() if manifest else ():
            if key.kind_key == SECRET:
                yield self._secret(node, record, key)
            elif self._snapshot.get(key) or not self._may_be_absent(key, manifest):
                yield link(key, "config")
        yield from (link(key, "waits for") for key in awaited if self._snapshot.get(key) or key.label in complaints)

    def _targets(
        self, record: Record, manifest: ManagedResource, site: ReferenceSite
    ) -> Iterator[tuple[ResourceKey, str]]:
        yield from ((site.target_of(reference, record.key.namespace), "Ref") for reference in site.references)
        if selector := site.deciding_selector:
            yield from ((match.key, "selector") for match in self._selected(record, site, selector))
        elif not site.references_decide and (driver := driver_of(self._services.catalog, site.target_kind)):
            external = record.state.external
            for literal in site.literals:
                named = self._meant[name_anywhere(driver, literal)]
                if external:
                    region = manifest.spec.parameters.home_region or external.region or self._services.settings.region
                    here = self._meant[address(driver, literal, Place(external.account, region))]
                    named = here or [other for other in named if other.state.external is None]
                yield from ((other.key, "value") for other in named)

    def _selected(self, record: Record, site: ReferenceSite, selector: Selector) -> list[Record]:
        """Its choice, or before it has made one, all that match."""
        namespace, linked = selector.target_namespace(record.key.namespace), linked_keys(record, *DEPENDENCIES)
        candidates = (other for other in self._snapshot.of_kind(site.target_kind) if other.key.namespace == namespace)
        matches = [other for other in candidates if selector.matches(other.metadata, record.metadata)]
        return [match for match in matches if match.key in linked] or [m for m in matches if not m.withdrawn]

    def _unmatched(self, node: Node, record: Record, site: ReferenceSite, selector: Selector) -> Link:
        labels = ",".join(f"{name}={value}" for name, value in selector.match_labels.items())
        name = f"{site.target_kind}/{selector.target_namespace(record.key.namespace)}/[{labels}]"
        absent = Node(
            name, f"{site.target_kind.kind}/[{labels}]", StatusSummary("Missing", "nothing matches the selector")
        )
        blocks = record.state.progress == "waiting" and not selector.optional
        return Link(node, self.nodes.setdefault(name, absent), f"{format_path(site.path)} (selector)", blocks)

    def _secret(self, node: Node, record: Record, key: ResourceKey) -> Link:
        """Only those who read a secret know whether it is usable. A config's is read by the config's users."""
        readers = [record, *(user for _, user in self._users[str(record.key)])]
        # A namespaced manifest names a secret without its namespace, and so do the messages about it.
        names = {key.label, key._replace(namespace="").label}
        blocks = any(names & _named_in_status(reader) for reader in readers)
        if writer := next((other for other in self._meant[str(key)] if other.key != key), None):
            return Link(node, self.node(writer.key), f"writes {key.label}", blocks)
        target = self.node(key)
        if blocks and target.record is None:
            target.summary = StatusSummary("Missing", "not declared, and Secrets Manager lacks what is needed")
        return Link(node, target, "secret", blocks)

    def _may_be_absent(self, config: ResourceKey, manifest: Manifest | None) -> bool:
        is_required = self._services.settings.require_provider_config
        is_access = isinstance(manifest, ManagedResource) and config == manifest.provider_config
        return config.name == "default" and not config.namespace and not (is_access and is_required)

    def _aliases(self, record: Record) -> set[str]:
        aliases, manifest = set(self._held_aliases(record)), self._manifests[record.key]
        if isinstance(manifest, ManagedResource):
            edges = declared_edges(self._services.catalog, record.kind_in(self._services.catalog), manifest)
            aliases |= {edge.target for edge in edges if edge.relation == "wants"}
            aliases |= set(map(str, filter(None, [manifest.spec.written_secret(record.key.namespace)])))
        return aliases

    def _held_aliases(self, record: Record) -> list[str]:
        return [*DependencyTracker(self._services, record.key).aliases(record), *record.state.holding.published]

    def _manifest(self, record: Record) -> Manifest | None:
        try:
            return record.manifest_in(self._services.catalog)
        except (Terminal, ValidationError):
            return None  # Another version of Sailplane accepted it. What it waits for still shows.


def _named_in_status(record: Record) -> set[str]:
    """The resources that a stuck record's status names. Not every cause has an edge: a missing config has none."""
    if record.state.progress not in _STUCK or not record.current:
        return set()
    return {label for condition in record.state.conditions.values() for label in _LABEL.findall(condition.message)}

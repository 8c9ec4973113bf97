"""A parsed document: values that remember where, and how, they were written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from sailplane.manifests.blocks import FieldError
from sailplane.manifests.scalars import Scalar, Unusable
from sailplane.manifests.values import FieldPath


@dataclass(slots=True)
class Node:
    """Aliases share nodes, so nothing changes one once it is parsed."""

    line: int
    """Of its key, where it has one."""
    value: "Scalar | list[Node] | dict[str, Node]"
    text: str = ""
    """A scalar as it was spelt."""
    position: int = 0
    """A list entry's index as written. Null entries are left out of lists, but still count here."""

    @property
    def fields(self) -> "dict[str, Node]":
        return self.value if isinstance(self.value, dict) else {}

    @property
    def entries(self) -> "list[Node]":
        return self.value if isinstance(self.value, list) else []

    def at(self, *names: str) -> "Node":
        """The node at a path of keys. An absent one is a null on the line of its parent."""
        node = self
        for name in names:
            node = node.fields.get(name) or Node(node.line, None)
        return node

    def with_fields(self, fields: "dict[str, Node]") -> "Node":
        return replace(self, value=fields)

    def plain(self) -> Any:
        """Ordinary values, with aliases expanded and nulls left out."""
        if isinstance(self.value, dict):
            return {name: node.plain() for name, node in self.value.items() if node.value is not None}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def unusable_values(self) -> Iterator[FieldError]:
        if isinstance(self.value, Unusable):
            yield FieldError((), self.value.value)
        elif isinstance(self.value, dict | list):
            for step, node in self.value.items() if isinstance(self.value, dict) else enumerate(self.value):
                if isinstance(node.value, dict | list | Unusable):
                    yield from (field_error.below(step) for field_error in node.unusable_values())


class Finding(NamedTuple):
    """An error or a notice within a document."""

    line: int
    path: FieldPath
    message: str


class Spot(NamedTuple):
    path: FieldPath
    node: Node

    def finding(self, message: str) -> Finding:
        return Finding(self.node.line, self.path, message)

    def child(self, step: str | int) -> "Spot | None":
        entries = self.node.entries
        if isinstance(step, int):
            return Spot((*self.path, entries[step].position), entries[step]) if 0 <= step < len(entries) else None
        node = self._block().node.fields.get(step)
        return Spot((*self._block().path, step), node) if node else None

    def absent_child(self, step: str | int) -> "Spot":
        parent = self._block() if isinstance(step, str) else self
        return Spot((*parent.path, step), Node(parent.node.line, None))

    def _block(self) -> "Spot":
        # A model may take a block out of the list that wraps it, and then its paths lack the index.
        entries = self.node.entries
        if len(entries) == 1 and isinstance(entries[0].value, dict):
            return Spot((*self.path, entries[0].position), entries[0])
        return self


def locate(root: Node, path: FieldPath) -> Spot:
    """Where a model's path was written. What is absent gets the line of the block that lacks it."""
    spot = Spot((), root)
    for step in path:
        spot = spot.child(step) or spot.absent_child(step)
    return spot

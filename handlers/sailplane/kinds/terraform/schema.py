"""A Terraform resource type's schema, and the values that fit it. Values leave out the attributes that are null."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cache, cached_property
from typing import Any, Literal

from sailplane.manifests.values import FieldPath, Values, leaves


class Unknown(Enum):
    """Known only after apply."""

    VALUE = "(known after apply)"


UNKNOWN = Unknown.VALUE


@dataclass(frozen=True, eq=False)
class Type:
    name: Literal["string", "number", "bool", "list", "set", "map", "object"]
    element: "Type | None" = None
    attributes: Mapping[str, "Attribute"] = field(default_factory=dict)

    @property
    def is_sequence(self) -> bool:
        return self.name in ("list", "set")

    @cached_property
    def has_secrets(self) -> bool:
        inner = any(attribute.sensitive or attribute.type.has_secrets for attribute in self.attributes.values())
        return inner or bool(self.element and self.element.has_secrets)


@dataclass(frozen=True)
class Attribute:
    """An attribute, or a nested block."""

    type: Type
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    block: bool = False
    single: bool = False
    """A block that occurs at most once, though Terraform has it in a list."""

    @property
    def configurable(self) -> bool:
        return self.required or self.optional


@dataclass(frozen=True)
class ResourceSchema:
    name: str
    version: int
    type: Type


def parse_schema(stored: Values) -> ResourceSchema:
    """In the catalog a type is a primitive's name, `[collection, type]`, or the index of an object in `objects`."""

    def parse(node: Any) -> Type:
        if isinstance(node, int):
            return parse_object(node)
        return Type(node[0], parse(node[1])) if isinstance(node, list) else Type(node)

    @cache
    def parse_object(index: int) -> Type:
        attributes = {
            name: Attribute(parse(node), **dict.fromkeys(flags, True))
            for name, (node, *flags) in stored["objects"][index].items()
        }
        return Type("object", attributes=attributes)

    return ResourceSchema(stored["name"], stored["version"], parse(stored["type"]))


def filtered(type_: Type, value: Any, keep: Callable[[Attribute], bool]) -> Any:
    """The value with only those attributes, at any depth."""
    if value is None or value is UNKNOWN:
        return value
    if type_.name == "object":
        attributes = ((name, type_.attributes.get(name)) for name in value)
        return {name: filtered(each.type, value[name], keep) for name, each in attributes if each and keep(each)}
    if type_.element is None:
        return value
    if type_.name == "map":
        return {key: filtered(type_.element, entry, keep) for key, entry in value.items()}
    return [filtered(type_.element, entry, keep) for entry in value]


def without_secrets(type_: Type, value: Any) -> Any:
    return filtered(type_, value, lambda attribute: not attribute.sensitive) if type_.has_secrets else value


def known(value: Any) -> Any:
    """The value without its unknown parts."""
    if isinstance(value, dict):
        return {name: known(entry) for name, entry in value.items() if entry is not UNKNOWN}
    return [known(entry) for entry in value if entry is not UNKNOWN] if isinstance(value, list) else value


def secrets_in(type_: Type, value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Any]]:
    """Each scalar inside a sensitive attribute that is neither empty nor unknown."""
    if not (type_.has_secrets and isinstance(value, dict | list)):
        return
    for step, entry in value.items() if isinstance(value, dict) else enumerate(value):
        attribute = type_.attributes.get(str(step))
        if attribute and attribute.sensitive:
            yield from (leaf for leaf in leaves(entry, (*path, step)) if leaf[1] not in ("", UNKNOWN))
        elif inner := attribute.type if attribute else type_.element:
            yield from secrets_in(inner, entry, (*path, step))


def same(type_: Type, one: Any, other: Any) -> bool:
    """Sets ignore order. Null equals a primitive's zero value or an empty collection, as providers mix those up.

    An unknown value equals any: it only follows from another attribute's change.
    """
    if one is UNKNOWN or other is UNKNOWN or (type_.name != "object" and not (one or other)):
        return True
    if one is None or other is None:
        return one is other
    if type_.name == "object":
        return all(same(each.type, one.get(name), other.get(name)) for name, each in type_.attributes.items())
    if (element := type_.element) is None:
        return bool(one == other)
    if len(one) != len(other):
        return False
    if type_.name == "map":
        return all(key in other and same(element, entry, other[key]) for key, entry in one.items())
    if type_.name == "list":
        return all(same(element, *pair) for pair in zip(one, other, strict=True))
    pairs = ((one, other), (other, one))
    return all(any(same(element, entry, match) for match in theirs) for ours, theirs in pairs for entry in ours)

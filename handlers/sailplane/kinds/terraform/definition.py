"""One kind's entry in the generated catalog: its manifest's fields, and the resource type behind them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Literal

from sailplane.kinds.terraform.schema import ResourceSchema, Type, parse_schema
from sailplane.manifests.values import Values

_SECRET_TYPES = ("key", "secret")


@dataclass(frozen=True, eq=False)
class Field:
    attribute: str
    """Its name in Terraform. Empty if the provider has no such attribute."""
    type: Literal["string", "number", "bool", "object", "key", "secret"]
    """The last two refer to one key of a Secret, and to all of its keys."""
    collections: tuple[str, ...] = ()
    """What the type is wrapped in, outermost first: `list` or `map`."""
    fields: Mapping[str, "Field"] = field(default_factory=dict)
    required: bool = False
    refers: tuple[str, str, str] | None = None
    """The target as `Kind.service`, the export taken from it, and the stem of the Ref and Selector fields."""

    @property
    def is_secret(self) -> bool:
        return self.type in _SECRET_TYPES


Fields = Mapping[str, Field]
"""By their names in the manifest."""


class Definition:
    def __init__(self, name: str, service: str, stored: Values) -> None:
        self.name, self.service, self._stored = name, service, stored
        self.resource_type: str = stored["resource_type"]
        self.is_served: bool = stored["schema"] is not None
        """False for a resource type that only upjet's fork of the provider has."""
        self.identifier: Values | None = stored["identifier"]
        """The arguments of its `Identifier`, unless upjet has a function of its own for that."""
        self.identity: dict[str, bool] = stored["identity"]
        """The attributes by which the provider can import it, and whether each is required."""
        self.exports: list[str] = stored["exports"]
        """What references take from it: attributes, or templates over them."""
        self.slow: bool = stored["slow"]
        self._blocks: dict[int, Fields] = {}
        self.parameters = self._block(stored["parameters"])

    @cached_property
    def schema(self) -> ResourceSchema:
        """The provider's, and what only the manifest's fields tell: more secrets, and which blocks are single."""

        @cache
        def completed(type_: Type, block: int) -> Type:
            if type_.element:
                return replace(type_, element=completed(type_.element, block))
            attributes = dict(type_.attributes)
            for item in self._stored["blocks"][block].values():
                name = item["attribute"]
                if name in attributes and item["type"] in _SECRET_TYPES:
                    attributes[name] = replace(attributes[name], sensitive=True)
                elif name in attributes and "block" in item:
                    inner = completed(attributes[name].type, item["block"])
                    attributes[name] = replace(attributes[name], type=inner, single=not item.get("collections"))
            return replace(type_, attributes=attributes)

        schema = parse_schema(self._stored["schema"] or {"name": "", "version": 0, "type": 0, "objects": [{}]})
        return replace(schema, type=completed(schema.type, self._stored["parameters"]))

    @cached_property
    def status(self) -> Fields:
        return self._block(self._stored["status"])

    def older_fields(self, version: str) -> Fields:
        """The fields that this version has in addition, or with another type."""
        return self._block(self._stored["older"][version]) if version in self._stored["older"] else {}

    def _block(self, index: int) -> Fields:
        if index not in self._blocks:
            self._blocks[index] = {name: self._field(item) for name, item in self._stored["blocks"][index].items()}
        return self._blocks[index]

    def _field(self, item: Values) -> Field:
        return Field(
            item["attribute"],
            item["type"],
            tuple(item.get("collections", ())),
            self._block(item["block"]) if "block" in item else {},
            item.get("required", False),
            item.get("refers") and tuple(item["refers"]),
        )

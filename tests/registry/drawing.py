"""Random values for a model's fields, from their types, bounds, examples, `Refers` and hints."""

from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from sailplane.manifests.blocks import Shape
from sailplane.manifests.markers import Refers
from tests.registry.fields import dotted, inner_block, is_required, is_telling, own_fields
from tests.registry.hints import hint_for

_LIMITS = ("ge", "gt", "le", "lt", "multiple_of", "max_length", "examples")
_SPAN = 500


class Drawing:
    """A hint is called with it."""

    def __init__(self, kind, world, random):
        self.kind, self.world, self.random = kind, world, random
        self.index = 0
        """Of the innermost list entry."""

    def number(self):
        """Large enough to be told from whatever else a request holds."""
        return self.random.randrange(100_000, 1_000_000)

    def hex_id(self, prefix, digits=17):
        return f"{prefix}-{self.random.getrandbits(4 * digits):0{digits}x}"

    def block(self, block, path, *, sparse=False):
        """With every field, or if `sparse` only those that the model requires."""
        fields = [field for field in own_fields(block).values() if not sparse or is_required(block, field)]
        return {field.name: self.field(block, field, (*path, field.name), sparse=sparse) for field in fields}

    def field(self, block, field, path, *, sparse=False):
        info = block.model_fields[field.attribute]
        annotation, limits = _bare(info.annotation, info)
        if field.shape is Shape.MAP:
            return {f"key{self.number()}": f"value{self.number()}" for _ in range(2)}
        if field.shape is not Shape.LIST:
            value = self._one(field, path, annotation, limits, sparse)
            return value if is_telling(field, value) else self._one(field, path, annotation, limits, sparse)
        entries = []
        for index in range(min(1 if sparse else self.random.choice((1, 2, 2, 2)), limits.get("max_length", 2))):
            entry = self._one(field, (*path, index), *_bare(get_args(annotation)[0]), sparse)
            entries += [] if entry in entries else [entry]
        return entries

    def _one(self, field, path, annotation, limits, sparse):
        if inner := inner_block(field):
            return self.block(inner, path, sparse=sparse)
        self.index = next((step for step in reversed(path) if isinstance(step, int)), 0)
        if hint := hint_for(self.kind, dotted(path)):
            value = hint(self) if callable(hint) else hint
            return self.random.choice(value) if isinstance(value, list | range) else value
        if refers := field.marker(Refers):
            return self.random.choice(self.world.named_by(refers))
        if get_origin(annotation) is Literal:
            return self.random.choice([choice for choice in get_args(annotation) if choice != ""])
        if annotation is bool:
            return self.random.random() < 0.5
        if annotation in (int, float):
            return self._within(limits) + (0.5 if annotation is float else 0)
        assert annotation is str, f"{self.kind.name} needs a hint for {dotted(path)}"
        return self.random.choice(limits.get("examples") or [f"{field.name.lower()[:12]}{self.number()}"])

    def _within(self, limits):
        step = limits.get("multiple_of", 1)
        least = max(limits.get("ge", limits.get("gt", 0) + 1), step)
        most = min(limits.get("le", limits.get("lt", 2**31) - 1), least + _SPAN)
        return self.random.randrange(least, most + 1, step)


def _bare(annotation, *metadata):
    """The type without `| None` and `Annotated`, and the limits that the latter carried."""
    while get_origin(annotation) in (Annotated, Union, UnionType):
        metadata += getattr(annotation, "__metadata__", ())
        annotation = next(option for option in get_args(annotation) if option is not NoneType)
    parts = [part for item in metadata for part in (item, *(item.metadata if isinstance(item, FieldInfo) else ()))]
    found = ((name, getattr(part, name, None)) for part in parts for name in _LIMITS)
    return annotation, {name: limit for name, limit in found if limit is not None}

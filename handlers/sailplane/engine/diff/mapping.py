"""Translates values between a manifest's shape and the cloud's, by the markers on the model."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from sailplane.engine.api.driver import Casing
from sailplane.engine.api.times import timestamp
from sailplane.manifests.blocks import Block, BlockField, Shape, excluded_by, fields_of, fields_with
from sailplane.manifests.markers import Cloud, Coded, DriverOption, Ignores, Unordered
from sailplane.manifests.merging import deep_merge
from sailplane.manifests.references import is_link
from sailplane.manifests.values import Values


@cache
def cloud_fields(block: type[Block]) -> Sequence[BlockField]:
    return [
        f for f in fields_of(block) if not is_link(f) and f.marker(DriverOption) is None and f.marker(Ignores) is None
    ]


def declared_values(block: type[Block], values: Values) -> Values:
    """Only what is meant for the cloud: no Refs, Selectors, driver options, or fields that a switch ignores."""
    left = left_alone(block, values)
    return {
        field.name: _once_each(field, _each_block(field, values[field.name], declared_values))
        for field in cloud_fields(block)
        if values.get(field.name) is not None and field.name not in left and not is_displaced(block, field.name, values)
    }


def is_displaced(block: type[Block], name: str, values: Values) -> bool:
    """Whether a field is empty or absent while a mutually exclusive one is set."""
    return not values.get(name) and any(values.get(other.name) for other in excluded_by(block, name))


def steering_values(block: type[Block], values: Values) -> Values:
    return {f.name: values[f.name] for f, _ in fields_with(block, DriverOption) if f.name in values}


def left_alone(block: type[Block], values: Values) -> set[str]:
    return {ignores.sibling for f, ignores in fields_with(block, Ignores) if values.get(f.name)}


def to_cloud(block: type[Block], values: Values, casing: Casing) -> Values:
    """A None in the result asks for the field to be absent: see `patched`."""
    result: Values = {}
    for field in cloud_fields(block):
        if field.name not in values:
            continue
        if (value := values[field.name]) is not None:
            value = _each_block(field, value, lambda model, inner: to_cloud(model, inner, casing))
            value = coded.encode(value) if (coded := field.marker(Coded)) else value
        *parents, name = _cloud_path(field, casing)
        holder = result
        for parent in parents:
            holder = holder.setdefault(parent, {})
        # Several manifest fields may fill one block of the cloud's.
        holder[name] = (holder.get(name) or {}) | value if field.shape is Shape.BLOCK and value is not None else value
    return result


def from_cloud(block: type[Block], fields: Values, casing: Casing) -> Values:
    result: Values = {}
    for field in cloud_fields(block):
        value: Any = fields
        for step in _cloud_path(field, casing):
            value = value.get(step) if value else None
        if value is not None and (coded := field.marker(Coded)):
            value = coded.decode(value)
        if isinstance(value, datetime):
            result[field.name] = timestamp(value.timestamp())
        elif value is not None:
            result[field.name] = _each_block(field, value, lambda model, inner: from_cloud(model, inner, casing))
    return result


def patched(document: Values, changed: Values) -> Values:
    """For a cloud that takes whole documents. Blocks merge, lists are replaced, and None removes a field."""

    def without_nones(replaced: list[Any], entries: list[Any], key: str) -> list[Any]:
        return [patched({}, entry) if isinstance(entry, dict) else entry for entry in entries]

    result: Values = deep_merge(document, changed, lists=without_nones, none_deletes=True)
    return result


def _once_each(field: BlockField, value: Any) -> Any:
    """Validation lets entries share a key only if they agree. The cloud takes each key once."""
    rule = field.marker(Unordered)
    if not (rule and rule.key):
        return value
    merged: dict[object, Values] = {}
    for index, entry in enumerate(value):
        key = entry.get(rule.key) or index
        merged[key] = merged.get(key, {}) | entry
    return list(merged.values())


def _cloud_path(field: BlockField, casing: Casing) -> list[str]:
    cloud = field.marker(Cloud)
    return cloud.path.split(".") if cloud else [casing(field.attribute)]


def _each_block(field: BlockField, value: Any, convert: Callable[[type[Block], Values], Values]) -> Any:
    if field.block is None:
        return value
    if field.shape is Shape.LIST:
        return [convert(field.block, entry) for entry in value]
    return convert(field.block, value)

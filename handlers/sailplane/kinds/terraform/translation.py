"""Translates between a manifest's fields and Terraform's attributes."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from sailplane.kinds.terraform.definition import Field, Fields
from sailplane.kinds.terraform.schema import Type
from sailplane.manifests.values import FieldPath, Values, format_path

SecretText = Callable[[Values], str | None]
"""Given a reference to a Secret's key, its value. Given one to a whole Secret, its keys and values as JSON."""


def to_terraform(fields: Fields, type_: Type, values: Values, secret: SecretText) -> Values:
    attributes: Values = {}
    for name, value in values.items():
        if (item := fields.get(name)) and item.attribute and value is not None:
            attribute = _attribute(item, type_.attributes[item.attribute].type, value, secret)
            attributes |= {} if attribute is None else {item.attribute: attribute}
    return attributes


def from_terraform(fields: Fields, attributes: Values) -> Values:
    """It leaves out secrets."""
    values = {name: field_value(item, attributes.get(item.attribute)) for name, item in fields.items()}
    return {name: value for name, value in values.items() if value is not None}


def field_value(item: Field, attribute: Any) -> Any:
    if item.is_secret or attribute is None:
        return None
    if item.type != "object":
        return attribute
    entries = [
        from_terraform(item.fields, entry or {})
        for entry in (attribute if isinstance(attribute, list) else [attribute])
    ]
    return entries if item.collections else next(iter(entries), None)


def manifest_path(fields: Fields, path: FieldPath) -> str:
    """As much of an attribute's path as the manifest has."""
    steps: list[str | int] = ["spec", "forProvider"]
    item = None
    for step in path:
        if item and (isinstance(step, int) or "map" in item.collections):
            steps += [step] if item.collections else []
        elif found := next((pair for pair in fields.items() if pair[1].attribute == step), None):
            steps.append(found[0])
            item, fields = found[1], found[1].fields
        else:
            break
    return format_path(tuple(steps))


def in_manifest_words(fields: Fields, text: str) -> str:
    """Replaces the names of attributes in a provider's message."""
    names = dict(_names(fields, set()))
    return re.sub(r"(?<![\w/:-])[a-z0-9]+(_[a-z0-9]+)+(?![\w/-])", lambda word: names.get(word[0], word[0]), text)


def _names(fields: Fields, seen: set[int]) -> Iterator[tuple[str, str]]:
    if id(fields) not in seen:
        seen.add(id(fields))
        for name, item in fields.items():
            yield from _names(item.fields, seen)
            yield item.attribute, name


def _attribute(item: Field, type_: Type, value: Any, secret: SecretText) -> Any:
    if type_.is_sequence and type_.element:
        entries = value if isinstance(value, list) else [value]  # To Terraform a single block is a list of one.
        return [found for entry in entries if (found := _attribute(item, type_.element, entry, secret)) is not None]
    if item.is_secret:
        text = secret(value)
        return text if text is None or item.type == "key" else json.loads(text)
    if type_.name == "object":
        return to_terraform(item.fields, type_, value[0] if isinstance(value, list) else value, secret)
    if type_.name == "number" and isinstance(value, str):  # A reference's value is always text.
        with suppress(ValueError):
            return int(value)
    return value

"""Reads request bodies against the models in Microsoft's SDKs, which are generated from the API's specification."""

import enum
import functools
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from sailplane.sandbox.azure.call import AzureError, Json, require


@dataclass(frozen=True)
class _Property:
    hint: Any
    required: bool
    read_only: bool


def read(body: Json, model: type, where: str = "") -> Json:
    """A copy without nulls, empty lists and read-only properties, and with enumerations in the model's spelling."""
    properties = _properties(model)
    result = {}
    for name, value in body.items():
        if name not in properties:
            raise _invalid(f"{where}{name}", f"is not a property of {model.__name__}")
        if value is not None and not properties[name].read_only:
            result[name] = _read_value(value, properties[name].hint, f"{where}{name}")
    for name, known in properties.items():
        if known.required and name not in result:
            raise _invalid(f"{where}{name}", "is required")
    return {name: value for name, value in result.items() if value != [] or properties[name].required}


def _read_value(value: Any, hint: Any, where: str) -> Any:
    if hint is Any:
        return value
    if get_origin(hint) is list:
        _expect(value, list, where)
        return [_read_value(item, get_args(hint)[0], f"{where}[{i}]") for i, item in enumerate(value)]
    if get_origin(hint) is dict:
        _expect(value, dict, where)
        return {key: _read_value(item, get_args(hint)[1], f"{where}.{key}") for key, item in value.items()}
    if issubclass(hint, enum.Enum):
        _expect(value, str, where)
        choices = {_folded(member.value): member.value for member in hint}
        if _folded(value) not in choices:
            raise _invalid(where, f"must be one of {', '.join(choices.values())}")
        return choices[_folded(value)]
    if hasattr(hint, "as_dict"):
        _expect(value, dict, where)
        return read(value, hint, f"{where}.")
    if hint is float and type(value) is int:
        return float(value)
    _expect(value, hint if hint in (bool, int, float) else str, where)  # Dates and bytes travel as text.
    return value


@functools.cache
def _properties(model: Any) -> dict[str, _Property]:
    model()  # A model learns its fields when it is first made.
    hints = get_type_hints(model, localns={"_models": sys.modules[model.__module__.rpartition(".")[0]]})
    properties = {}
    for attribute, field in model._attr_to_rest_field.items():
        hint = hints[attribute]
        options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
        read_only = field._visibility == ["read"]
        # An enumeration is declared as a union of `str` and itself, in that order.
        narrowest = [option for option in options if option is not NoneType][-1]
        properties[field._rest_name] = _Property(narrowest, NoneType not in options and not read_only, read_only)
    return properties


def _folded(text: str) -> str:
    return text.replace(" ", "").lower()


def _expect(value: Any, kind: type, where: str) -> None:
    if type(value) is not kind:
        names = {bool: "true or false", int: "an integer", float: "a number", str: "a string", list: "an array"}
        raise _invalid(where, f"must be {names.get(kind, 'an object')}")


def _invalid(where: str, problem: str) -> AzureError:
    return AzureError("InvalidRequestContent", f"The request's content is invalid: '{where}' {problem}.")


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7396: objects merge, null removes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    target = target if isinstance(target, dict) else {}
    merged = target | {name: merge_patch(target.get(name), value) for name, value in patch.items()}
    return {name: value for name, value in merged.items() if value is not None}


def dig(body: Json, dotted: str, default: Any = None) -> Any:
    value: Any = body
    for name in dotted.split("."):
        value = (value or {}).get(name)
    return default if value is None else value


def nulls(names: str) -> Json:
    return dict.fromkeys(names.split())


def keyed(items: Iterable[Json], key: str, what: str) -> list[Json]:
    """The items of a list in which each has its own `key`, ordered by it, since Azure promises no order."""
    by_key: dict[str, Json] = {}
    for item in items:
        require(item.get(key), "InvalidParameterValue", f"Each {what} needs a {key}.")
        require(item[key].lower() not in by_key, "DuplicateName", f"More than one {what} has the {key} '{item[key]}'.")
        by_key[item[key].lower()] = item
    return [by_key[name] for name in sorted(by_key)]


def check_range(block: Json, name: str, low: float, high: float) -> None:
    require(low <= block.get(name, low) <= high, "InvalidParameterValue", f"{name} must be from {low} to {high}.")


def check_tags(tags: dict[str, str]) -> None:
    require(len(tags) <= 50, "InvalidTag", "A resource takes at most 50 tags.")
    require(len({name.lower() for name in tags}) == len(tags), "DuplicateTagName", "Tag names differ only in case.")
    for name, value in tags.items():
        reserved = re.search(r"[<>%&\\?/\x00-\x1f]", name)
        is_link = name.startswith("hidden-link:")  # It ends in an id.
        require(
            is_link or not reserved, "InvalidTagNameCharacters", f"The tag name '{name}' has one of < > % & \\ ? /."
        )
        require(0 < len(name) <= 512, "InvalidTagNameLength", "A tag's name takes 1 to 512 characters.")
        require(len(value) <= 256, "InvalidTagValueLength", f"The value of the tag '{name}' exceeds 256 characters.")

"""Terraform's values as they travel: MessagePack, in which an object lists every attribute of its type."""

from typing import Any

import msgpack

from sailplane.kinds.terraform.schema import UNKNOWN, Type


def encode(type_: Type, value: Any) -> bytes:
    return bytes(msgpack.packb(_complete(type_, value)))


def decode(type_: Type | None, data: bytes) -> Any:
    value = msgpack.unpackb(data, ext_hook=lambda *_: UNKNOWN, unicode_errors="replace") if data else None
    return _sparse(type_, value) if type_ else value


def encode_untyped(value: Any) -> bytes:
    return bytes(msgpack.packb(value))


def _complete(type_: Type, value: Any) -> Any:
    if value is None or value is UNKNOWN:
        return value and msgpack.ExtType(0, b"\0")
    if type_.name == "object":
        # Absent blocks are an empty list, and never null.
        return {
            name: _complete(each.type, value.get(name, [] if each.block and each.type.is_sequence else None))
            for name, each in type_.attributes.items()
        }
    if type_.element is None:
        # Terraform's numbers are decimal, so a binary fraction would be another number.
        return repr(value) if isinstance(value, float) else value
    if type_.name == "map":
        return {key: _complete(type_.element, entry) for key, entry in value.items()}
    entries = [_complete(type_.element, entry) for entry in value]
    return [e for index, e in enumerate(entries) if e not in entries[:index]] if type_.name == "set" else entries


def _sparse(type_: Type, value: Any) -> Any:
    if value is None or value is UNKNOWN:
        return value
    if type_.name == "object":
        return {name: _sparse(type_.attributes[name].type, each) for name, each in value.items() if each is not None}
    if type_.element is None:
        if type_.name == "number" and not isinstance(value, int):
            return int(number) if (number := float(value)).is_integer() else number
        return value
    if type_.name == "map":
        return {key: _sparse(type_.element, entry) for key, entry in value.items()}
    return [_sparse(type_.element, entry) for entry in value]

"""A secret's values, text or binary, and the JSON in which they are stored."""

import base64
import json
from collections.abc import Mapping

from sailplane.manifests.values import Values

_BINARY = "sailplane:base64"

Entries = Mapping[str, str | bytes]
"""A secret's values by key. A value is bytes only if it is not UTF-8 text, so each has one spelling."""


def as_json(entries: Entries) -> str:
    """As the store holds them. JSON has no bytes, so those are wrapped in an object that marks them."""
    return json.dumps({key: v if isinstance(v, str) else {_BINARY: encode(v)} for key, v in entries.items()})


def entries_in(stored: Values) -> Entries:
    """The reverse of `as_json`, once parsed. People may have stored any JSON value, and that counts as its text."""
    return {key: _entry(value) for key, value in stored.items()}


def _entry(value: object) -> str | bytes:
    if isinstance(value, dict) and list(value) == [_BINARY]:
        encoded = value[_BINARY]
        if isinstance(encoded, str) and is_base64(encoded):
            return decode(encoded)
    return value if isinstance(value, str) else json.dumps(value)


def encode(value: bytes) -> str:
    return base64.b64encode(value).decode()


def decode(value: str) -> str | bytes:
    decoded = base64.b64decode("".join(value.split()), validate=True)
    try:
        return decoded.decode()
    except UnicodeDecodeError:
        return decoded


def is_base64(value: str) -> bool:
    try:
        decode(value)
    except ValueError:
        return False
    return True

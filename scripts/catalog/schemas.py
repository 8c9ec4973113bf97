"""Asks the provider for its schemas, and writes them as `parse_schema` reads them."""

import json
from pathlib import Path

from sailplane.adapters.terraform.process import Process

_NESTING = {2: "list", 3: "set", 4: "map"}
_FLAGS = ("required", "optional", "computed", "sensitive", "write_only")


class Interned(list):
    """Holds each distinct value once. A web ACL's schema repeats the same blocks thousands of times."""

    def __init__(self) -> None:
        self._indices: dict[str, int] = {}

    def add(self, value: dict) -> int:
        index = self._indices.setdefault(json.dumps(value), len(self))
        if index == len(self):
            self.append(value)
        return index


class Schemas:
    def __init__(self, binary: Path) -> None:
        process = Process(binary, {})
        reply = process.call("GetSchema", 300)
        self.provider = _stored("provider", reply.provider)
        self._resources = {entry.key: entry.value for entry in reply.resources}
        self.identities = {
            entry.key: {attribute.name: attribute.required for attribute in entry.value.attributes}
            for entry in process.call("GetResourceIdentitySchemas", 300).resources
        }

    def of(self, resource_type: str) -> dict | None:
        return _stored(resource_type, self._resources[resource_type]) if resource_type in self._resources else None


def _stored(name: str, schema) -> dict:
    objects = Interned()
    return {"name": name, "version": schema.version, "type": _block(schema.block, objects), "objects": objects}


def _block(block, objects: Interned) -> int:
    members = {
        attribute.name: [_type(json.loads(attribute.type), objects), *(f for f in _FLAGS if getattr(attribute, f))]
        for attribute in block.attributes
    }
    for nested in block.blocks:
        inner = _block(nested.block, objects)
        node = [_NESTING[nested.nesting], inner] if nested.nesting in _NESTING else inner
        members[nested.name] = [node, "block", "required" if nested.min_items else "optional"]
    return objects.add(dict(sorted(members.items())))


def _type(written, objects: Interned):
    match written:
        case "string" | "number" | "bool":
            return written
        case [("list" | "set" | "map") as collection, element]:
            return [collection, _type(element, objects)]
        case ["object", members, *_]:
            return objects.add({name: [_type(each, objects), "optional"] for name, each in sorted(members.items())})
    raise ValueError(f"the type {written} is not supported")

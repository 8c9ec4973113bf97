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
        self.provider = _stored("provider", reply.provider, [])
        self._resources = {entry.key: entry.value for entry in reply.resources}
        self.identities = {
            entry.key: {attribute.name: attribute.required for attribute in entry.value.attributes}
            for entry in process.call("GetResourceIdentitySchemas", 300).resources
        }

    def of(self, resource_type: str, sensitive: list[str]) -> dict | None:
        """The attributes at the `sensitive` paths are marked so, whatever the provider says."""
        schema = self._resources.get(resource_type)
        return schema and _stored(resource_type, schema, sensitive)


def _stored(name: str, schema, sensitive: list[str]) -> dict:
    objects = Interned()
    type_ = _block(schema.block, objects, sensitive)
    return {"name": name, "version": schema.version, "type": type_, "objects": objects}


def _block(block, objects: Interned, sensitive: list[str]) -> int:
    members = {
        attribute.name: [
            _type(json.loads(attribute.type), objects, _below(attribute.name, sensitive)),
            *(f for f in _FLAGS if getattr(attribute, f) or (f == "sensitive" and attribute.name in sensitive)),
        ]
        for attribute in block.attributes
    }
    for nested in block.blocks:
        inner = _block(nested.block, objects, _below(nested.name, sensitive))
        node = [_NESTING[nested.nesting], inner] if nested.nesting in _NESTING else inner
        members[nested.name] = [node, "block", "required" if nested.min_items else "optional"]
    return objects.add(dict(sorted(members.items())))


def _below(name: str, paths: list[str]) -> list[str]:
    return [path.removeprefix(f"{name}.") for path in paths if path.startswith(f"{name}.")]


def _type(written, objects: Interned, sensitive: list[str]):
    match written:
        case "string" | "number" | "bool":
            return written
        case [("list" | "set" | "map") as collection, element]:
            return [collection, _type(element, objects, sensitive)]
        case ["object", members, *_]:
            return objects.add(
                {
                    name: [
                        _type(each, objects, _below(name, sensitive)),
                        "optional",
                        *["sensitive"] * (name in sensitive),
                    ]
                    for name, each in sorted(members.items())
                }
            )
    raise ValueError(f"the type {written} is not supported")

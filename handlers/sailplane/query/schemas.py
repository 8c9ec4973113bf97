"""One JSON Schema for a manifest of any kind."""

from collections.abc import Iterable
from typing import Any

from sailplane.kinds import CATALOG
from sailplane.manifests.catalog import Kind
from sailplane.manifests.identification import kind_of
from sailplane.manifests.parsing import parse
from sailplane.manifests.schema import json_schema


def kinds_in(files: Iterable[bytes]) -> list[Kind]:
    """It goes by each document's header alone, so the files may have errors."""
    trees = (tree for content in files for tree in parse(content).trees)
    kinds = (kind_of(item.root, CATALOG) for tree in trees for item in (tree.items if tree.is_list else [tree]))
    found = {(kind.name, kind.api_version): kind for kind in kinds if kind}
    return [found[header] for header in sorted(found)]


def schema_of_any(kinds: list[Kind], described: list[Kind]) -> dict[str, Any]:
    """It accepts all the `kinds`, and checks the fields of those `described`.

    With `if` and `then`, an editor complains about the one kind that a manifest names, and not about them all.
    """
    schemas, branches, dialect = {}, [], ""
    for kind in described:
        name = f"{kind.name}.{kind.api_version.replace('/', '.')}"
        schemas[name] = _rebased(json_schema(kind), f"#/$defs/{name}")
        dialect = schemas[name].pop("$schema")
        header = {"apiVersion": {"const": kind.api_version}, "kind": {"const": kind.name}}
        branches.append({"if": {"properties": header, "required": [*header]}, "then": {"$ref": f"#/$defs/{name}"}})
    return {
        "$schema": dialect,
        "title": "A Sailplane manifest",
        "type": "object",
        "required": ["apiVersion", "kind"],
        "properties": {
            "apiVersion": {"enum": sorted({kind.api_version for kind in kinds})},
            "kind": {"enum": sorted({kind.name for kind in kinds})},
        },
        "allOf": branches,
        "$defs": schemas,
    }


def _rebased(node: Any, root: str) -> Any:
    """Rewrites the `$ref`s of a schema that is now nested at `root`."""
    if isinstance(node, list):
        return [_rebased(entry, root) for entry in node]
    if isinstance(node, dict):
        return {key: _rebased(value, root) for key, value in node.items()}
    return root + node[1:] if isinstance(node, str) and node.startswith("#/$defs/") else node

"""`sailplane schema`."""

from typing import Annotated, Any

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import heading, show_data
from sailplane.kinds import CATALOG
from sailplane.manifests.catalog import Kind
from sailplane.manifests.schema import json_schema
from sailplane.manifests.suggestions import either
from sailplane.query.errors import Failure
from sailplane.query.naming import KindName


def command(
    kind: Annotated[str | None, typer.Argument(metavar="KIND", autocompletion=options.complete_kind)] = None,
    api_version: Annotated[
        str | None, typer.Option(metavar="GROUP/VERSION", help="The spelling, if not the preferred one.")
    ] = None,
    list_kinds: Annotated[bool, typer.Option("--list", help="List the kinds and their API versions instead.")] = False,
) -> None:
    """It describes a whole manifest. Without KIND, it is one schema for a manifest of any kind, for editors."""
    spellings = KindName(kind).lookup() if kind else CATALOG.all()
    if api_version:
        versions = sorted({spelling.api_version for spelling in spellings})
        spellings = [spelling for spelling in spellings if spelling.api_version == api_version]
        if not spellings:
            raise Failure(f"{kind or 'Sailplane'} has no API version {api_version}; use {either(versions)}")
    if list_kinds:
        rows = [[s.name, s.api_version, str(s.model.namespaced).lower()] for s in spellings]
        terminal.show_table(heading("KIND", "APIVERSION", "NAMESPACED"), rows)
    elif not kind:
        show_data(_schema_of_any(spellings), "json")
    elif len(keys := {spelling.key for spelling in spellings}) > 1:
        raise KindName(kind).ambiguity(keys)
    else:
        show_data(json_schema(spellings[0]), "json")


def _schema_of_any(spellings: list[Kind]) -> dict[str, Any]:
    """With `if` and `then`, an editor complains about the one kind that a manifest names, and not about them all."""
    schemas, branches, dialect = {}, [], ""
    for spelling in spellings:
        name = f"{spelling.name}.{spelling.api_version.replace('/', '.')}"
        schemas[name] = _moved(json_schema(spelling), f"#/$defs/{name}")
        dialect = schemas[name].pop("$schema")
        header = {"apiVersion": {"const": spelling.api_version}, "kind": {"const": spelling.name}}
        branches.append({"if": {"properties": header, "required": [*header]}, "then": {"$ref": f"#/$defs/{name}"}})
    return {
        "$schema": dialect,
        "title": "A Sailplane manifest",
        "type": "object",
        "required": ["apiVersion", "kind"],
        "properties": {
            "apiVersion": {"enum": sorted({spelling.api_version for spelling in spellings})},
            "kind": {"enum": sorted({spelling.name for spelling in spellings})},
        },
        "allOf": branches,
        "$defs": schemas,
    }


def _moved(node: Any, root: str) -> Any:
    """A schema whose references lead to its new place."""
    if isinstance(node, list):
        return [_moved(entry, root) for entry in node]
    if isinstance(node, dict):
        return {key: _moved(value, root) for key, value in node.items()}
    return root + node[1:] if isinstance(node, str) and node.startswith("#/$defs/") else node

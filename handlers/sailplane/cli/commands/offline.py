"""`validate` and `schema`, which need no stack and must start quickly."""

from typing import Annotated, Literal

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import heading, show_data
from sailplane.kinds import CATALOG, NATIVE
from sailplane.manifests.schema import json_schema
from sailplane.manifests.suggestions import either
from sailplane.operations import inputs
from sailplane.query.errors import Failure
from sailplane.query.naming import KindName
from sailplane.query.schemas import schema_of_any
from sailplane.query.text import counted


def validate(
    filenames: options.Files,
    output: Annotated[
        Literal["json", "yaml"] | None, typer.Option("--output", "-o", help="Print the accepted objects as a list.")
    ] = None,
) -> None:
    """The files are also checked against each other. Each error has its file, line, field and cause."""
    files = inputs.read_inputs(filenames, terminal.remark)
    documents = inputs.validated(files, terminal.remark)
    if output:
        show_data([document.body for document in documents], output)
    else:
        terminal.show(f"Valid: {counted(len(documents), 'resource')} in {counted(len(files), 'file')}.")


def schema(
    kind: Annotated[str | None, typer.Argument(metavar="KIND", autocompletion=options.complete_kind)] = None,
    api_version: Annotated[
        str | None, typer.Option(metavar="GROUP/VERSION", help="The API version, if not the preferred one.")
    ] = None,
    list_kinds: Annotated[bool, typer.Option("--list", help="List the kinds and their API versions instead.")] = False,
) -> None:
    """It describes a whole manifest. Without KIND, it is one schema for a manifest of any kind, for editors."""
    kinds = KindName(kind).lookup() if kind else (CATALOG if list_kinds else NATIVE).all()
    if api_version:
        versions = sorted({k.api_version for k in kinds})
        kinds = [k for k in kinds if k.api_version == api_version]
        if not kinds:
            raise Failure(f"{kind or 'Sailplane'} has no API version {api_version}; use {either(versions)}")
    if list_kinds:
        rows = [[s.name, s.api_version, str(s.namespaced).lower()] for s in kinds]
        terminal.show_table(heading("KIND", "APIVERSION", "NAMESPACED"), rows)
    elif not kind:
        show_data(schema_of_any(kinds), "json")
    elif len(keys := {k.key for k in kinds}) > 1:
        raise KindName(kind).ambiguity(keys)
    else:
        show_data(json_schema(kinds[0]), "json")

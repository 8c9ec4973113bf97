"""`validate` and `schema`, which need no stack and must start quickly."""

from typing import Annotated, Literal

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import heading, show_data
from sailplane.kinds import CATALOG, NATIVE
from sailplane.manifests.catalog import Kind
from sailplane.manifests.schema import json_schema
from sailplane.manifests.suggestions import did_you_mean, either
from sailplane.operations import inputs
from sailplane.query.errors import Failure
from sailplane.query.naming import KindName
from sailplane.query.schemas import kinds_in, schema_of_any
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
    filenames: options.OptionalFiles = None,
) -> None:
    """It describes a whole manifest. Without KIND, it is one schema for a manifest of any kind, for editors.

    That one checks the fields of the native kinds alone. With -f, it checks those of the kinds that the files use.
    """
    if kind and filenames:
        raise Failure("give either KIND or -f")
    kinds = _of_version(KindName(kind).lookup() if kind else CATALOG.all(), api_version, kind)
    used = _used_in(filenames, kinds) if filenames else None
    if list_kinds:
        rows = [[s.name, s.api_version, str(s.namespaced).lower()] for s in used or kinds]
        terminal.show_table(heading("KIND", "APIVERSION", "NAMESPACED"), rows)
    elif kind:
        show_data(json_schema(KindName(kind).one_of(kinds)), "json")
    else:
        show_data(schema_of_any(kinds, used or (kinds if api_version else NATIVE.all())), "json")


def _of_version(kinds: list[Kind], api_version: str | None, name: str | None) -> list[Kind]:
    if matching := [kind for kind in kinds if kind.api_version == api_version or not api_version]:
        return matching
    if not name:
        hint = did_you_mean(api_version or "", {kind.api_version for kind in kinds})
        raise Failure(f"Sailplane has no API version {api_version}{hint or '; `sailplane schema --list` shows them'}")
    meant = KindName(name).preferred(kind.key for kind in kinds)
    versions = sorted({kind.api_version for kind in kinds if kind.key in meant})
    raise Failure(f"{name} has no API version {api_version}; use {either(versions)}")


def _used_in(filenames: list[str], kinds: list[Kind]) -> list[Kind]:
    versions = {kind.api_version for kind in kinds}
    files = inputs.read_inputs(filenames, terminal.remark)
    if used := [kind for kind in kinds_in(file.content for file in files) if kind.api_version in versions]:
        return used
    raise Failure("the files use none of the kinds")

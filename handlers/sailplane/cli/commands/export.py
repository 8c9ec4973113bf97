"""`sailplane export`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

import typer
from pydantic import ValidationError

from sailplane.cli import options, terminal
from sailplane.engine.store.pauses import Pause
from sailplane.engine.store.records import Record
from sailplane.kinds import CATALOG
from sailplane.manifests.keys import SECRET, ResourceKey
from sailplane.manifests.manifest import Manifest
from sailplane.operations.migration import folders
from sailplane.operations.migration.exporting import for_cluster, is_retired
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure
from sailplane.query.naming import full_name
from sailplane.query.selection import Scope, Selection
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import is_managed
from sailplane.query.text import counted


def command(
    resources: options.Resources = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.Labels = "",
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="DIR", help="Write files into this new or empty folder.")
    ] = None,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """With no argument, it exports the whole estate. It changes nothing, and reads no secret."""
    folder = None if output is None else folders.new_folder(output)
    selection = Selection.parse(resources, Scope.of(namespace, all_namespaces or not (resources or namespace)), labels)
    with connected(stack) as target:
        snapshot = Snapshot(target.table)
        found = selection.find_all(snapshot)
        records = sorted(_exportable(found.records), key=lambda record: (is_managed(record), record.key))
        manifests = {record.key: _manifest(record) for record in records}
        texts = {record.key: _text(record, manifests[record.key]) for record in records}
        for notice in _about_needs(snapshot, target.settings.stack, found.records, manifests):
            terminal.remark(notice)
        if texts and not snapshot.stack_pause:
            terminal.remark("the stack still manages these; run `sailplane pause` before the cluster takes over")

    if found.elsewhere and namespace is None:
        terminal.note(found.hint)
    if not texts:
        raise Failure("there are no resources to export")
    if folder:
        files = folders.write_folder(folder, texts)
        terminal.show(f"Wrote {counted(len(texts), 'resource')} to {counted(len(files), 'file')} in {folder}.")
    else:
        terminal.show("---\n".join(texts.values()))


def _exportable(records: Sequence[Record]) -> Iterator[Record]:
    for record in records:
        if record.withdrawn:
            terminal.remark(f"{record.key.label}: left out, as it is no longer declared")
        elif is_retired(record.key):
            terminal.remark(f"{record.key.label}: left out, as today's providers lack {record.key.kind_key}")
        elif record.key.kind_key != SECRET:
            yield record


def _manifest(record: Record) -> Manifest:
    try:
        return record.manifest_in(CATALOG)
    except ValidationError:
        raise Failure(f"this version of Sailplane cannot read {record.key.label}; use the stack's own") from None


def _text(record: Record, manifest: Manifest) -> str:
    body, notices = for_cluster(record, manifest)
    if (pause := Pause.on(record.item)) and pause.mode != "forget":
        notices.append(f"{pause}, which the cluster will not know")
    for notice in notices:
        terminal.remark(f"{record.key.label}: {notice}")
    return folders.manifest_text(body)


def _about_needs(
    snapshot: Snapshot, stack: str, selected: Sequence[Record], manifests: Mapping[ResourceKey, Manifest]
) -> Iterator[str]:
    needs = {key for manifest in manifests.values() for key in manifest.needs()}
    needs |= {record.key for record in selected if record.key.kind_key == SECRET and not record.withdrawn}
    # The cluster writes connection details itself.
    written = {name for record in selected if record.key in manifests for name in record.state.holding.published}
    for key in sorted(needs - manifests.keys()):
        if key.kind_key != SECRET and not is_retired(key):
            whence = "export it too" if snapshot.get(key) else "write one, as the stack has none"
            yield f"the cluster needs {full_name(key)}; {whence}"
        elif key.kind_key == SECRET and str(key) not in written:
            yield f"copy {key.label} to the cluster from Secrets Manager: sailplane/{stack}/{key.namespace}/{key.name}"

"""What `get` can list: resources, or the files that declare them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from sailplane.cli.terminal import Line, coloured, heading
from sailplane.cli.views.tables import ResourceTable
from sailplane.cli.views.watching import Row
from sailplane.engine.api.times import timestamp
from sailplane.engine.store.files import Source
from sailplane.manifests.documents import is_manifest_file
from sailplane.manifests.values import Values
from sailplane.operations.stack import Stack
from sailplane.query.errors import Failure
from sailplane.query.holds import Holds
from sailplane.query.naming import full_name
from sailplane.query.objects import as_object
from sailplane.query.selection import Selection, not_found
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import phase_of
from sailplane.query.text import age


@dataclass(frozen=True)
class Entry:
    name: str
    object: Values
    row: Row
    overflow: Sequence[Line] = ()
    """More rows, for a table that is printed once."""


@dataclass(frozen=True)
class Page:
    entries: Mapping[Hashable, Entry]
    absence: Failure | None
    """About whatever was named and does not exist."""
    hints: Sequence[str]


class Listing(Protocol):
    @property
    def heading(self) -> Line: ...

    @property
    def is_single(self) -> bool: ...

    def read(self, stack: Stack) -> Page: ...


class ResourceListing:
    def __init__(self, selection: Selection, *, wide: bool, hints: bool) -> None:
        self._selection, self._hints = selection, hints
        self._table = ResourceTable(wide=wide, namespaces=selection.scope.namespace is None)
        self.heading, self.is_single = self._table.heading, selection.is_single

    def read(self, stack: Stack) -> Page:
        snapshot = Snapshot(stack.table)
        found = self._selection.find(snapshot)
        holds = Holds(snapshot, stack.settings)
        rows = self._table.rows(found.records, holds)
        entries: dict[Hashable, Entry] = {}
        for record in found.records:
            cells, summary = rows[record.key], snapshot.summary(record)
            statuses = [condition.status for condition in record.state.conditions.values()]
            state = (summary, record.state.external, statuses, list(holds.on(record)))
            row = Row(cells, state, self._table.deleted_row(cells), summary.status == "Ready")
            shown = as_object(record, stack.settings)
            shown["status"] |= holds.as_status(record)
            entries[record.key] = Entry(full_name(record.key), shown, row)
        hints = [found.hint] if found.elsewhere and self._hints else []
        if not (entries or hints or found.missing):
            hints.append("No resources found.")
        if snapshot.stack_pause:
            hints.append(f"note: {snapshot.stack_pause}; `sailplane resume` releases it")
        return Page(entries, not_found(snapshot, found.missing) if found.missing else None, hints)


class SourceListing:
    heading = heading("FILE", "STATUS", "RESOURCES", "VERSION", "READ", "MESSAGE")

    def __init__(self, files: Sequence[str]) -> None:
        self._files = files
        self.is_single = len(files) == 1

    def read(self, stack: Stack) -> Page:
        listed = {file: version for file, version in stack.bucket.versions().items() if is_manifest_file(file)}
        sources = {source.file: source for source in Source.all(stack.table)}
        known = listed.keys() | sources.keys()
        files = [file for file in self._files if file in known] if self._files else sorted(known)
        missing = [file for file in self._files if file not in known]
        entries: dict[Hashable, Entry] = {f: _source_entry(f, sources.get(f), listed.get(f)) for f in files}
        return Page(
            entries,
            Failure(f"the bucket has no file {missing[0]}") if missing else None,
            [] if files or missing else ["No files found."],
        )


def _source_entry(file: str, source: Source | None, version: str | None) -> Entry:
    phase = "Removing" if version is None else phase_of(source, version)
    errors = source.errors if source and phase == "Rejected" else []
    read_at, resources = (source.read_at, source.resources) if source else (None, 0)
    status = {
        "phase": phase,
        "version": version,
        "readAt": timestamp(read_at) if read_at else None,
        "resources": resources,
        "errors": errors,
    }
    body = {"apiVersion": "sailplane/v1", "kind": "Source", "metadata": {"name": file}, "status": status}
    cells: Line = [file, coloured(phase), str(resources), (version or "-")[:8], age(read_at) if read_at else "-"]
    row = Row([*cells, *errors[:1]], status, [file, coloured("Deleted")], phase == "Read")
    return Entry(f"source/{file}", body, row, [[*[""] * len(cells), error] for error in errors[1:]])

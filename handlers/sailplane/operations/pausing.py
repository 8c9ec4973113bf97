"""What `pause`, `resume` and `forget` share: whom they mean, and setting a pause so that it is known to hold."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sailplane.engine.api.times import timestamp
from sailplane.engine.store.pauses import Mode, Pause, pausing
from sailplane.engine.store.records import Record, record_key
from sailplane.engine.store.table import Stale, Table
from sailplane.query.errors import Failure
from sailplane.query.polling import Deadline, polls
from sailplane.query.selection import Scope, Selection
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import StatusSummary


def to_change(
    resources: Sequence[str] | None, namespace: str | None, all_namespaces: bool, labels: str | None
) -> Selection:
    """Narrower than a reader's: -n leaves out what is cluster-scoped, and an unset variable is an error."""
    if "" in (namespace, labels and labels.strip()):
        raise Failure("an argument is empty")
    scope = replace(Scope.of(namespace, all_namespaces), also_cluster_scoped=namespace is None)
    return Selection.parse(resources, scope, labels or "")


def chosen(
    resources: Sequence[str] | None, namespace: str | None, all_namespaces: bool, labels: str | None
) -> Selection | None:
    """None for the whole stack, which neither an unset variable nor a forgotten name must ever come to mean."""
    if not resources and namespace is None and not all_namespaces and labels is None:
        return None
    selection = to_change(resources, namespace, all_namespaces, labels)
    if not (selection.is_named or selection.labels):
        raise Failure("name the resources with KIND NAME, KIND/NAME or -l; for the whole stack, give no argument")
    return selection


def records_of(selection: Selection, snapshot: Snapshot) -> list[Record]:
    """Raises unless it finds all that is named, so that a misspelt name changes nothing."""
    found = selection.find_all(snapshot)
    if not found.records:
        raise Failure("no resource matches", [found.hint] if found.elsewhere else [])
    return found.records


def mode_of(record: Record) -> Mode | None:
    pause = Pause.on(record.item)
    return pause.mode if pause else None


def set_pause(table: Table, record: Record, mode: Mode | None) -> Record:
    """Returns the record as the write left it. It never overrules a pause that was set since the record was read."""
    if mode == mode_of(record):
        return record
    write = pausing(record_key(record.key), Pause(mode, time.time()) if mode else None)
    try:
        return Record(table.update(replace(write, expect={**write.expect, "brake": mode_of(record)})))
    except Stale:
        # The SDK repeats a write whose reply was lost.
        if (current := Record.read(table, record.key)) and mode_of(current) == mode:
            return current
        raise Failure(f"{record.key.label} changed just now, and was left as it is; run the command again") from None


def await_reconciles(table: Table, records: Iterable[Record], deadline: Deadline) -> None:
    """A reconcile checks for a pause before each write, but may be between the two. Read the records after pausing."""
    if running := still_running(table, records, deadline):
        details = (f"{record.key.label}: until {timestamp(record.schedule.lease_until)}" for record in running)
        raise Failure("the pause is set, but a reconcile that began before it may still write", details)


def still_running(table: Table, records: Iterable[Record], deadline: Deadline) -> list[Record]:
    """Waits for the reconciles that were running as the records were read, and returns those that outlast the wait."""
    running = [record for record in records if record.schedule.is_leased(time.time())]
    for _ in polls(deadline):
        running = [record for record in running if _is_still_running(table, record)]
        if not running:
            break
        summary = StatusSummary("Finishing", "its reconcile began before this command")
        deadline.report("Waiting for reconciles to end", {record.key.label: summary for record in running})
    return running


def _is_still_running(table: Table, earlier: Record) -> bool:
    record = Record.read(table, earlier.key)
    if record is None or record.schedule.lease_token != earlier.schedule.lease_token:
        return False
    return record.schedule.is_leased(time.time())

"""`sailplane drift`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from sailplane.cli import options, terminal
from sailplane.cli.terminal import Line, Span, coloured
from sailplane.cli.views.events import drift_text
from sailplane.cli.views.progress import with_progress
from sailplane.engine.store import files, sweeps
from sailplane.engine.store.events import read_events
from sailplane.engine.store.files import Source
from sailplane.engine.store.pauses import Pause
from sailplane.engine.store.records import Record
from sailplane.engine.store.table import ItemKey, Table
from sailplane.engine.store.tasks import Schedule
from sailplane.manifests.values import Values
from sailplane.operations.stack import Stack, connected
from sailplane.query.holds import manifest_pause
from sailplane.query.naming import labels_of
from sailplane.query.polling import Deadline, polls
from sailplane.query.snapshot import Snapshot
from sailplane.query.stalls import PROMPT_RETRIES, Fingerprint, fingerprint_of, is_progressing, with_dependents
from sailplane.query.status import StatusSummary, pauses_on
from sailplane.query.text import counted


def command(
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the sweep and its repairs, and report.")] = False,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """It runs the sweep that the schedule would. With --wait, it exits 0 whatever the sweep found."""
    with connected(stack) as target:
        sweep = target.start_sweep()
        if not wait:
            terminal.show("Started a sweep. `sailplane events` shows what it finds.")
            if pause := Pause.of_stack(target.table):
                terminal.remark(_limitation(pause))
            return
        records = _await_sweep(target.table, sweep["startedAt"], sweep["tickets"], with_progress(timeout))
        _report(target, sweep["startedAt"], records)


def _await_sweep(table: Table, started_at: float, tickets: list[Values], deadline: Deadline) -> list[Record]:
    """Returns every record, as the sweep and its repairs left it."""
    reread = {ticket["sk"] for ticket in tickets if ticket["pk"] == files.PARTITION}
    at_rest: Fingerprint | None = None
    for _ in polls(deadline):
        tickets = [ticket for ticket in tickets if not _is_handled(table, ticket)]
        if tickets:
            busy = {ticket["sk"]: StatusSummary("Checking") for ticket in tickets}
            deadline.report("Checking for drift", busy)
            continue
        snapshot = Snapshot(table)
        affected = _affected(snapshot, started_at, reread)
        labels = labels_of(record.key for record in affected)
        busy = {labels[record.key]: StatusSummary.of(record) for record in affected if is_progressing(record)}
        if not busy and (not affected or at_rest == fingerprint_of(affected)):
            return snapshot.all()
        at_rest = None if busy else fingerprint_of(affected)
        deadline.report("Repairing", busy)
    raise deadline.exceeded(busy)


def _is_handled(table: Table, ticket: Values) -> bool:
    item = table.get(ItemKey(ticket["pk"], ticket["sk"])) or {}
    schedule = Schedule.of(item)
    put_off = schedule.due_at is not None and item.get("tries", 0) <= PROMPT_RETRIES
    # An item that is gone, or was made anew, counts from zero again.
    return (schedule.handled >= ticket["wakes"] or not schedule.unfinished) and not put_off


def _affected(snapshot: Snapshot, started_at: float, reread: set[str]) -> list[Record]:
    """What the sweep woke, and all that a repair may wake in turn: a recreated resource has a new id to pass on."""
    records = snapshot.all()
    affected = [r for r in records if r.item.get("swept_at", 0) >= started_at or r.declaration.file in reread]
    return with_dependents(snapshot, affected, records) if affected else []


def _report(stack: Stack, started_at: float, records: Sequence[Record]) -> None:
    repaired: dict[str, list[Values]] = {}
    for event in read_events(stack.table, since=started_at):
        if event["data"]["reason"] == "DriftRepaired":
            repaired.setdefault(event["subject"], []).extend(event["data"].get("changes", ()))
    labels = labels_of(record.key for record in records)
    pause = Pause.of_stack(stack.table)
    lines = [line for r in records for line in _findings(labels[r.key], r, repaired.get(str(r.key)), pause)]
    troubles = [item for item in stack.table.query(sweeps.PARTITION) if item.get("trouble")]
    lines += [
        [f"{item['sk']}: ", coloured("Failed"), f": not all could be read: {item['trouble']}"] for item in troubles
    ]
    lines += [[f"{s.file}: ", coloured("Rejected"), f": {s.errors[0]}"] for s in Source.all(stack.table) if s.errors]

    drifting = sum(bool(record.state.drift) for record in records)
    found = f"{len(repaired):,} repaired, {drifting:,} still drifted" if repaired or drifting else "no drift found"
    caveat = ", but some could not be read" if troubles else ""
    unread = sum(_is_unread(record, pause) for record in records)
    caveat += f"; {unread:,} paused, and not checked" if unread else ""
    if pause:
        lines.append([Span("note: ", "yellow"), _limitation(pause)])
    terminal.show_lines([*lines, [f"Swept {counted(len(records), 'resource')}: {found}{caveat}."]])


def _limitation(pause: Pause) -> str:
    return f"{pause}, so a sweep {'repairs' if pause.reads else 'checks'} nothing"


def _is_unread(record: Record, stack_pause: Pause | None) -> bool:
    return not all(pause.reads for pause in pauses_on(record, stack_pause)) or bool(manifest_pause(record))


def _findings(label: str, record: Record, repairs: list[Values] | None, pause: Pause | None) -> Iterator[Line]:
    summary = StatusSummary.of(record, pause)
    if repairs is not None:
        yield [f"{label}: ", coloured("Repaired")]
        yield from (["  ", drift_text(change)] for change in repairs)
    if summary.status != "Ready" and summary.message != str(pause):
        yield [f"{label}: ", coloured(summary.status), f": {summary.message}" if summary.message else ""]
        yield from (["  ", drift_text(change)] for change in record.state.drift)

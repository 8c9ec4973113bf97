"""`sailplane approve`."""

from typing import Annotated

import typer

from sailplane.cli import options, terminal
from sailplane.cli.views.tables import ResourceTable
from sailplane.engine.store import approvals, withdrawals
from sailplane.engine.store.records import Record
from sailplane.engine.store.table import Stale, Table
from sailplane.operations import pausing
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure
from sailplane.query.holds import Holds
from sailplane.query.naming import full_name
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import described
from sailplane.query.text import counted


def command(
    resources: options.Resources = None,
    listing: Annotated[bool, typer.Option("--list", help="Show all that needs approval.")] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Approve a mass removal. Other holds are approved by name.")
    ] = False,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", metavar="NAME", help="Only those in this namespace.")
    ] = None,
    labels: options.OptionalLabels = None,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """It looks in every namespace. KIND, -n and -l narrow --list and --all. An approval ends no grace period."""
    selection = pausing.to_change(resources, namespace, namespace is None, labels)
    if [listing, everything, selection.is_named].count(True) != 1:
        raise Failure("give one of --list, --all and KIND NAME")
    with connected(stack) as target:
        snapshot = Snapshot(target.table)
        holds = Holds(snapshot, target.settings)
        if selection.is_named:
            records = pausing.records_of(selection, snapshot)
            if free := [r for r in records if not (holds.is_held(r) or _was_approved(r))]:
                details = (described(record.key.label, snapshot.summary(record)) for record in free)
                raise Failure(f"nothing was approved, as {counted(len(free), 'resource')} had no need of it", details)
        else:
            records = list(filter(holds.is_held, selection.find(snapshot).records))
        if everything and (others := [record for record in records if not holds.awaits_approval(record)]):
            records = [record for record in records if record not in others]
            terminal.remark(f"--all leaves {counted(len(others), 'other hold')}; `sailplane approve --list` shows why")

        if not records:
            terminal.note("No mass removal needs approval." if everything else "Nothing needs approval.")
        elif listing:
            ResourceTable(wide=True, namespaces=any(r.key.namespace for r in records)).show(records, holds)
        elif changed := [record for record in records if not _approve(target.table, record, holds)]:
            raise Failure("these changed just now, and were not approved", (record.key.label for record in changed))


def _was_approved(record: Record) -> bool:
    return approvals.is_approved(record, record.state.hold) if record.state.hold else withdrawals.is_approved(record)


def _approve(table: Table, record: Record, holds: Holds) -> bool:
    hold = None if holds.awaits_approval(record) else record.state.hold
    try:
        table.update(approvals.approving(record, hold) if hold else withdrawals.approving(record))
    except Stale:
        return False
    deed = "removal" if record.withdrawn else "adoption" if hold == "adoption" else "creation"
    terminal.show(f"{full_name(record.key)} {deed} approved")
    for pause in holds.on(record):
        if record.withdrawn and pause.holds_removal and pause.name != "hold":
            terminal.remark(f"{record.key.label} is still held: {pause.message}")
    return True

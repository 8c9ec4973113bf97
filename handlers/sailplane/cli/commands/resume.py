"""`sailplane resume`."""

from sailplane.cli import options, terminal
from sailplane.cli.views.progress import with_progress
from sailplane.engine.store import pauses
from sailplane.engine.store.pauses import STACK_ITEM, Pause
from sailplane.engine.store.records import Record
from sailplane.operations import pausing
from sailplane.operations.stack import Stack, connected
from sailplane.query.errors import Failure
from sailplane.query.holds import manifest_pause
from sailplane.query.naming import full_name
from sailplane.query.selection import Selection
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import pauses_on
from sailplane.query.text import counted

_EFFECTS = {None: "had no pause of its own", "pause": "resumed", "observe": "resumed", "forget": "managed again"}
_LISTED = 10
_PATIENCE_SECONDS = 10


def command(
    resources: options.Resources = None,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.OptionalLabels = None,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """With no argument, it releases the stack's pause and no other. On a resource, it also cancels `forget`."""
    selection = pausing.chosen(resources, namespace, all_namespaces, labels)
    with connected(stack) as target:
        if selection:
            _resume_resources(target, selection)
        else:
            _resume_stack(target)


def _resume_stack(stack: Stack) -> None:
    if Pause.of_stack(stack.table):
        stack.table.update(pauses.pausing(STACK_ITEM, None))
        terminal.show(f"The stack {stack.settings.stack} is resumed.")
    else:
        terminal.show(f"The stack {stack.settings.stack} was not paused.")
    # A sweep leaves alone a record whose reconcile is running, and that reconcile may yet end as paused.
    records = Snapshot(stack.table).all()
    pausing.still_running(stack.table, records, with_progress(_PATIENCE_SECONDS))
    # Even if it was not paused, as an earlier run may have failed just here.
    stack.start_sweep()
    terminal.note("Started a sweep, which wakes what was held.")
    _warn_of_changes([record for record in records if not Pause.on(record.item)])
    held = [cause for record in records for cause in _still_held(record, None)]
    for cause in held[:_LISTED]:
        terminal.remark(cause)
    if len(held) > _LISTED:
        terminal.remark(f"`sailplane get -A` shows {counted(len(held) - _LISTED, 'more pause')}")


def _resume_resources(stack: Stack, selection: Selection) -> None:
    snapshot = Snapshot(stack.table)
    records = pausing.records_of(selection, snapshot)
    if leaving := [record.key.label for record in records if _is_being_dropped(record)]:
        raise Failure(
            f"nothing was resumed: {leaving[0]} is being forgotten, and without that pause it would be deleted",
            ["let `sailplane forget` finish, and then declare the resource again"],
        )
    _warn_of_changes(records)
    for record in records:
        resumed = pausing.set_pause(stack.table, record, None)
        terminal.show(f"{full_name(record.key)} {_EFFECTS[pausing.mode_of(record)]}")
        for cause in _still_held(resumed, snapshot.stack_pause):
            terminal.remark(cause)


def _warn_of_changes(records: list[Record]) -> None:
    """Only an observer knows of them: under a full pause, nothing was read."""
    drifted = [record for record in records if record.state.drift and not record.metadata.only_reports_drift]
    for record in drifted[:_LISTED]:
        paths = ", ".join(change["path"] for change in record.state.drift)
        terminal.remark(f"{record.key.label} was changed by hand, and that will be undone: {paths}")


def _is_being_dropped(record: Record) -> bool:
    """For one that the queue owns, the deletion may be in the queue still."""
    return pausing.mode_of(record) == "forget" and (record.withdrawn or record.declaration.file is None)


def _still_held(record: Record, stack_pause: Pause | None) -> list[str]:
    causes = filter(None, [*map(str, pauses_on(record, stack_pause)), manifest_pause(record)])
    return [f"{record.key.label} is still held: {cause}" for cause in causes]

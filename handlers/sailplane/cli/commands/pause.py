"""`sailplane pause`."""

import time
from typing import Annotated

import typer

from sailplane.cli import options, terminal
from sailplane.cli.views.progress import with_progress
from sailplane.engine.store import pauses
from sailplane.engine.store.pauses import STACK_ITEM, Mode, Pause
from sailplane.operations import pausing
from sailplane.operations.stack import Stack, connected
from sailplane.query.naming import full_name
from sailplane.query.polling import Deadline
from sailplane.query.selection import Selection
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import is_managed

_EFFECTS = {"pause": "paused", "observe": "paused, and still observed"}


def command(
    resources: options.Resources = None,
    observe: Annotated[bool, typer.Option("--observe", help="Keep reading the cloud, and reporting drift.")] = False,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.OptionalLabels = None,
    timeout: options.Timeout = options.DEFAULT_TIMEOUT,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """With no argument, it pauses the whole stack. It returns once running reconciles can no longer write."""
    selection = pausing.chosen(resources, namespace, all_namespaces, labels)
    mode: Mode = "observe" if observe else "pause"
    with connected(stack) as target:
        if selection:
            _pause_resources(target, selection, mode, with_progress(timeout))
        else:
            _pause_stack(target, mode, with_progress(timeout))


def _pause_stack(stack: Stack, mode: Mode, deadline: Deadline) -> None:
    earlier = Pause.of_stack(stack.table)
    if not (earlier and earlier.mode == mode):
        stack.table.update(pauses.pausing(STACK_ITEM, Pause(mode, time.time())))
    pausing.await_reconciles(stack.table, Snapshot(stack.table).all(), deadline)
    terminal.show(f"The stack {stack.settings.stack} is {_EFFECTS[mode]}. `sailplane resume` releases it.")
    if earlier and not earlier.reads and mode == "observe":
        stack.start_sweep()


def _pause_resources(stack: Stack, selection: Selection, mode: Mode, deadline: Deadline) -> None:
    snapshot = Snapshot(stack.table)
    records = [
        # Forgetting stops more than a pause does, and only `resume` cancels it.
        record if pausing.mode_of(record) == "forget" else pausing.set_pause(stack.table, record, mode)
        for record in pausing.records_of(selection, snapshot)
    ]
    pausing.await_reconciles(stack.table, records, deadline)
    for record in records:
        effect = "stays forgotten" if pausing.mode_of(record) == "forget" else _EFFECTS[mode]
        terminal.show(f"{full_name(record.key)} {effect}")
        if not is_managed(record):
            terminal.remark(f"edits to {record.key.label} still take effect; the pause holds only its removal")
    if mode == "observe" and snapshot.stack_pause and not snapshot.stack_pause.reads:
        terminal.remark(f"nothing is read for now: {snapshot.stack_pause}")

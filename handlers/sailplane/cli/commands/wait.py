"""`sailplane wait`."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple, get_args

import typer

from sailplane.cli import options, terminal
from sailplane.cli.views.progress import with_progress
from sailplane.engine.store.records import ConditionType, Record
from sailplane.engine.store.table import Table
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.suggestions import either
from sailplane.operations import inputs
from sailplane.operations.stack import connected
from sailplane.query.errors import Failure
from sailplane.query.naming import full_name, labels_of
from sailplane.query.polling import Deadline, polls
from sailplane.query.selection import Found, Scope, Selection, Target, wrong_namespace_hint
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import StatusSummary

_CONDITIONS: dict[str, ConditionType] = {name.lower(): name for name in get_args(ConditionType)}


class _Wanted(NamedTuple):
    condition: ConditionType
    status: bool

    def holds(self, record: Record) -> bool:
        found = record.state.conditions.get(self.condition)
        return found is not None and (found.status, found.generation) == (self.status, record.declaration.generation)


def command(
    goals: Annotated[
        list[str], typer.Option("--for", metavar="GOAL", help="create, delete, or condition=NAME[=False]. May repeat.")
    ],
    resources: options.Resources = None,
    filenames: options.OptionalFiles = None,
    everything: options.Everything = False,
    namespace: options.Namespace = None,
    all_namespaces: options.AllNamespaces = False,
    labels: options.Labels = "",
    timeout: Annotated[float, options.timeout_option("The longest wait; 0 checks once.", "30s")] = 30.0,
    stack: options.StackName = options.DEFAULT_STACK,
) -> None:
    """It sees only what the stack has already read. To follow a change, use --wait on sync, apply or delete."""
    for_deletion = {goal.lower() for goal in goals} == {"delete"}
    wanted = None if for_deletion else [_condition(goal) for goal in goals if goal.lower() != "create"]
    selection = Selection.parse(resources, Scope.of(namespace, all_namespaces), labels)
    ways = [selection.is_named, bool(filenames), everything or bool(selection.labels)]
    if ways.count(True) != 1 or (filenames and resources):
        raise Failure("name what to wait for with one of KIND NAME, KIND/NAME, -f, -l and --all")
    if filenames:
        selection = Selection.of_documents(inputs.read_documents(filenames, terminal.remark), namespace)

    with connected(stack) as target:
        if resources and selection.is_named and namespace is None:
            # Otherwise a forgotten -n would pass for a deletion, or sit out the timeout.
            snapshot = Snapshot(target.table)
            for missing in selection.find(snapshot).missing:
                if hint := wrong_namespace_hint(snapshot, missing):
                    terminal.remark(hint)
        met = _await(target.table, selection, wanted, f"Waiting for {', '.join(goals)}", with_progress(timeout))
    terminal.show_lines([f"{full_name(key)} condition met"] for key in met)


def _await(
    table: Table, selection: Selection, wanted: Sequence[_Wanted] | None, headline: str, deadline: Deadline
) -> list[ResourceKey]:
    """Returns the resources that have met the conditions or, with None for those, that have gone."""
    seen: dict[ResourceKey, None] = {}
    for _ in polls(deadline):
        snapshot = Snapshot(table)
        found = selection.find(snapshot)
        if not (wanted is None or selection.is_named):
            found.records = [record for record in found.records if not record.withdrawn]
        seen |= dict.fromkeys(record.key for record in found.records)
        unmet = _summaries(snapshot, found.records) if wanted is None else _unmet(snapshot, found, wanted)
        if not unmet:
            return list(seen) if wanted is None else [record.key for record in found.records]
        if deadline.timeout:
            deadline.report(headline, unmet)
    raise deadline.exceeded(unmet)


def _condition(goal: str) -> _Wanted:
    match goal.lower().split("="):
        case ["condition", name, *status] if name in _CONDITIONS and status in ([], ["true"], ["false"]):
            return _Wanted(_CONDITIONS[name], status != ["false"])
        case ["delete"]:
            raise Failure("--for=delete goes with no other goal")
    names = either(_CONDITIONS.values())
    raise Failure(f"cannot wait for {goal}; use create, delete, or condition=NAME[=False], where NAME is {names}")


def _unmet(snapshot: Snapshot, found: Found, wanted: Sequence[_Wanted]) -> dict[str, StatusSummary]:
    """A resource that does not exist is waited for, as its manifest may be on its way."""
    absent = [str(target) if isinstance(target, Target) else target.label for target in found.missing]
    if not (found.records or absent):
        absent = ["any matching resource"]
    unmet = [record for record in found.records if not all(condition.holds(record) for condition in wanted)]
    return dict.fromkeys(absent, StatusSummary("NotFound")) | _summaries(snapshot, unmet)


def _summaries(snapshot: Snapshot, records: Sequence[Record]) -> dict[str, StatusSummary]:
    labels = labels_of(record.key for record in records)
    return {labels[record.key]: snapshot.summary(record) for record in records}

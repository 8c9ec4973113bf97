"""Waits for conditions, creations and deletions, as `kubectl wait` does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self, get_args

from sailplane.engine.api.state import ConditionType
from sailplane.engine.store.records import Record
from sailplane.engine.store.services import Services
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.suggestions import either
from sailplane.query.errors import Failure
from sailplane.query.polling import Deadline, polls
from sailplane.query.selection import Found, Selection, Target
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import StatusSummary

_CONDITIONS: dict[str, ConditionType] = {name.lower(): name for name in get_args(ConditionType)}


class _Wanted(NamedTuple):
    condition: ConditionType
    status: bool

    def is_met_by(self, record: Record) -> bool:
        found = record.state.conditions.get(self.condition)
        return found is not None and (found.status, found.generation) == (self.status, record.declaration.generation)


@dataclass(frozen=True)
class WaitGoal:
    text: str
    conditions: Sequence[_Wanted] | None
    """None to wait for deletion."""

    @classmethod
    def parse(cls, goals: Sequence[str]) -> Self:
        for_deletion = {goal.lower() for goal in goals} == {"delete"}
        return cls(", ".join(goals), None if for_deletion else [_condition(g) for g in goals if g.lower() != "create"])


def wait_for(services: Services, selection: Selection, goal: WaitGoal, deadline: Deadline) -> list[ResourceKey]:
    """Returns the resources that have met the goal."""
    wanted = goal.conditions
    seen: dict[ResourceKey, None] = {}
    for _ in polls(deadline):
        snapshot = Snapshot(services)
        found = selection.find(snapshot)
        if not (wanted is None or selection.is_named):
            found.records = [record for record in found.records if not record.withdrawn]
        seen |= dict.fromkeys(record.key for record in found.records)
        unmet = snapshot.summaries(found.records) if wanted is None else _unmet(snapshot, found, wanted)
        if not unmet:
            return list(seen) if wanted is None else [record.key for record in found.records]
        if deadline.timeout:
            deadline.report(f"Waiting for {goal.text}", unmet)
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
    unmet = [record for record in found.records if not all(condition.is_met_by(record) for condition in wanted)]
    return dict.fromkeys(absent, StatusSummary("NotFound")) | snapshot.summaries(unmet)

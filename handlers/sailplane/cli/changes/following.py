"""`--wait`: follows one change through intake and the passes, until it is done or cannot be."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from sailplane.cli import terminal
from sailplane.cli.estate.prospects import Marks, Prospects, is_at_work, is_owed_a_pass, marks_of
from sailplane.cli.estate.restraints import HOLD, Restraints
from sailplane.cli.estate.snapshot import Snapshot, causes_of
from sailplane.cli.estate.standing import Standing
from sailplane.cli.naming import labels_of
from sailplane.cli.stack import Stack
from sailplane.cli.terminal import Failure, Span, counted
from sailplane.cli.times import Deadline, age, brief, polls
from sailplane.cli.views.progress import described, progress
from sailplane.engine.store.files import Backlog
from sailplane.engine.store.records import Record
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.values import Values

_PATIENCE_SECONDS = 3
"""What a record waits for may be in a message that was sent just before ours, and is delivered after it."""
_LISTED = 20
_TALLIED_AS = {"Deleted": "removed", "Renamed": "renamed"}


@dataclass(frozen=True)
class Goal:
    """What a change asks of one resource."""

    key: ResourceKey
    body: Values | None = None
    """None if it is to be removed."""
    file: str | None = None


class Change(Protocol):
    def unread(self) -> Mapping[str, Standing]:
        """What intake has yet to store. Raises `Failure` if it was rejected."""

    def goals(self, snapshot: Snapshot) -> Sequence[Goal]:
        """Asked only while nothing is unread."""


def follow(stack: Stack, change: Change, deadline: Deadline, *, retries: float = float("inf")) -> None:
    """Raises `Failure` unless every resource becomes Ready as this change declares it, or is gone."""
    sightings: dict[Marks, float] = {}  # Since when each verdict of the last poll has stood.
    with progress() as show:
        for _ in polls(deadline):
            if unread := dict(change.unread()):
                look = _Look(standings=unread, pending=unread)
            else:
                snapshot = Snapshot(stack.table)
                look = _judge(change, Prospects(snapshot, retries), Restraints(snapshot, stack.settings))
            show(look.headline, look.standings)
            if look.is_done and look.marks in sightings:
                break
            if _is_hopeless(stack, look, sightings):
                raise look.failure()
            grounds = [look.marks] if look.is_done else [obstacle.marks for obstacle in look.obstacles]
            sightings = {marks: sightings.get(marks, time.time()) for marks in grounds}
    if not look.is_done:
        raise timed_out(deadline, {obstacle.label: obstacle.standing for obstacle in look.obstacles} | look.pending)
    for label, standing in look.done.items():
        if standing.message:
            terminal.remark(described(label, standing))
    terminal.note(Span("Done", "green"), f" in {age(deadline.began)}: {look.tally}.")


def timed_out(deadline: Deadline, standings: Mapping[str, Standing]) -> Failure:
    return Failure(f"timed out after {brief(deadline.timeout)}; the stack goes on working", _listing(standings))


@dataclass(frozen=True)
class _Obstacle:
    label: str
    standing: Standing
    marks: Marks
    patience: float = 0
    causes: Mapping[str, Standing] = field(default_factory=dict)
    """What it waits for, directly or through others."""


@dataclass
class _Look:
    """What one poll found."""

    standings: dict[str, Standing] = field(default_factory=dict)
    pending: dict[str, Standing] = field(default_factory=dict)
    done: dict[str, Standing] = field(default_factory=dict)
    obstacles: list[_Obstacle] = field(default_factory=list)
    marks: Marks = frozenset()

    @property
    def is_done(self) -> bool:
        return not (self.pending or self.obstacles)

    @property
    def headline(self) -> str:
        return f"{len(self.done):,} of {len(self.standings):,} done"

    @property
    def tally(self) -> str:
        counts = Counter(_TALLIED_AS.get(word, "ready") for word, _ in self.done.values())
        return ", ".join(f"{counted(count, 'resource')} {word}" for word, count in counts.items()) or "no resources"

    def failure(self) -> Failure:
        causes = {label: cause for obstacle in self.obstacles for label, cause in obstacle.causes.items()}
        stuck = causes | {obstacle.label: obstacle.standing for obstacle in self.obstacles}
        roots_first = dict(sorted(stuck.items(), key=lambda entry: entry[1].word == "Waiting"))
        rest = f"; the stack goes on with the other {len(self.pending):,}" if self.pending else ""
        return Failure(
            f"{counted(len(self.obstacles), 'resource')} cannot get any further{rest}", _listing(roots_first)
        )


def _judge(change: Change, prospects: Prospects, restraints: Restraints) -> _Look:
    snapshot, look = prospects.snapshot, _Look()
    goals = change.goals(snapshot)
    labels = labels_of(goal.key for goal in goals)
    snapshot.preload(labels)
    renamed = {record.state.predecessor for record in map(snapshot.get, labels) if record}
    holds: list[_Obstacle] = []
    for goal in goals:
        record, label = snapshot.get(goal.key), labels[goal.key]
        if record is None and goal.body is None:
            standing = look.done[label] = Standing("Renamed" if str(goal.key) in renamed else "Deleted")
        elif record is None or not _is_as_asked(goal, record):
            standing = _displacement(goal, record)
            marks = marks_of(filter(None, [record])) | {(goal.key,)}
            look.obstacles.append(_Obstacle(label, standing, marks))
        else:
            standing = snapshot.standing(record)
            if _has_arrived(record) and not (is_owed_a_pass(record) or snapshot.brake_on(record)):
                look.done[label] = standing
            elif still := prospects.standstill(record):
                patience = _PATIENCE_SECONDS if record.state.progress == "waiting" else 0
                causes = {cause.key.label: snapshot.standing(cause) for cause in causes_of(snapshot, record)}
                look.obstacles.append(_Obstacle(label, standing, marks_of(still), patience, causes))
            else:
                look.pending[label] = standing
                if not is_owed_a_pass(record) and restraints.awaits_approval(record):
                    holds.append(_Obstacle(label, Standing("Held", HOLD), marks_of([record]), _PATIENCE_SECONDS))
        look.standings[label] = standing
    # There is no point in sitting out their grace period. Until the rest is done, a new name may yet take them over.
    if len(holds) == len(look.pending):
        look.obstacles, look.pending = look.obstacles + holds, {}
    if look.is_done:
        ours = list(filter(None, map(snapshot.remains_of, labels)))
        others = prospects.go_betweens(ours)
        look.pending = {record.key.label: snapshot.standing(record) for record in others if is_at_work(record)}
        look.standings |= look.pending
        look.marks = marks_of([*ours, *others])
    return look


def _has_arrived(record: Record) -> bool:
    return not record.withdrawn and record.state.progress == "settled" and record.state.ready


def _is_as_asked(goal: Goal, record: Record) -> bool:
    if goal.body is None:
        return record.withdrawn
    return not record.withdrawn and (record.declaration.file, record.declaration.body) == (goal.file, goal.body)


def _displacement(goal: Goal, record: Record | None) -> Standing:
    owner = record.declaration.file if record and not record.withdrawn else None
    if owner and owner != goal.file:
        loser = f"{goal.file} waits until that file lets go" if goal.file else "the queue cannot change it"
        return Standing("Conflict", f"it is declared in {owner}; {loser}")
    return Standing("Replaced", "a later change has taken the place of this one")


def _is_hopeless(stack: Stack, look: _Look, sightings: Mapping[Marks, float]) -> bool:
    now = time.time()
    lasting = [o for o in look.obstacles if o.marks in sightings and now >= sightings[o.marks] + o.patience]
    if any(not obstacle.patience for obstacle in lasting):
        return True
    if not lasting:
        return False
    # A file that someone else has uploaded may yet declare what is missing.
    backlog = Backlog.of(stack.services)
    return set(backlog.unread) <= set(backlog.rejected)


def _listing(standings: Mapping[str, Standing]) -> list[str]:
    return terminal.abridged([described(label, standing) for label, standing in standings.items()], _LISTED)

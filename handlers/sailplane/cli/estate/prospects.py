"""Whether a record can still get any further by itself."""

from collections.abc import Iterable
from dataclasses import dataclass

from sailplane.cli.estate.snapshot import Snapshot
from sailplane.cli.estate.standing import is_released
from sailplane.engine.store.approvals import pending_hold
from sailplane.engine.store.edges import DEPENDENCIES, Relation
from sailplane.engine.store.records import Record
from sailplane.manifests.keys import ResourceKey

Marks = frozenset[tuple[object, ...]]

PROMPT_RETRIES = 2
_WAKING: tuple[Relation, ...] = ("watches", *DEPENDENCIES)


def marks_of(records: Iterable[Record]) -> Marks:
    """Reads are not atomic: a record can be read at rest just before another wakes it and comes to rest itself.

    If two polls in a row give the same marks, there was a moment at which all these records stood as they were read.
    """
    return frozenset(
        (record.key, record.revision, record.schedule.wakes, record.schedule.handled) for record in records
    )


def is_owed_a_pass(record: Record) -> bool:
    return record.schedule.unfinished or not record.current


def is_at_work(record: Record) -> bool:
    """It will soon have news: it waits for nothing but a pass, the cloud, or one of its first retries."""
    state = record.state
    retrying = state.progress == "failing" and state.tries <= PROMPT_RETRIES
    return is_owed_a_pass(record) or state.progress == "working" or retrying


def with_users(snapshot: Snapshot, records: Iterable[Record], among: Iterable[Record]) -> list[Record]:
    """The records, and those that they can wake, directly or through others."""
    users: dict[ResourceKey, list[Record]] = {}
    for user in among:
        for used in snapshot.upstream(user, *_WAKING):
            users.setdefault(used.key, []).append(user)
    reached = list(records)
    for record in reached:
        reached += users.pop(record.key, [])
    return list({record.key: record for record in reached}.values())


@dataclass(frozen=True)
class Prospects:
    snapshot: Snapshot
    retries: float = float("inf")
    """A record that has failed more often than this counts as failed for good."""

    def is_moving(self, record: Record) -> bool:
        brake = self.snapshot.brake_on(record)
        if is_owed_a_pass(record) or is_released(record, brake):
            return True
        if brake or pending_hold(record) == "in-use":
            return False
        given_up = record.state.progress == "failing" and record.state.tries > self.retries
        return record.schedule.due_at is not None and not given_up

    def standstill(self, record: Record) -> list[Record] | None:
        """The record and all that could wake it, if none of them is moving."""
        if self.is_moving(record):
            return None
        still: dict[ResourceKey, Record] = {record.key: record}
        unexplored = [record]
        while unexplored:
            for other in self._able_to_help(unexplored.pop()):
                if other.key not in still:
                    if self.is_moving(other):
                        return None
                    still[other.key] = other
                    unexplored.append(other)
        return list(still.values())

    def go_betweens(self, records: list[Record]) -> list[Record]:
        """The other records through which a change to one of these may come round to another."""
        own = {record.key for record in records}
        upstream, known = list(records), set(own)
        for record in upstream:
            for other in self.snapshot.upstream(record, *_WAKING):
                if other.key not in known:
                    known.add(other.key)
                    upstream.append(other)
        return [record for record in with_users(self.snapshot, records, upstream) if record.key not in own]

    def _able_to_help(self, record: Record) -> Iterable[Record]:
        if record.state.progress == "paused" or self.snapshot.brake_on(record):
            return ()
        if record.withdrawn and record.state.progress == "waiting":
            # What it uses is waiting for it in turn, or for the end of a grace period that changes nothing here.
            return self.snapshot.upstream(record, "watches")
        return self.snapshot.upstream(record, *_WAKING)

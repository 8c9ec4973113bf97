"""Whether a record can still get any further by itself."""

from collections.abc import Iterable
from dataclasses import dataclass

from sailplane.engine.store.approvals import pending_hold
from sailplane.engine.store.edges import DEPENDENCIES, Relation
from sailplane.engine.store.records import Record
from sailplane.manifests.keys import ResourceKey
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import was_resumed

Fingerprint = frozenset[tuple[object, ...]]

PROMPT_RETRIES = 2
_WAKING: tuple[Relation, ...] = ("watches", *DEPENDENCIES)


def fingerprint_of(records: Iterable[Record]) -> Fingerprint:
    """Tells whether any of the records changed between two polls.

    Reads are not atomic: A can be read as idle just before B wakes it and goes idle itself. So a verdict about several
    records is trusted only once two polls in a row give the same fingerprint.
    """
    return frozenset(
        (record.key, record.revision, record.schedule.wakes, record.schedule.handled) for record in records
    )


def needs_reconcile(record: Record) -> bool:
    return record.schedule.unfinished or not record.current


def is_progressing(record: Record) -> bool:
    """It waits only for a reconcile, the cloud, or one of its first retries."""
    state = record.state
    retrying = state.progress == "failing" and state.tries <= PROMPT_RETRIES
    return needs_reconcile(record) or state.progress == "working" or retrying


def with_dependents(snapshot: Snapshot, records: Iterable[Record], among: Iterable[Record]) -> list[Record]:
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
class StallDetector:
    snapshot: Snapshot
    retries: float = float("inf")
    """A record that has failed more often than this counts as failed for good."""

    def can_progress(self, record: Record) -> bool:
        pause = self.snapshot.pause_on(record)
        if needs_reconcile(record) or was_resumed(record, pause):
            return True
        if pause or pending_hold(record) == "in-use":
            return False
        given_up = record.state.progress == "failing" and record.state.tries > self.retries
        return record.schedule.due_at is not None and not given_up

    def stalled_with(self, record: Record) -> list[Record] | None:
        """The record and all that could wake it, if none of them is moving."""
        if self.can_progress(record):
            return None
        still: dict[ResourceKey, Record] = {record.key: record}
        unexplored = [record]
        while unexplored:
            for other in self._able_to_help(unexplored.pop()):
                if other.key not in still:
                    if self.can_progress(other):
                        return None
                    still[other.key] = other
                    unexplored.append(other)
        return list(still.values())

    def intermediaries(self, records: list[Record]) -> list[Record]:
        """The other records through which a change to one of these may come round to another."""
        own = {record.key for record in records}
        upstream, known = list(records), set(own)
        for record in upstream:
            for other in self.snapshot.upstream(record, *_WAKING):
                if other.key not in known:
                    known.add(other.key)
                    upstream.append(other)
        return [record for record in with_dependents(self.snapshot, records, upstream) if record.key not in own]

    def _able_to_help(self, record: Record) -> Iterable[Record]:
        if record.state.progress == "paused" or self.snapshot.pause_on(record):
            return ()
        if record.withdrawn and record.state.progress == "waiting":
            # What it uses is waiting for it in turn, or for the end of a grace period that changes nothing here.
            return self.snapshot.upstream(record, "watches")
        return self.snapshot.upstream(record, *_WAKING)

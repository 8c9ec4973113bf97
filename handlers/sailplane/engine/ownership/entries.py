"""Entries that manifests of several kinds can declare, as a role's list and an attachment can the same policy.

An entry that moves from one manifest to another stays in the cloud throughout. The first keeps it until the second has
it, and removes it after all if the second goes away before that.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sailplane.engine.api.driver import Driver, Entry, Place
from sailplane.engine.ownership.contenders import Contender, of_kinds
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.pauses import Pause
from sailplane.engine.store.records import Record


class Handover(NamedTuple):
    entry: Entry
    to: Contender

    @property
    def is_done(self) -> bool:
        return self.to.has(self.entry)


def handovers(
    tracker: DependencyTracker, driver: Driver[object], place: Place, entries: set[Entry], *, managers_only: bool
) -> list[Handover]:
    """The entries that another manifest wants, each with one taker: preferably one that has already applied it.

    With `managers_only`, a manifest that only observes or is withdrawn does not count.
    """
    found: dict[Entry, Handover] = {}
    for other in _neighbours(tracker, driver, place) if entries else ():
        is_leaving = other.record.withdrawn and (managers_only or other.record.state.lifecycle.committed)
        wanted = [] if is_leaving else list(filter(other.wants, entries))
        counts = wanted and other.counts and not (managers_only and other.manifest.spec.observes_only)
        if counts and not other.is_elsewhere:
            found |= {entry: Handover(entry, other) for entry in wanted if entry not in found or other.has(entry)}
    return [found[entry] for entry in sorted(found, key=str)]


def offered_by(tracker: DependencyTracker, driver: Driver[object], place: Place, entry: Entry) -> Record | None:
    """The record that has applied the entry, and no longer declares it. One that still does is watched."""
    for other in _neighbours(tracker, driver, place):
        record = other.record
        if entry in (*other.applied_entries, *record.state.applied.ceded_entries) and not other.is_elsewhere:
            is_kept = Pause.on(record.item) or other.manifest.paused or (record.withdrawn and record.metadata.protected)
            if not is_kept and (record.withdrawn or not other.wants(entry)):
                return record
            other.watch(tracker)
    return None


def _neighbours(tracker: DependencyTracker, driver: Driver[object], place: Place) -> Iterator[Contender]:
    return of_kinds(tracker, driver.shares_entries_with, place)

"""Holds: steps that Sailplane does not take by itself, and that `sailplane approve KIND NAME` releases.

An approval is for one hold in one situation. Approving a deletion past its failed replacement does not also end its
running jobs, and says nothing about the next time that the resource is withdrawn.
"""

from sailplane.engine.api.digests import digest
from sailplane.engine.api.errors import Hold
from sailplane.engine.store.records import Record, record_key
from sailplane.engine.store.table import Write


def pending_hold(record: Record) -> Hold | None:
    """The hold that the last pass met, unless it was approved or the manifest has changed since."""
    hold = record.state.hold
    return hold if hold and record.current and not is_approved(record, hold) else None


def is_approved(record: Record, hold: Hold) -> bool:
    return record.item.get(_attribute(hold)) == _situation(record)


def approving(record: Record, hold: Hold) -> Write:
    approval = {_attribute(hold): _situation(record)}
    return Write(record_key(record.key), set=approval, add={"wakes": 1}, expect={"revision": record.revision})


def _attribute(hold: Hold) -> str:
    return f"approved_{hold.replace('-', '_')}"


def _situation(record: Record) -> str:
    """This very withdrawal, or this very manifest with the cloud resource that it means."""
    if record.withdrawn:
        return f"withdrawn at {record.declaration.withdrawn_at}"
    return f"{digest(record.declaration.body)} for {record.state.claim}"

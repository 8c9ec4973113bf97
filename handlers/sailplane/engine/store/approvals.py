"""Approvals of the holds that `sailplane approve KIND NAME` releases.

An approval is for one hold in one situation. Approving a deletion past its failed replacement does not also end its
running jobs, and says nothing about the next time that the resource is withdrawn.
"""

from sailplane.engine.api.digests import digest
from sailplane.engine.api.errors import APPROVED_BY_NAME, Reason
from sailplane.engine.store.records import Record, record_key
from sailplane.engine.store.table import Write


def last_hold(record: Record) -> Reason | None:
    """The hold that the last reconcile met, even if it has been approved since."""
    return record.state.reason if record.state.reason in APPROVED_BY_NAME else None


def pending_hold(record: Record) -> Reason | None:
    hold = last_hold(record)
    return hold if hold and record.current and not is_approved(record, hold) else None


def is_approved(record: Record, hold: Reason) -> bool:
    return record.item.get(_attribute(hold)) == _situation(record)


def approving(record: Record, hold: Reason) -> Write:
    approval = {_attribute(hold): _situation(record)}
    return Write(record_key(record.key), set=approval, add={"wakes": 1}, expect={"revision": record.revision})


def _attribute(hold: Reason) -> str:
    return f"approved_{hold.replace('-', '_')}"


def _situation(record: Record) -> str:
    """What an approval is tied to: this withdrawal, or this exact manifest and cloud resource."""
    if record.withdrawn:
        return f"withdrawn at {record.declaration.withdrawn_at}"
    return f"{digest(record.declaration.body)} for {record.state.lock}"

"""Every pause and deadline of a record, wherever it is kept: in the stack, the record, the manifest or the status."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from sailplane.engine.api.times import timestamp
from sailplane.engine.store.approvals import pending_hold
from sailplane.engine.store.records import Record
from sailplane.engine.store.services import Settings
from sailplane.engine.store.withdrawals import Approvals, deletion_time
from sailplane.manifests.metadata import DRIFT, PAUSED
from sailplane.manifests.values import Values
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import is_empty, pauses_on
from sailplane.query.text import brief

HOLD = "too much was withdrawn within an hour, so its removal needs `sailplane approve`"


class Hold(NamedTuple):
    name: str
    message: str
    since: float | None = None

    @property
    def holds_removal(self) -> bool:
        return self.name != "drift-report"


class NextStep(NamedTuple):
    name: str
    at: float

    @property
    def distance(self) -> str:
        delay = self.at - time.time()
        return f"in {brief(delay)}" if delay >= 0 else f"due for {brief(-delay)}"


class Holds:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self.snapshot, self._settings = snapshot, settings
        self._approvals = Approvals(snapshot.table, settings.removal_limit)

    def awaits_approval(self, record: Record) -> bool:
        """It is a part of a mass removal, so it is held, or will be once its grace period is over."""
        pause = self.snapshot.pause_on(record)
        return not (is_empty(record) or (pause and pause.mode == "forget")) and self._approvals.is_needed(record)

    def is_held(self, record: Record) -> bool:
        return self.awaits_approval(record) or pending_hold(record) is not None

    def on(self, record: Record) -> Iterator[Hold]:
        for pause in pauses_on(record, self.snapshot.stack_pause):
            yield Hold(f"stack-{pause.mode}" if pause.on_stack else pause.mode, str(pause), pause.since)
        if reason := manifest_pause(record):
            yield Hold("manifest-pause", reason)
        if protection := record.metadata.protected_by:
            yield Hold("protect", f"{protection} blocks its deletion")
        if record.metadata.only_reports_drift:
            yield Hold("drift-report", f"{DRIFT} reports drift without repairing it")
        if self.awaits_approval(record):
            yield Hold("hold", HOLD, record.declaration.withdrawn_at)
        elif pending_hold(record):
            yield Hold("hold", self.snapshot.summary(record).message, record.declaration.withdrawn_at)

    def deadline(self, record: Record) -> NextStep | None:
        deletion_at = deletion_time(record.declaration, self._settings)
        if deletion_at and deletion_at > time.time():
            return NextStep("grace-end", deletion_at)
        if record.schedule.due_at is None:
            return None
        return NextStep("retry" if record.state.progress == "failing" else "check", record.schedule.due_at)

    def as_status(self, record: Record) -> Values:
        """What `get -o json` adds to a status."""
        status: Values = {}
        for name, message, since in self.on(record):
            entry = {"type": name, "message": message} | ({"since": timestamp(since)} if since else {})
            status.setdefault("brakes", []).append(entry)
        if due := self.deadline(record):
            status["deadline"] = {"type": due.name, "time": timestamp(due.at)}
        return status


def manifest_pause(record: Record) -> str | None:
    if record.metadata.paused:
        return f"its manifest pauses it, with {PAUSED}"
    if record.declaration.body.get("spec", {}).get("managementPolicies") == []:
        return "its manifest pauses it, with empty managementPolicies"
    return None

"""How a record stands, in a word and a sentence."""

from collections.abc import Mapping
from typing import NamedTuple

from sailplane.engine.store.approvals import pending_hold
from sailplane.engine.store.files import Source
from sailplane.engine.store.pauses import Pause, strongest
from sailplane.engine.store.records import ConditionType, Record
from sailplane.query.text import abridged

_WORDS = {"failed": "Failed", "failing": "Retrying", "paused": "Paused"}


class StatusSummary(NamedTuple):
    status: str
    message: str = ""

    @property
    def short_message(self) -> str:
        """The message for a table, where room is short."""
        return self.message.replace("spec.forProvider.", "")

    @classmethod
    def of(cls, record: Record, stack_pause: Pause | None = None) -> "StatusSummary":
        """A pause shows from the moment that it is set or released, and not only once a reconcile has met it."""
        pause = strongest(*pauses_on(record, stack_pause))
        if pause is None:
            return (
                cls("Pending", "resumed")
                if was_resumed(record, pause)
                else cls._after_reconcile(record)._without_repeated_status()
            )
        if pause.mode == "forget":
            return cls("Forgotten", str(pause))
        if record.withdrawn:
            return cls("Paused", f"no longer declared, and kept: {pause}")
        if not pause.reads:
            return cls("Paused", str(pause))
        return cls("Observing", "; ".join(filter(None, (_finding(record), str(pause)))))

    def _without_repeated_status(self) -> "StatusSummary":
        """The cloud's reason often begins with its own word for the same state."""
        first, _, rest = self.message.partition(": ")
        return self._replace(message=rest) if first.lower() == self.status.lower() else self

    @classmethod
    def _after_reconcile(cls, record: Record) -> "StatusSummary":
        state = record.state
        if not record.current:
            return cls("Withdrawn" if record.withdrawn else "Pending")
        if pending_hold(record):
            return cls("Held", _message(record, "UpToDate"))
        if state.progress in _WORDS:
            return cls(_WORDS[state.progress], _message(record, "Synced", "Ready"))
        if record.withdrawn:
            return cls(_leaving(record), _message(record, "UpToDate"))
        if state.progress == "waiting":
            return cls("Waiting", _message(record, "Synced", "UpToDate"))
        if not state.ready:
            ready = state.conditions.get("Ready")
            working = "Creating" if ready and ready.reason == "Creating" else "Updating"
            return cls("NotReady" if state.progress == "settled" else working, _message(record, "Ready", "UpToDate"))
        if state.progress == "working":
            return cls("Updating", _message(record, "UpToDate"))
        matching = state.conditions.get("UpToDate")
        return cls(matching.reason, matching.message) if matching and not matching.status else cls("Ready")


def is_managed(record: Record) -> bool:
    return "forProvider" in record.declaration.body.get("spec", {})


def is_empty(record: Record) -> bool:
    """It is withdrawn and stands for nothing in the cloud. Only a pause of its own keeps it."""
    return record.withdrawn and is_managed(record) and record.state.holds_nothing


def pauses_on(record: Record, stack_pause: Pause | None) -> list[Pause]:
    """The stack's leaves alone the configs and Secrets that are declared."""
    pauses = [stack_pause if is_managed(record) or record.withdrawn else None, Pause.on(record.item)]
    return [] if is_empty(record) and not Pause.on(record.item) else list(filter(None, pauses))


def was_resumed(record: Record, pause: Pause | None) -> bool:
    """Its last reconcile met a pause that is gone, so another reconcile is on its way."""
    return pause is None and record.state.brake is not None and record.state.progress == "paused"


def phase_of(source: Source | None, version: str) -> str:
    """How far the stack has got with this version of a file."""
    if source is None or source.schedule.unfinished or source.schedule.due_at is not None:
        return "Unread"
    if source.errors and source.version in (None, version):
        return "Rejected"
    return "Read" if source.version == version else "Unread"


def _finding(record: Record) -> str:
    """What the last reconcile over an observed record found amiss."""
    if not record.current:
        return ""
    if record.state.progress != "paused":
        return _message(record, "Synced", "Ready", "UpToDate")
    # Where a reconcile had nothing else to say, it gave the pause as the cause.
    messages = (_message(record, "Ready"), _message(record, "UpToDate"))
    return next((message for message in messages if message not in ("", _message(record, "Synced"))), "")


def _leaving(record: Record) -> str:
    if record.deleting:
        return "Waiting" if record.state.progress == "waiting" else "Deleting"
    return "Held" if record.schedule.due_at is None else "Withdrawn"


def _message(record: Record, *names: ConditionType) -> str:
    conditions = filter(None, map(record.state.conditions.get, names))
    return " ".join(next((condition.message for condition in conditions if condition.message), "").split())


def origin(record: Record) -> str:
    return record.declaration.file or "(queue)"


def described(label: str, summary: StatusSummary) -> str:
    return ": ".join(filter(None, (label, *summary)))


def status_lines(summaries: Mapping[str, StatusSummary]) -> list[str]:
    return abridged([described(label, summary) for label, summary in summaries.items()], 20)

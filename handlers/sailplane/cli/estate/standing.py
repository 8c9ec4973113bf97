"""How a record stands, in a word and a sentence."""

from typing import NamedTuple

from sailplane.cli.terminal import Span
from sailplane.engine.store.approvals import pending_hold
from sailplane.engine.store.files import Source
from sailplane.engine.store.pauses import Pause, strongest
from sailplane.engine.store.records import ConditionType, Record

_STYLES = {
    **dict.fromkeys(("Ready", "Deleted", "Renamed", "Read", "Repaired", "True"), "green"),
    **dict.fromkeys(("Failed", "Rejected", "Conflict", "Replaced", "NotReady", "Missing", "False"), "red"),
    **dict.fromkeys(("Retrying", "Paused", "Held", "Withdrawn", "Drifted", "Differs", "Outdated"), "yellow"),
    **dict.fromkeys(("Observing", "Forgotten"), "yellow"),
}
_WORDS = {"failed": "Failed", "failing": "Retrying", "paused": "Paused"}


def coloured(word: str) -> Span:
    return Span(word, _STYLES.get(word, "cyan"))


class Standing(NamedTuple):
    word: str
    message: str = ""

    @property
    def gist(self) -> str:
        """The message for a table, where room is short."""
        return self.message.replace("spec.forProvider.", "")

    @classmethod
    def of(cls, record: Record, stack_brake: Pause | None = None) -> "Standing":
        """A brake shows from the moment that it is set or released, and not only once a pass has met it."""
        brake = strongest(*brakes_on(record, stack_brake))
        if brake is None:
            return cls("Pending", "resumed") if is_released(record, brake) else cls._after_pass(record)._said_once()
        if brake.mode == "forget":
            return cls("Forgotten", str(brake))
        if record.withdrawn:
            return cls("Paused", f"no longer declared, and kept: {brake}")
        if not brake.reads:
            return cls("Paused", str(brake))
        return cls("Observing", "; ".join(filter(None, (_finding(record), str(brake)))))

    def _said_once(self) -> "Standing":
        """The cloud's reason often begins with its own word for the same state."""
        first, _, rest = self.message.partition(": ")
        return self._replace(message=rest) if first.lower() == self.word.lower() else self

    @classmethod
    def _after_pass(cls, record: Record) -> "Standing":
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


def is_hollow(record: Record) -> bool:
    """It is withdrawn and stands for nothing in the cloud. Only a brake of its own keeps it."""
    return record.withdrawn and is_managed(record) and record.state.holds_nothing


def brakes_on(record: Record, stack_brake: Pause | None) -> list[Pause]:
    """The stack's leaves alone the configs and Secrets that are declared."""
    brakes = [stack_brake if is_managed(record) or record.withdrawn else None, Pause.on(record.item)]
    return [] if is_hollow(record) and not Pause.on(record.item) else list(filter(None, brakes))


def is_released(record: Record, brake: Pause | None) -> bool:
    """Its last pass met a brake that is gone, so another pass is on its way."""
    return brake is None and record.state.brake is not None and record.state.progress == "paused"


def phase_of(source: Source | None, version: str) -> str:
    """How far the stack has got with this version of a file."""
    if source is None or source.schedule.unfinished or source.schedule.due_at is not None:
        return "Unread"
    if source.errors and source.version in (None, version):
        return "Rejected"
    return "Read" if source.version == version else "Unread"


def _finding(record: Record) -> str:
    """What the last pass over an observed record found amiss."""
    if not record.current:
        return ""
    if record.state.progress != "paused":
        return _message(record, "Synced", "Ready", "UpToDate")
    # Where a pass had nothing else to say, it gave the pause as the cause.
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

"""Deals with the differences between a resource that exists and its manifest: updates, drift and refusals."""

from collections.abc import Sequence
from dataclasses import dataclass

from sailplane.engine.api.changes import Change
from sailplane.engine.api.digests import digest
from sailplane.engine.api.driver import Observation
from sailplane.engine.api.errors import Terminal, Waiting, WaitingUntil
from sailplane.engine.api.times import timestamp
from sailplane.engine.diff.compare import merge_applied
from sailplane.engine.managed.external import Reading
from sailplane.engine.ownership.tags import bears
from sailplane.engine.runtime.context import Pass
from sailplane.engine.store.attribution import attribution
from sailplane.engine.store.events import fitting
from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.values import Values

MAX_ATTEMPTS = 3
_READ_BACK_SECONDS = (0, 5, 30)
"""The least wait after each attempt, so that a stale read is not taken for an update that did nothing."""

_PROMPT_REPAIRS = 3
_FIRST_PAUSE_SECONDS = 600
_LONGEST_PAUSE_SECONDS = 3600
_LONGEST_STOP_SECONDS = 24 * 3600
_REPAIRS_FORGOTTEN_SECONDS = 2 * _LONGEST_PAUSE_SECONDS
_STORED_CHANGES_BYTES = 24 * 1024


@dataclass(frozen=True)
class Updater:
    run: Pass
    manifest: ManagedResource
    reading: Reading

    @property
    def is_drift(self) -> bool:
        """The resource has matched this very manifest before, so any difference is the cloud's doing."""
        return self.run.state.converged == digest(self.reading.desired)

    @property
    def may_update(self) -> bool:
        if self.reading.observed and self.reading.observed.owner:
            return False
        # Some fields cannot be set by the create call, and the update that sets them is a part of creating.
        return self.manifest.spec.allows("Update") or self.run.state.holding.completing

    def refusals(self) -> list[str]:
        return [f"{change.path} cannot change: {change.refusal}" for change in self.reading.diff.refused]

    def converge(self, observed: Observation, moves: list[str]) -> None:
        """Returns once nothing is left that Sailplane may do."""
        changes = self.reading.diff.changes
        drift = [change for change in changes if change not in observed.follow_ups] if self.is_drift else []
        self._forget_abandoned_update()
        if not self.run.brake:
            self._undo_preparation(observed)
        self.note_drift(drift)
        if changes:
            self.run.judge("UpToDate", False, "Drifted" if drift else "Differs", f"{_paths(changes)} differs")
        if refusals := (self.refusals() if self.may_update else []) + moves:
            raise Terminal("; ".join(refusals))
        if changes and observed.owner and self.manifest.spec.allows("Update"):
            raise Terminal(
                f"it belongs to {observed.owner}, so {_paths(changes)} cannot change; set managementPolicies: [Observe]"
            )

        if changes:
            self.run.require_no_brake()
        marked = not self.run.brake and self._mark_owned(observed)
        if not changes:
            self._matched(observed)
        elif self.may_update and (not drift or self.may_repair()):
            self._update(observed, changes)
        if marked:
            self.run.judge("UpToDate", False, "Updating", "adding the owner tags")
            raise Waiting("adding the owner tags")

    def note_drift(self, changes: Sequence[Change]) -> None:
        """Takes all the drift that a read shows, which may be none."""
        state, found, calls = self.run.state, _stored(changes), self.run.clear_calls()
        if any(change not in state.drift for change in found):
            message = f"changed outside Sailplane{attribution(calls)}: {_paths(changes)}"
            self.run.emit("DriftDetected", message, _json(changes), changed_by=calls)
        if found:
            # A repair remembers what it has mended so far. What went away by itself is news when it comes back.
            state.drift = _combined(found, state.drift if state.sent else [])

    def may_repair(self) -> bool:
        """Repeated repairs mean that something else manages the resource too, so they come ever more slowly."""
        state, now = self.run.state, self.run.services.now()
        if self.manifest.metadata.only_reports_drift:
            self.run.judge("UpToDate", False, "Drifted", f"left as it is: {', '.join(c['path'] for c in state.drift)}")
            return False
        if state.sent:
            return True
        if now - state.repaired_at > _REPAIRS_FORGOTTEN_SECONDS:
            state.repairs = 0
        if state.repairs >= _PROMPT_REPAIRS:
            pause = _FIRST_PAUSE_SECONDS * 2 ** min(state.repairs - _PROMPT_REPAIRS, 8)
            due_at = state.repaired_at + min(pause, _LONGEST_PAUSE_SECONDS)
            if now < due_at:
                raise WaitingUntil(f"it keeps drifting, so the next repair is at {timestamp(due_at)}", due_at)
        state.repairs, state.repaired_at = state.repairs + 1, now
        return True

    def _update(self, observed: Observation, changes: list[Change]) -> None:
        run, state, reading = self.run, self.run.state, self.reading
        attempt = digest([change.path for change in changes], reading.desired, run.declaration.generation)
        if attempt != state.attempt:
            state.attempt, state.attempts = attempt, 0
        if state.attempts >= MAX_ATTEMPTS and run.services.now() < self._next_attempt_at:
            raise Terminal(
                f"{_paths(changes)} still differs after {MAX_ATTEMPTS} updates, so they have stopped; "
                "a sweep tries once more after 10 minutes, and then ever more rarely"
            )

        run.approach_write()
        # New fields are ours from before the call. Old values stand until after it, for those that cannot be read.
        state.holding.last_applied = merge_applied(reading.desired, state.holding.last_applied)
        state.sent, state.unanswered = _combined(_stored(changes), state.sent), digest(reading.desired)
        if not self.is_drift:
            state.converged = ""
        values = {c.top_level_field: digest(reading.desired.get(c.top_level_field)) for c in changes}
        # Without an answer, reading a value back proves the write only if no recent one can have hidden that value.
        written = state.holding.written
        written |= {name: value if written.get(name, value) == value else "" for name, value in values.items()}
        try:
            with run.writing_to_cloud():
                reading.kind.driver.update(reading.api, reading.target, observed, reading.diff.changed)
        except Waiting as waiting:
            run.judge("UpToDate", False, "Updating", f"updating {_paths(changes)}: {waiting.message}")
            raise
        written |= values
        state.holding.last_applied = merge_applied(state.holding.last_applied, reading.desired)
        state.attempts, state.tries, state.unanswered = state.attempts + 1, 0, ""
        state.attempted_at = run.services.now()
        run.judge("UpToDate", False, "Updating", f"updating {_paths(changes)}")
        raise Waiting("being updated", at_least=_READ_BACK_SECONDS[min(state.attempts, MAX_ATTEMPTS) - 1])

    @property
    def _next_attempt_at(self) -> float:
        """An update that was undone by hand looks just like one that did nothing, so updates never stop for good."""
        state = self.run.state
        pause = _FIRST_PAUSE_SECONDS * 2 ** min(state.attempts - MAX_ATTEMPTS, 20)
        return state.attempted_at + min(int(pause), _LONGEST_STOP_SECONDS)

    def _forget_abandoned_update(self) -> None:
        """If the manifest goes back on a change that the cloud refused, matching it again is no update."""
        state = self.run.state
        if state.unanswered not in ("", digest(self.reading.desired)):
            state.sent, state.unanswered = [], ""

    def _matched(self, observed: Observation) -> None:
        run, state = self.run, self.run.state
        drifted = {change["path"] for change in state.drift}
        if state.drift:
            run.emit("DriftRepaired", f"matches its manifest again: {', '.join(sorted(drifted))}", state.drift)
        updated = [change for change in state.sent if change["path"] not in drifted]
        if updated:
            run.emit("Updated", f"updated {', '.join(change['path'] for change in updated)}", updated)
        state.drift, state.sent, state.attempts, state.unanswered = [], [], 0, ""
        holding, doubted = state.holding, self._doubted_fields()
        holding.last_applied = self.reading.desired | {
            name: value for name, value in holding.last_applied.items() if name in doubted
        }
        state.converged = digest(self.reading.desired)
        state.doubtful = run.may_lag and bool(doubted or holding.undo or holding.delete_sent_at)
        lag = observed.under_way or observed.outdated
        run.judge("UpToDate", not lag, "Updating" if observed.under_way else "Outdated" if lag else "Matches", lag)
        if not doubted:
            run.drop_edges(dependencies=True)

    def _doubted_fields(self) -> set[str]:
        """Those that match without having been sent as they are now, so perhaps only because the read is old.

        Their earlier values stay owned, and what those refer to stays in use.
        """
        holding, desired = self.run.state.holding, self.reading.desired
        if not self.run.may_lag:
            holding.written = {}
            return set()
        changed = {name for name, value in holding.last_applied.items() if value != desired.get(name)}
        return {
            name for name in changed | set(holding.written) if holding.written.get(name) != digest(desired.get(name))
        }

    def _mark_owned(self, observed: Observation) -> bool:
        reading, driver = self.reading, self.reading.kind.driver
        if not (driver.taggable and self.may_update) or bears(observed.tags, reading.target.owner_tags):
            return False
        self.run.approach_write()
        with self.run.writing_to_cloud():
            driver.mark_owned(reading.api, reading.target, observed)
        return True

    def _undo_preparation(self, observed: Observation) -> None:
        """After a cancelled deletion. What the manifest declares is left to the ordinary update."""
        holding, reading = self.run.state.holding, self.reading
        declared = reading.target.desired if self.may_update else {}
        undo = {k: value for k, value in holding.undo.items() if k not in declared and observed.fields.get(k) != value}
        if undo:
            self.run.approach_write()
            with self.run.writing_to_cloud():
                reading.kind.driver.update(reading.api, reading.target, observed, undo)
        # A field that seems to need no undoing may have been read before it was changed.
        unsure = holding.undo.keys() - undo.keys() - declared.keys() if self.run.may_lag else ()
        holding.undo = {name: value for name, value in holding.undo.items() if name in unsure}
        if undo:
            raise Waiting("undoing the preparation for its deletion")


def _paths(changes: Sequence[Change]) -> str:
    return ", ".join(change.path for change in changes)


def _json(changes: Sequence[Change]) -> list[Values]:
    return [change.as_json() for change in changes]


def _stored(changes: Sequence[Change]) -> list[Values]:
    return fitting(_json(changes), _STORED_CHANGES_BYTES)


def _combined(latest: list[Values], earlier: list[Values]) -> list[Values]:
    paths = {change["path"] for change in latest}
    return fitting(latest + [change for change in earlier if change["path"] not in paths], _STORED_CHANGES_BYTES)

"""One pass over one record, under its lease: the state as it changes, the events that go with it, and its edges."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

from sailplane.engine.api.digests import digest
from sailplane.engine.api.errors import Paused, ReconcileError
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.attribution import OutsideCall, calls_on
from sailplane.engine.store.edges import DEPENDENCIES, Edge, address, driver_of, selection, users_of
from sailplane.engine.store.events import Reason, Severity, Subject, event, shortened
from sailplane.engine.store.pauses import Pause, strongest
from sailplane.engine.store.records import Condition, ConditionType, Record, State, record_key
from sailplane.engine.store.services import Services
from sailplane.engine.store.table import MAX_STATE_BYTES, Attribute, TooLarge, Write
from sailplane.engine.store.tasks import Lease, wake
from sailplane.manifests.catalog import Kind
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.values import Values

T = TypeVar("T")

_EDGES_PER_WRITE = 80  # A transaction also holds the state and its events.
_LONGEST_INVOCATION_SECONDS = 900
_MAX_CONDITION_BYTES = 4096
_RESERVED_BYTES = 24 * 1024
"""Of the state's share, so that a full record can still say that it is, and be deleted."""


class Pass:
    def __init__(self, services: Services, lease: Lease) -> None:
        self.services = services
        self.lease = lease
        self.record = Record(lease.item)
        self.key, self.declaration, self.state = self.record.key, self.record.declaration, self.record.state
        self.began_at = services.now()
        """No read of this pass is older."""
        self.may_lag = self.state.holding.may_lag_at(self.began_at)
        """The cloud's reads may not show what earlier passes wrote."""
        self.brake = Pause.on(lease.item)
        """The record's own, until the stack's has been read."""
        self.needed: set[Edge] = set()
        """The edges that this pass has relied on."""
        self.judged: set[ConditionType] = set()
        self._events: list[Write] = []
        self._stored: str | None = lease.item.get("state")
        self._room = MAX_STATE_BYTES - (0 if self.record.withdrawn else _RESERVED_BYTES)

    @cached_property
    def kind(self) -> Kind:
        return self.record.kind_in(self.services.catalog)

    @cached_property
    def manifest(self) -> Manifest:
        return self.kind.model.model_validate(self.declaration.body)

    def revive(self) -> None:
        """Cancels the deletion of a record that is declared again."""
        self.state.deleting_since, self.state.gone = None, False

    def roll_back(self) -> None:
        """Returns to what is stored, after the state has outgrown the record."""
        self.state = State.model_validate_json(self._stored or "{}")
        self.judged.clear()
        self._events.clear()
        self._room = MAX_STATE_BYTES

    def emit(
        self,
        reason: Reason,
        message: str,
        changes: Sequence[Values] = (),
        severity: Severity | None = None,
        changed_by: Sequence[OutsideCall] = (),
    ) -> None:
        """The event is stored with the next save."""
        subject = Subject.resource(self.key, self.declaration.body["apiVersion"], self.declaration.file)
        self._events.append(
            event(self.services, subject, reason, message, changes=changes, severity=severity, changed_by=changed_by)
        )

    def clear_calls(self) -> list[OutsideCall]:
        """Ticks off others' calls, now that their effect has been seen. Returns those that were open, oldest first."""
        calls = {
            number: call for number, call in calls_on(self.lease.item).items() if number > self.state.calls_cleared
        }
        self.state.calls_cleared = max(calls, default=self.state.calls_cleared)
        return sorted(calls.values(), key=lambda call: call.time)

    def report(self, reason: Reason, message: str) -> None:
        """Emits an event about trouble, unless it is the trouble that was reported last."""
        trouble = digest(reason, message, self.declaration.generation)
        if trouble != self.state.reported:
            self.state.reported = trouble
            self.emit(reason, message)

    def judge(self, condition: ConditionType, status: bool, reason: str, message: str = "") -> None:
        earlier = self.state.conditions.get(condition)
        self.judged.add(condition)
        self.state.conditions[condition] = Condition(
            status=status,
            reason=reason,
            message=shortened(message, _MAX_CONDITION_BYTES),
            generation=self.declaration.generation,
            since=earlier.since if earlier and earlier.status == status else self.services.now(),
        )

    def judge_ready(self, reason: str, message: str = "", *, expected: bool = False) -> None:
        """`expected` marks a spell of not being Ready that is a part of ordinary work."""
        ready = reason == "Available"
        if ready and not self.state.ready:
            self.emit("Ready", f"{self.key.label} is ready")
        elif self.state.ready and not ready:
            self.emit("NotReady", message, severity="info" if expected else None)
        self.judge("Ready", ready, reason, message)

    def surveying(self, read: Callable[[DependencyTracker], T]) -> T:
        """Repeats a read of other records until every edge that it calls for was stored before it."""
        while True:
            survey = DependencyTracker(self.services, self.key)
            try:
                result = read(survey)
            except ReconcileError:
                if not self._store_edges(survey.edges):
                    raise
            else:
                if not self._store_edges(survey.edges):
                    return result

    def keep_edges(self, edges: set[Edge]) -> None:
        """Stores edges that the manifest may not call for. They go as any other does that is no longer needed."""
        self._store_edges(edges - set(map(Edge.parse, self.state.edges)))

    def drop_edges(self, *, dependencies: bool) -> None:
        """Removes the watches that this pass did not need, and if asked the dependencies too."""
        stale = [edge for edge in map(Edge.parse, self.state.edges) if edge not in self.needed]
        for chunk in _chunks(edge for edge in stale if dependencies or edge.relation == "watches"):
            self.state.edges = sorted(set(self.state.edges) - set(map(str, chunk)))
            self.save(*(edge.removing(self.key) for edge in chunk))

    def save(self, *writes: Write, if_unchanged: bool = False) -> None:
        """Stores the state, its events and the writes at once. `if_unchanged`: the declaration and the brake."""
        self._note_news()
        encoded = self.state.encoded_within(self._room)
        unchanged: dict[str, Attribute] = {"revision": self.record.revision, "brake": self.lease.item.get("brake")}
        expect = unchanged if if_unchanged else {}
        if writes or expect or self._events or encoded != self._stored:
            self._commit(self.lease.writing({"state": encoded}, **expect), *writes)
            self._stored = encoded

    def heed(self, brake: Pause | None) -> None:
        self.brake = strongest(self.brake, brake)

    def require_no_brake(self) -> None:
        if self.brake:
            raise Paused(str(self.brake))

    def approach_write(self) -> None:
        """Comes before the state is changed for a write to the cloud, and raises if now is not the time for one."""
        self.services.require_time()
        self.heed(Pause.of_stack(self.services.table))
        self.require_no_brake()

    def prepare_write(self) -> None:
        """Comes before every write to the cloud. It proves that the lease holds, and that the manifest still stands."""
        self.save(if_unchanged=True)

    @property
    def cut_off_at(self) -> float:
        """If this pass dies, nobody can tell when before this time its call was made."""
        return min(self.services.deadline, self.services.now() + _LONGEST_INVOCATION_SECONDS)

    @contextmanager
    def writing_to_cloud(self) -> Iterator[None]:
        """Surrounds a driver's write."""
        self.state.holding.written_at = self.cut_off_at
        try:
            self.prepare_write()
            yield
        finally:
            self.state.holding.written_at = self.services.now()

    def announce(self) -> None:
        """Wakes whoever has yet to learn of a change, once that change is stored."""
        self._note_news()
        if self.state.news is None:
            return
        self.save()
        for user in sorted(self._audience()):
            if user > self.state.told_up_to:
                self.services.require_time()
                wake(self.services.table, record_key(ResourceKey.parse(user)))
                self.state.told_up_to = user
        self.state.news, self.state.told_up_to = None, ""

    def finish(self, due_at: float | None) -> None:
        self._commit(self.lease.finishing({"state": self.state.encoded_within(self._room)}, due_at))

    def interrupt(self) -> None:
        """Keeps what was done, and leaves the rest to another pass."""
        self._note_news()
        try:
            self._commit(self.lease.yielding({"state": self.state.encoded_within(self._room)}))
        except TooLarge:
            self.services.table.update(self.lease.yielding({}))

    def _commit(self, *writes: Write) -> None:
        self.services.table.transact(*writes, *self._events)
        self._events.clear()

    def _store_edges(self, edges: set[Edge]) -> bool:
        """False if they were all there."""
        missing = edges - set(map(Edge.parse, self.state.edges))
        for chunk in _chunks(missing):
            self.state.edges = sorted({*self.state.edges, *map(str, chunk)})
            self.save(*(edge.adding(self.key) for edge in chunk))
        if not missing:
            self.needed |= edges
        return bool(missing)

    def _note_news(self) -> None:
        """Marks a change as unannounced in the very write that makes it visible, so that a crash cannot lose it."""
        state = self.state
        dependencies = [edge for edge in state.edges if Edge.parse(edge).relation != "watches"]
        manages = state.holding.held and bool(state.exports)  # Its parts may then be adopted.
        offer = digest(self.declaration.edition, state.exports, manages, state.deleting_since, state.gone)
        pause = state.progress == "paused" and (state.brake or True)
        # A deletion may be held by what the manifest of a stuck record says.
        stuck_at = state.progress in ("waiting", "failed", "paused") and state.revision
        readiness = state.ready and (state.has_arrived or "updating")
        progress = digest(readiness, pause, stuck_at, state.external, state.claim, state.waiting_for, dependencies)
        if (offer, progress) != state.views:
            state.news = "users" if offer != state.views[0] else state.news or "watchers"
            state.views, state.told_up_to = (offer, progress), ""

    def _addresses(self) -> list[str]:
        """What a literal value that names the resource stands for. Nothing until the resource has been seen."""
        external, driver = self.state.external, driver_of(self.services.catalog, self.key.kind_key)
        names = filter(None, map(self.state.exports.get, ("name", "nickname")))
        return [address(driver, name, external.place) for name in names] if driver and external else []

    def _audience(self) -> set[str]:
        table, key = self.services.table, self.key
        if self.state.news == "watchers":
            return {str(user) for _, user in users_of(table, str(key), "watches")}
        labels = [None, *self.record.metadata.labels.items()]
        # Those who name the resource literally depend on it as much as those with a Ref, as on a template's versions.
        names = self._addresses()
        targets = [str(key), *names, *(selection(key.kind_key, key.namespace, label) for label in labels)]
        users = {user for target in targets for _, user in users_of(table, target, "watches", *DEPENDENCIES)}
        return set(map(str, users - {key}))


def _chunks(edges: Iterable[Edge]) -> list[list[Edge]]:
    ordered = sorted(edges)
    return [ordered[start : start + _EDGES_PER_WRITE] for start in range(0, len(ordered), _EDGES_PER_WRITE)]

"""Stands in for the drivers. Reads go to the cloud; writes are only noted, and later reads show their effect."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from sailplane.engine.api.changes import Change
from sailplane.engine.api.driver import Driver, Observation, Phase, Target
from sailplane.engine.api.errors import NeedsApproval, ReconcileError, Terminal, Waiting, WaitingForRecord
from sailplane.engine.managed.binding import Placement, Witness
from sailplane.engine.managed.external import Reading
from sailplane.engine.managed.updating import Updater
from sailplane.engine.plan.model import Cause, Step
from sailplane.engine.plan.unknowns import Placeholders, as_caller, has_placeholder, unreadable
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.secrets.connection import secrets_named
from sailplane.engine.store.edges import DEPENDENCIES, address
from sailplane.engine.store.records import Record, record_key
from sailplane.engine.store.services import Services
from sailplane.engine.store.tasks import wake
from sailplane.manifests.blocks import Block, fields_of
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.markers import Refers
from sailplane.manifests.values import Values

_PASSING_PHASES = (Phase.PENDING, Phase.CREATING, Phase.UPDATING)


class Foresight(Protocol):
    """Knows the writes whose effect shows in what the drivers of other kinds read."""

    def view(self, driver: Driver[Any], api: Any, target: Target) -> Any:
        """The API as it will answer that driver once the writes so far are made."""

    def created(self, driver: Driver[Any], target: Target, name: str) -> None: ...

    def updated(self, driver: Driver[Any], target: Target, observed: Observation, changed: Values) -> bool:
        """Whether the resource's users will now read something else."""


@dataclass
class Scene:
    """A record's latest read."""

    placement: Placement
    reading: Reading
    is_drift: bool

    @property
    def steps(self) -> list[Step]:
        return [Step.of(change, self._cause(change)) for change in self.reading.diff.changes]

    def _cause(self, change: Change) -> Cause:
        if self.reading.observed and change in self.reading.observed.follow_ups:
            return "follow-up"
        return "drift" if self.is_drift else "reset" if change.resets else "edit"


@dataclass
class Script:
    """What the reconciler did to one record's resource."""

    created: Values | None = None
    """The fields that it was created with."""
    made: list[Change] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    """The last change to each path."""
    restored: bool = False
    """The preparation for a deletion was undone."""
    marked: bool = False
    deleted: bool = False
    remark: str = ""
    """What the cloud has to say."""


class Stage:
    """What the understudies of one plan share."""

    def __init__(self, before: Services, foresight: Foresight) -> None:
        self.before = before
        self.foresight = foresight
        self.placeholders = Placeholders()
        self.scenes: dict[ResourceKey, Scene] = {}
        self.scripts: defaultdict[ResourceKey, Script] = defaultdict(Script)
        self.overridden: dict[str, Observation | None] = {}
        """By address, the resources that were created, and None for those that were deleted."""
        self.exports: set[str] = set()
        """All that a reference may take from a resource, among the kinds in use."""

    def expect_references_from(self, block: type[Block]) -> None:
        self.exports.update(_exports_taken(block))


class Understudy(Witness):
    def __init__(self, driver: Driver[Any], stage: Stage) -> None:
        self._driver = driver
        self._stage = stage
        self._scenes: dict[int, Scene] = {}
        """By the identity of the target, which is all that a driver's methods are given."""

    def __getattr__(self, name: str) -> Any:
        """The driver's facts, and its methods that make no call."""
        return getattr(self._driver, name)

    def witness(self, placement: Placement, reading: Reading) -> None:
        scene = Scene(placement, reading, Updater(placement.run, placement.manifest, reading).is_drift)
        self._scenes[id(reading.target)] = self._stage.scenes[placement.run.key] = scene
        reading.made = list(self._script(reading.target).made)

    def find(self, api: Any, target: Target) -> str | None:
        try:
            name = self._driver.find(api, target)
        except Exception as error:
            if isinstance(error, ReconcileError) and has_placeholder(error.message):
                return None  # It looked inside something that does not exist yet.
            raise unreadable(error) from None
        return None if name and self._address(target, name) in self._stage.overridden else name

    def observe(self, api: Any, targets: Sequence[Target]) -> Mapping[str, Observation]:
        overridden, found = self._stage.overridden, dict[str, Observation]()
        if real := [t for t in targets if self._address(t) not in overridden and not has_placeholder(t.name)]:
            with as_caller():
                found |= self._driver.observe(self._stage.foresight.view(self._driver, api, real[0]), real)
        for target in targets:
            if observed := found.pop(target.name, None):
                observed = self._settled(target, observed)
            if observed := overridden.get(self._address(target), observed):
                found[target.name] = observed
        return found

    def create(self, api: Any, target: Target, token: str) -> str:
        stage, placement = self._stage, self._scenes[id(target)].placement
        run = placement.run
        name = target.name or stage.placeholders.make(run.key, "name")
        exports = {export: stage.placeholders.make(run.key, export) for export in stage.exports - {"name"}}
        earlier = Record.read(stage.before.table, run.key)
        if earlier and earlier.state.external == run.state.external and not self._driver.named_by_cloud:
            exports |= earlier.state.exports  # They follow from its name and place, which stay.
        if nickname := self._driver.nickname(target.desired):
            exports["nickname"] = nickname
        details = {key: stage.placeholders.make(run.key, key) for key in _expected_details(placement)}
        stage.overridden[self._address(target, name)] = Observation(
            {}, exports=exports, tags=dict(target.owner_tags), connection_details=details, imagined=True
        )
        self._script(target).created = run.state.holding.last_applied
        stage.foresight.created(self._driver, target, name)
        return name

    def update(self, api: Any, target: Target, observed: Observation, changed: Values) -> None:
        scene, script = self._scenes[id(target)], self._script(target)
        if changed is not scene.reading.diff.changed:
            script.restored = True
            return
        paths = {step.path for step in scene.steps}
        script.steps = [step for step in script.steps if step.path not in paths] + scene.steps
        script.made += scene.reading.diff.changes
        if self._stage.foresight.updated(self._driver, target, observed, changed):
            run = scene.placement.run
            for user in _users(run.services, run.record):
                wake(run.services.table, record_key(user))

    def mark_owned(self, api: Any, target: Target, observed: Observation) -> None:
        self._script(target).marked = True

    def prepare_deletion(self, api: Any, target: Target, observed: Observation) -> Values:
        """The preparation itself counts as a part of the deletion."""
        try:
            if preparation := self._driver.prepare_deletion(api, target, observed):
                self._foresee_hold(api, target, replace(observed, fields=observed.fields | preparation))
        except NeedsApproval as hold:
            raise WaitingForRecord(hold.message) from None
        except Waiting as waiting:
            # The cloud still shows the users that this plan removes, and does not tell them from strangers.
            users = _users(self._stage.before, self._scenes[id(target)].placement.run.record)
            if not any(script.deleted or script.made for script in map(self._stage.scripts.__getitem__, users)):
                raise WaitingForRecord(waiting.message) from None
            self._script(target).remark = f"it goes once nothing holds it; for now, the cloud says: {waiting.message}"
        except Exception as error:
            is_drivers_own = isinstance(error, Terminal) and not error.code
            raise (error if is_drivers_own else unreadable(error)) from None
        return {}

    def _foresee_hold(self, api: Any, target: Target, prepared: Observation) -> None:
        """A driver looks for running work only once the resource takes no more."""
        try:
            self._driver.prepare_deletion(api, target, prepared)
        except NeedsApproval as hold:
            self._script(target).remark = hold.message
        except Waiting:
            return

    def delete(self, api: Any, target: Target, observed: Observation) -> None:
        self._script(target).deleted = True
        self._stage.overridden[self._address(target)] = None

    def _settled(self, target: Target, observed: Observation) -> Observation:
        """As it will be once the cloud has finished what it is doing, and taken the planned writes."""
        script = self._script(target)
        if observed.phase is Phase.DELETING:
            script.remark = "the cloud is deleting it"
            self._stage.overridden[self._address(target)] = None
        elif observed.phase is Phase.FAILED:
            script.remark = f"the cloud calls it failed: {observed.reason}"
        elif observed.phase in _PASSING_PHASES or observed.under_way:
            script.remark = f"the cloud is at work on it: {observed.under_way or observed.reason}"
        elif observed.outdated:
            script.remark = observed.outdated
        phase = Phase.FAILED if observed.phase is Phase.FAILED and not script.made else Phase.READY
        tags = observed.tags | (target.owner_tags if script.marked else {})
        problem = observed.details_error and unreadable(observed.details_error)
        return replace(observed, phase=phase, under_way="", tags=tags, details_error=problem)

    def _script(self, target: Target) -> Script:
        return self._stage.scripts[self._scenes[id(target)].placement.run.key]

    def _address(self, target: Target, name: str = "") -> str:
        return address(self._driver, name or target.name, target.place)


def _expected_details(placement: Placement) -> Iterator[str]:
    """Only the cloud knows which it will give, so they are taken to be those that its secrets hold now."""
    run = placement.run
    secrets = list(map(ResourceKey.parse, run.state.holding.published))
    with suppress(WaitingForRecord):
        secrets += secrets_named(DependencyTracker(run.services, run.key), placement.manifest)
    return (key for secret in secrets for key in run.services.secrets.read(secret) or ())


def _users(services: Services, record: Record) -> list[ResourceKey]:
    survey = DependencyTracker(services, record.key)
    return [user.key for _, user in survey.users(survey.aliases(record), *DEPENDENCIES)]


def _exports_taken(block: type[Block]) -> Iterator[str]:
    for item in fields_of(block):
        if refers := item.marker(Refers):
            yield refers.export
        elif item.block:
            yield from _exports_taken(item.block)

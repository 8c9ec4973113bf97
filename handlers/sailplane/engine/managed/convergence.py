"""Brings a declared resource into being, and says from a fresh read how it stands."""

from sailplane.engine.api.changes import VANISHED
from sailplane.engine.api.digests import digest
from sailplane.engine.api.driver import Observation, Phase
from sailplane.engine.api.errors import (
    AT_ONCE,
    ReconcileError,
    Retryable,
    Terminal,
    Unusable,
    Waiting,
    WaitingForRecord,
    WaitingUntil,
)
from sailplane.engine.diff.compare import let_go, merge_applied
from sailplane.engine.diff.mapping import to_cloud
from sailplane.engine.managed.absence import misnaming, shown
from sailplane.engine.managed.binding import Placement
from sailplane.engine.managed.external import Continuation, Reading
from sailplane.engine.managed.updating import Updater
from sailplane.engine.ownership.adoption import AdoptionHeld, require_evidence
from sailplane.engine.ownership.locks import inherit_secrets
from sailplane.engine.ownership.renames import inherited_name
from sailplane.engine.ownership.tags import STACK_TAG, other_stack
from sailplane.engine.references.resolver import Resolution, awaited, explained, resolve
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.secrets.connection import publish
from sailplane.engine.store.records import Intent
from sailplane.engine.store.services import Connection
from sailplane.manifests.managed import layered
from sailplane.manifests.metadata import EXTERNAL_NAME


def begin_convergence(placement: Placement) -> Continuation:
    run, state = placement.run, placement.run.state

    def look_around(survey: DependencyTracker) -> tuple[Connection, Resolution]:
        for key in placement.manifest.needs():
            survey.link("uses", key)
        connection = placement.connect(survey)
        return connection, resolve(survey, placement.kind, placement.manifest, state, placement.place(connection))

    connection, resolution = run.surveying(look_around)
    state.resolved, state.choices = resolution.resolved, resolution.choices
    state.waiting_for = awaited(resolution.waits)

    external, moves = placement.wanted_pin(connection, resolution.at_creation), []
    if state.external and placement.committed and (moves := list(placement.moves(state.external, external))):
        external = state.external
        connection = run.surveying(lambda survey: placement.reconnect(survey, external))
    else:
        placement.settle_on(external)
    if not placement.committed:
        # What an observed resource matched, or a refused create asked for, was never Sailplane's to reset.
        state.holding.last_applied = {}
        run.drop_edges(dependencies=True)
        if resolution.blocks_creation and not state.exports:
            raise WaitingForRecord(resolution.message)

    desired = resolution.desired
    state.holding.last_applied = let_go(state.holding.last_applied, resolution.initial, desired)
    if state.holding.completing:
        volatile = placement.kind.driver.volatile
        desired = layered({name: value for name, value in resolution.initial.items() if name not in volatile}, desired)
    reading = placement.reading(connection, external, desired, known_by=resolution.at_creation)
    if state.choices != resolution.choices:
        raise WaitingUntil("taking over what the earlier manifest's selectors chose", AT_ONCE)
    return Continuation(reading, _Convergence(placement, resolution, reading, moves).proceed)


class _Convergence:
    def __init__(self, placement: Placement, resolution: Resolution, reading: Reading, moves: list[str]) -> None:
        self.placement, self.resolution, self.reading, self.moves = placement, resolution, reading, moves
        self.run, self.state, self.holding = placement.run, placement.run.state, placement.run.state.holding
        self.spec, self.driver = placement.manifest.spec, placement.kind.driver
        self.updater = Updater(placement.run, placement.manifest, reading)

    def proceed(self) -> None:
        self.state.seen = self.reading.summary
        try:
            if self.reading.observed is None:
                self.absent()
            else:
                self.present(self.reading.observed)
        finally:
            self.state.desired = None if self.reading.desired == self.holding.last_applied else self.reading.desired

    def absent(self) -> None:
        run, name = self.run, self.reading.target.name
        if self.moves or not self.may_create_at_once():
            self.placement.wait_if_it_may_appear()
        if self.holding.delete_sent_at is not None:
            run.emit("Deleted", f"deleted {name} before it was declared again")
            self.holding.delete_sent_at, self.holding.created_at, self.state.converged = None, None, ""
        existed, self.state.at_provider, self.state.exports = bool(self.state.exports), {}, {}
        if existed and self.resolution.initial:
            raise WaitingUntil("the resource is gone", AT_ONCE)  # The references in `initProvider` count again.
        if self.moves:
            self.placement.forget()
            raise WaitingUntil("the resource at the earlier place is gone", AT_ONCE)
        if self.driver.named_by_cloud and not (name or self.placement.committed or self.spec.observes_only):
            self.take_over_if_renamed()

        drifted = self.updater.is_drift
        run.judge_ready("Unavailable" if drifted else "Creating", "the resource was not found")
        if drifted:
            self.updater.note_drift([VANISHED])
        self.require_right_to_create()
        run.require_no_brake()
        self.require_targets()
        if drifted and not self.updater.may_repair():
            return
        if self.driver.named_by_cloud and name:
            # Without the old name, the next pass looks by tags before it creates, and after a crash too.
            self.placement.forget()
            raise WaitingUntil("the resource is gone, and will be created again", AT_ONCE)
        self.create()

    def require_right_to_create(self) -> None:
        reading, metadata = self.reading, self.placement.manifest.metadata
        name, place = reading.target.name, shown(reading.target.place)
        if not self.spec.allows("Create"):
            cause = misnaming(reading.kind, reading.api, reading.target, metadata)
            raise Terminal(cause or f"{name} does not exist in {place}, and the management policies forbid creating it")
        if self.driver.named_by_cloud and name and metadata.external_name:
            remedy = f"remove the {EXTERNAL_NAME} annotation to have a new one created"
            raise Terminal(f"{name} does not exist in {place}; {remedy}")

    def take_over_if_renamed(self) -> None:
        run, external = self.run, self.state.external
        if external and (name := run.surveying(lambda survey: inherited_name(survey, run.record, external.place))):
            self.placement.settle_on(external.model_copy(update={"name": name}))
            raise WaitingUntil("taking the resource over from its earlier name", AT_ONCE)

    def may_create_at_once(self) -> bool:
        """Whether a create would do no harm if the resource only seemed absent."""
        if self.holding.intent:
            return self.unanswered_token() is not None and not (self.driver.named_by_cloud and self.reading.target.name)
        return not (self.driver.named_by_cloud or self.state.sent or self.holding.delete_sent_at)

    def unanswered_token(self) -> str | None:
        """Of a create that may be repeated."""
        intent, request = self.holding.intent, digest(self.resolution.at_creation)
        if self.driver.takes_token and intent and not intent.confirmed and intent.request in ("", request):
            return intent.token
        return None

    def require_targets(self) -> None:
        waits = self.resolution.waits + self.resolution.outdated
        if any(not wait.after_creation for wait in waits):
            self.state.waiting_for = awaited(waits)
            raise WaitingForRecord(explained(waits))

    def create(self) -> None:
        run, holding, target = self.run, self.holding, self.reading.target
        run.approach_write()
        earlier, values = holding.model_copy(deep=True), self.resolution.at_creation
        may_exist, token = self.placement.may_appear, self.unanswered_token() or run.services.new_id()
        holding.intent = intent = Intent(token=token, at=run.cut_off_at, request=digest(values))
        # Until this create succeeds, it may turn out that an earlier one did, with other values.
        holding.held, holding.last_applied = False, merge_applied(holding.last_applied if may_exist else {}, values)
        target.desired = target.last_applied = to_cloud(self.placement.kind.parameters, values, self.driver.casing)
        holding.memory.clear()
        self.state.converged, self.state.attempts = "", 0
        run.judge_ready("Creating", "being created")
        try:
            with run.writing_to_cloud():
                name = self.driver.create(self.reading.api, target, token)
        except ReconcileError as problem:
            run.judge_ready("Creating", problem.message)
            # With a token the SDK retries, and its last try says nothing of the earlier ones.
            if not (isinstance(problem, Retryable) and (problem.unknown_outcome or self.driver.takes_token)):
                holding.intent = earlier.intent
                if may_exist:
                    holding.held, holding.memory = earlier.held, earlier.memory
            elif earlier.intent and not may_exist:
                run.report("Failed", problem.message)  # The looking in between hides that the failures are in a row.
            raise
        finally:
            intent.at = run.services.now()
        intent.confirmed, holding.last_applied, holding.undo, holding.written = True, values, {}, {}
        self.created(name)
        if self.state.external:
            self.placement.settle_on(self.state.external.model_copy(update={"name": name}))
        self.state.tries = 0
        raise Waiting("being created")

    def created(self, name: str) -> None:
        self.holding.held, self.holding.completing, self.holding.created_at = True, True, self.run.services.now()
        self.run.emit("Created", f"created {name}")

    def present(self, observed: Observation) -> None:
        was_completing, earlier_exports = self.holding.completing, self.state.exports
        self.take_ownership(observed)
        if self.holding.published and not self.run.brake:
            inherit_secrets(self.run)  # Now, as a refusal may keep this pass from publishing.
        self.state.at_provider = self.reading.at_provider
        self.state.exports = {"name": self.reading.target.name} | observed.exports
        if nickname := self.driver.nickname(observed.fields):
            self.state.exports["nickname"] = nickname
        if self.resolution.initial and self.holding.completing and not was_completing:
            raise WaitingUntil("being created", AT_ONCE)  # This read left out the initial values.
        self.judge_readiness(observed)
        if self.state.exports != earlier_exports and self.resolution.names(self.run.key):
            raise WaitingUntil("it refers to itself", AT_ONCE)  # No edge leads from a record to itself.
        if self.resolution.initial and was_completing and not self.holding.completing:
            raise WaitingUntil("letting go of the initial values", AT_ONCE)
        if self.resolution.waits:
            raise WaitingForRecord(self.resolution.message)
        if observed.phase.refuses_writes:
            raise Waiting(observed.reason or observed.phase.name)
        if not self.run.may_lag:
            self.holding.delete_sent_at = None
        self.updater.converge(observed, self.moves)
        self.run.require_no_brake()
        if observed.details_error:
            raise observed.details_error
        publish(self.run, self.placement.manifest, observed.connection_details)
        if observed.phase is Phase.PENDING or observed.under_way:
            raise Waiting(observed.under_way or observed.reason)
        if observed.phase is Phase.FAILED:
            raise Unusable(observed.reason)

    def take_ownership(self, observed: Observation) -> None:
        if observed.owner:
            self.holding.held, self.holding.intent = False, None
            return
        run, holding, target = self.run, self.holding, self.reading.target
        intent, holding.intent = holding.intent, None
        if self.spec.observes_only:
            return
        if run.brake and not holding.held and intent is None:
            # An adoption under a brake would make the resource one to delete, before anyone has agreed to manage it.
            self.require_evidence(observed)
            return
        if stack := other_stack(run.services.settings, observed.tags):
            holding.held, holding.ceded = False, holding.held or holding.ceded
            remedy = f"remove its {STACK_TAG} tag to adopt it"
            raise self.not_ours(Terminal(f"{target.name} belongs to the stack {stack}; {remedy}"))
        if holding.held:
            return
        if self.placement.results_from(intent, observed):
            self.created(target.name)
        elif observed.phase is Phase.DELETING:
            raise Waiting(f"an earlier {target.name} is still being deleted")
        elif refusals := self.updater.refusals():
            # It may be a stranger of the same name. Adopted, it would be deleted along with the mistaken manifest.
            raise self.not_ours(Terminal(f"{target.name} exists, and is not adopted: {'; '.join(refusals)}"))
        else:
            self.require_evidence(observed)
            holding.held, holding.ceded = True, False
            run.emit("Adopted", f"adopted {target.name}, which already existed")

    def require_evidence(self, observed: Observation) -> None:
        try:
            require_evidence(self.run, self.driver, self.reading.target.name, observed)
        except AdoptionHeld as hold:
            raise self.not_ours(hold) from None

    def not_ours(self, problem: ReconcileError) -> ReconcileError:
        """Nothing may refer to a stranger's resource through this manifest."""
        self.state.at_provider, self.state.exports = {}, {}
        self.run.judge_ready("Unavailable", problem.message)
        return problem

    def judge_readiness(self, observed: Observation) -> None:
        holding, phase = self.holding, observed.phase
        if holding.completing and not (self.resolution.waits or self.reading.diff.changes or phase.refuses_writes):
            # What was sent so far was a part of creating, and gets no event of its own.
            holding.completing, self.state.sent = False, []
        if phase is Phase.FAILED:
            self.run.judge_ready("Unavailable", observed.reason)
        elif phase is Phase.DELETING:
            self.run.judge_ready("Deleting", observed.reason)
        elif phase is Phase.CREATING or holding.completing:
            self.run.judge_ready("Creating", observed.reason or "being configured", expected=True)
        elif phase is Phase.READY:
            self.run.judge_ready("Available")
        else:
            earlier = self.state.conditions.get("Ready")
            reason = "Creating" if earlier and earlier.reason == "Creating" else "Unavailable"
            self.run.judge_ready(reason, observed.reason, expected=phase is Phase.UPDATING)

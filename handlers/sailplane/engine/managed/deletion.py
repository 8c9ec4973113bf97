"""Takes a withdrawn record from its grace period to the observed absence of its resource."""

from sailplane.engine.api.driver import ManagedKind, Observation, Phase
from sailplane.engine.api.errors import NeedsApproval, Waiting, WaitingUntil
from sailplane.engine.api.times import timestamp
from sailplane.engine.managed.binding import Placement
from sailplane.engine.managed.external import Continuation, Reading
from sailplane.engine.ownership import locks
from sailplane.engine.ownership.secrets import is_released_by, readers_of, release
from sailplane.engine.ownership.tags import other_stack
from sailplane.engine.removal.blockers import Held, check_files, check_readers, check_successors, check_users, find_heir
from sailplane.engine.removal.replacements import check_replacements
from sailplane.engine.runtime.context import Pass
from sailplane.engine.secrets.connection import unpublish
from sailplane.engine.secrets.controller import delete_secret
from sailplane.engine.store.approvals import is_approved
from sailplane.engine.store.events import Reason
from sailplane.engine.store.records import Holding, Record
from sailplane.engine.store.withdrawals import deletion_time, fate, needs_approval
from sailplane.manifests.keys import SECRET, ResourceKey
from sailplane.manifests.managed import ManagedResource

_STALLED_SECONDS = 900
_STALLED_TRIES = 10
"""Time alone does not tell, as it may have been spent waiting for other records."""


class _MayBeWanted(Held):
    hold = "rejected-version"


def is_empty(run: Pass) -> bool:
    """The record stands for nothing in the cloud, as after a rename. Nothing is lost by removing it."""
    return isinstance(run.kind, ManagedKind) and run.state.holds_nothing


def forget(run: Pass) -> None:
    """Removes the record, and leaves its resource and its secrets as they are."""
    run.state.holding.published = []
    name = run.state.external.name if run.state.external else run.key.label
    _Deletion(run).end("Orphaned", f"forgot {name or 'the resource'}, and left it as it is")


def begin_deletion(run: Pass) -> Continuation | None:
    deletion = _Deletion(run)
    deletion.start()
    if isinstance(run.kind, ManagedKind) and isinstance(run.manifest, ManagedResource):
        return deletion.begin_managed(Placement(run, run.kind, run.manifest))
    deletion.check_clear(deletes=False)
    if run.key.kind_key == SECRET:
        delete_secret(run)
    deletion.end("Deleted", f"removed {run.key.label}")
    return None


class _Deletion:
    def __init__(self, run: Pass) -> None:
        self.run, self.state = run, run.state
        self._files_checked = run.declaration.deleted_explicitly

    def start(self) -> None:
        run, now = self.run, self.run.services.now()
        if (protection := run.manifest.metadata.protected_by) and not is_empty(run):
            what = "annotation" if protection in run.manifest.metadata.annotations else "label"
            raise Held(f"protected by {protection}; to delete it, first declare it again without that {what}")
        due_at = deletion_time(run.declaration, run.services.settings)
        if due_at and now < due_at:
            message = f"it is {fate(run.record, run.manifest)} at {timestamp(due_at)} unless declared again"
            raise WaitingUntil(f"no longer declared; {message}", due_at)
        if self.state.deleting_since is None:
            self._check_files()
            self._check_limit()
            if self.state.holding.committed and not run.declaration.deleted_explicitly:
                self._check_holds()
            self.state.deleting_since, self.state.converged, self.state.tries = now, "", 0
            run.judge_ready("Deleting", "being removed", expected=True)
            run.save(if_unchanged=True)

    def check_clear(self, *, deletes: bool) -> None:
        run = self.run
        if run.key.kind_key == SECRET:
            self._check_secrets([run.key])
        else:
            run.surveying(lambda survey: check_users(survey, run.record, deletes=deletes))
            self._check_secrets(list(map(ResourceKey.parse, self.state.holding.published)))
        # Blockers can take long to go, and the files may have changed since the deletion started.
        self._check_files()

    def begin_managed(self, placement: Placement) -> Continuation | None:
        external, holding = self.state.external, self.state.holding
        if placement.manifest.spec.observes_only and external:
            self.check_clear(deletes=False)
            self.end("Orphaned", f"stopped observing {external.name}")
        elif external is None or not placement.committed:
            if external is None and self.state.exports:
                self.check_clear(deletes=False)  # It has handed its resource over, and its users have yet to follow.
            if self.state.successor:
                self.end("Orphaned", f"renamed to {ResourceKey.parse(self.state.successor).label}; nothing was deleted")
            else:
                self.end("Deleted", "removed the record; it held nothing in the cloud")
        elif self.run.declaration.spared or not placement.manifest.spec.allows("Delete"):
            self.check_clear(deletes=False)
            self.end("Orphaned", f"left {external.name or 'the resource'} in the cloud")
        else:
            if holding.delete_sent_at is None:
                self.check_clear(deletes=True)
            connection = self.run.surveying(lambda survey: placement.reconnect(survey, external))
            reading = placement.reading(connection, external, self.state.desired or holding.last_applied)
            reading.target.approved = is_approved(self.run.record, "in-use")
            return Continuation(reading, lambda: self._proceed(placement, reading))
        return None

    def end(self, reason: Reason, message: str) -> None:
        run, state = self.run, self.state
        locks.inherit_secrets(run)
        unpublish(run, keep=set())
        state.gone, state.exports, state.holding, state.external = True, {}, Holding(), None
        run.emit(reason, message)
        run.save(*locks.release(run), if_unchanged=True)

    def _proceed(self, placement: Placement, reading: Reading) -> None:
        observed, name = reading.observed, reading.target.name
        if observed is None:
            placement.wait_if_it_may_appear()
            self.end("Deleted", f"deleted {name}" if name else "removed the record; nothing was created")
        elif observed.owner or not self._is_ours(placement, observed):
            self.end("Orphaned", f"left {name} in the cloud, as it belongs to {observed.owner or 'someone else'}")
        elif observed.goes_with:
            self.end("Orphaned", f"left {name} in the cloud, as it can only be deleted with {observed.goes_with}")
        elif heir := self._heir(reading, observed):
            self.end("Orphaned", f"left {name} in the cloud, as {heir.key.label} lists it")
        else:
            self.state.at_provider = reading.at_provider
            if not self.state.holding.held:
                self.run.emit("Created", f"created {name}")  # By a call that got no answer.
                self.state.holding.created_at = self.run.services.now()
            self.state.holding.held, self.state.holding.intent = True, None
            try:
                self._advance(reading, observed)
            except Waiting as waiting:
                since = self.state.holding.delete_sent_at or self.state.deleting_since
                overdue = since and self.run.services.now() > since + _STALLED_SECONDS
                if overdue and self.state.tries >= _STALLED_TRIES and not isinstance(waiting, Held | NeedsApproval):
                    self.run.report("DeletionHeld", f"the deletion has stalled: {waiting.message}")
                raise

    def _is_ours(self, placement: Placement, observed: Observation) -> bool:
        if other_stack(self.run.services.settings, observed.tags):
            return False
        return self.state.holding.held or placement.results_from(self.state.holding.intent, observed)

    def _heir(self, reading: Reading, observed: Observation) -> Record | None:
        inline = reading.kind.driver.inline_list(observed)
        return self.run.surveying(lambda survey: find_heir(survey, self.run.record, inline)) if inline else None

    def _advance(self, reading: Reading, observed: Observation) -> None:
        run, holding, driver = self.run, self.state.holding, reading.kind.driver
        if observed.phase.refuses_writes:
            raise Waiting(observed.reason or observed.phase.name)
        trouble = f"; {observed.reason}" if observed.phase is Phase.FAILED else ""
        preparation = driver.prepare_deletion(reading.api, reading.target, observed)
        # Once more, just before the write: a user or a successor may have come while the cloud was being read.
        run.surveying(lambda survey: check_successors(survey, run.record, observed))
        self.check_clear(deletes=True)
        run.approach_write()
        if preparation:
            before = {name: observed.fields[name] for name in preparation if name in observed.fields}
            if not before.keys() <= holding.undo.keys():
                self.state.tries = 0
            holding.undo = before | holding.undo
            with run.writing_to_cloud():
                driver.update(reading.api, reading.target, observed, preparation)
            raise Waiting(f"being prepared for deletion{trouble}")
        if holding.delete_sent_at is None:
            holding.delete_sent_at, self.state.tries = run.services.now(), 0
        with run.writing_to_cloud():
            driver.delete(reading.api, reading.target, observed)
        holding.created_at = None
        raise Waiting(f"being deleted{trouble}")

    def _check_secrets(self, keys: list[ResourceKey]) -> None:
        """The readers of a secret hold the deletion up, until another manifest has taken it over."""
        run = self.run
        read = run.surveying(lambda survey: [key for key in keys if any(readers_of(survey, key))])
        if read:
            self._check_files()  # Once released, a secret may be overwritten.
            locks.inherit_secrets(run)
        labels = {key: run.services.secrets.describe(key) for key in read}
        ours = [
            key
            for key, label in labels.items()
            if label is None or label.deleted or release(run, key, label) or is_released_by(run.record, label)
        ]
        run.surveying(lambda survey: check_readers(survey, ours))

    def _check_limit(self) -> None:
        run = self.run
        if not is_empty(run) and needs_approval(run.services, run.record):
            self.state.held_withdrawal = run.declaration.withdrawn_at
            raise Held(
                f"more than {run.services.settings.removal_limit} resources were withdrawn within an hour; "
                "`sailplane approve` releases the removal, and declaring the resource again cancels it"
            )

    def _check_holds(self) -> None:
        run = self.run
        deletes = not isinstance(run.manifest, ManagedResource) or run.manifest.spec.allows("Delete")
        if deletes and run.declaration.may_be_wanted and not is_approved(run.record, "rejected-version"):
            raise _MayBeWanted(
                f"a version of {run.declaration.file} that was never accepted may have asked to keep it; "
                "`sailplane approve` deletes it, and `sailplane forget` leaves it in the cloud"
            )
        if not is_approved(run.record, "replacement"):
            run.surveying(lambda survey: check_replacements(survey, run.record))

    def _check_files(self) -> None:
        if not self._files_checked:
            self.run.surveying(lambda survey: check_files(survey, self.run.record))
            self._files_checked = True

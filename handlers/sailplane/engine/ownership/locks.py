"""One record at a time has the claim on a cloud resource, and only that record changes or deletes it."""

from dataclasses import replace
from itertools import islice

from sailplane.engine.api.errors import Waiting, WaitingForRecord
from sailplane.engine.ownership.forerunners import forerunners
from sailplane.engine.ownership.tags import bears, owner_tags
from sailplane.engine.runtime.context import Pass
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import DEPENDENCIES, Edge, claim_key
from sailplane.engine.store.pauses import Pause, pausing
from sailplane.engine.store.records import Holding, Record, record_key
from sailplane.engine.store.table import Stale, Write
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.values import Values

_MOST_FORERUNNERS = 8  # They share the claim's transaction, which holds 4 MiB.


def claim(run: Pass, address: str) -> None:
    """Gives up any other claim, and saves the state with the new one."""
    if run.state.claim == address:
        return
    if run.state.claim:
        run.save(*release(run))
    claimant, holder = run.surveying(lambda survey: _holder(survey, address, may_take_over=not run.record.withdrawn))
    expected = str(claimant) if claimant else None
    writes = [Write(claim_key(address), set={"holder": str(run.key)}, expect={"holder": expected})]
    if not (run.record.withdrawn or run.state.holding.committed):
        writes += [_supersede(run, record) for record in run.surveying(lambda survey: _superseded(survey, run))]
    if holder:
        writes += _take_over(run, holder, address)
    elif claimant and claimant != run.key:
        writes.append(Write(record_key(claimant), expect={"pk": None}, delete=True))  # Checks that it is still absent.
    run.state.claim, run.state.successor = address, None
    run.save(*writes)


def release(run: Pass) -> list[Write]:
    """The writes must be saved with the state."""
    address, run.state.claim = run.state.claim, None
    return [Write(claim_key(address), delete=True)] if address else []


def inherit_secrets(run: Pass) -> None:
    """Tags the connection secrets that came with the resource, however many records it has passed through."""
    holding, settings, store = run.state.holding, run.services.settings, run.services.secrets
    earlier = [owner_tags(settings, ResourceKey.parse(key)) for key in holding.publishers]
    for key in map(ResourceKey.parse, holding.published if earlier else ()):
        present = store.describe(key)
        if present and not present.deleted and any(bears(present.tags, tags) for tags in earlier):
            run.approach_write()
            store.relabel(key, replace(present, tags={**present.tags, **owner_tags(settings, run.key)}), present)
    holding.publishers = []


class Claimed(WaitingForRecord):
    """Another declared record has the claim."""


def _holder(
    survey: DependencyTracker, address: str, *, may_take_over: bool
) -> tuple[ResourceKey | None, Record | None]:
    """Whom the claim names, and that record if it must hand over. A claim whose record was lost binds nobody."""
    key = survey.claimant(address)
    holder = survey.record(key) if key and key != survey.own else None
    if key is None or holder is None:
        return key, None
    if holder.state.claim != address:
        raise Stale  # It let go between the two reads.
    if not (holder.withdrawn and may_take_over):
        survey.link("watches", key)
        raise Claimed(f"{key.label} already manages this cloud resource")
    return key, holder


def _superseded(survey: DependencyTracker, run: Pass) -> list[Record]:
    """The withdrawn forerunners. A declared one that is paused keeps its turn, as if it had the claim."""
    found = list(islice(forerunners(survey, run.record), _MOST_FORERUNNERS))
    for other in found:
        if not other.withdrawn and _pause_on(other) and not Pause.on(run.lease.item):
            survey.link("watches", other.key)
            raise Claimed(f"{other.key.label} declares the same cloud resource, and is paused")
    return [other for other in found if other.withdrawn]


def _supersede(run: Pass, forerunner: Record) -> Write:
    """Ends a rename as it would have ended, had the earlier record got as far as its claim."""
    _succeed(run, forerunner)
    # It may be no earlier name, but a rival that protects the resource. Its pin keeps it from being removed.
    still_protects = forerunner.metadata.protected and not run.manifest.metadata.protected
    return _emptying(forerunner, {} if still_protects else {"external": None, "successor": str(run.key)})


def _pause_on(record: Record) -> Pause | None:
    brake = Pause.on(record.item)
    return brake if brake and brake.mode != "forget" else None


def _succeed(run: Pass, earlier: Record) -> None:
    if earlier.schedule.is_leased(run.services.now()):
        raise Waiting(f"waiting for {earlier.key.label} to hand the resource over")
    run.state.predecessor = str(earlier.key)
    # Even if it knows of no secret, as its record may have been rebuilt since it wrote one.
    run.state.holding.publishers = sorted({*run.state.holding.publishers, str(earlier.key)})
    if (brake := _pause_on(earlier)) and not Pause.on(run.lease.item):
        # A pause guards the cloud resource, whatever its manifest is called.
        run.services.table.update(pausing(record_key(run.key), brake))
        run.heed(brake)


def _emptying(earlier: Record, state: Values) -> Write:
    """Also releases its brake, and cuts off a pass that has outlived its lease."""
    key, emptied = record_key(earlier.key), earlier.state.model_copy(update=state)
    return Write(
        key,
        set={"state": emptied.encoded(), "lease_token": None, **pausing(key, None).set},
        add={"wakes": 1},
        expect={name: earlier.item.get(name) for name in ("revision", "state", "lease_token", "brake")},
    )


def _take_over(run: Pass, holder: Record, address: str) -> list[Write]:
    _succeed(run, holder)
    # The resource goes on using what it used, until it has been seen to match its new manifest.
    run.keep_edges({edge for edge in map(Edge.parse, holder.state.edges) if edge.relation in DEPENDENCIES})
    inherited = holder.state.holding
    if holder.key.kind_key != run.key.kind_key:
        inherited.last_applied = {}
    else:
        run.state.sent, run.state.drift = holder.state.sent, holder.state.drift  # Their events are still to come.
        if holder.key.namespace == run.key.namespace and holder.state.choices:
            run.state.choices = run.state.choices | holder.state.choices
            run.state.resolved = run.state.resolved | holder.state.resolved
    if inherited.intent and not inherited.intent.made_by:
        inherited.intent.made_by = str(holder.key)
    inherited.publishers = sorted({*inherited.publishers, *run.state.holding.publishers})
    inherited.published = sorted({*inherited.published, *run.state.holding.published})
    run.state.holding = inherited
    if inherited.held:
        run.emit("Adopted", f"took the resource over from {holder.key.label}")
    handed_over: Values = {
        "external": None,
        "claim": None,
        "holding": Holding(),
        "converged": "",
        "sent": [],
        "drift": [],
    }
    handed_over["successor"] = str(run.key)
    # Those who refer to the old record may still use the resource. It stands in for them until they have moved on.
    edge = Edge("uses", address)
    handed_over["edges"] = sorted({*holder.state.edges, str(edge)})
    return [_emptying(holder, handed_over), edge.adding(holder.key)]

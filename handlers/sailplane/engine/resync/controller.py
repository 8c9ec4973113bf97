"""A sweep (periodic resync) of one kind: finds drift, and requeues the work whose messages were lost.

It only wakes the records that need a reconcile, so a clean sweep writes none.
"""

from dataclasses import dataclass
from itertools import islice
from math import inf

from sailplane.engine.api.errors import Reason
from sailplane.engine.registry import ResourceControllers
from sailplane.engine.runtime.controller import Result
from sailplane.engine.runtime.lease import Lease
from sailplane.engine.store.pauses import Pause, strongest
from sailplane.engine.store.records import Record, record_key
from sailplane.engine.store.table import Attribute
from sailplane.engine.store.tasks import wake
from sailplane.manifests.keys import KindKey

PAGE_SIZE = 500
_OVERDUE_SECONDS = 60


@dataclass(frozen=True)
class SweepController:
    resources: ResourceControllers

    def reconcile(self, lease: Lease) -> Result:
        """Checks the next page of the kind's records. Each page has an invocation of its own."""
        services, kind, cursor = self.resources.services, KindKey.parse(lease.key.sk), lease.item.get("cursor", "")
        size = int(lease.item.get("page_size", PAGE_SIZE))
        # Shrink the page in advance. The result overwrites this, so only a timeout or crash leaves the smaller size.
        services.table.update(lease.writing({"page_size": max(size // 4, 1)}))
        records = list(islice(Record.of_kind(services.table, kind, after=cursor), size + 1))

        pause, now = Pause.of_stack(services.table), services.now()
        verdicts = [(record, _needs_reconcile(record, pause, now)) for record in records[:size]]
        drifted = self.resources.of(kind).find_drift([record for record, verdict in verdicts if verdict is None])
        for record in (*(record for record, verdict in verdicts if verdict), *drifted.records):
            wake(services.table, record_key(record.key), swept_at=services.now())
        for record, verdict in verdicts:
            is_early = not (verdict or record.schedule.unfinished)
            if is_early and (record.state.retry_from or inf) <= lease.item.get("asked_at", 0):
                wake(services.table, record_key(record.key), retried_at=services.now())

        # The sweep counts as handled only after its last page, and then only for the wakes from before its first.
        began_with = lease.item.get("began_with", lease.schedule.wakes)
        progress: dict[str, Attribute]
        if len(records) > size:
            progress = {"cursor": records[size - 1].item["sk"], "page_size": size, "began_with": began_with}
            progress["handled"] = lease.schedule.handled
        else:
            progress = {"cursor": None, "page_size": min(size + size // 4 + 1, PAGE_SIZE), "began_with": None}
            progress |= {"handled": began_with, "swept_at": services.now()}
        return Result(progress | {"trouble": drifted.trouble or (lease.item.get("trouble") if cursor else None)})


def _needs_reconcile(record: Record, stack_pause: Pause | None, now: float) -> bool | None:
    """Decides from the record alone. None if it takes a read of the cloud."""
    schedule, state = record.schedule, record.state
    if schedule.is_leased(now):
        return False
    if schedule.unfinished or schedule.due_at is not None:
        return schedule.is_due(now - _OVERDUE_SECONDS)
    pause = strongest(Pause.on(record.item), stack_pause)
    if record.needs_migration or not record.current or state.pause not in (None, pause and pause.mode):
        return True
    if pause and not pause.reads:
        return False
    has_failed = state.progress == "failed" and state.reason is not Reason.UNUSABLE
    if has_failed or (state.last_read.may_be_stale and not state.applied.may_lag_at(now)):
        return True
    is_paused_by_manifest = state.progress == "paused" and not pause
    return False if record.withdrawn or is_paused_by_manifest else None

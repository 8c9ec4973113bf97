"""Holds deletions back: for the grace period, and when files have withdrawn too much at once, as if by mistake."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from sailplane.engine.api.declaration import Declaration
from sailplane.engine.store.records import Record, record_key
from sailplane.engine.store.services import Services, Settings
from sailplane.engine.store.table import Item, ItemKey, Table, Write
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.manifest import Manifest

WINDOW_SECONDS = 3600
_PARTITION = "withdrawals"
_KEPT_SECONDS = 90 * 24 * 3600  # A paused stack looks at them only once it is resumed.


def deletion_time(declaration: Declaration, settings: Settings) -> float | None:
    """When a withdrawn resource may start deleting."""
    if declaration.withdrawn_at is None:
        return None
    return declaration.withdrawn_at + (0 if declaration.deleted_explicitly else settings.grace_seconds)


def fate(record: Record, manifest: Manifest | None) -> str:
    """What becomes of a withdrawn resource, for a message."""
    if not isinstance(manifest, ManagedResource) or record.state.holds_nothing or not record.state.lifecycle.committed:
        return "removed"
    return "removed, and deleted from the cloud," if manifest.spec.allows("Delete") else "removed, and orphaned,"


def recording(key: ResourceKey, withdrawn_at: float) -> Write:
    return Write(_entry(key, withdrawn_at), set={"expires_at": int(withdrawn_at + _KEPT_SECONDS)})


def cancelling(key: ResourceKey, withdrawn_at: float) -> Write:
    """For a resource that is declared again, as when its file was renamed."""
    return Write(_entry(key, withdrawn_at), delete=True)


def withdrawals_around(table: Table, moment: float, limit: int) -> list[float]:
    """The times of withdrawals from an hour before `moment` on, up to as many as `passes_limit` can need."""
    most = 2 * (limit + 1)
    items = table.query(_PARTITION, after=_position(moment - WINDOW_SECONDS), page_size=most)
    return list(map(_moment, islice(items, most)))


def keys_since(table: Table, moment: float) -> Iterator[ResourceKey]:
    """The resources that files have withdrawn since then, and not declared again."""
    return (ResourceKey.parse(e["sk"].partition("#")[2]) for e in table.query(_PARTITION, after=_position(moment)))


def passes_limit(times: Sequence[float], moment: float, limit: int) -> bool:
    """Whether some hour that includes the moment holds more than `limit` of the sorted times."""
    spans = zip(times, times[limit:], strict=False)
    return any(max(last, moment) - min(first, moment) <= WINDOW_SECONDS for first, last in spans)


def needs_approval(services: Services, record: Record) -> bool:
    limit = services.settings.removal_limit
    return _needs_approval(record, limit, lambda moment: withdrawals_around(services.table, moment, limit))


class Approvals:
    """`needs_approval` for many records, with at most one query."""

    def __init__(self, table: Table, limit: int) -> None:
        self._table, self._limit = table, limit

    def is_needed(self, record: Record) -> bool:
        return _needs_approval(record, self._limit, self._around)

    def _around(self, moment: float) -> list[float]:
        first = bisect_left(self._times, moment - WINDOW_SECONDS)
        return self._times[first : first + 2 * (self._limit + 1)]

    @cached_property
    def _times(self) -> list[float]:
        return list(map(_moment, self._table.query(_PARTITION)))


def is_approved(record: Record) -> bool:
    return record.withdrawn and record.item.get("approved") == record.declaration.withdrawn_at


def approving(record: Record) -> Write:
    """Approves this very withdrawal, and no later one."""
    approval = {"approved": record.declaration.withdrawn_at}
    return Write(record_key(record.key), set=approval, add={"wakes": 1}, expect={"revision": record.revision})


def _needs_approval(record: Record, limit: int, around: Callable[[float], Sequence[float]]) -> bool:
    """A hold that a reconcile has noted stays, even if most of the others have been declared again."""
    moment = record.declaration.withdrawn_at
    if moment is None or record.declaration.deleted_explicitly or record.deleting or is_approved(record):
        return False
    return record.state.mass_removal_at == moment or passes_limit(around(moment), moment, limit)


def _moment(entry: Item) -> float:
    return float(entry["sk"].partition("#")[0])


def _entry(key: ResourceKey, withdrawn_at: float) -> ItemKey:
    return ItemKey(_PARTITION, f"{_position(withdrawn_at)}#{key}")


def _position(moment: float) -> str:
    return f"{moment:020.6f}"

"""Starts a sweep, by waking one item for each kind in use. The reconcilers do the rest: see `resync`."""

from sailplane.engine.store.files import Backlog, source_key
from sailplane.engine.store.services import Services
from sailplane.engine.store.table import SWEEPS, Item, ItemKey, Table, Write
from sailplane.engine.store.tasks import Schedule, waking
from sailplane.manifests.keys import KindKey
from sailplane.manifests.values import Values

PARTITION = SWEEPS


def registering(kind: KindKey) -> Write:
    """Must be written before the first record of a kind, as nothing else lists the kinds in use."""
    return Write(ItemKey(PARTITION, str(kind)))


def kinds_in_use(table: Table) -> list[KindKey]:
    return [KindKey.parse(item["sk"]) for item in table.query(PARTITION)]


def is_swept(item: Item) -> bool:
    """Whether the sweeps that were asked of a kind are over, and could read everything."""
    return not (Schedule.of(item).unfinished or item.get("trouble"))


def start_sweep(services: Services, *, is_asked: bool = False) -> list[Values]:
    """Returns a ticket for each item that it woke. The item is done once its `handled` reaches the ticket's `wakes`.

    A sweep that a person asked for also cuts backoff short, as they may just have removed its cause.
    """
    asked = {"asked_at": services.now()} if is_asked else {}
    writes = [waking(ItemKey.of(item), **asked) for item in services.table.query(PARTITION)]
    writes += [waking(source_key(file)) for file in Backlog.of(services).unread]
    return [write.key._asdict() | {"wakes": services.table.update(write)["wakes"]} for write in writes]

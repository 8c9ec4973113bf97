"""Starts a sweep, by waking one item for each kind in use. The reconcilers do the rest: see `resync`."""

from sailplane.engine.store.files import Backlog, source_key
from sailplane.engine.store.services import Services
from sailplane.engine.store.table import Item, ItemKey, Table, Write
from sailplane.engine.store.tasks import Schedule, waking
from sailplane.manifests.keys import KindKey
from sailplane.manifests.values import Values

PARTITION = "sweep"


def registering(kind: KindKey) -> Write:
    """Must be written before the first record of a kind, as nothing else lists the kinds in use."""
    return Write(ItemKey(PARTITION, str(kind)))


def kinds_in_use(table: Table) -> list[KindKey]:
    return [KindKey.parse(item["sk"]) for item in table.query(PARTITION)]


def is_swept(item: Item) -> bool:
    """Whether the sweeps that were asked of a kind are over, and could read everything."""
    return not (Schedule.of(item).unfinished or item.get("trouble"))


def start_sweep(services: Services) -> list[Values]:
    """Returns a ticket for each item that it woke. The item is done once its `handled` reaches the ticket's `wakes`."""
    keys = [ItemKey.of(item) for item in services.table.query(PARTITION)]
    keys += map(source_key, Backlog.of(services).unread)
    return [key._asdict() | {"wakes": services.table.update(waking(key))["wakes"]} for key in keys]

"""Wakes, timers and leases. Resources, files and sweeps are all scheduled by these few attributes.

Nobody sends a work message. A write to an item does, through the table's stream: see `messages_for`.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from sailplane.engine.store.services import Services
from sailplane.engine.store.table import Attribute, Item, ItemKey, Stale, Table, Write

MAX_DELAY_SECONDS = 900
"""The longest that a queue holds a message back."""

_LEASE_MARGIN_SECONDS = 30
"""A lease outlasts its invocation by this, so that a call in flight has landed before another pass begins."""


class Task(NamedTuple):
    """A work message: a hint to look at an item."""

    pk: str
    sk: str
    due: float = 0

    @property
    def key(self) -> ItemKey:
        return ItemKey(self.pk, self.sk)


@dataclass(frozen=True)
class Schedule:
    wakes: int = 0
    handled: int = 0
    """What `wakes` was when the last finished pass began."""
    due_at: float | None = None
    lease_token: str | None = None
    lease_until: float = 0
    recheck_at: float | None = None

    @classmethod
    def of(cls, item: Item) -> Self:
        return cls(**{name: item[name] for name in cls.__dataclass_fields__ if name in item})

    @property
    def unfinished(self) -> bool:
        """A pass is owed, is running, or died."""
        return self.wakes > self.handled or self.lease_token is not None

    def is_leased(self, now: float) -> bool:
        return self.lease_token is not None and now < self.lease_until

    def is_due(self, now: float) -> bool:
        return self.unfinished or (self.due_at is not None and self.due_at <= now)


def waking(key: ItemKey, **attributes: Attribute) -> Write:
    """Asks for a pass, and creates the item if it must."""
    return Write(key, set=attributes, add={"wakes": 1})


def wake(table: Table, key: ItemKey, **attributes: Attribute) -> None:
    """Asks for a pass, if the item still exists."""
    with suppress(Stale):
        table.update(Write(key, set=attributes, add={"wakes": 1}, expect={"pk": key.pk}))


def messages_for(old_item: Item, new_item: Item) -> Iterator[Task]:
    """The work messages that one write calls for."""
    old, new, key = Schedule.of(old_item), Schedule.of(new_item), ItemKey.of(new_item)
    released = old.lease_token is not None and new.lease_token is None
    if new.wakes > new.handled and (released or new.wakes > old.wakes):
        yield Task(*key)
    elif released and new.due_at is not None:
        yield Task(*key, new.due_at)
    if new.recheck_at is not None and new.recheck_at != old.recheck_at:
        yield Task(*key, new.recheck_at)


class Lease:
    """The right to be an item's only writer, until a little after this invocation."""

    def __init__(self, services: Services, item: Item) -> None:
        self._services = services
        self.item = item
        """As it was when the lease was taken."""
        self.key = ItemKey.of(item)
        self.schedule = Schedule.of(item)

    @classmethod
    def for_task(cls, services: Services, task: Task) -> Self | None:
        """None if there is nothing to do, or someone else is doing it."""
        while item := services.table.get(task.key):
            schedule = Schedule.of(item)
            # The queue's clock counts too: nothing else would bring back a message that came a moment early.
            if not schedule.is_due(max(services.now(), task.due)):
                return None
            with suppress(Stale):
                if schedule.is_leased(services.now()):
                    _recheck_at_expiry(services, task, schedule)
                    return None
                return cls.take(services, item)
        return None

    @classmethod
    def take(cls, services: Services, item: Item) -> Self:
        """Takes a lease that is free or has expired. Raises `Stale` if another gets there first."""
        services.require_time()
        key, token = ItemKey.of(item), services.new_id()
        lease: Item = {"lease_token": token, "lease_until": services.deadline + _LEASE_MARGIN_SECONDS}
        try:
            expect = {"pk": key.pk, "lease_token": item.get("lease_token")}
            return cls(services, services.table.update(Write(key, set=lease, expect=expect)))
        except Stale:
            # The SDK repeats a write whose reply was lost, and the repeat finds the first one's lease.
            current = services.table.get(key)
            if current and current.get("lease_token") == token:
                return cls(services, current)
            raise

    def writing(self, attributes: Mapping[str, Attribute], **expect: Attribute) -> Write:
        return Write(self.key, set=attributes, expect={"lease_token": self.schedule.lease_token, **expect})

    def finishing(self, attributes: Mapping[str, Attribute], due_at: float | None = None) -> Write:
        """Ends the pass. A wake that came during it stays unhandled, and so gets a pass of its own."""
        if due_at is not None:
            due_at = min(due_at, self._services.now() + MAX_DELAY_SECONDS)
        return self.writing({**_RELEASED, "handled": self.schedule.wakes, "due_at": due_at, **attributes})

    def yielding(self, attributes: Mapping[str, Attribute]) -> Write:
        """Lets go, and asks for another pass."""
        write = self.writing({**_RELEASED, **attributes})
        return Write(write.key, set=write.set, add={"wakes": 1}, expect=write.expect)

    def deleting(self, **expect: Attribute) -> Write:
        return Write(self.key, expect={"lease_token": self.schedule.lease_token, **expect}, delete=True)


_RELEASED: Mapping[str, Attribute] = {"lease_token": None, "lease_until": None, "recheck_at": None}


def _recheck_at_expiry(services: Services, task: Task, held: Schedule) -> None:
    # A recheck that itself came early must be set anew, or nothing would follow it.
    if held.recheck_at is None or held.recheck_at <= max(services.now(), task.due):
        recheck_at = max(held.lease_until, task.due + 1)
        services.table.update(Write(task.key, set={"recheck_at": recheck_at}, expect={"lease_token": held.lease_token}))

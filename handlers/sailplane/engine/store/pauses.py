"""Pauses that people set outside the manifests: on the whole stack, or on one resource."""

from dataclasses import dataclass
from typing import Literal, Self, get_args

from sailplane.engine.api.times import timestamp
from sailplane.engine.store.table import Item, ItemKey, Table, Write

STACK_ITEM = ItemKey("stack", "settings")
MODE, _SINCE = "brake", "braked_at"
"""The attributes that hold a pause, on a record's item or the stack's."""

Mode = Literal["observe", "pause", "forget"]
"""From the weakest to the strongest. Only a resource can be forgotten."""


@dataclass(frozen=True)
class Pause:
    mode: Mode
    since: float
    on_stack: bool = False

    @classmethod
    def on(cls, item: Item | None) -> Self | None:
        """The pause that is set on a record's item, or on the stack's."""
        if not item or MODE not in item:
            return None
        return cls(item[MODE], item[_SINCE], ItemKey.of(item) == STACK_ITEM)

    @classmethod
    def of_stack(cls, table: Table) -> Self | None:
        return cls.on(table.get(STACK_ITEM))

    @property
    def reads(self) -> bool:
        return self.mode == "observe"

    def __str__(self) -> str:
        if self.mode == "forget":
            return "forgotten: it is left in the cloud once no file declares it"
        subject = "the stack is paused" if self.on_stack else "paused"
        return f"{subject} since {timestamp(self.since)}{', and only observed' if self.reads else ''}"


def strongest(*pauses: Pause | None) -> Pause | None:
    return max(filter(None, pauses), key=lambda pause: get_args(Mode).index(pause.mode), default=None)


def pausing(key: ItemKey, pause: Pause | None) -> Write:
    """Sets or releases a pause. A record must exist, and gets a reconcile."""
    attributes = {MODE: pause.mode, _SINCE: pause.since} if pause else dict.fromkeys((MODE, _SINCE))
    if key == STACK_ITEM:
        return Write(key, set=attributes)
    return Write(key, set=attributes, add={"wakes": 1}, expect={"pk": key.pk})

"""API calls by others, from CloudTrail. They are kept on the record so that a drift event can name its cause."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from sailplane.engine.store.table import Item, ItemKey, Write
from sailplane.manifests.values import Values

_ATTRIBUTE = "outside_calls"
_KEPT_CALLS = 5


class OutsideCall(NamedTuple):
    identity: str
    call: str
    time: str
    event_id: str

    def __str__(self) -> str:
        return f"by {self.identity} with {self.call} at {self.time}"

    def as_json(self) -> Values:
        return {"identity": self.identity, "call": self.call, "time": self.time, "eventId": self.event_id}


def calls_on(item: Item) -> dict[int, OutsideCall]:
    """Numbered in order of arrival, so that a reconcile can tick them off without writing this attribute."""
    return {number: OutsideCall(*fields) for number, *fields in json.loads(item.get(_ATTRIBUTE, "[]"))}


def noting(item: Item, call: OutsideCall) -> Write | None:
    """Notes the call on a record that still exists, and wakes it. None if the call has been noted before."""
    calls = calls_on(item)
    if call in calls.values():
        return None
    calls[max(calls, default=0) + 1] = call
    rows = [[number, *fields] for number, fields in calls.items()][-_KEPT_CALLS:]
    unchanged = {"pk": item["pk"], _ATTRIBUTE: item.get(_ATTRIBUTE)}
    return Write(ItemKey.of(item), set={_ATTRIBUTE: json.dumps(rows)}, add={"wakes": 1}, expect=unchanged)


def attribution(calls: Sequence[OutsideCall]) -> str:
    """A suffix for a drift message. It lists every call, as any of them may have made the change."""
    return f" ({', or '.join(map(str, calls))})" if calls else ""

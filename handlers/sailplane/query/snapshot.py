"""The records, each read at most once, and what they wait for."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from sailplane.engine.store.edges import Relation, claim_key, is_address, key_in, targets_of, users_of
from sailplane.engine.store.pauses import Pause, strongest
from sailplane.engine.store.records import Record
from sailplane.engine.store.sweeps import kinds_in_use
from sailplane.engine.store.table import Table
from sailplane.manifests.keys import KindKey, ResourceKey
from sailplane.query.status import StatusSummary, pauses_on

_FEW = 4
"""More records of one kind than this are read with a query."""


class Snapshot:
    """It is not atomic: each record is as it was when it was first asked for."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._records: dict[ResourceKey, Record | None] = {}
        self._listed: dict[KindKey, list[Record]] = {}
        self._addressed: dict[str, list[Record]] = {}

    @cached_property
    def kinds(self) -> list[KindKey]:
        """Those that the stack has ever held."""
        return kinds_in_use(self.table)

    @cached_property
    def stack_pause(self) -> Pause | None:
        """The stack's."""
        return Pause.of_stack(self.table)

    def pause_on(self, record: Record) -> Pause | None:
        return strongest(*pauses_on(record, self.stack_pause))

    def summary(self, record: Record) -> StatusSummary:
        return StatusSummary.of(record, self.stack_pause)

    def get(self, key: ResourceKey) -> Record | None:
        """None too for a record that outlives its deleted resource."""
        record = self.get_even_if_gone(key)
        return None if record is None or record.gone else record

    def get_even_if_gone(self, key: ResourceKey) -> Record | None:
        if key not in self._records and key.kind_key not in self._listed:
            self._records[key] = Record.read(self.table, key)
        return self._records.get(key)

    def of_kind(self, kind: KindKey) -> list[Record]:
        if kind not in self._listed:
            found = (self._records.setdefault(record.key, record) for record in Record.of_kind(self.table, kind))
            self._listed[kind] = [record for record in found if record and not record.gone]
        return self._listed[kind]

    def all(self) -> list[Record]:
        return [record for kind in self.kinds for record in self.of_kind(kind)]

    def preload(self, keys: Iterable[ResourceKey]) -> None:
        for kind, count in Counter(key.kind_key for key in keys).items():
            if count > _FEW:
                self.of_kind(kind)

    def upstream(self, record: Record, *relations: Relation) -> Iterator[Record]:
        """The records whose change wakes this one. A selector may be woken by any record of its kind."""
        for target in targets_of(record.state.edges, *relations):
            if target.startswith("selection:"):
                yield from self.of_kind(KindKey.parse(target.removeprefix("selection:").partition("/")[0]))
            elif is_address(target):
                yield from self._at(target, record.state.external.account if record.state.external else "")
            elif (key := key_in(target)) and (other := self.get_even_if_gone(key)):
                yield other

    def _at(self, address: str, account: str) -> list[Record]:
        """The records of the cloud resource that a literal value names, seen from that account."""
        if address not in self._addressed:
            # Both a type and a name may hold slashes.
            resource_type, _, rest = address.removeprefix("cloud:").partition(f"/{account}/")
            region, _, name = rest.partition("/")
            claim = self.table.get(claim_key(address))
            # Neither a nickname nor a resource that is only observed has a claim.
            wanting = (key for _, key in users_of(self.table, f"name:{resource_type}/{name}", "wants"))
            records = filter(
                None, map(self.get_even_if_gone, [ResourceKey.parse(claim["holder"])] if claim else wanting)
            )
            self._addressed[address] = [
                other
                for other in records
                if claim or not other.state.external or other.state.external.place == (account, region)
            ]
        return self._addressed[address]


def linked_keys(record: Record, *relations: Relation) -> list[ResourceKey]:
    """The records that this one has such an edge to, whether or not they exist."""
    return list(dict.fromkeys(filter(None, map(key_in, targets_of(record.state.edges, *relations)))))


def blocked_by(record: Record) -> list[ResourceKey]:
    """What stands between a waiting record and its creation or its deletion."""
    if record.state.progress != "waiting":
        return []
    return [ResourceKey.parse(key) for key in record.state.waiting_for] or linked_keys(record, "watches")


def causes_of(snapshot: Snapshot, record: Record) -> Iterator[Record]:
    """What a record waits for, directly or through others, nearest first."""
    seen, queue = {record.key}, blocked_by(record)
    for key in queue:
        if key not in seen and (cause := snapshot.get(key)):
            seen.add(key)
            queue += blocked_by(cause)
            if snapshot.summary(cause).status != "Ready":
                yield cause

"""The item that says which record may change the cloud resource or the secret at an address."""

from dataclasses import dataclass
from typing import Self

from sailplane.engine.store.table import ItemKey, Table, Write
from sailplane.manifests.keys import ResourceKey


@dataclass(frozen=True)
class Lock:
    """Unlike a lease, it does not expire. Each write is conditional on the lock being as it was read."""

    address: str
    holder: ResourceKey | None = None
    previous: ResourceKey | None = None
    """Set while a secret changes hands: the record whose values it may still hold."""

    @classmethod
    def read(cls, table: Table, address: str) -> Self:
        item = table.get(_key(address)) or {}
        return cls(
            address, *(ResourceKey.parse(item[name]) if name in item else None for name in ("holder", "previous"))
        )

    def passing(self, holder: ResourceKey, previous: ResourceKey | None = None) -> Write:
        return Write(_key(self.address), set=Lock(self.address, holder, previous)._attributes, expect=self._attributes)

    def releasing(self) -> Write:
        return Write(_key(self.address), expect=self._attributes, delete=True)

    @property
    def _attributes(self) -> dict[str, str | None]:
        return {"holder": str(self.holder or "") or None, "previous": str(self.previous or "") or None}


def _key(address: str) -> ItemKey:
    return ItemKey(f"claim#{address}", "claim")

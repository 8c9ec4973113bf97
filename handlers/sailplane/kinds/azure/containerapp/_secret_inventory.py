"""Remembers which of an app's secrets are Sailplane's, without their names, as those are secret too.

An entry holds the reference to a name. Once that reference leads nowhere, as when a key and its use are removed
together, the name is found by elimination: it is the one that is neither another entry's nor known to be foreign.
"""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace

from sailplane.engine.api.digests import digest
from sailplane.engine.api.driver import SecretValue, Target
from sailplane.engine.api.errors import Terminal
from sailplane.kinds.azure.containerapp._translation import DECLARED_SECRETS
from sailplane.manifests.values import Values

_ENTRIES = "secrets"
_FOREIGN = "foreignSecrets"
"""Digests of the names that others gave their secrets."""


def readable(target: Target, reference: Values) -> SecretValue | None:
    """A Secret that cannot be read counts as missing, so that the app can still be observed and deleted."""
    try:
        return target.secret(reference)
    except Terminal:
        return None


@dataclass(frozen=True)
class _Entry:
    reference: Values
    version: str
    seen: bool = True
    """The app has shown it. Otherwise it was only about to be sent."""
    owned: bool = False
    """It goes once it is not declared, unlike one that only `initProvider` gave."""
    lost: bool = False
    """The reference no longer gives its name."""


class SecretInventory:
    def __init__(self, target: Target) -> None:
        self._target, self._memory = target, target.memory
        self._eliminated: set[str] = set()

    def expect(self, reference: Values, name: SecretValue) -> None:
        if not any((entry.reference, entry.version) == (reference, name.version) for entry in self._entries):
            self._store([*self._entries, _Entry(reference, name.version, seen=False)])

    def abandoned(self, present: Collection[str], declared: Mapping[str, tuple[Values, SecretValue]]) -> set[str]:
        """Updates the inventory, and returns the names in `present` that were declared and no longer are."""
        foreign = {name for name in present if digest(name) in self._memory.get(_FOREIGN, ())}
        known, lost = self._named(set(present) - foreign)
        unexplained = set(present) - foreign - known.keys() - declared.keys()
        # Delete by elimination only if the counts match exactly. Otherwise one may be someone else's, so keep all.
        if len(unexplained) != len(lost) or not all(entry.seen and entry.owned for entry in lost):
            foreign, unexplained, lost = foreign | unexplained, set(), []

        current = [_Entry(reference, name.version) for text, (reference, name) in declared.items() if text in present]
        former = {name: entry for name, entry in known.items() if name in present and name not in declared}
        self._store([*current, *(replace(entry, seen=True) for entry in former.values()), *lost])
        others = foreign - declared.keys() - former.keys() if declared or self._entries else ()
        self._memory[_FOREIGN], self._eliminated = sorted(map(digest, others)), unexplained
        return unexplained | {name for name, entry in former.items() if entry.owned}

    def forget(self, removed: set[str]) -> None:
        """A lost entry must not outlive its secret, or it would be taken for the next one that someone adds."""
        lost = [entry for entry in self._entries if entry.lost]
        self._store([entry for entry in self._entries if not entry.lost] + lost[len(removed & self._eliminated) :])

    @property
    def _entries(self) -> list[_Entry]:
        return [_Entry(**stored) for stored in self._memory.get(_ENTRIES, ())]

    def _store(self, entries: list[_Entry]) -> None:
        self._memory[_ENTRIES] = list(map(asdict, entries))

    def _named(self, candidates: set[str]) -> tuple[dict[str, _Entry], list[_Entry]]:
        """The entries by their names, and those whose names are lost."""
        owned = [secret.get("nameSecretRef") for secret in self._target.last_applied.get(DECLARED_SECRETS, ())]
        known, lost = {}, []
        for stored in self._entries:
            entry = replace(stored, owned=stored.owned or stored.reference in owned)
            name = None if entry.lost else readable(self._target, entry.reference)
            if name and (name.version == entry.version or name.text in candidates):
                known[name.text] = replace(entry, version=name.version)
            else:
                lost.append(replace(entry, lost=True))
        return known, lost

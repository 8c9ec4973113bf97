"""An app's revisions: their single-use suffixes, and the restarts that take a new secret to them."""

from functools import cached_property

from sailplane.engine.api.changes import Change
from sailplane.engine.api.driver import Target
from sailplane.engine.api.errors import tolerating
from sailplane.kinds.azure.api import NOT_FOUND, AzureApi, SecondaryRead
from sailplane.kinds.azure.containerapp._translation import revision_name, suffix_of
from sailplane.manifests.values import Values, dig

_SUFFIX = "properties.template.revisionSuffix"
_SPENT = "spentSuffixes"
"""Declared suffixes that have named a revision, oldest first. Azure purges old revisions, but never frees a suffix."""
_MOST_SPENT = 100
_RESTARTS = "restarts"
"""Revisions that may still run with a secret's earlier value."""


class Revisions:
    def __init__(self, api: AzureApi, target: Target, body: Values) -> None:
        self._api, self._target, self._body, self._memory = api, target, body, target.memory
        self._declared: str = dig(target.desired, _SUFFIX) or ""
        self.latest = suffix_of(dig(body, "properties.latestRevisionName"))
        """The latest revision's suffix."""
        self.listing = SecondaryRead()

    @cached_property
    def all(self) -> list[Values]:
        """Empty if the listing is refused."""
        path = (self._target.place.region, self._target.name)
        with self.listing:
            return list(self._api.pages("container_apps_revisions.list_revisions", *path))
        return []

    @property
    def active(self) -> list[Values]:
        return [revision for revision in self.all if dig(revision, "properties.active")]

    @property
    def unspent_suffix(self) -> str | None:
        """The declared suffix, while it has yet to name a revision."""
        return self._declared if self._declared and self._declared not in self._spent else None

    @property
    def shown_suffix(self) -> str | None:
        """The suffix to give the diff. One that was already used counts as applied, as Azure never takes it again."""
        return self._declared if self._declared in self._spent else dig(self._body, _SUFFIX) or None

    @property
    def lag(self) -> str:
        if not self._declared or self._declared not in self._spent[:-1]:
            return ""
        return (
            f"the revision suffix {self._declared} was used before and serves only once, so the latest revision is "
            f"{revision_name(self._target.name, self.latest)}; declare a new suffix, or none"
        )

    def note_suffix(self, *, busy: bool) -> None:
        """Goes by what Azure shows and not by what was sent, so that a crash neither wastes a suffix nor repeats it."""
        declared, asked = self._declared, dig(self._body, _SUFFIX)
        if declared and declared == self.latest:
            self._spend(declared)
        elif not declared and self._spent and self._spent[-1] != self.latest:
            # The app has moved on from the last declared suffix, so declaring it again must count as a reuse.
            self._spend("")
        if not self.unspent_suffix or busy:
            return
        if asked == declared and dig(self._body, "properties.provisioningState") == "Succeeded":
            self._spend(declared, self.latest)  # Azure took the request, and made no revision of it.
        elif any(suffix_of(revision["name"]) == declared for revision in self.all):
            self._spend(declared, *([asked] if asked == self.latest else []))

    def plan_restarts(self) -> None:
        """Comes before the PUT that changes a secret. Afterwards, nothing would show that one is due."""
        self._memory[_RESTARTS] = sorted({*self._memory.get(_RESTARTS, ()), *self._active_names()})

    def due_restarts(self) -> list[Change]:
        due = self._memory.get(_RESTARTS)
        return [Change("revisions", f"{', '.join(due)} with earlier secrets", "restarted")] if due else []

    def restart(self) -> None:
        for name in list(self._memory.get(_RESTARTS, ())):
            if name in self._active_names():
                path = (self._target.place.region, self._target.name, name)
                with tolerating(NOT_FOUND):
                    self._api.call("container_apps_revisions.restart_revision", *path)
            self._memory[_RESTARTS].remove(name)
            self._target.save_memory()

    def _active_names(self) -> list[str]:
        """For restarts, which must not be skipped because the revisions could not be listed."""
        names = [revision["name"] for revision in self.active]
        if self.listing.refusal:
            raise self.listing.refusal
        return names

    @property
    def _spent(self) -> list[str]:
        return list(self._memory.get(_SPENT, ()))

    def _spend(self, *suffixes: str) -> None:
        self._memory[_SPENT] = [*(old for old in self._spent if old not in suffixes), *suffixes][-_MOST_SPENT:]

"""A resource's record: a declaration that intake writes, and a state that the holder of its lease writes."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from sailplane.engine.api.driver import CONSISTENCY_SECONDS, Place
from sailplane.engine.api.errors import Hold, Terminal
from sailplane.engine.store.pauses import Mode
from sailplane.engine.store.table import RECORDS, Item, ItemKey, Table, TooLarge
from sailplane.engine.store.tasks import Schedule
from sailplane.manifests.catalog import Catalog, Kind
from sailplane.manifests.keys import KindKey, ResourceKey
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.metadata import Metadata
from sailplane.manifests.values import Values

OMITTED = "(too large to show)"

ConditionType = Literal["Ready", "Synced", "UpToDate"]
Progress = Literal["working", "waiting", "failing", "failed", "paused", "settled"]
"""Working waits for the cloud, and waiting for another record or a time. Failing is retried; failed rests."""


class Stored(BaseModel):
    """Stored as JSON without its defaults, so a default can never change within a format."""

    model_config = ConfigDict(
        defer_build=True, validate_by_name=True, serialize_by_alias=True, hide_input_in_errors=True
    )

    def encoded(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class Upload(Stored):
    """One change to the bucket: a new version of a file, or all that one `sailplane sync` did."""

    source: str
    """The file, or the sync's prefix, which is empty or ends in a slash."""
    at: float

    @property
    def is_sync(self) -> bool:
        return self.source[-1:] in ("", "/")

    def includes(self, file: str) -> bool:
        return file.startswith(self.source) if self.is_sync else file == self.source


class Declaration(Stored):
    body: Values
    uid: str
    created_at: float
    generation: int = 1
    edition: int = 1
    """Counts the changes that matter to the resource's users, even those that are undone before a pass sees them."""
    file: str | None = None
    """None if it came through the queue."""
    rivals: list[str] = []
    """The other files that declare it."""
    upload: Upload | None = None
    """The one that last added, edited or withdrew it. None for the queue."""
    withdrawn_at: float | None = None
    may_be_wanted: bool = False
    """Before it was withdrawn, a version of its file was rejected that may have asked to keep the resource."""
    deleted_explicitly: bool = False
    spared: bool = False
    """The request to delete it said to leave the resource in the cloud."""


class Condition(Stored):
    status: bool
    reason: str
    message: str = ""
    generation: int
    since: float


class ExternalRef(Stored):
    """Where the resource is. It is stored before anything is created, so that no edit can lose the resource."""

    account: str
    region: str
    name: str
    """Empty while the cloud has yet to choose one."""
    config: str
    """The ProviderConfig that last reached the account."""

    @property
    def place(self) -> Place:
        return Place(self.account, self.region)


class Intent(Stored):
    """A create whose result has not been seen yet."""

    token: str
    at: float
    """The latest that the call can have reached the cloud."""
    confirmed: bool = False
    request: str = ""
    """A digest of what was asked for. The token serves for nothing else."""
    made_by: str | None = None
    """The record whose tags the resource bears, if that is an earlier one."""


class Holding(Stored):
    """All that goes with a cloud resource when a withdrawn record hands it to another."""

    held: bool = False
    """Sailplane created or adopted it."""
    ceded: bool = False
    """It was held, until another stack's tag appeared on it."""
    intent: Intent | None = None
    created_at: float | None = None
    """None again once the cloud has accepted a delete."""
    written_at: float = 0
    """The latest that any write can have reached the cloud."""
    written: dict[str, str] = {}
    """A digest of the value that a recent update gave each top-level field. Empty if it is unknown whether it did."""
    completing: bool = False
    """It was created, and has yet to match its manifest for the first time."""
    last_applied: Values = Field({}, alias="owned")
    memory: Values = {}
    undo: Values = {}
    """What the fields were that changed in preparation for deleting."""
    delete_sent_at: float | None = None
    published: list[str] = []
    """The connection secrets that were, or may have been, written."""
    publishers: list[str] = []
    """The earlier records whose tags those secrets may still bear."""

    @property
    def committed(self) -> bool:
        """The cloud may hold something that is this record's."""
        return self.held or self.intent is not None

    def may_lag_at(self, moment: float) -> bool:
        return moment < self.written_at + CONSISTENCY_SECONDS


class State(Stored):
    revision: int = 0
    """The declaration that the last finished pass saw."""
    progress: Progress = "working"
    conditions: dict[ConditionType, Condition] = {}
    at_provider: Values = {}
    tries: int = 0
    """Passes in a row that ended with the same progress."""
    reported: str = ""
    """A digest of the last trouble that got an event."""

    external: ExternalRef | None = Field(None, alias="pin")
    claim: str | None = None
    holding: Holding = Holding()
    predecessor: str | None = None
    successor: str | None = None
    """The manifest that this one was renamed to."""

    edges: list[str] = []
    resolved: dict[str, str] = {}
    """The value last taken from each target."""
    choices: dict[str, str] = {}
    """The target that each single-value selector chose."""
    waiting_for: list[str] = []
    exports: dict[str, str] = {}

    desired: Values | None = None
    """What the manifest asked for at the last read. None if that is just what is owned."""
    options: Values = {}
    seen: str = ""
    """A digest of the last read, for the sweep to compare with its own."""
    converged: str = ""
    """A digest of what was desired when the resource last matched it. A later difference from the same is drift."""
    drift: list[Values] = []
    calls_cleared: int = 0
    """The last of others' calls whose effect has been seen, and which no later drift can be blamed on."""
    sent: list[Values] = []
    """Changes that were sent, and have yet to be read back."""
    unanswered: str = ""
    """A digest of what was desired by an update that has not succeeded."""
    doubtful: bool = False
    """The read that matched may be older than the last write. A sweep sees to another, once reads have caught up."""
    attempt: str = ""
    attempts: int = 0
    attempted_at: float = 0
    repairs: int = 0
    repaired_at: float = 0

    brake: Mode | None = None
    """The one that the last pass met. Once another holds, or none, a sweep sees to a new pass."""
    hold: Hold | None = None
    """What the last pass left to a person."""
    held_withdrawal: float | None = None
    """The withdrawal that was found to be a part of a mass removal."""
    deleting_since: float | None = None
    gone: bool = False
    """Only the record is left, until those who wait for it have been woken."""

    views: tuple[str, str] = ("", "")
    news: Literal["users", "watchers"] | None = None
    """Who has yet to be woken."""
    told_up_to: str = ""

    @property
    def ready(self) -> bool:
        return "Ready" in self.conditions and self.conditions["Ready"].status

    @property
    def has_arrived(self) -> bool:
        """It is Ready, and no update is under way or has failed."""
        matching = self.conditions.get("UpToDate")
        return self.ready and (self.progress == "settled" or bool(matching and matching.status))

    @property
    def last_desired(self) -> Values:
        return self.holding.last_applied if self.desired is None else self.desired

    @property
    def holds_nothing(self) -> bool:
        """It names no cloud resource, and no create of its own may have made one."""
        return not (self.external and self.external.name) and self.holding.intent is None

    def encoded_within(self, limit: int) -> str:
        """Leaves out what a pass can read or work out again, if it must. Raises `TooLarge` if that is not enough."""
        for version in self._ever_smaller():
            if len((text := version.encoded()).encode()) <= limit:
                return text
        raise TooLarge(f"its fields and references need more than the {limit // 1024} KiB that a record has for them")

    def _ever_smaller(self) -> Iterator[Self]:
        yield self
        # No read has this digest, so each sweep leaves the resource to a pass.
        without_desired = [] if self.desired is None else [self.model_copy(update={"desired": None, "seen": OMITTED})]
        for version in (self, *without_desired):
            shown = dict(self.at_provider)
            for name in sorted(shown, key=lambda name: -len(json.dumps(shown[name], default=str))):
                yield version.model_copy(update={"at_provider": dict(shown)})
                shown[name] = OMITTED
            yield version.model_copy(update={"at_provider": shown})


def record_key(key: ResourceKey) -> ItemKey:
    return ItemKey(f"{RECORDS}{key.kind_key}", f"{key.namespace}/{key.name}")


@dataclass
class Record:
    item: Item

    @classmethod
    def read(cls, table: Table, key: ResourceKey) -> Self | None:
        item = table.get(record_key(key))
        return cls(item) if item else None

    @classmethod
    def of_kind(cls, table: Table, kind: KindKey, *, namespace: str | None = None, after: str = "") -> Iterator[Self]:
        prefix = "" if namespace is None else f"{namespace}/"
        return map(cls, table.query(f"{RECORDS}{kind}", prefix=prefix, after=after))

    @cached_property
    def key(self) -> ResourceKey:
        return ResourceKey.parse(f"{self.item['pk'].removeprefix(RECORDS)}/{self.item['sk']}")

    @property
    def revision(self) -> int:
        """Raised by every write of the declaration."""
        return int(self.item["revision"])

    @cached_property
    def declaration(self) -> Declaration:
        return Declaration.model_validate_json(self.item["declaration"])

    @cached_property
    def state(self) -> State:
        return State.model_validate_json(self.item.get("state", "{}"))

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule.of(self.item)

    @cached_property
    def metadata(self) -> Metadata:
        return Metadata.model_validate(self.declaration.body["metadata"])

    @property
    def withdrawn(self) -> bool:
        return self.declaration.withdrawn_at is not None

    @property
    def deleting(self) -> bool:
        return self.withdrawn and self.state.deleting_since is not None

    @property
    def gone(self) -> bool:
        return self.withdrawn and self.state.gone

    @property
    def current(self) -> bool:
        """The state answers to the declaration as it now stands."""
        return self.state.revision == self.revision

    @property
    def has_arrived(self) -> bool:
        return self.current and self.state.has_arrived

    def kind_in(self, catalog: Catalog) -> Kind:
        api_version = self.declaration.body["apiVersion"]
        if kind := catalog.find(api_version, self.key.kind):
            return kind
        raise Terminal(f"this version of Sailplane does not know {self.key.kind} of {api_version}")

    def manifest_in(self, catalog: Catalog) -> Manifest:
        return self.kind_in(catalog).model.model_validate(self.declaration.body)

"""Stores what a file or a queue message declares. Either is accepted whole or not at all, and storing can resume."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from sailplane.engine.api.digests import digest
from sailplane.engine.api.driver import ManagedKind
from sailplane.engine.api.errors import Retryable, Terminal, described
from sailplane.engine.api.sync_stamps import SyncStamp
from sailplane.engine.removal.replacements import noting_change
from sailplane.engine.sources.capacity import storage_errors
from sailplane.engine.sources.declaring import Declarer
from sailplane.engine.sources.skipped_versions import SkippedVersions, review
from sailplane.engine.sources.unbuilt import refuse_unbuilt
from sailplane.engine.store.edges import source_file, users_of
from sailplane.engine.store.events import Reason, Subject, event, shortened
from sailplane.engine.store.files import LONGEST_RETRY_SECONDS, Source, source_key
from sailplane.engine.store.records import Upload, record_key
from sailplane.engine.store.services import SecretStoreBusy, Services, StoredFile, TryLater, Undecryptable
from sailplane.engine.store.sweeps import registering
from sailplane.engine.store.table import Attribute, ItemKey, Stale, TableError, TooLarge, Write
from sailplane.engine.store.tasks import Lease, Task, wake, waking
from sailplane.manifests.blocks import Shape, fields_of
from sailplane.manifests.documents import MAX_FILE_BYTES, Deletion, Document, Loaded, is_manifest_file
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.loading import load_file, load_message
from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.markers import Refers
from sailplane.manifests.references import reference_sites
from sailplane.manifests.secret import Secret

logger = logging.getLogger(__name__)

T = TypeVar("T")

_ORDER_KEPT_SECONDS = 30 * 24 * 3600  # Longer than a message can wait in a queue and then in its dead letters.
_STORED_ERRORS = 100
_RETRY_SECONDS = 2
_TRIES_BEFORE_AN_EVENT = 3


def notice_file(services: Services, file: str) -> None:
    """A bucket's event is only a hint. The read that it leads to sees whatever the file holds by then."""
    if is_manifest_file(file):
        services.table.update(waking(source_key(file)))


def read_file(services: Services, task: Task) -> None:
    lease = Lease.for_task(services, task)
    if lease is None:
        return
    # Only the lease's last write can be stale. Either the SDK repeated it, or a new holder has taken over.
    with suppress(Stale):
        _FileReader(services, lease, Source.of(lease.item)).run()


@dataclass(frozen=True)
class _FileReader:
    services: Services
    lease: Lease
    source: Source

    @property
    def file(self) -> str:
        return self.source.file

    def run(self) -> None:
        try:
            self.read()
        except TryLater:
            self.services.table.update(self.lease.finishing({}, self.services.now() + _RETRY_SECONDS))
        except Retryable as problem:
            self.back_off(problem)
        except (Terminal, TooLarge) as error:
            # What could not be decrypted may declare anything.
            self.reject(None, [f"{self.file}: {error}"], names_config=isinstance(error, Undecryptable))
        except (Stale, TableError):
            raise
        except Exception as error:
            logger.error("Reading %r failed: %s", self.file, described(error))
            self.reject(None, [f"{self.file}: internal error ({type(error).__name__}); intake's log has the details"])

    def read(self) -> None:
        table = self.services.table
        if self.source.errors:
            for _, held in users_of(table, source_file(self.file), "watches"):
                self.services.require_time()
                wake(table, record_key(held))
        stored = self.services.bucket.read(self.file, MAX_FILE_BYTES + 1)
        if stored is None:
            counts = self.store([], "", self.removal())
            removed = [self.event("Accepted", _summary("removed", counts, Loaded()))]
            self.forget(removed if counts or self.source.version else [])
            return

        loaded = load_file(stored.content, self.file, self.services.catalog)
        if errors := _errors(self.services, loaded):
            # UTF-16 spells these letters with a zero byte each.
            self.reject(stored.version, errors, names_config=b"ProviderConfig" in stored.content.replace(b"\0", b""))
            return
        if loaded.documents:
            refuse_unbuilt(self.services, self.file)
        counts = self.store(loaded.documents, stored.version, self.upload(stored.stamp))
        is_news = stored.version != self.source.version or self.source.errors
        events = [self.event("Accepted", _summary("read", counts, loaded))] if is_news else []
        table.transact(self.finishing(stored.version, errors=None, resources=len(loaded.documents)), *events)

    def upload(self, stamp: SyncStamp | None) -> Upload:
        if stamp is None:
            return Upload(source=self.file, at=self.services.now())
        return Upload(source=stamp.prefix, at=stamp.began_at)

    def removal(self) -> Upload:
        """A sync says in a file's last version that it is about to prune it."""
        last = next(self.services.bucket.history(self.file, 1), None)
        return self.upload(last.stamp if last and last.stamp and last.stamp.prunes else None)

    def reject(self, version: str | None, errors: list[str], *, names_config: bool = False) -> None:
        """Without a version, the fault may not be the content's, and each sweep tries again."""
        kept = [shortened(error, 1000) for error in errors[:_STORED_ERRORS]]
        if len(errors) > len(kept):
            kept.append(f"and {len(errors) - len(kept)} more errors; `sailplane validate` lists them all")
        is_news = (version, kept) != (self.source.version, self.source.errors)
        events = [self.event("Rejected", "\n".join(kept))] if is_news else []
        self.services.table.transact(
            self.finishing(version, errors=json.dumps(kept), names_config=int(names_config)), *events
        )

    def back_off(self, problem: Retryable) -> None:
        tries = self.lease.item.get("tries", 0) + 1
        delay = min(_RETRY_SECONDS ** min(tries, 60), LONGEST_RETRY_SECONDS) * self.services.random.uniform(0.5, 1)
        due_at = self.services.now() + max(delay, problem.retry_after)
        events = [self.event("Failed", f"{self.file}: {problem.message}")] if tries == _TRIES_BEFORE_AN_EVENT else []
        self.services.table.transact(self.lease.finishing({"tries": tries}, due_at), *events)

    def finishing(self, version: str | None, **attributes: Attribute) -> Write:
        return self.lease.finishing({"version": version, "read_at": self.services.now(), "tries": None, **attributes})

    def forget(self, events: list[Write]) -> None:
        try:
            self.services.table.transact(self.lease.deleting(wakes=self.lease.schedule.wakes), *events)
        except Stale:
            self.services.table.transact(self.finishing(None, errors=None, resources=None), *events)

    def event(self, reason: Reason, message: str) -> Write:
        return event(self.services, Subject.file(self.file), reason, message)

    def store(self, documents: list[Document], version: str, upload: Upload) -> Counter[str]:
        """Skips each document whose claim bears its digest, or the mark of this read, which may have been cut short."""
        mark = f"{version} {self.lease.schedule.wakes}"
        claims = {item["sk"]: item.get("digest") for item in self.services.table.query(f"file#{self.file}")}
        counts: Counter[str] = Counter()
        # Withdrawals first, so that a manifest that was renamed finds its cloud resource free.
        dropped = list(map(ResourceKey.parse, sorted(claims.keys() - {str(document.key) for document in documents})))
        skipped = self.skipped_versions(dropped, version)
        for key in dropped:
            counts[_persistently(self.services, partial(self.withdraw, key, upload, skipped))] += 1
        pending = [d for d in documents if claims.get(str(d.key)) not in (digest(d.body), mark)]
        counts["unchanged"] += len(documents) - len(pending)
        for kind in dict.fromkeys(document.kind.key for document in pending):
            self.services.table.update(noting_change(kind, upload))
        ordered = _in_storing_order(self.services, pending)
        counts.update(_make_all(self.services, (partial(self.declare, document, mark, upload) for document in ordered)))
        return +counts

    def skipped_versions(self, dropped: list[ResourceKey], version: str) -> SkippedVersions:
        def load(stored: StoredFile) -> list[Document] | None:
            self.services.require_time()
            loaded = load_file(stored.content, self.file, self.services.catalog)
            return None if _errors(self.services, loaded) else loaded.documents

        if not dropped:
            return SkippedVersions()
        earlier = (v for v in self.services.bucket.history(self.file, MAX_FILE_BYTES + 1) if v.version != version)
        return review(earlier, dropped, None if self.source.errors else self.source.version, load)

    def declare(self, document: Document, mark: str, upload: Upload) -> str:
        """A conflict may end, and a Secret's body does not show its values, so the next read looks at both again."""
        declarer, claim = Declarer.of(self.services, document.key, self.file, upload), self.claim_key(document.key)
        if declarer.other_owner:
            declarer.contest(document.kind.api_version, Write(claim, set={"digest": mark}))
            return "in conflict"
        if isinstance(document.manifest, Secret):
            changed = declarer.declare(document, Write(claim, set={"digest": None}))
            self.services.table.update(Write(claim, set={"digest": mark}))
        else:
            changed = declarer.declare(document, Write(claim, set={"digest": digest(document.body)}))
        return "declared" if changed else "unchanged"

    def withdraw(self, key: ResourceKey, upload: Upload, skipped: SkippedVersions) -> str:
        declarer, last = Declarer.of(self.services, key, self.file, upload), skipped.documents.get(key)
        if last and declarer.record and not declarer.other_owner and last.body != declarer.record.declaration.body:
            self.declare(last, "", upload)
            declarer = Declarer.of(self.services, key, self.file, upload)
        withdrew = declarer.withdraw(Write(self.claim_key(key), delete=True), may_be_wanted=key in skipped.doubtful)
        return "withdrawn" if withdrew else "no longer in conflict"

    def claim_key(self, key: ResourceKey) -> ItemKey:
        return ItemKey(f"file#{self.file}", str(key))


@dataclass(frozen=True)
class Message:
    id: str
    body: bytes
    sent_at: float
    """By the queue's clock."""


def accept_message(services: Services, message: Message) -> None:
    """Raises `TryLater` or `Retryable` if the message must come again."""
    loaded = load_message(message.body, "message", services.catalog)
    if errors := _errors(services, loaded):
        reject_message(services, message, errors)
        return
    # Deletions last: they have no grace period, and a manifest that was renamed must be there to take its resource.
    requests: list[Document | Deletion] = [
        *_in_storing_order(services, loaded.documents),
        *sorted(loaded.deletions, key=_is_a_part),
    ]
    counts = _make_all(services, (partial(_apply, services, message, request) for request in requests))
    _answer(services, message, "Accepted", _summary("read", counts, loaded))


def reject_message(services: Services, message: Message, errors: list[str]) -> None:
    _answer(services, message, "Rejected", "\n".join(errors))


def _answer(services: Services, message: Message, reason: Reason, text: str) -> None:
    """If the message comes twice, the first answer stands, as that is what the topic got."""
    once = (message.sent_at, message.id)
    with suppress(Stale):
        services.table.update(event(services, Subject.message(message.id), reason, text, once=once))


def _errors(services: Services, loaded: Loaded) -> list[str]:
    unstorable = (error for document in loaded.documents for error in storage_errors(services.catalog, document))
    return [str(error) for error in (*loaded.errors, *unstorable)]


def _is_a_part(deletion: Deletion) -> bool:
    """A part outlives the users of its whole only if their deletion is stored by the time of its own."""
    fields = fields_of(deletion.kind.parameters) if isinstance(deletion.kind, ManagedKind) else ()
    return any(refers.completes for field in fields if (refers := field.marker(Refers)))


def _apply(services: Services, message: Message, request: Document | Deletion) -> str:
    # A sender's clock that runs ahead must not lock out everyone else.
    sent_at = min(request.sent_at.timestamp(), message.sent_at) if request.sent_at else message.sent_at
    # Compared as text: the later send wins, and a delete wins a tie.
    rank = f"{max(sent_at, 0):020.6f} {int(isinstance(request, Deletion))} {message.id}"
    key = ItemKey(f"order#{request.key}", "latest")
    order = services.table.get(key) or {}
    latest = order.get("rank")
    if latest and latest > rank:
        if isinstance(request, Document) and rank > order.get("declared", ""):
            _heed_overtaken(services, request)
        return "superseded"
    ranks = {"rank": rank} | ({"declared": rank} if isinstance(request, Document) else {})
    expires_at = int(services.now() + _ORDER_KEPT_SECONDS)
    ordering = [Write(key, set={**ranks, "expires_at": expires_at}, expect={"rank": latest})]

    declarer = Declarer.of(services, request.key, None)
    if declarer.other_owner:
        if latest != rank:
            declarer.contest(request.kind.api_version, *ordering)
        return "in conflict"
    if latest == rank and not (isinstance(request, Document) and isinstance(request.manifest, Secret)):
        return "unchanged"  # The message came twice. Only a Secret has a second step, which may be missing.
    if isinstance(request, Deletion):
        return "withdrawn" if declarer.withdraw(*ordering, spares=request.spares) else "unchanged"
    return "declared" if declarer.declare(request, *ordering) else "unchanged"


def _make_all(services: Services, changes: Iterable[Callable[[], str]]) -> Counter[str]:
    """Counts their outcomes. Secrets wait for the store together, or they would use up the retries of a message."""
    counts: Counter[str] = Counter()
    busy = None
    for change in changes:
        try:
            counts[_persistently(services, change)] += 1
        except SecretStoreBusy as problem:
            busy = problem
    if busy:
        raise busy
    return counts


def _heed_overtaken(services: Services, document: Document) -> None:
    """A delete has overtaken the manifest that was sent just before it, which may say to keep the resource."""
    manifest, declarer = document.manifest, Declarer.of(services, document.key, None)
    keeps = isinstance(manifest, ManagedResource) and not manifest.spec.allows("Delete")
    if (keeps or manifest.metadata.protected) and declarer.record and declarer.record.declaration.deleted_explicitly:
        declarer.withdraw(spares=True)


def _persistently(services: Services, change: Callable[[], T]) -> T:
    while True:
        services.require_time()
        with suppress(Stale):
            return change()


def _in_storing_order(services: Services, documents: Iterable[Document]) -> list[Document]:
    """Passes start while the rest is being stored, so whatever changes another's meaning by being there goes first."""
    ordered = sorted(documents, key=_storing_rank)
    for kind in dict.fromkeys(document.kind.key for document in ordered):
        services.table.update(registering(kind))
    return ordered


def _storing_rank(document: Document) -> int:
    if not isinstance(document.manifest, ManagedResource):
        return 0 if isinstance(document.manifest, Secret) else 1
    sites = list(reference_sites(document.manifest.spec.for_provider))
    if any(site.refers.completes for site in sites):
        return 2
    return 4 if any(site.deciding_selector and site.field.shape is Shape.LIST for site in sites) else 3


def _summary(verb: str, counts: Counter[str], loaded: Loaded) -> str:
    tally = ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())) or "no resources"
    return "\n".join([f"{verb}: {tally}", *map(str, loaded.notices)])

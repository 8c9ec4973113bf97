"""Who may declare a resource, and the writes that make a declaration or withdraw it."""

from dataclasses import dataclass

from pydantic import ValidationError

from sailplane.engine.api.errors import Terminal
from sailplane.engine.api.times import timestamp
from sailplane.engine.secrets.controller import has_new_values, is_paused, store_values
from sailplane.engine.store import withdrawals
from sailplane.engine.store.edges import Edge, declared_edges
from sailplane.engine.store.events import Reason, Severity, Subject, event
from sailplane.engine.store.files import source_key
from sailplane.engine.store.records import Declaration, Record, Upload, record_key
from sailplane.engine.store.services import Services
from sailplane.engine.store.table import MAX_DECLARATION_BYTES, TooLarge, Write
from sailplane.engine.store.tasks import waking
from sailplane.manifests.catalog import Kind
from sailplane.manifests.documents import Document
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.secret import Secret
from sailplane.manifests.values import Values

_RIVALS_WOKEN = 20  # Each wakes the next ones if it turns out to have let go too.


@dataclass(frozen=True)
class Declarer:
    """Changes one record for one file, or for the queue. Each method raises `Stale` if another wrote it first."""

    services: Services
    key: ResourceKey
    file: str | None
    record: Record | None
    upload: Upload | None = None

    @classmethod
    def of(cls, services: Services, key: ResourceKey, file: str | None, upload: Upload | None = None) -> "Declarer":
        return cls(services, key, file, Record.read(services.table, key), upload)

    @property
    def other_owner(self) -> str | None:
        if self.record is None:
            return None
        declaration = self.record.declaration
        if self.record.withdrawn:
            # A file that waits to take over still declares it, so the queue cannot slip in between the two.
            return next(iter(declaration.rivals), None) if self.file is None else None
        return None if declaration.file == self.file else declaration.file

    def declare(self, document: Document, *alongside: Write) -> bool:
        """Stores the document with the other writes. False if it said nothing new."""
        manifest, earlier = document.manifest, self.record.declaration if self.record else None
        new_values = isinstance(manifest, Secret) and has_new_values(self.services, manifest)
        edges, earlier_edges = declared_edges(self.services.catalog, document.kind, manifest), self._stored_edges()
        declaration = self._next_declaration(document, new_values, relinked=edges != earlier_edges)
        writes = list(alongside)
        if declaration != earlier:
            self._require_room(declaration)
            # A Secret's pass would only get in the way of storing its values, which wakes it afterwards.
            wakes = not isinstance(manifest, Secret) or is_paused(manifest, self.record)
            writes += [self._writing(declaration, wakes=wakes)]
            writes += [edge.adding(self.key) for edge in edges - earlier_edges]
            writes += [edge.removing(self.key) for edge in earlier_edges - edges]
            if earlier and earlier.withdrawn_at is not None:
                writes.append(withdrawals.discounting(self.key, earlier.withdrawn_at))
            if earlier is None or earlier.generation != declaration.generation:
                writes.append(self._event(document.body, "Accepted", f"accepted generation {declaration.generation}"))
            elif earlier.file != self.file:
                writes.append(self._event(document.body, "Accepted", f"taken over from {earlier.file or 'the queue'}"))
            elif earlier.withdrawn_at is not None:
                writes.append(self._event(document.body, "Accepted", "declared again"))
        elif writes:
            writes.append(self._writing(declaration, wakes=False, revises=False))
        if writes:
            self.services.table.transact(*writes)
        if isinstance(manifest, Secret):
            revision = (self.record.revision if self.record else 0) + (declaration != earlier)
            current = declaration == earlier and self.record is not None and self.record.current
            store_values(self.services, manifest, revision, changed=new_values or not current)
        return declaration != earlier

    def contest(self, api_version: str, *alongside: Write) -> None:
        """Reports that another file owns the resource. A file queues up to take it over."""
        assert self.record is not None
        declaration = self.record.declaration
        queued = self.file in declaration.rivals
        if self.file and not queued:
            declaration = declaration.model_copy(update={"rivals": [*declaration.rivals, self.file]})
            self._require_room(declaration)
        writes = [
            self._writing(declaration, wakes=not queued and bool(self.file), revises=not queued and bool(self.file))
        ]
        if not queued:
            loser = f"the one in {self.file} waits until it lets go" if self.file else "the queue cannot change it"
            message = f"{self.key.label} is declared in {self.other_owner}; {loser}"
            writes.append(self._event({"apiVersion": api_version}, "Conflict", message))
        self.services.table.transact(*writes, *alongside)

    def withdraw(self, *alongside: Write, spares: bool = False, may_be_wanted: bool = False) -> bool:
        """A file lets go of the resource or of its place in line; the queue deletes. False if nothing was withdrawn."""
        if self.record is None:
            self.services.table.transact(
                Write(record_key(self.key), expect={"revision": None}, delete=True), *alongside
            )
            return False
        earlier = self.record.declaration
        declaration = earlier.model_copy(update={"rivals": [rival for rival in earlier.rivals if rival != self.file]})
        withdraws = not self.record.withdrawn and earlier.file == self.file
        if withdraws:
            declaration.withdrawn_at, declaration.edition = self.services.now(), earlier.edition + 1
            declaration.upload, declaration.may_be_wanted = self.upload, may_be_wanted
        if self.file is None:
            declaration.deleted_explicitly, declaration.spared = True, spares
        heirs = declaration.rivals[:_RIVALS_WOKEN] if declaration.withdrawn_at is not None else []
        changed = declaration != earlier
        writes = [self._writing(declaration, wakes=changed, revises=changed), *(waking(source_key(f)) for f in heirs)]
        if withdraws and self.file and declaration.withdrawn_at is not None:
            writes.append(withdrawals.counting(self.key, declaration.withdrawn_at))
        if withdraws:
            writes.append(self._event(earlier.body, "Accepted", self._warning(declaration), severity="warning"))
        self.services.table.transact(*writes, *alongside)
        return withdraws or declaration.deleted_explicitly != earlier.deleted_explicitly

    def _next_declaration(self, document: Document, new_values: bool, *, relinked: bool) -> Declaration:
        services = self.services
        if self.record is None:
            uid, now = services.new_id(), services.now()
            return Declaration(body=document.body, uid=uid, created_at=now, file=self.file, upload=self.upload)
        earlier, metadata = self.record.declaration, document.manifest.metadata
        edited = new_values or document.body != earlier.body
        selected_by = (self.record.metadata.labels, self.record.metadata.controller)
        relabelled = selected_by != (metadata.labels, metadata.controller)
        # A config's users depend on all that it says. A managed resource's only on what its pass exports.
        is_config = not isinstance(document.manifest, ManagedResource | Secret)
        return Declaration(
            body=document.body,
            uid=earlier.uid,
            created_at=earlier.created_at,
            generation=earlier.generation + edited,
            edition=earlier.edition + (relabelled or relinked or self.record.withdrawn or (edited and is_config)),
            file=self.file,
            rivals=[rival for rival in earlier.rivals if rival != self.file],
            upload=self.upload if edited or self.record.withdrawn else earlier.upload,
        )

    def _warning(self, withdrawn: Declaration) -> str:
        assert self.record is not None
        if self.file is None:
            return f"{self.key.label} is being removed, as a message asked"
        stored, due_at = self._stored_manifest(), withdrawals.deletion_time(withdrawn, self.services.settings)
        return (
            f"{self.file} no longer declares {self.key.label}; unless it has been moved or renamed, or is declared "
            f"again, it is {withdrawals.fate(self.record, stored and stored[1])} at {timestamp(due_at or 0)}"
        )

    def _writing(self, declaration: Declaration, *, wakes: bool, revises: bool = True) -> Write:
        """Without `revises`, it only checks that the record is still as it was read."""
        revision = self.record.revision if self.record else 0
        changes: Values = {"declaration": declaration.encoded(), "revision": revision + 1} if revises else {}
        # The revision starts again when a record is removed and made anew, so it cannot tell the two apart.
        expect = {"declaration": self.record.item["declaration"] if self.record else None, "revision": revision or None}
        return Write(record_key(self.key), set=changes, add={"wakes": int(wakes)}, expect=expect)

    def _require_room(self, declaration: Declaration) -> None:
        if len(declaration.encoded().encode()) > MAX_DECLARATION_BYTES:
            raise TooLarge(f"{self.key.label} is declared in more files than its record can list")

    def _stored_edges(self) -> set[Edge]:
        stored = self._stored_manifest()
        return declared_edges(self.services.catalog, *stored) if stored else set()

    def _stored_manifest(self) -> tuple[Kind, Manifest] | None:
        if self.record is None:
            return None
        try:
            return self.record.kind_in(self.services.catalog), self.record.manifest_in(self.services.catalog)
        except (Terminal, ValidationError):
            return None  # Another version of Sailplane accepted it. Replacing it must stay possible.

    def _event(self, body: Values, reason: Reason, message: str, severity: Severity | None = None) -> Write:
        subject = Subject.resource(self.key, body["apiVersion"], self.file)
        return event(self.services, subject, reason, message, severity=severity)

"""Sends manifests and deletions through the queue, and tells when the stack has stored them."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from sailplane.engine.api.times import timestamp
from sailplane.engine.sources.declaring import Declarer
from sailplane.engine.store.events import Subject, read_events
from sailplane.kinds import CATALOG
from sailplane.manifests.documents import Document
from sailplane.manifests.envelope import QUEUE
from sailplane.manifests.keys import SECRET, ResourceKey
from sailplane.manifests.loading import load_message
from sailplane.manifests.metadata import DELETE, SENT_AT
from sailplane.manifests.secret import Secret
from sailplane.manifests.values import Values
from sailplane.operations.following import Goal
from sailplane.operations.stack import Stack
from sailplane.query.errors import Failure
from sailplane.query.formats import as_list
from sailplane.query.snapshot import Snapshot
from sailplane.query.status import StatusSummary
from sailplane.query.text import counted

MAX_MESSAGE_BYTES = 1024 * 1024


def declaration(document: Document) -> Values:
    if not isinstance(document.manifest, Secret):
        return document.body
    return document.body | document.manifest.value_fields()


def deletion(key: ResourceKey, api_version: str) -> Values:
    metadata = {"name": key.name, "annotations": {DELETE: "true"}}
    if key.namespace:
        metadata["namespace"] = key.namespace
    return {"apiVersion": api_version, "kind": key.kind, "metadata": metadata}


def refuse_file_owned(stack: Stack, snapshot: Snapshot, keys: Iterable[ResourceKey], advice: str) -> None:
    """The stack would refuse them too, but only after it has stored the rest of the message."""
    keys = list(keys)
    snapshot.preload(keys)
    owners = {key: Declarer(stack.services, key, None, snapshot.get(key)).other_owner for key in keys}
    if owned := [f"{key.label} is declared in the file {file}" for key, file in owners.items() if file]:
        raise Failure(f"nothing was sent, as the queue cannot change what a file owns; {advice}", owned)


@dataclass
class SentMessage:
    """A change that is made through the queue. It is one message, so that the stack accepts it whole or not at all."""

    stack: Stack
    message_id: str
    asked: list[Goal]
    _stored: bool = False

    @classmethod
    def send(cls, stack: Stack, manifests: Sequence[Values]) -> Self:
        sent_at = timestamp(time.time(), "microseconds")
        # In ASCII, since SQS refuses some characters that a manifest may hold.
        body = json.dumps(as_list([_stamped(manifest, sent_at) for manifest in manifests]), separators=(",", ":"))
        sent = body
        if any(manifest["kind"] == SECRET.kind and "stringData" in manifest for manifest in manifests):
            sent = stack.encryption.encrypt(body.encode(), QUEUE).decode()
        if len(sent) > MAX_MESSAGE_BYTES:
            raise Failure(
                f"nothing was sent: {counted(len(manifests), 'manifest')} take {len(sent):,} bytes, and a queue "
                "message holds 1 MiB; send fewer at a time, or use `sailplane sync`"
            )
        loaded = load_message(body.encode(), "message", CATALOG)
        if loaded.errors:
            raise Failure("nothing was sent, as the stack would reject the message", loaded.errors)
        goals = [Goal(d.key, d.body) for d in loaded.documents] + [Goal(d.key) for d in loaded.deletions]
        return cls(stack, stack.send(sent), goals)

    def unread(self) -> dict[str, StatusSummary]:
        if not self._stored:
            for event in read_events(self.stack.table, Subject.message(self.message_id).name):
                if event["data"]["reason"] == "Rejected":
                    errors = event["data"]["message"].split("\n")
                    raise Failure("the stack rejected the message", errors)
                self._stored = True
        return {} if self._stored else {"message": StatusSummary("Queued")}

    def goals(self, snapshot: Snapshot) -> list[Goal]:
        return self.asked


def _stamped(manifest: Values, sent_at: str) -> Values:
    metadata = manifest["metadata"]
    return manifest | {"metadata": metadata | {"annotations": metadata.get("annotations", {}) | {SENT_AT: sent_at}}}

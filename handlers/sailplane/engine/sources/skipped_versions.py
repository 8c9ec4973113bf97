"""What a file last said about the resources that it now withdraws, in versions that were never stored.

Intake reads only a file's latest version. One that sets `deletionPolicy: Orphan` may be overtaken within moments by
one that removes the resource, or be rejected for a slip elsewhere. Neither may end in a deletion.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice

from sailplane.engine.store.services import StoredFile
from sailplane.manifests.documents import MAX_FILE_BYTES, Document
from sailplane.manifests.envelope import is_envelope
from sailplane.manifests.keys import ResourceKey

_MOST_VERSIONS = 10
_ASKS_TO_KEEP = re.compile(
    rb"orphan|deletion.?policy(?!\W+delete\b)|management.?polic|protect|pause|resource.?policy|prune|sync.?options",
    re.IGNORECASE,
)


@dataclass
class SkippedVersions:
    documents: dict[ResourceKey, Document] = field(default_factory=dict)
    """The last sound manifest of each resource that has one."""
    doubtful: set[ResourceKey] = field(default_factory=set)
    """The resources that a later, rejected version may have asked to keep."""


def review(
    history: Iterable[StoredFile],
    keys: Iterable[ResourceKey],
    stored_version: str | None,
    load: Callable[[StoredFile], list[Document] | None],
) -> SkippedVersions:
    """Goes back through the history until it meets the version that is stored. `load` gives None for a rejection."""
    skipped, open_keys, versions = SkippedVersions(), set(keys), iter(history)
    for version in islice(versions, _MOST_VERSIONS):
        if version.version == stored_version:
            return skipped
        documents = load(version)
        if documents is None:
            skipped.doubtful |= _maybe_kept(version.content, open_keys)
        else:
            skipped.documents |= {document.key: document for document in documents if document.key in open_keys}
            open_keys -= skipped.documents.keys()
        if not open_keys:
            return skipped
    if next(versions, None):
        skipped.doubtful |= open_keys
    return skipped


def _maybe_kept(content: bytes, keys: set[ResourceKey]) -> set[ResourceKey]:
    """Goes by the text, since the file may not even parse, and the very wish may be what is misspelt or misplaced."""
    if len(content) > MAX_FILE_BYTES or is_envelope(content):
        return keys  # Too long to read to its end, or impossible to decrypt.
    # UTF-16 spells these letters with a zero byte each.
    documents = re.split(rb"^---", content.replace(b"\0", b""), flags=re.MULTILINE)
    words = {word for text in documents if _ASKS_TO_KEEP.search(text) for word in re.findall(rb"[a-z0-9.-]+", text)}
    return {key for key in keys if key.name.encode() in words}

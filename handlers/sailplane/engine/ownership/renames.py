"""Recognises a renamed manifest of a kind that the cloud names, such as a VPC.

No external name ties the new manifest to the old one. So a manifest is taken for a rename of one that the same file or
synced folder has just withdrawn, if both have the same kind, namespace, ProviderConfig and `forProvider`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sailplane.engine.api.driver import ManagedKind, Place
from sailplane.engine.api.errors import Waiting, WaitingForRecord
from sailplane.engine.references.resolver import Resolution, resolve
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store import withdrawals
from sailplane.engine.store.approvals import is_approved
from sailplane.engine.store.files import Backlog
from sailplane.engine.store.records import Record
from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.metadata import EXTERNAL_NAME
from sailplane.manifests.values import Values


class RenameHeld(WaitingForRecord):
    hold = "rename"


def inherited_name(survey: DependencyTracker, record: Record, place: Place) -> str | None:
    """The external name of the manifest that `record` renames. None if it is a new resource."""
    upload, services, kind = record.declaration.upload, survey.services, record.key.kind_key
    if upload is None or is_approved(record, "rename"):
        return None
    since = min(record.declaration.created_at, upload.at) - withdrawals.WINDOW_SECONDS
    if not withdrawals.any_withdrawn(services.table, kind, since):
        return None
    siblings = [
        _Candidate(survey, other, place)
        for other in survey.records(kind, record.key.namespace)
        if other.key != record.key and other.declaration.upload and other.declaration.upload.source == upload.source
    ]
    new = _Candidate(survey, record, place)
    earlier = [other for other in siblings if other.offers_its_resource(since) and new.is_like(other)]
    if not earlier:
        return None
    if unread := [file for file in Backlog.of(services).being_read if upload.includes(file)]:
        raise Waiting(f"waiting for {unread[0]} to be read, as this may be a rename of {earlier[0].record.key.label}")

    rivals = [other for other in siblings if other.wants_a_resource and other.is_like(earlier[0])]
    if len(earlier) == 1 and not rivals:
        return earlier[0].external_name
    for other in (*earlier, *rivals):
        survey.link("watches", other.record.key)
    raise RenameHeld("".join(_explanation(earlier, rivals)))


@dataclass
class _Candidate:
    survey: DependencyTracker
    record: Record
    place: Place

    @property
    def external_name(self) -> str:
        return self.record.state.external.name if self.record.state.external else ""

    def offers_its_resource(self, since: float) -> bool:
        record, state = self.record, self.record.state
        is_leaving = (record.declaration.withdrawn_at or 0) > since and not record.deleting
        return is_leaving and state.holding.held and state.external is not None and state.external.place == self.place

    @property
    def wants_a_resource(self) -> bool:
        """It is as new as the manifest that asks, and could be the rename just as well."""
        record = self.record
        if record.withdrawn or record.state.holding.committed or record.metadata.external_name:
            return False
        return not (self._manifest.spec.observes_only or is_approved(record, "rename"))

    def is_like(self, earlier: "_Candidate") -> bool:
        """Refs count by their values, which a rename of their target keeps. One that waits may have any value."""
        ours, theirs = self._fields, earlier._fields
        # This rules out most pairs without a look at their models or their references.
        if any(isinstance(value, str) and theirs.get(name, value) != value for name, value in ours.items()):
            return False
        if self._manifest.provider_config != earlier._manifest.provider_config:
            return False
        unknown = dict.fromkeys(wait.field for wait in self._resolution.waits)
        return ours == theirs or self._resolution.desired | unknown == earlier._resolution.desired | unknown

    @property
    def _fields(self) -> Values:
        fields: Values = self.record.declaration.body["spec"]["forProvider"]
        return fields

    @cached_property
    def _manifest(self) -> ManagedResource:
        manifest = self.record.manifest_in(self.survey.services.catalog)
        assert isinstance(manifest, ManagedResource)
        return manifest

    @cached_property
    def _resolution(self) -> Resolution:
        services = self.survey.services
        kind = self.record.kind_in(services.catalog)
        assert isinstance(kind, ManagedKind)
        # With a survey of its own, whose edges are not stored: they are not the asking record's.
        return resolve(
            DependencyTracker(services, self.record.key), kind, self._manifest, self.record.state, self.place
        )


def _explanation(earlier: list[_Candidate], rivals: list[_Candidate]) -> Iterator[str]:
    yield "it may be a rename of "
    yield " or of ".join(f"{other.record.key.label} ({other.external_name})" for other in earlier[:5])
    if rivals:
        yield f", and so may {' and '.join(other.record.key.label for other in rivals[:5])}"
    yield f"; set the annotation {EXTERNAL_NAME} to say which it is, or run `sailplane approve` to create a new one"

"""Finds the manifests that may mean a resource which is about to be deleted.

A rival that is paused, waits or was refused has no pin, or an old one. So it is judged by its manifest as that now
stands, and whatever cannot be known yet counts against the deletion.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property

from sailplane.engine.api.driver import ManagedKind, Observation, Place
from sailplane.engine.diff.mapping import declared_values, to_cloud
from sailplane.engine.references.dialects import dialects_of
from sailplane.engine.references.resolver import resolve
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import address, driver_of, key_in
from sailplane.engine.store.records import ExternalRef, Record
from sailplane.engine.store.withdrawals import deletion_time
from sailplane.manifests.managed import ManagedResource, layered
from sailplane.manifests.references import reference_sites
from sailplane.manifests.values import Values


def rivals_by_name(survey: DependencyTracker, external: ExternalRef, aliases: list[str]) -> Iterator[Record]:
    """Those who are about to take the resource over, or who observe or protect it."""
    namesakes = (record for _, record in survey.users(aliases, "wants"))
    return (
        rival.watched() for rival in _rivals(survey, namesakes, external) if rival.counts and not rival.is_elsewhere
    )


def rivals_by_fields(
    survey: DependencyTracker, record: Record, external: ExternalRef, observed: Observation
) -> Iterator[Record]:
    """Intake cannot tell which resource such a manifest means, so no edge leads to it, and all of the kind are read."""
    catalog, table = survey.services.catalog, survey.services.table
    driver = driver_of(catalog, record.key.kind_key)
    if not (driver and driver.known_by_fields):
        return
    dialects = dialects_of(catalog, record.key.kind_key)
    others = (other for kind in dialects for other in Record.of_kind(table, kind) if other.key != record.key)
    for rival in _rivals(survey, filter(_may_want_another, others), external):
        if rival.counts and rival.may_mean(observed) and not rival.is_elsewhere:
            yield rival.watched()


def _may_want_another(record: Record) -> bool:
    """One that is at work on a resource of its own does not. It may even need the deletion in order to finish."""
    state = record.state
    if not state.holding.committed:
        return not record.gone
    return not record.withdrawn and not (record.current and state.progress in ("settled", "working", "failing"))


def _rivals(survey: DependencyTracker, records: Iterable[Record], external: ExternalRef) -> Iterator["_Rival"]:
    catalog = survey.services.catalog
    for record in records:
        kind, manifest = record.kind_in(catalog), record.manifest_in(catalog)
        if isinstance(kind, ManagedKind) and isinstance(manifest, ManagedResource):
            yield _Rival(survey, record, kind, manifest, external)


class _Rival:
    def __init__(
        self,
        survey: DependencyTracker,
        record: Record,
        kind: ManagedKind,
        manifest: ManagedResource,
        external: ExternalRef,
    ) -> None:
        self.record = record
        self._services, self._kind, self._manifest, self._contested = survey.services, kind, manifest, external
        self._survey, self._own_survey = survey, DependencyTracker(survey.services, record.key)

    def watched(self) -> Record:
        """A rival that is stuck has no news when one of its references resolves, though that may rule it out."""
        for edge in self._own_survey.edges:
            if edge.relation == "watches" or key_in(edge.target):
                self._survey.link("watches", key_in(edge.target) or edge.target)
        return self.record

    @property
    def counts(self) -> bool:
        """It is declared, or was within the grace period, or goes on observing or protecting."""
        due_at = deletion_time(self.record.declaration, self._services.settings)
        is_declared = due_at is None or self._services.now() < due_at
        return is_declared or self._manifest.spec.observes_only or self._manifest.metadata.protected

    @property
    def is_elsewhere(self) -> bool:
        record, external = self.record, self.record.state.external
        if external and (record.withdrawn or (record.current and record.state.progress == "settled")):
            return external.place.is_apart_from(self._contested.place)
        home = self._kind.driver.home(self._resolved, self._seen_from)
        return (home or self._seen_from._replace(region="")).is_apart_from(self._contested.place)

    def may_mean(self, observed: Observation) -> bool:
        driver, metadata, place = self._kind.driver, self._manifest.metadata, self._contested.place
        # The literal values rule out most, without a read of the table.
        if not (driver.may_mean(self._literal, observed) and driver.may_mean(self._resolved, observed)):
            return False
        name = driver.choose_name(metadata.external_name, metadata.name, self._resolved, place)
        if not name or self.record.state.holding.committed:
            return True
        return address(driver, name, place) == address(driver, self._contested.name, place)

    @property
    def _seen_from(self) -> Place:
        """Only a pass can ask a ProviderConfig for its account, so one that has not been asked may lead here."""
        external = self.record.state.external
        is_known = external is not None and external.config == str(self._manifest.provider_config)
        account, region = external.place if external and is_known else (self._contested.account, "")
        return Place(account, self._manifest.spec.parameters.home_region or region)

    @property
    def _literal(self) -> Values:
        spec = self._manifest.spec
        sites = reference_sites(spec.parameters)
        if any(site.explicit and (site.references_decide or site.deciding_selector) for site in sites):
            return self._resolved  # A Ref beats one of them.
        written = layered(spec.initial_parameters and spec.initial_parameters.values(), spec.parameters.values())
        return self._in_cloud_shape(declared_values(self._kind.parameters, written))

    @cached_property
    def _resolved(self) -> Values:
        resolution = resolve(self._own_survey, self._kind, self._manifest, self.record.state, self._seen_from)
        return self._in_cloud_shape(resolution.at_creation)

    def _in_cloud_shape(self, values: Values) -> Values:
        return to_cloud(self._kind.parameters, values, self._kind.driver.casing)

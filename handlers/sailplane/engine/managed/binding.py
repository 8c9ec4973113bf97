"""Ties a record to one cloud resource: its account, region and external name."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sailplane.engine.api.driver import CONSISTENCY_SECONDS, ManagedKind, Observation, Place
from sailplane.engine.api.errors import ReconcileError, Terminal, Waiting
from sailplane.engine.diff.mapping import left_alone, steering_values, to_cloud
from sailplane.engine.managed.external import Reading
from sailplane.engine.ownership import locks
from sailplane.engine.ownership.tags import bears, owner_tags
from sailplane.engine.references.provider_configs import connect
from sailplane.engine.references.secret_refs import SecretReader
from sailplane.engine.runtime.context import Pass
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import address
from sailplane.engine.store.records import ExternalRef, Holding, Intent
from sailplane.engine.store.services import Connection
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import ManagedResource, layered
from sailplane.manifests.metadata import EXTERNAL_NAME
from sailplane.manifests.values import Values


class Witness(ABC):
    """What stands in for a driver during a plan. Unlike a driver, it is told whose read it is about to serve."""

    @abstractmethod
    def witness(self, placement: "Placement", reading: Reading) -> None: ...


@dataclass(frozen=True)
class Placement:
    run: Pass
    kind: ManagedKind
    manifest: ManagedResource

    @property
    def committed(self) -> bool:
        return self.run.state.holding.committed

    def connect(self, survey: DependencyTracker, config: ResourceKey | None = None) -> Connection:
        config, external = config or self.manifest.provider_config, self.run.state.external
        return connect(
            survey, self.kind.driver.cloud, config, in_use=external is not None and external.config == str(config)
        )

    def reconnect(self, survey: DependencyTracker, external: ExternalRef) -> Connection:
        """Reaches the pinned account, with the manifest's config or else the one that last did."""
        configs = list(dict.fromkeys([self.manifest.provider_config, ResourceKey.parse(external.config)]))
        for config in configs[:-1]:
            with suppress(ReconcileError):
                if (connection := self.connect(survey, config)).account == external.account:
                    return connection
        connection = self.connect(survey, configs[-1])
        if connection.account != external.account:
            raise Terminal(
                f"spec.providerConfigRef cannot change account: the resource is in {external.account}, "
                f"and {configs[-1].label} now leads to {connection.account}"
            )
        return connection

    def place(self, connection: Connection) -> Place:
        """Where the manifest's values are seen from. Even for a global resource, that is a region."""
        return Place(connection.account, self.manifest.spec.parameters.home_region or connection.default_region)

    def wanted_pin(self, connection: Connection, desired: Values) -> ExternalRef:
        driver, metadata, external = self.kind.driver, self.manifest.metadata, self.run.state.external
        in_cloud_shape = to_cloud(self.kind.parameters, desired, driver.casing)
        home = driver.home(in_cloud_shape, self.place(connection))
        place = home or Place(connection.account, external.region if external else "")
        name = driver.choose_name(metadata.external_name, metadata.name, in_cloud_shape, place) if home else None
        if name and name != metadata.name and driver.prefers_own_name:
            name = self._own_or_annotated(name, connection, place)
        # Without its name, a resource that another stack has taken would seem gone, and be created a second time.
        if not name and external and external.place == place and (self.committed or self.run.state.holding.ceded):
            name = external.name
        return ExternalRef(
            account=place.account, region=place.region, name=name or "", config=str(self.manifest.provider_config)
        )

    def _own_or_annotated(self, annotated: str, connection: Connection, place: Place) -> str:
        """A record that has found its resource under either name keeps to that."""
        run, own, external = self.run, self.manifest.metadata.name, self.run.state.external
        if external and external.name in (own, annotated) and (self.committed or run.state.exports):
            return external.name
        api, tags = connection.api(place.region), owner_tags(run.services.settings, run.key)
        return annotated if self.kind.driver.means_annotated(api, annotated, own, tags) else own

    def moves(self, external: ExternalRef, wanted: ExternalRef) -> Iterator[str]:
        """Why the wanted pin is not the same resource."""
        if wanted.account != external.account:
            yield f"spec.providerConfigRef cannot change account, from {external.account} to {wanted.account}"
        elif wanted.region != external.region:
            yield f"spec.forProvider.{self.kind.driver.region_field} cannot change from {external.region} to {wanted.region}"  # noqa: E501
        elif self._address(wanted) != self._address(external):
            yield f"the external name ({EXTERNAL_NAME}) cannot change from {external.name or 'none'} to {wanted.name}"

    def settle_on(self, external: ExternalRef) -> None:
        """Pins the resource, and claims it as soon as it has a name."""
        state = self.run.state
        state.external = external
        if self.manifest.spec.observes_only and state.holding.intent is None:
            state.holding.held = False
        if external.name and (self.committed or not self.manifest.spec.observes_only):
            locks.claim(self.run, self._address(external))
        elif state.claim:
            self.run.save(*locks.release(self.run))

    def forget(self) -> None:
        """Lets go of a resource that no longer exists."""
        state = self.run.state
        state.holding = Holding(published=state.holding.published, publishers=state.holding.publishers)
        state.external, state.converged = None, ""
        self.run.save(*locks.release(self.run))

    def reading(
        self, connection: Connection, external: ExternalRef, desired: Values, known_by: Values | None = None
    ) -> Reading:
        """Looks for the name first, by `known_by` or else `desired`, if the cloud chose one that is not known here."""
        if not external.name:
            search = self._reading(connection, external, known_by or desired)
            if name := self.kind.driver.find(search.api, search.target):
                self.settle_on(external := external.model_copy(update={"name": name}))
        reading = self._reading(connection, external, desired)
        if isinstance(self.kind.driver, Witness):
            self.kind.driver.witness(self, reading)
        return reading

    @property
    def may_appear(self) -> bool:
        """Reads lag behind writes, so a resource that is absent soon after a create may exist all the same."""
        holding = self.run.state.holding
        since = holding.intent.at if holding.intent else holding.created_at
        return since is not None and self.run.began_at < since + CONSISTENCY_SECONDS

    def wait_if_it_may_appear(self) -> None:
        if self.may_appear:
            intent = self.run.state.holding.intent
            unsure = intent is not None and not intent.confirmed
            raise Waiting("looking for the result of a create that got no answer" if unsure else "not visible yet")

    def results_from(self, intent: Intent | None, observed: Observation) -> bool:
        if intent is None:
            return False
        maker = ResourceKey.parse(intent.made_by) if intent.made_by else self.run.key
        return not self.kind.driver.taggable or bears(observed.tags, owner_tags(self.run.services.settings, maker))

    def _reading(self, connection: Connection, external: ExternalRef, desired: Values) -> Reading:
        run, state, spec = self.run, self.run.state, self.manifest.spec
        written = layered(spec.initial_parameters and spec.initial_parameters.values(), spec.parameters.values())
        for name in left_alone(self.kind.parameters, written):
            state.holding.last_applied.pop(name, None)
        state.options = steering_values(self.kind.parameters, written)
        api, secrets = connection.api(external.region), SecretReader(run.services.secrets)
        reading = Reading.of(run.services.settings, run.key, self.kind, api, state, external, desired, secrets)
        reading.target.publishes = bool(spec.written_secret(run.key.namespace) or spec.published_secret())
        reading.target.save_memory = run.save
        return reading

    def _address(self, external: ExternalRef) -> str:
        return address(self.kind.driver, external.name, external.place)

"""Ties a record to one cloud resource: its account, region and external name."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sailplane.engine import claims
from sailplane.engine.connecting import connect
from sailplane.engine.driver import LOOKING_SECONDS, ManagedKind, Observation, Place
from sailplane.engine.edges import address
from sailplane.engine.mapping import left_alone, steering_values, to_cloud
from sailplane.engine.ownership import bears, owner_tags
from sailplane.engine.passes import Pass
from sailplane.engine.problems import Problem, Terminal, Waiting
from sailplane.engine.reading import Reading
from sailplane.engine.records import Holding, Intent, Pin
from sailplane.engine.secret_values import SecretReader
from sailplane.engine.services import Connection
from sailplane.engine.survey import Survey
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

    def connect(self, survey: Survey, config: ResourceKey | None = None) -> Connection:
        config, pin = config or self.manifest.provider_config, self.run.state.pin
        return connect(survey, self.kind.driver.cloud, config, in_use=pin is not None and pin.config == str(config))

    def reconnect(self, survey: Survey, pin: Pin) -> Connection:
        """Reaches the pinned account, with the manifest's config or else the one that last did."""
        configs = list(dict.fromkeys([self.manifest.provider_config, ResourceKey.parse(pin.config)]))
        for config in configs[:-1]:
            with suppress(Problem):
                if (connection := self.connect(survey, config)).account == pin.account:
                    return connection
        connection = self.connect(survey, configs[-1])
        if connection.account != pin.account:
            raise Terminal(
                f"spec.providerConfigRef cannot change account: the resource is in {pin.account}, "
                f"and {configs[-1].label} now leads to {connection.account}"
            )
        return connection

    def place(self, connection: Connection) -> Place:
        """Where the manifest's values are seen from. Even for a global resource, that is a region."""
        return Place(connection.account, self.manifest.spec.parameters.home_region or connection.default_region)

    def wanted_pin(self, connection: Connection, desired: Values) -> Pin:
        driver, metadata, pin = self.kind.driver, self.manifest.metadata, self.run.state.pin
        in_cloud_shape = to_cloud(self.kind.parameters, desired, driver.casing)
        home = driver.home(in_cloud_shape, self.place(connection))
        place = home or Place(connection.account, pin.region if pin else "")
        name = driver.choose_name(metadata.external_name, metadata.name, in_cloud_shape, place) if home else None
        if name and name != metadata.name and driver.prefers_own_name:
            name = self._own_or_annotated(name, connection, place)
        # Without its name, a resource that another stack has taken would seem gone, and be created a second time.
        if not name and pin and pin.place == place and (self.committed or self.run.state.holding.ceded):
            name = pin.name
        return Pin(
            account=place.account, region=place.region, name=name or "", config=str(self.manifest.provider_config)
        )

    def _own_or_annotated(self, annotated: str, connection: Connection, place: Place) -> str:
        """A record that has found its resource under either name keeps to that."""
        run, own, pin = self.run, self.manifest.metadata.name, self.run.state.pin
        if pin and pin.name in (own, annotated) and (self.committed or run.state.exports):
            return pin.name
        api, tags = connection.api(place.region), owner_tags(run.services.settings, run.key)
        return annotated if self.kind.driver.means_annotated(api, annotated, own, tags) else own

    def moves(self, pin: Pin, wanted: Pin) -> Iterator[str]:
        """Why the wanted pin is not the same resource."""
        if wanted.account != pin.account:
            yield f"spec.providerConfigRef cannot change account, from {pin.account} to {wanted.account}"
        elif wanted.region != pin.region:
            yield f"spec.forProvider.{self.kind.driver.region_field} cannot change from {pin.region} to {wanted.region}"
        elif self._address(wanted) != self._address(pin):
            yield f"the external name ({EXTERNAL_NAME}) cannot change from {pin.name or 'none'} to {wanted.name}"

    def settle_on(self, pin: Pin) -> None:
        """Pins the resource, and claims it as soon as it has a name."""
        state = self.run.state
        state.pin = pin
        if self.manifest.spec.observes_only and state.holding.intent is None:
            state.holding.held = False
        if pin.name and (self.committed or not self.manifest.spec.observes_only):
            claims.claim(self.run, self._address(pin))
        elif state.claim:
            self.run.save(*claims.release(self.run))

    def forget(self) -> None:
        """Lets go of a resource that no longer exists."""
        state = self.run.state
        state.holding = Holding(published=state.holding.published, publishers=state.holding.publishers)
        state.pin, state.converged = None, ""
        self.run.save(*claims.release(self.run))

    def reading(self, connection: Connection, pin: Pin, desired: Values, known_by: Values | None = None) -> Reading:
        """Looks for the name first, by `known_by` or else `desired`, if the cloud chose one that is not known here."""
        if not pin.name:
            search = self._reading(connection, pin, known_by or desired)
            if name := self.kind.driver.find(search.api, search.target):
                self.settle_on(pin := pin.model_copy(update={"name": name}))
        reading = self._reading(connection, pin, desired)
        if isinstance(self.kind.driver, Witness):
            self.kind.driver.witness(self, reading)
        return reading

    @property
    def may_appear(self) -> bool:
        """Reads lag behind writes, so a resource that is absent soon after a create may exist all the same."""
        holding = self.run.state.holding
        since = holding.intent.at if holding.intent else holding.created_at
        return since is not None and self.run.began_at < since + LOOKING_SECONDS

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

    def _reading(self, connection: Connection, pin: Pin, desired: Values) -> Reading:
        run, state, spec = self.run, self.run.state, self.manifest.spec
        written = layered(spec.initial_parameters and spec.initial_parameters.values(), spec.parameters.values())
        for name in left_alone(self.kind.parameters, written):
            state.holding.owned.pop(name, None)
        state.options = steering_values(self.kind.parameters, written)
        api, secrets = connection.api(pin.region), SecretReader(run.services.secrets)
        reading = Reading.of(run.services.settings, run.key, self.kind, api, state, pin, desired, secrets)
        reading.target.publishes = bool(spec.written_secret(run.key.namespace) or spec.published_secret())
        reading.target.save_memory = run.save
        return reading

    def _address(self, pin: Pin) -> str:
        return address(self.kind.driver, pin.name, pin.place)

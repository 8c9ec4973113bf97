"""Reads the cloud for many resources at once, and says what each read means. Passes and the sweep share it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from sailplane.engine.api.changes import Change
from sailplane.engine.api.digests import digest
from sailplane.engine.api.driver import ManagedKind, Observation, Target
from sailplane.engine.api.errors import ReconcileError, Terminal
from sailplane.engine.diff.compare import Diff, compare, merge_applied
from sailplane.engine.diff.mapping import from_cloud, steering_values, to_cloud
from sailplane.engine.ownership.tags import owner_tags
from sailplane.engine.references.secret_refs import SecretReader
from sailplane.engine.store.records import ExternalRef, State
from sailplane.engine.store.services import Settings
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.values import Values


@dataclass
class Reading:
    """A read of one resource. `read_all` fills in what was observed, or the error."""

    kind: ManagedKind
    api: Any
    target: Target
    desired: Values
    last_applied: Values
    """Like `desired`, in the manifest's shape."""
    observed: Observation | None = None
    error: Exception | None = None
    made: Sequence[Change] = ()
    """The changes that a plan takes as made, though the cloud does not show them."""

    @classmethod
    def of(
        cls,
        settings: Settings,
        key: ResourceKey,
        kind: ManagedKind,
        api: Any,
        state: State,
        external: ExternalRef,
        desired: Values,
        secrets: SecretReader,
    ) -> "Reading":
        def in_cloud_shape(values: Values) -> Values:
            return to_cloud(kind.parameters, values, kind.driver.casing)

        holding, tags = state.holding, owner_tags(settings, key)
        last_applied = in_cloud_shape(merge_applied(holding.last_applied, desired))
        target = Target(
            external.name, external.place, in_cloud_shape(desired), last_applied, tags, holding.memory, state.options
        )
        target.publishes, target.secret = bool(holding.published), partial(secrets.value, key.namespace)
        target.held = holding.held
        return cls(kind, api, target, desired, holding.last_applied)

    @cached_property
    def diff(self) -> Diff:
        if self.observed is None or self.observed.imagined:
            return Diff()
        diff = compare(
            self.kind.parameters, self.desired, self.last_applied, self.observed.fields, self.kind.driver.casing
        )
        made = [(change.path, change.after) for change in self.made]
        changes = [c for c in diff.changes + self.observed.follow_ups if (c.path, c.after) not in made]
        return Diff(changes, diff.changed)

    @cached_property
    def at_provider(self) -> Values:
        if self.observed is None:
            return {}
        model, casing = self.kind.at_provider, self.kind.driver.casing
        echoed = steering_values(model, self.target.options)
        return self.kind.as_spelt(from_cloud(model, self.observed.fields, casing) | echoed)

    @property
    def summary(self) -> str:
        """A digest of all that a pass would act on."""
        if (observed := self.observed) is None:
            return digest(None)
        return digest(
            observed.phase.name,
            observed.reason,
            observed.outdated,
            observed.under_way,
            observed.exports,
            [observed.tags.get(name) for name in self.target.owner_tags],
            {name: value for name, value in self.at_provider.items() if name not in self.kind.driver.volatile},
            [change.as_json() for change in self.diff.changes],
            self.target.memory,
        )


@dataclass(frozen=True)
class Continuation:
    """A pass that goes on once the cloud has been read."""

    reading: Reading
    proceed: Callable[[], None]

    def resume(self) -> None:
        if self.reading.error:
            raise self.reading.error
        self.proceed()


def read_all(readings: Sequence[Reading]) -> None:
    for batch in _batches([reading for reading in readings if reading.target.name]):
        _read(batch)


def _batches(readings: Sequence[Reading]) -> Iterator[list[Reading]]:
    """A driver reads one place at a time, and keys its answer by name, so a name appears once in a batch."""
    groups: dict[tuple[int, int], list[dict[str, Reading]]] = {}
    for reading in readings:
        batches = groups.setdefault((id(reading.kind.driver), id(reading.api)), [])
        batch = next((batch for batch in batches if reading.target.name not in batch), None)
        if batch is None:
            batches.append(batch := {})
        batch[reading.target.name] = reading
    return (list(batch.values()) for batches in groups.values() for batch in batches)


def _read(batch: list[Reading]) -> None:
    try:
        found = batch[0].kind.driver.observe(batch[0].api, [reading.target for reading in batch])
    except Exception as error:
        # What is not passing may be one resource's fault, which must not become its neighbours'.
        if len(batch) > 1 and (isinstance(error, Terminal) or not isinstance(error, ReconcileError)):
            _read(batch[: len(batch) // 2])
            _read(batch[len(batch) // 2 :])
        else:
            for reading in batch:
                reading.error = error
    else:
        for reading in batch:
            reading.observed = found.get(reading.target.name)

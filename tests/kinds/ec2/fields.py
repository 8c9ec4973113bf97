"""Takes a field through its life in a running stack. The IAM kinds' tests use it too."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sailplane.engine.diff.mapping import cloud_fields
from sailplane.kinds import CATALOG
from tests.support.builders import fields

REQUIRED = object()


@dataclass(frozen=True)
class Case:
    build: Callable
    name: str
    read: Callable
    """Given the estate, the field's value in the cloud."""
    first: object
    second: object
    dropped: object = REQUIRED
    """What the cloud shows once the field is dropped."""
    mutable: bool = True
    beside: dict = field(default_factory=dict)
    """Other fields that this one needs."""

    def __str__(self):
        return f"{self.build()['kind']}.{self.name}"

    def manifest(self, value):
        document = self.build(**self.beside)
        fields(document)[self.name] = value
        return document


def check_life(estate, case, neighbours):
    """It reaches the cloud, changes or is refused by name, and is reset or let go. In between, nothing is written."""
    label = f"{case.build()['kind']}/{case.build()['metadata']['name']}"

    def settles(value, shown):
        estate.apply(*neighbours, case.manifest(value))
        estate.assert_settled()
        assert case.read(estate) == shown
        estate.assert_at_rest()

    settles(case.first, case.first)
    if case.mutable:
        settles(case.second, case.second)
    else:
        start = len(estate.log)
        estate.apply(*neighbours, case.manifest(case.second))
        assert f"spec.forProvider.{case.name} cannot change" in estate.message(label)
        assert estate.cloud_writes(start) == []
    if case.dropped is not REQUIRED:
        settles(None, case.dropped)
    assert estate.reasons(label).count("Created") == 1


def cloud_field_names(*builders):
    kinds = [CATALOG.find(build()["apiVersion"], build()["kind"]) for build in builders]
    return {f"{kind.name}.{item.name}" for kind in kinds for item in cloud_fields(kind.parameters)}


def user_tags(resource):
    """In a manifest's shape, without the owner tags."""
    tags = sorted((tag["Key"], tag["Value"]) for tag in resource.get("Tags", ()))
    return [{"key": key, "value": value} for key, value in tags if not key.startswith("sailplane:")]

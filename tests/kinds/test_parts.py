"""A user waits for its target's parts only if the target's driver says that there may be any."""

from sailplane.engine.api.driver import ManagedKind
from sailplane.engine.store.edges import driver_of
from sailplane.kinds import CATALOG, NATIVE
from sailplane.manifests.blocks import fields_of
from sailplane.manifests.keys import KindKey
from sailplane.manifests.markers import Refers


def completed_by(block):
    for field in fields_of(block):
        if (refers := field.marker(Refers)) and refers.completes:
            yield KindKey.parse(refers.target)
        if field.block:
            yield from completed_by(field.block)


def test_the_kinds_that_have_parts_are_those_that_others_complete():
    managed = [kind for kind in NATIVE.all() if isinstance(kind, ManagedKind)]
    completed = {driver_of(CATALOG, whole) for kind in managed for whole in completed_by(kind.parameters)}
    assert completed
    assert completed == {kind.driver for kind in managed if kind.driver.has_parts}

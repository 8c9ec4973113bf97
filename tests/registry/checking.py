"""What must hold once a resource has settled."""

from sailplane.engine.diff.mapping import from_cloud
from tests.registry.fields import dotted, given_leaves, is_telling, leaf_chains
from tests.registry.hints import in_effect
from tests.registry.judging import mismatches


def assert_as_declared(rig, values, earlier=None):
    """Returns the driver's observation."""
    rig.assert_settled()
    observed, kind = rig.reader()(), rig.kind
    shown = from_cloud(kind.parameters, observed.fields, kind.driver.casing)
    assert list(mismatches(kind.parameters, meaning(kind, values), shown, earlier and meaning(kind, earlier))) == []
    return observed


def assert_in_status(rig, values):
    """Each field that `atProvider` mirrors is there."""
    kind, shown = rig.kind, rig.status["atProvider"]
    declared = {dotted(path) for path, _, _ in given_leaves(kind.parameters, meaning(kind, values))}
    present = {dotted(path) for path, _, _ in given_leaves(kind.at_provider, shown)}
    resets = {
        dotted(path) for path, chain, value in given_leaves(kind.parameters, values) if not is_telling(chain[-1], value)
    }
    assert (declared & leaf_chains(kind.at_provider).keys()) - resets - present == set()


def assert_at_defaults(rig, values, fuller):
    """A resource that never had the other fields of `fuller` shows what they are said to reset to."""
    rig.assert_settled()
    kind = rig.kind
    shown = from_cloud(kind.parameters, rig.reader()().fields, kind.driver.casing)
    found = mismatches(kind.parameters, meaning(kind, values), shown, meaning(kind, fuller))
    assert [fault for fault in found if "is immutable" not in fault] == []


def meaning(kind, values):
    """With the model's defaults filled in."""
    return kind.parameters.model_validate(in_effect(kind.parameters, values)).values()

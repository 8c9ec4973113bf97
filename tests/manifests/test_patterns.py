import pytest

from tests.support.builders import launch_template
from tests.support.validation import errors_in


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ab", "must have at least 3 characters"),
        ("a" * 129, "must have at most 128 characters"),
        ("", "cannot be empty"),
        ("web:1", "cannot hold ':'; it must look like web"),
    ],
)
def test_a_name_is_refused_for_its_true_cause(name, message):
    assert errors_in(launch_template(name=name)) == {"name": message}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a" * 47, "must have at most 46 characters"),
        ("Web", "cannot hold 'W'; it must look like web"),
        ("-web", "cannot start with '-'; it must look like web"),
        ("web.", "cannot end with '.'; it must look like web"),
    ],
)
def test_so_is_one_with_rules_for_its_ends(name, message):
    spec = {"forProvider": {"template": {"container": [{"name": name}]}}}
    app = {"apiVersion": "containerapp.azure.m.upbound.io/v1beta1", "kind": "ContainerApp", "spec": spec}
    assert errors_in(app | {"metadata": {"name": "shop"}}) == {"template.container[0].name": message}

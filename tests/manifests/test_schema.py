import pytest
import yaml
from jsonschema import Draft202012Validator

from sailplane.kinds import CATALOG, NATIVE
from sailplane.manifests.schema import json_schema
from tests.manifests.samples import QUEUE


def complaints(text):
    validator = Draft202012Validator(json_schema(CATALOG.named("JobQueue")[0]))
    return [error.json_path for error in validator.iter_errors(yaml.safe_load(text))]


def test_every_kind_has_a_valid_schema_that_names_it():
    kinds = NATIVE.all()
    assert kinds
    for kind in kinds:
        schema = json_schema(kind)
        Draft202012Validator.check_schema(schema)
        assert schema["properties"]["apiVersion"]["const"] == kind.api_version
        assert schema["properties"]["kind"]["const"] == kind.name
        assert {"apiVersion", "kind", "metadata"} <= set(schema["required"])


def test_a_manifest_and_its_export_fit():
    assert complaints(QUEUE) == []
    assert complaints(QUEUE.replace("name: jobs", "name: jobs\n  uid: u1") + "status: {atProvider: {}}\n") == []


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("JobQueue", "Queue", "$.kind"),
        ("v1alpha1", "v1", "$.apiVersion"),
        ("region", "regoin", "$.spec.forProvider"),
        ("priority: 1", "priority: high", "$.spec.forProvider.priority"),
    ],
)
def test_a_slip_does_not_fit(old, new, path):
    assert complaints(QUEUE.replace(old, new)) == [path]


def test_fields_carry_their_descriptions():
    parameters = json_schema(CATALOG.named("JobQueue")[0])["$defs"]["QueueParameters"]
    assert "higher number" in parameters["properties"]["priority"]["description"]

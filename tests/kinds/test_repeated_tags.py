"""A tag that is given twice counts once, unless the two disagree."""

import pytest

from sailplane.engine.diff.mapping import declared_values
from sailplane.kinds.aws.access import AssumedRole
from sailplane.manifests.blocks import Shape
from tests.registry.fields import DIALECTS, own_fields, title
from tests.support.builders import launch_template, namespaced, role, vpc
from tests.support.validation import errors_in

TEAM, OTHER = {"key": "team", "value": "web"}, {"key": "team", "value": "data"}
TAG_LISTS = [
    pytest.param(kind, name, id=title(kind))
    for kind in DIALECTS
    for name, field in own_fields(kind.parameters).items()
    if name in ("tag", "tags") and field.shape is Shape.LIST
]


@pytest.mark.parametrize(("kind", "name"), TAG_LISTS)
def test_every_list_of_tags_takes_one_value_twice_and_refuses_two(kind, name):
    def complaint(*tags):
        spec = {"forProvider": {name: list(tags)}}
        document = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": "a"}, "spec": spec}
        return errors_in(document).get(name)

    assert complaint(TEAM, TEAM) is None
    assert complaint(TEAM, OTHER) == "the key 'team' appears twice, with different values"
    assert declared_values(kind.parameters, {name: [TEAM, TEAM]}) == {name: [TEAM]}


def test_the_cloud_gets_each_tag_once(estate):
    sizes = {"minSize": 0, "maxSize": 1, "availabilityZones": ["us-east-1a"]}
    tags = [TEAM, TEAM | {"propagateAtLaunch": False}]
    group = namespaced("autoscaling", "AutoscalingGroup", "web", launchTemplate={"name": "fleet"}, tag=tags, **sizes)
    template = launch_template(name="fleet", tagSpecifications=[{"resourceType": "volume", "tags": {"a": "b"}}] * 2)
    estate.apply(role("worker", tags=[TEAM, TEAM]), vpc(tags=[TEAM, TEAM]), group, template)
    estate.assert_settled(4)
    estate.assert_at_rest()
    [shown] = estate.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    for tagged in (shown, estate.aws("iam").get_role(RoleName="worker")["Role"]):
        assert [tag["Value"] for tag in tagged["Tags"] if tag["Key"] == "team"] == ["web"]
    assert len(estate.at_provider("LaunchTemplate/apps/web")["tagSpecifications"]) == 1


def test_a_session_gets_each_tag_once():
    def assumed(*tags):
        return AssumedRole.model_validate({"roleARN": "arn:aws:iam::111122223333:role/ops", "tags": list(tags)})

    assert list(assumed(TEAM, TEAM).field_errors()) == []
    assert assumed(TEAM, TEAM).hop.tags == (("team", "web"),)
    assert [fault.message for fault in assumed(TEAM, OTHER).field_errors()] == ["appears twice, with different values"]

"""What AWS is certain to refuse is refused when the manifest arrives."""

from typing import get_args

import pytest

from sailplane.engine.diff.mapping import cloud_fields
from sailplane.kinds.aws.autoscaling._group_model import GroupParameters
from sailplane.kinds.aws.autoscaling._refresh_model import OLDER_TRIGGERS, Trigger
from tests.kinds.autoscaling.fleet import group, mixed, template
from tests.support.builders import named_externally, ref, with_spec
from tests.support.validation import errors_in

LARGE = {"instanceType": "m5.large"}
ANY_TYPE = {"instanceRequirements": {"vcpuCount": {"min": 2}, "memoryMib": {"min": 0}}}
HOOK = {"name": "boot", "lifecycleTransition": "autoscaling:EC2_INSTANCE_LAUNCHING"}
OVERRIDES = "mixedInstancesPolicy.launchTemplate.override"
DISTRIBUTION = "mixedInstancesPolicy.instancesDistribution"
PREFERENCES = "instanceRefresh.preferences"


def preferring(**preferences):
    return {"instanceRefresh": {"preferences": preferences}}


def maintained(least, most):
    return {"instanceMaintenancePolicy": {"minHealthyPercentage": least, "maxHealthyPercentage": most}}


@pytest.mark.parametrize(
    ("overrides", "path", "cause"),
    [
        ({"minSize": None}, "minSize", "required"),
        ({"minSize": 5}, "maxSize", "less than minSize"),
        ({"desiredCapacity": 5}, "desiredCapacity", "from minSize to maxSize"),
        ({"maxInstanceLifetime": 60}, "maxInstanceLifetime", "86400"),
        ({"availabilityZones": [], "vpcZoneIdentifier": []}, "", "availabilityZones or vpcZoneIdentifier"),
        ({"launchTemplate": None}, "", "needs launchTemplate"),
        ({"launchConfigurationRef": ref("old")}, "launchTemplate", "combined with launchConfiguration"),
        ({"launchTemplate": {"version": "1"}}, "launchTemplate", "an id or a name"),
        ({"launchTemplate": template("latest")}, "launchTemplate.version", "$Latest"),
        (mixed(LARGE, LARGE), OVERRIDES, "twice"),
        (mixed(LARGE, ANY_TYPE), OVERRIDES, "either"),
        (mixed(*[ANY_TYPE] * 5), OVERRIDES, "at most 4"),
        (mixed(LARGE, {"instanceType": "m5.xlarge", "weightedCapacity": "2"}), OVERRIDES, "every entry"),
        (mixed({"launchTemplateSpecification": {}}), f"{OVERRIDES}[0].launchTemplateSpecification", "needs"),
        (mixed(ANY_TYPE, onDemandAllocationStrategy="prioritized"), f"{DISTRIBUTION}.onDemandAllocationStrategy", "no"),
        (
            mixed(spotAllocationStrategy="capacity-optimized", spotInstancePools=2),
            f"{DISTRIBUTION}.spotInstancePools",
            "lowest-price",
        ),
        (mixed(spotMaxPrice="0"), f"{DISTRIBUTION}.spotMaxPrice", "0.001"),
        (mixed(LARGE) | {"desiredCapacityType": "vcpu"}, "desiredCapacityType", "instanceRequirements"),
        (mixed(onDemandPercentageAboveBaseCapacity=0) | {"warmPool": {}}, "warmPool", "Spot"),
        ({"warmPool": {"minSize": 2, "maxGroupPreparedCapacity": 1}}, "warmPool.maxGroupPreparedCapacity", "less"),
        (maintained(-1, 110), "instanceMaintenancePolicy", "both"),
        (maintained(50, 90), "instanceMaintenancePolicy.maxHealthyPercentage", "at least 100"),
        (maintained(10, 150), "instanceMaintenancePolicy.maxHealthyPercentage", "at most 100 above"),
        ({"tag": [{"key": "a"}, {"key": "a", "propagateAtLaunch": True}]}, "tag", "twice"),
        ({"tag": [{"key": "sailplane:stack"}]}, "tag[0].key", "reserved"),
        ({"suspendedProcesses": ["Lunch"]}, "suspendedProcesses[0]", "Launch"),
        ({"trafficSource": [{"identifier": "classic", "type": "elbv2"}]}, "trafficSource[0].type", "must be elb"),
        ({"initialLifecycleHook": [HOOK] * 2}, "initialLifecycleHook", "twice"),
        ({"initialLifecycleHook": [HOOK | {"roleArn": "arn"}]}, "initialLifecycleHook[0]", "together"),
        ({"waitForCapacityTimeout": "600"}, "waitForCapacityTimeout", "10m"),
        ({"instanceRefresh": {"triggers": ["warmPool"]}}, "instanceRefresh.triggers[0]", "warm_pool"),
        (preferring(maxHealthyPercentage=200), f"{PREFERENCES}.maxHealthyPercentage", "which is 90"),
        (preferring(checkpointPercentages=[50, 20]), f"{PREFERENCES}.checkpointPercentages", "ascend"),
        (preferring(checkpointDelay="60"), f"{PREFERENCES}.checkpointDelay", "needs checkpointPercentages"),
        (preferring(autoRollback=True), "launchTemplate.version", "required with autoRollback"),
        (
            preferring(autoRollback=True) | {"launchTemplate": None, "launchConfiguration": "old"},
            f"{PREFERENCES}.autoRollback",
            "launch configuration",
        ),
    ],
)
def test_a_fault_is_named_at_its_field(overrides, path, cause):
    errors = errors_in(group(**overrides))
    assert list(errors) == [path]
    assert cause in errors[path]


def test_zeros_for_unset_fields_and_halves_in_init_provider_are_accepted():
    exported = mixed(LARGE | {"weightedCapacity": ""}, spotAllocationStrategy="capacity-optimized", spotInstancePools=0)
    assert errors_in(group(**exported)) == {}
    document = group(maxSize=None, availabilityZones=None, vpcZoneIdentifierSelector={"matchLabels": {"tier": "web"}})
    assert errors_in(with_spec(document, initProvider={"maxSize": 1})) == {}


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ({"value": "v"}, "needs a key"),
        ({"key": "a", "propagate_at_launch": "yes"}, '"true"'),
        ({"key": "aws:a"}, "reser"),
    ],
)
def test_a_legacy_tag_is_checked(tag, cause):
    document = group(launchTemplate=[template()], tags=[tag]) | {"apiVersion": "autoscaling.aws.upbound.io/v1beta1"}
    [message] = errors_in(document).values()
    assert cause in message


def test_a_name_with_a_colon_is_refused():
    [message] = errors_in(named_externally(group(), "a:b")).values()
    assert "no colon" in message


def test_every_field_that_reaches_aws_can_be_a_trigger():
    attributes = {field.attribute for field in cloud_fields(GroupParameters)}
    assert {OLDER_TRIGGERS.get(name, name) for name in get_args(Trigger)} == attributes

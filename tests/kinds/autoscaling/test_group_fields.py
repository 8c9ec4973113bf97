"""A group's fields reach AWS, come back in the status, and are reset when dropped."""

from sailplane.sandbox.identity import ACCOUNT
from tests.kinds.autoscaling.fleet import UPDATE, WEB, group, mixed, template
from tests.support.builders import IMAGE, fields, named_externally, namespaced, ref, with_spec

ROLE = f"arn:aws:iam::{ACCOUNT}:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
RESERVATIONS = {"capacityReservationIds": ["cr-1"]}
SETTINGS = {
    "availabilityZoneDistribution": {"capacityDistributionStrategy": "balanced-only"},
    "capacityRebalance": True,
    "capacityReservationSpecification": {
        "capacityReservationPreference": "capacity-reservations-first",
        "capacityReservationTarget": RESERVATIONS,
    },
    "context": "lab",
    "defaultCooldown": 120,
    "defaultInstanceWarmup": 0,
    "healthCheckGracePeriod": 90,
    "healthCheckType": "ELB,EBS",
    "instanceMaintenancePolicy": {"minHealthyPercentage": 90, "maxHealthyPercentage": 120},
    "maxInstanceLifetime": 604800,
    "placementGroup": "rack",
    "protectFromScaleIn": True,
    "serviceLinkedRoleArn": f"{ROLE}_web",
    "terminationPolicies": ["OldestLaunchTemplate", "OldestInstance"],
}
IN_AWS = {
    "AvailabilityZoneDistribution": {"CapacityDistributionStrategy": "balanced-only"},
    "CapacityRebalance": True,
    "CapacityReservationSpecification": {
        "CapacityReservationPreference": "capacity-reservations-first",
        "CapacityReservationTarget": {"CapacityReservationIds": ["cr-1"]},
    },
    "Context": "lab",
    "DefaultCooldown": 120,
    "DefaultInstanceWarmup": 0,
    "HealthCheckGracePeriod": 90,
    "HealthCheckType": "ELB,EBS",
    "InstanceMaintenancePolicy": {"MinHealthyPercentage": 90, "MaxHealthyPercentage": 120},
    "MaxInstanceLifetime": 604800,
    "PlacementGroup": "rack",
    "NewInstancesProtectedFromScaleIn": True,
    "ServiceLinkedRoleARN": f"{ROLE}_web",
    "TerminationPolicies": ["OldestLaunchTemplate", "OldestInstance"],
}
REQUIREMENTS = {"vcpuCount": {"min": 2, "max": 8}, "memoryMib": {"min": 4096}}


def test_settings_reach_aws_at_creation_and_later_and_are_reset_when_dropped(fleet):
    def settings(name):
        return {field: fleet.described(name).get(field) or None for field in IN_AWS}

    fleet.ec2.create_placement_group(GroupName="rack", Strategy="spread")
    steering = {"forceDelete": False, "waitForCapacityTimeout": "5m", "instanceRefresh": {"strategy": "Rolling"}}
    fleet.apply(group(**SETTINGS, **steering), group("later"), group("plain"))
    assert fleet.cloud_writes() == ["autoscaling:CreateAutoScalingGroup"] * 3
    assert IN_AWS.items() <= fleet.described().items()
    status = fleet.at_provider(WEB)
    assert (SETTINGS | steering | {"id": "web", "region": "us-east-1"}).items() <= status.items()
    assert status["arn"] == fleet.described()["AutoScalingGroupARN"]
    assert status["launchTemplate"] == {"id": fleet.template_id, "name": "web", "version": "$Default"}

    fleet.apply(group(), group("later", **SETTINGS), group("plain"))
    fleet.assert_settled(3)
    assert IN_AWS.items() <= fleet.described("later").items()
    assert settings("web") == settings("plain") | {"HealthCheckGracePeriod": 90}
    assert "DefaultInstanceWarmup" not in fleet.described()
    fleet.assert_at_rest()


def test_a_balancer_gives_the_instances_of_a_new_group_time_to_boot(fleet):
    hasty = group("hasty", healthCheckType="ELB", healthCheckGracePeriod=0)
    fleet.apply(group(healthCheckType="EBS,ELB"), hasty, group("plain"))
    fleet.assert_settled(3)
    assert [fleet.described(name)["HealthCheckGracePeriod"] for name in ("web", "hasty", "plain")] == [300, 0, 0]


def test_one_half_of_a_block_changes_and_the_other_stays(fleet):
    reservation = {"capacityReservationPreference": "capacity-reservations-only"}
    policy = {"minHealthyPercentage": 50, "maxHealthyPercentage": 120}
    fleet.apply(group(**SETTINGS | {"placementGroup": None}))
    changes = {
        "capacityReservationSpecification": reservation | {"capacityReservationTarget": RESERVATIONS},
        "instanceMaintenancePolicy": policy,
    }
    fleet.apply(group(**changes))
    fleet.assert_settled()
    assert changes.items() <= fleet.at_provider(WEB).items()


def test_a_reservation_target_that_came_without_a_preference_can_be_dropped(fleet):
    fleet.apply(group(capacityReservationSpecification={"capacityReservationTarget": RESERVATIONS}))
    fleet.apply(group())
    fleet.assert_settled()
    assert fleet.described()["CapacityReservationSpecification"] == {"CapacityReservationPreference": "default"}


def test_zones_that_aws_fills_in_never_clash_with_the_subnets(fleet):
    first, second = fleet.subnets()
    fleet.apply(group(availabilityZones=None, vpcZoneIdentifier=[first]))
    assert fleet.at_provider(WEB)["availabilityZones"] == ["us-east-1a"]
    fleet.assert_at_rest()

    fleet.apply(group(availabilityZones=None, vpcZoneIdentifier=[second]))
    assert fleet.described()["AvailabilityZones"] == ["us-east-1b"]
    fleet.apply(group(availabilityZones=["us-east-1b", "us-east-1a"], vpcZoneIdentifier=[second, first]))
    fleet.assert_settled()
    assert sorted(fleet.described()["VPCZoneIdentifier"].split(",")) == sorted([first, second])
    fleet.assert_at_rest()


def test_an_edit_from_subnets_to_zones_is_refused_and_the_other_way_is_made(fleet):
    first, _ = fleet.subnets()
    fleet.apply(group())
    fleet.apply(group(availabilityZones=None, vpcZoneIdentifier=[first]))
    assert fleet.described()["VPCZoneIdentifier"] == first
    fleet.apply(group())
    assert "vpcZoneIdentifier cannot change: AWS cannot take a group's subnets away" in fleet.message(WEB)

    letting_go = group()
    letting_go["spec"]["initProvider"] = {"vpcZoneIdentifier": [first]}
    fleet.apply(letting_go)
    fleet.assert_settled()


def test_one_sort_of_reservation_target_takes_the_place_of_the_other(fleet):
    fleet.apply(group())
    theirs = {"CapacityReservationTarget": {"CapacityReservationIds": ["cr-1"]}}
    fleet.by_hand("update_auto_scaling_group", CapacityReservationSpecification=theirs)
    arns = ["arn:aws:resource-groups:us-east-1:123456789012:group/reserved"]
    target = {"capacityReservationResourceGroupArns": arns}
    fleet.apply(group(capacityReservationSpecification={"capacityReservationTarget": target}))
    shown = fleet.described()["CapacityReservationSpecification"]["CapacityReservationTarget"]
    assert {name: value for name, value in shown.items() if value} == {"CapacityReservationResourceGroupArns": arns}


def test_a_group_moves_between_all_three_launch_sources(fleet):
    def apply(**source):
        fleet.apply(configuration, group(**source))
        fleet.assert_settled()
        described = fleet.described()
        [name] = described.keys() & {"LaunchConfigurationName", "LaunchTemplate", "MixedInstancesPolicy"}
        return described[name]

    configuration = namespaced("autoscaling", "LaunchConfiguration", "old", imageId=IMAGE, instanceType="t3.micro")
    fleet.add_version()
    assert apply(launchTemplate=None, launchConfigurationRef=ref("old")) == "old"
    assert apply(launchTemplate=template("2"))["Version"] == "2"
    policy = apply(**mixed({"instanceType": "m5.large"}, onDemandBaseCapacity=1))
    assert policy["LaunchTemplate"]["Overrides"] == [{"InstanceType": "m5.large"}]
    assert apply(launchTemplate=template("2"))["Version"] == "2"
    assert apply(launchTemplate=template())["Version"] == "$Default"
    assert apply(launchTemplate=None, launchConfiguration="old") == "old"
    fleet.assert_at_rest()


def test_the_parts_of_a_mixed_policy_change_and_reset(fleet):
    def apply(*overrides, unit=None, **distribution):
        fleet.apply(group(desiredCapacityType=unit, **mixed(*overrides, **distribution)))
        fleet.assert_settled()
        policy = fleet.described()["MixedInstancesPolicy"]
        return policy["LaunchTemplate"]["Overrides"], policy["InstancesDistribution"]

    defaults = apply()[1]
    large = {"instanceType": "m5.large", "weightedCapacity": "2"}
    own_template = {"launchTemplateSpecification": {"launchTemplateId": fleet.template_id}}
    arm = {"instanceType": "m6g.large", "weightedCapacity": "1"} | own_template
    overrides, distribution = apply(large, arm, spotInstancePools=4, spotMaxPrice="0.50", onDemandBaseCapacity=1)
    assert [override["WeightedCapacity"] for override in overrides] == ["2", "1"]
    assert overrides[1]["LaunchTemplateSpecification"]["LaunchTemplateName"] == "web"
    assert distribution == defaults | {"SpotInstancePools": 4, "SpotMaxPrice": "0.50", "OnDemandBaseCapacity": 1}

    types = [{"instanceType": "m5.large"}, {"instanceType": "m6g.large"}]
    overrides, distribution = apply(*types, spotAllocationStrategy="capacity-optimized")
    assert overrides == [{"InstanceType": "m5.large"}, {"InstanceType": "m6g.large"}]
    assert distribution.keys() == defaults.keys() - {"SpotInstancePools"}

    narrow = {"instanceRequirements": REQUIREMENTS | {"cpuManufacturers": ["amd"]}}
    [override], distribution = apply(narrow, unit="vcpu", onDemandAllocationStrategy="lowest-price")
    assert override["InstanceRequirements"]["CpuManufacturers"] == ["amd"]
    assert fleet.described()["DesiredCapacityType"] == "vcpu"
    [override], distribution = apply({"instanceRequirements": REQUIREMENTS | {"vcpuCount": {"min": 2}}})
    assert override == {"InstanceRequirements": {"VCpuCount": {"Min": 2}, "MemoryMiB": {"Min": 4096}}}
    assert distribution["OnDemandAllocationStrategy"] == "lowest-price"
    assert fleet.described()["DesiredCapacityType"] == "units"
    assert apply(onDemandAllocationStrategy="prioritized") == ([], defaults)
    fleet.assert_at_rest()


def test_another_template_does_not_inherit_the_version_number(fleet):
    fleet.add_version()
    fleet.ec2.create_launch_template(LaunchTemplateName="other", LaunchTemplateData={"ImageId": IMAGE})
    fleet.apply(group())
    fleet.by_hand("update_auto_scaling_group", LaunchTemplate={"LaunchTemplateName": "web", "Version": "2"})
    fleet.assert_at_rest()
    fleet.apply(group(launchTemplate={"name": "other"}))
    assert fleet.at_provider(WEB)["launchTemplate"].items() >= {"name": "other", "version": "$Default"}.items()


def test_a_template_version_that_comes_late_is_picked_up(fleet):
    fleet.apply(group(launchTemplate=template("2")), seconds=20)
    assert "does not exist" in fleet.message(WEB)
    fleet.add_version()
    fleet.finish()
    fleet.assert_settled(1)


def test_an_autoscaler_is_never_fought(fleet):
    document = with_spec(group(minSize=None, maxSize=9), initProvider={"minSize": 1, "desiredCapacity": 2})
    fleet.apply(document)
    assert fleet.sizes() == (1, 2, 9)

    fleet.by_hand("update_auto_scaling_group", MinSize=2, DesiredCapacity=5)
    calls = len(fleet.log)
    fleet.sweep()
    assert fleet.cloud_calls(calls) == ["autoscaling:DescribeAutoScalingGroups"], "the group was woken"

    fleet.by_hand("set_desired_capacity", DesiredCapacity=7)
    fields(document)["maxSize"] = 8
    fleet.apply(document)
    assert fleet.sizes() == (2, 7, 8)
    assert fleet.sent(UPDATE) == [{"AutoScalingGroupName": "web", "MaxSize": 8}]
    assert "NotReady" not in fleet.reasons(WEB)


def test_a_declared_capacity_is_enforced_until_it_is_dropped(fleet):
    fleet.apply(group(desiredCapacity=2))
    fleet.by_hand("set_desired_capacity", DesiredCapacity=0)
    fleet.advance(60)
    fleet.sweep()
    assert len(fleet.instances()) == 2
    assert fleet.reasons(WEB)[-2:] == ["DriftDetected", "DriftRepaired"]
    fleet.apply(group())
    fleet.assert_settled()
    assert fleet.sizes() == (0, 2, 4)


def test_an_export_with_filled_in_values_is_adopted_untouched(fleet):
    fleet.by_hand(
        "create_auto_scaling_group",
        MinSize=1,
        MaxSize=4,
        AvailabilityZones=["us-east-1a"],
        LaunchTemplate={"LaunchTemplateName": "web", "Version": "$Latest"},
    )
    exported = group(
        minSize=1,
        desiredCapacity=1,
        launchTemplate={"id": fleet.template_id, "name": "web", "version": "$Latest"},
        availabilityZoneDistribution={"capacityDistributionStrategy": "balanced-best-effort"},
        capacityReservationSpecification={"capacityReservationPreference": "default"},
        defaultCooldown=300,
        healthCheckType="EC2",
        serviceLinkedRoleArn=ROLE,
        metricsGranularity="1Minute",
        waitForCapacityTimeout="10m",
        instanceRefresh={"strategy": "Rolling", "preferences": {"instanceWarmup": "", "autoRollback": True}},
        **dict.fromkeys(["context", "desiredCapacityType", "launchConfiguration", "placementGroup"], ""),
        **dict.fromkeys(["defaultInstanceWarmup"], -1),
        **{field: [] for field in ("terminationPolicies", "vpcZoneIdentifier", "enabledMetrics", "trafficSource")},
    )
    fleet.apply(exported)
    fleet.approve("AutoscalingGroup/apps/web")
    fleet.assert_settled(1)
    assert fleet.cloud_writes() == ["autoscaling:CreateOrUpdateTags"]
    assert not any(tag["PropagateAtLaunch"] for tag in fleet.described()["Tags"])


def test_the_oldest_spelling_wraps_its_blocks_and_has_legacy_tags(fleet):
    tags = [{"key": "team", "value": "web", "propagate_at_launch": "true"}]
    document = group(launchTemplate=[template("1")], warmPool=[{"maxGroupPreparedCapacity": 0}], tags=tags)
    fields(document)["tag"] = [{"key": "cost", "value": "a"}]
    fleet.apply(document | {"apiVersion": "autoscaling.aws.upbound.io/v1beta1"})
    fleet.assert_settled(1)
    status = fleet.at_provider("AutoscalingGroup/web")
    assert status["launchTemplate"][0]["version"] == "1"
    assert {"key": "team", "value": "web", "propagateAtLaunch": True} in status["tag"]
    assert {"key": "cost", "value": "a", "propagateAtLaunch": False} in status["tag"]

    calls = len(fleet.log)
    del fields(document)["tags"]
    fields(document)["tag"].append({"key": "team", "value": "web", "propagateAtLaunch": True})
    fields(document).update(launchTemplate=template("1"), warmPool={"maxGroupPreparedCapacity": 0})
    fleet.apply(document | {"apiVersion": "autoscaling.aws.upbound.io/v1beta3"})
    fleet.assert_settled(1)
    assert fleet.cloud_writes(calls) == []


def test_names_that_differ_before_a_slash_are_two_groups(fleet):
    fleet.apply(named_externally(group("a"), "a/web"), named_externally(group("b"), "b/web"))
    fleet.assert_settled(2)
    assert fleet.described("a/web")
    assert fleet.described("b/web")

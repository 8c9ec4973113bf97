"""What groups cost in calls."""

from collections import Counter

import boto3

from sailplane.adapters.aws_connections import RegionalApi
from sailplane.adapters.clients import Clients
from sailplane.engine.api.driver import Place, Target
from sailplane.kinds.aws.autoscaling.autoscaling_group import GroupDriver
from sailplane.sandbox.identity import ACCOUNT, REGION
from tests.kinds.autoscaling.fleet import group, template

GROUPS, TEMPLATES = "autoscaling:DescribeAutoScalingGroups", "ec2:DescribeLaunchTemplates"


def test_creating_takes_one_write_each_and_a_sweep_resolves_all_versions_at_once(fleet):
    plain = [group(f"plain{n}", minSize=1, launchTemplate=template("$Latest")) for n in range(10)]
    fleet.apply(*plain)
    calls = Counter(fleet.cloud_calls())
    assert calls.keys() == {"autoscaling:CreateAutoScalingGroup", GROUPS}
    assert calls.total() <= 21

    following = [group(f"next{n}", launchTemplate=template("$Latest"), instanceRefresh={}) for n in range(3)]
    for documents, reads in ((plain, [GROUPS]), (plain + following, [GROUPS, TEMPLATES])):
        fleet.apply(*documents)
        start = len(fleet.log)
        fleet.sweep()
        assert fleet.cloud_calls(start) == reads


def test_a_hundred_groups_are_read_in_one_call(cloud):
    cloud.aws("ec2").create_launch_template(LaunchTemplateName="web", LaunchTemplateData={"ImageId": "ami-12c6146b"})
    desired = {"MinSize": 0, "MaxSize": 1, "AvailabilityZones": ["us-east-1a"]}
    desired["LaunchTemplate"] = {"LaunchTemplateName": "web"}
    targets = [Target(f"g{n}", Place(ACCOUNT, REGION), desired, desired, {}, {}) for n in range(101)]
    for target in targets:
        cloud.aws("autoscaling").create_auto_scaling_group(AutoScalingGroupName=target.name, **desired)
    start = len(cloud.log)
    assert len(GroupDriver().observe(RegionalApi(Clients(boto3.Session()), REGION), targets)) == 101
    assert [call.name for call in cloud.log[start:]] == [GROUPS] * 2

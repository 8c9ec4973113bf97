"""Groups, launch configurations and what hangs on a group. The other Auto Scaling tests use `Scaling` too."""

import pytest

from sailplane.sandbox.identity import ACCOUNT
from tests.support.cloud import refused

IMAGE = "ami-12c6146b"
SERVICE_ROLE = f"arn:aws:iam::{ACCOUNT}:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"
REQUIREMENTS = {"VCpuCount": {"Min": 2}, "MemoryMiB": {"Min": 4096}, "MemoryGiBPerVCpu": {"Min": 1.5}}


def template(version="1"):
    return {"LaunchTemplateName": "web", "Version": version}


def mixed(*overrides, **distribution):
    launch = {"LaunchTemplateSpecification": template(), "Overrides": list(overrides)}
    return {"LaunchTemplate": launch, "InstancesDistribution": distribution}


def hook(name, transition, **fields):
    return {"LifecycleHookName": name, "LifecycleTransition": f"autoscaling:EC2_INSTANCE_{transition}", **fields}


class Scaling:
    """Any other attribute is the operation of that name, on the group `web`. A transition takes a second."""

    def __init__(self, cloud, network):
        self.cloud, self.network = cloud, network
        self.api, self.ec2 = cloud.aws("autoscaling"), cloud.aws("ec2")
        cloud.set_transition_seconds(1)
        cloud.aws("iam").create_service_linked_role(AWSServiceName="autoscaling.amazonaws.com")
        data = {"ImageId": IMAGE, "InstanceType": "t3.micro", "SecurityGroupIds": [network.group]}
        created = self.ec2.create_launch_template(LaunchTemplateName="web", LaunchTemplateData=data)
        self.template_id = created["LaunchTemplate"]["LaunchTemplateId"]

    def __getattr__(self, operation):
        return lambda **fields: getattr(self.api, operation)(**{"AutoScalingGroupName": "web"} | fields)

    def create(self, **fields):
        """None leaves a field out."""
        defaults = {"MinSize": 0, "MaxSize": 4, "VPCZoneIdentifier": self.network.subnet, "LaunchTemplate": template()}
        self.create_auto_scaling_group(
            **{key: value for key, value in (defaults | fields).items() if value is not None}
        )

    def update(self, **fields):
        self.update_auto_scaling_group(**fields)
        return self.group()

    def add_version(self, **data):
        self.ec2.create_launch_template_version(LaunchTemplateName="web", SourceVersion="1", LaunchTemplateData=data)

    def group(self, after=0):
        self.cloud.advance(after)
        groups = self.api.describe_auto_scaling_groups(AutoScalingGroupNames=["web"])["AutoScalingGroups"]
        return groups[0] if groups else None

    def ids(self, after=0):
        return [instance["InstanceId"] for instance in self.group(after)["Instances"]]

    def states(self, after=0):
        return [instance["LifecycleState"] for instance in self.group(after)["Instances"]]

    def activities(self, **fields):
        return self.describe_scaling_activities(**fields)["Activities"]


@pytest.fixture
def asg(cloud, network):
    return Scaling(cloud, network)


def part(whole, expected):
    return {key: whole.get(key) for key in expected}


def test_a_group_has_defaults_merges_updates_and_clears_fields(asg, ec2):
    asg.create(MinSize=1, LaunchTemplate={"LaunchTemplateId": asg.template_id})
    zone = ec2.describe_subnets(SubnetIds=[asg.network.subnet])["Subnets"][0]["AvailabilityZone"]
    defaults = {
        "DesiredCapacity": 1,
        "DefaultCooldown": 300,
        "HealthCheckType": "EC2",
        "HealthCheckGracePeriod": 0,
        "TerminationPolicies": ["Default"],
        "ServiceLinkedRoleARN": SERVICE_ROLE,
        "AvailabilityZones": [zone],
        "LaunchTemplate": {"LaunchTemplateId": asg.template_id, "LaunchTemplateName": "web", "Version": "$Default"},
        "Status": None,
    }
    assert part(asg.group(), defaults) == defaults
    with refused("AlreadyExists"):
        asg.create()

    ec2.create_placement_group(GroupName="near", Strategy="spread")
    fields = {
        "AvailabilityZoneDistribution": {"CapacityDistributionStrategy": "balanced-only"},
        "AvailabilityZoneImpairmentPolicy": {"ZonalShiftEnabled": False},
        "CapacityRebalance": True,
        "CapacityReservationSpecification": {"CapacityReservationPreference": "none"},
        "Context": "reserved",
        "DefaultInstanceWarmup": 0,
        "HealthCheckType": "ELB,EBS",
        "InstanceMaintenancePolicy": {"MinHealthyPercentage": 90, "MaxHealthyPercentage": 120},
        "MaxInstanceLifetime": 86400,
        "PlacementGroup": "near",
        "ServiceLinkedRoleARN": f"{SERVICE_ROLE}_own",
        "TerminationPolicies": ["OldestLaunchTemplate", "NewestInstance"],
    }
    asg.update(**fields)
    assert part(asg.update(DefaultCooldown=5, TerminationPolicies=[]), fields) == fields
    clearing = {
        "DefaultInstanceWarmup": -1,
        "InstanceMaintenancePolicy": {"MinHealthyPercentage": -1, "MaxHealthyPercentage": -1},
        "MaxInstanceLifetime": 0,
        "PlacementGroup": "",
    }
    assert not asg.update(**clearing).keys() & clearing
    assert asg.update(MinSize=3)["DesiredCapacity"] == 3
    assert asg.update(MinSize=0, MaxSize=2)["DesiredCapacity"] == 2

    other = "us-east-1a" if zone != "us-east-1a" else "us-east-1b"
    second = ec2.create_subnet(VpcId=asg.network.vpc, CidrBlock="10.0.2.0/24", AvailabilityZone=other)["Subnet"]
    group = asg.update(VPCZoneIdentifier=f"{asg.network.subnet}, {second['SubnetId']}")
    assert group["VPCZoneIdentifier"] == f"{asg.network.subnet},{second['SubnetId']}"
    assert group["AvailabilityZones"] == sorted([zone, other])
    with refused("ValidationError", "do not match"):
        asg.update(AvailabilityZones=[zone])


def test_a_refused_creation_leaves_no_group(asg):
    asg.add_version(IamInstanceProfile={"Name": "absent"})
    asg.add_version(ImageId="ubuntu")
    by_type, weighted = {"InstanceType": "m5.large"}, {"InstanceType": "c5.large", "WeightedCapacity": "2"}
    by_attributes = {"InstanceRequirements": REQUIREMENTS}
    policies = [
        (mixed(by_type, weighted), "for all of them"),
        (mixed(by_type, by_type), "more than once"),
        (mixed(by_type, by_attributes), "both InstanceType and InstanceRequirements"),
        (mixed(by_attributes, OnDemandAllocationStrategy="prioritized"), "can't be used with InstanceRequirements"),
        (mixed(SpotAllocationStrategy="capacity-optimized", SpotInstancePools=2), "only available"),
        (mixed(SpotMaxPrice="free"), "at least 0.001"),
    ]
    target_group = f"arn:aws:elasticloadbalancing:us-east-1:{ACCOUNT}:targetgroup/absent/0123456789abcdef"
    for fields, text in [
        ({"AutoScalingGroupName": "a:b"}, "colon"),
        ({"MinSize": 5}, "Max bound"),
        ({"DesiredCapacity": 5}, "Desired capacity:5"),
        ({"LaunchTemplate": None}, "must contain either"),
        ({"MixedInstancesPolicy": mixed()}, "must contain either"),
        ({"LaunchTemplate": None, "LaunchConfigurationName": "absent"}, "not found"),
        ({"LaunchTemplate": {"LaunchTemplateName": "absent"}}, "does not exist"),
        ({"LaunchTemplate": template() | {"LaunchTemplateId": asg.template_id}}, "either launchTemplateId"),
        ({"LaunchTemplate": template("9")}, "version, 9"),
        ({"LaunchTemplate": template("2")}, "Invalid IAM Instance Profile"),
        ({"LaunchTemplate": template("3")}, "Invalid id"),
        ({"VPCZoneIdentifier": None}, "At least one"),
        ({"VPCZoneIdentifier": "subnet-00000000"}, "does not exist"),
        ({"VPCZoneIdentifier": None, "AvailabilityZones": ["eu-west-1a"]}, "not all valid"),
        ({"PlacementGroup": "absent"}, "unknown"),
        ({"LoadBalancerNames": ["absent"]}, "Load Balancers"),
        ({"TargetGroupARNs": [target_group]}, "Target Groups"),
        ({"MaxInstanceLifetime": 60}, "86400"),
        ({"HealthCheckType": "PING"}, "HealthCheckType"),
        ({"TerminationPolicies": ["Random"]}, "TerminationPolicies"),
        ({"DeletionProtection": "some"}, "DeletionProtection"),
        ({"DesiredCapacityType": "vcpu"}, "attribute-based"),
        ({"InstanceMaintenancePolicy": {"MinHealthyPercentage": 10, "MaxHealthyPercentage": 150}}, "difference"),
        ({"InstanceMaintenancePolicy": {"MinHealthyPercentage": 101, "MaxHealthyPercentage": 150}}, "equal to 100"),
        ({"Tags": [{"Key": "aws:x"}]}, "aws:"),
        ({"LifecycleHookSpecificationList": [hook("h", "LAUNCHING", HeartbeatTimeout=5)]}, "30 to 7200"),
        *(({"LaunchTemplate": None, "MixedInstancesPolicy": policy}, text) for policy, text in policies),
    ]:
        with refused("ValidationError", text):
            asg.create(**fields)
    assert asg.api.describe_auto_scaling_groups()["AutoScalingGroups"] == []


def test_a_mixed_policy_replaces_the_template_and_merges(asg):
    asg.create()
    group = asg.update(MixedInstancesPolicy=mixed({"InstanceRequirements": REQUIREMENTS}, SpotMaxPrice="0.5"))
    distribution = {
        "OnDemandAllocationStrategy": "lowest-price",
        "OnDemandBaseCapacity": 0,
        "OnDemandPercentageAboveBaseCapacity": 100,
        "SpotAllocationStrategy": "lowest-price",
    }
    launch = group["MixedInstancesPolicy"]["LaunchTemplate"]
    assert "LaunchTemplate" not in group
    assert launch["LaunchTemplateSpecification"] == template() | {"LaunchTemplateId": asg.template_id}
    assert launch["Overrides"] == [{"InstanceRequirements": REQUIREMENTS}]
    shown = group["MixedInstancesPolicy"]["InstancesDistribution"]
    assert shown == distribution | {"SpotInstancePools": 2, "SpotMaxPrice": "0.5"}

    change = {"SpotAllocationStrategy": "capacity-optimized"}
    group = asg.update(MixedInstancesPolicy={"InstancesDistribution": change | {"SpotMaxPrice": ""}})
    assert group["MixedInstancesPolicy"] == {"LaunchTemplate": launch, "InstancesDistribution": distribution | change}
    assert asg.update(MixedInstancesPolicy=mixed())["MixedInstancesPolicy"]["LaunchTemplate"]["Overrides"] == []
    assert "MixedInstancesPolicy" not in asg.update(LaunchTemplate=template())


def test_a_launch_configuration_is_unique_and_stays_while_attached(asg, cloud):
    fields = {
        "LaunchConfigurationName": "old",
        "ImageId": IMAGE,
        "InstanceType": "t3.micro",
        "AssociatePublicIpAddress": False,
        "BlockDeviceMappings": [{"DeviceName": "/dev/xvda", "Ebs": {"VolumeType": "gp3", "Throughput": 125}}],
        "IamInstanceProfile": "node",
        "MetadataOptions": {"HttpTokens": "required"},
        "PlacementTenancy": "dedicated",
        "SecurityGroups": [asg.network.group],
        "SpotPrice": "0.01",
    }
    with refused("ValidationError", "Invalid IamInstanceProfile"):
        asg.api.create_launch_configuration(**fields)
    cloud.aws("iam").create_instance_profile(InstanceProfileName="node")
    for bad, text in [
        ({"ImageId": "ubuntu"}, "AMI"),
        ({"SecurityGroups": ["sg-00000000"]}, "does not exist"),
        ({"BlockDeviceMappings": [{"DeviceName": "a", "Ebs": {"VolumeType": "gp2", "Iops": 100}}]}, "Iops"),
    ]:
        with refused("ValidationError", text):
            asg.api.create_launch_configuration(**fields | bad)
    asg.api.create_launch_configuration(**fields, UserData="hi")
    with refused("AlreadyExists"):
        asg.api.create_launch_configuration(**fields)
    [shown] = asg.api.describe_launch_configurations(LaunchConfigurationNames=["old", "x"])["LaunchConfigurations"]
    expected = fields | {"UserData": "aGk=", "InstanceMonitoring": {"Enabled": True}, "EbsOptimized": False}
    assert part(shown, expected) == expected

    asg.create(LaunchTemplate=None, LaunchConfigurationName="old")
    with refused("ResourceInUse", "attached to AutoScalingGroup web"):
        asg.api.delete_launch_configuration(LaunchConfigurationName="old")
    assert "LaunchConfigurationName" not in asg.update(LaunchTemplate=template())
    asg.api.delete_launch_configuration(LaunchConfigurationName="old")
    with refused("ValidationError", "not found"):
        asg.api.delete_launch_configuration(LaunchConfigurationName="old")


def test_listings_are_paged_limited_and_filtered_by_tags(asg):
    names = [f"g{number:02}" for number in range(52)]
    for number, name in enumerate(names):
        asg.create(AutoScalingGroupName=name, Tags=[{"Key": "half", "Value": str(number % 2)}])

    def listed(**request):
        reply = asg.api.describe_auto_scaling_groups(**request)
        return [group["AutoScalingGroupName"] for group in reply["AutoScalingGroups"]], reply.get("NextToken")

    first, token = listed()
    assert (first, listed(NextToken=token)) == (names[:50], (names[50:], None))
    assert listed(AutoScalingGroupNames=names, MaxRecords=52) == (names, None)
    assert listed(Filters=[{"Name": "tag:half", "Values": ["1"]}]) == (names[1::2], None)
    for bad in ({"AutoScalingGroupNames": names}, {"MaxRecords": 101}, {"Filters": [{"Name": "colour"}]}):
        with refused("ValidationError"):
            listed(**bad)
    with refused("InvalidNextToken"):
        listed(NextToken="guess")

    owner = {"ResourceId": "g00", "ResourceType": "auto-scaling-group"}
    team = owner | {"Key": "team", "Value": "", "PropagateAtLaunch": False}
    with refused("ValidationError", "not found"):
        asg.api.create_or_update_tags(Tags=[team | {"Key": "lost"}, team | {"ResourceId": "absent"}])
    for operation in (asg.api.create_or_update_tags, asg.api.delete_tags):
        with refused("ValidationError", "limited to 25"):
            operation(Tags=[team | {"Key": str(number)} for number in range(26)])
    asg.api.create_or_update_tags(Tags=[team])
    asg.api.delete_tags(Tags=[owner | {"Key": "half"}, team | {"Value": "another"}])
    assert asg.api.describe_tags(Filters=[{"Name": "auto-scaling-group", "Values": ["g00"]}])["Tags"] == [team]
    assert listed(Filters=[{"Name": "tag-key", "Values": ["team"]}]) == (["g00"], None)


def test_deletion_needs_an_empty_group_or_force(asg, ec2):
    ec2.create_placement_group(GroupName="near", Strategy="spread")
    asg.create(DesiredCapacity=1, PlacementGroup="near", NewInstancesProtectedFromScaleIn=True)
    with refused("ScalingActivityInProgress"):
        asg.delete_auto_scaling_group()
    assert asg.states(after=1) == ["InService"]
    with refused("ResourceInUse", "instances"):
        asg.delete_auto_scaling_group()
    deletions = [
        ("DependencyViolation", lambda: ec2.delete_subnet(SubnetId=asg.network.subnet)),
        ("DependencyViolation", lambda: ec2.delete_security_group(GroupId=asg.network.group)),
        ("InvalidPlacementGroup.InUse", lambda: ec2.delete_placement_group(GroupName="near")),
    ]
    for code, delete in deletions:
        with refused(code):
            delete()
    for level, force in (("prevent-all-deletion", False), ("prevent-force-deletion", True)):
        asg.update(DeletionProtection=level)
        with refused("ValidationError", level):
            asg.delete_auto_scaling_group(ForceDelete=force)

    asg.update(DeletionProtection="none")
    asg.delete_auto_scaling_group(ForceDelete=True)
    assert (asg.group()["Status"], asg.states()) == ("Delete in progress", ["Terminating"])
    with refused("AlreadyExists", "pending delete"):
        asg.create()
    with refused("ValidationError", "pending delete"):
        asg.update(MaxSize=1)
    assert asg.group(after=1) is None
    with refused("ValidationError", "not found"):
        asg.delete_auto_scaling_group()
    for _, delete in deletions:
        delete()

"""What generated manifests may name, made by hand in the sandbox when it is first asked for."""

import json
from collections import Counter
from functools import cached_property

from sailplane.sandbox.identity import ACCOUNT, AZURE_SUBSCRIPTION, REGION
from tests.support.builders import IMAGE, trust_policy

NAMESPACE = "apps"
LOCATION = "northeurope"
_GROUPS = f"/subscriptions/{AZURE_SUBSCRIPTION}/resourceGroups"
GROUP = f"{_GROUPS}/world"
NETWORK = f"{GROUP}/providers/Microsoft.Network/virtualNetworks/main"
ZONES = [f"{REGION}a", f"{REGION}b"]
APP_SECRETS = ["first-secret", "second-secret"]
SECRET_VALUES = {"name0": APP_SECRETS[0], "name1": APP_SECRETS[1], "value0": "first-value", "value1": "second-value"}


def policy_document(number):
    statement = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::bucket-{number}/*"}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def _two(make):
    return cached_property(lambda self: [make(self, number) for number in range(2)])


class World:
    """Most things come in twos, so that a field can change from one to the other."""

    def __init__(self, cloud):
        self.cloud, self.ec2, self.iam = cloud, cloud.aws("ec2"), cloud.aws("iam")
        self._counts = Counter()

    def serial(self, purpose):
        """1, 2, 3 and so on, for values that two resources must not share."""
        self._counts[purpose] += 1
        return self._counts[purpose]

    def named_by(self, refers):
        """The values that a field with this `Refers` may take."""
        sources = {
            "Address.name": lambda: [self.new_address()],
            "ComputeEnvironment.arn": lambda: self.compute_environments,
            "Environment.id": lambda: [self.app_environment],
            "InstanceProfile.arn": lambda: [profile["Arn"] for profile in self.profiles],
            "InstanceProfile.name": lambda: [profile["InstanceProfileName"] for profile in self.profiles],
            "InternetGateway.name": lambda: [self.internet_gateway],
            "LaunchConfiguration.name": lambda: self.launch_configurations,
            "LaunchTemplate.id": lambda: [template["LaunchTemplateId"] for template in self.templates],
            "LaunchTemplate.name": lambda: [template["LaunchTemplateName"] for template in self.templates],
            "NATGateway.name": lambda: self.nat_gateways,
            "PlacementGroup.name": lambda: self.placement_groups,
            "Policy.arn": lambda: self.policies,
            "ResourceGroup.name": lambda: [self.resource_group],
            "Role.arn": lambda: [role["Arn"] for role in self.roles],
            "Role.name": lambda: [role["RoleName"] for role in self.roles],
            "SecurityGroup.groupName": lambda: list(self.security_groups.values()),
            "SecurityGroup.name": lambda: list(self.security_groups),
            "Subnet.name": lambda: self.subnets,
            "VPC.name": lambda: [self.vpc],
            "Workspace.id": lambda: self.workspaces,
        }
        wanted = f"{refers.target.partition('.')[0]}.{refers.export}"
        assert wanted in sources, f"add a {wanted} to the world, or give the field a hint"
        return sources[wanted]()

    @cached_property
    def vpc(self):
        ipv6 = {"Ipv6Pool": "ipv6pool-ec2-0123456789abcdef0", "Ipv6CidrBlock": "2600:1f00::/44"}
        return self._settled(self.ec2.create_vpc(CidrBlock="10.0.0.0/16", **ipv6)["Vpc"]["VpcId"])

    def new_vpc(self):
        return self._settled(self.ec2.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"])

    @cached_property
    def internet_gateway(self):
        gateway = self.ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
        self.ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=self.vpc)
        return self._settled(gateway)

    def new_address(self):
        """For a public NAT gateway, which also needs the VPC to have an internet gateway."""
        assert self.internet_gateway
        return self.ec2.allocate_address()["AllocationId"]

    @_two
    def nat_gateways(self, n):
        made = self.ec2.create_nat_gateway(SubnetId=self.subnets[n], ConnectivityType="private")
        return self._settled(made["NatGateway"]["NatGatewayId"])

    @cached_property
    def zone_ids(self):
        zones = self.ec2.describe_availability_zones()["AvailabilityZones"]
        return {zone["ZoneName"]: zone["ZoneId"] for zone in zones if zone["ZoneName"] in ZONES}

    @_two
    def subnets(self, n):
        return self.new_subnet(f"10.0.{n}.0/24", ZONES[n])

    def new_subnet(self, block, zone=ZONES[0]):
        return self.ec2.create_subnet(VpcId=self.vpc, CidrBlock=block, AvailabilityZone=zone)["Subnet"]["SubnetId"]

    @cached_property
    def security_groups(self):
        """Their names, by id."""
        return {self.new_security_group(name): name for name in ("world-a", "world-b")}

    def new_security_group(self, name):
        return self.ec2.create_security_group(VpcId=self.vpc, GroupName=name, Description=name)["GroupId"]

    @_two
    def roles(self, n):
        return self.new_role()

    def new_role(self):
        name = f"world-role-{self.serial('role')}"
        return self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust_policy("batch"))["Role"]

    @_two
    def policies(self, n):
        return self.iam.create_policy(PolicyName=f"world-{n}", PolicyDocument=policy_document(n))["Policy"]["Arn"]

    @_two
    def profiles(self, n):
        return self.iam.create_instance_profile(InstanceProfileName=f"world-profile-{n}")["InstanceProfile"]

    @_two
    def templates(self, n):
        """Each has two versions."""
        request = {"LaunchTemplateName": f"world-{n}", "LaunchTemplateData": {"ImageId": IMAGE}}
        made = self.ec2.create_launch_template(**request)["LaunchTemplate"]
        self.ec2.create_launch_template_version(**request)
        return made

    @_two
    def launch_configurations(self, n):
        request = {"LaunchConfigurationName": f"world-{n}", "ImageId": IMAGE, "InstanceType": "t3.micro"}
        self.cloud.aws("autoscaling").create_launch_configuration(**request)
        return f"world-{n}"

    @_two
    def placement_groups(self, n):
        self.ec2.create_placement_group(GroupName=f"world-rack-{n}", Strategy="spread")
        return self._settled(f"world-rack-{n}")

    @_two
    def target_groups(self, n):
        """Each behind a listener, as its targets would otherwise never count as healthy."""
        elb, name, port = self.cloud.aws("elbv2"), f"world-{n}", {"Protocol": "HTTP", "Port": 80}
        group = elb.create_target_group(Name=name, VpcId=self.vpc, **port)["TargetGroups"][0]["TargetGroupArn"]
        balancer = elb.create_load_balancer(Name=name, Subnets=self.subnets)["LoadBalancers"][0]["LoadBalancerArn"]
        forward = {"Type": "forward", "TargetGroupArn": group}
        elb.create_listener(LoadBalancerArn=balancer, DefaultActions=[forward], **port)
        return group

    @cached_property
    def load_balancer(self):
        listeners = [{"Protocol": "http", "LoadBalancerPort": 80, "InstancePort": 80}]
        self.cloud.aws("elb").create_load_balancer(LoadBalancerName="world", Listeners=listeners, Subnets=self.subnets)
        return "world"

    @_two
    def compute_environments(self, n):
        network = {"subnets": self.subnets, "securityGroupIds": list(self.security_groups)}
        made = self.cloud.aws("batch").create_compute_environment(
            computeEnvironmentName=f"world-{n}",
            type="MANAGED",
            computeResources={"type": "FARGATE", "maxvCpus": 4} | network,
        )
        return self._settled(made["computeEnvironmentArn"])

    @_two
    def scheduling_policies(self, n):
        return self.cloud.aws("batch").create_scheduling_policy(name=f"world-{n}")["arn"]

    @cached_property
    def secret(self):
        """The name of a Secret that holds `SECRET_VALUES`."""
        name = f"sailplane/sailplane/{NAMESPACE}/world"
        self.cloud.aws("secretsmanager").create_secret(Name=name, SecretString=json.dumps(SECRET_VALUES))
        return "world"

    @cached_property
    def resource_group(self):
        self.cloud.arm(GROUP, "PUT", {"location": LOCATION})
        return "world"

    @_two
    def workspaces(self, n):
        return self._put(f"Microsoft.OperationalInsights/workspaces/world-{n}", {})

    @cached_property
    def app_environment(self):
        profile = {"name": "dedicated", "workloadProfileType": "D4", "minimumCount": 0, "maximumCount": 2}
        network = {"vnetConfiguration": {"infrastructureSubnetId": f"{NETWORK}/subnets/world"}}
        return self._put("Microsoft.App/managedEnvironments/world", {"workloadProfiles": [profile]} | network)

    def _put(self, resource, properties):
        path = f"{_GROUPS}/{self.resource_group}/providers/{resource}"
        self.cloud.arm(path, "PUT", {"location": LOCATION, "properties": properties})
        return self._settled(path)

    def _settled(self, made):
        self.cloud.advance(5)
        return made


def arn(service, resource, region=REGION):
    return f"arn:aws:{service}:{region}:{ACCOUNT}:{resource}"

"""Counts, by a user's own calls, whatever a repeated write could make twice or leave behind."""

from collections import Counter

from tests.registry.world import GROUP


def _vpcs(cloud):
    for vpc in cloud.aws("ec2").describe_vpcs()["Vpcs"]:
        yield "VPC"
        yield from ("IPv6 range, even a released one" for _ in vpc.get("Ipv6CidrBlockAssociationSet", ()))


def _subnets(cloud):
    for subnet in cloud.aws("ec2").describe_subnets()["Subnets"]:
        yield "subnet"
        yield from ("IPv6 range, even a released one" for _ in subnet.get("Ipv6CidrBlockAssociationSet", ()))


def _gateways(cloud):
    return ("gateway" for _ in cloud.aws("ec2").describe_internet_gateways()["InternetGateways"])


def _addresses(cloud):
    return ("address" for _ in cloud.aws("ec2").describe_addresses()["Addresses"])


def _nat_gateways(cloud):
    gateways = cloud.aws("ec2").describe_nat_gateways()["NatGateways"]
    return (gateway["State"] for gateway in gateways if gateway["State"] != "deleted")


def _route_tables(cloud):
    for table in cloud.aws("ec2").describe_route_tables()["RouteTables"]:
        yield from ["table", *["route"] * len(table["Routes"]), *["association"] * len(table["Associations"])]


def _definitions(cloud):
    active = cloud.aws("batch").describe_job_definitions(status="ACTIVE")["jobDefinitions"]
    return (definition["revision"] for definition in active)


def _security_groups(cloud):
    yield from ("group" for _ in cloud.aws("ec2").describe_security_groups()["SecurityGroups"])
    yield from ("rule" for _ in cloud.aws("ec2").describe_security_group_rules()["SecurityGroupRules"])


def _templates(cloud):
    for template in cloud.aws("ec2").describe_launch_templates()["LaunchTemplates"]:
        yield from ["template", *["version"] * template["LatestVersionNumber"]]


def _scaling_groups(cloud):
    client = cloud.aws("autoscaling")
    for group in client.describe_auto_scaling_groups()["AutoScalingGroups"]:
        name = {"AutoScalingGroupName": group["AutoScalingGroupName"]}
        yield "group"
        yield from ("refresh" for _ in client.describe_instance_refreshes(**name)["InstanceRefreshes"])
        yield from ("hook" for _ in client.describe_lifecycle_hooks(**name)["LifecycleHooks"])


def _policies(cloud):
    client = cloud.aws("iam")
    for policy in client.list_policies(Scope="Local")["Policies"]:
        yield from (
            version["VersionId"] for version in client.list_policy_versions(PolicyArn=policy["Arn"])["Versions"]
        )


def _apps(cloud):
    for app in cloud.arm(f"{GROUP}/providers/Microsoft.App/containerApps")["value"]:
        yield from ("revision" for _ in cloud.arm(f"{app['id']}/revisions")["value"])
        yield from ("secret" for _ in app["properties"]["configuration"]["secrets"] or ())


def _resource_groups(cloud):
    return ("resource group" for _ in cloud.arm("resourceGroups")["value"])


_COUNTERS = {
    "Address": _addresses,
    "AutoscalingGroup": _scaling_groups,
    "ContainerApp": _apps,
    "Environment": _resource_groups,
    "InternetGateway": _gateways,
    "JobDefinition": _definitions,
    "LaunchTemplate": _templates,
    "NATGateway": _nat_gateways,
    "Policy": _policies,
    "RouteTable": _route_tables,
    "SecurityGroup": _security_groups,
    "SecurityGroupRule": _security_groups,
    "Subnet": _subnets,
    "VPC": _vpcs,
}


def census(cloud, kind):
    """A resource that has no parts, and whose name is ours to choose, cannot be there twice."""
    assert kind.name in _COUNTERS or not kind.driver.named_by_cloud, f"{kind.name} needs a counter"
    return Counter(_COUNTERS[kind.name](cloud) if kind.name in _COUNTERS else ())

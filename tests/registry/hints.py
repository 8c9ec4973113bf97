"""What a model cannot say: values that have to be real or well formed, and fields that outrank others.

A hint is a list to choose from, or a function of the `Drawing` that gives a value or such a list. For a list field it
gives one entry. Its key is the end of the field's path.
"""

import base64

from sailplane.sandbox.identity import ACCOUNT, REGION
from tests.registry.fields import dotted, edited, given, value_at
from tests.registry.world import APP_SECRETS, GROUP, LOCATION, NETWORK, ZONES, arn, policy_document
from tests.support.builders import IMAGE, trust_policy

_IDENTITIES = [f"{GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{name}" for name in ("a", "b")]
_INSTANCE_TYPES = ["m5.large", "c5.xlarge", "r5.large", "m6i.large"]
_SCALING_ROLE = arn("iam", "role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling", "")


def _id(prefix, digits=17):
    return lambda draw: draw.hex_id(prefix, digits)


def _text(template):
    return lambda draw: template.format(draw.number())


def _arn(service, resource):
    return _text(arn(service, resource))


def _in_turn(*choices):
    """Entries of one list get different choices."""
    return lambda draw: choices[draw.index]


def _script(draw):
    return base64.b64encode(f"#!/bin/sh\necho {draw.number()}".encode()).decode()


def _trust(draw):
    return trust_policy(draw.random.choice(["ec2", "batch", "ecs-tasks", "lambda"]))


def _document(draw):
    return policy_document(draw.number())


def _ipv4(suffix):
    return lambda draw: f"10.{draw.random.randrange(1, 255)}.{draw.random.randrange(1, 255)}.{suffix}"


def _ipv6(suffix):
    return lambda draw: f"2001:db8:{draw.random.randrange(0x1000, 0xFFFF):x}::{suffix}"


def _subnet_block(draw):
    number = draw.world.serial("IPv4 range")
    return f"10.0.{128 + number // 16}.{number % 16 * 16}/28"


def _secret_key(stem):
    return lambda draw: {"name": draw.world.secret, "key": f"{stem}{draw.index}"}


def _any_secret_value(draw):
    return [{"name": draw.world.secret, "key": f"value{number}"} for number in range(2)]


_TRAFFIC = {"fromPort": range(1000, 2000), "toPort": range(2000, 3000)}
_EVERYWHERE = {
    "region": [REGION],
    "location": [LOCATION, "West Europe"],
    "path": _text("/path{}/"),
    "imageId": [IMAGE, "ami-03cf127a"],
    "instanceType": _INSTANCE_TYPES,
    "userData": _script,
    "userDataBase64": _script,
    "snapshotId": _id("snap"),
    "volumeType": ["gp3", "gp3", "gp3", "gp2"],
    "ipv4IpamPoolId": _id("ipam-pool"),
    "ipv6IpamPoolId": _id("ipam-pool"),
    "identityIds": _IDENTITIES,
    "min": range(1, 5),
    "max": range(5, 64),
    "cpuManufacturers": ["intel", "amd", "amazon-web-services"],
    "acceleratorManufacturers": ["nvidia", "amd", "xilinx"],
    "acceleratorNames": ["a100", "t4", "v100"],
    "acceleratorTypes": ["gpu", "fpga", "inference"],
    "allowedInstanceTypes": ["m5.*", "c5.*", "r5.large"],
    "excludedInstanceTypes": ["t2.*", "m4.*", "c4.large"],
}
_BY_KIND = {
    "Address": {
        "address": _ipv4("9"),
        "customerOwnedIPv4Pool": _id("ipv4pool-coip"),
        "networkBorderGroup": [f"{REGION}-bos-1", f"{REGION}-mia-1"],
        "publicIpv4Pool": _id("ipv4pool-ec2"),
    },
    "AutoscalingGroup": {
        "minSize": [1, 2],
        "desiredCapacity": [2, 3],
        "maxSize": range(4, 9),
        "minElbCapacity": [1],
        "waitForElbCapacity": [1],
        "maxGroupPreparedCapacity": [3, 4],
        "availabilityZones": _in_turn(*ZONES),
        "vpcZoneIdentifier": lambda draw: draw.world.subnets[draw.index],
        "serviceLinkedRoleArn": _text(_SCALING_ROLE + "_{}"),
        "maxInstanceLifetime": range(86_400, 100_000),
        "healthCheckType": ["ELB", "EBS", "ELB,EBS"],
        "healthCheckGracePeriod": range(1, 20),
        "defaultInstanceWarmup": range(1, 20),
        "instanceWarmup": ["5", "10"],
        "checkpointDelay": ["5", "10"],
        "checkpointPercentages": _in_turn([100, 40], 100),
        "maxHealthyPercentage": range(100, 140),
        "minHealthyPercentage": range(50, 100),
        "capacityReservationIds": _id("cr"),
        "capacityReservationResourceGroupArns": _arn("resource-groups", "group/{}"),
        "notificationTargetArn": _arn("sns", "topic{}"),
        "initialLifecycleHook.name": _text("hook{}"),
        "heartbeatTimeout": range(30, 60),
        "identifier": lambda draw: [*draw.world.target_groups, draw.world.load_balancer],
        "version": ["$Latest", "1", "2"],
        "weightedCapacity": ["1", "2"],
        "spotMaxPrice": _text("0.{}"),
        # The others would keep the group from ever having the capacity that it waits for.
        "suspendedProcesses": ["AZRebalance", "AlarmNotification", "ReplaceUnhealthy", "ScheduledActions"],
        "defaultResult": ["CONTINUE"],
    },
    "ComputeEnvironment": {
        "instanceTypes": _INSTANCE_TYPES,
        "imageType": ["ECS_AL2023", "ECS_AL2023_NVIDIA", "EKS_AL2023", "EKS_AL2023_NVIDIA"],
        "imageIDOverride": _id("ami"),
        "imageKubernetesVersion": ["1.32", "1.33"],
        "eksClusterARN": _arn("eks", "cluster/c{}"),
        "version": ["$Latest", "1", "2"],
        "minvCPUs": range(1, 8),
        "maxvCPUs": range(8, 256),
    },
    "ContainerApp": {
        "cpu": [0.25, 0.75],
        "memory": ["0.5Gi", "1.5Gi"],
        "container.name": _text("main{}"),
        "initContainer.name": _text("init{}"),
        "image": _text("registry.example/shop:{}"),
        "volume.name": _in_turn("first", "second"),
        "volumeMounts.name": ["first", "second"],
        "secretName": APP_SECRETS,
        "passwordSecretName": APP_SECRETS,
        "nameSecretRef": _secret_key("name"),
        "valueSecretRef": _any_secret_value,
        "keyVaultSecretId": _text("https://world.vault.azure.net/secrets/s{}"),
        "identity": ["System", _IDENTITIES[0]],
        "identityId": ["System", _IDENTITIES[0]],
        "server": _text("r{}.example"),
        "concurrentRequests": _text("{}"),
        "workloadProfileName": ["dedicated"],
        "ipAddressRange": _ipv4("0/24"),
        "customDomain.name": _text("shop{}.example.com"),
        "certificateId": lambda draw: f"{draw.world.app_environment}/certificates/c{draw.number()}",
        "latestRevision": [True],
        "revisionSuffix": ["one", "two"],
        "percentage": _in_turn([100, 60], [0, 40]),
        "failureCountThreshold": range(4, 30),
        "minReplicas": range(1, 10),
        "maxReplicas": range(11, 300),
    },
    "Environment": {
        "infrastructureResourceGroupName": _text("managed{}"),
        "infrastructureSubnetId": _text(NETWORK + "/subnets/s{}"),
        "daprApplicationInsightsConnectionStringSecretRef": _any_secret_value,
        "minimumCount": range(1, 4),
        "maximumCount": range(4, 20),
    },
    "InternetGateway": {"vpcId": lambda draw: draw.world.new_vpc()},
    "JobDefinition": {
        "resourceType": _in_turn("VCPU", "MEMORY"),
        "resourceRequirements.value": _in_turn(["1", "2"], "4096"),
        "fileSystemId": _id("fs"),
        "accessPointId": _id("fsap"),
        "mainNode": [1, 2],
        "numNodes": range(3, 9),
        "platformCapabilities": lambda draw: ["EC2", "FARGATE"][: 2 - draw.index],
    },
    "JobQueue": {"schedulingPolicyARN": lambda draw: draw.world.scheduling_policies},
    "LaunchConfiguration": {"deviceName": _text("/dev/sd{}"), "virtualName": _in_turn("ephemeral0", "ephemeral1")},
    "LaunchTemplate": {
        "name": _text("template{}"),
        "defaultVersion": [1],
        "kmsKeyId": _arn("kms", "key/{}"),
        "networkInterfaceId": _id("eni"),
        "networkInterfaces.interfaceType": ["interface", "efa"],
        "secondaryInterfaces.interfaceType": ["secondary"],
        "marketType": ["spot", "capacity-block"],
        "maxPrice": _text("0.{}"),
        "validUntil": ["2040-01-31T09:30:00Z", "2041-06-01T12:00:00Z"],
        "resourceType": ["instance", "volume", "network-interface"],
        "privateIpAddress": _ipv4("5"),
        "privateIpAddresses": _ipv4("6"),
        "ipv4Addresses": _ipv4("7"),
        "ipv4Prefixes": _ipv4("0/28"),
        "ipv6Addresses": _ipv6("7"),
        "ipv6Prefixes": _ipv6("/80"),
    },
    "Policy": {"document": _document, "policy": _document},
    "Role": {"assumeRolePolicy": _trust, "assumeRolePolicyDocument": _trust, "policy": _document},
    "RolePolicyAttachment": dict.fromkeys(("role", "roleName"), lambda draw: draw.world.new_role()["RoleName"]),
    "RouteTable": {
        "destinationCidrBlock": lambda draw: f"172.16.{draw.random.randrange(256)}.0/24",
        "destinationIpv6CidrBlock": _ipv6("/48"),
        "egressOnlyInternetGatewayId": _id("eigw"),
        "transitGatewayId": _id("tgw"),
        "localGatewayId": _id("lgw"),
        "vpcPeeringConnectionId": _id("pcx"),
        "networkInterfaceId": _id("eni"),
        "instanceId": _id("i"),
        "subnetId": lambda draw: draw.world.new_subnet(_subnet_block(draw)),
    },
    "SecurityGroup": _TRAFFIC
    | {
        "ipProtocol": ["tcp", "udp"],
        "cidrIp": _ipv4("0/24"),
        "cidrIPv6": _ipv6("/48"),
        "prefixListId": _id("pl", 8),
        "userIdGroupPairs.groupName": lambda draw: list(draw.world.security_groups.values()),
        "userId": [ACCOUNT, "210987654321"],
        "vpcPeeringConnectionId": _id("pcx"),
    },
    "SecurityGroupRule": _TRAFFIC
    | {
        "securityGroupId": lambda draw: draw.world.new_security_group(f"holder-{draw.world.serial('holder')}"),
        "protocol": ["tcp", "udp"],
        "cidrBlocks": _ipv4("0/24"),
        "ipv6CidrBlocks": _ipv6("/48"),
        "prefixListIds": _id("pl", 8),
    },
    "Subnet": {
        "cidrBlock": _subnet_block,
        "ipv4NetmaskLength": [27, 28],
        "ipv6CidrBlock": lambda draw: f"2600:1f00:8:{draw.world.serial('IPv6 range'):x}::/64",
        "ipv6CIDRBlock": lambda draw: f"2600:1f00:8:{draw.world.serial('IPv6 range'):x}::/64",
        "ipv6NetmaskLength": [60, 64],
        "availabilityZone": ZONES,
        "availabilityZoneId": lambda draw: list(draw.world.zone_ids.values()),
        "outpostArn": _arn("outposts", "outpost/op-{}"),
        "customerOwnedIpv4Pool": _id("ipv4pool-coip"),
        "enableLniAtDeviceIndex": [1, 2],
    },
    "VPC": {
        "cidrBlock": _ipv4("0/24"),
        "ipv4NetmaskLength": [20, 24],
        "ipv6CidrBlock": lambda draw: f"2001:db8:{0x8000 + draw.world.serial('IPv6 range'):x}::/56",
        "ipv6NetmaskLength": [52, 56],
        "ipv6Pool": _id("ipv6pool-ec2"),
        "ipv6CidrBlockNetworkBorderGroup": [REGION, f"{REGION}-bos-1"],
    },
    "Workspace": {
        "dataCollectionRuleId": _text(GROUP + "/providers/Microsoft.Insights/dataCollectionRules/r{}"),
        "reservationCapacityInGbPerDay": [100, 200, 500],
        "sku": ["CapacityReservation", "PerGB2018"],
    },
}


_OUTRANKED = {
    "launchTemplate.name": "id",
    "launchTemplateSpecification.launchTemplateName": "launchTemplateId",
    "userIdGroupPairs.groupName": "groupId",
    "availabilityZoneId": "availabilityZone",
    "ipv4NetmaskLength": "cidrBlock",
    "ipv6NetmaskLength": "ipv6CidrBlock",
    "localAuthenticationEnabled": "localAuthenticationDisabled",
    "env.value": "secretName",
    "secret.valueSecretRef": "keyVaultSecretId",
    "trafficWeight.revisionSuffix": "latestRevision",
}
"""Fields that add nothing beside this sibling, which beats them or says the same."""


SINGLE_USE = {("ContainerApp", "template.revisionSuffix")}


def _by_ending(table, place):
    steps = place.split(".")
    return next((table[end] for end in (".".join(steps[n:]) for n in range(len(steps))) if end in table), None)


def hint_for(kind, place):
    return _by_ending(_BY_KIND.get(kind.name, {}), place) or _by_ending(_EVERYWHERE, place)


def in_effect(model, values):
    """Without the fields that count for nothing."""
    for path, _, _ in list(given(model, values)):
        if (sibling := _by_ending(_OUTRANKED, dotted(path))) and value_at(values, (*path[:-1], sibling)) is not None:
            values = edited(values, path, None)
    return values


def _as_legacy_tags(values):
    *kept, last = values.get("tag") or [None]
    if last is None or last.keys() != {"key", "value", "propagateAtLaunch"}:
        return values
    legacy = {"key": last["key"], "value": last["value"], "propagate_at_launch": str(last["propagateAtLaunch"]).lower()}
    return values | {"tag": kept, "tags": [legacy]}


ONLY_IN_SPELLING = {("autoscaling.aws.upbound.io/v1beta1", "AutoscalingGroup"): _as_legacy_tags}
"""Says the same with the fields that no other spelling has."""

"""What validation has to let pass, since only the things that a manifest names could refuse it or hold it up."""

from sailplane.manifests.blocks import FieldError
from tests.registry.fields import given, value_at
from tests.registry.world import APP_SECRETS


def _ranges(values, world, places):
    for version in "46":
        block = "cidrBlock" if version == "4" else "ipv6CidrBlock"
        if f"ipv{version}IpamPoolId" in values and not values.keys() & {block, f"ipv{version}NetmaskLength"}:
            yield FieldError((f"ipv{version}NetmaskLength",), f"the ipv{version}IpamPoolId has no default")
    if {"availabilityZone", "availabilityZoneId"} <= values.keys() and (
        world.zone_ids[values["availabilityZone"]] != values["availabilityZoneId"]
    ):
        yield FieldError(("availabilityZoneId",), "is not that of availabilityZone")


def _group(values, world, places):
    zones, subnets = values.get("availabilityZones"), values.get("vpcZoneIdentifier")
    if zones and subnets and len(zones) != len(subnets):
        yield FieldError(("availabilityZones",), "are not those of vpcZoneIdentifier")
    overrides = value_at(values, ("mixedInstancesPolicy", "launchTemplate", "override")) or [{}]
    if values.get("desiredCapacityType", "units") != "units" and "instanceRequirements" not in overrides[0]:
        yield FieldError(("desiredCapacityType",), "no template here chooses by attributes")
    if "trafficSource" not in values:
        yield from (
            FieldError((name,), "needs trafficSource")
            for name in ("minElbCapacity", "waitForElbCapacity")
            if name in values
        )
    handling = value_at(values, ("instanceRefresh", "preferences", "scaleInProtectedInstances"))
    if values.get("protectFromScaleIn") and "instanceRefresh" in values and handling != "Refresh":
        yield FieldError(("protectFromScaleIn",), "a refresh would wait, given these scaleInProtectedInstances")
    names = {made["LaunchTemplateId"]: made["LaunchTemplateName"] for made in world.templates}
    for path, value in places:
        for id_, name in (("id", "name"), ("launchTemplateId", "launchTemplateName")):
            if isinstance(value, dict) and {id_, name} <= value.keys() and names[value[id_]] != value[name]:
                yield FieldError((*path, name), f"is not that of {id_}")


def _app(values, world, places):
    secrets = APP_SECRETS[: len(values.get("secret", ()))]
    kinds, ids = (value_at(values, ("identity", name)) or "" for name in ("type", "identityIds"))
    identities = [*ids, *(["System"] if "SystemAssigned" in kinds else [])]
    if secrets and values["revisionMode"] == "Multiple":
        yield FieldError(("revisionMode",), "old revisions would stay active, and keep a dropped secret")
    for path, value in places:
        if path[-1] in ("secretName", "passwordSecretName") and value not in secrets:
            yield FieldError(path if secrets else ("secret",), "is not one of the app's")
        elif path[-1] in ("identity", "identityId") and len(path) > 1 and value not in identities:
            yield FieldError(path if identities else ("identity",), "is not one of the app's")
        elif path[-1] == "revisionSuffix" and value != values["template"].get("revisionSuffix"):
            yield FieldError(path, "no such revision")


def _policy(values, world, places):
    if "document" in values and "path" not in values:
        yield FieldError(("path",), "is a part of the external name in this dialect, so it cannot be dropped")


def _environment(values, world, places):
    resources = values.get("computeResources", {})
    if resources.get("type_") in ("EC2", "SPOT") and "instanceTypes" not in resources:
        yield FieldError(("computeResources", "instanceTypes"), "is left for Batch to require")
    strategy = value_at(values, ("computeResources", "allocationStrategy"))
    if "eksConfiguration" in values and strategy == "BEST_FIT":
        yield FieldError(
            ("computeResources", "allocationStrategy"), "is left for Batch to refuse with eksConfiguration"
        )
    if "updateToLatestImageVersion" in values and ("serviceRoleARN" in values or strategy in (None, "BEST_FIT")):
        yield FieldError(
            ("updateToLatestImageVersion",), "no update replaces instances: serviceRoleARN, allocationStrategy"
        )


def _queue(values, world, places):
    first, *others = values["computeEnvironmentOrder"]
    for index, other in enumerate(others, start=1):
        for name in ("order", "computeEnvironment"):
            if str(other[name]).rpartition("/")[2] == str(first[name]).rpartition("/")[2]:
                yield FieldError(("computeEnvironmentOrder", index, name), "is left for Batch to refuse as a duplicate")


def _configuration(values, world, places):
    for path, _ in places:
        if path[-1] in ("iops", "throughput") and not value_at(values, (*path[:-1], "volumeType")):
            yield FieldError(path, "the image's own type of volume takes none")


def _security_group(values, world, places):
    for path, _ in places:
        if path[-1] == "groupName" and len(path) > 1 and "vpcId" not in values:
            yield FieldError(("vpcId",), "the peers are not in the default VPC")


_RULES = {
    "ComputeEnvironment": _environment,
    "JobQueue": _queue,
    "LaunchConfiguration": _configuration,
    "SecurityGroup": _security_group,
    "Policy": _policy,
    "AutoscalingGroup": _group,
    "ContainerApp": _app,
    "Subnet": _ranges,
    "VPC": _ranges,
}


def world_faults(kind, values, world):
    places = ((path, value) for path, _, value in given(kind.parameters, values))
    return list(_RULES[kind.name](values, world, places)) if kind.name in _RULES else []

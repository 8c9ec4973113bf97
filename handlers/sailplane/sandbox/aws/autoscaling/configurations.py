"""Launch configurations, which never change."""

import base64
import time

from moto.ec2.exceptions import EC2ClientError

from sailplane.sandbox.aws.autoscaling import blueprints, sources
from sailplane.sandbox.aws.autoscaling.request import Request, check_choice, narrowed
from sailplane.sandbox.aws.autoscaling.state import Refusal, Region, moment
from sailplane.sandbox.call import Json

_DEFAULTS = {
    "BlockDeviceMappings": [],
    "ClassicLinkVPCSecurityGroups": [],
    "EbsOptimized": False,
    "InstanceMonitoring": {"Enabled": True},
    "KernelId": "",
    "KeyName": "",
    "RamdiskId": "",
    "SecurityGroups": [],
    "UserData": "",
}


def create_launch_configuration(request: Request) -> None:
    if not request.region.allows_configurations:
        raise Refusal(
            "The Launch Configuration creation operation is not available in your account. Use launch templates to "
            "create configuration templates for your Auto Scaling groups.",
            "UnsupportedOperation",
        )
    _create(request.region, request.params)


def derive(region: Region, name: str, instance_id: str) -> Json:
    """Makes the configuration for a group that is modelled on an instance, and returns that group's fields."""
    _create(region, {"LaunchConfigurationName": name, "InstanceId": instance_id})
    instance = blueprints.ec2_of(region).get_instance(instance_id)
    return {"LaunchConfigurationName": name, "VPCZoneIdentifier": instance.subnet_id or ""}


def describe_launch_configurations(request: Request) -> Json:
    names = request.at_most(50, "LaunchConfigurationNames")
    page, token = request.page(narrowed(request.region.configurations, names))
    return {"LaunchConfigurations": page, "NextToken": token}


def delete_launch_configuration(request: Request) -> None:
    region, name = request.region, request.params["LaunchConfigurationName"]
    if name not in region.configurations:
        raise Refusal(f"Launch configuration name not found - Launch configuration {name} not found")
    for group in region.groups.values():
        if group.settings.get("LaunchConfigurationName") == name:
            message = (
                f"Cannot delete launch configuration {name} because it is attached to AutoScalingGroup {group.name}"
            )
            raise Refusal(message, "ResourceInUse")
    del region.configurations[name]


def _create(region: Region, params: Json) -> None:
    name = params["LaunchConfigurationName"]
    if name in region.configurations:
        detail = f"A launch configuration already exists with the name {name}"
        raise Refusal(f"Launch Configuration by this name already exists - {detail}", "AlreadyExists")
    configuration = _DEFAULTS | _from_instance(region, params.get("InstanceId")) | params
    _check(region, configuration)
    arn = region.new_arn("launchConfiguration", name)
    region.configurations[name] = configuration | {"LaunchConfigurationARN": arn, "CreatedTime": moment(time.time())}


def _from_instance(region: Region, instance_id: str | None) -> Json:
    if instance_id is None:
        return {}
    try:
        instance = blueprints.ec2_of(region).get_instance(instance_id)
    except EC2ClientError as error:
        raise Refusal(f"Invalid instance id {instance_id} specified") from error
    return {
        "ImageId": instance.image_id,
        "InstanceType": instance.instance_type,
        "KeyName": instance.key_name or "",
        "SecurityGroups": [group.id for group in instance.security_groups],
    }


def _check(region: Region, configuration: Json) -> None:
    if not (configuration.get("ImageId") and configuration.get("InstanceType")):
        raise Refusal("Valid requests must contain either InstanceId or both ImageId and InstanceType.")
    if not blueprints.is_image_id(configuration["ImageId"]):
        raise Refusal(f"AMI {configuration['ImageId']} is invalid: it cannot be described.")
    if (profile := configuration.get("IamInstanceProfile")) and not blueprints.has_profile(region, profile):
        raise Refusal(f"Invalid IamInstanceProfile: {profile}")
    blueprints.check_security_groups(region, tuple(configuration["SecurityGroups"]))
    check_choice("PlacementTenancy", configuration.get("PlacementTenancy", "default"), ("default", "dedicated"))
    if "SpotPrice" in configuration:
        sources.check_price("SpotPrice", configuration["SpotPrice"])
    try:
        base64.b64decode(configuration["UserData"], validate=True)
    except ValueError as error:
        raise Refusal("Invalid BASE64 encoding of user data.") from error
    devices = configuration["BlockDeviceMappings"]
    if len({device["DeviceName"] for device in devices}) < len(devices):
        raise Refusal("A device name can be used in only one block device mapping.")
    for device in devices:
        _check_volume(device.get("Ebs", {}))


def _check_volume(volume: Json) -> None:
    type_ = volume.get("VolumeType", "standard")
    check_choice("VolumeType", type_, ("standard", "io1", "gp2", "st1", "sc1", "gp3"))
    if type_ == "io1" and "Iops" not in volume:
        raise Refusal("Iops is required for io1 volumes.")
    for name, types in (("Iops", ("io1", "gp3")), ("Throughput", ("gp3",))):
        if name in volume and type_ not in types:
            raise Refusal(f"The parameter {name} is not supported for {type_} volumes.")

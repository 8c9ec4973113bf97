"""A LaunchTemplate's `forProvider` and `atProvider`."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.aws.ec2 import _template_parts as parts
from sailplane.kinds.aws.ec2._instance_requirements import InstanceRequirements
from sailplane.kinds.aws.ec2._template_parts import QuotedFlag, Text
from sailplane.kinds.aws.regions import InRegion
from sailplane.kinds.aws.tags import AllTags, ListedTagMap
from sailplane.kinds.aws.user_data import EncodedUserData
from sailplane.kinds.fields import Flag
from sailplane.manifests.blocks import Block, FieldError, WholeBlock
from sailplane.manifests.markers import Cloud, Excludes, Immutable, Refers, Unordered
from sailplane.manifests.values import Values

PINNED = "PinnedVersion"
"""The default version, while the manifest declares one. A template always has one, so there is nothing to reset."""

_GROUP = "SecurityGroup.ec2"


class TemplateParameters(InRegion, WholeBlock):
    """Any change but to the tags or the default version adds a version, based on the latest one."""

    name: Annotated[
        str | None,
        Field(pattern=r"^[a-zA-Z0-9()./_-]{3,128}$", examples=["web"]),
        Cloud("LaunchTemplateName"),
        Immutable(),
    ] = None
    """An existing template of this name is adopted on approval. Default: `metadata.name` and a random suffix."""
    description: Annotated[Text, Field(max_length=255), Cloud("VersionDescription")] = None
    tags: ListedTagMap | None = None
    """The template's own. Those of its instances go into `tagSpecifications`."""
    default_version: Annotated[int | None, Field(ge=1), Cloud(PINNED), Excludes("updateDefaultVersion")] = None
    """Dropping it keeps the default version as it is."""
    update_default_version: Flag = None
    """Keeps the latest version the default one."""

    image_id: Text = None
    """An image's id, or `resolve:ssm:` and the name of a parameter that holds one."""
    instance_type: Text = None
    instance_requirements: Annotated[InstanceRequirements | None, Excludes("instanceType")] = None
    kernel_id: Text = None
    ram_disk_id: Text = None
    key_name: Text = None
    user_data: Annotated[EncodedUserData | None, parts.EMPTY_IS_UNSET] = None
    """In base64."""
    iam_instance_profile: parts.Profile | None = None
    metadata_options: parts.MetadataOptions | None = None
    tag_specifications: Annotated[list[parts.LaunchTags] | None, Unordered("resourceType")] = None

    vpc_security_group_ids: Annotated[
        list[str] | None, Cloud("SecurityGroupIds"), Unordered(), Refers(_GROUP, stem="vpc_security_group_id")
    ] = None
    security_group_names: Annotated[
        list[str] | None,
        Cloud("SecurityGroups"),
        Unordered(),
        Refers(_GROUP, export="groupName", stem="security_group_name"),
        Excludes("vpcSecurityGroupIds"),
    ] = None
    """Groups of the default VPC."""
    network_interfaces: list[parts.Interface] | None = None
    secondary_interfaces: list[parts.SecondaryInterface] | None = None
    network_performance_options: parts.NetworkPerformance | None = None
    private_dns_name_options: parts.PrivateDnsNames | None = None

    block_device_mappings: Annotated[list[parts.BlockDevice] | None, Unordered("deviceName")] = None
    ebs_optimized: QuotedFlag = None

    placement: parts.Placement | None = None
    capacity_reservation_specification: parts.Reservation | None = None
    instance_market_options: parts.Market | None = None
    cpu_options: parts.CpuOptions | None = None
    credit_specification: parts.Credits | None = None
    enclave_options: parts.Toggle | None = None
    hibernation_options: parts.Hibernation | None = None
    monitoring: parts.Toggle | None = None
    """Metrics every minute, instead of every five."""
    maintenance_options: parts.Maintenance | None = None
    license_specification: Annotated[list[parts.License] | None, Cloud("LicenseSpecifications"), Unordered()] = None
    disable_api_stop: Flag = None
    disable_api_termination: Flag = None
    instance_initiated_shutdown_behavior: Annotated[Literal["stop", "terminate", ""] | None, parts.EMPTY_IS_UNSET] = (
        None
    )

    def field_errors(self) -> Iterator[FieldError]:
        yield from _repeats("blockDeviceMappings", "deviceName", self.block_device_mappings or ())
        yield from _repeats("tagSpecifications", "resourceType", self.tag_specifications or ())


class TemplateStatus(TemplateParameters):
    id: Annotated[str | None, Cloud("LaunchTemplateId")] = None
    arn: str | None = None
    default_version: Annotated[int | None, Cloud("DefaultVersionNumber")] = None
    latest_version: Annotated[int | None, Cloud("LatestVersionNumber")] = None
    tags_all: AllTags = None


def _repeats(field: str, key: str, entries: Sequence[Block]) -> Iterator[FieldError]:
    first: dict[str, Values] = {}
    for values in (entry.values() for entry in entries):
        if first.setdefault(values[key], values) != values:
            yield FieldError((field,), f"{values[key]} appears twice, with different values")

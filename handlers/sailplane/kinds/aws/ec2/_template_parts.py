"""The blocks inside a launch template. Terraform's habits show: an empty text or a zero count often means unset."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from sailplane.engine.api.times import timestamp
from sailplane.kinds.aws.tags import ListedTagMap
from sailplane.kinds.fields import Flag, listed_as
from sailplane.manifests.blocks import FieldError, WholeBlock
from sailplane.manifests.markers import Cloud, Coded, Excludes, KeepsEmpty, Normalise, Refers, Reset, Unordered


def _if_set(value: Any) -> Any:
    return value or None


def _same(value: Any) -> Any:
    return value


def _in_utc(text: str) -> str:
    return text and timestamp(datetime.fromisoformat(text).timestamp())


def _zoned(text: str) -> str:
    try:
        if not text or datetime.fromisoformat(text).tzinfo:
            return text
    except ValueError:
        pass
    raise ValueError("must be an RFC 3339 time with a zone, such as 2030-01-31T09:30:00Z")


EMPTY_IS_UNSET = Coded(_if_set, _same)

Text = Annotated[str | None, EMPTY_IS_UNSET]
Count = Annotated[int | None, Field(ge=0), EMPTY_IS_UNSET, Normalise(_if_set)]
QuotedFlag = Annotated[
    Literal["true", "false", ""] | None, Coded(lambda text: text == "true" if text else None, lambda v: str(v).lower())
]
Switch = Annotated[Literal["enabled", "disabled", ""] | None, EMPTY_IS_UNSET]
Addresses = Annotated[list[str] | None, Unordered()]


class Ebs(WholeBlock):
    volume_size: Count = None
    """In GiB."""
    volume_type: Text = None
    iops: Count = None
    throughput: Count = None
    """In MiB/s, for gp3."""
    snapshot_id: Text = None
    volume_initialization_rate: Count = None
    """How fast the snapshot is copied in, in MiB/s."""
    encrypted: QuotedFlag = None
    kms_key_id: Annotated[Text, Refers("Key.kms", export="arn")] = None
    delete_on_termination: QuotedFlag = None


class BlockDevice(WholeBlock):
    device_name: str
    ebs: Ebs | None = None
    virtual_name: Annotated[Text, Excludes("ebs", refused=False)] = None
    """An instance store volume, such as ephemeral0."""
    no_device: Annotated[
        str | None, KeepsEmpty(), Normalise(lambda any_value: ""), Excludes("ebs", "virtualName", refused=False)
    ] = None
    """Any value leaves out the image's device of this name. So does an empty one, without `ebs` or `virtualName`."""


class ReservationTarget(WholeBlock):
    capacity_reservation_id: Text = None
    capacity_reservation_resource_group_arn: Annotated[Text, Excludes("capacityReservationId")] = None


class Reservation(WholeBlock):
    capacity_reservation_preference: Literal["capacity-reservations-only", "open", "none"] | None = None
    capacity_reservation_target: ReservationTarget | None = None


class CpuOptions(WholeBlock):
    core_count: Count = None
    threads_per_core: Count = None
    amd_sev_snp: Switch = None
    nested_virtualization: Switch = None


class Credits(WholeBlock):
    cpu_credits: Literal["standard", "unlimited"]


class Toggle(WholeBlock):
    enabled: Flag = None


class Hibernation(WholeBlock):
    configured: Flag = None


class Profile(WholeBlock):
    arn: Annotated[Text, Refers("InstanceProfile.iam", export="arn")] = None
    name: Annotated[Text, Refers("InstanceProfile.iam"), Excludes("arn")] = None


class SpotOptions(WholeBlock):
    max_price: Annotated[Text, Field(pattern=r"^([0-9]*\.)?[0-9]*$", examples=["0.05"])] = None
    """In dollars an hour. Default: the On-Demand price."""
    spot_instance_type: Literal["one-time", "persistent"] | None = None
    instance_interruption_behavior: Literal["hibernate", "stop", "terminate"] | None = None
    block_duration_minutes: Annotated[Count, Field(multiple_of=60)] = None
    valid_until: Annotated[Text, AfterValidator(_zoned), Normalise(_in_utc)] = None


class Market(WholeBlock):
    market_type: Text = None
    """Such as spot or capacity-block."""
    spot_options: SpotOptions | None = None


class License(WholeBlock):
    license_configuration_arn: str


class Maintenance(WholeBlock):
    auto_recovery: Literal["default", "disabled"] | None = None


class MetadataOptions(WholeBlock):
    http_endpoint: Switch = None
    http_tokens: Annotated[Literal["optional", "required", ""] | None, EMPTY_IS_UNSET] = None
    http_put_response_hop_limit: Annotated[Count, Field(le=64)] = None
    http_protocol_ipv6: Switch = None
    instance_metadata_tags: Switch = None


class ConnectionTracking(WholeBlock):
    """Idle timeouts, in seconds."""

    tcp_established_timeout: Annotated[int | None, Field(ge=60, le=432000)] = None
    udp_stream_timeout: Annotated[int | None, Field(ge=60, le=180)] = None
    udp_timeout: Annotated[int | None, Field(ge=30, le=60)] = None


class EnaExpressUdp(WholeBlock):
    ena_srd_udp_enabled: Flag = None


class EnaExpress(WholeBlock):
    ena_srd_enabled: Flag = None
    ena_srd_udp_specification: EnaExpressUdp | None = None


class Interface(WholeBlock):
    device_index: Annotated[int, Field(ge=0), Reset(0)] = 0
    network_card_index: Count = None
    description: Text = None
    interface_type: Text = None
    """Such as interface or efa."""
    delete_on_termination: QuotedFlag = None
    network_interface_id: Annotated[Text, Refers("NetworkInterface.ec2")] = None
    subnet_id: Annotated[Text, Refers("Subnet.ec2")] = None
    security_groups: Annotated[Addresses, Cloud("Groups"), Refers("SecurityGroup.ec2", stem="security_group")] = None

    associate_public_ip_address: QuotedFlag = None
    associate_carrier_ip_address: QuotedFlag = None
    private_ip_address: Text = None
    ipv4_addresses: Annotated[Addresses, Cloud("PrivateIpAddresses"), listed_as("PrivateIpAddress")] = None
    ipv4_address_count: Annotated[Count, Cloud("SecondaryPrivateIpAddressCount"), Excludes("ipv4Addresses")] = None
    """How many addresses it gets besides its primary one."""
    ipv4_prefixes: Annotated[Addresses, listed_as("Ipv4Prefix")] = None
    ipv4_prefix_count: Annotated[Count, Excludes("ipv4Prefixes")] = None
    ipv6_addresses: Annotated[Addresses, listed_as("Ipv6Address")] = None
    ipv6_address_count: Annotated[Count, Excludes("ipv6Addresses")] = None
    ipv6_prefixes: Annotated[Addresses, listed_as("Ipv6Prefix")] = None
    ipv6_prefix_count: Annotated[Count, Excludes("ipv6Prefixes")] = None
    primary_ipv6: QuotedFlag = None

    connection_tracking_specification: ConnectionTracking | None = None
    ena_srd_specification: EnaExpress | None = None


class SecondaryInterface(WholeBlock):
    device_index: Annotated[int | None, Field(ge=0)] = None
    network_card_index: Count = None
    interface_type: Text = None
    secondary_subnet_id: Text = None
    private_ip_addresses: Annotated[Addresses, listed_as("PrivateIpAddress")] = None
    private_ip_address_count: Count = None
    delete_on_termination: bool | None = None

    def field_errors(self) -> Iterator[FieldError]:
        # Only these two count when they are zero or false, and a request cannot hold an empty entry.
        if self.device_index is None and self.delete_on_termination is None and not any(self.values().values()):
            yield FieldError((), "cannot be empty")


class NetworkPerformance(WholeBlock):
    bandwidth_weighting: Literal["default", "vpc-1", "ebs-1"] | None = None


class Placement(WholeBlock):
    availability_zone: Text = None
    group_name: Annotated[Text, Refers("PlacementGroup.ec2", linked=False)] = None
    group_id: Annotated[Text, Excludes("groupName")] = None
    partition_number: Count = None
    spread_domain: Text = None
    tenancy: Annotated[Literal["default", "dedicated", "host", ""] | None, EMPTY_IS_UNSET] = None
    host_id: Text = None
    host_resource_group_arn: Annotated[Text, Excludes("hostId")] = None
    affinity: Text = None


class PrivateDnsNames(WholeBlock):
    """What is left out comes from the subnet, so false differs from unset."""

    hostname_type: Literal["ip-name", "resource-name"] | None = None
    enable_resource_name_dns_a_record: bool | None = None
    enable_resource_name_dns_aaaa_record: Annotated[bool | None, Cloud("EnableResourceNameDnsAAAARecord")] = None


class LaunchTags(WholeBlock):
    resource_type: str
    """Such as instance, volume or network-interface."""
    tags: Annotated[ListedTagMap, Field(min_length=1)]

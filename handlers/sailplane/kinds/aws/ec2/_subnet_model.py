"""A Subnet's `forProvider` and `atProvider`, in both dialects."""

import json
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.aws.classic import RegionalParameters
from sailplane.kinds.aws.ec2._cidrs import IPV4_SIZES, canonical_cidr, ipv4_block_errors, ipv6_block_errors, ipv6_sizes
from sailplane.kinds.aws.ec2._ipam import IPV4, IPV6, PoolId
from sailplane.kinds.aws.ec2._shared import VPC, Size, given
from sailplane.kinds.aws.regions import InRegion
from sailplane.kinds.aws.tags import AllTags, ListedTagMap, TagList
from sailplane.kinds.fields import Flag, Text
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.markers import Cloud, Immutable, Implied, Normalise, Refers, Reset
from sailplane.manifests.references import Reference, Selector, reference_sites
from sailplane.manifests.values import Values

AAAA_RECORD = "EnableResourceNameDnsAAAARecordOnLaunch"

_NEEDING_IPV6 = ("assignIpv6AddressOnCreation", "enableDns64", "enableResourceNameDnsAaaaRecordOnLaunch", "ipv6Native")
_NEEDING_OUTPOST = ("mapCustomerOwnedIpOnLaunch", "enableLniAtDeviceIndex")
_NEEDING_IPV4 = (
    "cidrBlock",
    "ipv4IpamPoolId",
    "mapPublicIpOnLaunch",
    "mapCustomerOwnedIpOnLaunch",
    "enableResourceNameDnsARecordOnLaunch",
)
_WITHOUT_IPV4 = {"assignIpv6AddressOnCreation": True, "privateDnsHostnameTypeOnLaunch": "resource-name"}


def _ipv6_refusal(observed: Values, desired: Values) -> str | None:
    # By its association, as the driver hides the range itself once that field is dropped.
    if observed.get("Ipv6CidrBlockAssociationId") and given(desired, IPV6.block, IPV6.pool):
        return "the subnet already has an IPv6 range; drop the field to release that one first"
    return None


def _zone_errors(region: str | None, zone: str | None) -> Iterator[FieldError]:
    if region and zone and not zone.startswith(region):
        yield FieldError(("availabilityZone",), f"is not a zone of {region}")


class SubnetParameters(RegionalParameters):
    vpc_id: Annotated[str | None, Refers(VPC), Immutable()] = None
    """Required."""
    vpc_id_ref: Reference | None = None
    vpc_id_selector: Selector | None = None

    cidr_block: Annotated[str, Normalise(canonical_cidr), Immutable()]
    """An IPv4 range inside the VPC's, /16 to /28."""
    ipv6_cidr_block: Annotated[
        str | None, Field(alias="ipv6CIDRBlock"), Normalise(canonical_cidr), Reset(""), Immutable(_ipv6_refusal)
    ] = None
    """An IPv6 range inside the VPC's."""
    availability_zone: Annotated[Text, Immutable()] = None
    """Such as us-east-1a. Default: AWS chooses."""
    availability_zone_id: Annotated[Text, Immutable(), Implied(by="availabilityZone")] = None
    """Such as use1-az1, which means the same zone in every account."""
    map_public_ip_on_launch: Annotated[bool | None, Field(alias="mapPublicIPOnLaunch"), Reset(False)] = None
    """Gives new instances a public IPv4 address."""
    assign_ipv6_address_on_creation: Annotated[bool | None, Reset(False)] = None
    """Gives new network interfaces an IPv6 address."""
    tags: TagList | None = None

    def field_errors(self) -> Iterator[FieldError]:
        if not any(reference_sites(self)):
            yield FieldError(("vpcId",), "is required: give a value, a Ref or a Selector")
        yield from ipv4_block_errors("cidrBlock", self.cidr_block)
        if self.ipv6_cidr_block:
            yield from ipv6_block_errors("ipv6CIDRBlock", self.ipv6_cidr_block, longest_prefix=64)
        elif self.assign_ipv6_address_on_creation:
            yield FieldError(("assignIpv6AddressOnCreation",), "needs ipv6CIDRBlock")
        yield from _zone_errors(self.region, self.availability_zone)


class SubnetStatus(Block):
    subnet_id: str | None = None
    subnet_state: Annotated[str | None, Cloud("State")] = None
    default_for_az: bool | None = None
    available_ip_address_count: int | None = None


class UpboundSubnetParameters(InRegion):
    vpc_id: Annotated[str, Refers("VPC.ec2"), Immutable()]
    cidr_block: Annotated[Text, Normalise(canonical_cidr), Immutable()] = None
    """An IPv4 range inside the VPC's, /16 to /28. Required, unless `ipv4IpamPoolId` or `ipv6Native` is set."""
    ipv4_ipam_pool_id: Annotated[PoolId, Refers("VPCIpamPool.ec2"), Immutable()] = None
    """Takes the IPv4 range from this IPAM pool."""
    ipv4_netmask_length: Annotated[Size, Immutable()] = None
    """The size of that range, 16 to 28. Default: the pool's."""
    ipv6_cidr_block: Annotated[Text, Normalise(canonical_cidr), Reset(""), Immutable(_ipv6_refusal)] = None
    """An IPv6 range inside the VPC's. It is released once neither this field nor `ipv6IpamPoolId` is left."""
    ipv6_ipam_pool_id: Annotated[PoolId, Reset(""), Immutable(_ipv6_refusal)] = None
    """Takes an IPv6 range from this IPAM pool."""
    ipv6_netmask_length: Annotated[Size, Immutable(_ipv6_refusal)] = None
    """The size of that range, 44 to 64 in steps of 4. Default: the pool's."""
    ipv6_native: Annotated[bool | None, Immutable()] = None
    """The subnet has IPv6 addresses only."""
    availability_zone: Annotated[Text, Immutable()] = None
    """Such as us-east-1a. Default: AWS chooses."""
    availability_zone_id: Annotated[Text, Immutable(), Implied(by="availabilityZone")] = None
    """Such as use1-az1, which means the same zone in every account."""
    outpost_arn: Annotated[Text, Immutable()] = None
    """Puts the subnet on this Outpost, whose zone must be given too."""
    map_public_ip_on_launch: Flag = None
    """Gives new instances a public IPv4 address."""
    assign_ipv6_address_on_creation: Flag = None
    """Gives new network interfaces an IPv6 address."""
    enable_dns64: Flag = None
    """Amazon's resolver makes up IPv6 addresses for names that have only IPv4 ones."""
    private_dns_hostname_type_on_launch: Annotated[Literal["ip-name", "resource-name"] | None, Reset("ip-name")] = None
    """Whether a new instance's host name is made from its IPv4 address or from its id."""
    enable_resource_name_dns_a_record_on_launch: Flag = None
    """A host name that is made from an id resolves to the IPv4 address."""
    enable_resource_name_dns_aaaa_record_on_launch: Annotated[Flag, Cloud(AAAA_RECORD)] = None
    """A host name that is made from an id resolves to the IPv6 address."""
    map_customer_owned_ip_on_launch: Flag = None
    """On an Outpost: gives new network interfaces an address from `customerOwnedIpv4Pool`."""
    customer_owned_ipv4_pool: Text = None
    enable_lni_at_device_index: Annotated[int | None, Field(ge=0), Reset(0)] = None
    """On an Outpost: the interfaces at this position join the local network. 0 turns that off."""
    tags: ListedTagMap | None = None

    def field_errors(self) -> Iterator[FieldError]:
        values = self.values()
        yield from self._ipv4_errors(values)
        yield from IPV6.field_errors(values, ipv6_sizes(64))
        if self.ipv6_cidr_block:
            yield from ipv6_block_errors("ipv6CidrBlock", self.ipv6_cidr_block, longest_prefix=64)
        elif not self.ipv6_ipam_pool_id:
            for name in given(values, *_NEEDING_IPV6):
                yield FieldError((name,), "needs ipv6CidrBlock or ipv6IpamPoolId")
        yield from _zone_errors(self.region, self.availability_zone)
        yield from self._outpost_errors(values)

    def _ipv4_errors(self, values: Values) -> Iterator[FieldError]:
        yield from IPV4.field_errors(values, IPV4_SIZES)
        if self.ipv6_native:
            yield from (FieldError((name,), "cannot go with ipv6Native") for name in given(values, *_NEEDING_IPV4))
            for name, value in _WITHOUT_IPV4.items():
                if values.get(name, value) != value:
                    yield FieldError((name,), f"must be {json.dumps(value)} with ipv6Native")
        elif self.cidr_block:
            yield from ipv4_block_errors("cidrBlock", self.cidr_block)
        elif not self.gives("ipv4_ipam_pool_id"):
            yield FieldError(("cidrBlock",), "is required, unless ipv4IpamPoolId or ipv6Native is set")

    def _outpost_errors(self, values: Values) -> Iterator[FieldError]:
        if not self.outpost_arn:
            yield from (FieldError((name,), "needs outpostArn") for name in given(values, *_NEEDING_OUTPOST))
        elif not (self.availability_zone or self.availability_zone_id):
            yield FieldError(("availabilityZone",), "is required with outpostArn")
        if self.map_customer_owned_ip_on_launch and not self.customer_owned_ipv4_pool:
            yield FieldError(("customerOwnedIpv4Pool",), "is required with mapCustomerOwnedIpOnLaunch")
        if self.customer_owned_ipv4_pool and not self.map_customer_owned_ip_on_launch:
            yield FieldError(("customerOwnedIpv4Pool",), "needs mapCustomerOwnedIpOnLaunch")


class UpboundSubnetStatus(UpboundSubnetParameters):
    id: Annotated[str | None, Cloud("SubnetId")] = None
    arn: str | None = None
    owner_id: str | None = None
    ipv6_cidr_block_association_id: str | None = None
    tags_all: AllTags = None

"""A VPC's `forProvider` and `atProvider`, in both dialects."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.aws.classic import RegionalParameters
from sailplane.kinds.aws.ec2._cidrs import IPV4_SIZES, canonical_cidr, ipv4_block_errors, ipv6_block_errors, ipv6_sizes
from sailplane.kinds.aws.ec2._ipam import IPV4, IPV6, PoolId
from sailplane.kinds.aws.ec2._shared import Size
from sailplane.kinds.aws.regions import InRegion
from sailplane.kinds.aws.tags import AllTags, ListedTagMap, TagList
from sailplane.kinds.fields import Text
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.markers import Cloud, Immutable, Implied, Normalise, Refers, Reset
from sailplane.manifests.values import Values

AMAZON_POOL = "Amazon"
AMAZON_RANGE = "AmazonProvidedIpv6CidrBlock"
BORDER_GROUP = "Ipv6CidrBlockNetworkBorderGroup"


def _tenancy_refusal(observed: Values, desired: Values) -> str | None:
    return "only a new VPC can be made dedicated" if desired.get("InstanceTenancy") == "dedicated" else None


def _pool_refusal(observed: Values, desired: Values) -> str | None:
    if observed.get("Ipv6Pool") and desired.get("Ipv6Pool"):
        return "the VPC already has a range from a pool; drop ipv6Pool to release that one first"
    return None


def _ipam_refusal(observed: Values, desired: Values) -> str | None:
    if observed.get(IPV6.pool) and desired.get(IPV6.pool):
        return "the VPC already has a range from IPAM; drop the IPv6 fields to release that one first"
    return None


def _border_refusal(observed: Values, desired: Values) -> str | None:
    return "the VPC already has an IPv6 range; release that one first" if observed.get(BORDER_GROUP) else None


# Neither has a reset: dedicated tenancy and a range of Amazon's cannot be had again once they are given up.
Tenancy = Annotated[Literal["default", "dedicated"] | None, Implied(value="default"), Immutable(_tenancy_refusal)]
AmazonRange = Annotated[bool | None, Cloud(AMAZON_RANGE), Implied(value=False)]


class VpcParameters(RegionalParameters):
    cidr_block: Annotated[str, Normalise(canonical_cidr), Immutable()]
    """The primary IPv4 range, /16 to /28."""
    amazon_provided_ipv6_cidr_block: AmazonRange = None
    """Adds an IPv6 range of Amazon's. Only false releases it, and it cannot be had again."""
    ipv6_pool: Annotated[str | None, Reset(""), Immutable(_pool_refusal)] = None
    """Adds an IPv6 range from this pool of your own addresses."""
    ipv6_cidr_block: Annotated[Text, Normalise(canonical_cidr), Immutable(_pool_refusal)] = None
    """Which range to take from `ipv6Pool`. Default: AWS chooses."""
    enable_dns_support: Annotated[bool | None, Reset(True)] = None
    """Whether Amazon's resolver answers inside the VPC. Default: true."""
    enable_dns_hostnames: Annotated[bool | None, Field(alias="enableDnsHostNames"), Reset(False)] = None
    """Whether instances get public DNS names. Default: false."""
    enable_network_address_usage_metrics: Annotated[bool | None, Reset(False)] = None
    instance_tenancy: Tenancy = None
    """It can go from dedicated to default, and never back."""
    tags: TagList | None = None

    def field_errors(self) -> Iterator[FieldError]:
        yield from ipv4_block_errors("cidrBlock", self.cidr_block)
        if self.ipv6_cidr_block:
            yield from ipv6_block_errors("ipv6CidrBlock", self.ipv6_cidr_block, longest_prefix=60)
            if not self.ipv6_pool:
                yield FieldError(("ipv6Pool",), "is required with ipv6CidrBlock")
        if self.ipv6_pool == AMAZON_POOL:
            yield FieldError(("ipv6Pool",), "must be a pool of your own; for Amazon's, set amazonProvidedIpv6CidrBlock")
        if self.enable_dns_hostnames and self.enable_dns_support is False:
            yield FieldError(("enableDnsHostNames",), "needs enableDnsSupport")


class RangeState(Block):
    state: str | None = None
    status_message: str | None = None


class Ipv4Association(Block):
    association_id: str | None = None
    cidr_block: str | None = None
    cidr_block_state: RangeState | None = None


class Ipv6Association(Block):
    association_id: str | None = None
    ipv6_cidr_block: str | None = None
    ipv6_cidr_block_state: RangeState | None = None
    ipv6_pool: str | None = None
    network_border_group: str | None = None


class VpcStatus(Block):
    vpc_id: str | None = None
    vpc_state: Annotated[str | None, Cloud("State")] = None
    owner_id: str | None = None
    is_default: bool | None = None
    dhcp_options_id: str | None = None
    cidr_block_association_set: list[Ipv4Association] | None = None
    ipv6_cidr_block_association_set: list[Ipv6Association] | None = None


class UpboundVpcParameters(InRegion):
    cidr_block: Annotated[Text, Normalise(canonical_cidr), Immutable()] = None
    """The primary IPv4 range, /16 to /28. Required, unless `ipv4IpamPoolId` supplies it."""
    ipv4_ipam_pool_id: Annotated[PoolId, Refers("VPCIpamPool.ec2"), Immutable()] = None
    """Takes the primary range from this IPAM pool."""
    ipv4_netmask_length: Annotated[Size, Immutable()] = None
    """The size of that range, 16 to 28. Default: the pool's."""
    assign_generated_ipv6_cidr_block: AmazonRange = None
    """Adds an IPv6 range of Amazon's. Only false releases it, and it cannot be had again."""
    ipv6_cidr_block_network_border_group: Annotated[Text, Immutable(_border_refusal)] = None
    """Where Amazon's range is advertised from, such as a Local Zone's group. Default: the region."""
    ipv6_ipam_pool_id: Annotated[PoolId, Reset(""), Immutable(_ipam_refusal)] = None
    """Adds an IPv6 range from this IPAM pool. Dropping the field releases the range."""
    ipv6_cidr_block: Annotated[Text, Normalise(canonical_cidr), Immutable(_ipam_refusal)] = None
    """Which range to take from that pool."""
    ipv6_netmask_length: Annotated[Size, Immutable(_ipam_refusal)] = None
    """The size of that range, 44 to 60 in steps of 4. Default: the pool's."""
    enable_dns_support: Annotated[bool | None, Reset(True)] = None
    """Whether Amazon's resolver answers inside the VPC. Default: true."""
    enable_dns_hostnames: Annotated[bool | None, Reset(False)] = None
    """Whether instances get public DNS names. Default: false."""
    enable_network_address_usage_metrics: Annotated[bool | None, Reset(False)] = None
    instance_tenancy: Tenancy = None
    """It can go from dedicated to default, and never back."""
    tags: ListedTagMap | None = None

    def field_errors(self) -> Iterator[FieldError]:
        if self.cidr_block:
            yield from ipv4_block_errors("cidrBlock", self.cidr_block)
        elif not self.gives("ipv4_ipam_pool_id"):
            yield FieldError(("cidrBlock",), "is required, unless ipv4IpamPoolId is set")
        yield from IPV4.field_errors(self.values(), IPV4_SIZES)
        yield from self._ipv6_errors()
        if self.enable_dns_hostnames and self.enable_dns_support is False:
            yield FieldError(("enableDnsHostnames",), "needs enableDnsSupport")

    def _ipv6_errors(self) -> Iterator[FieldError]:
        yield from IPV6.field_errors(self.values(), ipv6_sizes(60))
        if self.ipv6_cidr_block:
            yield from ipv6_block_errors("ipv6CidrBlock", self.ipv6_cidr_block, longest_prefix=60)
            if not self.ipv6_ipam_pool_id:
                yield FieldError(("ipv6CidrBlock",), "needs ipv6IpamPoolId")
        # Not an `Excludes`, which would release Amazon's range to make room for the pool's.
        if self.assign_generated_ipv6_cidr_block and self.ipv6_ipam_pool_id:
            yield FieldError(("ipv6IpamPoolId",), "cannot go with assignGeneratedIpv6CidrBlock")
        path, border_group = ("ipv6CidrBlockNetworkBorderGroup",), self.ipv6_cidr_block_network_border_group
        # An export also shows the border group of a range from IPAM.
        if border_group and not (self.ipv6_ipam_pool_id and border_group == self.region):
            if not self.assign_generated_ipv6_cidr_block:
                yield FieldError(path, "needs assignGeneratedIpv6CidrBlock")
            elif not f"{border_group}-".startswith(f"{self.region}-"):
                yield FieldError(path, f"is not a border group of {self.region}")


class UpboundVpcStatus(UpboundVpcParameters):
    id: Annotated[str | None, Cloud("VpcId")] = None
    arn: str | None = None
    owner_id: str | None = None
    dhcp_options_id: str | None = None
    default_network_acl_id: str | None = None
    default_security_group_id: str | None = None
    default_route_table_id: Annotated[str | None, Cloud("MainRouteTableId")] = None
    main_route_table_id: str | None = None
    ipv6_association_id: str | None = None
    tags_all: AllTags = None

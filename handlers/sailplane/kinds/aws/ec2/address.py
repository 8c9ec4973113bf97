"""Address: an Elastic IP address."""

from collections.abc import Iterator, Mapping, Sequence
from ipaddress import IPv4Address
from typing import Annotated, Literal

from pydantic import Field

from sailplane.engine.api.driver import Observation, Target
from sailplane.engine.api.errors import DeletionRefused, retrying, tolerating
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.classic import RegionalParameters, classic_kind
from sailplane.kinds.aws.ec2._shared import ADDRESSES, Ec2Driver, address_user, given
from sailplane.kinds.aws.tags import TagList
from sailplane.kinds.fields import BLANK_IS_UNSET, Text
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.markers import Immutable, Implied
from sailplane.manifests.values import Values

_SETTINGS = ("Address", "CustomerOwnedIpv4Pool", "Domain", "NetworkBorderGroup", "PublicIpv4Pool")
_IPS = ("PublicIp", "CarrierIp", "CustomerOwnedIp")


class AddressParameters(RegionalParameters):
    address: Annotated[Text, Immutable()] = None
    """An IPv4 address from a pool of your own, or one that you released and want back. Default: AWS picks one."""
    customer_owned_ipv4_pool: Annotated[Text, Field(alias="customerOwnedIPv4Pool"), Immutable()] = None
    """The id of an Outpost's pool."""
    domain: Annotated[Literal["vpc", "standard"] | None, BLANK_IS_UNSET, Immutable(), Implied(value="vpc")] = None
    """`standard` is refused, as AWS has retired EC2-Classic."""
    network_border_group: Annotated[Text, Immutable()] = None
    """The zones from which AWS advertises it. Default: the region's own."""
    public_ipv4_pool: Annotated[Text, Immutable(), Implied(value="amazon")] = None
    """The id of a pool that you brought to AWS. Default: `amazon`."""
    tags: TagList | None = None

    def field_errors(self) -> Iterator[FieldError]:
        if self.domain == "standard":
            yield FieldError(("domain",), "must be vpc: standard was for EC2-Classic, which AWS has retired")
        if self.address and not _is_ipv4(self.address):
            yield FieldError(("address",), "must be one IPv4 address, such as 203.0.113.7")


class AddressStatus(Block):
    allocation_id: str | None = None
    association_id: str | None = None
    customer_owned_ip: str | None = None
    customer_owned_ipv4_pool: str | None = None
    domain: str | None = None
    instance_id: str | None = None
    network_border_group: str | None = None
    network_interface_id: str | None = None
    network_interface_owner_id: str | None = None
    private_ip_address: str | None = None
    public_ip: str | None = None
    public_ipv4_pool: str | None = None


class AddressDriver(Ec2Driver):
    resource_type = "ec2:elastic-ip"
    listing = ADDRESSES
    id_prefix = "eipalloc"
    named_in_calls = ("{allocationId}",)

    def clash(self, one: Target, other: Target) -> str | None:
        ip = one.desired.get("Address")
        return f"{ip} can be allocated only once" if ip and ip == other.desired.get("Address") else None

    def suggest_names(self, api: AwsApi, target: Target) -> list[str]:
        if _is_ipv4(target.name):
            return ADDRESSES.ids(api, {"public-ip": target.name})
        return super().suggest_names(api, target)

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        by_id = {target.name: target for target in targets}
        return {
            address["AllocationId"]: self._observation(by_id[address["AllocationId"]], address)
            for address in ADDRESSES.among(api, "allocation-id", list(by_id))
        }

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        request = given(target.desired, *_SETTINGS)
        reply = api.call_once("ec2", "allocate_address", TagSpecifications=self.tag_specifications(target), **request)
        return str(reply["AllocationId"])

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        self.update_tags(api, target, observed, changed)

    def prepare_deletion(self, api: AwsApi, target: Target, observed: Observation) -> Values:
        # In a default VPC, EC2 would not refuse: it would take the address from whatever is using it.
        if user := address_user(api, observed.fields):
            raise DeletionRefused(f"still associated with {user}")
        return {}

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        place = given(observed.fields, "NetworkBorderGroup")
        # AuthFailure also means that a NAT gateway has yet to let go, or that the address is another account's by now.
        with tolerating("InvalidAllocationID.NotFound"), retrying("AuthFailure"):
            api.call("ec2", "release_address", AllocationId=target.name, **place)

    def _observation(self, target: Target, address: Values) -> Observation:
        ips, declared = list(given(address, *_IPS).values()), target.desired.get("Address")
        observation = self.observation(target, address | {"Address": declared if declared in ips else ips[0]})
        if service := address.get("ServiceManaged"):
            observation.owner = f"the AWS service {service}"
        return observation


def _is_ipv4(text: str) -> bool:
    try:
        IPv4Address(text)
    except ValueError:
        return False
    return True


KINDS = [classic_kind("ec2", "v1beta1", "Address", AddressParameters, AddressStatus, AddressDriver())]

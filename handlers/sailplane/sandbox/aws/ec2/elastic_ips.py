"""Elastic IP addresses. Any pool is taken to exist, and any address that the region does not hold to be free."""

from ipaddress import IPv4Address

from moto.ec2.models.elastic_ip_addresses import ElasticAddress
from moto.ec2.models.elastic_network_interfaces import NetworkInterface

from sailplane.sandbox.aws.ec2.listing import Listing
from sailplane.sandbox.aws.ec2.region import Region, missing
from sailplane.sandbox.aws.ec2.request import Request
from sailplane.sandbox.aws.ec2.tags import initial_tags, shown_tags
from sailplane.sandbox.call import AwsError, Json

NAT_INTERFACE = "nat_gateway"

_LISTING = Listing(
    "Addresses",
    "AllocationId",
    {
        "allocation-id": "AllocationId",
        "association-id": "AssociationId",
        "domain": "Domain",
        "instance-id": "InstanceId",
        "network-border-group": "NetworkBorderGroup",
        "network-interface-id": "NetworkInterfaceId",
        "network-interface-owner-id": "NetworkInterfaceOwnerId",
        "private-ip-address": "PrivateIpAddress",
        "public-ip": "PublicIp",
    },
)
_NOT_YOURS = "You do not have permission to access the specified resource."


def allocate_address(request: Request) -> Json:
    region, params = request.region, request.params
    border_group = params.get("NetworkBorderGroup", region.region_name)
    if not f"{border_group}-".startswith(f"{region.region_name}-"):
        raise AwsError("InvalidParameterValue", f"The network border group '{border_group}' is not in this region.")
    pool, customer_pool = params.get("PublicIpv4Pool", "amazon"), params.get("CustomerOwnedIpv4Pool")
    if pool != "amazon" and not pool.startswith("ipv4pool-ec2-"):
        raise AwsError("InvalidPublicIpv4PoolID.Malformed", f"The pool ID '{pool}' is malformed.")
    if customer_pool and not customer_pool.startswith("ipv4pool-coip-"):
        raise AwsError("InvalidCoipPoolId.Malformed", f"The pool ID '{customer_pool}' is malformed.")
    if wanted := params.get("Address"):
        _check_free(region, wanted)
    address = region.allocate_address("vpc", wanted, initial_tags(request, "elastic-ip"))
    region.address_attributes[str(address.id)] = {
        "NetworkBorderGroup": border_group,
        "PublicIpv4Pool": pool,
        "CustomerOwnedIpv4Pool": customer_pool,
        "CustomerOwnedIp": address.public_ip if customer_pool else None,
    }
    return _allocation(region, address)


def describe_addresses(request: Request) -> Json:
    region, ips = request.region, request.params.get("PublicIps")
    addresses = {str(a.id): a for a in region.address_by_ip(ips)} if ips else region.addresses_by_id
    return {"Addresses": _LISTING.page(request.params, addresses, lambda a: _description(region, a))["Addresses"]}


def disassociate_address(request: Request) -> Json:
    region = request.region
    [address] = region.address_by_association([request.required("AssociationId")])
    _refuse_if_nat_gateways(holder(region, address))
    region.disassociate_address(address.public_ip)
    return {}


def release_address(request: Request) -> Json:
    region, allocation_id = request.region, request.required("AllocationId")
    if (address := region.addresses_by_id.get(allocation_id)) is None:
        raise missing("AllocationId", allocation_id)
    if request.params.get("NetworkBorderGroup", region.region_name) != border_group_of(region, address):
        raise AwsError("InvalidAddress.NotFound", f"Address '{address.public_ip}' not found in this border group.")
    interface = holder(region, address)
    _refuse_if_nat_gateways(interface)
    if interface and not region.get_vpc(interface.vpc_id).is_default:
        raise AwsError("InvalidIPAddress.InUse", f"Address {address.public_ip} is in use.")
    region.release_address(allocation_id=allocation_id)
    region.forget(allocation_id)
    return {}


def holder(region: Region, address: ElasticAddress) -> NetworkInterface | None:
    """moto keeps an association after its interface or instance has gone."""
    interface = region.enis.get(address.network_interface_id)
    return None if interface and interface.instance and interface.instance.state == "terminated" else interface


def border_group_of(region: Region, address: ElasticAddress) -> str:
    return str(_allocation(region, address).get("NetworkBorderGroup", region.region_name))


def _refuse_if_nat_gateways(interface: NetworkInterface | None) -> None:
    if interface and interface.interface_type == NAT_INTERFACE:
        raise AwsError("AuthFailure", _NOT_YOURS)


def _check_free(region: Region, ip: str) -> None:
    try:
        IPv4Address(ip)
    except ValueError:
        raise AwsError("InvalidParameterValue", f"Invalid value '{ip}' for address.") from None
    if region.address_by_ip([ip], fail_if_not_found=False):
        raise AwsError("InvalidIPAddress.InUse", f"Address {ip} is in use.")


def _allocation(region: Region, address: ElasticAddress) -> Json:
    attributes = region.address_attributes.get(str(address.id), {})
    return {"AllocationId": address.id, "PublicIp": address.public_ip, "Domain": "vpc"} | attributes


def _description(region: Region, address: ElasticAddress) -> Json:
    description = _allocation(region, address) | {"Tags": shown_tags(region, str(address.id))}
    if interface := holder(region, address):
        description |= {
            "AssociationId": address.association_id,
            "InstanceId": interface.instance.id if interface.instance else None,
            "NetworkInterfaceId": interface.id,
            "NetworkInterfaceOwnerId": region.account_id,
            "PrivateIpAddress": interface.private_ip_address,
        }
    return description

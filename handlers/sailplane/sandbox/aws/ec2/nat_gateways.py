"""Zonal NAT gateways. Most faults do not refuse the call that creates one: the gateway turns `failed` later."""

import time
from datetime import UTC, datetime

from moto.ec2.models.subnets import Subnet

from sailplane.sandbox.aws.ec2.elastic_ips import NAT_INTERFACE, border_group_of, holder
from sailplane.sandbox.aws.ec2.gateways import is_attached
from sailplane.sandbox.aws.ec2.listing import Listing
from sailplane.sandbox.aws.ec2.region import Region, missing, new_id
from sailplane.sandbox.aws.ec2.request import Request, idempotent
from sailplane.sandbox.aws.ec2.tags import initial_tags, shown_tags
from sailplane.sandbox.call import AwsError, Json

LINGERING_SECONDS = 3600
"""How long a gateway stays `failed`, and how long it stays listed as `deleted`."""
MAX_TOKEN_LENGTH = 64

_LISTING = Listing(
    "NatGateways",
    "NatGatewayId",
    {"nat-gateway-id": "NatGatewayId", "state": "State", "subnet-id": "SubnetId", "vpc-id": "VpcId"},
)


@idempotent
def create_nat_gateway(request: Request) -> Json:
    region, params = request.region, request.params
    if len(params.get("ClientToken", "")) > MAX_TOKEN_LENGTH:
        raise AwsError("InvalidParameterValue", f"ClientToken has at most {MAX_TOKEN_LENGTH} ASCII characters.")
    subnet, connectivity = region.get_subnet(request.required("SubnetId")), params.get("ConnectivityType", "public")
    if connectivity == "public":
        request.required("AllocationId")
    elif connectivity != "private":
        raise AwsError("InvalidParameterValue", f"Invalid value '{connectivity}' for ConnectivityType.")
    elif "AllocationId" in params:
        raise AwsError("InvalidParameterCombination", "A private NAT gateway cannot have an AllocationId.")
    tags, gateway_id = initial_tags(request, "natgateway"), new_id("nat")

    address = {"AllocationId": params.get("AllocationId"), "IsPrimary": True, "Status": "associating"}
    gateway = region.nats[gateway_id] = {
        "NatGatewayId": gateway_id,
        "SubnetId": subnet.id,
        "VpcId": subnet.vpc_id,
        "ConnectivityType": connectivity,
        "State": "pending",
        "CreateTime": _now(),
        "NatGatewayAddresses": [address | _new_interface(region, subnet, gateway_id)],
    }
    region.create_tags([gateway_id], tags)
    request.timeline.after_transition(lambda: _finish_creating(request, gateway))
    return {"NatGateway": _description(region, gateway), "ClientToken": params.get("ClientToken")}


def describe_nat_gateways(request: Request) -> Json:
    region, params = request.region, request.params | {"Filters": request.params.get("Filter", [])}
    return _LISTING.page(params, region.nats, lambda gateway: _description(region, gateway))


def delete_nat_gateway(request: Request) -> Json:
    gateway_id = request.required("NatGatewayId")
    if gateway_id not in request.region.nats:
        raise missing("NatGatewayId", gateway_id)
    _start_deleting(request, request.region.nats[gateway_id])
    return {"NatGatewayId": gateway_id}


def delete_network_interface(request: Request) -> Json:
    interface = request.region.get_network_interface(request.required("NetworkInterfaceId"))
    if interface.interface_type == NAT_INTERFACE:
        raise AwsError("InvalidParameterValue", f"Network interface '{interface.id}' is currently in use.")
    request.region.delete_network_interface(interface.id)
    return {}


def takes_routes(region: Region, gateway_id: str) -> bool:
    return region.nats.get(gateway_id, {}).get("State") in ("pending", "available")


def _new_interface(region: Region, subnet: Subnet, gateway_id: str) -> Json:
    """Empty if the subnet has no address left."""
    if subnet.ipv6_native or subnet.available_ip_address_count < 1:
        return {}
    interface = region.create_network_interface(subnet, [], description=f"Interface for NAT Gateway {gateway_id}")
    interface.interface_type, interface.requester_managed, interface.status = NAT_INTERFACE, True, "in-use"
    interface.group_set.clear()
    return {"NetworkInterfaceId": interface.id, "PrivateIp": interface.private_ip_address}


def _finish_creating(request: Request, gateway: Json) -> None:
    region, [address] = request.region, gateway["NatGatewayAddresses"]
    if gateway["State"] != "pending":
        return
    if failure := _failure(region, gateway):
        gateway.update(State="failed", FailureCode=failure[0], FailureMessage=failure[1])
        address["Status"] = "failed"
        _drop_interface(region, gateway)
        request.timeline.after(LINGERING_SECONDS, lambda: _start_deleting(request, gateway))
        return
    if allocation_id := address["AllocationId"]:
        interface = region.enis[address["NetworkInterfaceId"]]
        elastic = region.associate_address(eni=interface, allocation_id=allocation_id, reassociate=True)
        address.update(PublicIp=elastic.public_ip, AssociationId=elastic.association_id)
    gateway["State"], address["Status"] = "available", "succeeded"


def _failure(region: Region, gateway: Json) -> tuple[str, str] | None:
    [address], vpc_id = gateway["NatGatewayAddresses"], gateway["VpcId"]
    if "NetworkInterfaceId" not in address:
        return "InsufficientFreeAddressesInSubnet", "Subnet has insufficient free addresses to create this NAT gateway"
    if not (allocation_id := address["AllocationId"]):
        return None
    if not any(is_attached(region, candidate, vpc_id) for candidate in region.internet_gateways):
        return "Gateway.NotAttached", f"Network {vpc_id} has no Internet gateway attached"
    elastic, subject = region.addresses_by_id.get(allocation_id), f"Elastic IP address {allocation_id}"
    if elastic is None or border_group_of(region, elastic) != region.region_name:
        return "InvalidAllocationID.NotFound", f"{subject} could not be associated with this NAT gateway"
    return ("Resource.AlreadyAssociated", f"{subject} is already associated") if holder(region, elastic) else None


def _start_deleting(request: Request, gateway: Json) -> None:
    region = request.region

    def finish() -> None:
        _drop_interface(region, gateway)
        gateway["State"] = "deleted"
        request.timeline.after(LINGERING_SECONDS, unlist)

    def unlist() -> None:
        del region.nats[gateway["NatGatewayId"]]
        region.forget(gateway["NatGatewayId"])

    if gateway["State"] not in ("deleting", "deleted"):
        gateway.update(State="deleting", DeleteTime=_now())
        request.timeline.after_transition(finish)


def _drop_interface(region: Region, gateway: Json) -> None:
    [address] = gateway["NatGatewayAddresses"]
    if "PublicIp" in address:
        region.disassociate_address(address["PublicIp"])
    region.enis.pop(address.get("NetworkInterfaceId"), None)


def _now() -> datetime:
    return datetime.fromtimestamp(int(time.time()), UTC)


def _description(region: Region, gateway: Json) -> Json:
    return gateway | {"Tags": shown_tags(region, gateway["NatGatewayId"]) or []}

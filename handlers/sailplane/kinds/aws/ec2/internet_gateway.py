"""InternetGateway: a VPC's way to the internet."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import Field

from sailplane.engine.api.driver import Observation, Target
from sailplane.engine.api.errors import DeletionRefused, Retryable, tolerating
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.classic import RegionalParameters, classic_kind
from sailplane.kinds.aws.ec2._shared import GATEWAYS, INTERFACES, VPC, VPCS, Ec2Driver, some_of
from sailplane.kinds.aws.tags import TagList
from sailplane.kinds.fields import Text
from sailplane.manifests.blocks import Block
from sailplane.manifests.markers import Cloud, Refers, Reset
from sailplane.manifests.references import Reference, Selector
from sailplane.manifests.values import Values

_GONE = "InvalidInternetGatewayID.NotFound"


class GatewayParameters(RegionalParameters):
    vpc_id: Annotated[Text, Refers(VPC), Reset("")] = None
    """The VPC to attach it to, which can have only one. A change moves the gateway, and dropping it detaches it."""
    vpc_id_ref: Reference | None = None
    vpc_id_selector: Selector | None = None
    tags: TagList | None = None


class AttachmentStatus(Block):
    attachment_status: Annotated[str | None, Cloud("State")] = None
    vpc_id: str | None = None


class GatewayStatus(Block):
    internet_gateway_id: str | None = None
    owner_id: Annotated[str | None, Field(alias="ownerID")] = None
    attachments: list[AttachmentStatus] | None = None


class InternetGatewayDriver(Ec2Driver):
    resource_type = "ec2:internet-gateway"
    listing = GATEWAYS
    id_prefix = "igw"

    def clash(self, one: Target, other: Target) -> str | None:
        vpc_id = one.desired.get("VpcId")
        return f"{vpc_id} can have only one gateway" if vpc_id and vpc_id == other.desired.get("VpcId") else None

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        found = GATEWAYS.among(api, "internet-gateway-id", [target.name for target in targets])
        gateways = {gateway["InternetGatewayId"]: gateway | _attachment(gateway) for gateway in found}
        return {t.name: self.observation(t, gateways[t.name]) for t in targets if t.name in gateways}

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        reply = api.call_once("ec2", "create_internet_gateway", TagSpecifications=self.tag_specifications(target))
        return str(reply["InternetGateway"]["InternetGatewayId"])

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        self.update_tags(api, target, observed, changed)
        if "VpcId" not in changed:
            return
        old, new = observed.fields.get("VpcId"), changed["VpcId"]
        # Check first: if the new VPC cannot take the gateway, the old one must not lose it.
        if new and not _has_room(api, new, target.name):
            return
        if old:
            with tolerating("Gateway.NotAttached", _GONE):
                api.call("ec2", "detach_internet_gateway", InternetGatewayId=target.name, VpcId=old)
        if new:
            with tolerating("Resource.AlreadyAssociated"):
                api.call("ec2", "attach_internet_gateway", InternetGatewayId=target.name, VpcId=new)

    def prepare_deletion(self, api: AwsApi, target: Target, observed: Observation) -> Values:
        if not (vpc_id := observed.fields.get("VpcId")):
            return {}
        if addresses := _public_addresses(api, vpc_id):
            raise DeletionRefused(f"still serves {some_of(addresses)}")
        return {"VpcId": ""}

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        with tolerating(_GONE):
            api.call("ec2", "delete_internet_gateway", InternetGatewayId=target.name)


def _attachment(gateway: Values) -> Values:
    """`VpcId`, if the gateway has one, and a `State` while that changes."""
    for attachment in gateway.get("Attachments", ()):
        if attachment["State"] != "detached":
            is_moving = attachment["State"] in ("attaching", "detaching")
            return {"VpcId": attachment["VpcId"], "State": "pending" if is_moving else "available"}
    return {}


def _has_room(api: AwsApi, vpc_id: str, gateway_id: str) -> bool:
    """False if this very gateway is there already, as after a stale read. Raises if it cannot go there."""
    attached = GATEWAYS.ids(api, {"attachment.vpc-id": vpc_id})
    if attached and gateway_id not in attached:
        raise Retryable(f"{vpc_id} already has the gateway {attached[0]}")
    if not VPCS.ids(api, {"vpc-id": vpc_id}):
        raise Retryable(f"{vpc_id} does not exist")
    return not attached


def _public_addresses(api: AwsApi, vpc_id: str) -> list[str]:
    """EC2 detaches no gateway while its VPC has any."""
    return sorted(
        f"the public address {address} ({interface['NetworkInterfaceId']})"
        for interface in INTERFACES.matching(api, {"vpc-id": vpc_id})
        if (address := interface.get("Association", {}).get("PublicIp"))
    )


KINDS = [classic_kind("ec2", "v1beta1", "InternetGateway", GatewayParameters, GatewayStatus, InternetGatewayDriver())]

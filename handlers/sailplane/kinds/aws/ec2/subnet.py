"""Subnet: a part of a VPC's range, in one zone."""

from collections.abc import Iterator, Mapping, Sequence

from sailplane.engine.api.changes import Change
from sailplane.engine.api.driver import Observation, Target
from sailplane.engine.api.errors import Waiting, tolerating
from sailplane.kinds.aws.api import AwsApi, picked
from sailplane.kinds.aws.classic import classic_kind
from sailplane.kinds.aws.ec2._associating import associate, note_release
from sailplane.kinds.aws.ec2._cidrs import overlap
from sailplane.kinds.aws.ec2._ipam import IPV4, IPV6
from sailplane.kinds.aws.ec2._shared import (
    SUBNETS,
    Ec2Driver,
    given,
    interfaces,
    ipv6_blocks,
    ipv6_state,
    naming_dependents,
)
from sailplane.kinds.aws.ec2._subnet_model import (
    AAAA_RECORD,
    SubnetParameters,
    SubnetStatus,
    UpboundSubnetParameters,
    UpboundSubnetStatus,
)
from sailplane.kinds.upbound.spellings import upbound_kinds
from sailplane.manifests.values import Values

_IPV6_SOURCES = (IPV6.block, IPV6.pool)
_ASSIGNS_IPV6 = "AssignIpv6AddressOnCreation"
_HOSTNAME_TYPE = "PrivateDnsHostnameTypeOnLaunch"
_A_RECORD = "EnableResourceNameDnsARecordOnLaunch"
_CUSTOMER_SWITCH, _CUSTOMER_POOL = "MapCustomerOwnedIpOnLaunch", "CustomerOwnedIpv4Pool"
_LOCAL_INTERFACE = "EnableLniAtDeviceIndex"
_SWITCHES = ("MapPublicIpOnLaunch", _ASSIGNS_IPV6, "EnableDns64", _A_RECORD, AAAA_RECORD)
_DNS_OPTIONS = {
    "HostnameType": _HOSTNAME_TYPE,
    "EnableResourceNameDnsARecord": _A_RECORD,
    "EnableResourceNameDnsAAAARecord": AAAA_RECORD,
}
"""By their names in a description: their names in the call that changes them."""

_AAAA_RESTORED = Change("spec.forProvider.enableResourceNameDnsAaaaRecordOnLaunch", False, True)


class SubnetDriver(Ec2Driver):
    resource_type = "ec2:subnet"
    has_parts = True
    listing = SUBNETS
    id_prefix = "subnet"
    volatile = frozenset({"availableIpAddressCount"})

    def clash(self, one: Target, other: Target) -> str | None:
        ours, theirs = one.desired, other.desired
        overlaps = any(overlap(ours.get(family.block, ""), theirs.get(family.block, "")) for family in (IPV4, IPV6))
        return "their address ranges overlap" if overlaps and ours.get("VpcId") == theirs.get("VpcId") else None

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        by_id = {target.name: target for target in targets}
        return {
            subnet["SubnetId"]: self._observation(by_id[subnet["SubnetId"]], subnet)
            for subnet in SUBNETS.among(api, "subnet-id", list(by_id))
        }

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        desired = target.desired
        if not desired.get("VpcId"):
            raise Waiting("no reference has found a VPC yet")
        # EC2 refuses a zone's name beside its id, and a cluster's export holds both.
        zone = given(desired, "AvailabilityZone") or given(desired, "AvailabilityZoneId")
        request = given(desired, "VpcId", "Ipv6Native", "OutpostArn") | zone
        for family in (IPV4, IPV6):
            if ranges := family.request(desired):
                family.note_pool(target)
                request |= ranges
        reply = api.call_once("ec2", "create_subnet", TagSpecifications=self.tag_specifications(target), **request)
        return str(reply["Subnet"]["SubnetId"])

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        self.update_tags(api, target, observed, changed)
        if _AAAA_RESTORED in observed.follow_ups:
            changed = changed | {AAAA_RECORD: True}
        modifications = list(_modifications(observed.fields, changed))
        # Several attributes can be on only while there is an IPv6 range: it comes first and goes last.
        if given(changed, *_IPV6_SOURCES):
            IPV6.note_pool(target)
            request = {"SubnetId": target.name} | IPV6.request(target.desired)
            reply = associate(api, target, IPV6.block, "associate_subnet_cidr_block", request)
            if ipv6_state(reply["Ipv6CidrBlockAssociation"]) == "associating" and modifications:
                raise Waiting("associating an IPv6 range")
        for modification in modifications:
            api.call("ec2", "modify_subnet_attribute", SubnetId=target.name, **modification)
        if "" in picked(changed, *_IPV6_SOURCES).values():
            for block in ipv6_blocks(observed.fields):
                api.call("ec2", "disassociate_subnet_cidr_block", AssociationId=block["AssociationId"])
            note_release(target, IPV6.block)

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        with (
            tolerating("InvalidSubnetID.NotFound"),
            naming_dependents(lambda: interfaces(api, "subnet-id", target.name)),
        ):
            api.call("ec2", "delete_subnet", SubnetId=target.name)

    def _observation(self, target: Target, subnet: Values) -> Observation:
        fields, options = dict(subnet), subnet.get("PrivateDnsNameOptionsOnLaunch", {})
        fields |= {name: options.get(option) for option, name in _DNS_OPTIONS.items()}
        for block in ipv6_blocks(subnet)[:1]:
            fields |= picked(block, IPV6.block) | {"Ipv6CidrBlockAssociationId": block["AssociationId"]}
        for family in (IPV4, IPV6):
            fields |= family.shown(target, fields.get(family.block))

        # A model's reset value cannot depend on other fields, so where it does not apply the field is not shown.
        dropped, observation = target.last_applied.keys() - target.desired.keys(), self.observation(target, fields)
        kept = list(_IPV6_SOURCES) if given(target.desired, *_IPV6_SOURCES) else []
        if subnet.get("Ipv6Native"):
            kept += [_ASSIGNS_IPV6, _HOSTNAME_TYPE, AAAA_RECORD]
            if AAAA_RECORD in dropped and not fields[AAAA_RECORD]:
                observation.follow_ups.append(_AAAA_RESTORED)
        for name in dropped.intersection(kept):
            fields.pop(name, None)
        return observation


def _modifications(subnet: Values, changed: Values) -> Iterator[Values]:
    """A call takes one attribute."""
    yield from ({name: {"Value": value}} for name, value in picked(changed, *_SWITCHES).items())
    if _HOSTNAME_TYPE in changed:
        yield picked(changed, _HOSTNAME_TYPE)
    if picked(changed, _CUSTOMER_SWITCH, _CUSTOMER_POOL):
        wanted = subnet | changed
        is_on = wanted[_CUSTOMER_SWITCH]
        yield {_CUSTOMER_SWITCH: {"Value": is_on}} | (picked(wanted, _CUSTOMER_POOL) if is_on else {})
    if _LOCAL_INTERFACE in changed:
        yield given(changed, _LOCAL_INTERFACE) or {"DisableLniAtDeviceIndex": {"Value": True}}


_DRIVER = SubnetDriver()

KINDS = [
    classic_kind("ec2", "v1beta1", "Subnet", SubnetParameters, SubnetStatus, _DRIVER),
    *upbound_kinds("ec2", "Subnet", UpboundSubnetParameters, UpboundSubnetStatus, _DRIVER),
]

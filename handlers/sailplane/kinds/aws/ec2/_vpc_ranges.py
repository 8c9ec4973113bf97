"""A VPC's IPv6 ranges: Amazon's, and one from a pool, which is either the account's own or IPAM's."""

from sailplane.engine.api.driver import Target
from sailplane.kinds.aws.api import AwsApi, picked
from sailplane.kinds.aws.ec2._associating import associate, note_release
from sailplane.kinds.aws.ec2._cidrs import canonical_cidr
from sailplane.kinds.aws.ec2._ipam import IPV6
from sailplane.kinds.aws.ec2._shared import given, ipv6_blocks
from sailplane.kinds.aws.ec2._vpc_model import AMAZON_POOL, AMAZON_RANGE, BORDER_GROUP
from sailplane.manifests.values import Values

_OWN_POOL = "Ipv6Pool"
_POOLS = (_OWN_POOL, IPV6.pool)
_IPAM_MANAGED = "IPAM Managed"
"""What EC2 shows as the pool of any range from IPAM."""


def ipv6_fields(vpc: Values, target: Target) -> Values:
    amazon, pooled = next(iter(_amazon_blocks(vpc)), {}), _pool_block(vpc, target)
    fields = {AMAZON_RANGE: bool(amazon)} | picked(pooled, _OWN_POOL)
    if pooled.get(_OWN_POOL) == _IPAM_MANAGED:
        fields |= IPV6.shown(target, pooled[IPV6.block])
    if given(target.desired, *_POOLS):
        # A manifest need not say which range it has, and only that one may be released later.
        target.memory[IPV6.block], block = pooled.get(IPV6.block), pooled
    else:
        block = amazon if target.desired.get(AMAZON_RANGE) else amazon or pooled
    details = {"Ipv6AssociationId": block.get("AssociationId"), BORDER_GROUP: block.get("NetworkBorderGroup")}
    return fields | picked(block, IPV6.block) | given(details, *details)


def first_range(target: Target) -> Values:
    """A call takes one range. If both kinds are declared, `update_ipv6` adds the pool's."""
    return _amazon_request(target) or _pool_request(target)


def update_ipv6(api: AwsApi, target: Target, vpc: Values, changed: Values) -> None:
    if changed.get(AMAZON_RANGE) is False:
        _release(api, target, AMAZON_POOL, _amazon_blocks(vpc))
    if "" in picked(changed, *_POOLS).values():
        _release(api, target, _OWN_POOL, [_pool_block(vpc, target)])
    vpc_id = {"VpcId": target.name}
    if changed.get(AMAZON_RANGE):
        associate(api, target, AMAZON_POOL, "associate_vpc_cidr_block", vpc_id | _amazon_request(target))
    if given(changed, *_POOLS):
        associate(api, target, _OWN_POOL, "associate_vpc_cidr_block", vpc_id | _pool_request(target))


def _release(api: AwsApi, target: Target, source: str, blocks: list[Values]) -> None:
    for block in blocks:
        api.call("ec2", "disassociate_vpc_cidr_block", AssociationId=block["AssociationId"])
    note_release(target, source)


def _amazon_request(target: Target) -> Values:
    return given(target.desired, AMAZON_RANGE, BORDER_GROUP) if target.desired.get(AMAZON_RANGE) else {}


def _pool_request(target: Target) -> Values:
    if target.desired.get(IPV6.pool):
        IPV6.note_pool(target)
    return given(target.desired, _OWN_POOL) | IPV6.request(target.desired)


def _amazon_blocks(vpc: Values) -> list[Values]:
    return [block for block in ipv6_blocks(vpc) if block.get(_OWN_POOL, AMAZON_POOL) == AMAZON_POOL]


def _pool_block(vpc: Values, target: Target) -> Values:
    """Of the VPC's ranges from pools, the one that the manifest is about."""
    blocks = [block for block in ipv6_blocks(vpc) if block not in _amazon_blocks(vpc)]
    if not given(target.last_applied, *_POOLS):
        return next(iter(blocks), {})
    ours = given(target.memory, IPV6.block) | given(target.last_applied, _OWN_POOL, IPV6.block)
    if IPV6.block in ours:
        ours[IPV6.block] = canonical_cidr(ours[IPV6.block])
    if target.last_applied.get(IPV6.pool):
        blocks = [block for block in blocks if block[_OWN_POOL] == _IPAM_MANAGED]
    if not given(target.desired, *_POOLS):
        # The range is about to be released, so one that someone else added must not be mistaken for it.
        blocks = [block for block in blocks if IPV6.block in ours and ours.items() <= block.items()]
    return max(blocks, key=lambda block: sum(block.get(name) == ours[name] for name in ours), default={})

"""A SecurityGroupRule's `forProvider` and `atProvider`, and the EC2 rules that such fields stand for."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.aws.driver import short_name
from sailplane.kinds.aws.ec2._cidrs import canonical_cidr, cidr_errors
from sailplane.kinds.aws.ec2._group_model import text_errors, traffic_errors
from sailplane.kinds.aws.ec2._group_rules import RULES, direction_of
from sailplane.kinds.aws.ec2._permissions import GROUP_PAIRS, UPBOUND_LISTS, Rule, protocol_name, rule_of, rules_in
from sailplane.kinds.aws.ec2._shared import given
from sailplane.kinds.aws.regions import InRegion
from sailplane.kinds.fields import Text
from sailplane.manifests.blocks import FieldError
from sailplane.manifests.markers import Immutable, Normalise, Refers, Reset, Unordered
from sailplane.manifests.values import Values

GROUP_ID = "SecurityGroupId"

_SOURCE = "SourceSecurityGroupId"
_GROUP = "SecurityGroup.ec2"

Peers = Annotated[list[str] | None, Unordered(), Reset([])]
Ranges = Annotated[Peers, Normalise(lambda blocks: [canonical_cidr(block) for block in blocks])]


class RuleParameters(InRegion):
    """One EC2 rule for each peer. Peers and the description change in place, and the traffic is fixed."""

    security_group_id: Annotated[str, Refers(_GROUP), Immutable()]
    """The group that holds the rules."""
    type: Annotated[Literal["ingress", "egress"], Immutable()]
    protocol: Annotated[str, Normalise(protocol_name), Immutable()]
    """tcp, udp, icmp, icmpv6, a protocol's number, or "-1" for all. Only the first four heed the ports."""
    from_port: Annotated[int, Immutable()]
    """The first port, or the ICMP type (-1 for all)."""
    to_port: Annotated[int, Immutable()]
    """The last port, or the ICMP code (-1 for all)."""
    cidr_blocks: Annotated[Ranges, Refers("VPC.ec2", export="cidrBlock")] = None
    """IPv4 ranges. A reference takes a VPC's primary range."""
    ipv6_cidr_blocks: Annotated[Ranges, Refers("VPC.ec2", export="ipv6CidrBlock")] = None
    prefix_list_ids: Annotated[Peers, Refers("ManagedPrefixList.ec2", stem="prefix_list_id")] = None
    source_security_group_id: Annotated[Text, Refers(_GROUP), Normalise(short_name), Reset("")] = None
    """Allows the members of this group. One in another account is written `account/id`."""
    self_: Annotated[bool | None, Field(alias="self"), Reset(False)] = None
    """Allows the members of the group that holds the rule."""
    description: Annotated[str | None, Reset("")] = None

    def field_errors(self) -> Iterator[FieldError]:
        yield from traffic_errors("protocol", self.protocol, self.from_port, self.to_port)
        yield from text_errors("description", self.description or "", shortest=0)
        if self.security_group_id is not None and not re.fullmatch(r"sg-[0-9a-z]+", self.security_group_id):
            yield FieldError(("securityGroupId",), "must be an id that starts with sg-")
        yield from self._peer_errors()

    def _peer_errors(self) -> Iterator[FieldError]:
        stems = ("cidrBlocks", "ipv6CidrBlocks", "prefixListId", "sourceSecurityGroupId", "self")
        if not any(value for name, value in self.values().items() if name.startswith(stems)):
            yield FieldError(
                (), "allows nobody: give cidrBlocks, ipv6CidrBlocks, prefixListIds, sourceSecurityGroupId or self"
            )
        for name, blocks, version in (
            ("cidrBlocks", self.cidr_blocks, 4),
            ("ipv6CidrBlocks", self.ipv6_cidr_blocks, 6),
        ):
            for index, block in enumerate(blocks or ()):
                yield from (
                    FieldError((name, index), field_error.message) for field_error in cidr_errors(name, block, version)
                )
        for index, list_id in enumerate(self.prefix_list_ids or ()):
            if not list_id.startswith("pl-"):
                yield FieldError(("prefixListIds", index), "must be an id that starts with pl-")
        if self.source_security_group_id and not re.fullmatch(r"([\w-]+/)?sg-[0-9a-z]+", self.source_security_group_id):
            yield FieldError(("sourceSecurityGroupId",), "must be an id that starts with sg-, or account/id")


class RuleStatus(RuleParameters):
    id: str | None = None
    security_group_rule_id: str | None = None
    """EC2's id, while there is just one rule."""


def rules_for(fields: Values) -> list[Rule]:
    """No rules while a field that they need is missing."""
    if not fields.get(GROUP_ID) or not fields.keys() >= {"Type", "Protocol", "FromPort", "ToPort"}:
        return []
    account, _, source = fields.get(_SOURCE, "").rpartition("/")
    groups = [{"GroupId": source, "UserId": account}, {"GroupId": fields.get("Self") and fields[GROUP_ID]}]
    peers = {
        "IpRanges": [{"CidrIp": block} for block in fields.get("CidrBlocks", ())],
        "Ipv6Ranges": [{"CidrIpv6": block} for block in fields.get("Ipv6CidrBlocks", ())],
        "PrefixListIds": [{"PrefixListId": list_id} for list_id in fields.get("PrefixListIds", ())],
        GROUP_PAIRS: groups,
    }
    described = {name: [peer | given(fields, "Description") for peer in each] for name, each in peers.items()}
    return rules_in([fields | {"IpProtocol": fields["Protocol"]} | described])


def fields_for(details: Sequence[Values], desired: Values, shown: Sequence[Values]) -> Values:
    """It lists the peers of the `shown` rules. Where rules disagree on a field, it gives one that is not `desired`."""
    rules, group_id = [rule_of(detail) for detail in details], details[0]["GroupId"]
    # EC2 drops the ports of a protocol that has none, and a manifest must give some.
    first, last = rules[0].ports or (desired.get("FromPort", 0), desired.get("ToPort", 0))
    descriptions = (rule.description for rule in rules if rule.description != desired.get("Description", ""))
    fields = {
        GROUP_ID: group_id,
        "Type": direction_of(details[0]).name,
        "Protocol": rules[0].protocol,
        "FromPort": first,
        "ToPort": last,
        "Description": next(descriptions, rules[0].description),
        "SecurityGroupRuleId": details[0][RULES.id_field] if len(details) == 1 else None,
    }
    rules = [rule_of(detail) for detail in shown]
    for peer_field, name in UPBOUND_LISTS.items():
        fields[name] = sorted(rule.peer for rule in rules if rule.peer_field == peer_field)
    return fields | _group_peers([rule.peer for rule in rules if rule.names_group], group_id, desired)


def _group_peers(peers: list[str], group_id: str, desired: Values) -> Values:
    """A group names itself by `self` or as the source, and EC2 shows no difference."""
    source = short_name(desired.get(_SOURCE, ""))
    fields: Values = {"Self": group_id in peers and (source != group_id or bool(desired.get("Self")))}
    if others := [peer for peer in peers if peer not in (group_id, source)]:
        fields[_SOURCE] = others[0]
    elif source in peers:
        fields[_SOURCE] = desired[_SOURCE]
    return fields

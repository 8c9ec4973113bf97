"""SecurityGroup: a firewall for the network interfaces that use it."""

import re
from collections.abc import Collection, Mapping, Sequence

from sailplane.engine.api.changes import Change
from sailplane.engine.api.driver import Entry, Observation, Phase, Target
from sailplane.engine.api.errors import DeletionRefused, ReconcileError, Retryable, tolerating
from sailplane.engine.ownership.tags import RESOURCE_TAG, STACK_TAG, bears
from sailplane.kinds.aws.api import AwsApi, picked
from sailplane.kinds.aws.classic import classic_kind
from sailplane.kinds.aws.driver import tag_map
from sailplane.kinds.aws.ec2._group_model import (
    GroupParameters,
    GroupStatus,
    UpboundGroupParameters,
    UpboundGroupStatus,
)
from sailplane.kinds.aws.ec2._group_rules import (
    ALL_IPV4,
    ALL_IPV6,
    DIRECTIONS,
    EGRESS,
    RULE_KINDS,
    Editor,
    direction_of,
    fill_in_rules,
    read_rules,
    rule_entry,
    set_rules,
    without_other_groups,
)
from sailplane.kinds.aws.ec2._permissions import UPBOUND_LISTS, rule_of, rules_in
from sailplane.kinds.aws.ec2._shared import GROUPS, Ec2Driver, interfaces, made_up_name, some_of
from sailplane.kinds.upbound.spellings import upbound_kinds
from sailplane.manifests.values import Values

_DEFAULT_DESCRIPTION = "Managed by Sailplane"
_CREATED_WITH = "CreatedWith"
"""In memory until a new group has lost AWS's outbound rules: the owner tags that it was created with."""
_SHOWS_EGRESS = "ShowsEgress"
"""Whether the group's own description has outbound rules. The listing of rules may lag behind it."""
_CLOSING = Change("status.atProvider.egress", "AWS's default", None)


class SecurityGroupDriver(Ec2Driver):
    resource_type = "ec2:security-group"
    named_in_calls = ("{groupId}",)
    listing = GROUPS
    id_prefix = "sg"
    known_by_fields = True
    shares_entries_with = RULE_KINDS

    def entries(self, name: str, values: Values, unresolved: Collection[str] = ()) -> set[Entry]:
        found: set[Entry] = set()
        for direction in DIRECTIONS if name else ():
            found |= {
                rule_entry(name, direction.name, rule) for rule in rules_in(values.get(direction.permissions, ()))
            }
            found |= {(name, direction.name, None, None)} if direction.permissions in unresolved else set()
        return found

    def may_mean(self, desired: Values, observed: Observation) -> bool:
        is_namesake: bool = desired.get("GroupName", "").lower() == observed.fields["GroupName"].lower()
        return is_namesake and desired.get("VpcId") in (None, observed.fields.get("VpcId"))

    def find(self, api: AwsApi, target: Target) -> str | None:
        return super().find(api, target) or _namesake(api, target.desired)

    def suggest_names(self, api: AwsApi, target: Target) -> list[str]:
        name = target.desired.get("GroupName", target.name)
        return GROUPS.ids(api, {"group-name": name}) or super().suggest_names(api, target)

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        groups = {group["GroupId"]: group for group in GROUPS.among(api, "group-id", [t.name for t in targets])}
        existing = [target for target in targets if target.name in groups]
        for group in groups.values():
            group[_SHOWS_EGRESS] = bool(group.get(EGRESS.permissions))
        fill_in_rules(api, existing, groups)
        observations = {target.name: self.observation(target, groups[target.name]) for target in existing}
        for target in existing:
            observed = observations[target.name]
            observed.exports["groupName"] = observed.fields["GroupName"]
            if observed.fields["GroupName"] == "default":
                observed.goes_with = observed.fields["VpcId"]
            if target.desired.get(EGRESS.permissions) == []:
                _await_egress(observed)
        return observations

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        request = {"GroupName": _made_up_name(target, token), "Description": _DEFAULT_DESCRIPTION}
        request |= picked(target.desired, "GroupName", "Description")
        if vpc_id := target.desired.get("VpcId"):
            request["VpcId"] = vpc_id
        tags = self.tag_specifications(target)
        try:
            return str(api.call_once("ec2", "create_security_group", TagSpecifications=tags, **request)["GroupId"])
        except ReconcileError as problem:
            if problem.code == "InvalidGroup.Duplicate" and not vpc_id:
                raise Retryable(f"{problem.message}; to adopt it, declare vpcId", code=problem.code) from problem
            raise

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        self.update_tags(api, target, observed, changed)
        for direction in DIRECTIONS:
            if direction.permissions in changed:
                set_rules(api, observed.fields, direction, changed[direction.permissions])

    def prepare_deletion(self, api: AwsApi, target: Target, observed: Observation) -> Values:
        # Asked first, so that a group that still guards something keeps its rules.
        if users := interfaces(api, "group-id", target.name):
            raise DeletionRefused(f"still used by {some_of(users)}")
        referrers = _referrers(api, target.name)
        return self.untangle(api, target, observed, referrers) if referrers else {}

    def untangle(self, api: AwsApi, target: Target, observed: Observation, referrers: list[str]) -> Values:
        """Prepares the deletion of a group that the rules of others name."""
        # Groups whose rules name each other can be deleted only after one revokes those rules.
        if change := without_other_groups(observed.fields):
            return change
        raise DeletionRefused(f"still named in the rules of {some_of(referrers)}")

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        with tolerating("InvalidGroup.NotFound"):
            api.call("ec2", "delete_security_group", GroupId=target.name)


class UpboundGroupDriver(SecurityGroupDriver):
    """The manifest declares no rules. A new group loses AWS's own, and after that all rules belong to others."""

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        observations = super().observe(api, targets)
        for target in targets:
            if observed := observations.get(target.name):
                observed.fields |= {d.name.title(): _summaries(observed.fields[d.details]) for d in DIRECTIONS}
                _check_closed(target, observed)
        return observations

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        target.memory[_CREATED_WITH] = target.owner_tags
        target.save_memory()
        return super().create(api, target, token)

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        super().update(api, target, observed, changed)
        if _CLOSING in observed.follow_ups:
            Editor(api, target.name, EGRESS).revoke(_default_egress(observed.fields))

    def untangle(self, api: AwsApi, target: Target, observed: Observation, referrers: list[str]) -> Values:
        if not target.options.get("revokeRulesOnDelete"):
            raise DeletionRefused(
                f"still named in the rules of {some_of(referrers)}; revokeRulesOnDelete would remove those"
            )
        return {}

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        if target.options.get("revokeRulesOnDelete"):
            _revoke_mentions(api, target.name)
        super().delete(api, target, observed)


def _made_up_name(target: Target, token: str) -> str:
    return re.sub(r"^sg-", "sg_", made_up_name(target, token, 200))


def _check_closed(target: Target, observed: Observation) -> None:
    if _CREATED_WITH not in target.memory:
        return
    # If someone else created a group of this name first, it is adopted with its rules.
    is_new = bears(observed.tags, target.memory[_CREATED_WITH])
    if is_new and _default_egress(observed.fields):
        observed.follow_ups.append(_CLOSING)
    elif not (is_new and _await_egress(observed)):
        del target.memory[_CREATED_WITH]


def _await_egress(observed: Observation) -> bool:
    """Waits while the listing of rules lags, so that a group with outbound rules is not reported as having none."""
    lags = observed.fields[_SHOWS_EGRESS] and not observed.fields[EGRESS.details]
    if lags:
        observed.phase, observed.reason = Phase.UPDATING, "its rules are not visible yet"
    return bool(lags)


def _default_egress(group: Values) -> list[Values]:
    untouched = (rule for rule in group[EGRESS.details] if not (rule.get("Tags") or rule.get("Description")))
    return [rule for rule in untouched if rule_of(rule) in (ALL_IPV4, ALL_IPV6)]


def _summaries(details: list[Values]) -> list[Values]:
    summaries: dict[object, Values] = {}
    for detail in details:
        rule = rule_of(detail)
        first, last = rule.ports or (0, 0)
        traffic = {"Protocol": rule.protocol, "FromPort": first, "ToPort": last, "Description": rule.description}
        summary = summaries.setdefault(tuple(traffic.values()), traffic | {"Self": False})
        if rule.peer == detail["GroupId"]:
            summary["Self"] = True
        else:
            summary.setdefault(UPBOUND_LISTS.get(rule.peer_field, "SecurityGroups"), []).append(rule.peer)
    return list(summaries.values())


def _revoke_mentions(api: AwsApi, group_id: str) -> None:
    rules = read_rules(api, _referrers(api, group_id))
    mentions = [detail for details in rules.values() for detail in details if rule_of(detail).peer == group_id]
    tags = (tag_map(detail.get("Tags")) for detail in mentions)
    if owners := sorted(
        {f"{each.get(RESOURCE_TAG)} of the stack {each[STACK_TAG]}" for each in tags if STACK_TAG in each}
    ):
        raise DeletionRefused(f"still named by {some_of(owners)}")
    for detail in mentions:
        Editor(api, detail["GroupId"], direction_of(detail)).revoke([detail])


def _namesake(api: AwsApi, desired: Values) -> str | None:
    # Without a VPC, the manifest may mean the default one, or its reference may just be unresolved.
    if not (desired.get("VpcId") and desired.get("GroupName")):
        return None
    # Names ignore case, and the filter for them does not.
    groups = GROUPS.matching(api, {"vpc-id": desired["VpcId"]})
    return next((g["GroupId"] for g in groups if g["GroupName"].lower() == desired["GroupName"].lower()), None)


def _referrers(api: AwsApi, group_id: str) -> list[str]:
    filters = ("ip-permission.group-id", "egress.ip-permission.group-id")
    return sorted({found for name in filters for found in GROUPS.ids(api, {name: group_id})} - {group_id})


KINDS = [
    classic_kind("ec2", "v1beta1", "SecurityGroup", GroupParameters, GroupStatus, SecurityGroupDriver()),
    *upbound_kinds("ec2", "SecurityGroup", UpboundGroupParameters, UpboundGroupStatus, UpboundGroupDriver()),
]

"""Role: an identity that the principals in its trust policy may assume."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from sailplane.engine.api.driver import Entry, Observation, Target
from sailplane.engine.api.errors import DeletionRefused, tolerating
from sailplane.kinds.aws.api import AwsApi, picked
from sailplane.kinds.aws.classic import classic_kind
from sailplane.kinds.aws.driver import tag_list
from sailplane.kinds.aws.iam._attached_policies import (
    ATTACHED_POLICIES,
    ATTACHING_KINDS,
    attached_policies,
    attachment_entry,
    detach_policies,
    set_attached_policies,
)
from sailplane.kinds.aws.iam._documents import document_text
from sailplane.kinds.aws.iam._field_errors import MAX_ROLE_NAME, external_name_error
from sailplane.kinds.aws.iam._inline_policies import (
    INLINE_POLICIES,
    delete_inline_policies,
    inline_entry,
    inline_policy_names,
    read_inline_policies,
    set_inline_policies,
)
from sailplane.kinds.aws.iam._limits import Limits, explaining_denials, is_ours, refuse
from sailplane.kinds.aws.iam._role_models import (
    TRUST,
    RoleParameters,
    RoleStatus,
    UpboundRoleParameters,
    UpboundRoleStatus,
)
from sailplane.kinds.aws.iam._shared import (
    ABSENT,
    AWS,
    LISTING_THRESHOLD,
    PAGE_SIZE,
    IamDriver,
    account_details,
    besides,
    is_aws_role,
    observation_of,
)
from sailplane.kinds.upbound.spellings import upbound_kinds
from sailplane.manifests.values import Values

_BOUNDARY = "PermissionsBoundary"
_SETTINGS = ("Description", "MaxSessionDuration")
_FORCE = "forceDetachPolicies"


class RoleDriver(IamDriver):
    resource_type = "iam:role"
    unique_id_field = "RoleId"
    entity = "role"
    has_parts = True
    shares_entries_with = (*ATTACHING_KINDS, "RolePolicy")
    volatile = frozenset({"roleLastUsed"})

    def name_error(self, name: str) -> str | None:
        return external_name_error(name, MAX_ROLE_NAME)

    def entries(self, name: str, values: Values, unresolved: Collection[str] = ()) -> set[Entry]:
        arns = [None] if ATTACHED_POLICIES in unresolved else values.get(ATTACHED_POLICIES, ())
        inline = {inline_entry(name, policy["PolicyName"]) for policy in values.get(INLINE_POLICIES, ())}
        return inline | {attachment_entry(name, arn) for arn in arns}

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        roles = _list_roles(api) if len(targets) >= LISTING_THRESHOLD else _read_roles(api, targets)
        limits = Limits(api)
        for target in targets:
            if (role := roles.get(target.name.lower())) and not (is_ours(role, target) or is_aws_role(role)):
                refuse(limits.on_changing_role(role))
        return {
            target.name: _observation(role, target) for target in targets if (role := roles.get(target.name.lower()))
        }

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        given = {name: value for name, value in target.desired.items() if value}
        request = picked(given, TRUST, _BOUNDARY, "Path", *_SETTINGS)
        tags = tag_list(self.creation_tags(target))
        with explaining_denials(api, role_name=target.name):
            api.call_once("iam", "create_role", RoleName=target.name, Tags=tags, **request)
        return target.name

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        with explaining_denials(api, role_name=target.name):
            role = target.name
            self.update_tags(api, target, observed, changed)
            # A new boundary comes before anything that it is meant to cap, and an old one goes last.
            if changed.get(_BOUNDARY):
                api.call("iam", "put_role_permissions_boundary", RoleName=role, PermissionsBoundary=changed[_BOUNDARY])
            if picked(changed, *_SETTINGS):
                # IAM documents that an omitted duration goes back to an hour.
                api.call("iam", "update_role", RoleName=role, **picked(observed.fields | changed, *_SETTINGS))
            if TRUST in changed:
                api.call("iam", "update_assume_role_policy", RoleName=role, PolicyDocument=changed[TRUST])
            if INLINE_POLICIES in changed:
                set_inline_policies(api, role, observed.fields[INLINE_POLICIES], changed[INLINE_POLICIES])
            if ATTACHED_POLICIES in changed:
                set_attached_policies(api, role, observed.fields[ATTACHED_POLICIES], changed[ATTACHED_POLICIES])
            if changed.get(_BOUNDARY) == "":
                api.call("iam", "delete_role_permissions_boundary", RoleName=role)

    def prepare_deletion(self, api: AwsApi, target: Target, observed: Observation) -> Values:
        with tolerating(ABSENT):
            if blockers := list(_blockers(api, target)):
                raise DeletionRefused(f"still has {', '.join(blockers)}")
        return {}

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        role, forced = target.name, target.options.get(_FORCE)
        with tolerating(ABSENT), explaining_denials(api, role_name=role):
            detach_policies(api, role, attached_policies(api, role) if forced else _own_attached(target))
            delete_inline_policies(api, role, inline_policy_names(api, role) if forced else _own_inline(target))
            api.call("iam", "delete_role", RoleName=role)


def _read_roles(api: AwsApi, targets: Sequence[Target]) -> dict[str, Values]:
    roles = {}
    for target in targets:
        with tolerating(ABSENT):
            role = api.call("iam", "get_role", RoleName=target.name)["Role"]
            if INLINE_POLICIES in target.last_applied:
                role[INLINE_POLICIES] = read_inline_policies(api, target.name)
            if ATTACHED_POLICIES in target.last_applied:
                role[ATTACHED_POLICIES] = attached_policies(api, target.name)
            roles[target.name.lower()] = role
    return roles


def _list_roles(api: AwsApi) -> dict[str, Values]:
    roles = {role["RoleName"].lower(): role for role in account_details(api, "Role", "RoleDetailList")}
    for role in roles.values():
        role[ATTACHED_POLICIES] = [policy["PolicyArn"] for policy in role.get("AttachedManagedPolicies", ())]
    # The details lack just these.
    for listed in api.pages("iam", "list_roles", "Roles", MaxItems=PAGE_SIZE):
        roles.get(listed["RoleName"].lower(), {}).update(picked(listed, *_SETTINGS))
    return roles


def _observation(role: Values, target: Target) -> Observation:
    """In the shape that IAM takes, and the same whether the role was read or listed."""
    last_applied = target.last_applied
    fields = {name: value for name, value in role.items() if name not in (INLINE_POLICIES, ATTACHED_POLICIES)} | {
        TRUST: document_text(role[TRUST]),
        "Description": role.get("Description", ""),
        _BOUNDARY: role.get(_BOUNDARY, {}).get("PermissionsBoundaryArn"),
    }
    if INLINE_POLICIES in last_applied:
        fields[INLINE_POLICIES] = [
            {"PolicyName": policy["PolicyName"], "PolicyDocument": document_text(policy["PolicyDocument"])}
            for policy in sorted(role.get(INLINE_POLICIES, ()), key=lambda policy: policy["PolicyName"])
            if inline_entry(target.name, policy["PolicyName"]) not in target.ceded
        ]
    if ATTACHED_POLICIES in last_applied:
        as_declared = {arn.lower(): arn for arn in reversed(last_applied[ATTACHED_POLICIES])}
        shown = (arn for arn in role[ATTACHED_POLICIES] if attachment_entry(target.name, arn) not in target.ceded)
        fields[ATTACHED_POLICIES] = sorted(as_declared.get(arn.lower(), arn) for arn in shown)
    observation = observation_of(fields, "RoleId")
    observation.connection_details["arn"] = role["Arn"]
    observation.owner = AWS if is_aws_role(role) else ""
    return observation


def _own_attached(target: Target) -> list[str]:
    return list(target.last_applied.get(ATTACHED_POLICIES, ()))


def _own_inline(target: Target) -> list[str]:
    return [policy["PolicyName"] for policy in target.last_applied.get(INLINE_POLICIES, ())]


def _blockers(api: AwsApi, target: Target) -> Iterator[str]:
    """What IAM wants gone first, and is not this manifest's to remove."""
    role, forced = target.name, target.options.get(_FORCE)
    if not forced:
        yield from (f"attached policy {arn}" for arn in besides(attached_policies(api, role), _own_attached(target)))
    for profile in api.pages("iam", "list_instance_profiles_for_role", "InstanceProfiles", RoleName=role):
        yield f"instance profile {profile['InstanceProfileName']}"
    if not forced:
        yield from (f"inline policy {name}" for name in besides(inline_policy_names(api, role), _own_inline(target)))


_DRIVER = RoleDriver()

KINDS = [
    classic_kind("iam", "v1beta1", "Role", RoleParameters, RoleStatus, _DRIVER),
    *upbound_kinds("iam", "Role", UpboundRoleParameters, UpboundRoleStatus, _DRIVER),
]

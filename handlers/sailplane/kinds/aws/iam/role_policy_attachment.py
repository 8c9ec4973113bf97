"""RolePolicyAttachment: gives a role the permissions of a managed policy."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

from sailplane.engine.api.driver import Entry, Observation, Place, Target
from sailplane.engine.api.errors import Terminal, Waiting, tolerating
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.classic import classic_kind
from sailplane.kinds.aws.driver import AwsDriver, short_name
from sailplane.kinds.aws.iam._attached_policies import (
    ATTACHING_KINDS,
    attached_policies,
    attachment_entry,
    detach_policies,
)
from sailplane.kinds.aws.iam._field_errors import is_policy_arn, policy_arn_errors, role_name_errors
from sailplane.kinds.aws.iam._limits import Limits, explaining_denials, refuse
from sailplane.kinds.aws.iam._policy_names import explaining_absence
from sailplane.kinds.aws.iam._shared import (
    ABSENT,
    AWS,
    LISTING_THRESHOLD,
    POLICY,
    ROLE,
    account_details,
    names_aws_role,
    read,
)
from sailplane.kinds.upbound.spellings import upbound_kinds
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.managed import Parameters
from sailplane.manifests.markers import Cloud, Immutable, Normalise, Refers
from sailplane.manifests.references import Reference, Selector, reference_sites
from sailplane.manifests.values import Values

_PERMITTED = "permitted"
"""In `target.memory`: the attachment's name, once manifests are known to be allowed to change its role."""


class AttachmentParameters(Parameters):
    role_name: Annotated[str | None, Refers(ROLE, completes=True), Normalise(str.lower), Immutable()] = None
    """Required. Whatever uses the role waits for this attachment, and is deleted before it."""
    role_name_ref: Reference | None = None
    role_name_selector: Selector | None = None

    policy_arn: Annotated[str | None, Refers(POLICY, export="arn"), Normalise(str.lower), Immutable()] = None
    """Required."""
    policy_arn_ref: Reference | None = None
    policy_arn_selector: Selector | None = None

    def field_errors(self) -> Iterator[FieldError]:
        given = {site.field.name for site in reference_sites(self)}
        for name in ("roleName", "policyArn"):
            if name not in given:
                yield FieldError((name,), "is required: give a value, a Ref or a Selector")
        yield from role_name_errors("roleName", self.role_name)
        yield from policy_arn_errors("policyArn", self.policy_arn)


class AttachmentStatus(Block):
    attached_policy_arn: Annotated[str | None, Cloud("PolicyArn")] = None


class UpboundAttachmentParameters(Parameters):
    role: Annotated[str, Cloud("RoleName"), Refers("Role.iam", completes=True), Normalise(str.lower), Immutable()]
    """The role's name. Whatever uses the role waits for this attachment, and is deleted before it."""
    policy_arn: Annotated[str, Refers("Policy.iam", export="arn"), Normalise(str.lower), Immutable()]

    def field_errors(self) -> Iterator[FieldError]:
        given = {site.field.name for site in reference_sites(self)}
        yield from (FieldError((name,), "cannot be empty") for name in ("role", "policyArn") if name not in given)
        yield from role_name_errors("role", self.role)
        yield from policy_arn_errors("policyArn", self.policy_arn)


class UpboundAttachmentStatus(UpboundAttachmentParameters):
    id: str | None = None


class _Pair(NamedTuple):
    role: str
    policy: str

    @classmethod
    def named(cls, external_name: str) -> "_Pair":
        role, _, policy = external_name.partition("/")
        return cls(role, policy)

    @property
    def fields(self) -> Values:
        return {"RoleName": self.role, "PolicyArn": self.policy, "Id": "/".join(self)}


class AttachmentDriver(AwsDriver):
    resource_type = "iam:role-policy-attachment"
    named_in_calls = ("{roleName}/{policyArn}",)
    regional = False
    taggable = False
    shares_entries_with = ATTACHING_KINDS
    consists_of_entries = True

    def choose_name(self, annotated: str | None, default: str, desired: Values, place: Place) -> str | None:
        if desired.get("RoleName") and desired.get("PolicyArn"):
            return f"{desired['RoleName']}/{desired['PolicyArn']}"
        # Crossplane ignores this kind's annotation, so an export may hold anything there.
        return annotated if annotated and is_policy_arn(_Pair.named(annotated).policy) else None

    def entries(self, name: str, values: Values, unresolved: Collection[str] = ()) -> set[Entry]:
        return {attachment_entry(values.get("RoleName"), values.get("PolicyArn"))} if values or unresolved else set()

    def locate(self, value: str, place: Place) -> tuple[Place, str]:
        return place._replace(region=""), value.lower()

    def suggest_names(self, api: AwsApi, target: Target) -> list[str]:
        role, policy = _Pair.named(target.name)
        if not policy:
            raise Terminal("an attachment goes by its role and its policy: declare both, or name it ROLE/POLICY_ARN")
        name = short_name(policy).lower()
        return ["/".join(pair) for pair in _read_pairs(api, [role]) if short_name(pair.policy).lower() == name]

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        pairs = {target.name: _Pair.named(target.name) for target in targets}
        roles = {pair.role.lower(): pair.role for pair in pairs.values()}
        found = _list_pairs(api) if len(roles) >= LISTING_THRESHOLD else _read_pairs(api, list(roles.values()))
        attached = {"/".join(pair).lower() for pair in found}
        limits, observations = Limits(api), {}
        for target in (target for target in targets if target.name.lower() in attached):
            observations[target.name] = observation = Observation(pairs[target.name].fields)
            if names_aws_role(api, pairs[target.name].role):
                observation.owner = AWS
            elif target.memory.get(_PERMITTED) != target.name:
                role = read(api, "get_role", "Role", RoleName=pairs[target.name].role)
                refuse(limits.on_changing_role(role) if role else None, "its attachment is not adopted")
                target.memory[_PERMITTED] = target.name
        return observations

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        if not target.name:
            raise Waiting("its optional references have not found both a role and a policy yet")
        role, policy = _Pair.named(target.name)
        if names_aws_role(api, role):
            raise Terminal(f"the role {role} belongs to AWS, which alone attaches policies to it")
        with explaining_denials(api, role_name=role), explaining_absence(api, policy):
            api.call_once("iam", "attach_role_policy", RoleName=role, PolicyArn=policy)
        target.memory[_PERMITTED] = target.name
        return target.name

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        """Both fields are immutable, so there is never anything to send."""

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        with explaining_denials(api, role_name=observed.fields["RoleName"]):
            detach_policies(api, observed.fields["RoleName"], [observed.fields["PolicyArn"]])


def _read_pairs(api: AwsApi, roles: list[str]) -> Iterator[_Pair]:
    for role in roles:
        with tolerating(ABSENT):
            yield from (_Pair(role, arn) for arn in attached_policies(api, role))


def _list_pairs(api: AwsApi) -> Iterator[_Pair]:
    for role in account_details(api, "Role", "RoleDetailList"):
        yield from (_Pair(role["RoleName"], policy["PolicyArn"]) for policy in role.get("AttachedManagedPolicies", ()))


_DRIVER = AttachmentDriver()

KINDS = [
    classic_kind("iam", "v1beta1", "RolePolicyAttachment", AttachmentParameters, AttachmentStatus, _DRIVER),
    *upbound_kinds("iam", "RolePolicyAttachment", UpboundAttachmentParameters, UpboundAttachmentStatus, _DRIVER),
]

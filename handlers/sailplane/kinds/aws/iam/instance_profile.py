"""InstanceProfile: carries a role to EC2 instances."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from pydantic import Field

from sailplane.engine.api.driver import Observation, Phase, Target
from sailplane.engine.api.errors import retrying, tolerating
from sailplane.kinds.aws.api import AwsApi, picked
from sailplane.kinds.aws.classic import classic_kind
from sailplane.kinds.aws.driver import tag_list
from sailplane.kinds.aws.iam._documents import document_text
from sailplane.kinds.aws.iam._field_errors import (
    MAX_NAME,
    external_name_error,
    path_errors,
    role_name_errors,
    tag_errors,
)
from sailplane.kinds.aws.iam._limits import Limits, explaining_denials, refuse
from sailplane.kinds.aws.iam._role_models import RoleStatus
from sailplane.kinds.aws.iam._shared import ABSENT, ROLE, IamDriver, observation_of, read
from sailplane.kinds.aws.tags import AllTags, ListedTagMap, TagList
from sailplane.kinds.upbound.spellings import upbound_kinds
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.managed import Parameters
from sailplane.manifests.markers import Cloud, Immutable, Implied, Normalise, Refers, Reset
from sailplane.manifests.references import Reference, Selector
from sailplane.manifests.values import Values


class ProfileParameters(Parameters):
    role: Annotated[str | None, Cloud("RoleName"), Refers(ROLE), Normalise(str.lower), Reset("")] = None
    """The name of the one role that the profile holds."""
    role_ref: Reference | None = None
    role_selector: Selector | None = None
    path: Annotated[str | None, Immutable(), Implied(value="/")] = None
    """Default: /."""
    tags: TagList | None = None

    def field_errors(self) -> Iterator[FieldError]:
        yield from role_name_errors("role", self.role)
        yield from path_errors(self.path)
        yield from tag_errors(self.tags)


class Boundary(Block):
    permissions_boundary_arn: Annotated[str | None, Field(alias="permissionsBoundaryARN")] = None
    permissions_boundary_type: str | None = None


class ShownTag(Block):
    key: str | None = None
    value: str | None = None


class HeldRole(RoleStatus):
    role_name: str | None = None
    path: str | None = None
    description: str | None = None
    assume_role_policy_document: str | None = None
    max_session_duration: int | None = None
    permissions_boundary: Boundary | None = None
    tags: list[ShownTag] | None = None


class ProfileStatus(Block):
    arn: str | None = None
    instance_profile_id: Annotated[str | None, Field(alias="instanceProfileID")] = None
    instance_profile_name: str | None = None
    create_date: str | None = None
    roles: list[HeldRole] | None = None


class UpboundProfileParameters(Parameters):
    role: Annotated[str | None, Cloud("RoleName"), Refers("Role.iam"), Normalise(str.lower), Reset("")] = None
    """The name of the one role that the profile holds."""
    path: Annotated[str | None, Immutable(), Implied(value="/")] = None
    """Default: /."""
    tags: ListedTagMap | None = None

    def field_errors(self) -> Iterator[FieldError]:
        yield from role_name_errors("role", self.role)
        yield from path_errors(self.path)
        yield from tag_errors(self.tags)


class UpboundProfileStatus(UpboundProfileParameters):
    id: Annotated[str | None, Cloud("InstanceProfileName")] = None
    arn: str | None = None
    unique_id: Annotated[str | None, Cloud("InstanceProfileId")] = None
    create_date: str | None = None
    tags_all: AllTags = None


class InstanceProfileDriver(IamDriver):
    resource_type = "iam:instance-profile"
    unique_id_field = "InstanceProfileId"
    entity = "instance_profile"

    def name_error(self, name: str) -> str | None:
        return external_name_error(name, MAX_NAME)

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        # No listing has the tags of profiles, so one would save no call.
        return {
            target.name: _observation(profile, target.desired.get("RoleName", ""))
            for target in targets
            if (profile := read(api, "get_instance_profile", "InstanceProfile", InstanceProfileName=target.name))
        }

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        request = picked(target.desired, "Path") | {"Tags": tag_list(self.creation_tags(target))}
        api.call_once("iam", "create_instance_profile", InstanceProfileName=target.name, **request)
        return target.name

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        self.update_tags(api, target, observed, changed)
        if "RoleName" not in changed:
            return
        role = changed["RoleName"]
        if role and observed.fields["Roles"]:
            # The old role has to go first. A misspelt or forbidden new one must not leave the instances with neither.
            new = api.call("iam", "get_role", RoleName=role)["Role"]
            refuse(Limits(api).on_passing_role(new), "the profile keeps its role")
        _remove_roles(api, target, observed)
        if role:
            # A profile that is full after all holds a role that the read did not show yet, most likely this one.
            with retrying("LimitExceeded", "EntityAlreadyExists"), explaining_denials(api, role_name=role):
                api.call("iam", "add_role_to_instance_profile", InstanceProfileName=target.name, RoleName=role)

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        _remove_roles(api, target, observed)
        with tolerating(ABSENT):
            api.call("iam", "delete_instance_profile", InstanceProfileName=target.name)


def _observation(profile: Values, wanted_role: str) -> Observation:
    roles = profile.setdefault("Roles", [])
    for role in roles:
        profile["RoleName"] = role["RoleName"]
        role |= {name: document_text(value) for name, value in picked(role, "AssumeRolePolicyDocument").items()}
    observation = observation_of(profile, "InstanceProfileId")
    if wanted_role and wanted_role.lower() != profile.get("RoleName", "").lower():
        observation.phase, observation.reason = Phase.PENDING, f"it does not hold the role {wanted_role} yet"
    return observation


def _remove_roles(api: AwsApi, target: Target, observed: Observation) -> None:
    for role in observed.fields["Roles"]:
        with tolerating(ABSENT):
            name = role["RoleName"]
            api.call("iam", "remove_role_from_instance_profile", InstanceProfileName=target.name, RoleName=name)


_DRIVER = InstanceProfileDriver()

KINDS = [
    classic_kind("iam", "v1alpha1", "InstanceProfile", ProfileParameters, ProfileStatus, _DRIVER),
    *upbound_kinds("iam", "InstanceProfile", UpboundProfileParameters, UpboundProfileStatus, _DRIVER),
]

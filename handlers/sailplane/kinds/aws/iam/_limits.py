"""What the stack's template keeps out of manifests' reach. IAM does most of the enforcing.

These checks stop what IAM would not notice, an adoption or a launch template's change, and say why a call was denied.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from sailplane.engine.api.driver import Target
from sailplane.engine.api.errors import ReconcileError, Retryable, Terminal
from sailplane.engine.ownership.tags import STACK_TAG
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.driver import tag_map
from sailplane.kinds.aws.iam._shared import read
from sailplane.manifests.values import Values

_SYSTEM_TAG = "sailplane:system"
_PATH_TAG = "sailplane:bounded-path"
_DENIED = "AccessDenied"


class _Bounds(NamedTuple):
    boundary: str
    path: str


class Limits:
    """Each method says why manifests may not do that, or gives None. The caller's role is read at most once."""

    def __init__(self, api: AwsApi) -> None:
        self._api = api

    def on_changing_role(self, role: Values) -> str | None:
        if reason := _as_system_role(role):
            return reason
        if self._bounds and _boundary_of(role) != self._bounds.boundary:
            return f"the role {role['RoleName']} lacks the stack's permissions boundary, {self._bounds.boundary}"
        return None

    def on_passing_role(self, role: Values) -> str | None:
        if reason := _as_system_role(role):
            return reason
        if self._bounds and not role["Path"].startswith((self._bounds.path, "/aws-service-role/")):
            return f"under the stack's permissions boundary, only a role in the path {self._bounds.path} can be passed"
        return None

    def on_passing_profile(self, name_or_arn: str) -> str | None:
        """IAM does not enforce this one, so it applies even if a boundary hides the caller's own role."""
        if self._own_role is None:
            return "the caller's permissions boundary must allow iam:GetRole on its own role"
        if not self._bounds:
            return None
        name = name_or_arn.rpartition("/")[2]
        profile = read(self._api, "get_instance_profile", "InstanceProfile", InstanceProfileName=name)
        if not (profile and profile["Roles"]):
            raise Retryable(f"the instance profile {name} has no role yet to check against the permissions boundary")
        return self.on_passing_role(profile["Roles"][0])

    def on_writing_policy(self, arn: str) -> str | None:
        if self._bounds and arn.lower() == self._bounds.boundary.lower():
            return f"{arn} is the stack's permissions boundary, which no manifest may change"
        if self._bounds and not arn.partition(":policy")[2].startswith(self._bounds.path):
            return f"under the stack's permissions boundary, a policy must be in the path {self._bounds.path}"
        return None

    def on_denied(self, action: str, *, role_name: str = "", policy_arn: str = "") -> str | None:
        if policy_arn:
            return self.on_writing_policy(policy_arn)
        if role := read(self._api, "get_role", "Role", RoleName=role_name):
            check = self.on_passing_role if action == "iam:PassRole" else self.on_changing_role
            if reason := check(role):
                return reason
        return self._bounds and f"spec.forProvider.permissionsBoundary must be the stack's, {self._bounds.boundary}"

    @property
    def _bounds(self) -> _Bounds | None:
        role = self._own_role or {}
        path = tag_map(role.get("Tags")).get(_PATH_TAG)
        return _Bounds(_boundary_of(role), path) if path else None

    @cached_property
    def _own_role(self) -> Values | None:
        """Each target account has its own. None if its boundary hides it, and empty if it is otherwise unknown."""
        caller = re.search(r":assumed-role/([^/]+)/", self._api.call("sts", "get_caller_identity")["Arn"])
        if not caller:
            return {}
        try:
            return read(self._api, "get_role", "Role", RoleName=caller[1]) or {}
        except ReconcileError as error:
            if error.code != _DENIED:
                raise
            return None if "permissions boundary" in error.message else {}


def is_ours(entity: Values, target: Target) -> bool:
    return tag_map(entity.get("Tags")).get(STACK_TAG) == target.owner_tags[STACK_TAG]


def refuse(reason: str | None, outcome: str = "it is not adopted") -> None:
    if reason:
        raise Terminal(f"{reason}; {outcome}")


@contextmanager
def explaining_denials(api: AwsApi, *, role_name: str = "", policy_arn: str = "") -> Iterator[None]:
    """IAM says only that some statement denied the call."""
    try:
        yield
    except Terminal as error:
        denial = re.search(r"perform: (\S+) .* explicit deny in an identity-based policy", error.message)
        if denial and (role_name or policy_arn):
            reason = Limits(api).on_denied(denial[1], role_name=role_name, policy_arn=policy_arn)
            refuse(reason, f"IAM denied {denial[1]}")
        raise


def _as_system_role(role: Values) -> str | None:
    if _SYSTEM_TAG in tag_map(role.get("Tags")):
        return f"{role['RoleName']} is one of Sailplane's own roles, which no manifest may change or use"
    return None


def _boundary_of(role: Values) -> str:
    return str(role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn", ""))

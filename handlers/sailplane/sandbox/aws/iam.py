"""IAM: moto's, with AWS's own policies and the refusals that moto lacks."""

import functools
import json
import re
import unicodedata
from collections.abc import Iterable, Sized
from typing import Any

from moto.core.exceptions import ServiceException
from moto.core.responses import ActionResult, EmptyResult, PaginatedResult
from moto.iam.aws_managed_policies import aws_managed_policies_data
from moto.iam.models import AWSManagedPolicy, IAMBackend, InstanceProfile, ManagedPolicy, Role, iam_backends
from moto.iam.policy_validation import IAMTrustPolicyDocumentValidator
from moto.iam.responses import IamResponse

from sailplane.sandbox.aws.access.policies import Need, decision
from sailplane.sandbox.aws.trust import listed
from sailplane.sandbox.call import AwsError, Json

AWS_POLICY_PREFIX = "arn:aws:iam::aws:policy"
MAX_POLICY_CHARACTERS = 6144
MAX_INLINE_CHARACTERS = 10240
MAX_TAGS = 50

_PRINCIPAL_KINDS = {"AWS", "Service", "Federated"}
_NAME_LENGTHS = {"RoleName": 64, "PolicyName": 128, "InstanceProfileName": 128}
_DETAIL_LISTS = {
    "User": "UserDetailList",
    "Group": "GroupDetailList",
    "Role": "RoleDetailList",
    "LocalManagedPolicy": "Policies",
    "AWSManagedPolicy": "Policies",
}
_POLICY_WRITES = {
    "CreatePolicyVersion",
    "DeletePolicy",
    "DeletePolicyVersion",
    "SetDefaultPolicyVersion",
    "TagPolicy",
    "UntagPolicy",
}
_ROLE_WRITES = {
    "AddRoleToInstanceProfile",
    "AttachRolePolicy",
    "DeleteRole",
    "DeleteRolePermissionsBoundary",
    "DeleteRolePolicy",
    "DetachRolePolicy",
    "PutRolePermissionsBoundary",
    "PutRolePolicy",
    "UpdateAssumeRolePolicy",
}
"""Those that a service-linked role refuses, whatever they hold."""


class Backend(IAMBackend):
    """IAM's names ignore case, and so do the keys of a role's tags."""

    def get_role(self, role_name: str) -> Role:
        return super().get_role(_spelling(role_name, self.roles.values()) or role_name)

    def get_instance_profile(self, profile_name: str) -> InstanceProfile:
        return super().get_instance_profile(_spelling(profile_name, self.instance_profiles.values()) or profile_name)

    def get_instance_profiles_for_role(self, role_name: str) -> list[InstanceProfile]:
        return super().get_instance_profiles_for_role(self.get_role(role_name).name)

    def tag_role(self, role_name: str, tags: list[dict[str, str]]) -> None:
        role = self.get_role(role_name)
        merged = {tag["Key"].lower(): tag for tag in role.tags} | self._tag_verification(tags)
        _check_tag_count(merged)
        role.tags = list(merged.values())

    def untag_role(self, role_name: str, tag_keys: list[str]) -> None:
        super().untag_role(role_name, tag_keys)
        role, dropped = self.get_role(role_name), {key.lower() for key in tag_keys}
        role.tags = [tag for tag in role.tags if tag["Key"].lower() not in dropped]


iam_backends.backend = Backend


def find_role(arn: str) -> Role | None:
    match = re.match(r"arn:aws:iam::(\d{12}):role/", arn)
    roles = iam_backends[match[1]]["aws"].roles.values() if match else ()
    return next((role for role in roles if role.arn == arn), None)


def oidc_audiences(account: str, url: str) -> list[str] | None:
    """The client ids of the account's OpenID Connect provider at that address, given without its scheme."""
    providers = iam_backends[account]["aws"].open_id_providers.values()
    return next((provider.client_id_list for provider in providers if provider.url.rstrip("/") == url), None)


class Iam(IamResponse):
    def call_action(self) -> Any:
        try:
            self._check_request()
        except ServiceException as error:
            return self.serialized(ActionResult(error))
        return super().call_action()

    def create_role(self) -> ActionResult:
        _check_trust_policy(self.params["AssumeRolePolicyDocument"])
        if _spelling(name := self.params["RoleName"], self.backend.roles.values()):
            raise AwsError("EntityAlreadyExists", f"Role with name {name} already exists.")
        return super().create_role()

    def update_assume_role_policy(self) -> ActionResult:
        _check_trust_policy(self.params["PolicyDocument"])
        return super().update_assume_role_policy()

    def update_role(self) -> ActionResult:
        """An omitted description stays as it is, and an omitted duration goes back to an hour."""
        role = self.backend.get_role(self.params["RoleName"])
        role.description = self.params.get("Description", role.description)
        role.max_session_duration = self.params.get("MaxSessionDuration", 3600)
        return EmptyResult()

    def delete_role(self) -> ActionResult:
        self.params["RoleName"] = self.backend.get_role(self.params["RoleName"]).name
        return super().delete_role()

    def list_roles(self) -> ActionResult:
        result = super().list_roles()
        listing: Any = result.result
        listing["Roles"] = [_as_listed(role) for role in listing["Roles"]]
        return result

    def put_role_policy(self) -> ActionResult:
        role = self.backend.get_role(self.params["RoleName"])
        documents = role.policies | {self.params["PolicyName"]: self.params["PolicyDocument"]}
        if _size("".join(documents.values())) > MAX_INLINE_CHARACTERS:
            message = f"Maximum policy size of {MAX_INLINE_CHARACTERS} bytes exceeded for role {role.name}"
            raise AwsError("LimitExceeded", message)
        return super().put_role_policy()

    def get_account_authorization_details(self) -> ActionResult:
        """One page spans the lists. Of AWS's own policies, it has those that are attached."""
        backend = self.backend
        policies = {arn: _policy_detail(policy) for arn, policy in backend.managed_policies.items()}
        aws_own = {arn: policies.pop(arn) for arn in list(policies) if arn.startswith(AWS_POLICY_PREFIX)}
        entities: dict[str, Iterable[Any]] = {
            "User": backend.users.values(),
            "Group": backend.groups.values(),
            "Role": backend.roles.values(),
            "LocalManagedPolicy": policies.values(),
            "AWSManagedPolicy": [policy for policy in aws_own.values() if policy["AttachmentCount"]],
        }
        kinds, marker = self.params.get("Filter") or entities, self.params.get("Marker", "0")
        if not marker.isdecimal():
            raise AwsError("InvalidInput", "Invalid Marker.")
        found = [(name, entity) for kind, name in _DETAIL_LISTS.items() if kind in kinds for entity in entities[kind]]
        start = int(marker)
        end = start + self.params.get("MaxItems", 100)
        page = {name: [entity for key, entity in found[start:end] if key == name] for name in _DETAIL_LISTS.values()}
        return ActionResult(page | {"IsTruncated": end < len(found), "Marker": str(end) if end < len(found) else None})

    def create_policy(self) -> ActionResult:
        own = [policy for arn, policy in self.backend.managed_policies.items() if not arn.startswith(AWS_POLICY_PREFIX)]
        if _spelling(name := self.params["PolicyName"], own):
            message = f"A policy called {name} already exists. Duplicate names are not allowed."
            raise AwsError("EntityAlreadyExists", message)
        if not re.fullmatch(r"(/[A-Za-z0-9.,+@=_-]+)*/", self.params.get("Path", "/")):
            raise AwsError("ValidationError", "The specified value for path is invalid.")
        _check_policy_size(self.params["PolicyDocument"])
        return super().create_policy()

    def create_policy_version(self) -> ActionResult:
        _check_policy_size(self.params["PolicyDocument"])
        return super().create_policy_version()

    def delete_policy(self) -> ActionResult:
        if any(role.permissions_boundary_arn == self.params["PolicyArn"] for role in self.backend.roles.values()):
            raise AwsError("DeleteConflict", "Cannot delete a policy attached to entities.")
        return super().delete_policy()

    def list_entities_for_policy(self) -> ActionResult:
        """With the roles that have it as their boundary."""
        arn, result = self.params["PolicyArn"], super().list_entities_for_policy()
        self.backend.get_policy(arn)
        listing: Any = result.result
        if self.params.get("EntityFilter", "Role") == "Role":
            usage = self.params.get("PolicyUsageFilter")
            listing["PolicyRoles"] = [
                role
                for role in self.backend.roles.values()
                if (usage != "PermissionsBoundary" and role in listing["PolicyRoles"])
                or (usage != "PermissionsPolicy" and role.permissions_boundary_arn == arn)
            ]
        return result

    def list_policies(self) -> ActionResult:
        if self.params.get("Scope") != "Local" and not self.params.get("OnlyAttached"):
            for arn in _aws_policies():
                self._load_aws_policy(arn)
        return super().list_policies()

    def create_instance_profile(self) -> ActionResult:
        if _spelling(name := self.params["InstanceProfileName"], self.backend.instance_profiles.values()):
            raise AwsError("EntityAlreadyExists", f"Instance Profile {name} already exists.")
        return super().create_instance_profile()

    def list_instance_profiles(self) -> ActionResult:
        return _without_profile_tags(super().list_instance_profiles())

    def list_instance_profiles_for_role(self) -> ActionResult:
        return _without_profile_tags(super().list_instance_profiles_for_role())

    def list_instance_profile_tags(self) -> ActionResult:
        tags = self.backend.get_instance_profile(self.params["InstanceProfileName"]).tags
        return PaginatedResult({"Tags": sorted(tags, key=lambda tag: tag["Key"])})

    def tag_instance_profile(self) -> ActionResult:
        profile = self.backend.get_instance_profile(self.params["InstanceProfileName"])
        _check_tag_count({tag["Key"] for tag in (*profile.tags, *self.params["Tags"])})
        return super().tag_instance_profile()

    def tag_policy(self) -> ActionResult:
        policy = self.backend.get_policy(self.params["PolicyArn"])
        _check_tag_count({tag["Key"] for tag in (*policy.get_tags(), *self.params["Tags"])})
        return super().tag_policy()

    def delete_instance_profile(self) -> ActionResult:
        self.params["InstanceProfileName"] = self.backend.get_instance_profile(self.params["InstanceProfileName"]).name
        return super().delete_instance_profile()

    def remove_role_from_instance_profile(self) -> ActionResult:
        profile = self.backend.get_instance_profile(self.params["InstanceProfileName"])
        if (role := self.backend.get_role(self.params["RoleName"])) not in profile.roles:
            raise AwsError("NoSuchEntity", f"The role {role.name} is not in instance profile {profile.name}.")
        return super().remove_role_from_instance_profile()

    def simulate_custom_policy(self) -> ActionResult:
        params = self.params
        layers = [params[name] for name in ("PolicyInputList", "PermissionsBoundaryPolicyInputList") if name in params]
        context = {entry["ContextKeyName"]: entry["ContextKeyValues"] for entry in params.get("ContextEntries", ())}
        resources = params.get("ResourceArns", ["*"])
        needs = [Need(action, resource, context) for action in params["ActionNames"] for resource in resources]
        results = [
            {"EvalActionName": n.action, "EvalResourceName": n.resource, "EvalDecision": decision(n, *layers)}
            for n in needs
        ]
        return ActionResult({"EvaluationResults": results, "IsTruncated": False})

    def _check_request(self) -> None:
        params = self.params
        for field, length in _NAME_LENGTHS.items():
            if field in params and not re.fullmatch(rf"[\w+=,.@-]{{1,{length}}}", params[field], re.ASCII):
                rule = f"It must contain only alphanumeric characters and/or +=,.@_- and be at most {length} long."
                raise AwsError("ValidationError", f"The specified value for {field} is invalid. {rule}")
        if not re.fullmatch(r"/|/[!-~]{1,510}/", params.get("Path", "/")):
            raise AwsError("ValidationError", "The specified value for path is invalid. It must begin and end with /.")
        if not 3600 <= params.get("MaxSessionDuration", 3600) <= 43200:
            raise AwsError("ValidationError", "The value at 'maxSessionDuration' must be between 3600 and 43200.")
        if len(params.get("Description", "")) > 1000:
            raise AwsError("ValidationError", "The value at 'description' must have a length of at most 1000.")
        if "RoleName" in params and not re.fullmatch(r"[\t\n\r -~\xa1-\xff]*", params.get("Description", "")):
            raise AwsError("ValidationError", "The value at 'description' must have only printable Latin-1 characters.")
        check_tags(params.get("Tags", []))

        role = self.backend.get_role(params["RoleName"]) if self._get_action() in _ROLE_WRITES else None
        if role and role.path.startswith("/aws-service-role/"):
            message = f"Cannot perform the operation on the protected role '{role.name}': only AWS can modify it"
            raise AwsError("UnmodifiableEntity", message)

        policy, boundary = params.get("PolicyArn", ""), params.get("PermissionsBoundary")
        if policy.startswith(AWS_POLICY_PREFIX) and self._get_action() in _POLICY_WRITES:
            raise AwsError("AccessDenied", "Cannot modify policies outside your own account.", 403)
        self._load_aws_policy(boundary or policy)
        if boundary and boundary not in self.backend.managed_policies:
            raise AwsError("NoSuchEntity", f"Scope ARN: {boundary} does not exist or is not attachable.")

    def _load_aws_policy(self, arn: str) -> None:
        """On first mention: loading them all would slow every start and every new account."""
        if arn.startswith(AWS_POLICY_PREFIX) and arn not in self.backend.managed_policies and arn in _aws_policies():
            name = arn.rpartition("/")[2]
            policy = AWSManagedPolicy.from_data(name, self.current_account, self.region, _aws_policies()[arn])
            self.backend.managed_policies[arn] = policy


@functools.cache
def _aws_policies() -> dict[str, Json]:
    policies = json.loads(aws_managed_policies_data)
    return {f"{AWS_POLICY_PREFIX}{policy['Path']}{name}": policy for name, policy in policies.items()}


def _spelling(name: str, entities: Iterable[Any]) -> str | None:
    return next((entity.name for entity in entities if entity.name.lower() == name.lower()), None)


def _as_listed(role: Role) -> Role:
    """A listing leaves out tags, the permissions boundary and the last use."""
    view = object.__new__(type(role))
    vars(view).update(vars(role), tags=None, permissions_boundary_arn=None, last_used=None)
    return view


def _without_profile_tags(result: ActionResult) -> ActionResult:
    listing: Any = result.result
    listing["InstanceProfiles"] = [
        {
            "InstanceProfileName": profile.name,
            "InstanceProfileId": profile.id,
            "Arn": profile.arn,
            "Path": profile.path,
            "CreateDate": profile.create_date,
            "Roles": list(map(_as_listed, profile.roles)),
        }
        for profile in listing["InstanceProfiles"]
    ]
    return result


def _policy_detail(policy: ManagedPolicy) -> Json:
    return {
        "PolicyName": policy.name,
        "PolicyId": policy.id,
        "Arn": policy.arn,
        "Path": policy.path,
        "DefaultVersionId": policy.default_version_id,
        "AttachmentCount": policy.attachment_count,
        "IsAttachable": True,
        "Description": policy.description or None,
        "CreateDate": policy.create_date,
        "UpdateDate": policy.update_date,
        "PolicyVersionList": policy.policy_version_list,
    }


def check_tags(tags: list[Json]) -> None:
    """The rules that IAM's tags and STS's session tags share."""
    _check_tag_count(tags)
    for tag in tags:
        key, value = tag.get("Key", ""), tag.get("Value", "")
        is_plain = all(unicodedata.category(char)[0] in "LZN" or char in "_.:/=+-@" for char in key + value)
        if not (is_plain and 1 <= len(key) <= 128 and len(value) <= 256):
            rule = "letters, digits, spaces and _.:/=+-@, at most 128 in its key and 256 in its value"
            raise AwsError("ValidationError", f"The tag '{key}' must have only {rule}.")
        if key.lower().startswith("aws:"):
            raise AwsError("InvalidInput", "Tag keys beginning with aws: are reserved for system use.")


def _check_tag_count(tags: Sized) -> None:
    if len(tags) > MAX_TAGS:
        raise AwsError("LimitExceeded", "The number of tags has reached the maximum limit.")


def _size(document: str) -> int:
    return len("".join(document.split()))


def _check_trust_policy(document: str) -> None:
    IAMTrustPolicyDocumentValidator(document).validate()
    for statement in listed(json.loads(document)["Statement"]):
        principal = statement.get("Principal")
        if not principal:
            raise AwsError("MalformedPolicyDocument", "Missing required field Principal")
        if not isinstance(principal, dict) or not principal.keys() <= _PRINCIPAL_KINDS:
            raise AwsError("MalformedPolicyDocument", f"Invalid principal in policy: {json.dumps(principal)}")


def _check_policy_size(document: str) -> None:
    if _size(document) > MAX_POLICY_CHARACTERS:
        raise AwsError("LimitExceeded", f"Cannot exceed quota for PolicySize: {MAX_POLICY_CHARACTERS}")

"""The managed policies that are attached to a role: a list of ARNs."""

from collections.abc import Iterable

from sailplane.engine.api.driver import Entry
from sailplane.engine.api.errors import ReconcileError, tolerating
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.iam._policy_names import explaining_absence
from sailplane.kinds.aws.iam._shared import ABSENT, besides

ATTACHED_POLICIES = "ManagedPolicyArns"
ATTACHING_KINDS = ("Role", "RolePolicyAttachment")


def attachment_entry(role: str | None, arn: str | None) -> Entry:
    return (role and role.lower(), arn and arn.lower())


def attached_policies(api: AwsApi, role: str) -> list[str]:
    policies = api.pages("iam", "list_attached_role_policies", "AttachedPolicies", RoleName=role)
    return [policy["PolicyArn"] for policy in policies]


def set_attached_policies(api: AwsApi, role: str, present: list[str], wanted: list[str]) -> None:
    """Detaches last, so a misspelt ARN takes no permission away. A full role swaps one by one, if all will fit."""
    missing, surplus = besides(wanted, present), besides(present, wanted)
    while missing:
        try:
            with explaining_absence(api, missing[0]):
                api.call("iam", "attach_role_policy", RoleName=role, PolicyArn=missing[0])
        except ReconcileError as error:
            if error.code != "LimitExceeded" or len(missing) > len(surplus):
                raise
            detach_policies(api, role, [surplus.pop()])
        else:
            del missing[0]
    detach_policies(api, role, surplus)


def detach_policies(api: AwsApi, role: str, arns: Iterable[str]) -> None:
    for arn in arns:
        with tolerating(ABSENT):
            api.call("iam", "detach_role_policy", RoleName=role, PolicyArn=arn)

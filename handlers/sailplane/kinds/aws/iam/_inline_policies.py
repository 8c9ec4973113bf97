"""The policies that are stored inside a role: a list of `PolicyName` and `PolicyDocument`."""

from collections.abc import Iterable

from sailplane.engine.api.driver import Entry
from sailplane.engine.api.errors import ReconcileError, tolerating
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.iam._documents import canonical_document, document_size
from sailplane.kinds.aws.iam._shared import ABSENT, besides
from sailplane.manifests.values import Values

INLINE_POLICIES = "RolePolicyList"


def inline_entry(role: str, policy_name: str | None) -> Entry:
    return (role.lower(), "inline", policy_name and policy_name.lower())


def inline_policy_names(api: AwsApi, role: str) -> list[str]:
    return [str(name) for name in api.pages("iam", "list_role_policies", "PolicyNames", RoleName=role)]


def read_inline_policies(api: AwsApi, role: str) -> list[Values]:
    policies = []
    for name in inline_policy_names(api, role):
        with tolerating(ABSENT):
            policies.append(api.call("iam", "get_role_policy", RoleName=role, PolicyName=name))
    return policies


def set_inline_policies(api: AwsApi, role: str, present: list[Values], wanted: list[Values]) -> None:
    """Overwrites in place and deletes last, so a document that IAM refuses takes no permission away."""
    dropped = besides((policy["PolicyName"] for policy in present), (policy["PolicyName"] for policy in wanted))
    writes = _writes(present, wanted)
    try:
        _put(api, role, writes)
    except ReconcileError as error:
        if error.code != "LimitExceeded":
            raise
        delete_inline_policies(api, role, dropped)
        _put(api, role, writes)
    else:
        delete_inline_policies(api, role, dropped)


def _writes(present: list[Values], wanted: list[Values]) -> list[tuple[str, str]]:
    """Names, as IAM already spells them, and documents. They share one quota, so those that shrink go first."""
    by_name = {policy["PolicyName"].lower(): (policy["PolicyName"], policy["PolicyDocument"]) for policy in present}
    writes = []
    for policy in wanted:
        new = policy["PolicyDocument"]
        name, old = by_name.get(policy["PolicyName"].lower(), (policy["PolicyName"], ""))
        if canonical_document(old) != canonical_document(new):
            writes.append((document_size(new) - document_size(old), name, new))
    return [(name, document) for _, name, document in sorted(writes)]


def _put(api: AwsApi, role: str, writes: list[tuple[str, str]]) -> None:
    for name, document in writes:
        api.call("iam", "put_role_policy", RoleName=role, PolicyName=name, PolicyDocument=document)


def delete_inline_policies(api: AwsApi, role: str, names: Iterable[str]) -> None:
    for name in names:
        with tolerating(ABSENT):
            api.call("iam", "delete_role_policy", RoleName=role, PolicyName=name)

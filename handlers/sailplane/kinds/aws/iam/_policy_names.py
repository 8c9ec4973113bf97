"""Finds a policy by its name alone. IAM wants the whole ARN, and the path or the account in it is often got wrong."""

from collections.abc import Iterator
from contextlib import contextmanager

from sailplane.engine.api.errors import ReconcileError, Terminal
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.driver import short_name
from sailplane.kinds.aws.iam._shared import ABSENT, PAGE_SIZE


def is_aws_policy(arn: str) -> bool:
    return ":iam::aws:policy/" in arn


def namesakes(api: AwsApi, name_or_arn: str) -> list[str]:
    """The other ARNs, of the account's policies and of AWS's, that end in this name."""
    name, scope = short_name(name_or_arn).lower(), "AWS" if is_aws_policy(name_or_arn) else "All"
    policies = api.pages("iam", "list_policies", "Policies", Scope=scope, MaxItems=PAGE_SIZE)
    return sorted({policy["Arn"] for policy in policies if policy["PolicyName"].lower() == name} - {name_or_arn})


@contextmanager
def explaining_absence(api: AwsApi, arn: str) -> Iterator[None]:
    """IAM says that a policy of AWS's does not exist when only the path is wrong. No retry would mend that."""
    try:
        yield
    except ReconcileError as problem:
        if problem.code == ABSENT and is_aws_policy(arn) and arn in problem.message and (found := namesakes(api, arn)):
            raise Terminal(f"the ARN of AWS's policy {short_name(arn)} is {found[0]}", code=ABSENT) from problem
        raise

"""Finds a policy by its name alone. IAM wants the whole ARN, and the path or the account in it is often got wrong."""

from collections.abc import Iterator
from contextlib import contextmanager

from sailplane.engine.api.errors import ReconcileError, Terminal
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.driver import short_name
from sailplane.kinds.aws.iam._shared import ABSENT, PAGE_SIZE


def is_aws_policy(arn: str) -> bool:
    return ":iam::aws:policy/" in arn


def arns_named(api: AwsApi, name_or_arn: str) -> list[str]:
    """The other ARNs, of the account's policies and of AWS's, that end in this name."""
    name, scope = short_name(name_or_arn).lower(), "AWS" if is_aws_policy(name_or_arn) else "All"
    policies = api.pages("iam", "list_policies", "Policies", Scope=scope, MaxItems=PAGE_SIZE)
    return sorted({policy["Arn"] for policy in policies if policy["PolicyName"].lower() == name} - {name_or_arn})


@contextmanager
def explaining_absence(api: AwsApi, arn: str) -> Iterator[None]:
    """IAM reports an AWS-managed policy as missing when only its path is wrong. This names the right ARN."""
    try:
        yield
    except ReconcileError as error:
        if error.code == ABSENT and is_aws_policy(arn) and arn in error.message and (found := arns_named(api, arn)):
            raise Terminal(f"the ARN of AWS's policy {short_name(arn)} is {found[0]}", code=ABSENT) from error
        raise

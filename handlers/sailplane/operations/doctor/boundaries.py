"""How much power whoever writes manifests has: in the stack's account, and wherever a ProviderConfig leads."""

import json
from collections.abc import Iterator

from sailplane.kinds.aws import identities
from sailplane.operations.doctor.context import REDEPLOY, CheckContext, Finding
from sailplane.query.text import brief

_ADOPT = "deploy infra/boundary.yaml, and give its output to {} as PermissionsBoundary"
_ANYTHING = json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]})
_ESCALATING_ACTIONS = [
    "iam:AttachRolePolicy",
    "iam:CreateRole",
    "iam:DeleteRolePermissionsBoundary",
    "iam:PutRolePolicy",
    "iam:UpdateAssumeRolePolicy",
]


def of_stack(context: CheckContext) -> Iterator[Finding]:
    boundary = context.stack.parameters.get("PermissionsBoundary", "")
    if not boundary.startswith("arn:"):
        message = "there is none, so whoever can write to the bucket or a queue can make an administrator's role"
        yield Finding("warning", message, _ADOPT.format("the stack"))
        return
    role = context.client("iam").get_role(RoleName=context.resources["ReconcileRole"])["Role"]
    if role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn") != boundary:
        yield Finding("broken", f"the reconciler's role no longer carries {boundary}", REDEPLOY)
    elif allowed := _escalations(context, boundary, account_arn=role["Arn"].partition(":role/")[0]):
        message = f"{boundary} lets a manifest's role call {', '.join(allowed)}, and so make an administrator's role"
        yield Finding("warning", message, _ADOPT.format("the stack"))
    else:
        yield Finding("ok", f"{boundary} caps every role that a manifest makes")


def _escalations(context: CheckContext, boundary: str, account_arn: str) -> list[str]:
    """Asks IAM what a role within the boundary could do to another, if a manifest gave it every permission."""
    iam = context.client("iam")
    version = iam.get_policy(PolicyArn=boundary)["Policy"]["DefaultVersionId"]
    document = iam.get_policy_version(PolicyArn=boundary, VersionId=version)["PolicyVersion"]["Document"]
    role = f"{account_arn}:role{context.stack.parameters['BoundedPath']}any"
    results = iam.simulate_custom_policy(
        PolicyInputList=[_ANYTHING],
        PermissionsBoundaryPolicyInputList=[json.dumps(document)],
        ActionNames=_ESCALATING_ACTIONS,
        ResourceArns=[role],
        ContextEntries=[{"ContextKeyName": "aws:PrincipalArn", "ContextKeyValues": [role], "ContextKeyType": "string"}],
    )["EvaluationResults"]
    return [result["EvalActionName"] for result in results if result["EvalDecision"] == "allowed"]


def of_provider_configs(context: CheckContext) -> Iterator[Finding]:
    """Their roles trust only the reconciler, so a probe asks it to inspect them."""
    services = context.stack.services
    if not any(identities.configs_with_one(services)):
        return
    if not context.probe(identities.PROBE):
        remedy = "fix aws-reconciler if that is broken, or else allow more time with --timeout"
        yield Finding("unknown", f"not checked: the reconciler did not answer within {brief(context.timeout)}", remedy)
        return
    for config, arn, boundary, trouble in identities.reported(services.table):
        if boundary:
            yield Finding("ok", f"{config} acts as {arn}, within {boundary}")
        elif trouble:
            remedy = "check that its keys work, and that its role trusts the reconciler and may read itself"
            yield Finding("warning", f"{config} could not be looked into: {trouble}", remedy)
        elif ":role/" in arn:
            message = f"{config} acts as {arn}, which has no boundary, so a manifest has all of that role's power"
            yield Finding("warning", message, _ADOPT.format("that account's infra/target-account.yaml"))
        else:
            message = f"{config} acts as {arn}, so a manifest has all the power of those keys"
            yield Finding("warning", message, "have it assume the role of infra/target-account.yaml instead")

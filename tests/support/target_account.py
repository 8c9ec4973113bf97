"""The role of infra/target-account.yaml: it may do to resources what the reconciler may, and deploys far quicker."""

import functools
from pathlib import Path

from samtranslator.yaml_helper import yaml_parse

from sailplane.sandbox.identity import ACCOUNT
from sailplane.sandbox.stack.deployment import Deployment
from sailplane.sandbox.stack.template import Template


@functools.cache
def _body():
    return yaml_parse((Path(__file__).parents[2] / "infra/target-account.yaml").read_text())


def deploy_target_role(cloud, **parameters):
    """Returns its `Ref` and `Arn`. The sandbox holds it to its policies."""
    defaults = {name: parameter.get("Default") for name, parameter in _body()["Parameters"].items()}
    given = defaults | {"ReconcileRoleArn": f"arn:aws:iam::{ACCOUNT}:root", "PermissionsBoundary": "none"}
    given |= {"ManageNatGateways": "true"} | parameters
    return Deployment(cloud.application, cloud.endpoint, Template(_body(), given), None).resources["Role"]

"""Starts the runner: a CodeBuild build that runs the provider function's own package, with its settings."""

import json
import os

from sailplane.adapters.aws_errors import as_reconcile_errors
from sailplane.adapters.clients import Clients
from sailplane.engine.api.errors import Retryable, Terminal
from sailplane.engine.runtime.lease import Lease
from sailplane.engine.store.table import ItemKey

_LEASE = "SAILPLANE_LEASE"
_SETTINGS = ("SAILPLANE_", "POWERTOOLS_", "AWS_SDK_UA_APP_ID")


def start_runner(clients: Clients, lease: Lease) -> str:
    """Returns its name. If the outcome is unknown the lease is given up, and a build that did start finds that."""
    token = lease.schedule.lease_token
    variables = {name: value for name, value in os.environ.items() if name.startswith(_SETTINGS) and value}
    variables[_LEASE] = json.dumps([*lease.key, token])
    try:
        with as_reconcile_errors("StartBuild", writes=False):
            reply = clients.get("codebuild").start_build(
                projectName=os.environ["SAILPLANE_RUNNER"],
                environmentVariablesOverride=[{"name": name, "value": value} for name, value in variables.items()],
                idempotencyToken=token,
            )
    except Terminal as error:
        # Such as the account's quota of builds. Nothing is wrong with the manifest.
        raise Retryable(f"CodeBuild did not start the runner: {error.message}", code=error.code) from None
    return _name(reply["build"]["id"])


def delegated_lease() -> tuple[ItemKey, str]:
    """In the runner: its record, and the token of the lease to take over."""
    pk, sk, token = json.loads(os.environ[_LEASE])
    return ItemKey(pk, sk), token


def own_name() -> str:
    return _name(os.environ["CODEBUILD_BUILD_ID"])


def _name(build_id: str) -> str:
    return f"the CodeBuild build {build_id}"

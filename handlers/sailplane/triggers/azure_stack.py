"""What the Function app's two processes share: the way to the AWS stack, and what a failure may say."""

import logging
import os
import time
from collections.abc import Callable
from functools import cached_property

from sailplane.adapters import entra
from sailplane.adapters.aws_errors import as_reconcile_errors
from sailplane.adapters.web_identity import WebIdentityRole
from sailplane.adapters.wiring import Wiring
from sailplane.engine.api.errors import described
from sailplane.engine.store.services import Connector, Services, TryLater
from sailplane.manifests.values import Values

TIMEOUT_SECONDS = 120
"""Of all work but the provider's, and so of its leases. The app enforces it, as host.json has one timeout for all."""
_SETTINGS_SECONDS = 300

# The host records whatever is logged, and the SDKs' own logs hold requests and replies.
for _sdk in ("azure.core", "azure.identity", "azure.storage", "botocore", "msal", "urllib3"):
    logging.getLogger(_sdk).setLevel(logging.ERROR)


class AwsStack:
    def __init__(self, azure: Callable[[Values], Connector]) -> None:
        """`azure` is given the stack's entry of DescribeStacks."""
        self._azure = azure
        self._services: Services | None = None
        self._read_at = 0.0

    @cached_property
    def role(self) -> WebIdentityRole:
        identity, scope = entra.managed_identity(), f"{os.environ['SAILPLANE_AWS_AUDIENCE']}/.default"
        return WebIdentityRole(
            os.environ["SAILPLANE_AWS_ROLE_ARN"],
            os.environ["SAILPLANE_AWS_REGION"],
            lambda: identity.get_token(scope).token,
            TIMEOUT_SECONDS,
        )

    def services(self) -> Services:
        clients = self.role.clients()
        # The settings come from the AWS stack, so that Lambda and the Function app cannot disagree.
        if self._services is None or time.time() >= self._read_at + _SETTINGS_SECONDS:
            with as_reconcile_errors("DescribeStacks", writes=False):
                reply = clients.get("cloudformation").describe_stacks(StackName=os.environ["SAILPLANE_STACK"])
            [stack] = reply["Stacks"]
            self._services, self._read_at = Wiring.of_stack(stack, clients, self._azure(stack)).services, time.time()
        return self._services


def provider_client_id() -> str:
    """Of the providers' identity. Empty unless the deployment asked for provider kinds."""
    return os.environ.get("SAILPLANE_PROVIDER_CLIENT_ID", "")


def cause_of(error: Exception) -> str:
    return str(error) if isinstance(error, TryLater) else described(error)

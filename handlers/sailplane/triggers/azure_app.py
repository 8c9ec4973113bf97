"""The Function app's two queues: work that the relay sends, and manifests that people send."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from azure.functions import QueueMessage

from sailplane.adapters import entra
from sailplane.adapters.aws_errors import as_reconcile_errors
from sailplane.adapters.azure_connections import AzureConnector
from sailplane.adapters.outbox import task_in
from sailplane.adapters.web_identity import WebIdentityRole
from sailplane.adapters.wiring import Wiring, azure_subscription
from sailplane.engine.api.errors import Terminal, described
from sailplane.engine.manager import reconcile
from sailplane.engine.sources.messages import Message, accept_message
from sailplane.engine.store import probes
from sailplane.engine.store.services import Services, TryLater
from sailplane.triggers.routing import is_azure_work

TIMEOUT_SECONDS = 120
"""`functionTimeout` in host.json. The length of a lease derives from it."""

_SETTINGS_SECONDS = 300
_REST_OF_THE_SECOND = 0.999

# The host records whatever is logged, and the SDKs' own logs hold requests and replies.
for _sdk in ("azure.core", "azure.identity", "azure.storage", "botocore", "msal", "urllib3"):
    logging.getLogger(_sdk).setLevel(logging.ERROR)


class MessageFailed(Exception):
    """The host logs it and delivers the message again, until that goes to the poison queue."""


class Handlers:
    """One invocation runs at a time, as on Lambda: pydantic builds a model on first use, which threads would corrupt.

    So host.json gives an instance one message at a time, and the app scales by adding instances.
    """

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._role: WebIdentityRole | None = None
        self._services: Services | None = None
        self._read_at = 0.0
        self._connector = cache(lambda subscription: AzureConnector(entra.managed_identity, subscription))

    def work(self, message: QueueMessage) -> None:
        with self._invocation() as services:
            task = task_in(message.get_body().decode(errors="replace"))
            if task is None or not is_azure_work(task):
                raise Terminal("it is not a work message for Azure")
            if task.pk == probes.PARTITION:
                probes.answer_probe(services.table, task.sk)
                return
            for failure in reconcile(services, [task]).values():
                raise failure

    def manifests(self, message: QueueMessage) -> None:
        with self._invocation() as services:
            if not (message.id and message.insertion_time):
                raise Terminal("it has no id or no insertion time")
            # A sender's own timestamp is capped at this time. Rounding down would make messages of one second tie.
            sent_at = int(message.insertion_time.timestamp()) + _REST_OF_THE_SECOND
            accept_message(services, Message(message.id, message.get_body(), sent_at))

    @contextmanager
    def _invocation(self) -> Iterator[Services]:
        deadline = time.time() + TIMEOUT_SECONDS  # The host's timeout includes the wait for the lock.
        try:
            with self._turn:
                yield self._services_until(deadline)
        except Exception as error:
            raise MessageFailed(str(error) if isinstance(error, TryLater) else described(error)) from None

    def _services_until(self, deadline: float) -> Services:
        self._role = self._role or _aws_role()
        clients = self._role.clients()
        # The settings come from the AWS stack, so that Lambda and the Function app cannot disagree.
        if self._services is None or time.time() >= self._read_at + _SETTINGS_SECONDS:
            with as_reconcile_errors("DescribeStacks", writes=False):
                reply = clients.get("cloudformation").describe_stacks(StackName=os.environ["SAILPLANE_STACK"])
            [stack] = reply["Stacks"]
            wiring = Wiring.of_stack(stack, clients, self._connector(azure_subscription(stack)))
            self._services, self._read_at = wiring.services, time.time()
        return replace(self._services, deadline=deadline)


def _aws_role() -> WebIdentityRole:
    identity, scope = entra.managed_identity(), f"{os.environ['SAILPLANE_AWS_AUDIENCE']}/.default"
    return WebIdentityRole(
        os.environ["SAILPLANE_AWS_ROLE_ARN"],
        os.environ["SAILPLANE_AWS_REGION"],
        lambda: identity.get_token(scope).token,
        TIMEOUT_SECONDS,
    )

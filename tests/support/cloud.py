"""The sandbox's cloud as a test sees it: a virtual clock, a log of calls, and errors on demand."""

import functools
import json
import os
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from unittest.mock import patch
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import boto3
import pytest
import time_machine
from botocore.config import Config
from botocore.exceptions import ClientError

from sailplane.sandbox.azure.apps.apps import App
from sailplane.sandbox.azure.call import AzureCall, AzureError
from sailplane.sandbox.call import AwsError, Call
from sailplane.sandbox.identity import ACCOUNT, AZURE_SUBSCRIPTION, REGION, Principal

CALL_SECONDS = 0.001  # Each call takes a moment, so that what happens later has a later timestamp.


@contextmanager
def refused(code, text=""):
    """Expects an AWS error with that code, and that text in its message."""
    with pytest.raises(ClientError) as caught:
        yield caught
    error = caught.value.response["Error"]
    assert error["Code"] == code, error
    assert text in error["Message"], error


@functools.cache
def _users_session():
    """One serves all tests, as each client is given its own keys, region and endpoint."""
    return boto3.Session()


def _azure_id(path):
    return path if path.startswith("/") else f"/subscriptions/{AZURE_SUBSCRIPTION}/{path}"


@dataclass
class Fault:
    pattern: str
    error: AzureError
    after: bool
    remaining: float
    when: Callable[[Call | AzureCall], bool]

    def reply(self, call):
        if isinstance(call, AzureCall):
            return call.refuse(self.error)
        return call.reply(AwsError(self.error.code, self.error.message, self.error.status))


class LocalCloud:
    def __init__(self, application, endpoint, start):
        self.application = application
        self.endpoint = endpoint
        self.log: list[Call | AzureCall] = []
        """Every call in order, each with `name`, `params`, `region`, `caller.account` and `caller.function`.

        An ARM call's `params` is its JSON body, and it also has a `path`.
        """
        self._start = start
        self._faults = []
        self._clients = {}

    def __enter__(self):
        self._cleanup = cleanup = ExitStack()
        self._clock = cleanup.enter_context(time_machine.travel(self._start, tick=False))
        self.application.reset()
        self.application.interceptors.append(self._intercept)
        self.env = {"AWS_ENDPOINT_URL": self.endpoint, "AWS_DEFAULT_REGION": REGION}
        self.env |= {"AZURE_AUTHORITY_HOST": self.endpoint, "SAILPLANE_ARM_ENDPOINT": self.endpoint}
        self.env |= self.application.keyring.issue(Principal())
        cleanup.enter_context(patch.dict(os.environ, self.env))
        cleanup.enter_context(patch("boto3.DEFAULT_SESSION", None))
        return self

    def __exit__(self, *exception):
        for client in self._clients.values():
            client.close()
        self._cleanup.close()

    def aws(self, service, region=None, account=ACCOUNT):
        """A user's client, which does not retry."""
        return self.aws_as(Principal(account), service, region)

    def aws_as(self, principal, service, region=None):
        key = (service, region or REGION, principal)
        if key not in self._clients:
            keys = self.application.keyring.issue(principal)
            credentials = {name.lower(): keys[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
            config = Config(retries={"total_max_attempts": 1})
            self._clients[key] = _users_session().client(
                service, key[1], endpoint_url=self.endpoint, config=config, **credentials
            )
        return self._clients[key]

    def arm(self, path, method="GET", body=None):
        """A user's call to Resource Manager: the reply's JSON, None for a 404, and `AzureError` for other refusals.

        The path is an id, or starts below the default subscription (`resourceGroups/shop`). It does not wait for
        the operation that a write starts: `advance` does.
        """
        url = f"{self.endpoint}{_azure_id(path)}{'&' if '?' in path else '?'}api-version=2026-07-01"
        headers = {"Authorization": "Bearer user", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            with urlopen(Request(url, data, headers, method=method)) as reply:
                return json.loads(reply.read() or "{}")
        except HTTPError as refusal:
            with refusal:
                if refusal.code == 404:
                    return None
                raise AzureError(**json.load(refusal)["error"], status=refusal.code) from None

    def running_secrets(self, app):
        """For each active revision of the app at that path, the secret values that it was started with."""
        with self.application.lock:
            self.application.timeline.catch_up()
            revisions = self.application.azure.store.find(App, _azure_id(app)).revisions
            return {revision.name: revision.secrets for revision in revisions.active}

    def advance(self, seconds):
        """Moves the clock, and delivers nothing."""
        self._clock.shift(seconds)

    def set_transition_seconds(self, seconds):
        self.application.timeline.transition_seconds = seconds

    def calls(self):
        """The calls that handlers have made, such as `{"batch:DescribeJobQueues": 3}`."""
        return Counter(self.application.calls)

    def fail(
        self,
        pattern,
        code="InternalError",
        status=500,
        *,
        message="",
        after=False,
        times=1,
        when=lambda _: True,
        retry_after=None,
    ):
        """Fails the next `times` calls whose name matches (`ec2:Create*`, `arm:PUT *`) and that `when` accepts.

        With `after`, the call takes effect and only its reply is lost. Each of the SDK's retries is a call.
        Set the returned fault's `remaining` to 0 to end it early. Only Azure's replies carry `retry_after`.
        """
        error = AzureError(code, message or "A test injected this fault.", status, retry_after)
        fault = Fault(pattern, error, after, times, when)
        self._faults.append(fault)
        return fault

    @contextmanager
    def stalling(self, pattern):
        """Makes matching calls slow: each takes effect, and its reply waits for the end of the block.

        It yields an event that is set by the first. They must come from another process, such as a provider.
        """
        application, reached, released = self.application, threading.Event(), threading.Event()

        def stall(call, proceed):
            reply = proceed(call)
            if fnmatchcase(call.name, pattern):
                reached.set()
                application.lock.wait_for(released.is_set)
            return reply

        application.interceptors.insert(0, stall)
        try:
            yield reached
        finally:
            with application.lock:
                application.interceptors.remove(stall)
                released.set()
                application.lock.notify_all()

    def _intercept(self, call, proceed):
        self.advance(CALL_SECONDS)
        self.log.append(call)
        for fault in self._faults:
            if fault.remaining > 0 and fnmatchcase(call.name, fault.pattern) and fault.when(call):
                fault.remaining -= 1
                if fault.after:
                    proceed(call)
                return fault.reply(call)
        return proceed(call)

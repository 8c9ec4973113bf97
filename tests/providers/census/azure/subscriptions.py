"""Subscriptions, each with a provider of its own, so that many examples can run at once.

Each also has its own Azure, on its own port: the examples repeat names that are unique in the world.
"""

import os
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from sailplane.adapters.azure_connections import AzureConnector
from sailplane.adapters.azure_providers import AzureProviders
from sailplane.sandbox.azure.call import AzureError
from sailplane.sandbox.cloud import Cloud
from sailplane.sandbox.loopback import serve
from sailplane.sandbox.stack.azure_half import user_environment
from tests.providers.azure.rig import STACK_GROUP, LiveAzure
from tests.providers.rig import SETTINGS

_ENDPOINT = "SAILPLANE_ARM_ENDPOINT"


@contextmanager
def subscriptions(count):
    with ExitStack() as cleanup:
        cleanup.enter_context(patch.dict(os.environ, user_environment(cleanup.enter_context(serve(Cloud())))))
        made = []
        for number in range(count):
            cloud = Cloud()
            endpoint = cleanup.enter_context(serve(cloud))
            made.append(Subscription(cloud, endpoint, f"00000000-0000-4000-8000-{100 + number:012}"))
            cleanup.callback(made[-1].end_provider)
        yield made


class _Providers(AzureProviders):
    def __init__(self, endpoint):
        super().__init__(own_names=[STACK_GROUP])
        self._endpoint, self.latest = endpoint, None

    def of(self, *identity):
        os.environ[_ENDPOINT] = self._endpoint  # A provider reads it as it starts, and no other job runs meanwhile.
        self.latest = super().of(*identity)
        return self.latest


class Subscription(LiveAzure):
    settings = SETTINGS

    def __init__(self, application, endpoint, number):
        super().__init__(application, endpoint, number)
        self.id, self.gaps, self._providers = number, [], _Providers(endpoint)
        self.connector = self.connectors["azure"] = AzureConnector.for_caller(number, self._providers)
        os.environ[_ENDPOINT] = endpoint
        self.connector(None, {})  # It keeps the connection, and so the endpoint.

    @contextmanager
    def running(self, example):
        self.application.reset()
        self.application.timeline.transition_seconds = 0
        self.application.interceptors.append(self._record)
        self.log, self.gaps = [], []
        yield
        # The provider remembers where these are by their names, which the next example may use elsewhere.
        if any("/storageaccounts/" in key or "/vaults/" in key for key in self.application.azure.store.resources):
            self.end_provider()

    def end_provider(self):
        if self._providers.latest:
            self._providers.latest.process.kill()

    def _record(self, call, proceed):
        response = super()._record(call, proceed)
        if response.status_code < 500:
            return response
        self.gaps.append([call.name, response.status_code])
        # The provider would retry it for minutes.
        return call.refuse(AzureError("NotImplemented", f"The sandbox cannot answer {call.name}."))

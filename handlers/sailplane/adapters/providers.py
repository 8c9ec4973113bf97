"""Whether, and how, a process runs the Terraform provider for AWS.

It is imported when first used: gRPC is slow to load, and only some functions have it.
"""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from typing import TYPE_CHECKING

from sailplane.adapters.aws_errors import Reclassify, as_reconcile_errors
from sailplane.adapters.clients import Clients
from sailplane.engine.api.errors import Terminal
from sailplane.engine.store.services import Settings
from sailplane.kinds.terraform.api import Provider

if TYPE_CHECKING:
    from sailplane.adapters.terraform.binaries import Fetch
    from sailplane.adapters.terraform.pool import Pool

_OPEN_TO_MANIFESTS = ("AWS::SNS::Topic",)
"""A manifest may subscribe to the stack's topics."""


class Providers:
    """It runs none."""

    def of(self, clients: Clients, reclassify: Reclassify) -> Provider:
        raise Terminal("this process runs no Terraform provider")

    def stack_resource_in(self, text: str) -> str | None:
        return None


class StackProviders(Providers):
    def __init__(self, own: Clients, settings: Settings, fetch: "Fetch | None" = None) -> None:
        self._own, self._settings, self._fetch = own, settings, fetch
        self._pool = cache(new_pool)

    def of(self, clients: Clients, reclassify: Reclassify) -> Provider:
        from sailplane.adapters.terraform.aws import AwsPlugin
        from sailplane.adapters.terraform.binaries import AWS, download, local_binary

        def start() -> AwsPlugin:
            return AwsPlugin(local_binary(AWS, self._fetch or download), clients, self._settings.region, reclassify)

        clients.keys()  # A role that cannot be assumed fails here, with its own error.
        return self._pool().plugin(clients, start)

    def stack_resource_in(self, text: str) -> str | None:
        return found[0] if (found := self.own_names.search(text)) else None

    @cached_property
    def own_names(self) -> re.Pattern[str]:
        stack = self._settings.stack
        with as_reconcile_errors("ListStackResources", writes=False):
            pages = self._own.get("cloudformation").get_paginator("list_stack_resources").paginate(StackName=stack)
            resources = [entry for page in pages for entry in page["StackResourceSummaries"]]
        ids = (
            entry.get("PhysicalResourceId") for entry in resources if entry["ResourceType"] not in _OPEN_TO_MANIFESTS
        )
        return self.pattern_of(filter(None, ids))

    def pattern_of(self, ids: Iterable[str]) -> re.Pattern[str]:
        # A queue's id is its URL, which ends in the name that its ARN has too.
        names = "|".join(re.escape(each.rpartition("/")[2] if each.startswith("http") else each) for each in ids)
        return re.compile(rf"(?<![\w-])(?:(?:{names})(?![\w-])|sailplane/{re.escape(self._settings.stack)}/)")


def new_pool() -> "Pool":
    from sailplane.adapters.terraform.pool import Pool

    return Pool()

"""The identity and permissions boundary that each ProviderConfig gives the reconciler, for `doctor`."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from sailplane.engine.api.errors import ReconcileError
from sailplane.engine.references.provider_configs import connect
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.probes import probe_key
from sailplane.engine.store.records import Record
from sailplane.engine.store.services import Services, TryLater
from sailplane.engine.store.sweeps import kinds_in_use
from sailplane.engine.store.table import Table, Write
from sailplane.kinds.aws.access import Access, AwsProviderConfig
from sailplane.manifests.keys import ResourceKey

PROBE = "aws-identities"


class Identity(NamedTuple):
    config: str
    arn: str = ""
    boundary: str = ""
    trouble: str = ""
    """Why it is not known."""


def configs_with_one(services: Services) -> Iterator[ResourceKey]:
    """The ProviderConfigs that lead to an identity other than the reconciler's own."""
    kinds = (kind for kind in kinds_in_use(services.table) if kind.kind.endswith("ProviderConfig"))
    for record in (record for kind in kinds for record in Record.of_kind(services.table, kind) if not record.gone):
        config = record.manifest_in(services.catalog)
        if isinstance(config, AwsProviderConfig) and config.access != Access():
            yield record.key


def answer_probe(services: Services) -> None:
    if item := services.table.get(probe_key(PROBE)):
        found = json.dumps([_identity(services, config) for config in configs_with_one(services)])
        services.table.update(Write(probe_key(PROBE), set={"handled": item["wakes"], "identities": found}))


def reported(table: Table) -> list[Identity]:
    item = table.get(probe_key(PROBE)) or {}
    return [Identity(*entry) for entry in json.loads(item.get("identities", "[]"))]


def _identity(services: Services, config: ResourceKey) -> Identity:
    try:
        services.require_time()
        api = connect(DependencyTracker(services, config), "aws", config, in_use=True).api("")
        caller = api.call("sts", "get_caller_identity")["Arn"]
        if not (session := re.search(r":assumed-role/([^/]+)/", caller)):
            return Identity(config.label, caller)
        role = api.call("iam", "get_role", RoleName=session[1])["Role"]
    except (ReconcileError, TryLater) as error:
        return Identity(config.label, trouble=str(error))
    return Identity(config.label, role["Arn"], role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn", ""))

"""Which reconciler a task is for."""

import os

from sailplane.engine.store import probes, sweeps
from sailplane.engine.store.table import RECORDS
from sailplane.engine.store.tasks import Task
from sailplane.kinds import lives_in_azure
from sailplane.manifests.keys import KindKey


def is_azure_work(task: Task) -> bool:
    """A reconcile of an Azure resource, the sweep of an Azure kind, or a probe of the Function app."""
    if task.key == probes.probe_key("azure"):
        return True
    if task.pk.startswith(RECORDS):
        return lives_in_azure(KindKey.parse(task.pk.removeprefix(RECORDS)))
    return task.pk == sweeps.PARTITION and lives_in_azure(KindKey.parse(task.sk))


def has_azure_half() -> bool:
    return bool(os.environ.get("SAILPLANE_AZURE_RELAY_QUEUE_URL"))


def goes_to_azure(task: Task) -> bool:
    """With no Function app, Lambda takes Azure's work too, and says in the resource's status what is missing."""
    return has_azure_half() and is_azure_work(task)

"""Where an environment's logs go. A manifest gives a workspace's id, and Azure knows only its customer id."""

from functools import cached_property

from sailplane.engine.api.driver import Observation, Target
from sailplane.engine.api.errors import ReconcileError, tolerating
from sailplane.kinds.azure.api import NOT_FOUND, AzureApi, SecondaryRead
from sailplane.kinds.azure.containerapp._environment_model import LOG_ANALYTICS
from sailplane.kinds.azure.ids import ArmId
from sailplane.manifests.values import Values, dig

WORKSPACE, DESTINATION = "logAnalyticsWorkspaceId", "logsDestination"
_LAST_FOUND = "workspace"
"""Stands in while the workspace cannot be read, so that a refusal is not taken for drift."""


class Workspaces:
    """Serves one read of any number of environments, with one listing.

    Each read looks again, as a workspace that is made anew keeps its id and gets another customer id.
    """

    def __init__(self, api: AzureApi) -> None:
        self._api = api
        self._refusals: dict[ArmId, ReconcileError | None] = {}
        """For each workspace that was asked for by itself."""

    def add_to(self, observed: Observation, target: Target) -> None:
        logs = dig(observed.fields, "properties.appLogsConfiguration") or {}
        customer, declared = str(dig(logs, "logAnalyticsConfiguration.customerId") or "").lower(), _declared(target)
        found = self._id_of(customer, declared) if customer else None
        known = target.memory.get(_LAST_FOUND)
        if found:
            target.memory[_LAST_FOUND] = {"customerId": customer, "id": found}
        elif declared and (refusal := self._refusals.get(declared)) and known and known["customerId"] == customer:
            found, observed.outdated = known["id"], f"the workspace cannot be checked: {refusal.message}"
        observed.fields |= {
            DESTINATION: logs.get("destination") or None,
            WORKSPACE: found or customer or None,
            "foundWorkspaceId": found,
        }

    def _id_of(self, customer: str, declared: ArmId | None) -> str | None:
        # The declared one may be too new to be listed, or in another subscription.
        if customer not in self._ids and declared and declared not in self._refusals:
            with tolerating(NOT_FOUND), SecondaryRead() as read:
                workspace = _ask(self._api, "workspaces.get", declared)
                self._ids[_customer_id(workspace)] = workspace["id"]
            self._refusals[declared] = read.refusal
        return self._ids.get(customer)

    @cached_property
    def _ids(self) -> dict[str, str]:
        with SecondaryRead():
            return {_customer_id(workspace): workspace["id"] for workspace in self._api.pages("workspaces.list")}
        return {}


def logs_configuration(api: AzureApi, target: Target) -> Values:
    """It holds the workspace's shared key, so it goes into a request and nowhere else."""
    workspace = _declared(target)
    if workspace is None:
        destination = target.desired.get(DESTINATION)
        return {"destination": None if destination in ("", "none") else destination, "logAnalyticsConfiguration": None}
    customer = _customer_id(_ask(api, "workspaces.get", workspace))
    key = _ask(api, "shared_keys.get_shared_keys", workspace)["primarySharedKey"]
    return {"destination": LOG_ANALYTICS, "logAnalyticsConfiguration": {"customerId": customer, "sharedKey": key}}


def _declared(target: Target) -> ArmId | None:
    return ArmId.parse(target.desired.get(WORKSPACE, ""))


def _ask(api: AzureApi, operation: str, workspace: ArmId) -> Values:
    return api.call(operation, workspace.group, workspace.name, subscription=workspace.subscription).body


def _customer_id(workspace: Values) -> str:
    return str(dig(workspace, "properties.customerId") or "").lower()

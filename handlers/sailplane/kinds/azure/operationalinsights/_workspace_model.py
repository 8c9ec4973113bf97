"""The manifest of a Log Analytics workspace."""

from collections.abc import Iterator
from operator import not_
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.azure.ids import ANY_CASE, CANONICAL_ID, id_of
from sailplane.kinds.azure.models import NO_IDENTITY, InGroup, Located, ManagedIdentity, ManagedIdentityStatus
from sailplane.kinds.fields import ZERO_IS_UNSET
from sailplane.manifests.blocks import FieldError
from sailplane.manifests.markers import Cloud, Coded, Immutable, Implied, Reset
from sailplane.manifests.values import Values, dig

PAY_AS_YOU_GO, RESERVED, LINKED = "PerGB2018", "CapacityReservation", "LACluster"
_LEVELS = (100, 200, 300, 400, 500, 1000, 2000, 5000, 10000, 25000, 50000)
_UNLIMITED, _LEAST_QUOTA = -1, 0.023
_SKU = "properties.sku.name"
_DISABLES_LOCAL_AUTH = Cloud("properties.features.disableLocalAuth")
_ACCESS = Coded(lambda enabled: "Enabled" if enabled else "Disabled", lambda access: access.lower() == "enabled")

_Sku = Literal[
    "PerGB2018", "CapacityReservation", "LACluster", "PerNode", "Premium", "Standalone", "Standard", "Unlimited"
]


def _sku_refusal(observed: Values, desired: Values) -> str | None:
    old, new = dig(observed, _SKU) or "", dig(desired, _SKU) or PAY_AS_YOU_GO
    if new == LINKED:
        return f"a workspace gets {LINKED} by being linked to a dedicated cluster, and this one is not"
    if {old.lower(), new.lower()} == {PAY_AS_YOU_GO.lower(), RESERVED.lower()}:
        return None
    return f"a workspace can only switch between {PAY_AS_YOU_GO} and {RESERVED}"


class WorkspaceParameters(InGroup, Located):
    allow_resource_only_permissions: Annotated[
        bool | None, Cloud("properties.features.enableLogAccessUsingOnlyResourcePermissions"), Reset(True)
    ] = None
    """Whoever may read a resource may read its logs, without a role on the workspace."""
    cmk_for_query_forced: Annotated[bool | None, Cloud("properties.forceCmkForQuery"), Reset(False)] = None
    """Saved queries must be kept in storage of your own."""
    daily_quota_gb: Annotated[
        float | None, Field(allow_inf_nan=False), Cloud("properties.workspaceCapping.dailyQuotaGb"), Reset(_UNLIMITED)
    ] = None
    """Ingestion stops for the day at this volume. -1 means no limit."""
    data_collection_rule_id: Annotated[
        Annotated[str, id_of("Microsoft.Insights/dataCollectionRules")] | None,
        Cloud("properties.defaultDataCollectionRuleResourceId"),
        ANY_CASE,
        CANONICAL_ID,
        Reset(""),
    ] = None
    """The default rule. It is set once the workspace exists."""
    identity: Annotated[ManagedIdentity | None, NO_IDENTITY] = None
    """System-assigned or user-assigned, but not both."""
    immediate_data_purge_on_30_days_enabled: Annotated[
        bool | None, Cloud("properties.features.immediatePurgeDataOn30Days"), Reset(False)
    ] = None
    internet_ingestion_enabled: Annotated[
        bool | None, Cloud("properties.publicNetworkAccessForIngestion"), _ACCESS, Reset(True)
    ] = None
    internet_query_enabled: Annotated[
        bool | None, Cloud("properties.publicNetworkAccessForQuery"), _ACCESS, Reset(True)
    ] = None
    local_authentication_disabled: Annotated[bool | None, Reset(False)] = None
    """The older, opposite spelling of `localAuthenticationEnabled`."""
    local_authentication_enabled: Annotated[bool | None, Reset(True)] = None
    """The shared keys are accepted, besides Microsoft Entra's tokens."""
    reservation_capacity_in_gb_per_day: Annotated[
        int | None, Cloud("properties.sku.capacityReservationLevel"), ZERO_IS_UNSET
    ] = None
    """The commitment tier of the SKU `CapacityReservation`."""
    retention_in_days: Annotated[
        int | None, Field(ge=30, le=730), Cloud("properties.retentionInDays"), Implied(value=30)
    ] = None
    """A new workspace gets 30. Once dropped it stays as it is, since a shorter period deletes logs."""
    sku: Annotated[_Sku | None, Cloud(_SKU), ANY_CASE, Immutable(_sku_refusal), Reset(PAY_AS_YOU_GO)] = None
    """It has no effect while the workspace is linked to a dedicated cluster, and nor has the commitment tier."""

    def field_errors(self) -> Iterator[FieldError]:
        level, quota = self.reservation_capacity_in_gb_per_day, self.daily_quota_gb
        if self.sku == RESERVED and level not in _LEVELS:
            levels = ", ".join(map(str, _LEVELS))
            yield FieldError(("reservationCapacityInGbPerDay",), f"must be one of {levels} for the sku {RESERVED}")
        elif self.sku != RESERVED and level:
            yield FieldError(("reservationCapacityInGbPerDay",), f"needs the sku {RESERVED}")
        if quota is not None and quota != _UNLIMITED and quota < _LEAST_QUOTA:
            yield FieldError(("dailyQuotaGb",), f"must be at least {_LEAST_QUOTA}, or {_UNLIMITED} for no limit")
        if {self.local_authentication_enabled, self.local_authentication_disabled} in ({True}, {False}):
            yield FieldError(("localAuthenticationDisabled",), "contradicts localAuthenticationEnabled; keep only that")
        if self.identity and "," in self.identity.type:
            yield FieldError(("identity", "type"), "a workspace takes SystemAssigned or UserAssigned, but not both")


class WorkspaceStatus(WorkspaceParameters):
    id: str | None = None
    identity: ManagedIdentityStatus | None = None
    local_authentication_disabled: Annotated[bool | None, _DISABLES_LOCAL_AUTH] = None
    local_authentication_enabled: Annotated[bool | None, _DISABLES_LOCAL_AUTH, Coded(not_, not_)] = None
    reservation_capacity_in_gb_per_day: Annotated[int | None, Cloud("skuAsRead.capacityReservationLevel")] = None
    sku: Annotated[_Sku | None, Cloud("skuAsRead.name")] = None
    workspace_id: Annotated[str | None, Cloud("properties.customerId")] = None
    """The customer id, by which agents know the workspace."""

"""The manifest of a Container Apps environment. A parameter without a `Cloud` path is translated by the driver."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.azure.ids import ANY_CASE, CANONICAL_ID, id_of
from sailplane.kinds.azure.models import NO_IDENTITY, InGroup, Located, ManagedIdentity, ManagedIdentityStatus
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.markers import Cloud, Immutable, Normalise, Refers, Reset, Unordered
from sailplane.manifests.secret import SecretKeyReference
from sailplane.manifests.values import Values, dig

CONSUMPTION = "Consumption"
LOG_ANALYTICS = "log-analytics"
_NETWORK = "properties.vnetConfiguration"

_Count = Annotated[int, Field(ge=0)]
_Serverless = Literal["Consumption", "Consumption-GPU-NC24-A100", "Consumption-GPU-NC8as-T4", "Flex"]
_Dedicated = Literal["D4", "D8", "D16", "D32", "E4", "E8", "E16", "E32", "NC24-A100", "NC48-A100", "NC96-A100"]


def is_serverless(profile_type: str) -> bool:
    return profile_type.lower().startswith(("consumption", "flex"))


def _profiles_refusal(observed: Values, desired: Values) -> str | None:
    if dig(observed, "properties.workloadProfiles"):
        return None
    return "an environment that was created without workload profiles cannot gain any"


class WorkloadProfile(Block):
    name: Annotated[str, Field(min_length=1)]
    workload_profile_type: Annotated[Literal[_Serverless, _Dedicated], ANY_CASE, Immutable()]
    minimum_count: _Count | None = None
    """The fewest instances of a dedicated profile."""
    maximum_count: _Count | None = None
    """The most instances of a dedicated profile."""

    def field_errors(self) -> Iterator[FieldError]:
        kind = self.workload_profile_type
        if (kind == CONSUMPTION) != (self.name.lower() == CONSUMPTION.lower()):
            yield FieldError(("name",), f"the profile of the type {CONSUMPTION}, and no other, is named {CONSUMPTION}")
        if is_serverless(kind):
            counts = {"minimumCount": self.minimum_count, "maximumCount": self.maximum_count}
            yield from (FieldError((name,), f"does not apply to the type {kind}") for name in counts if counts[name])
        elif self.maximum_count is None:
            yield FieldError(("maximumCount",), f"is required for the type {kind}")
        elif (self.minimum_count or 0) > self.maximum_count:
            yield FieldError(("minimumCount",), "cannot exceed maximumCount")


class _Settings(InGroup, Located):
    infrastructure_resource_group_name: Annotated[
        str | None, Cloud("properties.infrastructureResourceGroup"), Refers("ResourceGroup"), ANY_CASE, Immutable()
    ] = None
    """The group that Azure makes for the environment's load balancer and addresses."""
    infrastructure_subnet_id: Annotated[
        Annotated[str, id_of("Microsoft.Network/virtualNetworks/subnets")] | None,
        Cloud(f"{_NETWORK}.infrastructureSubnetId"),
        Refers("Subnet.network", export="id"),
        ANY_CASE,
        CANONICAL_ID,
        Immutable(),
    ] = None
    internal_load_balancer_enabled: Annotated[bool | None, Cloud(f"{_NETWORK}.internal"), Immutable()] = None
    """The environment has no public address. It needs a subnet."""
    zone_redundancy_enabled: Annotated[bool | None, Cloud("properties.zoneRedundant"), Immutable()] = None
    """It needs a subnet."""


class EnvironmentParameters(_Settings):
    dapr_application_insights_connection_string_secret_ref: Annotated[SecretKeyReference | None, Immutable()] = None
    """Where Dapr sends its telemetry."""
    identity: Annotated[ManagedIdentity | None, NO_IDENTITY] = None
    log_analytics_workspace_id: Annotated[
        Annotated[str, id_of("Microsoft.OperationalInsights/workspaces")] | None,
        Refers("Workspace.operationalinsights", export="id"),
        ANY_CASE,
        Reset(""),
    ] = None
    """The workspace that gets the apps' logs. It may be in another subscription."""
    logs_destination: Annotated[
        Literal["log-analytics", "azure-monitor", "none", ""] | None,
        Normalise(lambda destination: None if destination in ("", "none") else destination),
        Reset("", reads_as=(LOG_ANALYTICS,)),
    ] = None
    """Default: `log-analytics` if there is a workspace. Otherwise logs are only streamed."""
    mutual_tls_enabled: Annotated[bool | None, Reset(False)] = None
    """Apps authenticate each other, and the traffic between them is encrypted."""
    public_network_access: Annotated[Literal["Enabled", "Disabled"] | None, ANY_CASE, Reset(None)] = None
    """Default: `Enabled`, unless the load balancer is internal."""
    workload_profile: Annotated[
        list[WorkloadProfile] | None, Unordered("name", shared=True), Immutable(_profiles_refusal)
    ] = None
    """A new environment also gets the one named Consumption, whether or not it is listed."""

    def field_errors(self) -> Iterator[FieldError]:
        yield from self._network_errors()
        has_workspace = self.gives("log_analytics_workspace_id") and self.log_analytics_workspace_id != ""
        if self.logs_destination == LOG_ANALYTICS and not has_workspace:
            yield FieldError(("logAnalyticsWorkspaceId",), f"is required for the logsDestination {LOG_ANALYTICS}")
        elif has_workspace and self.logs_destination not in (None, LOG_ANALYTICS):
            yield FieldError(("logsDestination",), f"must be {LOG_ANALYTICS} when there is a workspace")
        names = [profile.name.lower() for profile in self.workload_profile or ()]
        for index, name in enumerate(names):
            if name in names[:index]:
                yield FieldError(("workloadProfile", index, "name"), "another profile has this name")

    def _network_errors(self) -> Iterator[FieldError]:
        if not self.gives("infrastructure_subnet_id") or self.infrastructure_subnet_id == "":
            if self.internal_load_balancer_enabled:
                yield FieldError(("internalLoadBalancerEnabled",), "needs infrastructureSubnetId")
            if self.zone_redundancy_enabled:
                yield FieldError(("zoneRedundancyEnabled",), "needs infrastructureSubnetId")
        if self.internal_load_balancer_enabled and self.public_network_access == "Enabled":
            yield FieldError(("publicNetworkAccess",), "cannot be Enabled with an internal load balancer")


class EnvironmentStatus(_Settings):
    custom_domain_verification_id: Annotated[
        str | None, Cloud("properties.customDomainConfiguration.customDomainVerificationId")
    ] = None
    """The value of the TXT record that proves a domain to be yours."""
    default_domain: Annotated[str | None, Cloud("properties.defaultDomain")] = None
    docker_bridge_cidr: Annotated[str | None, Cloud(f"{_NETWORK}.dockerBridgeCidr")] = None
    id: str | None = None
    identity: ManagedIdentityStatus | None = None
    log_analytics_workspace_id: Annotated[str | None, Cloud("foundWorkspaceId"), CANONICAL_ID] = None
    """Absent if no workspace within reach has the customer id that the environment shows."""
    logs_destination: str | None = None
    mutual_tls_enabled: Annotated[bool | None, Cloud("properties.peerAuthentication.mtls.enabled")] = None
    platform_reserved_cidr: Annotated[str | None, Cloud(f"{_NETWORK}.platformReservedCidr")] = None
    platform_reserved_dns_ip_address: Annotated[str | None, Cloud(f"{_NETWORK}.platformReservedDnsIP")] = None
    public_network_access: Annotated[str | None, Cloud("properties.publicNetworkAccess")] = None
    static_ip_address: Annotated[str | None, Cloud("properties.staticIp")] = None
    workload_profile: Annotated[list[WorkloadProfile] | None, Cloud("properties.workloadProfiles")] = None

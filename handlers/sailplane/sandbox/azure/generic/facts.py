"""How the resource providers differ in their replies. Types are named without `Microsoft.`, and may have wildcards."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import cache
from typing import TypeVar

T = TypeVar("T")


class Types:
    def __init__(self, patterns: str) -> None:
        self._patterns = patterns

    def __contains__(self, resource_type: str) -> bool:
        return _matches(resource_type, self._patterns)


@cache
def _matches(resource_type: str, patterns: str) -> bool:
    name = resource_type.lower().removeprefix("microsoft.")
    return any(fnmatchcase(name, pattern) for pattern in patterns.lower().split())


def lookup(table: Mapping[str, T], resource_type: str) -> T | None:
    """The first entry whose key, a list of types, covers this one."""
    return next((value for patterns, value in table.items() if _matches(resource_type, patterns)), None)


SLOW = Types("""
    Network/virtualNetworks Network/virtualNetworks/* Network/networkSecurityGroups* Network/routeTables*
    Network/publicIPAddresses Network/networkInterfaces Network/natGateways Network/loadBalancers*
    ContainerService/managedClusters ContainerService/managedClusters/agentPools ContainerRegistry/registries
    DBforPostgreSQL/flexibleServers DBforPostgreSQL/flexibleServers/* Storage/storageAccounts
""")
"""A write takes one transition. A write to any other type has finished when it is answered."""

ALWAYS_CREATED = Types("""
    Authorization/role* Authorization/policyAssignments Authorization/policyDefinitions Blueprint/*
    EventGrid/domains EventGrid/domains/topics EventGrid/topics EventGrid/partnerNamespaces
    EventGrid/*eventSubscriptions Automation/*/connectionTypes Automation/*/jobs Automation/*/jobSchedules
    Compute/*/restorePoints DeviceUpdate/* NetApp/*/volumeGroups NetApp/*/snapshots Network/*/packetCaptures
    OperationsManagement/solutions SignalRService/*/customDomains Web/sites/functions
""")
"""A PUT gets 201. Nearly every other API allows 200, for a new resource too."""

WRITE_ACCEPTED = Types("DBforPostgreSQL/flexibleServers*")
"""A PUT or a PATCH gets 202."""

PATCH_STATUS = {
    "EventGrid/*eventSubscriptions": 201,
    "Chaos/experiments IoTCentral/iotApps": 202,
    "ApiManagement/service/portalsettings": 204,
}

DELETE_STATUS = {
    """
    Advisor/*suppressions Security/automations Storage/*/queues Storage/*/tables
    """: 204,
    """
    AAD/domainServices ApiManagement/gateways AzureStackHCI/* Blueprint/blueprintAssignments Chaos/experiments
    CodeSigning/* CognitiveServices/accounts/rai* ContainerRegistry/*/cacheRules ContainerRegistry/*/credentialSets
    ContainerService/*/trustedAccessRoleBindings ContainerService/*/deploymentSafeguards DevCenter/devcenters
    DevCenter/*/attachednetworks DevCenter/*/catalogs DevCenter/*/devboxdefinitions DevCenter/*/galleries
    DevCenter/networkConnections DevCenter/projects DevCenter/*/pools* DevOpsInfrastructure/* DocumentDB/*
    EventGrid/topics EventGrid/domains EventGrid/domains/topics ExtendedLocation/* Fabric/* HealthcareApis/services
    IoTCentral/* LoadTestService/* Management/managementGroups Monitor/accounts NetApp/netAppAccounts
    NetApp/*/capacityPools* NetApp/*/backupVaults* Network/networkWatchers* Network/*/ipamPools*
    Network/*/verifierWorkspaces* Oracle.Database/* DBforPostgreSQL/serverGroupsv2/* Qumulo.Storage/*
    RecoveryServices/*/replicationPolicies RecoveryServices/*/replicationNetworkMappings
    RecoveryServices/*/replicationRecoveryPlans RedHatOpenShift/* Cache/redisEnterprise Cache/redisEnterprise/databases
    ResourceConnector/* Resources/deployments Search/*/sharedPrivateLinkResources ServiceNetworking/* StandbyPool/*
    StorageCache/*Jobs ScVmm/* Web/hostingEnvironments Workloads/*
    """: 202,
}
"""Otherwise 200, or 202 for a slow type."""

SKU_TIERS = {"AppPlatform/Spring": {"B0": "Basic", "S0": "Standard", "E0": "Enterprise"}}
"""The tier that a read shows, by the SKU's name."""

SOFT_DELETED = {
    "ApiManagement/service": "deletedServices",
    "AppConfiguration/configurationStores": "deletedConfigurationStores",
}
"""The region's list in which a deleted one stays until it is purged."""

KEYS_IN_POLICIES = Types("Devices/IotHubs Devices/provisioningServices")
"""Their keys belong to the `authorizationPolicies` in their own body."""

TEXTS = Types("Automation/automationAccounts/runbooks")
"""Their content is a text, which is written as a draft and then published."""

UNTRACKED = Types("""
    Authorization/* Consumption/* CostManagement/* Insights/diagnosticSettings Resources/deployments PolicyInsights/*
    Security/assessments Security/pricings EventGrid/eventSubscriptions ManagedServices/* Advisor/*
    Maintenance/configurationAssignments Blueprint/*
""")
"""They may be directly in a group, but need no location and are not among its contents."""

STATELESS = Types("Web/sites/config Web/sites/slots/config")
"""They have no provisioningState, since their properties are the user's own names and values."""

WRITE_ONLY = frozenset(
    ("administratorLoginPassword", "adminPassword", "customData", "protectedSettings", "secret", "serverAppSecret")
)
"""Properties that no read returns, at any depth."""

ABSENT_IF_EMPTY = frozenset(("additionalCapabilities", "clientAffineProperties"))
"""Objects that a read omits if nothing in them is set."""

EMPTY_IF_ABSENT = {"extensionProfile": "extensions"}
"""Objects in which a read always has this list."""

GLOBAL_NAMES = Types("""
    Storage/storageAccounts KeyVault/vaults ContainerRegistry/registries DBforPostgreSQL/flexibleServers
    DBforMySQL/flexibleServers Sql/servers DocumentDB/databaseAccounts Cache/redis Web/sites ServiceBus/namespaces
    EventHub/namespaces AppConfiguration/configurationStores
""")
"""The name is part of a host name, so no two may share it."""

"""Whose fault a failure on Azure is. One that no rule explains is Sailplane's.

A failure that Sailplane could cause too, such as a crash or a field that differs, is explained only for a named kind.
"""

import re

from tests.providers.census.causes import EMULATOR, EXAMPLE, SAILPLANE, TOLERATED, Cause, first_cause


def _of(kinds, stages, pattern=""):
    return f"^(?:{'|'.join(map(re.escape, kinds.split()))}) (?:{stages}): (?s:.*)(?:{pattern})"


_MAKING = "plan|create"
_RULES = [
    (
        _of(
            "SecurityCenterAutoProvisioning.security SecurityCenterSubscriptionPricing.security",
            "delete",
            "can still be read",
        ),
        TOLERATED,
        "a setting is reset, not deleted",
    ),
    (
        r"(?:plan|create|delete): (?s:.*)The sandbox cannot answer (?:arm|vault|storage):(\w+ \w+)",
        EMULATOR,
        "it cannot answer {}",
    ),
    (r"(?:plan|create): (?s:.*)The sandbox cannot answer host:", EMULATOR, "it lacks the service's own host"),
    (r"validate: .*it would copy a secret", EXAMPLE, "it takes a secret by reference, which is refused"),
    (r"validate: .*may not read the reconciler's files", EXAMPLE, "it reads a local file, which is refused"),
    (r"validate: \S+ (spec|metadata|kind)", EXAMPLE, "it does not fit the kind's schema"),
    (r"cannot cross API groups", EXAMPLE, "it mixes namespaced and cluster-scoped kinds"),
    (r"(plan|create): (?s:.*)(\$\{|invalid character '\$'|got <\w+>)", EXAMPLE, "it has a placeholder"),
    (r"(plan|create): .*(no longer (permitted|supported))", EXAMPLE, "Azure has retired what it asks for"),
    (
        r"create: spec(?s:.*)parsing the StorageContainer ID",
        EXAMPLE,
        "it refers to a container that has a URL for its id",
    ),
    (
        r"(plan|create): .*(only supports `premiumMessagingPartitions`|expected securityStyle to be"
        r"|must be set to `Static`|one of `billingScopeId,subscriptionId` must)",
        EXAMPLE,
        "the provider refuses one of its values",
    ),
    (
        _of(
            """AccessPolicy.keyvault AutonomousDatabase.oracle ExpressRouteCircuitConnection.network
            Firewall.network FlexibleServer.dbformysql IOTHubDPSSharedAccessPolicy.devices
            SecurityCenterSetting.security""",
            _MAKING,
            'refuses this value|to be one of|must be exactly|must also be set|but got "SENTINEL"',
        ),
        EXAMPLE,
        "the provider refuses one of its values",
    ),
    (
        _of("RoleAssignment.authorization", _MAKING, "invalid value for scope")
        + "|"
        + _of(
            "AdvancedThreatProtection.security DedicatedHost.compute ResourcePolicyAssignment.authorization",
            _MAKING,
            "must be a whole id",
        ),
        EXAMPLE,
        "it has a placeholder",
    ),
    (
        _of("ContainerImmutabilityPolicy.storage ShareDirectory.storage", "create", "parsing "),
        EXAMPLE,
        "its parent has the other form of id",
    ),
    (
        _of(
            "NetworkInterfaceBackendAddressPoolAssociation.network NetworkInterfaceNatRuleAssociation.network",
            "create",
            "IP Configuration .* was not found",
        ),
        EXAMPLE,
        "it needs a resource that it lacks",
    ),
    (
        _of(
            """AccessPolicy.keyvault AutonomousDatabaseCloneFromBackup.oracle
            AutonomousDatabaseCloneFromDatabase.oracle IOTHubEndpointServiceBusTopic.devices""",
            _MAKING,
            "already manages this cloud resource",
        ),
        EXAMPLE,
        "two of its manifests name one resource",
    ),
    (
        _of("APIOperation.apimanagement APIPolicy.apimanagement APISchema.apimanagement", "create", "ResourceNotFound"),
        EMULATOR,
        "it finds only an API's first revision by its name",
    ),
    (
        _of(
            """AppTriggerHTTPRequest.logic Connection.automation MarketplaceAgreement.marketplaceordering
            ResourceProviderRegistration SiteRecoveryNetworkMapping.recoveryservices SourceControlToken.web""",
            _MAKING,
            "ResourceNotFound",
        ),
        EMULATOR,
        "it lacks a resource that Azure provides",
    ),
    (
        _of(
            """BotConnection.botservice ResourceGroupTemplateDeployment.resources
            SubscriptionTemplateDeployment.resources ManagedHardwareSecurityModule.keyvault""",
            "create|delete",
            "does not take POST|requesting validating",
        ),
        EMULATOR,
        "it lacks an action",
    ),
    (
        _of(
            """ApplicationInsightsAnalyticsItem.insights ApplicationInsightsAPIKey.insights
            ApplicationInsightsSmartDetectionRule.insights BackupContainerStorageAccount.recoveryservices
            BackupPolicyVM.recoveryservices CostAnomalyAlert.costmanagement ExpressRouteConnection.network
            FlexibleServerVirtualEndpoint.dbforpostgresql HPCCacheAccessPolicy.storagecache IOTHubCertificate.devices
            IOTHubDPSCertificate.devices LinkedServiceAzureFunction.datafactory
            LogAnalyticsDataExportRule.operationalinsights ManagedDiskSASToken.compute MongoCluster.cosmosdb
            Provider.attestation SiteRecoveryProtectionContainerMapping.recoveryservices
            TokenPassword.containerregistry TriggerBlobEvent.datafactory""",
            "create|delete",
            "crashed|differs|nil|empty|cannot unmarshal|got no answer|did not say what",
        ),
        EMULATOR,
        "its replies leave out or alter what Azure gives",
    ),
]


def cause_of(stage, kind, message, gaps):
    return first_cause(_RULES, stage, kind, message) or Cause(SAILPLANE, f"its {stage} fails")

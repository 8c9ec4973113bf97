"""What a read shows beyond what was written, by type.

In a string, `{name}`, `{group}`, `{location}`, `{guid}`, `{principal}`, `{client}`, `{tenant}`, `{now}`,
`{sku}`, `{revision}`, `{address}`, `{key1}` and `{key2}` stand for the resource's own.
"""

from sailplane.sandbox.azure.call import Json

_STORAGE_HOSTS = {"blob": "blob", "dfs": "dfs", "file": "file", "queue": "queue", "table": "table", "web": "z1.web"}
_ENCRYPTED = {"enabled": True, "keyType": "Account"}
_NO_CORS: Json = {"cors": {"corsRules": []}}

DEFAULTS: dict[str, Json] = {
    "Network/virtualNetworks/subnets": {
        "privateEndpointNetworkPolicies": "Disabled",
        "privateLinkServiceNetworkPolicies": "Enabled",
    },
    "Storage/storageAccounts": {
        "encryption": {"keySource": "Microsoft.Storage", "services": {"blob": _ENCRYPTED, "file": _ENCRYPTED}},
        "networkAcls": {"bypass": "AzureServices", "defaultAction": "Allow", "ipRules": [], "virtualNetworkRules": []},
    },
    "Storage/storageAccounts/blobServices/containers": {
        "publicAccess": "None",
        "defaultEncryptionScope": "$account-encryption-key",
        "denyEncryptionScopeOverride": False,
    },
    "Storage/storageAccounts/fileServices/shares": {"accessTier": "TransactionOptimized", "enabledProtocols": "SMB"},
    "Network/publicIPAddresses": {"ddosSettings": {"protectionMode": "VirtualNetworkInherited"}},
    "Network/loadBalancers": {"loadBalancingRules": [], "probes": [], "outboundRules": [], "inboundNatPools": []},
    "Network/loadBalancers/backendAddressPools": {"loadBalancerBackendAddresses": []},
    "Network/azureFirewalls": {f"{kind}RuleCollections": [] for kind in ("application", "nat", "network")},
    "Network/ipGroups": {"firewalls": [], "firewallPolicies": []},
    "ContainerRegistry/registries/tokens": {"credentials": {"passwords": []}},
    "EventHub/namespaces": {"maximumThroughputUnits": 0},
    "EventHub/namespaces/eventhubs": {"status": "Active"},
    "Compute/disks": {"publicNetworkAccess": "Enabled", "networkAccessPolicy": "AllowAll"},
    "DocumentDB/cassandraClusters/dataCenters": {"diskCapacity": 4},
    "ApiManagement/service": {"customProperties": {}},
    "KeyVault/vaults": {"enableSoftDelete": True, "softDeleteRetentionInDays": 90, "accessPolicies": []},
    "ContainerRegistry/registries": {
        "publicNetworkAccess": "Enabled",
        "networkRuleBypassOptions": "AzureServices",
        "zoneRedundancy": "Disabled",
        "encryption": {"status": "disabled"},
        "policies": {"exportPolicy": {"status": "enabled"}},
    },
    "DBforPostgreSQL/flexibleServers": {
        "availabilityZone": "1",
        "storage": {"storageSizeGB": 32, "autoGrow": "Disabled", "tier": "P4"},
        "backup": {"backupRetentionDays": 7, "geoRedundantBackup": "Disabled"},
        "highAvailability": {"mode": "Disabled"},
        "authConfig": {"activeDirectoryAuth": "Disabled", "passwordAuth": "Enabled"},
        "network": {"publicNetworkAccess": "Enabled"},
    },
    "ContainerService/managedClusters": {
        "kubernetesVersion": "1.33",
        "nodeResourceGroup": "MC_{group}_{name}_{location}",
        "supportPlan": "KubernetesOfficial",
        "servicePrincipalProfile": {"clientId": "msi"},
        "networkProfile": {
            "networkPlugin": "azure",
            "networkDataplane": "azure",
            "loadBalancerSku": "standard",
            "outboundType": "loadBalancer",
            "serviceCidr": "10.0.0.0/16",
            "dnsServiceIP": "10.0.0.10",
            "ipFamilies": ["IPv4"],
        },
    },
    "ContainerService/managedClusters/agentPools": {"maxPods": 110, "osDiskSizeGB": 128, "osSKU": "Ubuntu"},
}
"""Properties that a write may omit."""

OUTPUTS: dict[str, Json] = {
    "ManagedIdentity/userAssignedIdentities": {
        "principalId": "{principal}",
        "clientId": "{client}",
        "tenantId": "{tenant}",
    },
    "Network/virtualNetworks Network/networkSecurityGroups Network/natGateways": {"resourceGuid": "{guid}"},
    "Network/publicIPAddresses": {"ipAddress": "{address}"},
    "Network/dnsZones": {"nameServers": ["ns1-01.azure-dns.com.", "ns2-01.azure-dns.net."]},
    "Storage/storageAccounts": {
        "primaryEndpoints": {key: f"https://{{name}}.{host}.core.windows.net/" for key, host in _STORAGE_HOSTS.items()},
        "primaryLocation": "{location}",
        "statusOfPrimary": "available",
        "creationTime": "{now}",
    },
    "KeyVault/vaults": {"vaultUri": "https://{name}.vault.azure.net/"},
    "ContainerRegistry/registries": {"loginServer": "{name}.azurecr.io"},
    "DBforPostgreSQL/flexibleServers": {
        "fullyQualifiedDomainName": "{name}.postgres.database.azure.com",
        "state": "Ready",
    },
    "DBforPostgreSQL/servers": {
        "fullyQualifiedDomainName": "{name}.postgres.database.azure.com",
        "userVisibleState": "Ready",
    },
    "DBforPostgreSQL/flexibleServers/administrators": {"objectId": "{name}"},
    "ApiManagement/service/notifications/recipientEmails": {"email": "{name}"},
    "Network/virtualHubs": {"routingState": "Provisioned"},
    "SignalRService/*/sharedPrivateLinkResources": {"status": "Pending"},
    "DBforPostgreSQL/servers/virtualNetworkRules Sql/servers/virtualNetworkRules": {"state": "Ready"},
    "Kusto/clusters": {"uri": "https://{name}.{location}.kusto.windows.net", "state": "Running"},
    "DBforMySQL/flexibleServers": {"fullyQualifiedDomainName": "{name}.mysql.database.azure.com", "state": "Ready"},
    "Sql/servers": {"fullyQualifiedDomainName": "{name}.database.windows.net", "state": "Ready"},
    "Sql/servers/databases": {"status": "Online", "currentServiceObjectiveName": "{sku}"},
    "Cache/redisEnterprise Cache/redisEnterprise/databases": {"resourceState": "Running"},
    "ContainerService/managedClusters": {
        "fqdn": "{name}.hcp.{location}.azmk8s.io",
        "powerState": {"code": "Running"},
        "identityProfile": {"kubeletidentity": {"clientId": "{client}", "objectId": "{principal}"}},
    },
    "Devices/IotHubs": {
        "hostName": "{name}.azure-devices.net",
        "state": "Active",
        "eventHubEndpoints": {
            "events": {"endpoint": "sb://iothub-ns-{name}.servicebus.windows.net/", "path": "{name}"}
        },
    },
    "Cache/redis": {"hostName": "{name}.redis.cache.windows.net", "port": 6379, "sslPort": 6380},
    "ServiceBus/namespaces EventHub/namespaces Relay/namespaces": {
        "serviceBusEndpoint": "https://{name}.servicebus.windows.net:443/",
        "status": "Active",
    },
    "DocumentDB/databaseAccounts": {"documentEndpoint": "https://{name}.documents.azure.com:443/"},
    "EventGrid/topics EventGrid/domains": {"endpoint": "https://{name}.{location}-1.eventgrid.azure.net/api/events"},
    "AppConfiguration/configurationStores": {"endpoint": "https://{name}.azconfig.io"},
    "Insights/components": {
        "AppId": "{client}",
        "InstrumentationKey": "{guid}",
        "ConnectionString": "InstrumentationKey={guid}",
    },
    "ApiManagement/service/apis": {"apiRevision": "{revision}"},
    "Web/sites": {"defaultHostName": "{name}.azurewebsites.net", "state": "Running"},
}
"""Properties that Azure sets, whatever a write says."""

DOCUMENTS: dict[str, Json] = {
    "Automation/automationAccounts/agentRegistrationInformation": {
        "endpoint": "https://{guid}.agentsvc.{location}.azure-automation.net/accounts/{guid}",
        "keys": {"primary": "{key1}", "secondary": "{key2}"},
    },
    "Insights/components/currentBillingFeatures": {"CurrentBillingFeatures": ["Basic"], "DataVolumeCap": {"Cap": 100}},
    "Compute/virtualMachines/instanceView": {"statuses": [{"code": "PowerState/running"}]},
}
"""Paths that look like a list of children, but hold one object."""

ALWAYS_PRESENT: dict[str, tuple[str, Json]] = {
    "Storage/storageAccounts/blobServices": ("default", _NO_CORS | {"deleteRetentionPolicy": {"enabled": False}}),
    "Storage/storageAccounts/fileServices": (
        "default",
        _NO_CORS | {"shareDeleteRetentionPolicy": {"enabled": True, "days": 7}},
    ),
    "Storage/storageAccounts/queueServices Storage/storageAccounts/tableServices": ("default", _NO_CORS),
    "DBforPostgreSQL/*/configurations DBforMySQL/*/configurations": ("*", {"value": "", "defaultValue": ""}),
    "Web/sites/config Web/sites/slots/config": (
        "web appsettings authsettings authsettingsV2 azurestorageaccounts connectionstrings logs slotConfigNames "
        "metadata publishingcredentials",
        {},
    ),
    "Web/sites*/basicPublishingCredentialsPolicies": ("*", {"allow": True}),
    "ServiceBus/namespaces/networkRuleSets EventHub/namespaces/networkRuleSets": (
        "default",
        {"defaultAction": "Allow", "publicNetworkAccess": "Enabled"},
    ),
    "*/namespaces/authorizationRules": (
        "RootManageSharedAccessKey",
        {"rights": ["Listen", "Manage", "Send"]},
    ),
    "Sql/servers/connectionPolicies": ("default", {"connectionType": "Default"}),
    "Sql/*/*auditingSettings Sql/*/securityAlertPolicies Sql/*/sqlVulnerabilityAssessments": (
        "Default",
        {"state": "Disabled"},
    ),
    "Sql/*/transparentDataEncryption": ("current", {"state": "Enabled"}),
    "Synapse/*/transparentDataEncryption": ("current", {"status": "Disabled"}),
    "Sql/*/encryptionProtector": ("current", {"serverKeyType": "ServiceManaged"}),
    "Sql/*/backupShortTermRetentionPolicies": ("default", {"retentionDays": 7, "diffBackupIntervalInHours": 12}),
    "Sql/servers/databases/vulnerabilityAssessments": ("default", {}),
    "Sql/*/backupLongTermRetentionPolicies": ("default", {}),
    "Sql/*/geoBackupPolicies Synapse/*/geoBackupPolicies": ("default", {"state": "Enabled"}),
    "Network/dnsZones/SOA Network/privateDnsZones/SOA": (
        "@",
        {
            "TTL": 3600,
            "soaRecord": {"email": "azuredns-hostmaster.microsoft.com", "host": "ns1-01.azure-dns.com."},
        },
    ),
    "RecoveryServices/vaults/replicationVaultSettings": ("default", {}),
    "Web/sites*/sourcecontrols": (
        "web",
        {"isManualIntegration": False, "isMercurial": False, "deploymentRollbackEnabled": False},
    ),
    "ApiManagement/service/notifications": ("*", {}),
    "Devices/IotHubs/eventHubEndpoints": ("events", {}),
    "Web/sites/hybridConnectionNamespaces Sql/*/vulnerabilityAssessments/rules": ("*", {}),
    "DevTestLab/labs/policySets": ("default", {}),
    "RecoveryServices/vaults/backupFabrics": ("Azure", {}),
    "RecoveryServices/vaults/backupconfig": (
        "vaultconfig",
        {"enhancedSecurityState": "Enabled", "softDeleteFeatureState": "Enabled"},
    ),
    "ApiManagement/service/portalsettings ApiManagement/service/tenant": ("*", {"enabled": False}),
    "HDInsight/clusters/extensions": ("clustermonitoring azureMonitor", {}),
    "Security/settings": ("*", {"enabled": False}),
    "Security/pricings": ("*", {"pricingTier": "Free"}),
}
"""Children that come with their parent: their names, or `*` for any, and the first properties."""

"""The identifiers that the catalog lacks or has wrong, and those that say more than upjet's.

In these templates `@` stands for the subscription's id, and `~` for the resource group's and `/providers/Microsoft`.
"""

from sailplane.kinds.azure.terraform.identifier import ArmIdentifier
from sailplane.kinds.terraform.definition import Definition

_APIM = "~.ApiManagement/service/{api_management_name}"
_AUTOMATION = "~.Automation/automationAccounts/{automation_account_name}"
_COSMOS = "~.DocumentDB/databaseAccounts/{account_name}"
_JOB = "~.StreamAnalytics/streamingJobs/{stream_analytics_job_name}"
_KUSTO = "~.Kusto/clusters/{cluster_name}"
_LAB = "~.DevTestLab/labs/{lab_name}"
_MAINTENANCE = "/providers/Microsoft.Maintenance/configurationAssignments/{maintenance_configuration_id.name}"
_SENTINEL = "{log_analytics_workspace_id}/providers/Microsoft.SecurityInsights"
_VAULT = "https://{key_vault_id.name}.vault.azure.net"
_NIC = "{network_interface_id}/ipConfigurations/{ip_configuration_name}"

# The external name is the attribute `name`, and ends the id. With several templates, the first that fits counts.
_NAMED: dict[str, str | tuple[str, ...]] = {
    "ai_foundry_project": "{ai_services_hub_id.group}/providers/Microsoft.MachineLearningServices/workspaces",
    **dict.fromkeys(
        (f"data_factory_integration_runtime_{name}" for name in ("azure", "azure_ssis", "self_hosted")),
        "{data_factory_id}/integrationRuntimes",
    ),
    "eventhub": ("{namespace_id}/eventhubs", "~.EventHub/namespaces/{namespace_name}/eventhubs"),
    "frontdoor_rules_engine": "~.Network/frontdoors/{frontdoor_name}/rulesEngines",
    "hpc_cache_access_policy": "{hpc_cache_id}/cacheAccessPolicies",
    **dict.fromkeys(
        ("hpc_cache_blob_nfs_target", "hpc_cache_blob_target", "hpc_cache_nfs_target"),
        "~.StorageCache/caches/{cache_name}/storageTargets",
    ),
    "iothub_dps_certificate": "~.Devices/provisioningServices/{iot_dps_name}/certificates",
    "key_vault_certificate_issuer": f"{_VAULT}/certificates/issuers",
    "key_vault_managed_storage_account": f"{_VAULT}/storage",
    "mssql_managed_instance_failover_group": (
        "{managed_instance_id.group}/providers/Microsoft.Sql/locations/{location.short}/instanceFailoverGroups"
    ),
    "policy_definition": (
        "{management_group_id}/providers/Microsoft.Authorization/policyDefinitions",
        "@/providers/Microsoft.Authorization/policyDefinitions",
    ),
    "policy_set_definition": (
        "{management_group_id}/providers/Microsoft.Authorization/policySetDefinitions",
        "@/providers/Microsoft.Authorization/policySetDefinitions",
    ),
    "relay_hybrid_connection_authorization_rule": (
        "~.Relay/namespaces/{namespace_name}/hybridConnections/{hybrid_connection_name}/authorizationRules"
    ),
    "resource_group_cost_management_export": "{resource_group_id}/providers/Microsoft.CostManagement/exports",
    "storage_blob": "https://{storage_account_name}.blob.core.windows.net/{storage_container_name}",
    "storage_container": (
        "{storage_account_id}/blobServices/default/containers",
        "https://{storage_account_name}.blob.core.windows.net",
    ),
    "storage_data_lake_gen2_filesystem": "https://{storage_account_id.name}.dfs.core.windows.net",
    "storage_queue": (
        "{storage_account_id}/queueServices/default/queues",
        "https://{storage_account_name}.queue.core.windows.net",
    ),
    "storage_share": (
        "{storage_account_id}/fileServices/default/shares",
        "https://{storage_account_name}.file.core.windows.net",
    ),
    "stream_analytics_function_javascript_uda": "{stream_analytics_job_id}/functions",
    "stream_analytics_output_blob": f"{_JOB}/outputs",
    "stream_analytics_output_function": f"{_JOB}/outputs",
    "stream_analytics_output_powerbi": "{stream_analytics_job_id}/outputs",
}

# The external name is another attribute.
_CUSTOM = {
    "api_management_subscription": ("subscription_id", f"{_APIM}/subscriptions/{{external_name}}"),
    "cosmosdb_mongo_role_definition": (
        "role_name",
        "{cosmos_mongo_database_id.root}/mongodbRoleDefinitions/{cosmos_mongo_database_id.name}.{external_name}",
    ),
    "cosmosdb_mongo_user_definition": (
        "username",
        "{cosmos_mongo_database_id.root}/mongodbUserDefinitions/{cosmos_mongo_database_id.name}.{external_name}",
    ),
}

# upjet waits for the provider to return these ids, but they follow from the manifest. Knowing one beforehand lets the
# record take its lock and look for the resource before it creates, and find it again after a crash.
_DERIVED: dict[str, str | tuple[str, ...]] = {
    "advanced_threat_protection": (
        "{target_resource_id}/providers/Microsoft.Security/advancedThreatProtectionSettings/current"
    ),
    "analysis_services_server": "~.AnalysisServices/servers/{name}",
    "api_management_custom_domain": "{api_management_id}/customDomains/default",
    "api_management_gateway_api": "{gateway_id}/apis/{api_id.api}",
    **{
        f"api_management_identity_provider_{name}": f"{_APIM}/identityProviders/{name}"
        for name in ("facebook", "google", "microsoft", "twitter")
    },
    "api_management_notification_recipient_user": (
        "{api_management_id}/notifications/{notification_type}/recipientUsers/{user_id}"
    ),
    "api_management_policy_fragment": "{api_management_id}/policyFragments/{name}",
    "api_management_product_tag": f"{_APIM}/products/{{api_management_product_id}}/tags/{{name}}",
    "application_insights_web_test": "~.Insights/webTests/{name}",
    "application_insights_workbook": "~.Insights/workbooks/{name}",
    "application_insights_workbook_template": "~.Insights/workbookTemplates/{name}",
    "automation_connection_type": f"{_AUTOMATION}/connectionTypes/{{name}}",
    "automation_hybrid_runbook_worker_group": f"{_AUTOMATION}/hybridRunbookWorkerGroups/{{name}}",
    "automation_runbook": f"{_AUTOMATION}/runbooks/{{name}}",
    "automation_webhook": f"{_AUTOMATION}/webHooks/{{name}}",
    "bot_channels_registration": "~.BotService/botServices/{name}",
    "consumption_budget_management_group": "{management_group_id}/providers/Microsoft.Consumption/budgets/{name}",
    "consumption_budget_resource_group": "{resource_group_id}/providers/Microsoft.Consumption/budgets/{name}",
    "container_app_environment_custom_domain": "{container_app_environment_id}",
    "container_registry_token_password": "{container_registry_token_id}/passwords/password",
    "data_factory_managed_private_endpoint": (
        "{data_factory_id}/managedVirtualNetworks/default/managedPrivateEndpoints/{name}"
    ),
    "database_migration_project": "~.DataMigration/services/{service_name}/projects/{name}",
    "database_migration_service": "~.DataMigration/services/{name}",
    "dev_test_global_vm_shutdown_schedule": (
        "{virtual_machine_id.group}/providers/Microsoft.DevTestLab/schedules/"
        "shutdown-computevm-{virtual_machine_id.name}"
    ),
    "dev_test_linux_virtual_machine": f"{_LAB}/virtualMachines/{{name}}",
    "dev_test_policy": f"{_LAB}/policySets/{{policy_set_name}}/policies/{{name}}",
    "dev_test_virtual_network": f"{_LAB}/virtualNetworks/{{name}}",
    "dev_test_windows_virtual_machine": f"{_LAB}/virtualMachines/{{name}}",
    "eventgrid_event_subscription": "{scope}/providers/Microsoft.EventGrid/eventSubscriptions/{name}",
    "fluid_relay_server": "~.FluidRelay/fluidRelayServers/{name}",
    "function_app": "~.Web/sites/{name}",
    "function_app_function": "{function_app_id}/functions/{name}",
    "gallery_application_version": "{gallery_application_id}/versions/{name}",
    "iot_security_device_group": "{iothub_id}/providers/Microsoft.Security/deviceSecurityGroups/{name}",
    "iot_security_solution": "~.Security/iotSecuritySolutions/{name}",
    "iotcentral_application": "~.IoTCentral/iotApps/{name}",
    "iotcentral_application_network_rule_set": "{iotcentral_application_id}",
    "iothub_enrichment": "~.Devices/iotHubs/{iothub_name}/enrichments/{key}",
    "key_vault_access_policy": (
        "{key_vault_id}/objectId/{object_id}/applicationId/{application_id}",
        "{key_vault_id}/objectId/{object_id}",
    ),
    "key_vault_certificate": f"{_VAULT}/certificates/{{name}}",
    "key_vault_certificate_contacts": f"{_VAULT}/certificates/contacts",
    "key_vault_key": f"{_VAULT}/keys/{{name}}",
    "key_vault_secret": f"{_VAULT}/secrets/{{name}}",
    "kusto_attached_database_configuration": f"{_KUSTO}/attachedDatabaseConfigurations/{{name}}",
    "kusto_iothub_data_connection": f"{_KUSTO}/databases/{{database_name}}/dataConnections/{{name}}",
    "linux_function_app": "~.Web/sites/{name}",
    "linux_web_app_slot": "{app_service_id}/slots/{name}",
    "log_analytics_solution": "~.OperationsManagement/solutions/{solution_name}({workspace_name})",
    "logic_app_integration_account": "~.Logic/integrationAccounts/{name}",
    "logic_app_integration_account_batch_configuration": (
        "~.Logic/integrationAccounts/{integration_account_name}/batchConfigurations/{name}"
    ),
    "machine_learning_compute_cluster": "{machine_learning_workspace_id}/computes/{name}",
    "maintenance_assignment_dedicated_host": f"{{dedicated_host_id}}{_MAINTENANCE}",
    "maintenance_assignment_virtual_machine": f"{{virtual_machine_id}}{_MAINTENANCE}",
    "management_group_subscription_association": "{management_group_id}/subscriptions/{subscription_id.name}",
    "management_lock": "{scope}/providers/Microsoft.Authorization/locks/{name}",
    "marketplace_agreement": (
        "@/providers/Microsoft.MarketplaceOrdering/agreements/{publisher}/offers/{offer}/plans/{plan}"
    ),
    "monitor_activity_log_alert": "~.Insights/activityLogAlerts/{name}",
    "monitor_autoscale_setting": "~.Insights/autoScaleSettings/{name}",
    "monitor_diagnostic_setting": "{target_resource_id}|{name}",
    "monitor_scheduled_query_rules_alert": "~.Insights/scheduledQueryRules/{name}",
    "monitor_scheduled_query_rules_log": "~.Insights/scheduledQueryRules/{name}",
    "monitor_smart_detector_alert_rule": "~.AlertsManagement/smartDetectorAlertRules/{name}",
    "mssql_job_agent": "{database_id.root}/jobAgents/{name}",
    "mssql_server_security_alert_policy": "~.Sql/servers/{server_name}/securityAlertPolicies/Default",
    "mssql_server_vulnerability_assessment": "{server_security_alert_policy_id.root}/vulnerabilityAssessments/Default",
    "nat_gateway_public_ip_association": "{nat_gateway_id}|{public_ip_address_id}",
    "nat_gateway_public_ip_prefix_association": "{nat_gateway_id}|{public_ip_prefix_id}",
    "network_interface_application_security_group_association": (
        "{network_interface_id}|{application_security_group_id}"
    ),
    "network_interface_backend_address_pool_association": f"{_NIC}|{{backend_address_pool_id}}",
    "network_interface_nat_rule_association": f"{_NIC}|{{nat_rule_id}}",
    "network_interface_security_group_association": "{network_interface_id}|{network_security_group_id}",
    "portal_dashboard": "~.Portal/dashboards/{name}",
    "postgresql_configuration": "~.DBforPostgreSQL/servers/{server_name}/configurations/{name}",
    "postgresql_flexible_server_backup": "{server_id}/backups/{name}",
    "postgresql_flexible_server_configuration": "{server_id}/configurations/{name}",
    "postgresql_flexible_server_virtual_endpoint": (
        "{source_server_id}/virtualEndpoints/{name}|{replica_server_id}/virtualEndpoints/{name}"
    ),
    "private_endpoint_application_security_group_association": "{private_endpoint_id}|{application_security_group_id}",
    "redis_linked_server": "~.Cache/redis/{target_redis_cache_name}/linkedServers/{linked_redis_cache_id.name}",
    "relay_hybrid_connection": "~.Relay/namespaces/{relay_namespace_name}/hybridConnections/{name}",
    "resource_deployment_script_azure_cli": "~.Resources/deploymentScripts/{name}",
    "resource_deployment_script_azure_power_shell": "~.Resources/deploymentScripts/{name}",
    "resource_policy_assignment": "{resource_id}/providers/Microsoft.Authorization/policyAssignments/{name}",
    "resource_policy_exemption": "{resource_id}/providers/Microsoft.Authorization/policyExemptions/{name}",
    "resource_policy_remediation": "{resource_id}/providers/Microsoft.PolicyInsights/remediations/{name}",
    "resource_provider_registration": "@/providers/{name}",
    "security_center_assessment": (
        "{target_resource_id}/providers/Microsoft.Security/assessments/{assessment_policy_id.name}"
    ),
    "security_center_contact": "@/providers/Microsoft.Security/securityContacts/{name}",
    "security_center_setting": "@/providers/Microsoft.Security/settings/{setting_name}",
    "security_center_storage_defender": "{storage_account_id}",
    "security_center_subscription_pricing": "@/providers/Microsoft.Security/pricings/{resource_type}",
    "sentinel_alert_rule_machine_learning_behavior_analytics": f"{_SENTINEL}/alertRules/{{name}}",
    "sentinel_automation_rule": f"{_SENTINEL}/automationRules/{{name}}",
    "sentinel_log_analytics_workspace_onboarding": (
        "{workspace_id}/providers/Microsoft.SecurityInsights/onboardingStates/default"
    ),
    "signalr_service_network_acl": "{signalr_service_id}",
    "signalr_shared_private_link_resource": "{signalr_service_id}/sharedPrivateLinkResources/{name}",
    "spring_cloud_accelerator": "{spring_cloud_service_id}/applicationAccelerators/{name}",
    "spring_cloud_active_deployment": "{spring_cloud_app_id}",
    "spring_cloud_api_portal_custom_domain": "{spring_cloud_api_portal_id}/domains/{name}",
    "spring_cloud_builder": "{spring_cloud_service_id}/buildServices/default/builders/{name}",
    "spring_cloud_connection": "{spring_cloud_id}/providers/Microsoft.ServiceLinker/linkers/{name}",
    "spring_cloud_custom_domain": "{spring_cloud_app_id}/domains/{name}",
    "spring_cloud_dev_tool_portal": (
        "{spring_cloud_service_id.group}/providers/Microsoft.AppPlatform/Spring/{spring_cloud_service_id.name}"
        "/DevToolPortals/{name}"
    ),
    "spring_cloud_gateway_custom_domain": "{spring_cloud_gateway_id}/domains/{name}",
    "storage_account_network_rules": "{storage_account_id}",
    "storage_blob_inventory_policy": "{storage_account_id}",
    "storage_data_lake_gen2_path": "https://{storage_account_id.name}.dfs.core.windows.net/{filesystem_name}/{path}",
    "storage_table": "https://{storage_account_name}.table.core.windows.net/Tables('{name}')",
    **{
        f"stream_analytics_output_{name}": f"{_JOB}/outputs/{{name}}"
        for name in ("mssql", "servicebus_queue", "servicebus_topic")
    },
    **{
        f"stream_analytics_{name}": f"{_JOB}/inputs/{{name}}"
        for name in ("reference_input_blob", "stream_input_blob", "stream_input_eventhub", "stream_input_iothub")
    },
    **{
        f"subnet_{name}_association": "{subnet_id}" for name in ("nat_gateway", "network_security_group", "route_table")
    },
    "subscription_cost_management_export": "{subscription_id}/providers/Microsoft.CostManagement/exports/{name}",
    "synapse_managed_private_endpoint": (
        "{synapse_workspace_id}/managedVirtualNetworks/default/managedPrivateEndpoints/{name}"
    ),
    "synapse_workspace_aad_admin": "{synapse_workspace_id}/administrators/activeDirectory",
    "synapse_workspace_sql_aad_admin": "{synapse_workspace_id}/sqlAdministrators/activeDirectory",
    "synapse_workspace_vulnerability_assessment": (
        "{workspace_security_alert_policy_id.root}/vulnerabilityAssessments/default"
    ),
    "user_assigned_identity": "~.ManagedIdentity/userAssignedIdentities/{name}",
    "virtual_desktop_host_pool_registration_info": "{hostpool_id}/registrationInfo/default",
    "virtual_desktop_workspace_application_group_association": "{workspace_id}|{application_group_id}",
    "virtual_machine_data_disk_attachment": "{virtual_machine_id}/dataDisks/{managed_disk_id.name}",
    "virtual_network_dns_servers": "{virtual_network_id}/dnsServers/default",
    "web_pubsub": "~.SignalRService/webPubSub/{name}",
    "web_pubsub_hub": "{web_pubsub_id}/hubs/{name}",
    "web_pubsub_network_acl": "{web_pubsub_id}",
}

# The provider makes up a GUID for this attribute, unless it is given one.
_WITH_GUID = {
    "cosmosdb_sql_role_assignment": ("name", f"{_COSMOS}/sqlRoleAssignments/{{name}}"),
    "cosmosdb_sql_role_definition": ("role_definition_id", f"{_COSMOS}/sqlRoleDefinitions/{{role_definition_id}}"),
    "log_analytics_query_pack_query": ("name", "{query_pack_id}/queries/{name}"),
    "role_assignment": ("name", "{scope}/providers/Microsoft.Authorization/roleAssignments/{name}"),
    "role_definition": (
        "role_definition_id",
        "@/providers/Microsoft.Authorization/roleDefinitions/{role_definition_id}|{scope}",
    ),
}
# Crossplane's external name of these is not their whole id.
_SHOWN = {
    **dict.fromkeys(("key_vault_certificate", "key_vault_key", "key_vault_secret"), "{name}/{version}"),
    **dict.fromkeys(("database_migration_project", "database_migration_service"), "{name}"),
    **dict.fromkeys(("api_management_policy_fragment", "iot_security_solution"), "{name}"),
    "api_management_custom_domain": "default",
    "key_vault_access_policy": "{object_id}",
    "management_group_subscription_association": "{management_group_id.name}/{subscription_id.name}",
    "synapse_workspace_aad_admin": "activeDirectory",
}
_DEFAULTS = {"security_center_subscription_pricing": {"resource_type": "VirtualMachines"}}


def identifier_of(definition: Definition) -> ArmIdentifier | None:
    name = definition.resource_type.removeprefix("azurerm_")
    if name in _NAMED:
        return _identifier(name, "name", [f"{template}/{{external_name}}" for template in _each(_NAMED[name])])
    if name in _CUSTOM:
        return _identifier(name, _CUSTOM[name][0], [_CUSTOM[name][1]])
    if name in _DERIVED:
        return _identifier(name, "", _each(_DERIVED[name]))
    return None if definition.identifier is None else ArmIdentifier(**definition.identifier)


def guid_of(definition: Definition) -> tuple[str, ArmIdentifier] | None:
    """For a type that is named by a GUID: the attribute that takes one, and the id that then follows."""
    name = definition.resource_type.removeprefix("azurerm_")
    attribute, template = _WITH_GUID.get(name, ("", ""))
    return (attribute, _identifier(name, "", [template])) if attribute else None


def _each(templates: str | tuple[str, ...]) -> list[str]:
    return [templates] if isinstance(templates, str) else list(templates)


def _identifier(name: str, attribute: str, templates: list[str]) -> ArmIdentifier:
    *preferred, last = (
        template.replace("~", "@/resourceGroups/{resource_group_name}/providers/Microsoft").replace(
            "@", "/subscriptions/{account}"
        )
        for template in templates
    )
    shown, defaults = _SHOWN.get(name, ""), _DEFAULTS.get(name, {})
    return ArmIdentifier(last, attribute, shown=shown, defaults=defaults, preferred=tuple(preferred))

"""The identifiers that the catalog lacks or has wrong, and those that say more than upjet's."""

from dataclasses import replace

from sailplane.kinds.terraform.definition import Definition
from sailplane.kinds.terraform.identifier import Identifier

_FROM_CLOUD = Identifier()
_ARN = "arn:{{partition}}:{}:{{region}}:{{account}}:{}".format
_DEFAULTS = {
    "aws_account_id": "{account}",
    "catalog_id": "{account}",
    "cluster": "default",
    "event_bus_name": "default",
    "namespace": "default",
}

# upjet has a function of its own for these, or a template that does not fit the provider.
_CUSTOM = {
    "aws_api_gateway_account": _FROM_CLOUD,
    "aws_apigatewayv2_stage": Identifier("{api_id}/{external_name}", "name"),
    "aws_appconfig_environment": _FROM_CLOUD,
    "aws_bedrockagentcore_agent_runtime_endpoint": Identifier("{agent_runtime_id}:{name}"),
    "aws_bedrockagentcore_token_vault_cmk": Identifier(assigned="token_vault_id"),
    "aws_cloudwatch_log_metric_filter": Identifier("{log_group_name}:{external_name}", "name"),
    "aws_codeartifact_domain": Identifier(_ARN("codeartifact", "domain/{domain}"), shown="domain"),
    "aws_codeartifact_repository": Identifier(
        _ARN("codeartifact", "repository/{domain}/{repository}"), shown="repository"
    ),
    "aws_codebuild_webhook": Identifier("{project_name}"),
    "aws_codedeploy_app": Identifier(":{external_name}", "name"),
    "aws_cognito_user_pool_client": _FROM_CLOUD,
    "aws_dsql_cluster_peering": Identifier("{identifier}"),
    "aws_ecr_repository_creation_template": Identifier("{prefix}"),
    "aws_ecs_task_definition": Identifier(assigned="arn"),
    "aws_eks_capability": Identifier("{cluster_name},{capability_name}"),
    "aws_eks_identity_provider_config": Identifier(
        "{cluster_name}:{external_name}", "oidc.identity_provider_config_name"
    ),
    "aws_eks_pod_identity_association": Identifier(assigned="association_id"),
    "aws_elasticsearch_domain": Identifier(attribute="domain_name"),
    "aws_glue_catalog_table_optimizer": Identifier("{catalog_id},{database_name},{table_name},{type}"),
    "aws_iam_user_group_membership": _FROM_CLOUD,
    "aws_kms_alias": Identifier("alias/{external_name}", "name", prefix="alias/"),
    "aws_lambda_function_url": _FROM_CLOUD,
    "aws_lightsail_domain_entry": Identifier("{external_name},{domain_name},{type},{target}", "name"),
    "aws_networkfirewall_rule_group": Identifier(
        _ARN("network-firewall", "{type}-rulegroup/{name}"), shown="name", lowered="type"
    ),
    "aws_networkmanager_customer_gateway_association": Identifier("{global_network_id},{customer_gateway_arn}"),
    "aws_networkmanager_transit_gateway_connect_peer_association": Identifier(
        "{global_network_id},{transit_gateway_connect_peer_arn}"
    ),
    "aws_networkmonitor_probe": Identifier("{monitor_name},{external_name}"),
    "aws_opensearchserverless_access_policy": Identifier("{external_name}/{type}", "name"),
    "aws_opensearchserverless_collection": _FROM_CLOUD,
    "aws_opensearchserverless_security_policy": Identifier("{external_name}/{type}", "name"),
    "aws_opensearchserverless_vpc_endpoint": _FROM_CLOUD,
    "aws_rds_instance_state": Identifier("{identifier}"),
    "aws_route": Identifier(
        "{route_table_id}_{destination_cidr_block|destination_ipv6_cidr_block|destination_prefix_list_id}"
    ),
    "aws_s3vectors_vector_bucket_policy": Identifier("{vector_bucket_arn}"),
    "aws_securityhub_product_subscription": _FROM_CLOUD,
    "aws_ses_event_destination": Identifier("{configuration_set_name}/{external_name}", "name"),
    "aws_sfn_activity": Identifier(_ARN("states", "activity:{external_name}"), "name"),
    "aws_signer_signing_profile_permission": _FROM_CLOUD,
    "aws_ssoadmin_permissions_boundary_attachment": Identifier(
        "{permission_set_arn},{instance_arn}", shown="permission_set_arn"
    ),
    "aws_vpc_security_group_egress_rule": _FROM_CLOUD,
    "aws_vpc_security_group_ingress_rule": _FROM_CLOUD,
    "aws_wafv2_web_acl_rule_group_association": Identifier("{web_acl_arn},{rule_name}"),
}

# upjet waits for the provider to return these ids, but they follow from the manifest. Knowing one beforehand lets the
# record take its lock and look for the resource before it creates, and find it again after a crash.
_DERIVED = {
    "{bucket}": (
        "aws_s3_bucket_abac",
        "aws_s3_bucket_accelerate_configuration",
        "aws_s3_bucket_acl",
        "aws_s3_bucket_cors_configuration",
        "aws_s3_bucket_lifecycle_configuration",
        "aws_s3_bucket_logging",
        "aws_s3_bucket_notification",
        "aws_s3_bucket_object_lock_configuration",
        "aws_s3_bucket_ownership_controls",
        "aws_s3_bucket_policy",
        "aws_s3_bucket_public_access_block",
        "aws_s3_bucket_replication_configuration",
        "aws_s3_bucket_request_payment_configuration",
        "aws_s3_bucket_server_side_encryption_configuration",
        "aws_s3_bucket_versioning",
        "aws_s3_bucket_website_configuration",
    ),
    "{arn}": ("aws_lakeformation_resource",),
    "{certificate_arn}": ("aws_acm_certificate_validation",),
    "{destination_cidr_block}:{vpn_connection_id}": ("aws_vpn_connection_route",),
    "{dhcp_options_id}-{vpc_id}": ("aws_vpc_dhcp_options_association",),
    "{domain_name}": ("aws_lightsail_domain",),
    "esd-policy-{domain_name}": ("aws_elasticsearch_domain_policy", "aws_opensearch_domain_policy"),
    "{load_balancer}:{lb_port}:{name}": ("aws_lb_cookie_stickiness_policy", "aws_lb_ssl_negotiation_policy"),
    "{load_balancer_name}:{instance_port}": ("aws_load_balancer_backend_server_policy",),
    "{load_balancer_name}:{load_balancer_port}": ("aws_load_balancer_listener_policy",),
    "{load_balancer_name}:{policy_name}": ("aws_load_balancer_policy",),
    "{name}": ("aws_lightsail_static_ip",),
    "{policy}|{target}": ("aws_iot_policy_attachment",),
    "{security_group_id}_{network_interface_id}": ("aws_network_interface_sg_attachment",),
    "{snapshot_id}-{account_id}": ("aws_snapshot_create_volume_permission",),
    "{static_ip_name}": ("aws_lightsail_static_ip_attachment",),
    "{thing}|{principal}": ("aws_iot_thing_principal_attachment",),
    "{vpn_gateway_id}_{route_table_id}": ("aws_vpn_gateway_route_propagation",),
    "{file_system_id}": ("aws_efs_backup_policy", "aws_efs_file_system_policy"),
    "{queue_url}": ("aws_sqs_queue_policy", "aws_sqs_queue_redrive_allow_policy", "aws_sqs_queue_redrive_policy"),
    "{repository}": ("aws_ecr_lifecycle_policy", "aws_ecr_repository_policy"),
    "{secret_arn}": ("aws_secretsmanager_secret_policy",),
    # The provider makes up an id for these, and reads them by their attributes.
    "{autoscaling_group_name}/{lb_target_group_arn|elb}": ("aws_autoscaling_attachment",),
    "{elb}/{instance}": ("aws_elb_attachment",),
    "{name},{service_namespace},{resource_id}": ("aws_appautoscaling_scheduled_action",),
    "{vpc_endpoint_service_id}/{principal_arn}": ("aws_vpc_endpoint_service_allowed_principal",),
    "{vpn_gateway_id}/{vpc_id}": ("aws_vpn_gateway_attachment",),
}
_OVERRIDES = _CUSTOM | {name: Identifier(template) for template, names in _DERIVED.items() for name in names}


def identifier_of(definition: Definition) -> Identifier | None:
    generated = None if definition.identifier is None else Identifier(**definition.identifier)
    identifier = _OVERRIDES.get(definition.resource_type, generated)
    return identifier and replace(identifier, defaults=_DEFAULTS)

"""For a kind of the classic provider, the kind of the upbound.io provider that manages the same cloud resource."""

from collections.abc import Iterator

from sailplane.manifests.keys import KindKey

_SERVICES = {
    "cache": "elasticache",
    "cognitoidentityprovider": "cognitoidp",
    "database": "rds",
    "elasticloadbalancing": "elb",
    "identity": "iam",
    "notification": "sns",
    "opensearchservice": "opensearch",
    "prometheusservice": "amp",
}
_PREFIXES = ("Cache", "CloudFront", "DB", "IAM", "RDS", "Resolver")
"""The classic provider starts some names with these, where the other leaves it to the group."""
_RENAMED = {
    "CertificateAuthorityPermission.acmpca": "Permission.acmpca",
    "DBInstance.docdb": "ClusterInstance.docdb",
    "Database.glue": "CatalogDatabase.glue",
    "ELBAttachment.elasticloadbalancing": "Attachment.elb",
    "EmailTemplate.sesv2": "Template.ses",
    "FunctionURLConfig.lambda": "FunctionURL.lambda",
    "Group.cognitoidentityprovider": "UserGroup.cognitoidp",
    "GroupUserMembership.cognitoidentityprovider": "UserInGroup.cognitoidp",
    "GroupUserMembership.iam": "UserGroupMembership.iam",
    "HostedZone.route53": "Zone.route53",
    "IAMGroupUserMembership.identity": "UserGroupMembership.iam",
    "IdentityPool.cognitoidentity": "Pool.cognitoidentity",
    "LaunchTemplateVersion.ec2": "LaunchTemplate.ec2",
    "Listener.elbv2": "LBListener.elbv2",
    "LoadBalancer.elbv2": "LB.elbv2",
    "LogGroup.cloudwatchlogs": "Group.cloudwatchlogs",
    "ResourceRecordSet.route53": "Record.route53",
    "Rule.elbv2": "LBListenerRule.elbv2",
    "RuleGroupsNamespace.prometheusservice": "RuleGroupNamespace.amp",
    "SNSSubscription.notification": "TopicSubscription.sns",
    "SNSTopic.notification": "Topic.sns",
    "Subscription.sns": "TopicSubscription.sns",
    "Target.elbv2": "LBTargetGroupAttachment.elbv2",
    "TargetGroup.elbv2": "LBTargetGroup.elbv2",
    "TaskDefinitionFamily.ecs": "TaskDefinition.ecs",
    "VPCCIDRBlock.ec2": "VPCIPv4CidrBlockAssociation.ec2",
    "VPCEndpointServiceConfiguration.ec2": "VPCEndpointService.ec2",
    "Volume.ec2": "EBSVolume.ec2",
}


def counterparts(kind: KindKey) -> Iterator[KindKey]:
    """The likeliest first. They need not exist, and their names may be in another case."""
    service, _, provider = kind.group.partition(".")
    if provider != "aws.crossplane.io":
        return
    if renamed := _RENAMED.get(f"{kind.kind}.{service}"):
        yield KindKey.parse(f"{renamed}.aws.upbound.io")
    for prefix in ("", *_PREFIXES):
        if kind.kind.startswith(prefix):
            yield KindKey(f"{_SERVICES.get(service, service)}.aws.upbound.io", kind.kind.removeprefix(prefix))

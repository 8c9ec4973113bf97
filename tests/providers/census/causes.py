"""Whose fault a failure is. One that no rule explains is Sailplane's."""

import re
from typing import NamedTuple

SAILPLANE, EMULATOR, EXAMPLE = "sailplane", "emulator", "example"
TOLERATED = ""


class Cause(NamedTuple):
    blame: str
    words: str


def _creating(*lines):
    return f"^(?:{'|'.join(map(re.escape, ' '.join(lines).split()))}) (?:plan|create): "


# A pattern for `Kind.service stage: message`, the blame, and the cause, whose `{}` is the pattern's first group.
_RULES = [
    (r"import: .*doesn't support import", TOLERATED, "the provider has no importer"),
    (
        r"^(EBSEncryptionByDefault|RegistryScanningConfiguration|DataCatalogEncryptionSettings|IndexingConfiguration"
        r"|DataLakeSettings|DomainDKIM|Ciphertext|DefaultVPC)\.\w+ delete: it can still be read",
        TOLERATED,
        "a setting is reset, not deleted",
    ),
    (
        r"^(VPCLink\.apigateway|JobDefinition\.batch|Pipeline\.datapipeline|Directory\.ds|EBSSnapshotCopy\.ec2"
        r"|Detector\.guardduty|(Connector|Server)\.transfer|VirtualCluster\.emrcontainers) find: the plan is to create",
        TOLERATED,
        "the emulator cannot list it by its tags",
    ),
    (r"The sandbox cannot answer [\w-]+:(\w+)", EMULATOR, "it cannot answer {}"),
    (r"InvalidAttributeName: Unknown Attribute (\w+)", EMULATOR, "it lacks the attribute {}"),
    (r"deserialization failed", EMULATOR, "a reply is malformed"),
    (r"does not support User", SAILPLANE, "it is refused"),
    (r"validate: .*may not read the reconciler's files", EXAMPLE, "it reads a local file, which is refused"),
    (r"validate: ", EXAMPLE, "it does not fit the kind's schema"),
    (r"cannot cross API groups", EXAMPLE, "it mixes namespaced and cluster-scoped kinds"),
    (r"\$\{|invalid character '\$'|^BucketACL\.s3 create: .*owner\.id", EXAMPLE, "it has a placeholder"),
    (r"plan: refused: spec\.|^Pool\.cognitoidentity create", EXAMPLE, "the provider refuses one of its values"),
    (r"create: spec\..*(invalid value for|is an invalid ARN)", EXAMPLE, "it has a placeholder"),
    (r"of Secret/\S+ does not exist", EXAMPLE, "it needs a Secret that it lacks"),
    (r"matches the selector|remove the crossplane.io/external-name", EXAMPLE, "it needs a resource that it lacks"),
    (
        r"NoSuchBucket|RuleSetDoesNotExist|StackSetNotFound|NoSuchConfigurationRecorder|NoAvailableConfigurationRec"
        r"|InvalidVpcID.NotFound|^(ThingGroupMembership|DomainSAMLOptions)\.\w+ create: .*NotFound|PublicZoneVPC",
        EXAMPLE,
        "it needs a resource that it lacks",
    ),
    (r"already manages this cloud|^VPCPeeringConnectionAccepter\.ec2 sweep", EXAMPLE, "it needs a second account"),
    (r"delete: deleting S3 Bucket \(log-.*BucketNotEmpty", EXAMPLE, "its bucket of logs lacks forceDestroy"),
    (r"Replication destination cannot be the same", EXAMPLE, "it replicates to itself"),
    (r"InvalidKeyPair.Format|InvalidSubnet.Range|at device index 0", EXAMPLE, "AWS refuses one of its values"),
    (r"The availability zone \S* ?is invalid|^EBSVolume\.ec2 create", EMULATOR, "it lacks the zone"),
    (
        r"MeshNotFound|VaultNotFound|DescribeContainer, ResourceNotFound|DescribeUser, UserNotFound|ServerNotFound"
        r"|^BackupPolicy\.efs create|^TransitGatewayVPCAttachment\.ec2 delete: .*couldn't find",
        EMULATOR,
        "it reports absence unlike AWS",
    ),
    (r"^InvitationAccepter\.macie2 plan", EMULATOR, "it reports absence unlike AWS"),
    (
        _creating(
            "Certificate.acm CertificateValidation.acm RestAPIPolicy.apigateway Integration.apigateway",
            "SubscriptionFilter.cloudwatchlogs S3Endpoint.dms ClusterPeering.dsql AMI.ec2 AvailabilityZoneGroup.ec2",
            "DefaultVPCDHCPOptions.ec2 SpotFleetRequest.ec2 TransitGatewayPeeringAttachmentAccepter.ec2",
            "TransitGatewayRoute.ec2 VPCEndpointServiceAllowedPrincipal.ec2 VPNConnection.ec2",
            "ReplicationGroup.elasticache DomainPolicy.elasticsearch ELB.elb CatalogTable.glue Enabler.inspector2",
            "Channel.mediapackage ClusterActivityStream.rds DBSnapshotCopy.rds GlobalCluster.rds Cluster.redshift",
            "BucketReplicationConfiguration.s3 Domain.sagemaker MaintenanceWindowTarget.ssm",
        ),
        EMULATOR,
        "its replies leave out or alter what AWS gives",
    ),
    (
        _creating(
            "DestinationPolicy.cloudwatchlogs Project.codebuild ConfigRule.configservice DefaultSubnet.ec2 Fleet.ec2",
            "Application.elasticbeanstalk Application.emrserverless FunctionEventInvokeConfig.lambda Cluster.neptune",
            "Instance.rds SnapshotCopyGrant.redshift QueryLog.route53 QueryLogConfig.route53resolver",
            "DirectoryBucket.s3 PatchBaseline.ssm",
        )
        + r".*: \w+, \w|^\w+\.acmpca .*InvalidStateException",
        EMULATOR,
        "it refuses a call that AWS accepts",
    ),
    (r"^(Plan\.backup|Trail\.cloudtrail|VectorBucket\.s3vectors) delete: it can", EMULATOR, "it does not delete it"),
    (
        r"(?:create|delete): out of time, after "
        r"(?:datapipeline|dynamodb|ec2|elb|fsx|kafka|kms|networkmanager|opensearch):(\w+)",
        EMULATOR,
        "the provider waits in vain, at {}",
    ),
]
# What the emulator could not answer explains these.
_AFTER_A_GAP = re.compile(r"doesn't contain any methods|needed for the deletion|waiting for [A-Z]")


def first_cause(rules, stage, kind, message):
    for pattern, blame, words in rules:
        if match := re.search(pattern, f"{kind} {stage}: {message}"):
            return Cause(blame, words.format(*match.groups()))
    return None


def cause_of(stage, kind, message, gaps):
    if cause := first_cause(_RULES, stage, kind, message):
        return cause
    if gaps and _AFTER_A_GAP.search(message):
        return Cause(EMULATOR, f"it cannot answer {gaps[0][0].partition(':')[2]}")
    return Cause(SAILPLANE, f"its {stage} fails")

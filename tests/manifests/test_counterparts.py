"""A classic kind that Sailplane lacks is refused with the name of the upbound.io kind to use."""

import pytest
import yaml

from sailplane.kinds import CATALOG
from sailplane.kinds.aws._counterparts import _RENAMED
from sailplane.manifests.keys import KindKey
from tests.support.builders import manifest
from tests.support.validation import errors_in

# The CRDs of crossplane-contrib/provider-aws at 405d4d48d, by service.
CLASSIC = """
acm: Certificate
acmpca: CertificateAuthority CertificateAuthorityPermission
apigateway: APIKey Authorizer BasePathMapping Deployment DocumentationPart DocumentationVersion DomainName
  GatewayResponse Integration IntegrationResponse Method MethodResponse Model RequestValidator Resource RestAPI Stage
  UsagePlan UsagePlanKey VPCLink
apigatewayv2: API APIMapping Authorizer Deployment DomainName Integration IntegrationResponse Model Route
  RouteResponse Stage VPCLink
athena: WorkGroup
autoscaling: AutoScalingGroup
batch: ComputeEnvironment Job JobDefinition JobQueue
cache: CacheCluster CacheSubnetGroup ReplicationGroup
cloudfront: CachePolicy CloudFrontOriginAccessIdentity Distribution OriginAccessControl ResponseHeadersPolicy
cloudsearch: Domain
cloudwatchlogs: LogGroup ResourcePolicy
cognitoidentity: IdentityPool
cognitoidentityprovider: Group GroupUserMembership IdentityProvider ResourceServer UserPool UserPoolClient
  UserPoolDomain
database: DBSubnetGroup RDSInstance
dax: Cluster ParameterGroup SubnetGroup
docdb: DBCluster DBClusterParameterGroup DBInstance DBSubnetGroup
dynamodb: Backup GlobalTable Table
ec2: Address FlowLog Instance InternetGateway LaunchTemplate LaunchTemplateVersion NATGateway Route RouteTable
  SecurityGroup SecurityGroupRule Subnet TransitGateway TransitGatewayRoute TransitGatewayRouteTable
  TransitGatewayVPCAttachment VPC VPCCIDRBlock VPCEndpoint VPCEndpointServiceConfiguration VPCPeeringConnection Volume
ecr: LifecyclePolicy Repository RepositoryPolicy
ecs: Cluster Service TaskDefinition TaskDefinitionFamily
efs: AccessPoint FileSystem MountTarget
eks: Addon Cluster FargateProfile IdentityProviderConfig NodeGroup
elasticache: CacheParameterGroup
elasticloadbalancing: ELB ELBAttachment
elbv2: Listener LoadBalancer Rule Target TargetGroup
emrcontainers: JobRun VirtualCluster
firehose: DeliveryStream
globalaccelerator: Accelerator EndpointGroup Listener
glue: Classifier Connection Crawler Database Job SecurityConfiguration Trigger
iam: AccessKey Group GroupPolicyAttachment GroupUserMembership InstanceProfile OpenIDConnectProvider Policy Role
  RolePolicy RolePolicyAttachment ServiceLinkedRole User UserPolicyAttachment
iot: Policy Thing
kafka: Cluster Configuration
kinesis: Stream
kms: Alias Grant Key
lambda: Function FunctionURLConfig Permission
mq: Broker Configuration User
mwaa: Environment
neptune: DBCluster
opensearchservice: Domain
prometheusservice: AlertManagerDefinition RuleGroupsNamespace Workspace
ram: ResourceShare
rds: DBCluster DBClusterParameterGroup DBInstance DBInstanceRoleAssociation DBParameterGroup GlobalCluster OptionGroup
redshift: Cluster
route53: HostedZone ResourceRecordSet
route53resolver: ResolverEndpoint ResolverRule ResolverRuleAssociation
s3: Bucket BucketPolicy
s3control: AccessPoint
secretsmanager: Secret
servicecatalog: ProvisionedProduct
servicediscovery: HTTPNamespace PrivateDNSNamespace PublicDNSNamespace Service
sesv2: ConfigurationSet EmailIdentity EmailTemplate
sfn: Activity StateMachine
sns: Subscription Topic
sqs: Queue
transfer: Server User
wafv2: WebACL
"""


def classic(name):
    return KindKey.parse(f"{name}.aws.crossplane.io")


def test_each_has_one_unless_no_upbound_kind_manages_that_resource():
    names = [f"{kind}.{service}" for service, kinds in yaml.safe_load(CLASSIC).items() for kind in kinds.split()]
    lacking = [name for name in names if not CATALOG.spellings(classic(name))]
    without = [name for name in lacking if not CATALOG.counterpart(classic(name))]
    assert without == ["Job.batch", "Backup.dynamodb", "JobRun.emrcontainers", "ProvisionedProduct.servicecatalog"]


def test_every_renamed_kind_leads_to_one_that_exists():
    found = {name: str(CATALOG.counterpart(classic(name))) for name in _RENAMED}
    assert found == {name: f"{target}.aws.upbound.io" for name, target in _RENAMED.items()}


@pytest.mark.parametrize(
    ("lacking", "advice"),
    [
        ("RDSInstance.database", "Instance of rds"),
        ("DBCluster.docdb", "Cluster of docdb"),
        ("CacheCluster.cache", "Cluster of elasticache"),
        ("Bucket.s3", "Bucket of s3"),
        ("Route.ec2", "Route of ec2"),
        ("AutoScalingGroup.autoscaling", "AutoscalingGroup of autoscaling"),
        ("LoadBalancer.elbv2", "LB of elbv2"),
        ("IAMRole.identity", "Role of iam"),
    ],
)
def test_the_error_names_it(lacking, advice):
    key = classic(lacking)
    assert errors_in(manifest(f"{key.group}/v1beta1", key.kind, "a")) == {
        "kind": f"Sailplane does not support {key.kind} of {key.group}; "
        f"use {advice}.aws.upbound.io, whose fields differ"
    }

"""Asks AWS for the id of a resource that is unique by some of its attributes."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from sailplane.engine.api.errors import tolerating
from sailplane.kinds.aws.api import AwsApi
from sailplane.manifests.values import Values, dig


class Lookup(NamedTuple):
    attributes: tuple[str, ...]
    ids: Callable[..., Iterable[str]]
    """Given the API and those attributes' values."""


def _queue(api: AwsApi, name: str) -> Iterable[str]:
    """The provider takes 20 seconds to believe that a queue is absent."""
    with tolerating("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist"):
        yield api.call("sqs", "get_queue_url", QueueName=name)["QueueUrl"]


def _secret(api: AwsApi, name: str) -> Iterable[str]:
    with tolerating("ResourceNotFoundException"):
        yield api.call("secretsmanager", "describe_secret", SecretId=name)["ARN"]


def _stack(api: AwsApi, name: str) -> Iterable[str]:
    with tolerating("ValidationError"):
        yield api.call("cloudformation", "describe_stacks", StackName=name)["Stacks"][0]["StackId"]


def _subscription(api: AwsApi, topic: str, protocol: str, endpoint: str) -> Iterable[str]:
    """One that awaits confirmation has no ARN, and subscribing again only repeats the request."""
    for each in api.pages("sns", "list_subscriptions_by_topic", "Subscriptions", TopicArn=topic):
        if (each["Protocol"], each["Endpoint"]) == (protocol, endpoint) and each["SubscriptionArn"].startswith("arn:"):
            yield each["SubscriptionArn"]


def _mount_target(api: AwsApi, file_system: str, subnet: str) -> Iterable[str]:
    targets = api.pages("efs", "describe_mount_targets", "MountTargets", FileSystemId=file_system)
    return (each["MountTargetId"] for each in targets if each["SubnetId"] == subnet)


def _vpc_block(api: AwsApi, vpc: str, block: str) -> Iterable[str]:
    for each in api.call("ec2", "describe_vpcs", VpcIds=[vpc])["Vpcs"][0]["CidrBlockAssociationSet"]:
        if each["CidrBlock"] == block and each["CidrBlockState"]["State"] in ("associating", "associated"):
            yield each["AssociationId"]


def _address_association(api: AwsApi, allocation: str) -> Iterable[str]:
    addresses = api.call("ec2", "describe_addresses", AllocationIds=[allocation])["Addresses"]
    return (each["AssociationId"] for each in addresses if each.get("AssociationId"))


def _oidc_provider(api: AwsApi, url: str) -> Iterable[str]:
    providers = api.call("iam", "list_open_id_connect_providers")["OpenIDConnectProviderList"]
    return (each["Arn"] for each in providers if each["Arn"].partition("/")[2] == url.removeprefix("https://"))


def _pod_identity(api: AwsApi, cluster: str, namespace: str, account: str) -> Iterable[str]:
    wanted = {"clusterName": cluster, "namespace": namespace, "serviceAccount": account}
    associations = api.pages("eks", "list_pod_identity_associations", "associations", **wanted)
    return (each["associationId"] for each in associations)


def _setting(service: str, operation: str, path: str, *unset: str, is_id: bool = False) -> Lookup:
    """A setting of a region exists once someone has set it. `unset` has its values and errors until then."""

    def ids(api: AwsApi, region: str) -> Iterable[str]:
        with tolerating(*unset):
            if (value := dig(api.call(service, operation), path)) and not str(value).endswith(unset):
                yield value if is_id else region

    return Lookup(("region",), ids)


def _source_credential(api: AwsApi, server_type: str) -> Iterable[str]:
    credentials = api.call("codebuild", "list_source_credentials")["sourceCredentialsInfos"]
    return (each["arn"] for each in credentials if each["serverType"] == server_type)


def _triggers(api: AwsApi, repository: str) -> Iterable[str]:
    reply = api.call("codecommit", "get_repository_triggers", repositoryName=repository)
    return [repository] if reply.get("triggers") else []


def _in_cloudfront(operation: str, kind: str, api: AwsApi, name: str) -> Iterable[str]:
    """The SDK has no paginator for most of these lists."""
    page: Values = {}
    while True:
        listing = api.call("cloudfront", operation, **page)[f"{kind}List"]
        for entry in (item.get(kind, item) for item in listing.get("Items", ())):
            if name in (entry.get("Name"), dig(entry, f"{kind}Config.Name")):
                yield entry["Id"]
        if not listing.get("NextMarker"):
            return
        page = {"Marker": listing["NextMarker"]}


def _cloudfront(operation: str, kind: str) -> Lookup:
    return Lookup(("name",), partial(_in_cloudfront, operation, kind))


LOOKUPS = {
    "aws_cloudformation_stack": Lookup(("name",), _stack),
    "aws_cloudfront_cache_policy": _cloudfront("list_cache_policies", "CachePolicy"),
    "aws_cloudfront_key_group": _cloudfront("list_key_groups", "KeyGroup"),
    "aws_cloudfront_origin_access_control": _cloudfront("list_origin_access_controls", "OriginAccessControl"),
    "aws_cloudfront_public_key": _cloudfront("list_public_keys", "PublicKey"),
    "aws_cloudfront_response_headers_policy": _cloudfront("list_response_headers_policies", "ResponseHeadersPolicy"),
    "aws_codebuild_source_credential": Lookup(("server_type",), _source_credential),
    "aws_codecommit_trigger": Lookup(("repository_name",), _triggers),
    "aws_ebs_default_kms_key": _setting("ec2", "get_ebs_default_kms_key_id", "KmsKeyId", "alias/aws/ebs", is_id=True),
    "aws_efs_mount_target": Lookup(("file_system_id", "subnet_id"), _mount_target),
    "aws_eip_association": Lookup(("allocation_id",), _address_association),
    "aws_eks_pod_identity_association": Lookup(("cluster_name", "namespace", "service_account"), _pod_identity),
    "aws_iam_openid_connect_provider": Lookup(("url",), _oidc_provider),
    "aws_iot_indexing_configuration": _setting(
        "iot", "get_indexing_configuration", "thingIndexingConfiguration.thingIndexingMode", "OFF"
    ),
    "aws_iot_logging_options": _setting("iot", "get_v2_logging_options", "roleArn", "NotConfiguredException"),
    "aws_lakeformation_data_lake_settings": _setting(
        "lakeformation", "get_data_lake_settings", "DataLakeSettings.DataLakeAdmins"
    ),
    "aws_secretsmanager_secret": Lookup(("name",), _secret),
    "aws_ses_active_receipt_rule_set": _setting("ses", "describe_active_receipt_rule_set", "Metadata.Name", is_id=True),
    "aws_sns_sms_preferences": _setting("sns", "get_sms_attributes", "attributes.DefaultSMSType"),
    "aws_sns_topic_subscription": Lookup(("topic_arn", "protocol", "endpoint"), _subscription),
    "aws_sqs_queue": Lookup(("name",), _queue),
    "aws_vpc_ipv4_cidr_block_association": Lookup(("vpc_id", "cidr_block"), _vpc_block),
}

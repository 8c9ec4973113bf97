"""Finds a resource whose id the cloud picks: by what its manifest says, or else by its owner tags."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Protocol

from sailplane.engine.api.errors import Terminal, tolerating
from sailplane.engine.ownership.tags import RESOURCE_TAG, bears
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.terraform.api import Instance, ProviderApi
from sailplane.kinds.terraform.definition import Definition
from sailplane.kinds.terraform.resource import Resource
from sailplane.manifests.values import Values


class AwsProviderApi(AwsApi, ProviderApi, Protocol):
    @property
    def region(self) -> str: ...

    def in_region(self, region: str) -> AwsApi: ...


def _queue_url(api: AwsApi, name: str) -> str | None:
    """The provider takes 20 seconds to believe that a queue is absent."""
    with tolerating("AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist"):
        return str(api.call("sqs", "get_queue_url", QueueName=name)["QueueUrl"])
    return None


def _secret_arn(api: AwsApi, name: str) -> str | None:
    with tolerating("ResourceNotFoundException"):
        return str(api.call("secretsmanager", "describe_secret", SecretId=name)["ARN"])
    return None


# The id by which the provider imports the resource, in terms of its attributes. It applies if they are all declared.
_IMPORT_IDS = {
    "aws_api_gateway_domain_name": "{domain_name}",
    "aws_appautoscaling_target": "{service_namespace}/{resource_id}/{scalable_dimension}",
    "aws_cloudwatch_log_stream": "{log_group_name}:{name}",
    "aws_db_instance": "{identifier}",
    "aws_ecs_cluster_capacity_providers": "{cluster_name}",
    "aws_elasticache_parameter_group": "{name}",
    "aws_iam_user_login_profile": "{user}",
    "aws_lambda_permission": "{function_name}/{statement_id}",
    "aws_opensearch_domain": "{domain_name}",
    "aws_redshift_parameter_group": "{name}",
    "aws_scheduler_schedule_group": "{name}",
    "aws_secretsmanager_secret": "{name}",
    "aws_sqs_queue": "{name}",
}
_TRANSLATIONS: dict[str, Callable[[AwsApi, str], str | None]] = {
    "aws_secretsmanager_secret": _secret_arn,
    "aws_sqs_queue": _queue_url,
}

# The Tagging API lists these, and their id is their ARN or its last part. So if it lists none, none exists.
_LISTED_BY_TAGS = frozenset(
    {
        "aws_acm_certificate",
        "aws_cloudfront_distribution",
        "aws_cognito_user_pool",
        "aws_db_instance",
        "aws_efs_access_point",
        "aws_efs_file_system",
        "aws_kms_key",
        "aws_lb",
        "aws_lb_listener",
        "aws_lb_listener_rule",
        "aws_lb_target_group",
        "aws_msk_cluster",
        "aws_route53_zone",
        "aws_secretsmanager_secret",
        "aws_sqs_queue",
    }
)
_GLOBAL_REGIONS = {"aws": "us-east-1", "aws-cn": "cn-northwest-1", "aws-us-gov": "us-gov-west-1"}


class Finder:
    def __init__(self, definition: Definition, *, taggable: bool) -> None:
        self._definition, self._taggable, self._type = definition, taggable, definition.resource_type

    def is_conclusive(self, attributes: Values) -> bool:
        """Whether finding nothing shows that nothing exists."""
        is_listed = self._taggable and (self._definition.service == "ec2" or self._type in _LISTED_BY_TAGS)
        return is_listed or self._key(attributes) is not None

    def find(self, api: AwsProviderApi, resource: Resource) -> Instance | None:
        if (key := self._key(resource.declared)) is not None:
            resource.require_not_the_stacks(key)
            if isinstance(key, str) and self._type in _TRANSLATIONS:
                key = _TRANSLATIONS[self._type](api, key)
            return resource.imported(key) if key else None
        for candidate in self._tagged(api, resource) if self._taggable else ():
            with suppress(Terminal):  # It is only a guess at the id.
                found = resource.imported(candidate)
                if found and bears(found.attributes.get("tags_all", {}), resource.target.owner_tags):
                    return found
        return None

    def _key(self, attributes: Values) -> str | Values | None:
        if self._type in _IMPORT_IDS:
            with suppress(KeyError):
                return _IMPORT_IDS[self._type].format_map({n: v for n, v in attributes.items() if v != ""})
        identity = self._definition.identity
        required = [name for name, is_required in identity.items() if is_required]
        if required and all(attributes.get(name) for name in required):
            return {name: attributes.get(name) for name in identity}
        return None

    def _tagged(self, api: AwsProviderApi, resource: Resource) -> Iterator[str]:
        tags = resource.target.owner_tags
        if self._definition.service == "ec2":
            filters = [{"Name": "key", "Values": [RESOURCE_TAG]}, {"Name": "value", "Values": [tags[RESOURCE_TAG]]}]
            yield from (tag["ResourceId"] for tag in api.pages("ec2", "describe_tags", "Tags", Filters=filters))
            return
        regional = api.in_region(resource.target.place.region or _GLOBAL_REGIONS[resource.context["partition"]])
        wanted = [{"Key": key, "Values": [value]} for key, value in tags.items()]
        for entry in regional.pages(
            "resourcegroupstaggingapi", "get_resources", "ResourceTagMappingList", TagFilters=wanted
        ):
            arn = entry["ResourceARN"]
            yield from [arn] if "arn" in self._definition.identity else [re.split("[/:]", arn)[-1], arn]

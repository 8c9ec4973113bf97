"""Whether a resource exists, for the types whose absence the provider believes only after minutes of retries."""

import json
from collections.abc import Callable

from sailplane.engine.api.errors import tolerating
from sailplane.kinds.aws.api import AwsApi


def _ecs_service(api: AwsApi, name: str) -> bool:
    cluster, _, service = name.rpartition("/")
    with tolerating("ClusterNotFoundException"):
        cluster = cluster.rpartition("/")[2] or "default"
        services = api.call("ecs", "describe_services", cluster=cluster, services=[service])["services"]
        return any(each["status"] != "INACTIVE" for each in services)
    return False


def _cache_user(api: AwsApi, name: str) -> bool:
    with tolerating("UserNotFound"):
        return bool(api.call("elasticache", "describe_users", UserId=name)["Users"])
    return False


def _event_permission(api: AwsApi, name: str) -> bool:
    bus, _, statement = name.rpartition("/")
    with tolerating("ResourceNotFoundException"):
        policy = json.loads(api.call("events", "describe_event_bus", Name=bus or "default").get("Policy") or "{}")
        return any(each.get("Sid") == statement for each in policy.get("Statement", ()))
    return False


PRESENCE: dict[str, Callable[[AwsApi, str], bool]] = {
    "aws_cloudwatch_event_permission": _event_permission,
    "aws_ecs_service": _ecs_service,
    "aws_elasticache_user": _cache_user,
}

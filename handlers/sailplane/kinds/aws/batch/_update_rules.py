"""What Batch lets change in a live compute environment.

Each `*_refusal` takes the observed and the desired environment, in the cloud's shape, and says why a field is stuck.
"""

from sailplane.kinds.aws.driver import Arn, short_name
from sailplane.manifests.values import Values

FARGATE_TYPES = ("FARGATE", "FARGATE_SPOT")
INSTANCE_TYPES = ("EC2", "SPOT")
DEFAULT_STRATEGY = "BEST_FIT"
_PRIORITY_STRATEGIES = ("BEST_FIT_PROGRESSIVE_ORDERED", "SPOT_CAPACITY_OPTIMIZED_PRIORITIZED")
_LINKED_ROLE = "AWSServiceRoleForBatch"


def resources_of(environment: Values) -> Values:
    resources: Values = environment.get("computeResources", {})
    return resources


def is_fargate(environment: Values) -> bool:
    return resources_of(environment).get("type") in FARGATE_TYPES


def runs_instances(environment: Values) -> bool:
    return resources_of(environment).get("type") in INSTANCE_TYPES


def role_path(role: str) -> str:
    """A role's path and name. Batch takes a bare name to have no path, so correcting a path is a real change."""
    if short_name(role) == _LINKED_ROLE:
        return _LINKED_ROLE
    arn = Arn.parse(role)
    return (arn.resource.removeprefix("role/") if arn else role).lstrip("/")


def profile_name(profile: str) -> str:
    """A role's ARN, given by mistake, stays whole, so that correcting it to a profile of that name is a change."""
    return short_name(profile) if ":instance-profile/" in profile else profile


def ranks_instance_types(observed: Values, desired: Values) -> bool:
    return _strategy_after(observed, desired) in _PRIORITY_STRATEGIES


def service_role_refusal(observed: Values, desired: Values) -> str | None:
    if has_linked_role(observed) == has_linked_role(desired):
        return None
    return "Batch cannot switch between its service-linked role and an ordinary one"


def instance_refusal(observed: Values, desired: Values) -> str | None:
    """For the fields that change only by replacing the instances, which Batch calls an infrastructure update."""
    if not runs_instances(observed):
        return "Batch changes it only in an EC2 or SPOT environment"
    if is_fargate(desired):
        return "Batch cannot move an environment from EC2 to Fargate"
    if not has_linked_role(observed):
        return f"Batch replaces instances only in an environment that has the service-linked role {_LINKED_ROLE}"
    if _strategy(observed) == DEFAULT_STRATEGY:
        return f"Batch cannot replace the instances of an environment whose allocation strategy is {DEFAULT_STRATEGY}"
    if _strategy_after(observed, desired) == DEFAULT_STRATEGY:
        return f"Batch cannot move an environment to the allocation strategy {DEFAULT_STRATEGY}"
    return None


def network_refusal(observed: Values, desired: Values) -> str | None:
    return None if is_fargate(observed) else instance_refusal(observed, desired)


def security_group_refusal(observed: Values, desired: Values) -> str | None:
    """An optional reference that finds nothing drops the field, even where validation demands it."""
    resources = resources_of(desired)
    if not (resources.get("securityGroupIds") or resources.get("launchTemplate")):
        return "only a launch template can stand in for security groups"
    return network_refusal(observed, desired)


def image_update_refusal(observed: Values, desired: Values) -> str | None:
    """Switching image updates off asks nothing of Batch."""
    return instance_refusal(observed, desired) if resources_of(desired).get("updateToLatestImageVersion") else None


def has_linked_role(environment: Values) -> bool:
    return short_name(environment.get("serviceRole") or _LINKED_ROLE) == _LINKED_ROLE


def _strategy(environment: Values) -> str:
    return resources_of(environment).get("allocationStrategy") or DEFAULT_STRATEGY


def _strategy_after(observed: Values, desired: Values) -> str:
    return resources_of(desired).get("allocationStrategy") or _strategy(observed)

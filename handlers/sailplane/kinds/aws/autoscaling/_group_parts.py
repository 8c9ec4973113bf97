"""The smaller blocks and the choices of an AutoscalingGroup."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from sailplane.kinds.aws.autoscaling._refresh_model import healthy_range_errors
from sailplane.kinds.aws.driver import Arn
from sailplane.kinds.aws.tags import TagKey, TagValue
from sailplane.kinds.fields import BLANK_IS_UNSET
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.markers import Cloud, Excludes, Implied, Refers, Reset, Unordered

CLEARED = -1
"""The value that unsets a numeric field."""
BLANK_METADATA = " "
"""A hook's metadata cannot be empty, and deleting the hook to clear it would abandon the launches that wait for it."""

Metric = Literal[
    "GroupAndWarmPoolDesiredCapacity",
    "GroupAndWarmPoolTotalCapacity",
    "GroupDesiredCapacity",
    "GroupInServiceCapacity",
    "GroupInServiceInstances",
    "GroupMaxSize",
    "GroupMinSize",
    "GroupPendingCapacity",
    "GroupPendingInstances",
    "GroupStandbyCapacity",
    "GroupStandbyInstances",
    "GroupTerminatingCapacity",
    "GroupTerminatingInstances",
    "GroupTotalCapacity",
    "GroupTotalInstances",
    "WarmPoolDesiredCapacity",
    "WarmPoolMinSize",
    "WarmPoolPendingCapacity",
    "WarmPoolTerminatingCapacity",
    "WarmPoolTotalCapacity",
    "WarmPoolWarmedCapacity",
]
Process = Literal[
    "AZRebalance",
    "AddToLoadBalancer",
    "AlarmNotification",
    "HealthCheck",
    "InstanceRefresh",
    "Launch",
    "RemoveFromLoadBalancerLowPriority",
    "ReplaceUnhealthy",
    "ScheduledActions",
    "Terminate",
]
TerminationPolicy = Annotated[
    str,
    Field(
        pattern=r"^(Default|AllocationStrategy|ClosestToNextInstanceHour|(New|Old)estInstance"
        r"|OldestLaunch(Configuration|Template)|arn:[a-z-]+:lambda:.+)$",
        max_length=1600,
        examples=["OldestInstance", "OldestLaunchTemplate"],
    ),
]
Name = Annotated[str, Field(min_length=1, max_length=255)]


def distinct(attribute: str) -> AfterValidator:
    def check(entries: list[Any] | None) -> list[Any] | None:
        counts = Counter(getattr(entry, attribute) for entry in entries or ())
        if repeated := [value for value, count in counts.items() if value and count > 1]:
            raise ValueError(f"the {attribute} {repeated[0]!r} appears twice")
        return entries

    return AfterValidator(check)


def traffic_type(identifier: str) -> str:
    arn = Arn.parse(identifier)
    return "elb" if arn is None else "vpc-lattice" if arn.service == "vpc-lattice" else "elbv2"


class GroupTag(Block):
    key: TagKey
    value: Annotated[TagValue | None, Reset("")] = None
    propagate_at_launch: Annotated[bool | None, Reset(False)] = None
    """Puts the tag on new instances too. Default: false."""


class TrafficSource(Block):
    identifier: Annotated[str, Field(min_length=1, max_length=511), Refers("LBTargetGroup.elbv2", linked=False)]
    """A target group's ARN, or a Classic Load Balancer's name."""
    type: Annotated[Literal["elb", "elbv2", "vpc-lattice"] | None, BLANK_IS_UNSET] = None
    """Default: what the identifier implies."""

    def field_errors(self) -> Iterator[FieldError]:
        if self.type not in (None, implied := traffic_type(self.identifier)):
            yield FieldError(("type",), f"must be {implied} for this identifier")


class LifecycleHook(Block):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_/-]{1,255}$", examples=["drain"]), Cloud("LifecycleHookName")]
    lifecycle_transition: Literal["autoscaling:EC2_INSTANCE_LAUNCHING", "autoscaling:EC2_INSTANCE_TERMINATING"]
    heartbeat_timeout: Annotated[int | None, Field(ge=30, le=7200), Implied(value=3600)] = None
    """Seconds that an instance waits for the hook's answer. Default: 3600. Dropping it keeps the last value."""
    default_result: Annotated[Literal["CONTINUE", "ABANDON"] | None, BLANK_IS_UNSET, Reset("ABANDON")] = None
    """What happens without an answer. Default: ABANDON."""
    notification_metadata: Annotated[str | None, Field(max_length=4000), Reset("", (BLANK_METADATA,))] = None
    notification_target_arn: Annotated[str | None, Field(max_length=255), Cloud("NotificationTargetARN"), Reset("")] = (
        None
    )
    """An SNS topic or an SQS queue."""
    role_arn: Annotated[
        Name | None, BLANK_IS_UNSET, Cloud("RoleARN"), Refers("Role.iam", export="arn", linked=False)
    ] = None
    """The role that publishes to the target."""

    def field_errors(self) -> Iterator[FieldError]:
        if bool(self.notification_target_arn) != bool(self.role_arn):
            yield FieldError((), "takes notificationTargetArn and roleArn together")


class MaintenancePolicy(Block):
    min_healthy_percentage: Annotated[int, Field(ge=CLEARED, le=100)]
    """The share of the desired capacity that stays in service while instances are replaced."""
    max_healthy_percentage: Annotated[int, Field(ge=CLEARED, le=200)]
    """The most that runs meanwhile, from 100 up. -1 in both fields means no policy."""

    def field_errors(self) -> Iterator[FieldError]:
        least, most = self.min_healthy_percentage, self.max_healthy_percentage
        if (least == CLEARED) != (most == CLEARED):
            yield FieldError((), "takes -1 in both fields, or in neither")
        elif CLEARED < most < 100:
            yield FieldError(("maxHealthyPercentage",), "must be at least 100")
        else:
            yield from healthy_range_errors(least, most)


class ZoneDistribution(Block):
    capacity_distribution_strategy: Annotated[
        Literal["balanced-best-effort", "balanced-only", "reservations-then-balanced"] | None,
        BLANK_IS_UNSET,
        Reset("balanced-best-effort"),
    ] = None
    """Default: balanced-best-effort, which tries another zone when launches fail in one."""


class ReservationTarget(Block):
    capacity_reservation_ids: Annotated[list[Name] | None, Unordered(), Reset([])] = None
    capacity_reservation_resource_group_arns: Annotated[
        list[Name] | None, Unordered(), Reset([]), Excludes("capacityReservationIds", refused=False)
    ] = None


class ReservationSpecification(Block):
    capacity_reservation_preference: Annotated[
        Literal["default", "capacity-reservations-only", "capacity-reservations-first", "none"] | None,
        BLANK_IS_UNSET,
        Reset("default"),
    ] = None
    """With `default`, the launch template decides."""
    capacity_reservation_target: ReservationTarget | None = None

    def field_errors(self) -> Iterator[FieldError]:
        target = self.capacity_reservation_target
        if self.capacity_reservation_preference == "none" and target and any(target.values().values()):
            yield FieldError(("capacityReservationTarget",), "cannot be combined with the preference none")


class ReusePolicy(Block):
    reuse_on_scale_in: Annotated[bool | None, Reset(False)] = None
    """Returns instances to the pool instead of terminating them."""


class WarmPool(Block):
    pool_state: Annotated[Literal["Stopped", "Running", "Hibernated"] | None, BLANK_IS_UNSET, Reset("Stopped")] = None
    """Default: Stopped."""
    min_size: Annotated[int | None, Field(ge=0), Reset(0)] = None
    max_group_prepared_capacity: Annotated[int | None, Field(ge=CLEARED), Reset(CLEARED)] = None
    """The most instances in the group and the pool together. Default: the group's `maxSize`."""
    instance_reuse_policy: ReusePolicy | None = None

    def field_errors(self) -> Iterator[FieldError]:
        most = self.max_group_prepared_capacity
        if most is not None and CLEARED < most < (self.min_size or 0):
            yield FieldError(("maxGroupPreparedCapacity",), "is less than minSize")

"""An AutoscalingGroup's `instanceRefresh`, and the progress that its status shows."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.fields import BLANK_IS_UNSET
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.markers import Cloud, Coded

DEFAULT_MIN_HEALTHY = 90

Trigger = Literal[
    "availability_zone_distribution",
    "availability_zones",
    "capacity_rebalance",
    "capacity_reservation_specification",
    "context",
    "default_cooldown",
    "default_instance_warmup",
    "desired_capacity",
    "desired_capacity_type",
    "enabled_metrics",
    "health_check_grace_period",
    "health_check_type",
    "initial_lifecycle_hook",
    "instance_maintenance_policy",
    "launch_configuration",
    "launch_template",
    "load_balancers",
    "max_instance_lifetime",
    "max_size",
    "min_size",
    "mixed_instances_policy",
    "placement_group",
    "protect_from_scale_in",
    "service_linked_role_arn",
    "suspended_processes",
    "tag",
    "tags",
    "target_group_arns",
    "termination_policies",
    "traffic_source",
    "vpc_zone_identifier",
    "warm_pool",
]
OLDER_TRIGGERS = {"tags": "tag", "load_balancers": "traffic_source", "target_group_arns": "traffic_source"}

_Seconds = Annotated[
    Annotated[str, Field(pattern=r"^[0-9]{1,9}$", examples=["300"])] | None, BLANK_IS_UNSET, Coded(int, str)
]


def healthy_range_errors(least: int, most: int) -> Iterator[FieldError]:
    if most - least > 100:
        yield FieldError(("maxHealthyPercentage",), f"can be at most 100 above minHealthyPercentage, which is {least}")


class AlarmSpecification(Block):
    alarms: Annotated[list[Annotated[str, Field(min_length=1, max_length=255)]] | None, Field(max_length=10)] = None
    """The names of CloudWatch alarms that fail the refresh when they go off."""


class RefreshPreferences(Block):
    min_healthy_percentage: Annotated[int | None, Field(ge=0, le=100)] = None
    """Default: that of `instanceMaintenancePolicy`, or 90. Beside `maxHealthyPercentage`, always 90."""
    max_healthy_percentage: Annotated[int | None, Field(ge=100, le=200)] = None
    """Above 100, new instances start before old ones stop. Default: that of `instanceMaintenancePolicy`, or 100."""
    instance_warmup: _Seconds = None
    """Seconds until a new instance counts as ready."""
    checkpoint_percentages: list[Annotated[int, Field(ge=1, le=100)]] | None = None
    """Where the refresh pauses, in ascending order. It stops at the last."""
    checkpoint_delay: _Seconds = None
    """Seconds to pause at each checkpoint. Default: 3600."""
    skip_matching: bool | None = None
    """Spares the instances that already have the template's version and an allowed instance type."""
    auto_rollback: bool | None = None
    """Undoes a refresh that fails. The group then holds version numbers, as AWS cannot roll back to `$Latest`."""
    alarm_specification: AlarmSpecification | None = None
    scale_in_protected_instances: Annotated[Literal["Refresh", "Ignore", "Wait"] | None, BLANK_IS_UNSET] = None
    """Default: Wait, which fails the refresh after an hour."""
    standby_instances: Annotated[Literal["Terminate", "Ignore", "Wait"] | None, BLANK_IS_UNSET] = None
    """Default: Wait, which fails the refresh after an hour."""

    def field_errors(self) -> Iterator[FieldError]:
        least, checkpoints = self.min_healthy_percentage, self.checkpoint_percentages or []
        yield from healthy_range_errors(
            DEFAULT_MIN_HEALTHY if least is None else least, self.max_healthy_percentage or 100
        )
        if checkpoints != sorted(set(checkpoints)):
            yield FieldError(("checkpointPercentages",), "must ascend, without repeats")
        if self.checkpoint_delay and not checkpoints:
            yield FieldError(("checkpointDelay",), "needs checkpointPercentages")
        elif int(self.checkpoint_delay or 0) > 172_800:
            yield FieldError(("checkpointDelay",), "must be at most 172800")


class InstanceRefresh(Block):
    strategy: Literal["Rolling"] | None = None
    preferences: RefreshPreferences | None = None
    triggers: list[Trigger] | None = None
    """More fields whose change starts a refresh, in snake case."""

    @property
    def rolls_back(self) -> bool:
        return bool(self.preferences and self.preferences.auto_rollback)


class RefreshStatus(Block):
    id: Annotated[str | None, Cloud("InstanceRefreshId")] = None
    status: str | None = None
    """As AWS gives it, such as InProgress, Successful or RollbackSuccessful."""
    status_reason: str | None = None
    percentage_complete: int | None = None
    instances_to_update: int | None = None
    start_time: str | None = None
    end_time: str | None = None

"""What Auto Scaling holds in one account and region."""

import itertools
import uuid
from collections import defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime

from moto.core.base_backend import BackendDict, BaseBackend

from sailplane.sandbox.aws.ec2.lookup import INSTANCE_OWNERS
from sailplane.sandbox.call import AwsError, Json

ACTIVITIES_KEPT = 1000
UNFINISHED = {"Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress"}


class Refusal(AwsError):
    def __init__(self, message: str, code: str = "ValidationError") -> None:
        super().__init__(code, message)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@dataclass(frozen=True)
class Blueprint:
    """What a launch source comes to at one moment, with `$Latest` and `$Default` resolved."""

    origin: Json
    """`LaunchConfigurationName` or `LaunchTemplate`, as an instance shows it."""
    image: str | None
    instance_type: str
    weight: int | None
    profile: str | None
    security_groups: tuple[str, ...]


@dataclass
class Instance:
    id: str
    blueprint: Blueprint
    zone: str
    subnet: str | None
    placement_group: str | None
    protected: bool = False
    healthy: bool = True
    registered: bool = False
    """With the group's traffic sources."""
    state: str = "Pending"
    since: float = 0
    due: float | None = None
    """When a transitional state ends."""
    activity: Json | None = None
    awaited_hooks: set[str] = field(default_factory=set)

    @property
    def weight(self) -> int:
        return self.blueprint.weight or 1

    @property
    def warm(self) -> bool:
        return self.state.startswith("Warmed:")

    @property
    def counts(self) -> bool:
        """Whether it is part of the group's capacity."""
        return self.state.startswith(("Pending", "InService"))

    @property
    def leaving(self) -> bool:
        return "Terminating" in self.state


@dataclass
class Attachment:
    type: str
    state: str = "Adding"
    due: float | None = None


@dataclass
class Refresh:
    shown: Json
    source: Json | None
    """The launch source that the group takes on success."""
    launch_first: bool
    due: float | None
    originals: set[str]
    """The group's instances at the start."""
    outdated: set[str] = field(default_factory=set)
    total: int = 0
    superseded: set[str] = field(default_factory=set)
    """Instances that serve on until their replacements do."""
    checkpoints: list[int] = field(default_factory=list)
    gives_up_at: float | None = None

    @property
    def preferences(self) -> Json:
        preferences: Json = self.shown["Preferences"]
        return preferences

    @property
    def status(self) -> str:
        return str(self.shown["Status"])


@dataclass
class Group:
    settings: Json
    """The fields of an update, as they are described."""
    tags: dict[str, Json] = field(default_factory=dict)
    hooks: dict[str, Json] = field(default_factory=dict)
    metrics: set[str] = field(default_factory=set)
    suspended: dict[str, str] = field(default_factory=dict)
    traffic: dict[str, Attachment] = field(default_factory=dict)
    warm_pool: Json | None = None
    warm_pool_gone_at: float | None = None
    instances: dict[str, Instance] = field(default_factory=dict)
    activities: deque[tuple[int, Json]] = field(default_factory=lambda: deque(maxlen=ACTIVITIES_KEPT))
    """Each with its number in the region."""
    refreshes: list[Refresh] = field(default_factory=list)
    launch_fault: str | None = None
    retry_seconds: float = 0
    retry_at: float | None = None
    cooldown_until: float = 0
    gone_at: float | None = None
    wake_at: float | None = None

    @property
    def name(self) -> str:
        return str(self.settings["AutoScalingGroupName"])

    @property
    def deleting(self) -> bool:
        return self.gone_at is not None

    @property
    def refresh(self) -> Refresh | None:
        """The unfinished one."""
        return self.refreshes[-1] if self.refreshes and self.refreshes[-1].status in UNFINISHED else None

    @property
    def busy(self) -> bool:
        return any(instance.activity for instance in self.instances.values())

    def members(self, *, warm: bool = False) -> list[Instance]:
        return [instance for instance in self.instances.values() if instance.warm == warm]

    def refuse_during_refresh(self) -> None:
        if self.refresh:
            message = "An Instance Refresh is already in progress and blocks the execution of this request."
            raise Refusal(message, "InstanceRefreshInProgress")


class Region(BaseBackend):
    def __init__(self, region_name: str, account_id: str) -> None:
        super().__init__(region_name, account_id)
        self.groups: dict[str, Group] = {}
        self.deleted_groups: deque[Group] = deque(maxlen=1000)
        self.activity_numbers = itertools.count(1)
        self.configurations: dict[str, Json] = {}
        self.owners: dict[str, Group] = {}
        """By instance id."""
        self.attached: dict[str, dict[str, Group]] = defaultdict(dict)
        """By traffic source, then by name."""
        self.role_usable_at: float | None = None
        """When the service-linked role that the account's first group brought into being has spread through IAM."""
        self.allows_configurations = True
        """False for an account that was made since October 2024."""

    def new_arn(self, resource_type: str, name: str) -> str:
        prefix = f"arn:aws:autoscaling:{self.region_name}:{self.account_id}"
        return f"{prefix}:{resource_type}:{uuid.uuid4()}:{resource_type}Name/{name}"

    def networks_in_use(self) -> set[str]:
        """The subnets, security groups and placement groups of the groups' instances."""
        instances = (group.instances[id_] for id_, group in self.owners.items())
        used = (id_ for one in instances for id_ in (one.subnet, one.placement_group, *one.blueprint.security_groups))
        return set(filter(None, used))


regions = BackendDict(Region, "autoscaling")
INSTANCE_OWNERS.append(regions)

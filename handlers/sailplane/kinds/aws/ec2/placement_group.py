"""PlacementGroup: keeps instances close together, or apart."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field

from sailplane.engine.api.driver import Observation, Phase, Target
from sailplane.engine.api.errors import DeletionRefused, ReconcileError, Terminal, tolerating
from sailplane.kinds.aws.api import AwsApi, chunks, picked
from sailplane.kinds.aws.driver import Arn, AwsDriver, tag_list, tag_map
from sailplane.kinds.aws.ec2._shared import VALUES_PER_FILTER, other_owner
from sailplane.kinds.aws.regions import InRegion
from sailplane.kinds.aws.tags import AllTags, ListedTagMap
from sailplane.kinds.fields import BLANK_IS_UNSET, ZERO_IS_UNSET
from sailplane.kinds.upbound.spellings import upbound_kinds
from sailplane.manifests.blocks import FieldError
from sailplane.manifests.markers import Cloud, Immutable
from sailplane.manifests.values import Values

_PHASES = {"available": Phase.READY, "pending": Phase.CREATING, "deleting": Phase.DELETING}


class PlacementParameters(InRegion):
    strategy: Annotated[Literal["cluster", "partition", "spread"], Immutable()]
    partition_count: Annotated[Annotated[int, Field(ge=1, le=7)] | None, ZERO_IS_UNSET, Immutable()] = None
    """For the strategy `partition`. Default: 2."""
    spread_level: Annotated[Literal["rack", "host"] | None, BLANK_IS_UNSET, Immutable()] = None
    """For the strategy `spread`. Only an Outpost has `host`."""
    tags: ListedTagMap | None = None

    def field_errors(self) -> Iterator[FieldError]:
        if self.partition_count and self.strategy != "partition":
            yield FieldError(("partitionCount",), "needs the strategy partition")
        if self.spread_level and self.strategy != "spread":
            yield FieldError(("spreadLevel",), "needs the strategy spread")


class PlacementStatus(PlacementParameters):
    id: Annotated[str | None, Cloud("GroupName")] = None
    arn: Annotated[str | None, Cloud("GroupArn")] = None
    placement_group_id: Annotated[str | None, Cloud("GroupId")] = None
    tags_all: AllTags = None


class PlacementGroupDriver(AwsDriver):
    """A group that another account shares goes by its ARN, as it may have the name of one of this account's."""

    resource_type = "ec2:placement-group"
    unique_id_field = "GroupId"
    named_in_calls = ("{groupName}",)

    def name_error(self, name: str) -> str | None:
        return None if len(name) <= 255 and name.isascii() else "takes up to 255 ASCII characters"

    def suggest_names(self, api: AwsApi, target: Target) -> list[str]:
        groups = api.call("ec2", "describe_placement_groups")["PlacementGroups"]
        return [
            _external_name(group, target) for group in groups if target.name in (group["GroupId"], group["GroupName"])
        ]

    def observe(self, api: AwsApi, targets: Sequence[Target]) -> Mapping[str, Observation]:
        groups = {}
        for names in chunks([_group_name(target) for target in targets], VALUES_PER_FILTER):
            reply = api.call("ec2", "describe_placement_groups", Filters=[{"Name": "group-name", "Values": names}])
            for group in (group for group in reply["PlacementGroups"] if group["State"] in _PHASES):
                groups[group["GroupArn"]] = groups[_external_name(group, targets[0])] = group
        return {target.name: _observation(groups[target.name], target) for target in targets if target.name in groups}

    def create(self, api: AwsApi, target: Target, token: str) -> str:
        if Arn.parse(target.name):
            raise Terminal(f"{target.name} was not found, and a new group's external name is its name, not an ARN")
        tags = [{"ResourceType": "placement-group", "Tags": tag_list(self.creation_tags(target))}]
        request = picked(target.desired, "Strategy", "PartitionCount", "SpreadLevel")
        api.call_once("ec2", "create_placement_group", GroupName=target.name, TagSpecifications=tags, **request)
        return target.name

    def update(self, api: AwsApi, target: Target, observed: Observation, changed: Values) -> None:
        self.update_tags(api, target, observed, changed)

    def add_tags(self, api: AwsApi, target: Target, observed: Observation, tags: dict[str, str]) -> None:
        api.call("ec2", "create_tags", Resources=[observed.fields["GroupId"]], Tags=tag_list(tags))

    def remove_tags(self, api: AwsApi, target: Target, observed: Observation, keys: list[str]) -> None:
        api.call("ec2", "delete_tags", Resources=[observed.fields["GroupId"]], Tags=[{"Key": key} for key in keys])

    def delete(self, api: AwsApi, target: Target, observed: Observation) -> None:
        try:
            with tolerating("InvalidPlacementGroup.Unknown"):
                api.call("ec2", "delete_placement_group", GroupName=_group_name(target))
        except ReconcileError as error:
            if error.code == "InvalidPlacementGroup.InUse":
                raise DeletionRefused("still contains instances") from error
            raise


def _group_name(target: Target) -> str:
    return target.name.partition(":placement-group/")[2] or target.name


def _account_of(group: Values) -> str:
    return str(group["GroupArn"].split(":")[4])


def _external_name(group: Values, seen_by: Target) -> str:
    return str(group["GroupName" if _account_of(group) == seen_by.place.account else "GroupArn"])


def _observation(group: Values, target: Target) -> Observation:
    phase, exports = _PHASES[group["State"]], {"id": group["GroupName"], "arn": group["GroupArn"]}
    reason, owner = "" if phase is Phase.READY else group["State"], other_owner(target, _account_of(group), group)
    return Observation(group, phase, reason, exports, tag_map(group.get("Tags")), owner=owner)


KINDS = upbound_kinds("ec2", "PlacementGroup", PlacementParameters, PlacementStatus, PlacementGroupDriver())

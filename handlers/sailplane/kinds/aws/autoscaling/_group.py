"""One group, as the parts of its driver see it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sailplane.engine.api.driver import Target
from sailplane.engine.diff.compare import Diff, compare
from sailplane.engine.diff.mapping import from_cloud
from sailplane.kinds.aws.api import AwsApi
from sailplane.kinds.aws.autoscaling._group_model import GroupParameters
from sailplane.kinds.aws.autoscaling._launch_sources import comparable
from sailplane.kinds.aws.autoscaling._refusals import retrying_transient_errors
from sailplane.manifests.values import Values, pascal_case

_RECENT = 20


@dataclass(frozen=True)
class Group:
    api: AwsApi
    target: Target
    described: Values
    """As DescribeAutoScalingGroups gave it. Empty for a group that has not been read."""

    def call(self, operation: str, /, **parameters: Any) -> Values:
        with retrying_transient_errors():
            return self.api.call("autoscaling", operation, AutoScalingGroupName=self.target.name, **parameters)

    def call_once(self, operation: str, /, **parameters: Any) -> Values:
        with retrying_transient_errors():
            return self.api.call_once("autoscaling", operation, AutoScalingGroupName=self.target.name, **parameters)

    def listing(self, operation: str, key: str, /, **parameters: Any) -> Iterator[Values]:
        """The SDK has no paginator for some of these calls. A page may be short, or empty, and still not the last."""
        while True:
            reply = self.call(operation, **parameters)
            yield from reply[key]
            if not reply.get("NextToken"):
                return
            parameters["NextToken"] = reply["NextToken"]

    def recent(self, operation: str, key: str) -> list[Values]:
        """The start of a history, newest first."""
        return list(islice(self.listing(operation, key, MaxRecords=_RECENT), _RECENT))

    def added_and_dropped(self, changed: Values, field: str, key: str) -> tuple[list[str], list[str]]:
        """The keys of a list's entries. `changed` includes those that others added, so they are never dropped."""
        if field not in changed:
            return [], []
        wanted, present = keyed(changed, field, key).keys(), keyed(self.described, field, key).keys()
        return sorted(wanted - present), sorted(present - wanted)

    def instances(self, *states: str) -> list[Values]:
        """Those whose lifecycle state starts with any of `states`, or else all."""
        instances = self.described.get("Instances", ())
        return [instance for instance in instances if instance["LifecycleState"].startswith(states or "")]

    def is_suspended(self, process: str) -> bool:
        return any(entry["ProcessName"] == process for entry in self.described.get("SuspendedProcesses", ()))


def differences(desired: Values, last_applied: Values, shown: Values) -> Diff:
    """The engine's diff, for values that are all in the cloud's shape."""
    declared, ours = (from_cloud(GroupParameters, values, pascal_case) for values in (desired, last_applied))
    return compare(GroupParameters, declared, ours, comparable(shown, desired), pascal_case)


def keyed(values: Values, field: str, key: str) -> dict[str, Values]:
    return {entry[key]: entry for entry in values.get(field, ())}


def filled(values: Values) -> Values:
    """Without empty lists and blocks, at any depth."""
    inner = {name: filled(value) if isinstance(value, dict) else value for name, value in values.items()}
    return {name: value for name, value in inner.items() if value not in ([], {})}

"""The wait for healthy instances: at first sight of a group, and after Sailplane has resized it.

Once a wait is over, capacity is the autoscaler's business. So a group at rest costs no call here, and stays Ready.
"""

import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from sailplane.engine.api.driver import Phase
from sailplane.engine.api.errors import tolerating
from sailplane.kinds.aws.autoscaling import _traffic as traffic
from sailplane.kinds.aws.autoscaling._group import Group
from sailplane.kinds.aws.autoscaling._launch_sources import SOURCES
from sailplane.kinds.aws.autoscaling._refusals import may_be_iam_lag
from sailplane.manifests.values import Values

_WAIT = "capacityWait"
"""The key in `target.memory` of the current wait. Its value is empty once the wait is over."""
_DEFAULT_TIMEOUT = "10m"
_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Verdict(NamedTuple):
    phase: Phase = Phase.READY
    reason: str = ""
    """With READY, what is still under way."""


def note_update(group: Group, changed: Values) -> None:
    """Begins a wait, or gives the present one a new start, if the changes call for it."""
    memory, wait = group.target.memory, group.target.memory.get(_WAIT) or {}
    size = changed.get("DesiredCapacity", changed.get("MinSize"))
    rebalanced = "TrafficSources" in changed and group.target.options.get("waitForElbCapacity")
    may_fix = changed.keys() & {*SOURCES, "AvailabilityZones", "VPCZoneIdentifier", "PlacementGroup"}
    if size is not None or rebalanced or (wait and may_fix):
        now = time.time()
        memory[_WAIT] = {"size": 0} | wait | {"since": now, "failuresSince": now}
        if size is not None:
            memory[_WAIT]["size"] = size
        group.target.save_memory()


def readiness(group: Group) -> Verdict:
    memory, options = group.target.memory, group.target.options
    first = {"size": group.described["DesiredCapacity"], "since": time.time(), "failuresSince": 0, "first": True}
    wait, timeout = memory.setdefault(_WAIT, first), options.get("waitForCapacityTimeout", _DEFAULT_TIMEOUT)
    verdict = _progress(group, wait, timeout) if wait and _seconds(timeout) else None
    if verdict is None:
        memory[_WAIT] = {}
    return verdict or Verdict()


def _progress(group: Group, wait: Values, timeout: str) -> Verdict | None:
    """None when the wait is over."""
    overdue = time.time() > wait["since"] + _seconds(timeout)
    # An autoscaler may want less by now.
    needed = min(wait["size"], group.described["DesiredCapacity"])
    healthy = [instance for instance in group.instances("InService") if instance["HealthStatus"].lower() == "healthy"]
    failure = ""
    if _capacity(healthy) < needed:
        shortfall = f"{_capacity(healthy)} of {needed} units of capacity are in service"
        if group.is_suspended("Launch"):
            shortfall += ", and the process Launch is suspended"
        elif _capacity(healthy + group.instances("Pending")) < needed:
            failure = _latest_failure(group, wait["failuresSince"])
    elif not (shortfall := _balancer_shortfall(group, wait, healthy)):
        is_scaling_in = not (overdue or wait.get("first")) and _has_surplus(group)
        return Verdict(Phase.READY, "scaling in") if is_scaling_in else None

    reason = f"{shortfall}; a scaling activity failed: {failure}" if failure else shortfall
    is_ignored = group.target.options.get("ignoreFailedScalingActivities") or may_be_iam_lag(failure)
    if overdue or (failure and not is_ignored):
        return Verdict(Phase.FAILED, f"after {timeout}, {reason}" if overdue else reason)
    return Verdict(Phase.PENDING if wait.get("first") else Phase.READY, f"waiting for capacity: {reason}")


def _seconds(duration: str) -> float:
    return sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in re.findall(r"([0-9.]+)([a-z]+)", duration))


def _capacity(instances: list[Values]) -> int:
    return sum(int(instance.get("WeightedCapacity", 1)) for instance in instances)


def _has_surplus(group: Group) -> bool:
    """Only an instance that Auto Scaling is free to terminate counts."""
    serving = group.instances("InService")
    surplus = _capacity(serving) - group.described["DesiredCapacity"]
    spare = (one for one in serving if not one["ProtectedFromScaleIn"] and _capacity([one]) <= surplus)
    return not group.is_suspended("Terminate") and any(spare)


def _latest_failure(group: Group, since: float) -> str:
    """Ignores a failed scaling activity if a later one succeeded."""
    activities = group.recent("describe_scaling_activities", "Activities")
    finished = [activity for activity in activities if activity["StatusCode"] in ("Successful", "Failed")]
    latest = max(finished, key=lambda activity: activity["StartTime"], default=None)
    if latest is None or latest["StatusCode"] != "Failed" or latest["StartTime"].timestamp() < since:
        return ""
    return str(latest.get("StatusMessage") or latest.get("Description") or "AWS gives no reason")


def _balancer_shortfall(group: Group, wait: Values, healthy: list[Values]) -> str:
    options = group.target.options
    needed = options.get("waitForElbCapacity") or (wait.get("first") and options.get("minElbCapacity"))
    if not needed:
        return ""
    if set(traffic.identifiers(group.target.desired)) <= set(traffic.identifiers(group.described)):
        for serving in _healthy_in_each_balancer(group):
            healthy = [instance for instance in healthy if instance["InstanceId"] in serving]
    else:
        healthy = []
    if _capacity(healthy) >= needed:
        return ""
    return f"{_capacity(healthy)} of {needed} units of capacity are healthy in every load balancer"


def _healthy_in_each_balancer(group: Group) -> Iterator[set[str]]:
    """A balancer that has been deleted stays attached, and serves nothing."""
    for name in group.described.get("LoadBalancerNames", ()):
        states = []
        with tolerating("LoadBalancerNotFound"):
            states = group.api.call("elb", "describe_instance_health", LoadBalancerName=name)["InstanceStates"]
        yield {state["InstanceId"] for state in states if state["State"] == "InService"}
    for arn in group.described.get("TargetGroupARNs", ()):
        targets = []
        with tolerating("TargetGroupNotFound"):
            targets = group.api.call("elbv2", "describe_target_health", TargetGroupArn=arn)["TargetHealthDescriptions"]
        yield {target["Target"]["Id"] for target in targets if target["TargetHealth"]["State"] == "healthy"}

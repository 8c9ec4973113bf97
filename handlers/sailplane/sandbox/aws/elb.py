"""Elastic Load Balancing: moto's, with the instances that Auto Scaling groups register."""

from moto.core.responses import ActionResult
from moto.elb.models import elb_backends
from moto.elb.responses import ELBResponse
from moto.elbv2.exceptions import TargetGroupNotFoundError
from moto.elbv2.models import FakeTargetGroup, elbv2_backends
from moto.elbv2.responses import ELBV2Response

from sailplane.sandbox.aws.autoscaling.state import Group, Region, regions
from sailplane.sandbox.call import Json

_TARGET_REASONS = {
    "initial": ("Elb.RegistrationInProgress", "Target registration is in progress"),
    "unhealthy": ("Target.FailedHealthChecks", "Health checks failed"),
    "draining": ("Target.DeregistrationInProgress", "Target deregistration is in progress"),
    "unused": ("Target.NotInUse", "Target group is not configured to receive traffic from the load balancer"),
}
_INSTANCE_REASONS = {
    "healthy": ("N/A", "N/A"),
    "initial": ("ELB", "Instance registration is still in progress."),
    "unhealthy": ("Instance", "Instance has failed at least the UnhealthyThreshold number of health checks."),
    "draining": ("ELB", "Instance deregistration currently in progress."),
}


def has_balancer(region: Region, name: str) -> bool:
    return name in elb_backends[region.account_id][region.region_name].load_balancers


def find_target_group(region: Region, arn: str) -> FakeTargetGroup | None:
    found: FakeTargetGroup | None = elbv2_backends[region.account_id][region.region_name].target_groups.get(arn)
    return found


def health_in(region: Region, group: Group, identifier: str) -> dict[str, str]:
    """The state of each instance that the group has registered with a traffic source, in a target group's terms."""
    attachment, health = group.traffic[identifier], {}
    target_group = find_target_group(region, identifier) if attachment.type == "elbv2" else None
    unused = attachment.type == "elbv2" and not (target_group and target_group.load_balancer_arns)
    for instance in group.members():
        if not instance.registered:
            continue
        if attachment.state == "Removing" or instance.state != "InService":
            health[instance.id] = "draining"
        elif unused:
            health[instance.id] = "unused"
        elif attachment.state == "Adding":
            health[instance.id] = "initial"
        else:
            health[instance.id] = "healthy" if instance.healthy else "unhealthy"
    return health


class Elb(ELBResponse):
    def describe_instance_health(self) -> ActionResult:
        asked = [instance["InstanceId"] for instance in self._get_param("Instances", [])]
        health = _health(self.current_account, self.region, self._get_param("LoadBalancerName"), asked)
        others = super().describe_instance_health().result["InstanceStates"]  # type: ignore[index]
        states = [state for state in others if state["InstanceId"] not in health]
        for id_, state in health.items():
            code, description = _INSTANCE_REASONS[state]
            shown = "InService" if state == "healthy" else "OutOfService"
            states.append({"InstanceId": id_, "State": shown, "ReasonCode": code, "Description": description})
        return ActionResult({"InstanceStates": states})


class ElbV2(ELBV2Response):
    def describe_target_health(self) -> ActionResult:
        arn, asked = self._get_param("TargetGroupArn"), self._get_param("Targets", [])
        if arn not in self.elbv2_backend.target_groups:
            raise TargetGroupNotFoundError
        health = _health(self.current_account, self.region, arn, [target["Id"] for target in asked])
        others = [target for target in asked if target["Id"] not in health]
        shown: list[object] = (
            list(self.elbv2_backend.describe_target_health(arn, others)) if others or not asked else []
        )
        for id_, state in health.items():
            port = self.elbv2_backend.target_groups[arn].port
            detail: Json = dict(zip(("Reason", "Description"), _TARGET_REASONS.get(state, ()), strict=False))
            target = {"Target": {"Id": id_, "Port": port}, "HealthCheckPort": str(port)}
            shown.append(target | {"TargetHealth": {"State": state} | detail})
        return ActionResult({"TargetHealthDescriptions": shown})


def _health(account: str, region_name: str, identifier: str, asked: list[str]) -> dict[str, str]:
    region = regions[account][region_name]
    return {
        id_: state
        for group in region.attached.get(identifier, {}).values()
        for id_, state in health_in(region, group, identifier).items()
        if not asked or id_ in asked
    }

"""A ComputeEnvironment's `forProvider` and `atProvider`."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.aws.batch._compute_resources import NOT_ON_FARGATE, REPLACES_INSTANCES, ComputeResources
from sailplane.kinds.aws.batch._shared import BatchStatus, DesiredState
from sailplane.kinds.aws.batch._update_rules import (
    DEFAULT_STRATEGY,
    image_update_refusal,
    network_refusal,
    profile_name,
    role_path,
    security_group_refusal,
    service_role_refusal,
)
from sailplane.kinds.aws.classic import RegionalParameters
from sailplane.kinds.aws.tags import TagMap
from sailplane.manifests.blocks import Block, FieldError
from sailplane.manifests.markers import Cloud, Immutable, Implied, Normalise, Refers, Reset, Unordered, WriteOnly
from sailplane.manifests.references import Reference, ReferenceSite, Selector, reference_sites

JOB_MINUTES = 30
_ROLE_ARN = Refers("Role.iam.aws.crossplane.io", export="arn")
_FARGATE_LIMITS = {"subnetIds": 16, "securityGroupIds": 5}
_INSTANCE_ROLES = ("instanceRole", "spotIamFleetRole")

_Sites = Mapping[str, ReferenceSite]
"""The fields that are given, by a value, a Ref or a Selector, under their manifest names."""


class EksConfiguration(Block):
    eks_cluster_arn: Annotated[str | None, Field(alias="eksClusterARN")] = None
    """Required."""
    kubernetes_namespace: str | None = None
    """Required. Where Batch runs its pods."""

    def field_errors(self) -> Iterator[FieldError]:
        if not self.eks_cluster_arn:
            yield FieldError(("eksClusterARN",), "is required")
        path, namespace = ("kubernetesNamespace",), self.kubernetes_namespace
        if not namespace:
            yield FieldError(path, "is required")
        elif namespace == "default" or namespace.startswith("kube-"):
            yield FieldError(path, "cannot be default or start with kube-")
        elif not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
            yield FieldError(path, "must be at most 63 lower-case letters, digits and inner hyphens")


class UpdatePolicy(Block):
    job_execution_timeout_minutes: Annotated[int | None, Field(ge=1, le=7200), Implied(value=JOB_MINUTES)] = None
    """How long running jobs get to finish. Default: 30. Dropping it keeps the last value."""
    terminate_jobs_on_update: Annotated[bool | None, Reset(False)] = None


class EnvironmentParameters(RegionalParameters):
    type_: Annotated[Literal["MANAGED", "UNMANAGED"], Field(alias="type_"), Immutable()]
    """Whether Batch provides the capacity, or you do."""
    state: DesiredState = None
    """A DISABLED environment lets running jobs finish and starts no more."""
    compute_resources: ComputeResources | None = None
    """Required when MANAGED."""
    unmanagedv_cpus: Annotated[int | None, Field(alias="unmanagedvCPUs", ge=0)] = None
    """The capacity that fair-share scheduling assumes an UNMANAGED environment to have."""
    eks_configuration: Annotated[EksConfiguration | None, Immutable()] = None
    """Runs jobs on this EKS cluster instead of on ECS."""
    update_policy: UpdatePolicy | None = None
    """What happens to running jobs when an update replaces the instances. Not for Fargate."""
    update_to_latest_image_version: Annotated[
        bool | None, Cloud("computeResources.updateToLatestImageVersion"), WriteOnly(), Immutable(image_update_refusal)
    ] = None
    """Every update that replaces the instances also takes the newest AMI. Going from false to true starts one.
    Default: true if the launch template names the AMI."""
    tags: TagMap | None = None

    service_role: Annotated[
        str | None,
        Field(alias="serviceRoleARN"),
        _ROLE_ARN,
        Normalise(role_path),
        Immutable(service_role_refusal),
        Implied(ending="/AWSServiceRoleForBatch"),
    ] = None
    """Default: Batch's service-linked role, the only one that can replace instances. Dropping it keeps the role."""
    service_role_ref: Annotated[Reference | None, Field(alias="serviceRoleARNRef")] = None
    service_role_selector: Annotated[Selector | None, Field(alias="serviceRoleARNSelector")] = None

    subnet_ids: Annotated[
        list[str] | None,
        Cloud("computeResources.subnets"),
        Refers("Subnet.ec2.aws.crossplane.io", stem="subnet_id"),
        Unordered(),
        Immutable(network_refusal),
    ] = None
    """Required when MANAGED."""
    subnet_id_refs: list[Reference] | None = None
    subnet_id_selector: Selector | None = None

    security_group_ids: Annotated[
        list[str] | None,
        Cloud("computeResources.securityGroupIds"),
        Refers("SecurityGroup.ec2.aws.crossplane.io", stem="security_group_id"),
        Unordered(),
        Reset([]),
        Immutable(security_group_refusal),
    ] = None
    """Required when MANAGED, unless a launch template has them."""
    security_group_id_refs: list[Reference] | None = None
    security_group_id_selector: Selector | None = None

    instance_role: Annotated[
        str | None,
        Cloud("computeResources.instanceRole"),
        Refers("InstanceProfile.iam.aws.crossplane.io"),
        Normalise(profile_name),
        REPLACES_INSTANCES,
    ] = None
    """The name or ARN of an instance profile, not of a role. Required for EC2 and SPOT."""
    instance_role_ref: Reference | None = None
    instance_role_selector: Selector | None = None

    spot_iam_fleet_role: Annotated[
        str | None, Cloud("computeResources.spotIamFleetRole"), _ROLE_ARN, Normalise(role_path), Immutable()
    ] = None
    """Required for SPOT under the BEST_FIT strategy."""
    spot_iam_fleet_role_ref: Annotated[Reference | None, Field(alias="spotIAMFleetRoleRef")] = None
    spot_iam_fleet_role_selector: Selector | None = None

    def field_errors(self) -> Iterator[FieldError]:
        given = {site.field.name: site for site in reference_sites(self)}
        if self.type_ == "UNMANAGED":
            yield from self._unmanaged_errors(given)
            return
        if self.unmanagedv_cpus is not None:
            yield FieldError(("unmanagedvCPUs",), "applies only to an UNMANAGED environment")
        yield from _required(given, "subnetIds", "in a MANAGED environment")
        if self.compute_resources is None:
            yield FieldError(("computeResources",), "is required in a MANAGED environment")
        elif self.compute_resources.is_fargate:
            yield from self._fargate_errors(given)
        elif self.compute_resources.type_:
            yield from self._instance_errors(given, self.compute_resources)

    def _unmanaged_errors(self, given: _Sites) -> Iterator[FieldError]:
        yield from _required(given, "serviceRoleARN", "in an UNMANAGED environment")
        misplaced = {name: name in given for name in ("subnetIds", "securityGroupIds", *_INSTANCE_ROLES)} | {
            "computeResources": self.compute_resources and self.compute_resources.values(),
            "updateToLatestImageVersion": self.update_to_latest_image_version,
        }
        yield from (
            FieldError((name,), "applies only to a MANAGED environment") for name in misplaced if misplaced[name]
        )

    def _fargate_errors(self, given: _Sites) -> Iterator[FieldError]:
        yield from _required(given, "securityGroupIds", "on Fargate")
        misplaced = {name: name in given for name in _INSTANCE_ROLES} | {
            "eksConfiguration": self.eks_configuration,
            "updatePolicy": self.update_policy and self.update_policy.values(),
            "updateToLatestImageVersion": self.update_to_latest_image_version,
        }
        yield from (FieldError((name,), NOT_ON_FARGATE) for name in misplaced if misplaced[name])
        for name, limit in _FARGATE_LIMITS.items():
            if name in given and _least_count(given[name]) > limit:
                yield FieldError((name,), f"Fargate takes at most {limit}")

    def _instance_errors(self, given: _Sites, resources: ComputeResources) -> Iterator[FieldError]:
        yield from _required(given, "instanceRole", f"for {resources.type_}")
        if resources.launch_template is None:
            yield from _required(given, "securityGroupIds", "without a launch template")
        if resources.type_ == "SPOT" and resources.allocation_strategy in (None, DEFAULT_STRATEGY):
            yield from _required(given, "spotIamFleetRole", f"for SPOT under the {DEFAULT_STRATEGY} strategy")
        if self.eks_configuration and resources.allocation_strategy is None:
            yield FieldError(("computeResources", "allocationStrategy"), "is required on EKS")

        own, foreign = ("EKS", "ECS") if self.eks_configuration else ("ECS", "EKS")
        for index, choice in enumerate(resources.ec2_configuration or ()):
            if choice.image_type and choice.image_type.startswith(f"{foreign}_"):
                path = ("computeResources", "ec2Configuration", index, "imageType")
                yield FieldError(path, f"is for {foreign}, and this environment runs on {own}")


def _required(given: _Sites, name: str, where: str) -> Iterator[FieldError]:
    if name not in given:
        yield FieldError((name,), f"is required {where}: give a value, a Ref or a Selector")


def _least_count(site: ReferenceSite) -> int:
    """How many distinct values the field is certain to hold once it is resolved."""
    if site.references_decide:
        return len({reference.name for reference in site.references if not reference.optional})
    return 0 if site.deciding_selector else len(set(site.literals))


class EnvironmentStatus(BatchStatus):
    compute_environment_arn: Annotated[str | None, Field(alias="computeEnvironmentARN")] = None
    compute_environment_name: str | None = None
    ecs_cluster_arn: Annotated[str | None, Field(alias="ecsClusterARN")] = None
    """The cluster that Batch made for the environment."""

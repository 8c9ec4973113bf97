"""The `computeResources` block of a ComputeEnvironment."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.aws.batch._update_rules import FARGATE_TYPES, instance_refusal, ranks_instance_types
from sailplane.manifests.blocks import Block, FieldError, fields_of
from sailplane.manifests.markers import Immutable, Normalise, Refers, Reset, Unordered

REPLACES_INSTANCES = Immutable(instance_refusal)
NOT_ON_FARGATE = "does not apply to Fargate"
FULL_PRICE = 100
_TEMPLATE = Refers("LaunchTemplate.ec2.aws.upbound.io", linked=False)

Strategy = Literal[
    "BEST_FIT",
    "BEST_FIT_PROGRESSIVE",
    "BEST_FIT_PROGRESSIVE_ORDERED",
    "SPOT_CAPACITY_OPTIMIZED",
    "SPOT_CAPACITY_OPTIMIZED_PRIORITIZED",
    "SPOT_PRICE_CAPACITY_OPTIMIZED",
]

# Only families whose architecture is certain. Batch validates the others.
_FAMILIES = {
    "ARM": re.compile(r"default_arm64|(a1|[a-z]+[0-9]+g[a-z]*)(\..+)?"),
    "x86": re.compile(r"optimal|default_x86_64|[cmr][3-8][abdinz]*(-flex)?(\..+)?"),
}


def architectures(instance_types: Iterable[str]) -> dict[str, str]:
    """Each architecture that the list is known to hold, with a type that has it."""
    return {name: type_ for type_ in instance_types for name, family in _FAMILIES.items() if family.fullmatch(type_)}


class ImageChoice(Block):
    image_type: str | None = None
    """Required. Such as ECS_AL2023, ECS_AL2023_NVIDIA or EKS_AL2023."""
    image_id_override: Annotated[str | None, Field(alias="imageIDOverride"), Reset(""), REPLACES_INSTANCES] = None
    """An AMI to use in place of Batch's own for this image type."""
    image_kubernetes_version: str | None = None
    """Default: the newest that Batch supports. Dropping it keeps the version in use."""

    def field_errors(self) -> Iterator[FieldError]:
        if not self.image_type:
            yield FieldError(("imageType",), "is required")


class LaunchTemplate(Block):
    launch_template_id: Annotated[str | None, Field(alias="launchTemplateID"), _TEMPLATE] = None
    launch_template_name: Annotated[str | None, _TEMPLATE] = None
    version: Annotated[str | None, Reset("$Default"), REPLACES_INSTANCES] = None
    """A number, `$Latest` or `$Default`. When a declared `$Latest` or `$Default` moves, the environment follows."""

    def field_errors(self) -> Iterator[FieldError]:
        if bool(self.launch_template_id) == bool(self.launch_template_name):
            yield FieldError((), "needs exactly one of launchTemplateID and launchTemplateName")
        if self.version and not re.fullmatch(r"[0-9]+|\$Latest|\$Default", self.version):
            yield FieldError(("version",), "must be a number, $Latest or $Default")


class ComputeResources(Block):
    type_: Annotated[
        Literal["EC2", "SPOT", "FARGATE", "FARGATE_SPOT"] | None, Field(alias="type_"), REPLACES_INSTANCES
    ] = None
    """Required. Only EC2 and SPOT can change into each other."""
    maxv_cpus: Annotated[int | None, Field(alias="maxvCPUs", ge=0)] = None
    """Required. A lower value waits until no more than that are in use."""
    minv_cpus: Annotated[int | None, Field(alias="minvCPUs", ge=0)] = None
    """Kept running even while the environment is idle or disabled. Default: 0. Dropping it keeps the last value."""
    allocation_strategy: Annotated[Strategy | None, REPLACES_INSTANCES] = None
    """Default: BEST_FIT, under which nothing about the instances can change later."""
    instance_types: Annotated[list[str] | None, Unordered(unless=ranks_instance_types), REPLACES_INSTANCES] = None
    """Types, families or bundles of one architecture. Order counts under the ORDERED and PRIORITIZED strategies."""
    bid_percentage: Annotated[
        int | None, Field(ge=0, le=100), Normalise(lambda bid: bid or FULL_PRICE), Reset(FULL_PRICE), REPLACES_INSTANCES
    ] = None
    """The most to pay for Spot, as a share of the On-Demand price. 0 means the default, 100."""
    ec2_configuration: Annotated[list[ImageChoice] | None, Unordered("imageType"), Reset([]), REPLACES_INSTANCES] = None
    """One or two image types. Default: ECS_AL2023, or EKS_AL2023 on EKS."""
    ec2_key_pair: Annotated[str | None, Reset(""), REPLACES_INSTANCES] = None
    launch_template: Annotated[LaunchTemplate | None, Reset({"launchTemplateID": ""}), REPLACES_INSTANCES] = None
    placement_group: Annotated[str | None, Reset(""), REPLACES_INSTANCES] = None
    tags: Annotated[dict[str, str] | None, REPLACES_INSTANCES] = None
    """For the instances, not the environment."""

    @property
    def is_fargate(self) -> bool:
        return self.type_ in FARGATE_TYPES

    def field_errors(self) -> Iterator[FieldError]:
        if self.maxv_cpus is None:
            yield FieldError(("maxvCPUs",), "is required")
        if self.type_ is None:
            yield FieldError(("type_",), "is required")
        elif self.is_fargate:
            yield from self._fargate_errors()
        else:
            yield from self._instance_errors()

    def _fargate_errors(self) -> Iterator[FieldError]:
        for field in fields_of(type(self)):
            if field.name not in ("type_", "maxvCPUs") and getattr(self, field.attribute) not in (None, "", [], {}):
                yield FieldError((field.name,), NOT_ON_FARGATE)

    def _instance_errors(self) -> Iterator[FieldError]:
        if self.maxv_cpus is not None and (self.minv_cpus or 0) > self.maxv_cpus:
            yield FieldError(("minvCPUs",), "exceeds maxvCPUs")

        strategy = self.allocation_strategy or ""
        if strategy.startswith("SPOT_") and self.type_ != "SPOT":
            yield FieldError(("allocationStrategy",), f"{strategy} needs type_ SPOT")
        if strategy == "BEST_FIT_PROGRESSIVE_ORDERED" and self.type_ != "EC2":
            yield FieldError(("allocationStrategy",), f"{strategy} needs type_ EC2")

        if self.instance_types == []:
            yield FieldError(("instanceTypes",), "cannot be empty")
        if len(found := architectures(self.instance_types or ())) > 1:
            yield FieldError(
                ("instanceTypes",), f"mixes architectures: {found['ARM']} is ARM and {found['x86']} is x86"
            )

        image_types = [choice.image_type for choice in self.ec2_configuration or ()]
        if len(image_types) > 2:
            yield FieldError(("ec2Configuration",), "takes at most 2 entries")
        elif len(set(image_types)) < len(image_types):
            yield FieldError(("ec2Configuration",), "has the same imageType twice")

"""The blocks of an AutoscalingGroup that say what it launches."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.aws.ec2._instance_requirements import InstanceRequirements
from sailplane.kinds.fields import BLANK_IS_UNSET, ZERO_IS_UNSET
from sailplane.manifests.blocks import Block, FieldError, WholeBlock
from sailplane.manifests.markers import Cloud, Excludes, Implied, Normalise, Refers, Reset
from sailplane.manifests.values import FieldPath, camel_case

DEFAULT_VERSION = "$Default"

_TemplateId = Annotated[
    Annotated[str, Field(max_length=255)] | None,
    BLANK_IS_UNSET,
    Cloud("LaunchTemplateId"),
    Refers("LaunchTemplate.ec2", export="id"),
]
_TemplateName = Annotated[
    Annotated[str, Field(min_length=3, max_length=128)] | None,
    BLANK_IS_UNSET,
    Cloud("LaunchTemplateName"),
    Refers("LaunchTemplate.ec2", linked=False),
]
_Version = Annotated[
    Annotated[str, Field(pattern=r"^(\$Latest|\$Default|[1-9][0-9]{0,18})$", examples=["$Latest", "3"])] | None,
    BLANK_IS_UNSET,
    Reset(DEFAULT_VERSION),
]
_SpotStrategy = Literal[
    "lowest-price", "capacity-optimized", "capacity-optimized-prioritized", "price-capacity-optimized"
]


class GroupTemplate(Block):
    id: _TemplateId = None
    name: Annotated[_TemplateName, Implied(by="id")] = None
    """Not sent if there is an id."""
    version: _Version = None
    """A number, `$Latest` or `$Default`. Default: `$Default`."""

    def field_errors(self) -> Iterator[FieldError]:
        if not (self.gives("id") or self.name):
            yield FieldError((), "needs an id or a name")


class TemplateSpecification(Block):
    launch_template_id: _TemplateId = None
    launch_template_name: Annotated[_TemplateName, Implied(by="launchTemplateId")] = None
    """Not sent if there is an id."""
    version: _Version = None
    """A number, `$Latest` or `$Default`. Default: `$Default`."""

    def field_errors(self) -> Iterator[FieldError]:
        if not (self.gives("launch_template_id") or self.launch_template_name):
            yield FieldError((), "needs a launchTemplateId or a launchTemplateName")


class Override(WholeBlock):
    instance_type: Annotated[Annotated[str, Field(max_length=255)] | None, BLANK_IS_UNSET] = None
    instance_requirements: Annotated[InstanceRequirements | None, Excludes("instanceType", refused=False)] = None
    """Chooses instance types by their attributes."""
    weighted_capacity: Annotated[
        Annotated[str, Field(pattern=r"^[1-9][0-9]{0,2}$", examples=["2"])] | None, BLANK_IS_UNSET
    ] = None
    """How many units of capacity one such instance counts for."""
    launch_template_specification: TemplateSpecification | None = None
    """Another template for these instances, as for another architecture."""


class MixedTemplate(Block):
    launch_template_specification: TemplateSpecification
    override: Annotated[list[Override] | None, Field(max_length=40), Cloud("Overrides"), Reset([])] = None
    """In order of priority."""

    @property
    def by_attributes(self) -> bool:
        return any(override.instance_requirements for override in self.override or ())

    def field_errors(self) -> Iterator[FieldError]:
        overrides, path = self.override or [], ("override",)
        types = Counter(override.instance_type for override in overrides if override.instance_type)
        if types and self.by_attributes:
            yield FieldError(path, "takes either instanceType or instanceRequirements throughout")
        if repeated := [name for name, count in types.items() if count > 1]:
            yield FieldError(path, f"the instance type {repeated[0]!r} appears twice")
        if sum(override.instance_requirements is not None for override in overrides) > 4:
            yield FieldError(path, "takes at most 4 sets of instanceRequirements")
        if len({override.weighted_capacity is None for override in overrides}) > 1:
            yield FieldError(path, "needs a weightedCapacity in every entry, or in none")


class InstancesDistribution(Block):
    on_demand_allocation_strategy: Annotated[
        Literal["prioritized", "lowest-price"] | None, BLANK_IS_UNSET, Reset("prioritized")
    ] = None
    """Default: prioritized, or lowest-price with `instanceRequirements`."""
    on_demand_base_capacity: Annotated[int | None, Field(ge=0), Reset(0)] = None
    """The capacity that is On-Demand before any is Spot."""
    on_demand_percentage_above_base_capacity: Annotated[int | None, Field(ge=0, le=100), Reset(100)] = None
    """The rest is Spot. Default: 100."""
    spot_allocation_strategy: Annotated[_SpotStrategy | None, BLANK_IS_UNSET, Reset("lowest-price")] = None
    """Default: lowest-price."""
    spot_instance_pools: Annotated[Annotated[int, Field(ge=1, le=20)] | None, ZERO_IS_UNSET, Reset(2)] = None
    """How many of the cheapest pools lowest-price uses. Default: 2."""
    spot_max_price: Annotated[
        str | None,
        Field(pattern=r"^(([0-9]{0,9}\.)?[0-9]{1,9})?$", examples=["0.05"]),
        Normalise(lambda price: price and float(price)),
        Reset(""),
    ] = None
    """In dollars an hour for a unit of capacity. Default: the On-Demand price."""

    def field_errors(self) -> Iterator[FieldError]:
        if self.spot_instance_pools and self.spot_allocation_strategy not in (None, "lowest-price"):
            yield FieldError(("spotInstancePools",), "goes only with the spotAllocationStrategy lowest-price")
        if self.spot_max_price and float(self.spot_max_price) < 0.001:
            yield FieldError(("spotMaxPrice",), "must be at least 0.001")


class MixedInstancesPolicy(Block):
    launch_template: MixedTemplate
    instances_distribution: InstancesDistribution | None = None
    """How capacity is split between On-Demand and Spot."""

    @property
    def suits_warm_pool(self) -> bool:
        share = self.instances_distribution and self.instances_distribution.on_demand_percentage_above_base_capacity
        return share in (None, 100) and not any(
            entry.weighted_capacity for entry in self.launch_template.override or ()
        )

    def specifications(self) -> Iterator[tuple[FieldPath, TemplateSpecification]]:
        return ((path, block) for path, block in self.blocks() if isinstance(block, TemplateSpecification))

    def field_errors(self) -> Iterator[FieldError]:
        for strategy in ("on_demand_allocation_strategy", "spot_allocation_strategy"):
            chosen = getattr(self.instances_distribution, strategy, None) or ""
            if chosen.endswith("prioritized") and self.launch_template.by_attributes:
                path = ("instancesDistribution", camel_case(strategy))
                yield FieldError(path, f"cannot be {chosen} with instanceRequirements, which have no order")

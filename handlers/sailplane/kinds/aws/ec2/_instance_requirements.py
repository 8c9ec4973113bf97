"""Instance types chosen by their attributes, as launch templates and Auto Scaling groups both describe them."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from sailplane.kinds.fields import ZERO_IS_UNSET
from sailplane.manifests.blocks import FieldError, WholeBlock
from sailplane.manifests.markers import Cloud, Excludes, Unordered

_Whole = Annotated[int, Field(ge=0)]
_Percentage = Annotated[_Whole | None, ZERO_IS_UNSET]
_Amount = Annotated[float, Field(ge=0)]
_Inclusion = Literal["included", "excluded", "required"]
_TypePattern = Annotated[str, Field(pattern=r"^[a-zA-Z0-9.*-]{1,30}$", examples=["m5.*"])]
_TypePatterns = Annotated[list[_TypePattern] | None, Field(max_length=400), Unordered()]


class AmountRange(WholeBlock):
    min: _Amount | None = None
    max: _Amount | None = None

    def field_errors(self) -> Iterator[FieldError]:
        if self.min is not None and self.max is not None and self.max < self.min:
            yield FieldError(("max",), "is less than min")


class CountRange(AmountRange):
    min: _Whole | None = None
    max: _Whole | None = None


class CountFrom(CountRange):
    min: _Whole


class InstanceRequirements(WholeBlock):
    vcpu_count: Annotated[CountFrom, Cloud("VCpuCount")]
    memory_mib: Annotated[CountFrom, Cloud("MemoryMiB")]
    memory_gib_per_vcpu: Annotated[AmountRange | None, Cloud("MemoryGiBPerVCpu")] = None
    cpu_manufacturers: Annotated[list[str] | None, Unordered()] = None
    """Such as intel, amd or amazon-web-services."""
    instance_generations: Annotated[list[Literal["current", "previous"]] | None, Unordered()] = None
    allowed_instance_types: _TypePatterns = None
    """Only these types, in which `*` stands for any text."""
    excluded_instance_types: Annotated[_TypePatterns, Excludes("allowedInstanceTypes")] = None
    bare_metal: _Inclusion | None = None
    burstable_performance: _Inclusion | None = None
    require_hibernate_support: bool | None = None

    accelerator_count: CountRange | None = None
    accelerator_manufacturers: Annotated[list[str] | None, Unordered()] = None
    accelerator_names: Annotated[list[str] | None, Unordered()] = None
    accelerator_total_memory_mib: Annotated[CountRange | None, Cloud("AcceleratorTotalMemoryMiB")] = None
    accelerator_types: Annotated[list[str] | None, Unordered()] = None
    """Such as gpu, fpga or inference."""

    local_storage: _Inclusion | None = None
    local_storage_types: Annotated[list[Literal["hdd", "ssd"]] | None, Unordered()] = None
    total_local_storage_gb: Annotated[AmountRange | None, Cloud("TotalLocalStorageGB")] = None
    baseline_ebs_bandwidth_mbps: CountRange | None = None
    network_bandwidth_gbps: AmountRange | None = None
    network_interface_count: CountRange | None = None

    on_demand_max_price_percentage_over_lowest_price: _Percentage = None
    spot_max_price_percentage_over_lowest_price: Annotated[
        _Percentage, Excludes("maxSpotPriceAsPercentageOfOptimalOnDemandPrice")
    ] = None
    max_spot_price_as_percentage_of_optimal_on_demand_price: _Percentage = None

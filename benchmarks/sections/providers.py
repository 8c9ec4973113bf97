"""Provider kinds beside OpenTofu, with the same provider on the same resources."""

from collections.abc import Iterator

from benchmarks import estates
from benchmarks.opentofu import OpenTofu
from benchmarks.options import Options
from benchmarks.report import Row, at_most
from benchmarks.rig import Rig

_KINDS = 5


def measure(options: Options) -> Iterator[Row]:
    return compare(options, "mixed", "aws")


def compare(options: Options, estate: str, provider: str) -> Iterator[Row]:
    each = max(2 * options.size // _KINDS, 1)
    total, is_azure = each * _KINDS, provider == "azurerm"
    with Rig(providers=not is_azure, azure=is_azure) as rig:
        if is_azure:
            rig.cloud.timeline.transition_seconds = 0  # The provider polls in real time, and this clock is virtual.
        creation = rig.create(getattr(estates, estate)(each))
        rig.sweep()  # Leaves bytecode, which a deployed package has.
        rig.cold_start()
        cold, warm = rig.sweep(), rig.sweep()
    apply, plan = OpenTofu(options.tofu).create_and_check(estate, each, provider)

    reads, calls = cold.cloud_calls.total(), creation.cloud_calls.total()
    yield at_most(f"Cloud calls to check {total} resources", reads, plan.calls, beside=f"OpenTofu: {plan.calls}")
    yield at_most("Writes to the cloud and to records in it", cold.cloud_writes + cold.items_written["resource"], 0)
    # A read of each resource is as many calls as a check makes.
    yield at_most("Cloud calls to create them", calls, apply.calls + 2 * plan.calls, beside=f"OpenTofu: {apply.calls}")
    beside = f"OpenTofu: {plan.cpu:.1f} s"
    yield at_most("CPU for a check, from cold", cold.cpu, round(plan.cpu / 2, 1), " s", digits=1, beside=beside)
    yield Row("CPU for a check, warm", f"{warm.cpu:.1f} s")
    yield Row("CPU to create", f"{creation.cpu:.1f} s (OpenTofu: {apply.cpu:.1f} s)")
    for name, ours, theirs in (("check", cold, plan), ("create", creation, apply)):
        measured, beside = (
            f"Peak memory of the worker with its provider, to {name}",
            f"OpenTofu: {theirs.peak_mib:,.0f}",
        )
        yield at_most(measured, ours.peak_mib, round(theirs.peak_mib / 2), " MiB", beside=f"{beside} MiB")

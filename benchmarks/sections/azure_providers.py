"""Azure's provider kinds beside OpenTofu, with the same provider on the same resources."""

from collections.abc import Iterator

from benchmarks.options import Options
from benchmarks.report import Row
from benchmarks.sections.providers import compare


def measure(options: Options) -> Iterator[Row]:
    return compare(options, "mixed_azure", "azurerm")

"""Finds places in a manifest as it is written, where an older version wraps each single block in a list."""

from collections.abc import Iterator
from typing import Any

from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.references import ReferenceSite, reference_sites
from sailplane.manifests.values import FieldPath, Values


def block_at(body: Values, path: FieldPath) -> Values:
    """The block at a model's path, to be changed in place. A detached empty one if there is none."""
    value: Any = body
    for step in path:
        value = value[step] if isinstance(step, int) else _unwrapped(value).get(step, {})
    return _unwrapped(value)


def sites_in(manifest: ManagedResource) -> Iterator[tuple[FieldPath, ReferenceSite]]:
    """Each field that names another resource, after the path of the block that holds it."""
    halves = {"forProvider": manifest.spec.parameters, "initProvider": manifest.spec.initial_parameters}
    for section, half in halves.items():
        for site in reference_sites(half) if half else ():
            yield ("spec", section, *site.path[:-1]), site


def _unwrapped(value: Any) -> Values:
    block: Values = (value[0] if value else {}) if isinstance(value, list) else value
    return block

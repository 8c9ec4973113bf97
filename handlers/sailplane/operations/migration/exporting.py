"""Turns a record into a manifest that today's Crossplane accepts, and that means the same cloud resource there."""

from collections.abc import Iterator
from copy import deepcopy
from fnmatch import fnmatchcase
from typing import Any

from sailplane.engine.store.records import Record
from sailplane.manifests.blocks import fields_of
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import ManagedResource
from sailplane.manifests.manifest import Manifest
from sailplane.manifests.metadata import DRIFT, EXTERNAL_NAME, PROTECT
from sailplane.manifests.values import FieldPath, Values, format_path
from sailplane.operations.migration.editing import block_at, sites_in

# Sailplane also takes what earlier releases of the providers did. These are by `Kind.group`.
_RETIRED_KINDS = ("StoreConfig.*.upbound.io",)
_RETIRED_FIELDS: tuple[tuple[str, FieldPath], ...] = (
    ("*.upbound.io", ("spec", "publishConnectionDetailsTo")),
    ("ContainerApp.*", ("spec", "forProvider", "ingress", "customDomain")),
    ("ContainerApp.*", ("spec", "initProvider", "ingress", "customDomain")),
    ("StoreConfig.*", ("spec", "vault")),
)
_CLASSIC = "*.aws.crossplane.io"


def is_retired(key: ResourceKey) -> bool:
    return any(_is_of(key, pattern) for pattern in _RETIRED_KINDS)


def for_cluster(record: Record, manifest: Manifest) -> tuple[Values, list[str]]:
    """The manifest, and a sentence about each thing that it loses."""
    body = deepcopy(record.declaration.body)
    notices = list(_rewrite_metadata(body, record, manifest))
    if isinstance(manifest, ManagedResource):
        notices += _fix_selections(body, record, manifest)
        if _is_of(record.key, _CLASSIC):
            _spell_out_classic(body, record, manifest)
    for pattern, path in _RETIRED_FIELDS:
        if _is_of(record.key, pattern) and block_at(body, path[:-1]).pop(str(path[-1]), None) is not None:
            notices.append(f"dropped {format_path(path)}, which today's providers lack")
    return body, notices


def _rewrite_metadata(body: Values, record: Record, manifest: Manifest) -> Iterator[str]:
    declared, state = manifest.metadata, record.state
    annotations = {name: value for name, value in declared.annotations.items() if not name.startswith("sailplane/")}
    if state.external and state.external.name and (state.holding.held or state.holding.ceded or state.exports):
        annotations[EXTERNAL_NAME] = state.external.name
    elif isinstance(manifest, ManagedResource):
        yield "Sailplane has not seen it in the cloud, so the cluster may create it"
    if declared.annotations.get(PROTECT) == "true":
        yield f"dropped {PROTECT}; to keep it from deletion there, leave Delete out of its managementPolicies"
    if declared.only_reports_drift:
        yield f"dropped {DRIFT}, so the cluster will repair its drift"
    # No owner: a cluster deletes an object whose owner it does not have, and the cloud resource with it.
    metadata = {"name": declared.name, "namespace": record.key.namespace, "labels": declared.labels}
    body["metadata"] = {name: value for name, value in (metadata | {"annotations": annotations}).items() if value}


def _fix_selections(body: Values, record: Record, manifest: ManagedResource) -> Iterator[str]:
    """A cluster would choose again, and perhaps otherwise. So each choice is written in, as it does with its own."""
    state = record.state
    resolved = state.holding.last_applied if state.desired is None else state.desired
    for path, site in sites_in(manifest):
        if site.selector is None:
            continue
        block, name = block_at(body, path), site.field.name
        is_known = record.current and state.progress == "settled" and "forProvider" in path
        if site.deciding_selector and is_known and (value := _value_at(resolved, site.path)):
            block[name] = value
        elif site.deciding_selector:
            yield f"the cluster will make its own choice for {format_path((*path, name))}"
        if site.selector.match_controller_ref and block.get(name):
            selector = next(link for link in site.link_names if link.endswith("Selector"))
            del block[selector]
            yield f"dropped {format_path((*path, selector))}, which went by an owner, and kept its value"


def _spell_out_classic(body: Values, record: Record, manifest: ManagedResource) -> None:
    """What these CRDs require, and Sailplane has a default for."""
    spec, external = body["spec"], record.state.external
    if spec.pop("providerRef", None):
        spec["providerConfigRef"] = {"name": manifest.provider_config.name}
    if (
        external
        and external.region
        and any(field.name == "region" for field in fields_of(type(manifest.spec.parameters)))
    ):
        spec["forProvider"].setdefault("region", external.region)
    if isinstance(tags := spec["forProvider"].get("tags"), list):
        spec["forProvider"]["tags"] = [{"value": ""} | tag for tag in tags]


def _value_at(values: Any, path: FieldPath) -> Any:
    try:
        for step in path:
            values = values[step]
    except (LookupError, TypeError):
        return None
    return values


def _is_of(key: ResourceKey, pattern: str) -> bool:
    return fnmatchcase(str(key.kind_key), pattern)

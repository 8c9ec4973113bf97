"""Applies a diff to the app's view (see `_translation`). List entries keep the properties that manifests lack."""

from typing import Any

from sailplane.engine.api.changes import Change
from sailplane.kinds.azure.containerapp._translation import without
from sailplane.manifests.merging import deep_merge
from sailplane.manifests.values import Values, dig

_NAMED = ("containers", "initContainers", "env", "volumes", "azureQueue", "custom", "http", "tcp", "customDomains")
_PROBE: Values = {"initialDelaySeconds": 0, "periodSeconds": 10, "timeoutSeconds": 1, "failureThreshold": 3}
_DEFAULTS: dict[str, Values] = {
    "livenessProbe": _PROBE | {"initialDelaySeconds": 1},
    "readinessProbe": _PROBE | {"successThreshold": 3},
    "startupProbe": _PROBE,
    "volumes": {"storageType": "EmptyDir"},
}
"""What a new entry of each list starts from. These are Crossplane's defaults, which are not always Azure's."""
_KEYS = (
    dict.fromkeys((*_NAMED, "ipSecurityRestrictions"), "name")
    | dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"), "transport")
    | {"volumeMounts": "mountPath", "registries": "server"}
)
_SHARING_NAMES = {
    "properties.template": ("containers", "initContainers"),
    "properties.template.scale": ("azureQueue", "custom", "http", "tcp"),
}
"""In each of these blocks, a name can be in only one of the lists."""
_INIT, _CUSTOM_RULES = "properties.template.initContainers", "properties.template.scale.custom"


def edited(view: Values, changed: Values, desired: Values, last_applied: Values) -> Values:
    result = _merged(view, changed) | ({"tags": changed["tags"]} if "tags" in changed else {})
    for path, lists in _SHARING_NAMES.items():
        if dig(changed, path):
            _drop_name_clashes(dig(result, path), dig(desired, path) or {}, lists)
    for rule in dig(result, _CUSTOM_RULES) or ():
        if dropped := _metadata_keys(last_applied, rule["name"]) - _metadata_keys(desired, rule["name"]):
            rule["metadata"] = without(rule.get("metadata", {}), *dropped)
    return result


def misordering(view: Values, desired: Values) -> list[Change]:
    """The diff pairs init containers by name, so it does not see their order."""
    present, wanted = _init_names(view), _init_names(desired)
    before, after = [name for name in present if name in wanted], [name for name in wanted if name in present]
    return [] if before == after else [Change("spec.forProvider.template.initContainer", before, after)]


def with_order(changed: Values, view: Values, desired: Values) -> Values:
    """Adds the change that restores the declared order. A list that the diff has changed is in order already."""
    if dig(changed, _INIT) is not None or not misordering(view, desired):
        return changed
    present, wanted = _init_names(view), _init_names(desired)
    ours = (name for name in wanted if name in present)
    order = [{"name": next(ours) if name in wanted else name} for name in present]
    properties = changed.get("properties", {})
    template = properties.get("template", {}) | {"initContainers": order}
    return changed | {"properties": properties | {"template": template}}


def _merged(old: Values, changed: Values) -> Values:
    result: Values = deep_merge(old, changed, lists=_merged_by_key, none_deletes=True)
    return result


def _merged_by_key(old: list[Any], new: list[Any], list_name: str) -> list[Any]:
    """Each entry is merged over the old one with its key, or over the defaults. A list without a key is replaced."""
    if (key := _KEYS.get(list_name)) is None:
        return new
    earlier = {entry.get(key): entry for entry in old}
    return [_merged(earlier.get(entry.get(key), _DEFAULTS.get(list_name, {})), entry) for entry in new]


def _drop_name_clashes(block: Values, desired: Values, lists: tuple[str, ...]) -> None:
    """A declared entry replaces one of its name in a sibling list, whoever had put that there."""
    homes = {entry.get("name"): name for name in lists for entry in desired.get(name, ())}
    for name in block.keys() & lists:
        block[name] = [entry for entry in block[name] if homes.get(entry.get("name"), name) == name]


def _init_names(values: Values) -> list[str]:
    return [container["name"] for container in dig(values, _INIT) or () if "name" in container]


def _metadata_keys(values: Values, name: str) -> set[str]:
    rules = dig(values, _CUSTOM_RULES) or ()
    return {key for rule in rules if rule.get("name") == name for key in rule.get("metadata", ())}

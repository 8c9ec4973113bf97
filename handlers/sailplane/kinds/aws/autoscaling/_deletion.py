"""Drains a group before it is deleted.

If the deletion is cancelled, the engine restores only the fields that the manifest does not declare. Draining also
changes declared ones, so it uses synthetic `drain:` fields, which are always restored.
"""

from functools import partial

from sailplane.engine.api.errors import DeletionRefused, Waiting
from sailplane.kinds.aws.api import chunks, picked
from sailplane.kinds.aws.autoscaling import _warm_pool as warm_pool
from sailplane.kinds.aws.autoscaling._group import Group
from sailplane.kinds.aws.autoscaling._refusals import unless_gone, waiting_while_busy, waits_of
from sailplane.manifests.values import Values

_SIZES, _SUSPENDED, _PROTECTED, _POOL = "drain:sizes", "drain:suspended", "drain:protected", "drain:pool"
_DRAINED: Values = {
    _SIZES: {"MinSize": 0, "MaxSize": 0, "DesiredCapacity": 0},
    _SUSPENDED: False,
    _PROTECTED: [],
    _POOL: None,
}
_INSTANCES_PER_CALL = 50
_NAMED_INSTANCES = 10


def drain_fields(group: Group) -> Values:
    return {
        _SIZES: picked(group.described, *_DRAINED[_SIZES]),
        _SUSPENDED: group.is_suspended("Terminate"),
        _PROTECTED: sorted(one["InstanceId"] for one in group.instances("InService") if one["ProtectedFromScaleIn"]),
        _POOL: warm_pool.pool_of(group),
    }


def is_drain_step(changed: Values) -> bool:
    return not changed.keys().isdisjoint(_DRAINED)


def preparation(group: Group) -> Values:
    """The drain steps that remain. Blockers are checked first, so a group that cannot be deleted keeps serving."""
    force, protection = group.target.options.get("forceDelete"), group.described.get("DeletionProtection")
    if protection == "prevent-all-deletion" or (force and protection == "prevent-force-deletion"):
        raise DeletionRefused(f"blocked by the group's DeletionProtection, which is {protection}")
    present = drain_fields(group)
    if force:
        return {_SUSPENDED: False} if present[_SUSPENDED] else {}
    for states in (("Standby", "EnteringStandby"), ("Terminating:Retained",)):
        if stuck := group.instances(*states):
            raise DeletionRefused(
                f"blocked by instances in {states[0]}, which only forceDelete removes: {_named(stuck)}"
            )
    steps = {name: value for name, value in _DRAINED.items() if present[name] != value}
    if not steps and (instances := group.instances()):
        raise Waiting(f"waiting for instances to terminate: {_named(instances)}")
    if not steps and (under_way := warm_pool.deletion_under_way(group)):
        raise Waiting(under_way)
    return steps


def apply(group: Group, steps: Values) -> None:
    """Drains, or undoes that. Whatever keeps instances alive comes back before the sizes do, and goes after them."""
    if steps.items() <= _DRAINED.items():
        waits = waits_of(partial(warm_pool.remove, group)) if _POOL in steps else []
        _resize(group, steps)
        _set_safeguards(group, steps)
        if waits:
            raise Waiting("; ".join(waits))
        return
    try:
        _set_safeguards(group, steps)
    finally:
        # Resize even if that failed: an instance that is terminating refuses protection, and at size 0 the rest would
        # terminate too.
        _resize(group, steps)
    if steps.get(_POOL):
        warm_pool.put(group, steps[_POOL])


def delete(group: Group) -> None:
    with unless_gone(), waiting_while_busy():
        group.call("delete_auto_scaling_group", ForceDelete=bool(group.target.options.get("forceDelete")))


def _resize(group: Group, steps: Values) -> None:
    if _SIZES in steps:
        group.call("update_auto_scaling_group", **steps[_SIZES])


def _set_safeguards(group: Group, steps: Values) -> None:
    if _SUSPENDED in steps:
        group.call("suspend_processes" if steps[_SUSPENDED] else "resume_processes", ScalingProcesses=["Terminate"])
    if _PROTECTED in steps:
        _protect(group, steps[_PROTECTED])


def _protect(group: Group, wanted: list[str]) -> None:
    """An empty `wanted` unprotects all. Otherwise none is unprotected, as new instances may have their own."""
    protect, serving = bool(wanted), group.instances("InService")
    ids = [one["InstanceId"] for one in serving if one["ProtectedFromScaleIn"] != protect]
    for chunk in chunks([id_ for id_ in ids if id_ in wanted or not protect], _INSTANCES_PER_CALL):
        group.call("set_instance_protection", InstanceIds=chunk, ProtectedFromScaleIn=protect)


def _named(instances: list[Values]) -> str:
    ids, more = sorted(instance["InstanceId"] for instance in instances), len(instances) - _NAMED_INSTANCES
    return ", ".join(ids[:_NAMED_INSTANCES]) + (f" and {more} more" if more > 0 else "")

"""Opens a record's state as an earlier format stored it. The record's next reconcile stores it in the present one."""

from sailplane.manifests.keys import SECRET, ResourceKey
from sailplane.manifests.values import Values

_UNCHANGED = ("revision", "progress", "tries", "reported", "conditions", "at_provider", "exports", "predecessor")
_UPDATES = (
    "converged",
    "drift",
    "sent",
    "unanswered",
    "attempt",
    "attempts",
    "repairs",
    "repaired_at",
    "calls_cleared",
)


def upgraded(state: Values, key: ResourceKey) -> Values:
    """Format 1 is the only one whose state does not give its number."""
    return state if "format" in state else _from_format_1(state, key)


def _from_format_1(old: Values, key: ResourceKey) -> Values:
    holding = old.get("holding", {})
    state: Values = _moved(old, *_UNCHANGED, "successor", pause="brake", external="pin", lock="claim") | {
        "format": 2,
        "reason": old.get("hold"),
        "blocked_by": old.get("waiting_for", []),
        "mass_removal_at": old.get("held_withdrawal"),
        "lifecycle": {"phase": _phase(old, holding), "removing_since": old.get("deleting_since")},
        "applied": _moved(holding, "memory", "undo", "written_at", "written", fields="owned"),
        "last_read": _moved(old, "desired", "options", digest="seen", may_be_stale="doubtful"),
        "updates": _moved(old, *_UPDATES, "attempted_at"),
        "links": _moved(old, "edges", "resolved", "choices", "waiting_for"),
        "secrets": {"names": dict.fromkeys(holding.get("published", ()))} | _moved(holding, predecessors="publishers"),
        # Without the old digests, everyone who may have missed a wake gets one.
        "announcement": _moved(old, pending="news"),
    }
    if key.kind_key == SECRET:
        memory = state["applied"].pop("memory", {})
        values = _moved(memory, "generation", "immutable", "refusal", "failure", overwrite="stale")
        state["secrets"] = {"names": {str(key): None}, "values": values}
    return state


def _phase(old: Values, holding: Values) -> Values:
    created = {"created_at": holding.get("created_at")}
    if old.get("gone"):
        return {"name": "Gone"}
    if intent := holding.get("intent"):
        return {"request": ""} | dict(intent) | {"name": "Creating", "confirmed": holding.get("held", False)}
    if not holding.get("held"):
        return {"name": "Unbound", "ceded": holding.get("ceded", False)}
    if "delete_sent_at" in holding:
        return {"name": "Deleting", "sent_at": holding["delete_sent_at"]} | created
    return {"name": "Configuring" if holding.get("completing") else "Bound"} | created


def _moved(old: Values, *same: str, **renamed: str) -> Values:
    """Format 1 left out each field that had its default, so those stay out."""
    return {new: old[name] for new, name in ({name: name for name in same} | renamed).items() if name in old}

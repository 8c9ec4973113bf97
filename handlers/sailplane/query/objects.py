"""A record as Kubernetes would show it."""

from sailplane.engine.api.state import Condition
from sailplane.engine.api.times import timestamp
from sailplane.engine.store.records import Record
from sailplane.engine.store.services import Settings
from sailplane.engine.store.withdrawals import deletion_time
from sailplane.manifests.metadata import EXTERNAL_NAME
from sailplane.manifests.values import Values
from sailplane.query.holds import holds_on, next_step
from sailplane.query.snapshot import Snapshot


def as_object_with_holds(snapshot: Snapshot, record: Record) -> Values:
    """Adds Sailplane's own status fields, `brakes` and `deadline`."""
    shown = as_object(record, snapshot.settings)
    for name, message, since in holds_on(snapshot, record):
        entry = {"type": name, "message": message} | ({"since": timestamp(since)} if since else {})
        shown["status"].setdefault("brakes", []).append(entry)
    if step := next_step(snapshot, record):
        shown["status"]["deadline"] = {"type": step.name, "time": timestamp(step.at)}
    return shown


def as_object(record: Record, settings: Settings) -> Values:
    declaration, state = record.declaration, record.state
    metadata = {name: value for name, value in declaration.body["metadata"].items() if name != "namespace"}
    if record.key.namespace:
        metadata["namespace"] = record.key.namespace
    if state.external_name:
        metadata["annotations"] = {EXTERNAL_NAME: state.external_name} | {
            name: value for name, value in metadata.get("annotations", {}).items() if value or name != EXTERNAL_NAME
        }
    metadata |= {
        "uid": declaration.uid,
        "generation": declaration.generation,
        "creationTimestamp": timestamp(declaration.created_at),
    }
    if (due_at := deletion_time(declaration, settings)) is not None:
        metadata["deletionTimestamp"] = timestamp(due_at)

    status: Values = {
        "conditions": [_condition(name, condition) for name, condition in sorted(state.conditions.items())]
    }
    if record.is_managed:
        status["atProvider"] = state.at_provider
    return declaration.body | {"metadata": metadata, "status": status}


def _condition(name: str, condition: Condition) -> Values:
    return {
        "type": name,
        "status": str(condition.status),
        "reason": condition.reason,
        **({"message": condition.message} if condition.message else {}),
        "observedGeneration": condition.generation,
        "lastTransitionTime": timestamp(condition.since),
    }

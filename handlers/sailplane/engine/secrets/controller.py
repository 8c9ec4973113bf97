"""`v1 Secret` manifests. Their values never reach the table, so intake stores them, under the record's lease."""

import json
from typing import NoReturn

from sailplane.engine.api.changes import VANISHED
from sailplane.engine.api.driver import CONSISTENCY_SECONDS
from sailplane.engine.api.errors import Retryable, Terminal, Waiting, WaitingForRecord
from sailplane.engine.ownership.adoption import AdoptionHeld, is_asked_for
from sailplane.engine.ownership.secrets import is_ours, is_released, is_vacant, taking
from sailplane.engine.ownership.tags import RESOURCE_TAG, STACK_TAG, owner_tags
from sailplane.engine.runtime.context import Pass
from sailplane.engine.store.files import LONGEST_RETRY_SECONDS, source_key
from sailplane.engine.store.pauses import Pause
from sailplane.engine.store.records import Record
from sailplane.engine.store.services import SecretLabel, Services, TryLater
from sailplane.engine.store.table import Stale
from sailplane.engine.store.tasks import Lease, wake
from sailplane.manifests.secret import Secret

_MISSING = "it was deleted from the store, and Sailplane keeps no copy; upload or apply its manifest again"


def has_new_values(services: Services, secret: Secret) -> bool:
    """Compared with what a manifest wrote last, so a value rotated in the store stays until the manifest changes."""
    try:
        return not secret.paused and services.secrets.read(secret.key, declared=True) != secret.entries()
    except Terminal:
        return True  # Storing them meets the same refusal, and puts it into the status.


def is_paused(secret: Secret, record: Record | None) -> bool:
    """By its manifest, or by a brake of its own. The stack's brake lets values through, so keys can be rotated."""
    return secret.paused or (record is not None and Pause.on(record.item) is not None)


def store_values(services: Services, secret: Secret, revision: int, *, changed: bool) -> None:
    """Follows the write of the declaration that has this revision."""
    record = Record.read(services.table, secret.key)
    if record is None or record.revision != revision:
        raise Stale
    stored = record.state.holding.memory.get("generation") == record.declaration.generation
    if is_paused(secret, record) or (stored and not changed and not record.state.gone):
        return
    if record.schedule.is_leased(services.now()):
        raise TryLater(f"{secret.key.label} is busy")

    run = Pass(services, Lease.take(services, record.item))
    try:
        if run.record.revision != revision:
            raise Stale
        run.revive()
        run.state.holding.memory.pop("failure", None)
        _store(run, secret)
    except Retryable as failure:
        run.state.holding.memory["failure"] = [services.now(), failure.message]
        raise
    except Terminal as refusal:
        run.state.holding.memory["refusal"] = [run.declaration.generation, refusal.message]
    finally:
        run.interrupt()


def judge_secret(run: Pass) -> None:
    memory, generation = run.state.holding.memory, run.declaration.generation
    refused, message = memory.get("refusal", (None, ""))
    present = _look(run)
    missing = "generation" in memory and is_missing(present)
    if missing:
        if run.state.ready:
            run.emit("DriftDetected", f"{run.key.label} was deleted outside Sailplane", [VANISHED.as_json()])
        run.state.exports = {}
        run.judge_ready("Unavailable", _MISSING)
        run.judge("UpToDate", False, "Drifted", _MISSING)
    if refused == generation:
        raise Terminal(message)
    if owner := _other_owner(run, present):
        memory.pop("generation", None)  # It may have changed hands while this manifest was withdrawn.
        raise Terminal(f"the secret belongs to {owner}")
    if _is_a_strangers(run, present):
        raise AdoptionHeld(run.key.name)
    if memory.get("generation") != generation:
        _ask_for_values(run)
    if missing:
        raise Terminal(_MISSING)
    # Not for references: a change here is what wakes the secret's users.
    run.state.exports = {"generation": str(generation)}


def is_missing(present: SecretLabel | None) -> bool:
    return present is None or present.deleted


def delete_secret(run: Pass) -> None:
    present = _look(run)
    if present and not present.deleted and is_ours(run, present):
        run.approach_write()
        run.state.holding.memory.clear()
        run.prepare_write()
        run.services.secrets.delete(run.key)


def _look(run: Pass) -> SecretLabel | None:
    """Reads lag behind writes, so a new secret that has never been seen does not yet count as missing."""
    memory, present = run.state.holding.memory, run.services.secrets.describe(run.key)
    if is_missing(present) and "createdAt" in memory and run.services.now() < memory["createdAt"] + CONSISTENCY_SECONDS:
        raise Waiting("Secrets Manager does not show the new secret yet")
    memory.pop("createdAt", None)
    return present


def _ask_for_values(run: Pass) -> NoReturn:
    """Those that came during a pause, or while the secret was another's, were kept nowhere."""
    run.require_no_brake()
    failed_at, cause = run.state.holding.memory.get("failure", (0, ""))
    if (wait := failed_at + LONGEST_RETRY_SECONDS - run.services.now()) > 0:
        # Intake tries again by itself, and asking would undo its backoff.
        raise Retryable(f"its values are not stored yet: {cause}", retry_after=wait)
    if run.declaration.file is None:
        raise WaitingForRecord(
            "its values are not stored yet; if the secret had another owner, "
            "or if they were sent during a pause, apply them again"
        )
    wake(run.services.table, source_key(run.declaration.file))
    raise WaitingForRecord("its values are not stored yet")


def _other_owner(run: Pass, present: SecretLabel | None) -> str | None:
    if present is None or present.deleted or STACK_TAG not in present.tags:
        return None
    if is_ours(run, present) or is_vacant(run.services, run.key, present):
        return None
    return f"{present.tags.get(RESOURCE_TAG)} of the stack {present.tags[STACK_TAG]}"


def _is_a_strangers(run: Pass, present: SecretLabel | None) -> bool:
    """Someone put it into the store themselves, and nobody has asked for this manifest to take it on."""
    is_untagged = present is not None and not present.deleted and STACK_TAG not in present.tags
    return is_untagged and not (run.state.holding.held or is_asked_for(run.record))


def _store(run: Pass, secret: Secret) -> None:
    secrets, holding, values = run.services.secrets, run.state.holding, secret.entries()
    ours = owner_tags(run.services.settings, run.key)
    present = secrets.describe(run.key)
    if _other_owner(run, present) or _is_a_strangers(run, present):
        # No refusal is remembered, as the owner may let go. Each pass looks for itself.
        holding.memory.pop("generation", None)
        return
    live = not is_missing(present)
    if present and is_released(present) and not is_ours(run, present):
        # What a manifest once wrote may lie beneath connection details. After the relabel, only this note tells.
        holding.memory = {"stale": True}
        run.save()
    earlier = secrets.read(run.key, declared=True) if live and not holding.memory.get("stale") else None
    if holding.memory.get("immutable") and earlier is not None and (earlier != values or not secret.immutable):
        raise Terminal("the Secret is immutable; delete it, or declare one of another name")

    description = json.dumps({"type": secret.type or "Opaque"})
    label = SecretLabel({**(present.tags if present else {}), **ours}, description)
    with taking(run.services, run.key, label, present):
        if not live:
            holding.memory["createdAt"] = run.services.now()
        if earlier != values:
            secrets.write(run.key, values, declared=True)
    if not holding.held:
        run.emit("Adopted" if live else "Created", f"stored {run.key.label}")
    elif earlier != values:
        run.emit("Updated", f"stored new values in {run.key.label}")
    unseen = {"createdAt": holding.memory["createdAt"]} if "createdAt" in holding.memory else {}
    holding.held = True
    holding.memory = {"generation": run.declaration.generation, "immutable": secret.immutable, **unseen}

"""A secret belongs to the record whose tags it bears. One that is still read changes hands without being deleted.

Its owner *releases* it by a mark in its description, which lapses if the owner declares it again. Another manifest
takes it in three steps: its tags, its values, and then its description, which lets the old owner go.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sailplane.engine.api.digests import digest
from sailplane.engine.ownership.tags import KEY_CHARACTERS_KEPT, RESOURCE_TAG, STACK_TAG, bears, owner_tags
from sailplane.engine.runtime.context import Pass
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import DEPENDENCIES, users_of
from sailplane.engine.store.pauses import Pause
from sailplane.engine.store.records import Record, record_key
from sailplane.engine.store.services import SecretLabel, Services
from sailplane.engine.store.table import RECORDS, Table
from sailplane.engine.store.tasks import wake
from sailplane.manifests.keys import ResourceKey
from sailplane.manifests.managed import ManagedResource


def is_ours(run: Pass, label: SecretLabel) -> bool:
    return bears(label.tags, owner_tags(run.services.settings, run.key))


def is_vacant(services: Services, key: ResourceKey, label: SecretLabel) -> bool:
    """Its owner in this stack has let it go, and stands by that, so any manifest may take it."""
    if label.tags.get(STACK_TAG) != services.settings.stack_id:
        return False
    if not is_released(label):
        return label.deleted
    owner = _owner(services, label)
    if owner is None:
        return True
    if Pause.on(owner.item) or Pause.of_stack(services.table):
        return False
    return is_released_by(owner, label) or not _may_want(services, owner, key)


def is_released(label: SecretLabel | None) -> bool:
    """It bears a mark, which may have lapsed."""
    return label is not None and not label.deleted and label.description.startswith('{"released":')


def is_released_by(record: Record, label: SecretLabel) -> bool:
    return label.description == _mark(record)


def release(run: Pass, key: ResourceKey, present: SecretLabel | None) -> bool:
    """False if the secret is gone, or another's."""
    if present is None or present.deleted or not is_ours(run, present):
        return False
    if not is_released_by(run.record, present):
        run.approach_write()
        run.prepare_write()
        run.services.secrets.relabel(key, replace(present, description=_mark(run.record)), present)
        wake_contenders(run.services.table, key)
    return True


@contextmanager
def taking(
    services: Services, key: ResourceKey, label: SecretLabel, present: SecretLabel | None, *, restores: bool = False
) -> Iterator[None]:
    """Gives the secret its label, around the write of its values.

    A restored secret shows all its old versions again, so a deleted one is replaced unless the caller `restores` it.
    """
    if present and present.deleted and not restores:
        services.secrets.purge(key)
        present = None
    interim = replace(label, description=present.description) if present and is_released(present) else label
    if interim != present:
        services.secrets.relabel(key, interim, present)
    yield
    if interim != label:
        services.secrets.relabel(key, label, interim)
        wake_contenders(services.table, key)


def readers_of(survey: DependencyTracker, key: ResourceKey) -> Iterator[Record]:
    """While there are any, a change of hands is watched for."""
    for _, reader in survey.users([str(key)], *DEPENDENCIES):
        survey.link("watches", key)
        yield reader


def wake_contenders(table: Table, key: ResourceKey) -> None:
    """Those who wait to take the secret over, or to be relieved of it. One may be a Secret manifest of its name."""
    for contender in (key, *(user for _, user in users_of(table, str(key), "watches"))):
        wake(table, record_key(contender))


def _owner(services: Services, label: SecretLabel) -> Record | None:
    """The tag of a long key holds only its beginning."""
    kind, _, prefix = label.tags.get(RESOURCE_TAG, "")[:KEY_CHARACTERS_KEPT].partition("/")
    records = map(Record, services.table.query(f"{RECORDS}{kind}", prefix=prefix))
    return next((r for r in records if bears(label.tags, owner_tags(services.settings, r.key)) and not r.gone), None)


def _may_want(services: Services, owner: Record, key: ResourceKey) -> bool:
    """Judged by its manifest, as its next pass may be long in coming."""
    manifest = owner.manifest_in(services.catalog)
    if owner.withdrawn or manifest.paused or not isinstance(manifest, ManagedResource):
        return True
    published = manifest.spec.published_secret()
    return key == manifest.spec.written_secret(owner.key.namespace) or bool(published and published[0].name == key.name)


def _mark(owner: Record) -> str:
    return json.dumps({"released": digest(str(owner.key), owner.revision)})

"""Writes a resource's connection details to the secrets that its manifest names."""

import json
from collections.abc import Mapping

from sailplane.engine.api.errors import ReconcileError, Retryable, WaitingForRecord
from sailplane.engine.ownership.locks import inherit_secrets
from sailplane.engine.ownership.secrets import is_ours, is_vacant, readers_of, release, taking, wake_contenders
from sailplane.engine.ownership.tags import RESOURCE_TAG, owner_tags
from sailplane.engine.runtime.context import Pass
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.edges import users_of
from sailplane.engine.store.records import record_key
from sailplane.engine.store.services import SecretLabel
from sailplane.engine.store.tasks import wake
from sailplane.manifests.keys import SECRET, ResourceKey
from sailplane.manifests.managed import ManagedResource, SecretMetadata, StoreConfig

_TYPE = "connection.crossplane.io/v1alpha1"
_DEFAULT_SCOPE = "crossplane-system"


def publish(run: Pass, manifest: ManagedResource, details: Mapping[str, str]) -> None:
    wanted = run.surveying(lambda survey: secrets_named(survey, manifest))
    holding, secrets = run.state.holding, run.services.secrets
    dropped = [key for key in map(ResourceKey.parse, holding.published) if key not in wanted]
    if new := [str(key) for key in wanted if str(key) not in holding.published]:
        holding.published += new
        run.prepare_write()
    inherit_secrets(run)
    try:
        for key, metadata in wanted.items():
            _write(run, key, metadata, details)
    except ReconcileError:
        for key in dropped:
            release(run, key, secrets.describe(key))  # Or two publishers that swap names would wait for each other.
        raise
    if not (run.record.current and run.state.progress == "settled"):
        for key in wanted:
            wake_contenders(run.services.table, key)  # This pass, or one that died, may have taken it over.
    kept = [key for key in dropped if _must_stay(run, key)]
    unpublish(run, keep=set(map(str, [*wanted, *kept])))


def unpublish(run: Pass, keep: set[str]) -> None:
    secrets, holding = run.services.secrets, run.state.holding
    for name in sorted(set(holding.published) - keep):
        key = ResourceKey.parse(name)
        present = secrets.describe(key)
        if present and not present.deleted and is_ours(run, present):
            run.approach_write()
            run.prepare_write()
            secrets.delete(key)
            wake_contenders(run.services.table, key)
        holding.published.remove(name)


def _must_stay(run: Pass, key: ResourceKey) -> bool:
    """For a reader, or for a Secret manifest that is about to take it over. The watches tell when that ends."""

    def is_needed(survey: DependencyTracker) -> bool:
        user = next(readers_of(survey, key), None) or survey.record(key)
        if user:
            survey.link("watches", user.key)
            survey.link("watches", key)
        return user is not None

    # It may have changed hands before the watches were stored.
    return run.surveying(is_needed) and release(run, key, run.services.secrets.describe(key))


def secrets_named(survey: DependencyTracker, manifest: ManagedResource) -> dict[ResourceKey, SecretMetadata]:
    wanted = {}
    if written := manifest.spec.written_secret(survey.own.namespace):
        wanted[written] = SecretMetadata()
    if published := manifest.spec.published_secret():
        secret, store = published
        wanted[SECRET.named(secret.name, _scope(survey, store))] = secret.metadata or SecretMetadata()
    return wanted


def _scope(survey: DependencyTracker, key: ResourceKey) -> str:
    survey.link("uses", key)
    record = survey.record(key)
    store = record and record.manifest_in(survey.services.catalog)
    if isinstance(store, StoreConfig):
        return store.spec.default_scope
    if key.name == "default":
        return _DEFAULT_SCOPE
    raise WaitingForRecord(f"{key.label} is not declared")


def _write(run: Pass, key: ResourceKey, metadata: SecretMetadata, details: Mapping[str, str]) -> None:
    services = run.services
    present = services.secrets.describe(key)
    if present and not is_ours(run, present) and not is_vacant(services, key, present):
        run.surveying(lambda survey: survey.link("watches", key))
        raise Retryable(f"{key.label} belongs to {present.tags.get(RESOURCE_TAG, 'someone else')}, and is left alone")

    description = {"type": metadata.type or _TYPE} | (
        {"annotations": metadata.annotations} if metadata.annotations else {}
    )
    label = SecretLabel((metadata.labels or {}) | owner_tags(services.settings, run.key), json.dumps(description))
    if label != present:
        run.approach_write()
    # Restoring keeps the ARN, which readers may hold. An earlier manifest of this name left the same tags.
    made_for_this_record = bool(present and is_ours(run, present) and present.created_at >= run.declaration.created_at)
    with taking(services, key, label, present, restores=made_for_this_record):
        if services.secrets.read(key) != details:
            run.approach_write()
            services.secrets.write(key, details)
            for _, user in users_of(services.table, str(key), "uses"):
                wake(services.table, record_key(user))

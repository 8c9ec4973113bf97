"""Finds a resource's ProviderConfig and the Secrets that it names, and connects with them."""

from sailplane.engine.api.errors import Blocked, Retryable, Terminal
from sailplane.engine.references.dialects import not_declared
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.services import Connection
from sailplane.manifests.keys import ResourceKey


def connect(tracker: DependencyTracker, cloud: str, config_key: ResourceKey, *, in_use: bool) -> Connection:
    """A withdrawn config or Secret goes on serving the resources that have it `in_use`, and takes on no others."""
    services = tracker.services
    tracker.link("uses", config_key)
    record = tracker.record(config_key)
    if record is None:
        if config_key.name != "default" or config_key.namespace or services.settings.require_provider_config:
            raise Blocked(not_declared(tracker, config_key), blocked_by=[config_key])
        return services.connectors[cloud](None, {})
    if record.withdrawn and not in_use:
        raise Blocked(f"{config_key.label} is being removed", blocked_by=[config_key])

    config = record.manifest_in(services.catalog)
    secrets = {}
    for key in config.needs():
        tracker.link("uses", key)
        secret, chain = None if in_use else tracker.record(key), [config_key, key]
        # One that is declared again may still have its deletion on the way.
        if secret and (secret.withdrawn or secret.state.lifecycle.removing_since):
            raise Blocked(f"{config_key.label} needs {key.label}, which is being removed", blocked_by=chain)
        values = services.secrets.read(key)
        if values is None:
            # Not a wait for a record: people may put the secret into the store themselves.
            raise Retryable(f"{config_key.label} needs {key.label}, which does not exist", blocked_by=chain)
        secrets[key] = values
    try:
        return services.connectors[cloud](config, secrets)
    except Terminal as error:
        if not error.code:  # No cloud error code, so the credentials are missing or malformed.
            error.blocked_by += [config_key, *secrets] if secrets else []
        raise

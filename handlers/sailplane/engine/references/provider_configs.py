"""Finds a resource's ProviderConfig and the Secrets that it names, and connects with them."""

from sailplane.engine.api.errors import Retryable, WaitingForRecord
from sailplane.engine.references.dialects import not_declared
from sailplane.engine.runtime.tracker import DependencyTracker
from sailplane.engine.store.services import Connection
from sailplane.manifests.keys import ResourceKey


def connect(survey: DependencyTracker, cloud: str, config_key: ResourceKey, *, in_use: bool) -> Connection:
    """A withdrawn config or Secret goes on serving the resources that have it `in_use`, and takes on no others."""
    services = survey.services
    survey.link("uses", config_key)
    record = survey.record(config_key)
    if record is None:
        if config_key.name != "default" or config_key.namespace or services.settings.require_provider_config:
            raise WaitingForRecord(not_declared(survey, config_key))
        return services.connectors[cloud](None, {})
    if record.withdrawn and not in_use:
        raise WaitingForRecord(f"{config_key.label} is being removed")

    config = record.manifest_in(services.catalog)
    secrets = {}
    for key in config.needs():
        survey.link("uses", key)
        # One that is declared again may still have its deletion on the way.
        if not in_use and (secret := survey.record(key)) and (secret.withdrawn or secret.state.deleting_since):
            raise WaitingForRecord(f"{config_key.label} needs {key.label}, which is being removed")
        values = services.secrets.read(key)
        if values is None:
            # Not a wait for a record: people may put the secret into the store themselves.
            raise Retryable(f"{config_key.label} needs {key.label}, which does not exist")
        secrets[key] = values
    return services.connectors[cloud](config, secrets)

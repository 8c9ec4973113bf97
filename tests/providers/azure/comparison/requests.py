"""What a run of writes asks of a resource, spelt so that two requests are equal if Azure treats them alike."""

import re

from sailplane.sandbox.azure import bodies
from sailplane.sandbox.azure.bodies import dig, merge_patch

_VERBATIM = ("tags", "metadata")
# Azure sorts these, or looks their entries up by a key.
_SETS = {"secrets": "name", "registries": "server", "workloadProfiles": "name", "probes": "type"}
CONSUMPTION = {"name": "Consumption", "workloadProfileType": "Consumption"}
_DEFAULTS = {
    "identity.type": "None",
    "configuration.maxInactiveRevisions": 100,
    "dapr.appPort": 0,
    "dapr.appProtocol": "http",
    "ingress.allowInsecure": False,
    "ingress.clientCertificateMode": "ignore",
    "ingress.exposedPort": 0,
    "ingress.external": False,
    "ingress.transport": "auto",
    "corsPolicy.allowCredentials": False,
    "traffic.latestRevision": False,
    "properties.workloadProfileName": "Consumption",
    "scale.cooldownPeriod": 300,
    "scale.maxReplicas": 10,
    "scale.minReplicas": 0,
    "scale.pollingInterval": 30,
    "volumes.storageType": "EmptyDir",
    "encryption.enabled": False,
    "mtls.enabled": False,
    "properties.zoneRedundant": False,
    "vnetConfiguration.internal": False,
    "workloadProfiles.minimumCount": 0,
    "features.disableLocalAuth": False,
    "features.enableLogAccessUsingOnlyResourcePermissions": True,
    "features.immediatePurgeDataOn30Days": False,
    "properties.forceCmkForQuery": False,
    "properties.publicNetworkAccessForIngestion": "Enabled",
    "properties.publicNetworkAccessForQuery": "Enabled",
    "properties.retentionInDays": 30,
    "workspaceCapping.dailyQuotaGb": -1,
}
"""What Azure takes an absent property for, by the end of its path."""


def asked(calls, resource_id):
    """The body of the last PUT, with the patches that followed it. A patch's tags replace the old ones."""
    body, own = {}, resource_id.lower()
    for call in calls:
        method, path = call.request.method, call.request.path.lower()
        if (method, path) == ("PUT", own):
            body = _body_of(call)
        elif (method, path) == ("PATCH", own):
            body = merge_patch(body | ({"tags": {}} if "tags" in call.body() else {}), _body_of(call))
        elif (method, path) == ("PATCH", f"{own}/providers/microsoft.resources/tags/default"):
            tags = call.body()["properties"]["tags"]
            body = merge_patch(body, {"tags": dict.fromkeys(tags) if call.body()["operation"] == "Delete" else tags})
    return body


def _body_of(call):
    """A patch may name an identity in another case."""
    body = call.body()
    if assigned := dig(body, "identity.userAssignedIdentities"):
        body["identity"]["userAssignedIdentities"] = {key.lower(): value for key, value in assigned.items()}
    return body


def normalised(body, model):
    """Microsoft's `model` says which properties are read-only, and how an enumeration is spelt."""
    body = bodies.read(body, model)
    body["location"] = body["location"].replace(" ", "").lower()
    properties = body.get("properties", {})
    if older := properties.pop("managedEnvironmentId", None):
        properties["environmentId"] = older
    if not dig(properties, "configuration.dapr.enabled"):
        properties.get("configuration", {}).pop("dapr", None)
    for secret in dig(properties, "configuration.secrets", ()):
        if secret.get("keyVaultUrl"):
            secret.pop("value", None)
    if profiles := properties.get("workloadProfiles"):
        # An environment that has any profile has this one.
        properties["workloadProfiles"] = [CONSUMPTION, *(each for each in profiles if each["name"] != "Consumption")]
    return _plain(body)


def _plain(value, path=()):
    if path and path[-1] in _VERBATIM:
        return value
    if isinstance(value, list):
        entries = [_plain(entry, path) for entry in value]
        return sorted(entries, key=lambda entry: entry[_SETS[path[-1]]]) if path[-1] in _SETS else entries
    if isinstance(value, str):
        return value.lower() if re.match("/subscriptions/|system$", value, re.I) else value
    if not isinstance(value, dict):
        return value
    if path and path[-1] == "userAssignedIdentities":
        return sorted(value)
    entries = {name: _plain(entry, (*path, name)) for name, entry in value.items()}
    return {
        name: entry
        for name, entry in entries.items()
        if entry not in ("", [], {}, _DEFAULTS.get(".".join((*path[-1:], name))))
    }

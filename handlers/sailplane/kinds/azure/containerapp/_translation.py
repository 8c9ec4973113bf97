"""Between Resource Manager's body and the *view*, which is this driver's cloud shape.

The view keeps the body's names and unknown properties. It differs where a manifest does: probes and scale rules are
flat and listed by kind, traffic names suffixes, identities are a list, and what is switched off is absent.
"""

from collections.abc import Callable, Iterable
from typing import Any

from sailplane.kinds.azure.driver import GROUP, respelling
from sailplane.kinds.azure.ids import canonical_id
from sailplane.manifests.values import Values, dig

DECLARED_SECRETS = "declaredSecrets"
"""Where the view has the manifest's secrets, which hold references where Azure's hold names."""

_PROBES = {"livenessProbe": "Liveness", "readinessProbe": "Readiness", "startupProbe": "Startup"}
_RULES = ("azureQueue", "custom", "http", "tcp")
_CONTAINERS = ("containers", "initContainers")
_ADDRESS = ("host", "port", "path", "httpHeaders")
_VERBATIM = ("metadata", "tags", "userAssignedIdentities", "value")
_READ_ONLY = (
    *("id", "name", "type", "systemData", "provisioningState", "runningStatus", "managedEnvironmentId"),
    *("latestRevisionName", "latestReadyRevisionName", "latestRevisionFqdn", "customDomainVerificationId"),
    *("outboundIpAddresses", "eventStreamEndpoint"),
)
_PROBE_OMISSIONS: dict[str, Values] = {"Liveness": {"initialDelaySeconds": 0}, "Readiness": {"successThreshold": 1}}
"""What an absent property means to Azure, where that is not a manifest's default."""


def without(values: Values, *names: str) -> Values:
    return {name: value for name, value in values.items() if name not in names}


def view_of(body: Values, last_applied: Values) -> Values:
    """Keys in which Azure ignores case take their spelling from `last_applied`. Secrets have no name."""
    view: Values = _pruned(body)
    properties = view.setdefault("properties", {})
    properties.setdefault("environmentId", properties.get("managedEnvironmentId"))
    properties["template"] = _template_view(properties.get("template", {}))
    configuration = properties.setdefault("configuration", {})
    if secrets := configuration.get("secrets"):
        configuration["secrets"] = [without(s, "name", "value") for s in sorted(secrets, key=secret_rank)]
    if not dig(configuration, "dapr.enabled"):
        configuration.pop("dapr", None)
    if "ingress" in configuration:
        configuration["ingress"] = _ingress_view(configuration["ingress"])
    for path, key in (("registries", "server"), ("ingress.customDomains", "name")):
        respell = _spelling_of(
            entry.get(key, "") for entry in dig(last_applied, f"properties.configuration.{path}") or ()
        )
        for entry in dig(configuration, path) or ():
            entry[key] = respell(entry[key])
    if (identity := view.pop("identity", {})).get("type", "None") != "None":
        assigned = map(canonical_id, identity.pop("userAssignedIdentities", ()))
        ids = map(_spelling_of(dig(last_applied, "identity.identityIds") or ()), assigned)
        view["identity"] = identity | {"identityIds": sorted(ids)}
    return view


def request_for(app: str, view: Values, changed: Values, body: Values) -> Values:
    """The PUT that makes `view` so, less its secrets and suffix. `body` is what Azure holds, if anything."""
    request = _pruned(without(view, *_READ_ONLY))
    properties = request["properties"] = without(request["properties"], *_READ_ONLY)
    # Any difference in a template makes a revision, so one that need not change goes back exactly as it came.
    is_new = dig(changed, "properties.template")
    template = _template_body(properties["template"]) if is_new else body["properties"]["template"]
    properties["template"] = without(template, "revisionSuffix")
    configuration = properties["configuration"] = without(properties["configuration"], "secrets")
    if "dapr" in configuration:
        configuration["dapr"] = {"appProtocol": "http"} | configuration["dapr"] | {"enabled": True}
    elif existing := dig(body, "properties.configuration.dapr"):
        configuration["dapr"] = _pruned(existing) | {"enabled": False}
    if "ingress" in configuration:
        configuration["ingress"] = _ingress_body(app, configuration["ingress"])
    request["identity"] = _identity_body(request.get("identity", {"type": "None"}))
    return without(request, GROUP, DECLARED_SECRETS)


def secret_rank(secret: Values) -> tuple[str, ...]:
    """Their order in Crossplane, where they form a set. The status and the connection details share it."""
    return tuple(secret.get(name) or "" for name in ("identity", "keyVaultUrl", "name"))


def revision_name(app: str, suffix: str) -> str:
    return f"{app}--{suffix}"


def suffix_of(revision: str | None) -> str:
    return (revision or "").partition("--")[2].lower()


def _pruned(value: Any) -> Any:
    """A copy without the nulls and empty strings by which Azure spells an absent property."""
    if isinstance(value, list):
        return list(map(_pruned, value))
    if not isinstance(value, dict):
        return value
    return {
        name: inner if name in _VERBATIM else _pruned(inner)
        for name, inner in value.items()
        if inner is not None and (inner != "" or name in _VERBATIM)
    }


def _spelling_of(declared: Iterable[str]) -> Callable[[str], str]:
    spellings = respelling(reversed(list(declared)))
    return lambda text: spellings.get(text.lower(), text)


def _identity_body(identity: Values) -> Values:
    kind = identity["type"].replace(" ", "")
    ids = identity.get("identityIds", ()) if "UserAssigned" in kind else ()
    return {"type": kind} | ({"userAssignedIdentities": {id_: {} for id_ in ids}} if ids else {})


def _ingress_view(ingress: Values) -> Values:
    lowered = {name: ingress[name].lower() for name in ("transport", "clientCertificateMode") if name in ingress}
    traffic = [
        without(entry, "revisionName") | _pruned({"revisionSuffix": suffix_of(entry.get("revisionName"))})
        for entry in ingress.get("traffic", ())
    ]
    return ingress | lowered | ({"traffic": traffic} if traffic else {})


def _ingress_body(app: str, ingress: Values) -> Values:
    body: Values = {"transport": "auto"} | without(ingress, "fqdn")
    if "traffic" in body:
        body["traffic"] = [_weight_body(app, weight) for weight in body["traffic"]]
    # What suited the earlier transport is refused with the other, whoever set it.
    return without(body, "allowInsecure" if body["transport"] == "tcp" else "exposedPort")


def _weight_body(app: str, weight: Values) -> Values:
    suffix = not weight.get("latestRevision") and weight.get("revisionSuffix")
    return without(weight, "revisionSuffix") | ({"revisionName": revision_name(app, suffix)} if suffix else {})


def _template_view(template: Values) -> Values:
    scale = without(template.get("scale", {}), "rules")
    for rule in dig(template, "scale.rules") or ():
        if kind := next((kind for kind in _RULES if kind in rule), None):
            scale.setdefault(kind, []).append(_rule_view(kind, rule))
        else:
            scale.setdefault("rules", []).append(rule)
    lists = {name: list(map(_container_view, template[name])) for name in _CONTAINERS if name in template}
    return {"containers": []} | template | {"scale": scale} | lists


def _template_body(template: Values) -> Values:
    scale = template.get("scale", {})
    rules = [{"name": rule["name"], kind: without(rule, "name")} for kind in _RULES for rule in scale.get(kind, ())]
    scale = without(scale, *_RULES) | {"rules": rules + scale.get("rules", [])}
    return template | {"scale": scale, "containers": list(map(_container_body, template["containers"]))}


def _rule_view(kind: str, rule: Values) -> Values:
    view = rule[kind] | {"name": rule["name"]}
    if kind == "tcp" and (count := dig(view, "metadata.concurrentRequests")):
        # Terraform, and so Crossplane, gives a TCP rule the key of an HTTP one.
        view["metadata"] = {"concurrentConnections": count} | without(view["metadata"], "concurrentRequests")
    return dict(view)


def _container_view(container: Values) -> Values:
    probes = {
        name: [_probe_view(probe)]
        for name, kind in _PROBES.items()
        for probe in container.get("probes", ())
        if probe.get("type", "").capitalize() == kind
    }
    variables = {"env": list(map(_variable_view, container["env"]))} if "env" in container else {}
    return without(container, "probes") | probes | variables


def _variable_view(variable: Values) -> Values:
    """Azure may show an empty value beside a secret, and none for a variable that is empty."""
    return without(variable, "value") if "secretRef" in variable else {"value": ""} | variable


def _container_body(container: Values) -> Values:
    probes = [_probe_body(kind, probe) for name, kind in _PROBES.items() for probe in container.get(name, ())]
    return without(container, *_PROBES) | {"probes": probes}


def _probe_view(probe: Values) -> Values:
    view = _PROBE_OMISSIONS.get(probe["type"].capitalize(), {}) | without(probe, "type", "httpGet", "tcpSocket")
    if http := probe.get("httpGet"):
        return view | without(http, "scheme") | {"transport": http.get("scheme", "HTTP").upper()}
    return view | ((probe["tcpSocket"] | {"transport": "TCP"}) if "tcpSocket" in probe else {})


def _probe_body(kind: str, probe: Values) -> Values:
    body, transport = {"type": kind} | without(probe, "transport", *_ADDRESS), probe.get("transport")
    address = {name: probe[name] for name in _ADDRESS if probe.get(name)}
    if transport is None:
        return body
    return body | ({"tcpSocket": address} if transport == "TCP" else {"httpGet": address | {"scheme": transport}})

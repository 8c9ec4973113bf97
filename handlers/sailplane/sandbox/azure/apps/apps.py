"""Container apps."""

import re

from azure.mgmt.appcontainers import models
from werkzeug import Response

from sailplane.sandbox.azure.apps import configuration, express, template
from sailplane.sandbox.azure.apps.environments import CONSUMPTION, MISSING, Environment
from sailplane.sandbox.azure.apps.provisioned import Provisioned
from sailplane.sandbox.azure.apps.revisions import Revision, Revisions
from sailplane.sandbox.azure.bodies import dig
from sailplane.sandbox.azure.call import ArmCall, AzureError, Json, NotImitated, json_reply, require
from sailplane.sandbox.azure.locations import short
from sailplane.sandbox.azure.paths import Path, is_id_of
from sailplane.sandbox.azure.resource import stable_guid
from sailplane.sandbox.azure.store import Store


class App(Provisioned):
    type = "Microsoft.App/containerApps"
    model = models.ContainerApp
    name_pattern = r"(?!.*--)[a-z][a-z0-9-]{0,30}[a-z0-9]"
    invalid_name_code = "ContainerAppInvalidName"
    busy_code = "ContainerAppOperationInProgress"
    creating_state = updating_state = "InProgress"
    deleting_state = "Deleting"

    _environment: Environment

    def __init__(self, store: Store, path: Path) -> None:
        super().__init__(store, path)
        self.revisions = Revisions(path.name)

    def view(self) -> Json:
        view, latest = super().view(), self.revisions.latest
        properties = view["properties"]
        observed = {
            "managedEnvironmentId": properties["environmentId"],
            "workloadProfileName": properties.get("workloadProfileName"),
            "runningStatus": "Progressing" if self.busy else "Running" if self.revisions.active else "Stopped",
            "latestRevisionName": latest.name if latest else "",
            "latestReadyRevisionName": latest.name if latest else "",
            "latestRevisionFqdn": self._fqdn(latest.name) if latest else "",
            "customDomainVerificationId": self.verification_id,
            "outboundIpAddresses": [f"198.51.100.{self._environment.host_number}"],
            "eventStreamEndpoint": self.event_stream("containerApps"),
            "configuration": configuration.view(properties["configuration"], self._fqdn(self.path.name)),
            "template": template.view(properties["template"]),
        }
        respelt_id = f"{self.path.scope}/providers/Microsoft.App/containerapps/{self.path.name}"
        return {"identity": {"type": "None"}} | view | {"id": respelt_id, "properties": properties | observed}

    def admit(self, body: Json) -> None:
        properties = body.setdefault("properties", {})
        environment = self._settle_environment(properties, short(body["location"]))
        configuration.settle(properties.setdefault("configuration", {}))
        template.settle(properties.setdefault("template", {}), _settle_profile(properties, environment))
        if environment.mode == express.EXPRESS:
            express.check_app(body)
        self._check_secrets(properties)
        self._check_revision_names(properties)
        self._check_ingress(dig(properties, "configuration.ingress", {}), environment)
        self._environment = environment

    def provision(self) -> None:
        try:
            self._check_reachable(self.body["properties"])
            self.revisions.deploy(self.body["properties"], self._secret_values())
        except AzureError as error:
            message = f"Failed to provision a revision of container app '{self.path.name}'. {error.message}"
            raise AzureError("ContainerAppOperationError", message) from error

    def act(self, call: ArmCall, route: list[str]) -> Response | None:
        match route:
            case ["POST", "listsecrets"]:
                values = self._secret_values()
                return json_reply({"value": [secret | {"value": values[secret["name"]]} for secret in self._secrets]})
            case ["GET", "revisions"]:
                if "$filter" in call.request.args:
                    raise NotImitated("filters on revisions")
                return self.store.page(call, list(map(self._revision_view, self.revisions.all)))
            case ["GET", "revisions", name]:
                return json_reply(self._revision_view(self.revisions.named(name)))
            case ["POST", "revisions", name, "activate" | "deactivate" | "restart" as action]:
                self._operate(self.revisions.named(name), action)
                return json_reply(f"{action.capitalize()} succeeded")
        return super().act(call, route)

    @property
    def _secrets(self) -> list[Json]:
        return list(dig(self.body, "properties.configuration.secrets", []))

    def _secret_values(self) -> dict[str, str]:
        """There is no Key Vault, so a value kept in one is made up from its URL."""
        return {s["name"]: s.get("value") or stable_guid("secret", s["keyVaultUrl"]) for s in self._secrets}

    def _fqdn(self, label: str) -> str:
        ingress = dig(self.body, "properties.configuration.ingress")
        return f"{label}{'' if ingress['external'] else '.internal'}.{self._environment.domain}" if ingress else ""

    def _operate(self, revision: Revision, action: str) -> None:
        self.check_idle()
        if action == "deactivate":
            revision.active = False
        elif action == "restart":
            require(revision.active, "RevisionNotActive", f"The revision '{revision.name}' is not active.", 409)
            revision.start(self._secret_values())
        elif not revision.active:
            multiple = dig(self.body, "properties.configuration.activeRevisionsMode") == "Multiple"
            message = "In the Single revision mode only the latest revision can be active."
            require(multiple or revision is self.revisions.latest, "RevisionModeConflict", message, 409)
            revision.start(self._secret_values())

    def _revision_view(self, revision: Revision) -> Json:
        weights = [
            entry["weight"]
            for entry in dig(self.body, "properties.configuration.ingress.traffic", [])
            if entry.get("revisionName", "").lower() == revision.name
            or ("latestRevision" in entry and revision is self.revisions.latest)
        ]
        return {
            "id": f"{self.path}/revisions/{revision.name}",
            "name": revision.name,
            "type": "Microsoft.App/containerapps/revisions",
            "properties": {
                "createdTime": revision.created,
                "fqdn": self._fqdn(revision.name) or None,
                "template": template.view(revision.template) | {"revisionSuffix": None},
                "active": revision.active,
                "replicas": max(1, revision.template["scale"].get("minReplicas", 0)) if revision.active else 0,
                "trafficWeight": sum(weights),
                "healthState": "Healthy" if revision.active else "None",
                "provisioningState": "Provisioned",
                "runningState": "Running" if revision.active else "Stopped",
            },
        }

    def _settle_environment(self, properties: Json, location: str) -> Environment:
        given = [properties.pop(name) for name in ("environmentId", "managedEnvironmentId") if name in properties]
        require(given, "ContainerAppEnvironmentIdRequired", "The environmentId is required.")
        for text in given:
            require(
                is_id_of(Environment.type, text), "LinkedInvalidPropertyId", f"'{text}' is not an environment's id."
            )
        keys = {Path.parse(text).key for text in given} | ({self._environment.path.key} if self.body else set())
        require(len(keys) == 1, "ContainerAppEnvironmentMismatch", "An app's environment cannot be changed.")
        environment = self.store.find(Environment, given[0])
        if environment is None:
            raise AzureError("ManagedEnvironmentNotFound", f"The environment '{given[0]}' was not found.", 404)
        message = f"The environment '{environment.path.name}' is in the state {environment.state}."
        code = "ManagedEnvironmentNotProvisioned" if self.body else "ManagedEnvironmentNotReadyForAppCreation"
        require(environment.state == "Succeeded", code, message)
        message = f"The app must be in its environment's location, '{environment.location}'."
        require(location == environment.location, "ContainerAppLocationMismatch", message)
        for other in environment.apps:
            message = f"The environment already has an app named '{self.path.name}'."
            require(
                other is self or other.path.name != self.path.name, "ContainerAppNameConflictInCluster", message, 409
            )
        properties["environmentId"] = str(environment.path)
        return environment

    def _check_secrets(self, properties: Json) -> None:
        names = {secret["name"] for secret in dig(properties, "configuration.secrets", [])}
        passwords = {registry["passwordSecretRef"] for registry in dig(properties, "configuration.registries", [])}
        for code, used in (
            ("ContainerAppSecretRefNotFound", template.secret_names(properties["template"])),
            ("ContainerAppRegistriesPasswordSecretRefNotFound", passwords - {""}),
        ):
            require(used <= names, code, f"The app has no secret named {', '.join(sorted(used - names))}.")
        for revision in self.revisions.active:
            dropped = ", ".join(sorted(template.secret_names(revision.template) - names))
            message = f"The active revision '{revision.name}' uses {dropped}. Keep those secrets, or deactivate it."
            require(not dropped, "ContainerAppSecretInUse", message, 409)

    def _check_revision_names(self, properties: Json) -> None:
        known = {revision.name for revision in self.revisions.all}
        if suffix := properties["template"].get("revisionSuffix"):
            name = f"{self.path.name}--{suffix}"
            valid = re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", suffix) and len(name) <= 54
            require(valid, "ContainerAppInvalidRevisionName", f"'{name}' is not a valid name for a revision.")
            known.add(name)
        for entry in dig(properties, "configuration.ingress.traffic", []):
            name = entry.get("revisionName", "")
            message = f"Traffic is sent to '{name}', which is not a revision."
            require(not name or name.lower() in known, "ContainerAppInvalidIngressTraffic", message)

    def _check_ingress(self, ingress: Json, environment: Environment) -> None:
        public_tcp = ingress.get("external") and ingress["transport"] == "tcp"
        message = "External TCP ingress needs an environment with its own subnet."
        require(environment.subnet or not public_tcp, "ContainerAppTcpRequiresVnet", message)
        domains = {domain["name"].lower() for domain in ingress.get("customDomains", [])}
        for other in environment.apps:
            for domain in dig(other.body, "properties.configuration.ingress.customDomains", []):
                message = f"The domain '{domain['name']}' is bound to '{other.path.name}'."
                require(other is self or domain["name"].lower() not in domains, "CustomDomainInUse", message, 409)

    def _check_reachable(self, properties: Json) -> None:
        """What Azure finds out only when it pulls the images and fetches the secrets."""
        registries = dig(properties, "configuration.registries", [])
        for user in [*self._secrets, *registries, *template.triggers(properties["template"])]:
            identity = user.get("identity", "")
            holder = self._environment if identity == "system-environment" else self
            held = not identity or holder.has_identity(identity.removesuffix("-environment"))
            require(held, "IdentityNotFound", f"The identity '{identity}' is not assigned.")
        for secret in self._secrets:
            absent = re.search(f"/secrets/{MISSING}(/|$)", secret.get("keyVaultUrl", ""))
            require(not absent, "SecretNotFound", f"The value of '{secret['name']}' is not in its Key Vault.")
        for container in template.containers(properties["template"]):
            message = f"The image '{container['image']}' cannot be pulled: MANIFEST_UNKNOWN."
            require(not container["image"].endswith(f":{MISSING}"), "ImageNotFound", message)


def _settle_profile(properties: Json, environment: Environment) -> int | None:
    """Returns the most cpu that the app may total, if its profile sets a limit."""
    name = properties.pop("workloadProfileName", "")
    if not name and not environment.profiles:
        return 2
    profile = environment.profiles.get((name or CONSUMPTION).lower())
    if profile is None:
        raise AzureError("WorkloadProfileNotFound", f"The environment has no workload profile named '{name}'.")
    properties["workloadProfileName"] = profile["name"]
    return 4 if profile["workloadProfileType"] == CONSUMPTION else None

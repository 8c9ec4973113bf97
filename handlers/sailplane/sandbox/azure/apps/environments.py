"""Managed environments."""

import secrets
from typing import Any

from azure.mgmt.appcontainers import models

from sailplane.sandbox.azure.apps import express
from sailplane.sandbox.azure.apps.provisioned import Provisioned
from sailplane.sandbox.azure.bodies import check_range, dig, keyed, merge_patch, nulls
from sailplane.sandbox.azure.call import AzureError, Json, require
from sailplane.sandbox.azure.groups import Group
from sailplane.sandbox.azure.locations import short
from sailplane.sandbox.azure.operations import RESULT_HEADER, STATUS_HEADER
from sailplane.sandbox.azure.paths import Path, is_id_of
from sailplane.sandbox.azure.resource import Resource, spell_identities_as_shown
from sailplane.sandbox.azure.store import Store

CONSUMPTION = "Consumption"
MISSING = "missing"
"""As the name of a subnet or a Key Vault secret, or as an image's tag, it makes provisioning fail."""

_SERVERLESS_TYPES = (CONSUMPTION, "Consumption-GPU-NC24-A100", "Consumption-GPU-NC8as-T4", "Flex")
_DEDICATED_TYPES = ("D4", "D8", "D16", "D32", "E4", "E8", "E16", "E32", "NC24-A100", "NC48-A100", "NC96-A100")
_IMMUTABLE = (
    "vnetConfiguration.infrastructureSubnetId",
    "vnetConfiguration.internal",
    "vnetConfiguration.dockerBridgeCidr",
    "vnetConfiguration.platformReservedCidr",
    "vnetConfiguration.platformReservedDnsIP",
    "zoneRedundant",
    "infrastructureResourceGroup",
    "daprAIConnectionString",
)
_DEFAULTS = {
    "zoneRedundant": False,
    "peerAuthentication": {"mtls": {"enabled": False}},
    "peerTrafficConfiguration": {"encryption": {"enabled": False}},
}
_WRITE_ONLY = {
    "daprAIConnectionString": None,
    "daprAIInstrumentationKey": None,
    "appInsightsConfiguration": None,
    "customDomainConfiguration": {"certificateValue": None, "certificatePassword": None},
}


class Environment(Provisioned):
    type = "Microsoft.App/managedEnvironments"
    model = models.ManagedEnvironment
    name_pattern = r"[A-Za-z0-9][A-Za-z0-9-]{0,58}[A-Za-z0-9]"
    invalid_name_code = "ManagedEnvironmentInvalidName"
    busy_code = "ManagedEnvironmentOperationInProgress"
    creating_state = "Waiting"
    updating_state = "Updating"
    deleting_state = "ScheduledForDelete"
    put_headers = (STATUS_HEADER, RESULT_HEADER)

    def __init__(self, store: Store, path: Path) -> None:
        super().__init__(store, path)
        self._label = f"sandbox-{secrets.token_hex(4)}"
        self.host_number = 1 + secrets.randbelow(254)
        self._deployment_errors: str | None = None

    @property
    def domain(self) -> str:
        return f"{self._label}.{self.location}.azurecontainerapps.io"

    @property
    def subnet(self) -> str:
        return str(dig(self.body, "properties.vnetConfiguration.infrastructureSubnetId", ""))

    @property
    def mode(self) -> str:
        return str(dig(self.body, "properties.environmentMode", ""))

    @property
    def profiles(self) -> dict[str, Json]:
        """By lower-case name. A legacy environment has none."""
        return {profile["name"].lower(): profile for profile in dig(self.body, "properties.workloadProfiles", [])}

    @property
    def apps(self) -> list[Resource]:
        apps = [r for r in self.store.all(Provisioned) if not isinstance(r, Environment)]
        return [app for app in apps if Path.parse(app.body["properties"]["environmentId"]).key == self.path.key]

    def view(self) -> Json:
        view = super().view()
        properties = merge_patch(view["properties"], _WRITE_ONLY)
        logs = nulls("destination logAnalyticsConfiguration") | properties.get("appLogsConfiguration", {})
        if workspace := logs["logAnalyticsConfiguration"]:
            logs["logAnalyticsConfiguration"] = workspace | {"sharedKey": None}
        network = "10.0.0" if dig(properties, "vnetConfiguration.internal") else "203.0.113"
        properties["customDomainConfiguration"]["customDomainVerificationId"] = self.verification_id
        absent = nulls("daprAIConnectionString vnetConfiguration infrastructureResourceGroup workloadProfiles")
        observed = {
            "appLogsConfiguration": logs,
            "defaultDomain": self.domain,
            "staticIp": None if self.state == self.creating_state else f"{network}.{self.host_number}",
            "deploymentErrors": self._deployment_errors,
            "eventStreamEndpoint": self.event_stream("managedEnvironments"),
        }
        return view | {"properties": absent | properties | observed}

    def admit(self, body: Json) -> None:
        properties = body["properties"] = merge_patch(_DEFAULTS, body.get("properties", {}))
        spell_identities_as_shown(body)
        _settle_logs(properties)
        _settle_network(properties)
        self._settle_profiles(properties)
        self._settle_mode(properties)
        # Neither can be read back or chosen again, so a write that omits them keeps them.
        for name in ("daprAIConnectionString", "infrastructureResourceGroup"):
            if old := dig(self.body, f"properties.{name}"):
                properties.setdefault(name, old)
        if "workloadProfiles" in properties and dig(properties, "vnetConfiguration.infrastructureSubnetId"):
            name = f"ME_{self.path.name}_{self.path.scope.name}_{short(body['location'])}"
            properties.setdefault("infrastructureResourceGroup", name[:90])
        for name in _IMMUTABLE if self.body else ():
            same = _comparable(dig(properties, name)) == _comparable(dig(self.body, f"properties.{name}"))
            require(same, "ManagedEnvironmentCannotChangeProperty", f"{name} cannot be changed after creation.")

    def provision(self) -> None:
        if self.subnet and Path.parse(self.subnet).name == MISSING:
            self._deployment_errors = f"The subnet '{self.subnet}' was not found."
            raise AzureError("ManagedEnvironmentSubnetNotFound", self._deployment_errors)
        if name := self.body["properties"].get("infrastructureResourceGroup"):
            path = Path((*self.path.subscription.segments, "resourceGroups", name))
            if not self.store.find(Group, path):
                Group(self.store, path).write({"location": self.location, "managedBy": str(self.path)})

    def check_removable(self) -> None:
        names = ", ".join(app.path.name for app in self.apps)
        message = f"The environment '{self.path.name}' still has container apps: {names}."
        require(not names, "ManagedEnvironmentHasContainerApps", message, 409)

    def remove(self) -> None:
        for group in self.store.all(Group) if self.exists else ():
            if group.body.get("managedBy") == str(self.path):
                group.remove()
        super().remove()

    def _settle_mode(self, properties: Json) -> None:
        """Azure's choice for a request without one differs between subscriptions. This is the least capable."""
        beyond_consumption = len(properties.get("workloadProfiles", [])) > 1
        default = self.mode or ("WorkloadProfiles" if beyond_consumption else express.EXPRESS)
        if properties.setdefault("environmentMode", default) == express.EXPRESS:
            express.check_environment(properties)

    def _settle_profiles(self, properties: Json) -> None:
        given = properties.get("workloadProfiles", [])
        profiles = {p["name"].lower(): _settle_profile(p) for p in keyed(given, "name", "workload profile")}
        if profiles or properties.get("environmentMode") == "WorkloadProfiles":
            profiles = {"consumption": {"name": CONSUMPTION, "workloadProfileType": CONSUMPTION}} | profiles
            properties["workloadProfiles"] = list(profiles.values())
        switched = self.body and bool(profiles) != bool(self.profiles)
        message = "An environment cannot switch between having workload profiles and having none."
        require(not switched, "ManagedEnvironmentCannotChangeWorkloadProfileSupport", message)
        for name, profile in profiles.items():
            same = self.profiles.get(name, profile)["workloadProfileType"] == profile["workloadProfileType"]
            require(same, "WorkloadProfileTypeCannotChange", f"The type of '{profile['name']}' cannot be changed.")
        for app in self.apps:
            used = app.body["properties"].get("workloadProfileName")
            message = f"The workload profile '{used}' is used by '{app.path.name}'."
            require(not used or used.lower() in profiles, "WorkloadProfileInUse", message, 409)


def _comparable(value: Any) -> Any:
    return (value.lower() if isinstance(value, str) else value) or None


def _settle_profile(profile: Json) -> Json:
    types = {name.lower(): name for name in (*_SERVERLESS_TYPES, *_DEDICATED_TYPES)}
    name, kind = profile["name"], types.get(profile["workloadProfileType"].lower())
    require(kind, "WorkloadProfileInvalidType", f"The type of '{name}' is not one of {', '.join(types.values())}.")
    paired = (kind == CONSUMPTION) == (name.lower() == "consumption")
    require(paired, "WorkloadProfileInvalidName", "The Consumption profile, and no other, is named Consumption.")
    if kind in _SERVERLESS_TYPES:
        counted = profile.get("minimumCount") or profile.get("maximumCount")
        require(not counted, "WorkloadProfilePropertyNotSupported", f"A {kind} profile takes no counts.")
        return {"name": name, "workloadProfileType": kind}
    require("maximumCount" in profile, "InvalidParameterValue", f"The profile '{name}' needs a maximumCount.")
    check_range(profile, "minimumCount", 0, profile["maximumCount"])
    return {"minimumCount": 0} | profile | {"workloadProfileType": kind}


def _settle_logs(properties: Json) -> None:
    logs = properties.pop("appLogsConfiguration", {})
    destination, workspace = logs.get("destination", "").lower(), logs.get("logAnalyticsConfiguration", {})
    code = "InvalidRequestParameterWithDetails"
    known = destination in ("", "none", "log-analytics", "azure-monitor")
    require(known, code, "The logs' destination is log-analytics, azure-monitor or none.")
    if destination == "log-analytics":
        whole = workspace.get("customerId") and workspace.get("sharedKey")
        require(whole, code, "logAnalyticsConfiguration needs a customerId and a sharedKey.")
    else:
        require(not workspace, code, "logAnalyticsConfiguration goes only with the destination log-analytics.")
    if destination not in ("", "none"):
        properties["appLogsConfiguration"] = logs | {"destination": destination}


def _settle_network(properties: Json) -> None:
    subnet = dig(properties, "vnetConfiguration.infrastructureSubnetId")
    internal = dig(properties, "vnetConfiguration.internal", False)
    code = "ManagedEnvironmentInvalidNetworkConfiguration"
    if subnet:
        valid = is_id_of("Microsoft.Network/virtualNetworks/subnets", subnet)
        require(valid, "LinkedInvalidPropertyId", f"'{subnet}' is not a subnet's id.")
        properties["vnetConfiguration"]["internal"] = internal
    else:
        require(not internal, code, "An internal environment needs an infrastructureSubnetId.")
        require(not properties["zoneRedundant"], code, "A zone-redundant environment needs an infrastructureSubnetId.")
        properties.pop("vnetConfiguration", None)
    access = properties.setdefault("publicNetworkAccess", "Disabled" if internal else "Enabled")
    require(not internal or access == "Disabled", code, "An internal environment cannot have publicNetworkAccess.")

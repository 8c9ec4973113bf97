"""Runs that the generator does not find, or has to avoid. Each is a `forProvider` to create, and then its edits."""

from tests.providers.azure.comparison.requests import CONSUMPTION
from tests.registry.world import GROUP, LOCATION

_IDENTITY = GROUP + "/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{}"
_WEB = {"name": "web", "image": "registry.example/shop:1", "cpu": 0.25, "memory": "0.5Gi"}
_LATEST = {"latestRevision": True, "percentage": 100}
_DEDICATED = {"name": "big", "workloadProfileType": "D4", "maximumCount": 2}


def edges(kind, world):
    if kind == "ResourceGroup":
        return []
    runs = {"ContainerApp": _apps, "Environment": _environments, "Workspace": _workspaces}[kind]
    common = {"resourceGroupName": world.resource_group}
    common |= {"containerAppEnvironmentId": world.app_environment} if kind == "ContainerApp" else {"location": LOCATION}
    return [[common | values for values in run] for run in runs(world)]


def _app(container=None, template=None, **fields):
    return {"revisionMode": "Single", "template": {"container": [_WEB | (container or {})]} | (template or {})} | fields


def _variables(*names):
    return {"env": [{"name": name, "value": name.lower()} for name in names]}


def _secret(number, **source):
    value = {"valueSecretRef": {"name": "world", "key": f"value{number}"}}
    return {"nameSecretRef": {"name": "world", "key": f"name{number}"}} | (source or value)


def _released(suffix, *weights):
    ingress = {"targetPort": 80, "trafficWeight": list(weights)}
    return _app({"image": f"shop:{suffix}"}, {"revisionSuffix": suffix}, revisionMode="Multiple", ingress=ingress)


def _apps(world):
    probe = {"transport": "HTTP", "port": 80}
    vaulted = _secret(0, keyVaultSecretId="https://world.vault.azure.net/secrets/a", identity="System")
    server, pulling = {"server": "registry.example"}, {"identity": {"type": "SystemAssigned"}}
    blue, green = ({"revisionSuffix": name, "percentage": share} for name, share in (("blue", 80), ("green", 20)))
    return [
        [_app(_variables("B", "D")), _app(_variables("A", "B", "C", "D")), _app(_variables("D", "C", "B", "A"))],
        [_app({"livenessProbe": [probe | {"path": "/alive"}]}), _app({"livenessProbe": [probe]})],
        [_app({"startupProbe": [probe | {"timeout": 9}]}), _app({"startupProbe": [probe | {"transport": "TCP"}]})],
        [_app(secret=[vaulted, _secret(1)], identity={"type": "SystemAssigned"})],
        [_app(**pulling, registry=[server | {"identity": "System"}]), _app(**pulling, revisionMode="Multiple")],
        [_released("blue", _LATEST), _released("green", blue, green)],
        [_app(template={"revisionSuffix": "v1"}), _app({"image": "shop:2"}, {"revisionSuffix": "v1"})],
        [_app(workloadProfileName="dedicated"), _app()],
        [_app(template={"initContainer": [{"name": "setup", "image": "setup:1"}]})],
        [_app(ingress={"targetPort": 80})],
        [_app({"readinessProbe": [probe | {"transport": "http"}]})],
        [_app({"livenessProbe": [probe | {"transport": "TCP", "path": "/"}]})],
        [_app({"livenessProbe": [probe, probe | {"port": 81}]})],
        [_app(_variables("A", "A"))],
    ]


def _environments(world):
    def having(*names):
        return {"identity": {"type": "UserAssigned", "identityIds": [_IDENTITY.format(name) for name in names]}}

    logging = [{"logAnalyticsWorkspaceId": workspace} for workspace in world.workspaces]
    return [
        [logging[0] | {"publicNetworkAccess": "Disabled"}, logging[1], {}, logging[0]],
        [having("a"), having("a", "b"), having("b")],
        [{"workloadProfile": [_DEDICATED]}, {"workloadProfile": [_DEDICATED | {"maximumCount": 3}]}],
        [
            {"workloadProfile": [CONSUMPTION, _DEDICATED], "logsDestination": "azure-monitor"},
            {"workloadProfile": [CONSUMPTION]},
        ],
        [{"mutualTlsEnabled": True}],
        [{"workloadProfile": [{"name": "big", "workloadProfileType": "D4"}]}],
        [{"workloadProfile": [CONSUMPTION | {"maximumCount": 2}]}],
    ]


def _workspaces(world):
    return [
        [{}, {"sku": "CapacityReservation", "reservationCapacityInGbPerDay": 100}, {"sku": "PerGB2018"}],
        [{"localAuthenticationDisabled": True}, {"localAuthenticationEnabled": False}, {}],
        [{"dailyQuotaGb": 0}],
    ]

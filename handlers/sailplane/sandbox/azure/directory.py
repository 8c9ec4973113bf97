"""What Resource Manager says of itself: its endpoints, subscriptions, regions and providers."""

from werkzeug import Response

from sailplane.sandbox.azure.call import ArmCall, Json, json_reply
from sailplane.sandbox.azure.locations import DISPLAY_NAMES
from sailplane.sandbox.azure.store import Store
from sailplane.sandbox.identity import AZURE_SUBSCRIPTION, AZURE_TENANT

HOST = "management.azure.com"
AUDIENCES = ("https://management.core.windows.net", f"https://{HOST}")
METADATA_PATH = "/metadata/endpoints"

_NAMESPACES = """
    App Authorization Cache Compute ContainerRegistry ContainerService DBforMySQL DBforPostgreSQL DocumentDB EventGrid
    EventHub Insights KeyVault ManagedIdentity Network OperationalInsights Resources ServiceBus Sql Storage Web
"""
_CLOUD = {
    "name": "AzureCloud",
    "portal": "https://portal.azure.com",
    "resourceManager": f"https://{HOST}/",
    "authentication": {
        "loginEndpoint": "https://login.microsoftonline.com",
        "audiences": [f"{audience}/" for audience in AUDIENCES],
        "tenant": "common",
        "identityProvider": "AAD",
    },
    "graph": "https://graph.windows.net/",
    "graphAudience": "https://graph.windows.net/",
    "microsoftGraphResourceId": "https://graph.microsoft.com/",
    "suffixes": {
        "acrLoginServer": "azurecr.io",
        "keyVaultDns": "vault.azure.net",
        "mhsmDns": "managedhsm.azure.net",
        "mysqlServerEndpoint": "mysql.database.azure.com",
        "postgresqlServerEndpoint": "postgres.database.azure.com",
        "sqlServerHostname": "database.windows.net",
        "storage": "core.windows.net",
    },
}


def metadata(call: ArmCall) -> Response:
    """The API's oldest version lists the regions instead."""
    if call.request.args.get("api-version", "").startswith("2018"):
        return json_reply({"cloudEndpoint": {"public": {"endpoint": HOST, "locations": list(DISPLAY_NAMES)}}})
    return json_reply(_CLOUD)


def answer(store: Store, call: ArmCall) -> Response | None:
    """Every subscription exists, and every provider is registered in it."""
    path = call.path
    match [call.request.method, *(segment.lower() for segment in path.segments)]:
        case ["GET", "subscriptions"]:
            return json_reply({"value": [_subscription(AZURE_SUBSCRIPTION)]})
        case ["GET", "subscriptions", _]:
            return json_reply(_subscription(path.name))
        case ["GET", "subscriptions", _, "locations"]:
            return json_reply({"value": [{"name": key, "displayName": name} for key, name in DISPLAY_NAMES.items()]})
        case ["GET", "subscriptions", _, "providers"]:
            providers = [_provider(store, call, f"Microsoft.{name}") for name in _NAMESPACES.split()]
            return json_reply({"value": providers})
        case ["GET", "subscriptions", _, "providers", _] | ["POST", "subscriptions", _, "providers", _, "register"]:
            return json_reply(_provider(store, call, path.segments[3]))
        case ["GET", "providers", _]:
            return json_reply(_provider(store, call, path.name) | {"id": str(path)})
        case ["POST", *_, "checknameavailability"]:
            asked = call.body()
            taken = store.named(str(asked.get("type")), str(asked.get("name")))
            reason = {"reason": "AlreadyExists", "message": "The name is already in use."} if taken else {}
            return json_reply({"nameAvailable": not taken, "available": not taken} | reason)
    return None


def _subscription(name: str) -> Json:
    names = {"id": f"/subscriptions/{name}", "subscriptionId": name, "displayName": "Sandbox"}
    return names | {"tenantId": AZURE_TENANT, "state": "Enabled"}


def _provider(store: Store, call: ArmCall, namespace: str) -> Json:
    """Its types are those in use, and each takes any version."""
    in_use = {resource.path.type.partition("/")[::2] for resource in store.resources.values()}
    types = sorted(name for owner, name in in_use if owner.lower() == namespace.lower())
    names = {"id": f"{call.path.subscription}/providers/{namespace}", "namespace": namespace}
    listed = [{"resourceType": name, "apiVersions": ["2024-01-01"]} for name in types]
    return names | {"registrationState": "Registered", "resourceTypes": listed}

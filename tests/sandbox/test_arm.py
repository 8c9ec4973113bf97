"""Resource Manager itself: groups, lists, tags, callers and faults."""

import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from sailplane.sandbox.azure.call import AzureError
from sailplane.sandbox.identity import Principal
from tests.sandbox.azure_clients import APP, ENVIRONMENT, GROUP, Azure, app, refused

ACCOUNT = f"{GROUP}/providers/Microsoft.Maps/accounts/stranger"


@pytest.fixture
def azure(cloud):
    azure = Azure(cloud)
    azure.put_group()
    return azure


def test_a_group_is_written_read_and_kept_to_its_subscription(cloud, azure):
    group = azure.groups.get("SHOP")
    assert (group.id, group.location, group.properties.provisioning_state) == (GROUP, "eastus", "Succeeded")
    azure.put_group(tags={"team": "a", "tier": "1"})
    assert azure.groups.update("shop", {"tags": {"team": "b"}}).tags == {"team": "b"}
    assert azure.put_group().tags is None
    assert [azure.groups.check_existence(name) for name in ("shop", "other")] == [True, False]
    assert list(Azure(cloud, subscription="another").groups.list()) == []

    with refused("InvalidResourceGroupLocation", status=409):
        azure.put_group(location="westus")
    with refused("ResourceGroupManagedByMismatch"):
        azure.put_group(managedBy="someone")
    with refused("LocationNotAvailableForResourceGroup"):
        azure.put_group("other", location="atlantis")
    with refused("InvalidResourceGroup"):
        azure.put_group("dot.")
    with refused("ResourceGroupNotFound", status=404):
        azure.put_environment(group="other")
    with refused("ResourceGroupNotFound", status=404):
        azure.groups.begin_delete("other")
    assert [group.name for group in azure.groups.list()] == ["shop"]


def test_any_type_is_stored_and_goes_with_its_group(cloud, azure):
    azure.put_environment()
    azure.put_app(app())
    body = {"location": "eastus", "sku": {"name": "Standard_LRS"}, "properties": {"anything": 1}}
    azure.resources.begin_create_or_update_by_id(ACCOUNT, body, api_version="2001-01-01").result()
    cloud.arm(f"{ACCOUNT}/creators/default", "PUT", {})
    assert cloud.arm(ACCOUNT.upper())["properties"] == {"anything": 1, "provisioningState": "Succeeded"}
    assert [child["name"] for child in cloud.arm(f"{ACCOUNT}/creators")["value"]] == ["default"]
    contents = azure.resources.list_by_resource_group("shop", expand="provisioningState")
    assert [(r.type, r.location, r.provisioning_state, r.properties) for r in contents] == [
        ("Microsoft.App/containerApps", "eastus", "Succeeded", None),
        ("Microsoft.App/managedEnvironments", "eastus", "Succeeded", None),
        ("Microsoft.Maps/accounts", "eastus", "Succeeded", None),
    ]
    found = azure.resources.list(filter="resourceType eq 'microsoft.maps/accounts'")
    assert [resource.id for resource in found] == [ACCOUNT]

    azure.groups.begin_delete("shop", polling=False)
    assert azure.groups.get("shop").properties.provisioning_state == "Deleting"
    with refused("ResourceGroupBeingDeleted", status=409):
        azure.put_environment("late")
    azure.groups.begin_delete("shop").result()
    assert cloud.arm(GROUP) is None
    azure.put_group()
    assert [cloud.arm(path) for path in (APP, ENVIRONMENT, ACCOUNT, f"{ACCOUNT}/creators/default")] == [None] * 4


def test_a_group_stays_while_an_app_elsewhere_occupies_its_environment(cloud, azure):
    azure.put_environment()
    azure.put_group("other")
    azure.put_app(app(), group="other")
    cloud.arm(ACCOUNT, "PUT", {"location": "eastus"})
    with refused("ResourceGroupDeletionBlocked", "web"):
        azure.groups.begin_delete("shop").result()
    assert azure.groups.get("shop").properties.provisioning_state == "Succeeded"
    assert [resource.name for resource in azure.resources.list_by_resource_group("shop")] == ["main"]


def test_lists_come_in_pages_that_a_deletion_does_not_shift(cloud, azure):
    cloud.application.azure.store.page_size = 2
    azure.put_environment()
    azure.put_group("other", tags={"Owner": "me"})
    for number in range(5):
        azure.put_app(app(), f"app{number}", "shop" if number else "other")
    assert [[a.name for a in page] for page in azure.apps.list_by_subscription().by_page()] == [
        ["app0", "app1"],
        ["app2", "app3"],
        ["app4"],
    ]
    pages = azure.apps.list_by_resource_group("SHOP").by_page()
    assert [a.name for a in next(pages)] == ["app1", "app2"]
    azure.apps.begin_delete("shop", "app1").result()
    assert [a.name for page in pages for a in page] == ["app3", "app4"]
    found = azure.resources.list(filter="resourceType eq 'Microsoft.App/containerApps'", top=1)
    assert [[a.name for a in page] for page in found.by_page()] == [["app0"], ["app2"], ["app3"], ["app4"]]
    assert [g.name for g in azure.groups.list(filter="tagName eq 'owner' and tagValue eq 'me'")] == ["other"]
    with refused("NotImplemented"):
        list(azure.groups.list(filter="substringof('s', name)"))
    with refused("ResourceGroupNotFound"):
        list(azure.apps.list_by_resource_group("absent"))


def test_the_tags_api_changes_tags_and_nothing_else(cloud, azure):
    before = azure.put_environment()["properties"]

    def patch(operation, tags):
        body = {"operation": operation, "properties": {"tags": tags}}
        return azure.tags.begin_update_at_scope(ENVIRONMENT, body).result().properties.tags

    azure.tags.begin_create_or_update_at_scope(ENVIRONMENT, {"properties": {"tags": {"a": "1", "b": "2"}}}).result()
    assert patch("Merge", {"A": "3", "c": "4"}) == {"A": "3", "b": "2", "c": "4"}
    assert patch("Delete", {"a": "3", "b": "wrong"}) == {"b": "2", "c": "4"}
    assert patch("Replace", {"d": "5"}) == cloud.arm(ENVIRONMENT)["tags"] == {"d": "5"}
    for code, tags in {
        "InvalidTagNameCharacters": {"sailplane/stack": "x"},
        "InvalidTagValueLength": {"a": "x" * 257},
        "InvalidTag": {f"t{number}": "" for number in range(50)},
    }.items():
        with refused(code):
            patch("Merge", tags)
    azure.tags.begin_delete_at_scope(ENVIRONMENT).result()
    assert azure.tags.get_at_scope(ENVIRONMENT).properties.tags == {}
    assert azure.environments.get("shop", "main").as_dict()["properties"] == before


@pytest.mark.parametrize(
    ("headers", "query", "data", "status"),
    [
        ({}, "?api-version=1", b"{}", 401),
        ({"Authorization": "Bearer "}, "?api-version=1", b"{}", 401),
        ({"Authorization": "Bearer x"}, "", b'{"location": "eastus"}', 400),
        ({"Authorization": "Bearer x"}, "?api-version=1", b"[", 400),
        ({"Authorization": "Bearer x"}, "?api-version=1", b'{"location": 1}', 400),
    ],
)
def test_a_malformed_request_is_refused(cloud, headers, query, data, status):
    with pytest.raises(HTTPError) as caught:
        urlopen(Request(f"{cloud.endpoint}{GROUP}{query}", data, headers, method="PUT"))
    with caught.value:
        assert caught.value.code == status
    assert cloud.arm(GROUP) is None


def test_a_bucket_may_be_named_subscriptions(cloud):
    s3 = cloud.aws("s3")
    s3.create_bucket(Bucket="subscriptions")
    s3.put_object(Bucket="subscriptions", Key="a/resourceGroups", Body=b"text")
    assert s3.get_object(Bucket="subscriptions", Key="a/resourceGroups")["Body"].read() == b"text"


def test_only_handlers_calls_are_counted_and_all_are_logged(cloud, azure):
    azure.put_environment()
    handler = Azure(cloud, token=cloud.application.keyring.issue_token(Principal(function="reconcile")))
    handler.groups.get("shop")
    handler.put_app(app())
    handler.apps.list_secrets("shop", "web")
    list(handler.apps.list_by_subscription())
    assert cloud.calls() == {
        "arm:GET resourceGroups": 1,
        "arm:PUT containerApps": 1,
        "arm:GET operationStatuses": 2,
        "arm:GET containerApps": 2,
        "arm:POST listSecrets": 1,
    }
    writes = [call for call in cloud.log if call.name.startswith("arm:PUT")]
    assert [call.caller.function for call in writes] == [None, None, "reconcile"]
    assert (str(writes[-1].path), writes[-1].params) == (APP, app())


def test_injected_faults_reach_the_sdk_as_azures_would(cloud, azure):
    cloud.fail("arm:GET *", "TooManyRequests", 429, retry_after=17)
    start = time.time()
    assert Azure(cloud, retries=1).groups.get("shop").name == "shop"
    assert 17 <= time.time() - start < 18

    cloud.fail("arm:PUT resourceGroups", "Conflict", 409, when=lambda call: "tags" in call.params)
    azure.put_group("plain")
    with refused("Conflict", status=409):
        azure.put_group("tagged", tags={"a": "b"})
    cloud.fail("arm:PUT *", after=True)
    with refused("InternalError", status=500):
        azure.put_group("lost")
    assert [group.name for group in azure.groups.list()] == ["lost", "plain", "shop"]

    with pytest.raises(AzureError) as caught:
        cloud.arm("resourceGroups/bare", "PUT", {})
    assert (caught.value.code, caught.value.status) == ("LocationRequired", 400)


def test_a_workspace_keeps_its_settings_and_can_be_recovered_unless_forced(cloud, azure):
    workspaces, keys = azure.logs.workspaces, azure.logs.shared_keys

    def put(location="East US", **properties):
        body = {"location": location, "identity": {"type": "SystemAssigned"}, "properties": properties}
        return workspaces.begin_create_or_update("shop", "logs", body).result()

    rule = {"defaultDataCollectionRuleResourceId": f"{GROUP}/providers/Microsoft.Insights/dataCollectionRules/all"}
    with refused("InvalidParameter", "only by an update"):
        put(**rule)
    first = put()
    assert (first.properties.sku.name, first.properties.retention_in_days) == ("PerGB2018", 30)
    assert (first.properties.workspace_capping.daily_quota_gb, first.location) == (-1, "eastus")
    settings = rule | {
        "sku": {"name": "CapacityReservation", "capacityReservationLevel": 200},
        "retentionInDays": 90,
        "forceCmkForQuery": True,
        "publicNetworkAccessForIngestion": "Disabled",
        "publicNetworkAccessForQuery": "Disabled",
        "features": {
            "disableLocalAuth": True,
            "immediatePurgeDataOn30Days": True,
            "enableLogAccessUsingOnlyResourcePermissions": False,
        },
    }
    put(**settings)
    patched = workspaces.update("shop", "logs", {"properties": {"workspaceCapping": {"dailyQuotaGb": 1.5}}})
    assert {name: patched.as_dict()["properties"][name] for name in settings} == settings
    assert patched.properties.workspace_capping.daily_quota_gb == 1.5
    assert patched.identity.principal_id == first.identity.principal_id is not None
    for code, wrong in [
        ("InvalidParameter", {"sku": {"name": "PerNode"}}),
        ("InvalidParameter", {"sku": {"name": "CapacityReservation", "capacityReservationLevel": 150}}),
        ("InvalidParameter", {"workspaceCapping": {"dailyQuotaGb": 0}}),
        ("InvalidParameterValue", {"retentionInDays": 731}),
    ]:
        with refused(code):
            put(**wrong)

    old_key = keys.get_shared_keys("shop", "logs").primary_shared_key
    key = keys.regenerate("shop", "logs").primary_shared_key
    assert key != old_key
    workspaces.begin_delete("shop", "logs").result()
    assert list(workspaces.list()) == list(azure.resources.list_by_resource_group("shop")) == []
    assert [workspace.name for workspace in azure.logs.deleted_workspaces.list()] == ["logs"]
    with refused("Conflict", "deleted workspace"):
        put("westus")
    assert put().properties.customer_id == first.properties.customer_id
    assert keys.get_shared_keys("shop", "logs").primary_shared_key == key

    workspaces.begin_delete("shop", "logs", force=True).result()
    assert put("westus").properties.customer_id != first.properties.customer_id
    workspaces.begin_delete("shop", "logs").result()
    cloud.advance(14 * 86400)
    assert list(azure.logs.deleted_workspaces.list_by_resource_group("shop")) == []


def test_only_a_link_to_a_cluster_gives_and_takes_its_sku(cloud, azure):
    def put(sku):
        body = {"location": "eastus", "properties": {"sku": {"name": sku}}}
        return azure.logs.workspaces.begin_create_or_update("shop", "logs", body).result()

    with refused("InvalidParameter", "linked"):
        put("LACluster")
    link = f"{put('PerGB2018').id}/linkedServices/cluster"
    cluster = f"{GROUP}/providers/Microsoft.OperationalInsights/clusters/big"
    cloud.arm(link, "PUT", {"properties": {"writeAccessResourceId": cluster}})
    with refused("BadRequest", "linked to cluster"):
        put("PerGB2018")
    assert put("LACluster").properties.sku.name == "LACluster"
    cloud.arm(link, "DELETE")
    assert azure.logs.workspaces.get("shop", "logs").properties.sku.name == "PerGB2018"

"""Resource Manager's store for any type, and what it knows of particular ones."""

import base64

import pytest
import yaml

from sailplane.sandbox.azure.call import AzureError
from tests.sandbox.azure_clients import GROUP

HERE = {"location": "eastus"}
NETWORK = f"{GROUP}/providers/Microsoft.Network/virtualNetworks/net"
ACCOUNT = f"{GROUP}/providers/Microsoft.Storage/storageAccounts/files"
VAULT = f"{GROUP}/providers/Microsoft.KeyVault/vaults/safe"


@pytest.fixture
def write(cloud):
    def write(path, body=HERE, method="PUT", **properties):
        reply = cloud.arm(path, method, body | {"properties": properties})
        cloud.advance(1)
        return reply

    cloud.arm(GROUP, "PUT", HERE)
    return write


def refusal(call, *arguments, **options):
    with pytest.raises(AzureError) as caught:
        call(*arguments, **options)
    return caught.value.code


def names(items):
    return [item["name"] for item in items]


@pytest.mark.parametrize(
    "scope", ["/providers/Microsoft.Management/managementGroups/top", f"{GROUP}/providers/A.B/c/d"]
)
def test_children_and_extensions_need_their_parent_and_go_with_it(cloud, write, scope):
    below = [f"{scope}/parts/a", f"{scope}/parts/a/bits/b", f"{scope}/providers/Microsoft.Authorization/locks/keep"]
    assert [write(path, {}) for path in below] == [None] * 3
    write(scope)
    assert [write(path, {})["id"] for path in below] == below
    assert cloud.arm(below[2])["type"] == "Microsoft.Authorization/locks"
    assert names(cloud.arm(f"{scope}/parts")["value"]) == ["a"]
    cloud.arm(scope, "DELETE")
    write(scope)
    assert [cloud.arm(path) for path in below] == [None] * 3


def test_a_network_takes_one_operation_at_a_time(cloud, write):
    write(NETWORK)
    assert cloud.arm(f"{NETWORK}/subnets/a", "PUT", {})["properties"]["provisioningState"] == "Creating"
    for path in (f"{NETWORK}/subnets/b", NETWORK):
        assert refusal(write, path) == "AnotherOperationInProgress"
    assert cloud.application.azure.store.conflicts == [f"{NETWORK}/subnets/b", NETWORK]
    cloud.advance(1)
    write(f"{NETWORK}/subnets/b", {})
    assert names(cloud.arm(NETWORK)["properties"]["subnets"]) == ["a", "b"]


def test_a_put_drops_the_subnets_that_it_omits_unless_they_are_in_use(cloud, write):
    write(NETWORK, subnets=[{"name": "a"}, {"name": "b"}])
    write(NETWORK, cloud.arm(NETWORK), **cloud.arm(NETWORK)["properties"])
    write(NETWORK, {"tags": {"a": "b"}}, "PATCH")
    card = f"{GROUP}/providers/Microsoft.Network/networkInterfaces/card"
    write(card, ipConfigurations=[{"name": "ip", "properties": {"subnet": {"id": f"{NETWORK}/subnets/a"}}}])
    assert refusal(write, NETWORK, subnets=[]) == refusal(cloud.arm, NETWORK, "DELETE") == "InUseSubnetCannotBeDeleted"
    assert names(cloud.arm(f"{NETWORK}/subnets")["value"]) == ["a", "b"]
    write(NETWORK, subnets=[{"name": "a"}])
    assert cloud.arm(f"{NETWORK}/subnets/b") is None
    write(GROUP, method="DELETE")
    assert cloud.arm(GROUP) is None


@pytest.mark.parametrize("body", [{"tags": []}, {"identity": {"type": 1}}, {"properties": {"subnets": [1]}}])
def test_a_malformed_body_is_refused(cloud, write, body):
    assert refusal(cloud.arm, NETWORK, "PUT", HERE | body) == "InvalidRequestContent"
    assert cloud.arm(NETWORK) is None


def test_an_account_has_stable_keys_its_services_and_a_name_of_its_own(cloud, write):
    def keys():
        return [key["value"] for key in cloud.arm(f"{ACCOUNT}/listKeys", "POST")["keys"]]

    assert cloud.arm(f"{ACCOUNT}/blobServices/default") is cloud.arm(f"{ACCOUNT}/listKeys", "POST") is None
    write(ACCOUNT)
    assert write(f"{ACCOUNT}/blobServices/default/containers/c", {})["properties"]["publicAccess"] == "None"
    first, second = keys()
    cloud.arm(f"{ACCOUNT}/regenerateKey", "POST", {"keyName": "key2"})
    assert keys()[0] == first != second != keys()[1]
    asked = {"name": "files", "type": "Microsoft.Storage/storageAccounts"}
    assert not cloud.arm("providers/Microsoft.Storage/checkNameAvailability", "POST", asked)["nameAvailable"]
    cloud.arm(f"{GROUP}2", "PUT", HERE)
    assert refusal(write, ACCOUNT.replace(GROUP, f"{GROUP}2")) == "NameAlreadyInUse"


def test_a_cluster_shows_its_pools_hides_its_secret_and_has_a_kubeconfig(cloud, write):
    cluster = f"{GROUP}/providers/Microsoft.ContainerService/managedClusters/aks"
    sent = {"agentPoolProfiles": [{"name": "a"}], "servicePrincipalProfile": {"clientId": "me", "secret": "hush"}}
    write(cluster, **sent)
    write(f"{cluster}/agentPools/b", {}, count=2)
    shown = write(cluster, **sent)["properties"]
    assert (names(shown["agentPoolProfiles"]), shown["servicePrincipalProfile"]) == (["a", "b"], {"clientId": "me"})
    [config] = cloud.arm(f"{cluster}/listClusterUserCredential", "POST")["kubeconfigs"]
    assert shown["fqdn"] in yaml.safe_load(base64.b64decode(config["value"]))["clusters"][0]["cluster"]["server"]


def test_a_deleted_vault_holds_its_name_until_it_is_recovered_or_purged(cloud, write):
    write(VAULT)
    write(f"{VAULT}/accessPolicies/add", {}, accessPolicies=[{"objectId": "me", "permissions": {"secrets": ["get"]}}])
    cloud.arm(VAULT, "DELETE")
    assert refusal(write, VAULT) == "ConflictError"
    assert write(VAULT, createMode="recover")["properties"]["accessPolicies"][0]["objectId"] == "me"
    cloud.arm(VAULT, "DELETE")
    cloud.arm("providers/Microsoft.KeyVault/locations/eastus/deletedVaults/safe/purge", "POST")
    assert write(VAULT)["properties"]["accessPolicies"] == []


def test_a_role_is_found_by_name_and_assigned_once(cloud, write):
    roles = f"{GROUP}/providers/Microsoft.Authorization"
    [role] = cloud.arm(f"{roles}/roleDefinitions?$filter=roleName%20eq%20'AcrPull'")["value"]
    grant = {"principalId": "me", "roleDefinitionId": role["id"]}
    assert write(f"{roles}/roleAssignments/a", {}, **grant)["properties"]["scope"] == GROUP
    assert refusal(write, f"{roles}/roleAssignments/b", {}, **grant) == "RoleAssignmentExists"
    assert cloud.arm(f"{GROUP}/resources")["value"] == []

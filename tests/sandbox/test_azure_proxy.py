"""The sandbox as the HTTPS proxy of a client that keeps Azure's real host names."""

import jwt
import pytest
import requests

from sailplane.sandbox.azure.tls import ca_bundle
from sailplane.sandbox.identity import AZURE_TENANT, Principal
from tests.sandbox.azure_clients import GROUP

ARM = "https://management.azure.com"


@pytest.fixture
def client(cloud):
    with requests.Session() as client:
        client.trust_env, client.verify, client.proxies = False, ca_bundle(), {"https": cloud.endpoint}
        client.headers["User-Agent"] = cloud.application.keyring.issue_token(Principal(function="provider"))
        cloud.arm(GROUP, "PUT", {"location": "eastus"})
        yield client


def sign_in(client, resource):
    form = {
        "grant_type": "client_credentials",
        "client_id": "me",
        "client_secret": "x",
        "scope": f"{resource}/.default",
    }
    token = client.post(f"https://login.microsoftonline.com/{AZURE_TENANT}/oauth2/v2.0/token", form).json()
    client.headers["Authorization"] = f"Bearer {token['access_token']}"
    return jwt.decode(token["access_token"], options={"verify_signature": False})


def test_a_token_serves_its_own_audience_and_its_calls_are_counted(cloud, client):
    claims = sign_in(client, ARM)
    assert (claims["tid"], claims["appid"], claims["oid"]) == (AZURE_TENANT, "me", claims["sub"])
    assert client.get(f"{ARM}{GROUP}?api-version=1").json()["id"] == GROUP
    assert cloud.calls()["arm:GET resourceGroups"] == 1
    sign_in(client, "https://vault.azure.net")
    assert client.get(f"{ARM}{GROUP}?api-version=1").status_code == 401


def test_the_metadata_needs_no_token_and_other_hosts_are_refused(client):
    assert client.get(f"{ARM}/metadata/endpoints?api-version=2022-09-01").json()["resourceManager"] == f"{ARM}/"
    assert client.get("https://unknown.invalid/").status_code == 501
    with pytest.raises(requests.exceptions.ProxyError, match="501"):
        client.get("https://sts.amazonaws.com/")


def test_a_deleted_secret_holds_its_name_until_it_is_purged(cloud, client):
    vault = cloud.arm(f"{GROUP}/providers/Microsoft.KeyVault/vaults/safe", "PUT", {"location": "eastus"})
    secret = f"{vault['properties']['vaultUri']}secrets/word"
    assert "https://vault.azure.net" in client.get(secret).headers["WWW-Authenticate"]
    sign_in(client, "https://vault.azure.net")
    first, _ = (client.put(secret, json={"value": value}).json()["id"] for value in "ab")
    assert [client.get(url).json()["value"] for url in (first, secret)] == ["a", "b"]
    client.delete(secret)
    assert (client.get(secret).status_code, client.put(secret, json={"value": "c"}).status_code) == (404, 409)
    client.delete(secret.replace("/secrets", "/deletedsecrets"))
    assert client.put(secret, json={"value": "c"}).json()["value"] == "c"


def test_a_container_is_the_same_in_storage_and_in_resource_manager(cloud, client):
    account = f"{GROUP}/providers/Microsoft.Storage/storageAccounts/files"
    cloud.arm(account, "PUT", {"location": "eastus"})
    cloud.advance(1)
    sign_in(client, "https://storage.azure.com")
    url = "https://files.blob.core.windows.net/logs?restype=container"
    assert [client.put(url, headers={"x-ms-meta-team": "a"}).status_code for _ in "12"] == [201, 409]
    container = f"{account}/blobServices/default/containers/logs"
    assert cloud.arm(container)["properties"]["metadata"] == {"team": "a"}
    cloud.arm(container, "DELETE")
    assert client.get(url).headers["x-ms-error-code"] == "ContainerNotFound"


def test_a_vault_shows_its_keys_latest_version_and_issues_certificates(cloud, client):
    vault = f"{GROUP}/providers/Microsoft.KeyVault/vaults/safe"
    host = cloud.arm(vault, "PUT", {"location": "eastus"})["properties"]["vaultUri"]
    sign_in(client, "https://vault.azure.net")
    *_, latest = (client.post(f"{host}keys/k/create", json={"kty": "EC"}).json()["key"]["kid"] for _ in "12")
    assert cloud.arm(f"{vault}/keys/k")["properties"]["keyUriWithVersion"] == latest
    assert client.get(f"{host}certificates/c").json()["error"]["code"] == "CertificateNotFound"
    assert client.post(f"{host}certificates/c/create", json={}).status_code == 202
    certificate = client.get(f"{host}certificates/c").json()
    assert certificate["sid"] == certificate["id"].replace("/certificates/", "/secrets/")


def test_a_blob_keeps_its_headers_and_goes_with_its_container(cloud, client):
    cloud.arm(f"{GROUP}/providers/Microsoft.Storage/storageAccounts/files", "PUT", {"location": "eastus"})
    cloud.advance(1)
    sign_in(client, "https://storage.azure.com")
    container, blob = (f"https://files.blob.core.windows.net/logs{rest}" for rest in ("?restype=container", "/a/b"))
    assert client.put(blob).status_code == 404
    client.put(container)
    assert client.put(blob, headers={"x-ms-meta-team": "a"}).status_code == 201
    assert client.head(blob).headers["x-ms-meta-team"] == "a"
    client.delete(container)
    client.put(container)
    assert client.head(blob).status_code == 404

"""Signing in to Azure, with the real credential classes."""

import base64
import datetime
import json

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from sailplane.adapters import azure_connections, entra
from sailplane.adapters.azure_connections import AzureConnector
from sailplane.adapters.azure_http import Transport
from sailplane.engine.api.errors import Retryable, Terminal
from sailplane.kinds.azure._config import AzureConfig
from sailplane.sandbox.azure.entra import Client
from sailplane.sandbox.identity import AZURE_SUBSCRIPTION
from sailplane.sandbox.stack.azure_half import USER, user_environment
from tests.flow.azure.groups import CLIENT, FROM_SECRET, OTHER_SUBSCRIPTION, azure_config, principal


@pytest.fixture
def directory(cloud, monkeypatch):
    for name, value in user_environment(cloud.endpoint).items():
        monkeypatch.setenv(name, value)
    return cloud.application.azure.entra


def connect(content, connector=None, **spec):
    config = AzureConfig.model_validate(azure_config(credentials=FROM_SECRET, **spec))
    values = {} if content is None else {"json": content if isinstance(content, str) else json.dumps(content)}
    return (connector or AzureConnector.for_caller(""))(config, {config.principal.secret: values})


def groups(connection):
    return list(connection.api("").pages("resource_groups.list"))


def signed_in(directory):
    return [grant.client_id for grant in directory.grants.values()]


def test_a_connection_is_kept_until_its_secret_changes():
    connector, content = AzureConnector.for_caller(""), principal(clientSecret="a")
    first = connect(content, connector, subscriptionID=OTHER_SUBSCRIPTION.upper())
    assert (first.account, first.default_region, first.api("a")) == (OTHER_SUBSCRIPTION, "", first.api("b"))
    assert connect([content, {}], connector) is connect(content, connector)
    assert connect(principal(clientSecret="b"), connector) is not connect(content, connector)


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (None, "does not exist"),
        ('{"clientSecret": "hunter2"', "is not a service principal"),
        ("[" * 100_000, "is not a service principal"),
        (["hunter2"], "is not a service principal"),
        (principal(clientSecret=2), "needs a clientSecret or a clientCertificate"),
        (principal(clientSecret="x", clientId="hunter2"), "needs a valid clientId"),
        (principal(clientSecret="x", tenantId="hunter2/"), "needs a valid tenantId"),
        (principal(clientSecret="x", subscriptionId="hunter2"), "needs a valid subscriptionId"),
        (principal(clientCertificate="hunter2"), "PKCS #12 in base64"),
        (principal(clientCertificate="-----BEGIN hunter2"), "certificate or password is unusable"),
    ],
    ids=range(10),
)
def test_an_unusable_secret_is_named_and_not_quoted(directory, content, fault):
    with pytest.raises(Terminal, match=fault) as caught:
        groups(connect(content))
    assert "hunter2" not in caught.value.message


def test_a_certificate_signs_in_as_pem_or_pkcs12(directory):
    key, name = rsa.generate_private_key(65537, 2048), x509.Name.from_rfc4514_string("CN=test")
    now = datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(1))
    certificate = builder.sign(key, hashes.SHA256())
    pem = certificate.public_bytes(serialization.Encoding.PEM) + key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    locked = pkcs12.serialize_key_and_certificates(
        None, key, certificate, None, serialization.BestAvailableEncryption(b"pass")
    )
    bundle = principal(clientCertificate=base64.b64encode(locked).decode())

    directory.clients[CLIENT] = client = Client()
    with pytest.raises(Terminal, match="the certificate is not the client's"):
        groups(connect(principal(clientCertificate=pem.decode())))
    client.thumbprints = [certificate.fingerprint(hashes.SHA1()), certificate.fingerprint(hashes.SHA256())]
    groups(connect(principal(clientCertificate=pem.decode())))
    groups(connect(bundle | {"clientCertificatePassword": "pass"}))
    assert signed_in(directory) == [CLIENT] * 2
    with pytest.raises(Terminal, match="unusable"):
        groups(connect(bundle | {"clientCertificatePassword": "wrong"}))


def test_the_config_overrides_the_secret_and_the_secret_redirects_nothing(cloud, directory):
    content = {"clientSecret": "x", "resourceManagerEndpointUrl": f"{cloud.endpoint}/elsewhere"}
    groups(connect(content, clientID=USER, tenantID="shop.example", subscriptionID=AZURE_SUBSCRIPTION))
    token, listing = cloud.log[-2:]
    assert (token.params["tenant"], token.params["client_id"]) == ("shop.example", USER)
    assert str(listing.path.subscription) == f"/subscriptions/{AZURE_SUBSCRIPTION}"


def test_an_environment_picks_the_authority_and_resource_manager(monkeypatch):
    monkeypatch.setattr(entra, "with_secret", lambda authority, *client: authority)
    monkeypatch.setattr(
        azure_connections.Arm, "__init__", lambda api, authority, _, endpoint: setattr(api, "at", (authority, endpoint))
    )
    names = ("public", "usgovernment", "china")
    apis = [connect(principal(clientSecret="x"), environment=name).api("") for name in names]
    assert apis[2].in_own_cloud("https://shop.vault.azure.net/keys/a") == "https://shop.vault.azure.cn/keys/a"
    assert [api.at for api in apis] == [
        ("https://login.microsoftonline.com", "https://management.azure.com"),
        ("https://login.microsoftonline.us", "https://management.usgovcloudapi.net"),
        ("https://login.chinacloudapi.cn", "https://management.chinacloudapi.cn"),
    ]


def test_an_outage_at_entra_may_pass_and_leaves_no_write_in_doubt(cloud, directory):
    for pattern, code, status in (("entra:GetConfiguration", "Busy", 503), ("entra:GetToken", "AADSTS90033", 500)):
        cloud.fail(pattern, code, status, message="hunter2")
        with pytest.raises(Retryable) as caught:
            connect(principal(clientSecret="x")).api("").call("resource_groups.create_or_update", "a", {})
        assert not caught.value.unknown_outcome
        assert "hunter2" not in caught.value.message


def test_a_caller_stands_in_for_the_managed_identities(directory, monkeypatch):
    config = AzureConfig.model_validate(azure_config(clientID=CLIENT))
    assert groups(AzureConnector.for_caller("")(config, {})) == []
    assert signed_in(directory) == [USER]
    assert AzureConnector.for_caller(OTHER_SUBSCRIPTION)(None, {}).account == OTHER_SUBSCRIPTION

    monkeypatch.delenv("AZURE_CLIENT_SECRET")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(Retryable, match="az login"):
        groups(AzureConnector.for_caller("")(None, {}))
    monkeypatch.delenv("SAILPLANE_AZURE_SUBSCRIPTION")
    with pytest.raises(Terminal, match="SAILPLANE_AZURE_SUBSCRIPTION"):
        AzureConnector.for_caller("")(None, {})


@pytest.mark.parametrize("present", ["IDENTITY_ENDPOINT", "IDENTITY_HEADER", "MSI_ENDPOINT"])
def test_no_managed_identity_is_tried_outside_the_platform(monkeypatch, present):
    monkeypatch.setattr(entra, "ManagedIdentityCredential", lambda **options: pytest.fail("it was tried"))
    monkeypatch.setenv(present, "set")
    with pytest.raises(Terminal, match="no managed identity"):
        entra.managed_identity().get_token("api://any/.default")


def test_only_loopback_goes_without_tls():
    assert Transport("http://127.0.0.1:1/a").url == "https://127.0.0.1:1/a"
    # The SDKs refuse to send a token to this one.
    assert Transport("http://127.0.0.1.invalid").url == "http://127.0.0.1.invalid"

"""Every field reaches Azure, shows in the status, rests, and goes back when it is dropped."""

import copy

import pytest

from tests.kinds.azure.apps import (
    CERTIFICATE,
    ENVIRONMENT,
    IDENTITY,
    PATH,
    PUT,
    WEB,
    Shop,
    app,
    container,
    key,
    named,
    secret_entry,
)
from tests.support.builders import fields, secret

VAULT = secret("vault", dbName="db-login", db="first-value", kvName="from-vault")
VAULTED = "https://shop.vault.azure.net/secrets/api"
ECHOED = IDENTITY.replace("resourceGroups", "resourcegroups")
AUTH = [{"secretName": "db-login", "triggerParameter": "connection"}]
TIMING = {"initialDelay": 5, "intervalSeconds": 20, "timeout": 2, "failureCountThreshold": 4}
HTTP = {"host": "web.local", "path": "/health", "header": [{"name": "X-Probe", "value": "1"}]}
RUN = {
    "command": ["sh", "-c"],
    "args": ["serve", ""],
    "env": [{"name": "MODE", "value": "live"}, {"name": "LOGIN", "secretName": "db-login", "value": "unused"}],
    "volumeMounts": [{"name": "files", "path": "/files", "subPath": "web"}],
}
FULL = app(
    container(
        cpu=1.1,
        memory="3.50Gi",
        livenessProbe=[{"transport": "HTTPS", "port": 8443} | TIMING | HTTP],
        readinessProbe=[{"transport": "HTTP", "port": 8080, "successCountThreshold": 2} | TIMING | HTTP],
        startupProbe=[{"transport": "TCP", "port": 8080, "host": "web.local"} | TIMING],
        **RUN,
    ),
    template={
        "initContainer": [container(name="migrate", cpu=0.25, memory="0.5Gi", **RUN)],
        "volume": [{"name": "files", "storageType": "AzureFile", "storageName": "share", "mountOptions": "uid=1"}],
        "revisionSuffix": "one",
        "terminationGracePeriodSeconds": 45,
        "minReplicas": 1,
        "maxReplicas": 20,
        "cooldownPeriodInSeconds": 100,
        "pollingIntervalInSeconds": 15,
        "azureQueueScaleRule": [{"name": "q", "queueName": "orders", "queueLength": 7, "authentication": AUTH}],
        "customScaleRule": [
            {
                "name": "c",
                "customRuleType": "redis",
                "metadata": {"listName": "jobs", "tls": ""},
                "identityId": IDENTITY,
                "authentication": AUTH,
            }
        ],
        "httpScaleRule": [{"name": "h", "concurrentRequests": "40", "authentication": AUTH}],
        "tcpScaleRule": [{"name": "t", "concurrentRequests": "9", "authentication": AUTH}],
    },
    revisionMode="Multiple",
    maxInactiveRevisions=7,
    workloadProfileName="BIG",
    identity={"type": "SystemAssigned, UserAssigned", "identityIds": [IDENTITY]},
    dapr={"appId": "web", "appPort": 8080, "appProtocol": "grpc"},
    registry=[
        {"server": "registry.example", "identity": IDENTITY},
        {"server": "other.example", "username": "shop", "passwordSecretName": "db-login"},
    ],
    secret=[secret_entry(), {"nameSecretRef": key("kvName"), "keyVaultSecretId": VAULTED, "identity": "System"}],
    ingress={
        "targetPort": 8080,
        "externalEnabled": True,
        "transport": "http2",
        "allowInsecureConnections": True,
        "clientCertificateMode": "accept",
        "cors": {
            "allowedOrigins": ["https://shop.example"],
            "allowedMethods": ["GET"],
            "allowedHeaders": ["X-In"],
            "exposedHeaders": ["X-Out"],
            "allowCredentialsEnabled": True,
            "maxAgeInSeconds": 60,
        },
        "ipSecurityRestriction": [{"name": "a", "action": "Deny", "ipAddressRange": "10.0.0.0/8", "description": "x"}],
        "trafficWeight": [
            {"revisionSuffix": "one", "percentage": 30, "label": "blue"},
            {"latestRevision": True, "percentage": 70},
        ],
        "customDomain": [
            {"name": "shop.example", "certificateId": CERTIFICATE, "certificateBindingType": "SniEnabled"}
        ],
    },
    tags={"team": "shop"},
)


@pytest.fixture
def shop(estate):
    return Shop(estate)


def test_every_field_reaches_azure_rests_and_goes_when_dropped(shop):
    assert shop.settle(VAULT, FULL) == [PUT]
    body = shop.arm(PATH)
    assert (body["location"], body["tags"]["team"]) == ("North Europe", "shop")
    assert body["identity"]["type"] == "SystemAssigned, UserAssigned"
    assert list(body["identity"]["userAssignedIdentities"]) == [ECHOED]
    assert (shop.properties["environmentId"], shop.properties["workloadProfileName"]) == (ENVIRONMENT, "big")
    assert shop.secrets == {"db-login": "first-value", "from-vault": VAULTED}
    check_configuration(shop.configuration)
    check_template(shop.template)
    check_status(shop.at_provider(WEB), body)
    shop.assert_at_rest()

    shop.settle(VAULT, app())
    configuration, template = shop.configuration, shop.template
    assert (shop.arm(PATH)["identity"], shop.properties["workloadProfileName"]) == ({"type": "None"}, "Consumption")
    assert "team" not in shop.arm(PATH)["tags"]
    assert [configuration[name] for name in ("ingress", "registries", "secrets")] == [None] * 3
    assert (configuration["dapr"]["enabled"], configuration["maxInactiveRevisions"]) == (False, 100)
    assert [template[name] for name in ("initContainers", "volumes", "terminationGracePeriodSeconds")] == [None] * 3
    assert template["scale"] == {
        "minReplicas": None,
        "maxReplicas": 10,
        "cooldownPeriod": 300,
        "pollingInterval": 30,
        "rules": None,
    }
    assert template["containers"][0].keys() == {"name", "image", "resources"}
    shop.assert_at_rest()


def check_configuration(configuration):
    assert (configuration["activeRevisionsMode"], configuration["maxInactiveRevisions"]) == ("Multiple", 7)
    assert configuration["dapr"].items() >= {"enabled": True, "appId": "web", "appPort": 8080}.items()
    assert configuration["dapr"]["appProtocol"] == "grpc"
    assert configuration["registries"] == [
        {"server": "other.example", "username": "shop", "passwordSecretRef": "db-login", "identity": ""},
        {"server": "registry.example", "username": "", "passwordSecretRef": "", "identity": ECHOED},
    ]
    assert configuration["secrets"][1] == {"name": "from-vault", "keyVaultUrl": VAULTED, "identity": "system"}
    certificate = CERTIFICATE.replace("resourceGroups", "resourcegroups")
    assert configuration["ingress"] | {"fqdn": None} == {
        "fqdn": None,
        "targetPort": 8080,
        "exposedPort": 0,
        "external": True,
        "transport": "Http2",
        "allowInsecure": True,
        "clientCertificateMode": "Accept",
        "stickySessions": None,
        "corsPolicy": {
            "allowedOrigins": ["https://shop.example"],
            "allowedMethods": ["GET"],
            "allowedHeaders": ["X-In"],
            "exposeHeaders": ["X-Out"],
            "allowCredentials": True,
            "maxAge": 60,
        },
        "ipSecurityRestrictions": [{"name": "a", "action": "Deny", "ipAddressRange": "10.0.0.0/8", "description": "x"}],
        "traffic": [
            {"revisionName": "web--one", "weight": 30, "label": "blue"},
            {"latestRevision": True, "weight": 70},
        ],
        "customDomains": [{"name": "shop.example", "certificateId": certificate, "bindingType": "SniEnabled"}],
    }


def check_template(template):
    run = {
        "image": "registry.example/web:1",
        "command": ["sh", "-c"],
        "args": ["serve", ""],
        "env": [{"name": "MODE", "value": "live"}, {"name": "LOGIN", "secretRef": "db-login", "value": ""}],
        "volumeMounts": [{"volumeName": "files", "mountPath": "/files", "subPath": "web"}],
    }
    timing = {"initialDelaySeconds": 5, "periodSeconds": 20, "timeoutSeconds": 2, "failureThreshold": 4}
    http = {"host": "web.local", "path": "/health", "httpHeaders": [{"name": "X-Probe", "value": "1"}]}
    probes = [
        timing | {"type": "Liveness", "httpGet": http | {"scheme": "HTTPS", "port": 8443}},
        timing | {"type": "Readiness", "httpGet": http | {"scheme": "HTTP", "port": 8080}, "successThreshold": 2},
        timing | {"type": "Startup", "tcpSocket": {"host": "web.local", "port": 8080}},
    ]
    auth = {"auth": [{"secretRef": "db-login", "triggerParameter": "connection"}]}
    rules = [
        {
            "name": "c",
            "custom": auth | {"type": "redis", "metadata": {"listName": "jobs", "tls": ""}, "identity": ECHOED},
        },
        {"name": "h", "http": auth | {"metadata": {"concurrentRequests": "40"}}},
        {"name": "q", "azureQueue": auth | {"queueName": "orders", "queueLength": 7}},
        {"name": "t", "tcp": auth | {"metadata": {"concurrentConnections": "9"}}},
    ]
    large = {"cpu": 1.1, "memory": "3.5Gi", "ephemeralStorage": "8Gi"}
    small = {"cpu": 0.25, "memory": "0.5Gi", "ephemeralStorage": "1Gi"}
    assert template == {
        "containers": [run | {"name": "web", "resources": large, "probes": probes}],
        "initContainers": [run | {"name": "migrate", "resources": small}],
        "volumes": [{"name": "files", "storageType": "AzureFile", "storageName": "share", "mountOptions": "uid=1"}],
        "revisionSuffix": "one",
        "terminationGracePeriodSeconds": 45,
        "scale": {"minReplicas": 1, "maxReplicas": 20, "cooldownPeriod": 100, "pollingInterval": 15, "rules": rules},
        "serviceBinds": None,
    }


def check_status(status, body):
    properties, declared = body["properties"], fields(FULL)
    assert (status["id"], status["location"], status["resourceGroupName"]) == (PATH, "northeurope", "shop")
    assert (status["latestRevisionName"], status["template"]["revisionSuffix"]) == ("web--one", "one")
    assert status["latestRevisionFqdn"] == properties["latestRevisionFqdn"] != ""
    assert status["outboundIpAddresses"] == properties["outboundIpAddresses"] != []
    assert status["ingress"]["fqdn"] == properties["configuration"]["ingress"]["fqdn"] != ""
    assert status["identity"] == declared["identity"] | {n: body["identity"][n] for n in ("principalId", "tenantId")}
    assert status["secret"] == [{}, {"keyVaultSecretId": VAULTED, "identity": "system"}]
    for name in ("cors", "trafficWeight", "transport", "ipSecurityRestriction"):
        assert status["ingress"][name] == declared["ingress"][name]
    shown = status["template"]["container"][0]
    assert shown["ephemeralStorage"] == "8Gi"
    for name in ("livenessProbe", "readinessProbe", "startupProbe", "volumeMounts"):
        assert shown[name] == declared["template"]["container"][0][name]


def test_every_field_can_come_by_an_update_and_nested_ones_reset(shop):
    shop.settle(VAULT, app())
    assert shop.settle(VAULT, FULL) == [PUT]
    check_configuration(shop.configuration)
    check_template(shop.template)

    plain = copy.deepcopy(FULL)
    declared, template = fields(plain), fields(plain)["template"]
    declared["dapr"] = {"appId": "web"}
    declared["identity"] = {"type": "SystemAssigned"}
    declared["registry"] = [
        {"server": "registry.example", "username": "shop", "passwordSecretName": "db-login"},
        {"server": "other.example", "identity": "system"},
    ]
    declared["ingress"] = {
        "targetPort": 8080,
        "cors": {"allowedOrigins": ["*"]},
        "ipSecurityRestriction": [{"name": "a", "action": "Allow", "ipAddressRange": "10.0.0.1"}],
        "customDomain": [{"name": "shop.example"}],
    }
    template["volume"] = [{"name": "files"}]
    template["customScaleRule"] = [{"name": "c", "customRuleType": "redis", "metadata": {"listName": "jobs"}}]
    template["initContainer"] = [{"name": "migrate", "image": "registry.example/web:1"}]
    template["container"][0] |= {
        "env": [{"name": "MODE", "secretName": "db-login"}, {"name": "LOGIN", "value": "none"}],
        "volumeMounts": [{"name": "files", "path": "/files"}],
        "livenessProbe": [{"transport": "TCP", "port": 1}],
        "readinessProbe": [{"transport": "HTTP", "port": 2}],
        "startupProbe": [],
    }
    assert shop.settle(VAULT, plain) == [PUT]

    configuration, template = shop.configuration, shop.template
    ingress, (web,) = configuration["ingress"], template["containers"]
    assert (configuration["dapr"]["appPort"], configuration["dapr"]["appProtocol"]) == (None, "http")
    assert [(r["identity"], r["username"]) for r in configuration["registries"]] == [("system", ""), ("", "shop")]
    assert "userAssignedIdentities" not in shop.arm(PATH)["identity"]
    assert [ingress[name] for name in ("external", "allowInsecure", "transport")] == [False, False, "Auto"]
    assert (ingress["clientCertificateMode"], ingress["traffic"]) == (
        "Ignore",
        [{"latestRevision": True, "weight": 100}],
    )
    assert {name: value for name, value in ingress["corsPolicy"].items() if value} == {"allowedOrigins": ["*"]}
    assert ingress["ipSecurityRestrictions"] == [{"name": "a", "action": "Allow", "ipAddressRange": "10.0.0.1"}]
    assert ingress["customDomains"] == [{"name": "shop.example", "bindingType": "Disabled"}]
    assert template["volumes"] == [{"name": "files", "storageType": "EmptyDir"}]
    assert named(template["scale"]["rules"])["c"]["custom"] == {"type": "redis", "metadata": {"listName": "jobs"}}
    assert template["initContainers"][0].keys() == {"name", "image", "resources"}
    assert template["initContainers"][0]["resources"]["cpu"] == 0.5
    assert web["env"] == [{"name": "MODE", "secretRef": "db-login", "value": ""}, {"name": "LOGIN", "value": "none"}]
    assert web["volumeMounts"] == [{"volumeName": "files", "mountPath": "/files"}]
    timing = {"initialDelaySeconds": 0, "periodSeconds": 10, "timeoutSeconds": 1, "failureThreshold": 3}
    assert web["probes"] == [
        timing | {"type": "Liveness", "tcpSocket": {"port": 1}, "initialDelaySeconds": 1},
        timing | {"type": "Readiness", "httpGet": {"port": 2, "scheme": "HTTP"}, "successThreshold": 3},
    ]
    shop.assert_at_rest()


def test_an_ingress_changes_between_tcp_and_http(shop):
    shop.settle(app(ingress={"targetPort": 5432, "transport": "tcp", "exposedPort": 15432}))
    assert (shop.configuration["ingress"]["transport"], shop.configuration["ingress"]["exposedPort"]) == ("Tcp", 15432)
    shop.settle(app(ingress={"targetPort": 80}))
    assert (shop.configuration["ingress"]["transport"], shop.configuration["ingress"]["exposedPort"]) == ("Auto", 0)
    shop.edit(lambda properties: properties["configuration"]["ingress"].update(allowInsecure=True))
    shop.settle(app(ingress={"targetPort": 80, "transport": "tcp"}))
    assert shop.configuration["ingress"]["allowInsecure"] is False
    assert len(shop.revisions) == 1


def test_the_three_spellings_make_the_same_app(shop):
    declared = {"dapr": {"appId": "web"}, "ingress": {"targetPort": 80, "cors": {"allowedOrigins": ["*"]}}}
    older, namespaced = app(name="older", **declared), app(name="local", **declared)
    older["apiVersion"] = "containerapp.azure.upbound.io/v1beta1"
    fields(older)["ingress"]["cors"] = [fields(older)["ingress"]["cors"]]
    fields(older).update({name: [fields(older)[name]] for name in ("dapr", "ingress", "template")})
    fields(older)["secret"] = [secret_entry()]
    namespaced["apiVersion"] = "containerapp.azure.m.upbound.io/v1beta1"
    namespaced["metadata"]["namespace"] = "apps"
    fields(namespaced)["secret"] = [
        {"nameSecretRef": {"name": "vault", "key": "dbName"}, "valueSecretRef": {"name": "vault", "key": "db"}}
    ]
    shop.settle(VAULT, app(secret=[secret_entry()], **declared), older, namespaced)

    sent = [call.params["properties"] for call in shop.log if call.name == PUT]
    assert sent == [sent[0]] * 3
    assert sent[0]["configuration"]["secrets"] == [{"name": "db-login", "value": "first-value"}]
    assert shop.at_provider("ContainerApp/older")["ingress"][0]["cors"][0]["allowedOrigins"] == ["*"]
    assert shop.at_provider("ContainerApp/apps/local")["ingress"]["fqdn"].startswith("local.internal.")


def test_a_probes_transport_is_taken_in_any_case(shop):
    def probed(*transports):
        names = ("livenessProbe", "readinessProbe", "startupProbe")
        return app(container(**{n: [{"transport": t, "port": 80}] for n, t in zip(names, transports, strict=True)}))

    shop.settle(probed("http", "Https", "tcp"))
    probes = named(shop.template["containers"][0]["probes"], "type")
    assert [probes[name]["httpGet"]["scheme"] for name in ("Liveness", "Readiness")] == ["HTTP", "HTTPS"]
    assert probes["Startup"]["tcpSocket"] == {"port": 80}
    assert shop.settle(probed("HTTP", "HTTPS", "TCP")) == []

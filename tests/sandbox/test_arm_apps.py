import json
from urllib.request import Request, urlopen

import pytest
from azure.core.exceptions import ResourceExistsError

from tests.sandbox.azure_clients import APP, DEDICATED, ENVIRONMENT, IDENTITY, Azure, app, container, refused

MULTIPLE = {"activeRevisionsMode": "Multiple"}
USES_PASSWORD = [container(env=[{"name": "PASSWORD", "secretRef": "password"}])]
VAULTED = {"name": "api-key", "keyVaultUrl": "https://vault.example/secrets/key", "identity": "System"}


@pytest.fixture
def azure(cloud):
    azure = Azure(cloud)
    azure.put_group()
    azure.put_environment(workloadProfiles=[DEDICATED])
    return azure


def password(value):
    return {"secrets": [{"name": "password", "value": value}]}


def version(tag):
    return [container(image=f"registry.example/web:{tag}")]


def sized(*sizes):
    return [container(name=f"c{i}", resources={"cpu": cpu, "memory": size}) for i, (cpu, size) in enumerate(sizes)]


def follow(url):
    with urlopen(Request(url, headers={"Authorization": "Bearer user"})) as reply:
        return reply.status, json.loads(reply.read() or "null")


def headers_of(begin, *arguments):
    return begin("shop", "web", *arguments, polling=False, cls=lambda reply, *_: reply.http_response.headers).result()


def test_an_app_comes_back_respelt_and_filled_in_and_can_be_sent_back(cloud, azure):
    identity = {"type": "SystemAssigned,UserAssigned", "userAssignedIdentities": {IDENTITY: {}}}
    configuration = {
        "secrets": [{"name": "password", "value": "hush"}, VAULTED],
        "registries": [{"server": "registry.example", "identity": IDENTITY}],
        "ingress": {"external": True, "targetPort": 80, "transport": "auto"},
    }
    azure.put_app(app(configuration, identity, containers=USES_PASSWORD, volumes=[], scale={"minReplicas": 0}))
    shown = cloud.arm(APP)
    properties, echoed = shown["properties"], IDENTITY.replace("resourceGroups", "resourcegroups")
    configuration, template = properties["configuration"], properties["template"]
    assert (shown["id"], shown["location"]) == (APP.replace("containerApps", "containerapps"), "East US")
    assert shown["identity"]["type"] == "SystemAssigned, UserAssigned"
    assert list(shown["identity"]["userAssignedIdentities"]) == [configuration["registries"][0]["identity"]] == [echoed]
    assert (properties["managedEnvironmentId"], properties["workloadProfileName"]) == (ENVIRONMENT, "Consumption")
    assert configuration["secrets"] == [VAULTED | {"identity": "system"}, {"name": "password"}]
    assert (configuration["maxInactiveRevisions"], configuration["dapr"]) == (100, None)
    ingress, domain = configuration["ingress"], cloud.arm(ENVIRONMENT)["properties"]["defaultDomain"]
    assert (ingress["transport"], ingress["exposedPort"], ingress["fqdn"]) == ("Auto", 0, f"web.{domain}")
    assert ingress["traffic"] == [{"weight": 100, "latestRevision": True}]
    assert properties["latestRevisionFqdn"] == f"{properties['latestRevisionName']}.{domain}"
    assert (template["revisionSuffix"], template["volumes"]) == ("", None)
    assert (template["scale"]["minReplicas"], template["scale"]["maxReplicas"]) == (None, 10)
    assert template["containers"][0]["resources"] == {"cpu": 0.5, "memory": "1Gi", "ephemeralStorage": "2Gi"}
    assert template["containers"][0]["env"] == [{"name": "PASSWORD", "secretRef": "password", "value": ""}]

    model = azure.apps.get("shop", "web")
    with refused("ContainerAppSecretInvalid", "password"):
        azure.put_app(model)
    model.properties.configuration.secrets = [s.as_dict() for s in azure.apps.list_secrets("shop", "web").value]
    azure.put_app(model)
    assert cloud.arm(APP) | {"systemData": None} == shown | {"systemData": None}
    assert cloud.running_secrets(APP) == {properties["latestRevisionName"]: {"password": "hush"}}


def test_a_patch_keeps_what_a_put_drops(cloud, azure):
    ingress = {"targetPort": 80, "customDomains": [{"name": "shop.example"}]}
    azure.put_app(app(password("hush") | {"ingress": ingress}, {"type": "SystemAssigned"}) | {"tags": {"a": "1"}})
    with refused("CustomDomainInUse"):
        azure.put_app(app({"ingress": ingress}), "rival")
    patch = {"tags": {"a": None, "b": "2"}, "properties": {"configuration": {"ingress": {"targetPort": 81}}}}
    patched = azure.apps.begin_update("shop", "web", patch).result()
    kept = patched.properties.configuration.ingress
    assert (patched.tags, kept.target_port, kept.custom_domains[0].name) == ({"b": "2"}, 81, "shop.example")
    assert kept.fqdn.startswith("web.internal.")
    assert cloud.arm(f"{APP}/listSecrets", "POST") == {"value": password("hush")["secrets"]}

    replaced = azure.put_app(app({"ingress": {"targetPort": 80}}))
    assert replaced["properties"]["configuration"]["ingress"]["customDomains"] is None
    assert (replaced["identity"], replaced.get("tags")) == ({"type": "None"}, None)
    assert azure.apps.list_secrets("shop", "web").value == []


def test_an_operation_is_followed_at_its_url_and_holds_off_other_writes(cloud, azure):
    cloud.set_transition_seconds(30)
    headers = headers_of(azure.apps.begin_create_or_update, app(containers=version("missing")))
    status_url = headers["Azure-AsyncOperation"]
    assert (headers["Retry-After"], follow(status_url)[1]["status"]) == ("30", "InProgress")
    assert len(status_url) > 2800
    assert cloud.arm(APP)["properties"]["provisioningState"] == "InProgress"
    for write in (lambda: azure.put_app(app()), lambda: azure.apps.begin_delete("shop", "web")):
        with refused("ContainerAppOperationInProgress", status=409) as caught:
            write()
        assert caught.type is ResourceExistsError

    cloud.advance(30)
    status = follow(status_url)[1]
    assert (status["status"], status["error"]["code"]) == ("Failed", "ContainerAppOperationError")
    assert "web:missing" in status["error"]["message"]
    assert cloud.arm(APP)["properties"]["provisioningState"] == "Failed"
    assert azure.active_revisions() == {}

    assert azure.put_app(app(revisionSuffix="good"))["properties"]["provisioningState"] == "Succeeded"
    for broken in (
        app(containers=version("missing")),
        app({"secrets": [VAULTED]}),
        app({"secrets": [VAULTED | {"keyVaultUrl": "https://v.example/secrets/missing"}]}, {"type": "SystemAssigned"}),
    ):
        with refused("ContainerAppOperationError"):
            azure.put_app(broken)
        assert azure.active_revisions() == {"web--good": True}

    result_url = headers_of(azure.apps.begin_delete)["Location"]
    assert follow(result_url) == (202, None)
    cloud.advance(30)
    assert (follow(result_url), cloud.arm(APP)) == ((204, None), None)


def test_a_suffix_serves_once(azure):
    azure.put_app(app(revisionSuffix="foo"))
    azure.put_app(app(revisionSuffix="foo"))
    azure.put_app(app())
    assert azure.active_revisions() == {"web--foo": True}
    with refused("ContainerAppOperationError", "'foo' already exists"):
        azure.put_app(app(revisionSuffix="foo", containers=version(2)))
    azure.put_app(app(containers=version(2)))
    assert azure.active_revisions() == {"web--foo": False, "web--0000001": True}
    with refused("RevisionModeConflict"):
        azure.revisions.activate_revision("shop", "web", "web--foo")

    again = azure.put_app(app(revisionSuffix="foo"))["properties"]
    assert (again["provisioningState"], again["latestRevisionName"]) == ("Succeeded", "web--0000001")
    azure.put_app(app({"maxInactiveRevisions": 1}, revisionSuffix="bar"))
    assert azure.active_revisions() == {"web--0000001": False, "web--bar": True}
    with refused("ContainerAppOperationError", "'foo' already exists"):
        azure.put_app(app(revisionSuffix="foo"))


def test_revisions_share_traffic_and_hold_secrets_until_restarted(cloud, azure):
    azure.put_app(app(MULTIPLE | password("old"), revisionSuffix="a", containers=USES_PASSWORD))
    traffic = [{"revisionName": "web--a", "weight": 70}, {"revisionName": "web--b", "weight": 30}]
    split = MULTIPLE | {"ingress": {"targetPort": 80, "traffic": traffic}}
    azure.put_app(app(split | password("new"), revisionSuffix="b", containers=USES_PASSWORD))
    assert [r.properties.traffic_weight for r in azure.revisions.list_revisions("shop", "web")] == [70, 30]
    assert cloud.running_secrets(APP) == {"web--a": {"password": "old"}, "web--b": {"password": "new"}}
    azure.revisions.restart_revision("shop", "web", "web--a")
    assert cloud.running_secrets(APP)["web--a"] == {"password": "new"}

    azure.revisions.deactivate_revision("shop", "web", "web--a")
    assert azure.revisions.get_revision("shop", "web", "web--a").properties.running_state == "Stopped"
    with refused("RevisionNotActive"):
        azure.revisions.restart_revision("shop", "web", "web--a")
    with refused("ContainerAppSecretInUse", "web--b"):
        azure.put_app(app(MULTIPLE))
    azure.put_app(app(MULTIPLE | password("newest"), revisionSuffix="c"))
    azure.revisions.activate_revision("shop", "web", "web--a")
    assert cloud.running_secrets(APP) == {"web--a": {"password": "newest"}, "web--b": {"password": "new"}, "web--c": {}}

    azure.put_app(app(password("newest")))
    azure.put_app(app(MULTIPLE))
    assert cloud.running_secrets(APP) == {"web--c": {}}
    with refused("ContainerAppSecretRefNotFound"):
        azure.revisions.activate_revision("shop", "web", "web--a")
    with refused("RevisionNotFound", status=404):
        azure.revisions.get_revision("shop", "web", "web--z")


def test_sizes_and_place_depend_on_the_environment(azure):
    azure.put_environment("legacy", environmentMode="ConsumptionOnly")
    legacy = {"environmentId": ENVIRONMENT.replace("main", "legacy")}
    azure.put_app(app(containers=sized((0.1, "0.2Gi"), (0.65, "1.3Gi"), (3.25, "6.5Gi"))))
    azure.put_app(app(properties={"workloadProfileName": "big"}, containers=sized((5.1, "3Gi"))))
    with refused("ContainerAppInvalidResourceTotal"):
        azure.put_app(app(properties=legacy, containers=sized((2.25, "4.5Gi"))), "old")
    assert azure.put_app(app(properties=legacy), "old")["properties"]["workloadProfileName"] is None
    with refused("ContainerAppEnvironmentMismatch"):
        azure.put_app(app(properties=legacy))
    with refused("InvalidResourceLocation", status=409):
        azure.put_app(app() | {"location": "westus"})
    with refused("ContainerAppLocationMismatch"):
        azure.put_app(app() | {"location": "westus"}, "far")
    azure.put_group("other")
    with refused("ContainerAppNameConflictInCluster"):
        azure.put_app(app(), group="other")


def ingress(**fields):
    return app({"ingress": {"targetPort": 80} | fields})


def probed(**fields):
    return app(containers=[container(probes=[{"type": "Liveness", "tcpSocket": {"port": 80}} | fields])])


def ruled(**fields):
    return app(scale={"rules": [{"name": "busy"} | fields]})


def restricted(*rules):
    rules = [{"name": f"r{i}", "action": action, "ipAddressRange": block} for i, (action, block) in enumerate(rules)]
    return ingress(ipSecurityRestrictions=rules)


HALF = {"latestRevision": True, "weight": 50}
REFUSALS = [
    ("InvalidRequestContent", "ingress.externalEnabled", ingress(externalEnabled=True)),
    ("InvalidRequestContent", "an integer", ingress(targetPort="80")),
    ("InvalidRequestContent", "one of", ingress(transport="udp")),
    ("InvalidRequestContent", "port' is required", probed(tcpSocket={})),
    ("InvalidRequestContent", "a string", ruled(http={"metadata": {"concurrentRequests": 40}})),
    ("ManagedEnvironmentNotFound", "", app(properties={"environmentId": f"{ENVIRONMENT}2"})),
    ("LinkedInvalidPropertyId", "", app(properties={"environmentId": "main"})),
    ("WorkloadProfileNotFound", "", app(properties={"workloadProfileName": "huge"})),
    ("MissingIdentityIds", "", app(identity={"type": "UserAssigned"})),
    ("InvalidIdentityType", "", app(identity={"type": "None", "userAssignedIdentities": {IDENTITY: {}}})),
    ("ContainerAppSecretInvalid", "name", app({"secrets": [{"value": "hush"}]})),
    ("ContainerAppSecretInvalid", "name", app({"secrets": [{"name": "Upper", "value": "hush"}]})),
    ("ContainerAppSecretInvalid", "value", app(password(""))),
    ("ContainerAppSecretInvalid", "identity", app({"secrets": [VAULTED | {"identity": ""}]})),
    ("ContainerAppSecretKeyVaultUrlInvalid", "", app({"secrets": [VAULTED | {"keyVaultUrl": "key"}]})),
    ("DuplicateName", "secret", app({"secrets": password("hush")["secrets"] * 2})),
    ("ContainerAppSecretRefNotFound", "password", app(containers=USES_PASSWORD)),
    ("ContainerAppSecretRefNotFound", "key", ruled(custom={"type": "redis", "auth": [{"secretRef": "key"}]})),
    ("ContainerAppInvalidRegistry", "", app({"registries": [{"server": "r.example", "username": "me"}]})),
    (
        "ContainerAppRegistriesPasswordSecretRefNotFound",
        "",
        app({"registries": [{"server": "r.example", "username": "me", "passwordSecretRef": "key"}]}),
    ),
    ("ContainerAppContainersRequired", "", app(containers=[])),
    ("DuplicateName", "container", app(initContainers=[container()])),
    ("ContainerAppInvalidContainerName", "", app(containers=[container(name="c" * 47)])),
    ("ContainerAppInvalidImageFormat", "", app(containers=[container(image="")])),
    ("ContainerAppInvalidPropertyValue", "Gi", app(containers=sized((0.5, "1024Mi")))),
    ("ContainerAppInvalidResourceTotal", "", app(containers=sized((0.5, "2Gi")))),
    ("ContainerAppInvalidResourceTotal", "", app(containers=sized((0.25, "0.5Gi"), (0.1, "0.2Gi")))),
    ("ContainerAppInvalidResourceTotal", "", app(containers=sized((4, "8Gi"), (0.25, "0.5Gi")))),
    ("ContainerAppInitContainersInvalidCpu", "c0", app(initContainers=sized((0.75, "1Gi")))),
    ("ContainerAppVolumeNotFound", "", app(containers=[container(volumeMounts=[{"volumeName": "v"}])])),
    ("ContainerAppInvalidPropertyValue", "storageName", app(volumes=[{"name": "v", "storageType": "AzureFile"}])),
    ("ContainerAppProbeInvalid", "", probed(httpGet={"port": 80})),
    ("InvalidParameterValue", "failureThreshold", probed(failureThreshold=31)),
    ("InvalidParameterValue", "successThreshold", probed(successThreshold=3)),
    ("InvalidParameterValue", "minReplicas", app(scale={"minReplicas": 11})),
    ("ContainerAppInvalidScaleRule", "exactly one", ruled(http={}, tcp={})),
    ("ContainerAppInvalidScaleRule", "queueName", ruled(azureQueue={})),
    ("ContainerAppInvalidRevisionName", "", app(revisionSuffix="v1.0")),
    ("ContainerAppInvalidIngress", "exposedPort", ingress(exposedPort=80)),
    ("ContainerAppTcpRequiresVnet", "", ingress(transport="tcp", external=True)),
    ("ContainerAppInvalidIngressTraffic", "total 50", ingress(traffic=[HALF])),
    ("ContainerAppInvalidIngressTraffic", "either", ingress(traffic=[{"weight": 100}])),
    ("ContainerAppInvalidIngressTraffic", "Multiple", ingress(traffic=[HALF, {"revisionName": "a", "weight": 50}])),
    ("ContainerAppInvalidIngressTraffic", "web--a", ingress(traffic=[{"revisionName": "web--a", "weight": 100}])),
    ("IpRestrictionsMixedActions", "", restricted(("Allow", "10.0.0.0/8"), ("Deny", "10.0.0.1"))),
    ("IpRestrictionsAddressEnteredInvalid", "", restricted(("Allow", "10.0.0.0/33"))),
    ("CertificateMissing", "", ingress(customDomains=[{"name": "shop.example", "bindingType": "SniEnabled"}])),
]


def test_a_refused_write_changes_nothing_and_shows_no_secret(cloud, azure):
    for name in ("Web", "a--b", "web-", "1web", "w" * 33):
        with refused("ContainerAppInvalidName"):
            azure.put_app(app(), name)
    assert list(azure.apps.list_by_subscription()) == []
    for code, text, body in REFUSALS:
        with refused(code, text) as caught:
            azure.put_app(body)
        assert "hush" not in str(caught.value)
    assert cloud.arm(APP) is None

    azure.put_app(app())
    before = cloud.arm(APP)
    with refused("ContainerAppInvalidResourceTotal"):
        azure.apps.begin_update("shop", "web", app({"ingress": {}}, containers=sized((0.5, "2Gi"))))
    assert cloud.arm(APP) == before

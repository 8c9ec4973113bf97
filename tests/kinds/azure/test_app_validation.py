"""What Azure is certain to refuse is refused on arrival."""

import pytest

from tests.kinds.azure.apps import IDENTITY, app, container, key, secret_entry
from tests.support.builders import with_spec
from tests.support.validation import errors_in

WEB = "template.container[0]"
LATEST = {"latestRevision": True, "percentage": 50}
RULE = {"name": "a", "action": "Allow", "ipAddressRange": "10.0.0.0/8"}
HTTP_RULE = {"name": "busy", "concurrentRequests": "5"}


def ingress(**fields):
    return app(ingress={"targetPort": 80} | fields)


def probed(kind, **fields):
    return app(container(**{f"{kind}Probe": [{"transport": "TCP", "port": 80} | fields]}))


def sized(*sizes, **fields):
    return app(*(container(name=f"c{i}", cpu=cpu, memory=memory) for i, (cpu, memory) in enumerate(sizes)), **fields)


REFUSED = [
    *((app(name=name), "metadata.name", "2 to 32") for name in ("a--b", "1web", "a.b", "w" * 33)),
    (app(containerAppEnvironmentId="main"), "containerAppEnvironmentId", ""),
    (app(containerAppEnvironmentId=""), "containerAppEnvironmentId", ""),
    (app(revisionMode="Both"), "revisionMode", "Single"),
    (app(template={"container": []}), "template.container", ""),
    (app(container(name="c" * 47)), f"{WEB}.name", ""),
    (app(container(image=None)), f"{WEB}.image", "required"),
    (app(container(memory="512Mi")), f"{WEB}.memory", "0.5Gi"),
    (app(container(memory="1.125Gi")), f"{WEB}.memory", ""),
    (app(container(cpu=0)), f"{WEB}.cpu", ""),
    (sized((0.5, "2Gi")), "template.container", "total 0.5 cpu and 2Gi"),
    (sized((0.25, "0.5Gi"), (0.1, "0.2Gi")), "template.container", "0.35 cpu"),
    (sized((4, "8Gi"), (0.25, "0.5Gi"), workloadProfileName="Consumption"), "template.container", "up to 4"),
    (app(template={"initContainer": [container(name="a", cpu=0.75)]}), "template.initContainer[0].cpu", "0.5 cpu"),
    (app(template={"initContainer": [container()]}), "template.initContainer[0].name", "twice"),
    (app(container(env=[{"name": "A"}] * 2)), f"{WEB}.env[1].name", "twice"),
    (app(container(env=[{"name": "A", "secretName": "UPPER"}])), f"{WEB}.env[0].secretName", ""),
    (app(container(volumeMounts=[{"name": "v", "path": "/v"}])), f"{WEB}.volumeMounts[0].name", "no volume named v"),
    (app(template={"volume": [{"name": "v", "storageType": "AzureFile"}]}), "template.volume[0].storageName", ""),
    (probed("liveness", failureCountThreshold=31), f"{WEB}.livenessProbe[0].failureCountThreshold", "30"),
    (probed("readiness", failureCountThreshold=49), f"{WEB}.readinessProbe[0].failureCountThreshold", "48"),
    (probed("startup", initialDelay=61), f"{WEB}.startupProbe[0].initialDelay", "60"),
    (probed("startup", path="/"), f"{WEB}.startupProbe[0].path", "HTTP"),
    (app(container(startupProbe=[{"transport": "TCP", "port": 1}] * 2)), f"{WEB}.startupProbe", ""),
    (app(template={"minReplicas": 11}), "template.minReplicas", "which is 10"),
    (app(template={"revisionSuffix": "v1.0"}), "template.revisionSuffix", ""),
    (app(template={"httpScaleRule": [HTTP_RULE], "tcpScaleRule": [HTTP_RULE]}), "template.tcpScaleRule[0].name", ""),
    (ingress(exposedPort=80), "ingress.exposedPort", "tcp"),
    (ingress(transport="tcp", allowInsecureConnections=True), "ingress.allowInsecureConnections", "tcp"),
    (ingress(trafficWeight=[LATEST]), "ingress.trafficWeight", "total 50"),
    (ingress(trafficWeight=[{"percentage": 100}]), "ingress.trafficWeight[0]", "latestRevision"),
    (ingress(trafficWeight=[LATEST, {"revisionSuffix": "a", "percentage": 50}]), "ingress.trafficWeight", "Multiple"),
    (
        ingress(ipSecurityRestriction=[RULE, RULE | {"name": "b", "action": "Deny"}]),
        "ingress.ipSecurityRestriction",
        "",
    ),
    (
        ingress(ipSecurityRestriction=[RULE | {"ipAddressRange": "10.0.0.0/33"}]),
        "ingress.ipSecurityRestriction[0].ipAddressRange",
        "IPv4",
    ),
    (ingress(cors={"allowedOrigins": []}), "ingress.cors.allowedOrigins", ""),
    (ingress(customDomain=[{"name": "a.example"}, {"name": "A.example"}]), "ingress.customDomain[1].name", "twice"),
    (
        ingress(customDomain=[{"name": "a.example", "certificateBindingType": "SniEnabled"}]),
        "ingress.customDomain[0].certificateId",
        "required",
    ),
    (app(identity={"type": "UserAssigned"}), "identity.identityIds", "required"),
    (app(identity={"type": "SystemAssigned", "identityIds": [IDENTITY]}), "identity.identityIds", "UserAssigned"),
    (app(identity={"type": "UserAssigned", "identityIds": ["puller"]}), "identity.identityIds[0]", ""),
    (app(registry=[{"server": "r.example", "username": "me"}]), "registry[0]", "either"),
    (
        app(registry=[{"server": "r.example", "username": "me", "identity": "system"}]),
        "registry[0].identity",
        "username",
    ),
    (app(secret=[{"nameSecretRef": key("name")}]), "secret[0]", "needs a valueSecretRef"),
    (app(secret=[secret_entry() | {"identity": "System"}]), "secret[0]", "together"),
    (app(secret=[secret_entry()] * 2), "secret[1].nameSecretRef", "twice"),
    (
        with_spec(app(secret=[{"valueSecretRef": key("db")}]), initProvider={"secret": [secret_entry()]}),
        "secret[0]",
        "needs nameSecretRef in forProvider",
    ),
]


@pytest.mark.parametrize(("document", "path", "text"), REFUSED, ids=[path for _, path, _ in REFUSED])
def test_refused(document, path, text):
    errors = errors_in(document)
    assert list(errors) == [path]
    assert text in errors[path]


def test_sizes_count_in_total_and_only_in_the_consumption_profile():
    assert errors_in(sized((0.1, "0.2Gi"), (0.2, "0.4Gi"), (3.7, "7.40Gi"))) == {}
    assert errors_in(sized((5.1, "3Gi"), workloadProfileName="big")) == {}


def test_an_observer_needs_only_the_group():
    observer = with_spec(app(), forProvider={"resourceGroupName": "shop"}, managementPolicies=["Observe"])
    assert errors_in(observer) == {}

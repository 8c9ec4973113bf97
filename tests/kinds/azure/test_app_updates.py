"""An update changes what is declared, keeps the rest, and outlasts Azure's refusals."""

from collections import Counter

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
    named,
    secret_entry,
)
from tests.support.builders import annotated, named_externally, secret, with_spec

INGRESS = {"targetPort": 80}


@pytest.fixture
def shop(estate):
    return Shop(estate)


def bind_domain(properties):
    domain = {"name": "theirs.example", "certificateId": CERTIFICATE, "bindingType": "SniEnabled"}
    ingress = properties["configuration"]["ingress"]
    ingress["customDomains"] = [*(ingress["customDomains"] or ()), domain]


def test_an_update_keeps_all_that_others_added(shop):
    def declared(tag, *domains):
        web = container(
            tag, env=[{"name": f"OURS_{tag}", "value": "1"}], livenessProbe=[{"transport": "TCP", "port": tag}]
        )
        template = {
            "azureQueueScaleRule": [{"name": "q", "queueName": "orders", "queueLength": tag}],
            "initContainer": [container(tag, name="migrate")],
        }
        ingress = {"targetPort": tag, "customDomain": [{"name": name} for name in domains]}
        return app(web, template=template, ingress=ingress, dapr={"appId": f"web{tag}"}, tags={f"ours{tag}": "1"})

    def meddle(properties):
        configuration, template = properties["configuration"], properties["template"]
        bind_domain(properties)
        configuration["ingress"]["stickySessions"] = {"affinity": "sticky"}
        configuration["dapr"]["logLevel"] = "debug"
        configuration["registries"] = [{"server": "theirs.example", "identity": IDENTITY}]
        template["containers"][0]["env"].append({"name": "THEIRS", "value": "2"})
        template["containers"][0]["probes"][0] |= {"terminationGracePeriodSeconds": 9, "timeoutSeconds": 7}
        template["containers"].append({"name": "agent", "image": "agent:1"})
        template["initContainers"][0]["args"] = ["--theirs"]
        template["scale"]["rules"][0]["azureQueue"]["accountName"] = "theirs"
        template["scale"]["rules"].append({"name": "r", "http": {"metadata": {"concurrentRequests": "5"}}})
        template["volumes"] = [{"name": "keys", "storageType": "Secret"}]
        identity = {"type": "UserAssigned", "userAssignedIdentities": {IDENTITY: {}}}
        return {"identity": identity, "tags": shop.arm(PATH)["tags"] | {"theirs": "2"}}

    shop.settle(declared(1, "ours.example"))
    shop.edit(meddle)
    shop.assert_at_rest()
    assert shop.settle(declared(2)) == [PUT]

    body, configuration, template = shop.arm(PATH), shop.configuration, shop.template
    web, agent = template["containers"]
    assert (web["image"], list(named(web["env"])), agent["name"]) == (
        container(2)["image"],
        ["OURS_2", "THEIRS"],
        "agent",
    )
    assert web["probes"][0].items() >= {"terminationGracePeriodSeconds": 9, "timeoutSeconds": 7}.items()
    assert web["probes"][0]["tcpSocket"] == {"port": 2}
    assert (template["initContainers"][0]["args"], list(named(template["volumes"]))) == (["--theirs"], ["keys"])
    assert template["scale"]["rules"] == [
        {"name": "q", "azureQueue": {"queueName": "orders", "queueLength": 2, "accountName": "theirs"}},
        {"name": "r", "http": {"metadata": {"concurrentRequests": "5"}}},
    ]
    (domain,) = configuration["ingress"]["customDomains"]
    assert (domain["name"], domain["bindingType"]) == ("theirs.example", "SniEnabled")
    assert configuration["ingress"]["stickySessions"] == {"affinity": "sticky"}
    assert (configuration["dapr"]["appId"], configuration["dapr"]["logLevel"]) == ("web2", "debug")
    assert (configuration["registries"][0]["server"], body["identity"]["type"]) == ("theirs.example", "UserAssigned")
    assert {name for name in body["tags"] if ":" not in name} == {"ours2", "theirs"}


def test_a_domain_bound_between_the_read_and_the_write_is_kept(shop):
    shop.settle(app(ingress=INGRESS))
    reads = []

    def bind_before_the_second(call):
        reads.append(call)
        if len(reads) == 2:
            stored = shop.cloud.application.azure.store.resources[PATH.lower()].body
            stored["properties"]["configuration"]["ingress"]["customDomains"] = [{"name": "theirs.example"}]
        return False

    shop.fail("arm:GET containerApps", when=bind_before_the_second)
    assert shop.settle(app(ingress=INGRESS | {"customDomain": [{"name": "ours.example"}]})) == [PUT]
    assert set(named(shop.configuration["ingress"]["customDomains"])) == {"ours.example", "theirs.example"}


def test_what_only_init_provider_gives_is_left_to_a_pipeline(shop):
    def declared(mode):
        web = {"name": "web", "cpu": 0.5, "memory": "1Gi", "env": [{"name": "MODE", "value": mode}]}
        document = app(web, template={"initContainer": [{"name": "migrate", "args": [mode]}]})
        first = [{"image": "registry.example/web:1"}]
        return with_spec(document, initProvider={"template": {"container": first, "initContainer": first}})

    def deploy(properties):
        for name in ("containers", "initContainers"):
            assert properties["template"][name][0]["image"] == "registry.example/web:1"
            properties["template"][name][0]["image"] = "registry.example/web:7"

    shop.settle(declared("a"))
    shop.edit(deploy)
    shop.assert_at_rest()
    shop.settle(declared("b"))
    (web,), (migrate,) = shop.template["containers"], shop.template["initContainers"]
    assert (web["image"], migrate["image"]) == ("registry.example/web:7",) * 2
    assert (web["env"][0]["value"], migrate["args"]) == ("b", ["b"])


def test_drift_is_repaired_whichever_alternative_took_the_place(shop):
    rules = [{"name": "office", "action": "Allow", "ipAddressRange": "203.0.113.0/24"}]
    declared = app(
        container(env=[{"name": "MODE", "value": "live"}], livenessProbe=[{"transport": "HTTP", "port": 80}]),
        ingress=INGRESS | {"ipSecurityRestriction": rules},
        identity={"type": "SystemAssigned"},
        registry=[{"server": "registry.example", "identity": "system"}],
    )

    def meddle(properties):
        configuration, (web,) = properties["configuration"], properties["template"]["containers"]
        configuration["secrets"] = [{"name": "theirs", "value": "x"}]
        configuration["registries"] = [{"server": "registry.example", "username": "u", "passwordSecretRef": "theirs"}]
        configuration["ingress"]["ipSecurityRestrictions"].append(
            rules[0] | {"name": "all", "ipAddressRange": "0.0.0.0/0"}
        )
        web["env"] = [{"name": "MODE", "secretRef": "theirs"}]
        web["probes"] = [{"type": "Liveness", "tcpSocket": {"port": 80}}]

    shop.settle(declared)
    configuration, template = shop.configuration, shop.template
    shop.edit(meddle)
    shop.sweep()
    shop.assert_settled()
    assert (shop.configuration, shop.template) == (configuration | {"secrets": [{"name": "theirs"}]}, template)
    removed = {change["path"] for change in shop.events("DriftRepaired")[0]["changes"] if change["to"] is None}
    assert removed >= {
        "spec.forProvider.template.container[web].env[MODE].secretName",
        "spec.forProvider.registry[registry.example].username",
    }


@pytest.mark.parametrize("holder", ["container", "initContainer"])
def test_an_empty_variable_takes_the_place_of_a_secret_that_someone_else_gave_it(shop, holder):
    def meddle(properties):
        properties["configuration"]["secrets"] = [{"name": "theirs", "value": "x"}]
        properties["template"][f"{holder}s"][0]["env"] = [{"name": "TOKEN", "secretRef": "theirs"}]

    def declared(**fields):
        return app(template={holder: [container(name="first", **fields)]})

    shop.settle(declared())
    shop.edit(meddle)
    assert shop.settle(declared(env=[{"name": "TOKEN", "value": ""}])) == [PUT]
    assert shop.template[f"{holder}s"][0]["env"] == [{"name": "TOKEN", "value": ""}]
    shop.assert_at_rest()
    assert shop.settle(declared(env=[{"name": "TOKEN"}])) == []


def test_a_declared_entry_replaces_its_namesake_of_another_kind(shop):
    def meddle(properties):
        template, http = properties["template"], {"metadata": {"concurrentRequests": "5"}}
        template["scale"]["rules"] = [{"name": "load", "http": http}, {"name": "theirs", "http": http}]
        template["initContainers"] = [{"name": "proxy", "image": "proxy:1"}]

    shop.settle(app())
    shop.edit(meddle)
    rule = {"name": "load", "customRuleType": "cpu", "metadata": {"value": "70"}}
    assert shop.settle(app(container(), container(name="proxy"), template={"customScaleRule": [rule]})) == [PUT]
    rules = {rule.pop("name"): list(rule) for rule in shop.template["scale"]["rules"]}
    assert (rules, shop.template["initContainers"]) == ({"load": ["custom"], "theirs": ["http"]}, None)


def test_a_zero_that_crossplane_takes_for_unset_is_not_sent(shop):
    def declared(number):
        return app(template={"terminationGracePeriodSeconds": number}, dapr={"appId": "web", "appPort": number})

    for number, held in ((0, None), (45, 45), (0, None)):
        assert shop.settle(declared(number)) == [PUT]
        assert shop.template["terminationGracePeriodSeconds"] == shop.configuration["dapr"]["appPort"] == held
    shop.assert_at_rest()


def test_init_containers_run_in_the_declared_order(shop):
    def declared(names):
        return app(template={"initContainer": [container(name=name, args=[name]) for name in names]})

    shop.settle(declared("ab"))
    assert shop.settle(declared("ba")) == [PUT]
    assert [(c["name"], c["args"]) for c in shop.template["initContainers"]] == [("b", ["b"]), ("a", ["a"])]


def test_an_init_container_may_give_only_its_cpu_or_only_its_memory(shop):
    halves = [{"name": "a", "image": "a:1", "cpu": 0.25}, {"name": "b", "image": "b:1", "memory": "0.5Gi"}]
    for count in (1, 2):
        shop.settle(app(template={"initContainer": halves[:count]}))
    sizes = [(c["resources"]["cpu"], c["resources"]["memory"]) for c in shop.template["initContainers"]]
    assert sizes == [(0.25, "1Gi"), (0.5, "0.5Gi")]


SMALL, LARGE = {"cpu": 0.25, "memory": "0.5Gi"}, {"cpu": 1, "memory": "2Gi"}


@pytest.mark.parametrize(("size", "init_size"), [(SMALL, {}), (LARGE, {}), (LARGE, LARGE)])
def test_an_init_container_without_a_size_fits_a_small_app(shop, size, init_size):
    setup = {"name": "setup", "image": "setup:1"}
    shop.settle(app(template={"container": [container(**size)], "initContainer": [setup | init_size]}))
    shop.settle(app(template={"container": [container(2, **SMALL)], "initContainer": [setup]}))
    assert shop.template["initContainers"][0]["resources"].items() >= SMALL.items()
    assert shop.template["containers"][0]["image"].endswith(":2")


def test_an_init_container_takes_the_small_default_in_a_dedicated_profile_too(shop):
    for size in ({"cpu": 0.1, "memory": "0.2Gi"}, {"cpu": 0.1}, {}):
        setup = {"name": "setup", "image": "setup:1"} | size
        template = {"container": [container(cpu=0.3, memory="0.7Gi")], "initContainer": [setup]}
        shop.settle(app(workloadProfileName="big", template=template))
        assert shop.template["initContainers"][0]["resources"].items() >= (SMALL | size).items()


def test_an_export_is_adopted_without_a_change_despite_respellings(shop):
    shop.arm(
        PATH,
        "PUT",
        {
            "location": "northeurope",
            "identity": {"type": "SystemAssigned,UserAssigned", "userAssignedIdentities": {IDENTITY: {}}},
            "properties": {
                "managedEnvironmentId": ENVIRONMENT,
                "configuration": {
                    "secrets": [{"name": "db-login", "value": "first-value"}],
                    "registries": [{"server": "registry.example", "identity": IDENTITY}],
                    "ingress": INGRESS | {"customDomains": [{"name": "shop.example"}]},
                },
                "template": {
                    "revisionSuffix": "one",
                    "containers": [{"name": "web", "image": container()["image"], "env": [{"name": "EMPTY"}]}],
                    "scale": {"rules": [{"name": "t", "tcp": {"metadata": {"concurrentRequests": "9"}}}]},
                },
            },
        },
    )
    shop.advance(60)
    weights = [{"latestRevision": True, "percentage": 100, "label": "", "revisionSuffix": ""}]
    export = app(
        container(memory="1.0Gi", args=[], env=[{"name": "EMPTY", "value": "", "secretName": ""}]),
        template={
            "minReplicas": 0,
            "revisionSuffix": "one",
            "tcpScaleRule": [{"name": "t", "concurrentRequests": "9"}],
        },
        containerAppEnvironmentId=ENVIRONMENT.upper(),
        resourceGroupName="SHOP",
        workloadProfileName="",
        secret=[secret_entry() | {"identity": "", "keyVaultSecretId": ""}],
        identity={"type": "SystemAssigned, UserAssigned", "identityIds": [IDENTITY.upper()]},
        registry=[{"server": "Registry.example", "identity": IDENTITY, "username": "", "passwordSecretName": ""}],
        ingress=INGRESS
        | {"transport": "auto", "exposedPort": 0, "clientCertificateMode": "", "trafficWeight": weights}
        | {"customDomain": [{"name": "Shop.example", "certificateId": ""}]},
    )
    writes = shop.settle(secret("vault", dbName="db-login", db="first-value"), named_externally(export, "web"))
    assert [name for name in writes if "tags" not in name] == []
    assert shop.reasons(WEB) == ["Accepted", "Adopted", "Ready"]
    shop.assert_at_rest()


def test_a_failed_app_says_why_and_can_be_repaired_or_deleted(shop):
    shop.apply(app(container("missing")))
    assert shop.condition(WEB, "Ready")["status"] == "False"
    assert "web:missing' cannot be pulled" in shop.message(WEB, "Ready")
    shop.assert_at_rest()

    assert shop.settle(app(container(2))) == [PUT]
    assert shop.reasons(WEB).count("Created") == 1
    assert shop.events("Adopted") == []

    shop.apply(app(container("missing")))
    assert "cannot be pulled" in shop.message(WEB, "Ready")
    shop.apply()
    assert (shop.arm(PATH), shop.records()) == (None, {})


def test_conflicts_throttling_and_a_busy_environment_are_waited_out(shop):
    for tag, code, status in (
        (1, "ContainerAppOperationInProgress", 409),
        (2, "TooManyRequests", 429),
        (3, "ManagedEnvironmentNotProvisioned", 400),
    ):
        shop.fail(PUT, code, status, times=2, retry_after=None if status == 400 else 40)
        shop.apply(app(container(tag)), seconds=0 if status == 400 else 30)
        assert status == 400 or shop.cloud_writes().count(PUT) == 3 * tag - 2
        shop.run(600)
        shop.assert_settled()
        assert shop.template["containers"][0]["image"] == container(tag)["image"]
    assert shop.events("Failed") == []


def test_a_new_app_waits_for_an_environment_that_is_not_ready(shop):
    shop.fail(PUT, "ManagedEnvironmentNotReadyForAppCreation", 400, times=2)
    assert shop.settle(app()) == [PUT] * 3
    assert shop.events("Failed") == []


def test_another_environment_is_refused(shop):
    shop.settle(app())
    start = len(shop.log)
    shop.apply(app(container(2), containerAppEnvironmentId=f"{ENVIRONMENT}2"))
    assert "containerAppEnvironmentId cannot change" in shop.message(WEB)
    assert shop.cloud_writes(start) == []


def test_a_sweep_lists_the_apps_and_wakes_none(shop):
    def declared(name):
        document = app(name=name, template={"revisionSuffix": "one"}, secret=[secret_entry()], ingress=INGRESS)
        document = with_spec(document, writeConnectionSecretToRef={"name": name, "namespace": "apps"})
        return annotated(document, {"sailplane/drift": "report"})

    shop.settle(secret("vault", dbName="db-login", db="first-value"), *map(declared, ("web", "api", "jobs")))
    start, before = len(shop.log), {label: record.item for label, record in shop.records().items()}
    shop.sweep()
    assert Counter(shop.cloud_calls(start)) == {"arm:GET containerApps": 1}
    assert {label: record.item for label, record in shop.records().items()} == before

import time

import pytest

from sailplane.sandbox.azure.apps.environments import Environment
from sailplane.sandbox.azure.call import AzureError
from tests.kinds.azure.groundwork import (
    ENVIRONMENTS,
    GROUP,
    IDENTITIES,
    SUBNETS,
    WORKSPACES,
    assigned_identities,
    by_hand,
    environment,
    group,
    tag_by_hand,
    user_tags,
)
from tests.support.builders import named_externally, ref
from tests.support.validation import errors_in

LABEL, PATH = "Environment/main", f"{ENVIRONMENTS}/main"
CONSUMPTION = {"name": "Consumption", "workloadProfileType": "Consumption"}
BIG = {"name": "big", "workloadProfileType": "D4", "minimumCount": 1, "maximumCount": 3}
PRIVATE = {
    "infrastructureResourceGroupName": "shop-infra",
    "infrastructureSubnetId": f"{SUBNETS}/apps",
    "internalLoadBalancerEnabled": True,
    "zoneRedundancyEnabled": True,
}


def properties(estate):
    return estate.cloud.arm(PATH)["properties"]


def profiles(estate):
    return {profile["name"]: profile for profile in properties(estate)["workloadProfiles"]}


def both_identities(*names):
    return {"type": "SystemAssigned, UserAssigned", "identityIds": [f"{IDENTITIES}/{name}" for name in names]}


def test_every_field_reaches_azure_comes_back_and_is_reset_when_dropped(estate):
    changeable = {"logsDestination": "azure-monitor", "mutualTlsEnabled": True, "publicNetworkAccess": "Disabled"}
    fields = PRIVATE | changeable | {"workloadProfile": [BIG], "tags": {"team": "web"}}
    estate.apply(group(), environment(**fields, identity=both_identities("a", "b")))
    estate.assert_settled(2)
    body, held = estate.cloud.arm(PATH), properties(estate)
    assert held["vnetConfiguration"] == {"infrastructureSubnetId": f"{SUBNETS}/apps", "internal": True}
    assert (held["zoneRedundant"], held["infrastructureResourceGroup"]) == (True, "shop-infra")
    assert held["peerAuthentication"]["mtls"] == held["peerTrafficConfiguration"]["encryption"] == {"enabled": True}
    assert held["appLogsConfiguration"]["destination"] == "azure-monitor"
    assert estate.at_provider(LABEL) == fields | {
        "customDomainVerificationId": held["customDomainConfiguration"]["customDomainVerificationId"],
        "defaultDomain": held["defaultDomain"],
        "id": PATH,
        "identity": {name: body["identity"][name] for name in ("type", "principalId", "tenantId")}
        | {"identityIds": [f"{IDENTITIES}/a", f"{IDENTITIES}/b"]},
        "location": "northeurope",
        "resourceGroupName": "shop",
        "staticIpAddress": held["staticIp"],
        "tags": body["tags"],
        "workloadProfile": [CONSUMPTION, BIG],
    }
    assert estate.cloud_writes() == ["arm:PUT resourceGroups", "arm:PUT managedEnvironments"]
    estate.assert_at_rest()

    estate.apply(group(), environment(**fields, identity=both_identities("B", "c")))
    estate.assert_settled()
    assert assigned_identities(estate, PATH) == ["b", "c"]
    assert estate.cloud.arm(PATH)["identity"]["principalId"] == body["identity"]["principalId"]

    tag_by_hand(estate, PATH, cost="42")
    estate.apply(group(), environment())
    estate.assert_settled()
    held = properties(estate)
    assert held["peerAuthentication"]["mtls"] == held["peerTrafficConfiguration"]["encryption"] == {"enabled": False}
    assert held["appLogsConfiguration"]["destination"] is None
    assert (held["publicNetworkAccess"], held["zoneRedundant"]) == ("Disabled", True)
    assert (estate.cloud.arm(PATH)["identity"], held["workloadProfiles"]) == ({"type": "None"}, [CONSUMPTION])
    assert user_tags(estate, PATH) == {"cost": "42"}

    estate.apply()
    assert estate.cloud.arm("resourceGroups")["value"] == []


def test_drift_is_repaired_and_what_others_added_stays(estate):
    declared = {"mutualTlsEnabled": True, "workloadProfile": [BIG]}
    estate.apply(group(), environment(**declared, publicNetworkAccess="Disabled"))
    theirs = BIG | {"name": "theirs"}
    edits = {
        "peerTrafficConfiguration": {"encryption": {"enabled": False}},
        "workloadProfiles": [theirs, BIG | {"name": "BIG", "maximumCount": 9}],
        "customDomainConfiguration": {"dnsSuffix": "shop.example"},
    }
    by_hand(estate, PATH, {"properties": edits}, "PATCH")
    estate.sweep()
    estate.assert_settled()
    assert [change["path"] for change in estate.events("DriftRepaired")[0]["changes"]] == [
        "spec.forProvider.mutualTlsEnabled",
        "spec.forProvider.workloadProfile[big].maximumCount",
    ]
    assert profiles(estate) == {"Consumption": CONSUMPTION, "big": BIG, "theirs": theirs}
    assert properties(estate)["peerTrafficConfiguration"]["encryption"]["enabled"] is True
    assert properties(estate)["customDomainConfiguration"]["dnsSuffix"] == "shop.example"

    estate.apply(group(), environment(**declared))
    estate.assert_settled()
    assert properties(estate)["publicNetworkAccess"] == "Enabled"


def test_the_consumption_profile_may_be_declared_and_dropped_without_a_write(estate):
    estate.apply(group(), environment(infrastructureSubnetId=f"{SUBNETS}/apps", workloadProfile=[BIG]))
    assert estate.at_provider(LABEL)["infrastructureResourceGroupName"] == "ME_main_shop_northeurope"
    since = len(estate.log)
    for declared in ([BIG, CONSUMPTION | {"minimumCount": 0, "maximumCount": 0}], [BIG]):
        estate.apply(group(), environment(infrastructureSubnetId=f"{SUBNETS}/apps".upper(), workloadProfile=declared))
        estate.assert_settled()
    assert estate.cloud_writes(since) == []


def test_a_new_environment_is_never_left_to_become_express_and_can_gain_profiles(estate):
    estate.apply(group(), environment())
    assert (properties(estate)["environmentMode"], profiles(estate)) == (
        "WorkloadProfiles",
        {"Consumption": CONSUMPTION},
    )
    estate.apply(group(), environment(workloadProfile=[BIG]))
    estate.assert_settled(2)
    assert profiles(estate) == {"Consumption": CONSUMPTION, "big": BIG}


def test_a_clusters_export_creates_and_rests(estate):
    blanks = dict.fromkeys(
        ["infrastructureResourceGroupName", "infrastructureSubnetId", "logAnalyticsWorkspaceId", "logsDestination"], ""
    )
    switches = dict.fromkeys(["internalLoadBalancerEnabled", "mutualTlsEnabled", "zoneRedundancyEnabled"], False)
    profile = CONSUMPTION | {"minimumCount": 0, "maximumCount": 0}
    estate.apply(group(), environment(**blanks, **switches, publicNetworkAccess="Enabled", workloadProfile=[profile]))
    estate.assert_settled(2)
    assert estate.cloud_writes() == ["arm:PUT resourceGroups", "arm:PUT managedEnvironments"]
    assert profiles(estate) == {"Consumption": CONSUMPTION}


def test_what_needs_replacement_is_refused_by_name(estate):
    estate.apply(group())
    by_hand(estate, PATH, {"properties": {"environmentMode": "ConsumptionOnly"}})
    estate.apply(group(), named_externally(environment(), "main"), environment("dedicated", workloadProfile=[BIG]))
    since = len(estate.log)
    dapr = {"daprApplicationInsightsConnectionStringSecretRef": {"name": "dapr", "namespace": "apps", "key": "url"}}
    fixed = PRIVATE | dapr | {"location": "westeurope"}
    estate.apply(
        group(),
        environment(**fixed, workloadProfile=[BIG]),
        environment("dedicated", workloadProfile=[BIG | {"workloadProfileType": "E4"}]),
    )
    for name in fixed:
        assert f"spec.forProvider.{name}" in estate.message(LABEL)
    assert "workloadProfile[big] cannot change: an environment that was created without" in estate.message(LABEL)
    assert "workloadProfile[big].workloadProfileType cannot change" in estate.message("Environment/dedicated")
    assert estate.cloud_writes(since) == []


def test_a_busy_environment_and_throttling_are_waited_out(estate):
    estate.fail("arm:PUT managedEnvironments", "TooManyRequests", 429, retry_after=90)
    estate.apply(group(), environment(), seconds=0)
    estate.sleep(80)
    assert estate.cloud_writes().count("arm:PUT managedEnvironments") == 1
    estate.run()
    estate.assert_settled(2)

    started = time.time()
    estate.fail("arm:PATCH managedEnvironments", "ManagedEnvironmentOperationInProgress", 409, times=5)
    estate.apply(group(), environment(mutualTlsEnabled=True))
    estate.assert_settled()
    assert time.time() - started > 5
    assert estate.reasons(LABEL)[-2:] == ["Accepted", "Updated"]


def test_a_failed_environment_shows_why_and_can_be_deleted(estate):
    estate.apply(group(), environment(infrastructureSubnetId=f"{SUBNETS}/missing"))
    assert estate.message(LABEL, "Ready").startswith("Failed: ManagedEnvironmentSubnetNotFound: The subnet")
    estate.assert_at_rest()

    by_hand(
        estate, f"{ENVIRONMENTS}/theirs", {"properties": {"vnetConfiguration": properties(estate)["vnetConfiguration"]}}
    )
    estate.apply(group(), named_externally(environment("theirs"), "theirs"))
    assert estate.message("Environment/theirs", "Ready").startswith("Failed: The subnet")
    estate.apply()
    assert estate.cloud.arm(GROUP) is None


def test_any_edit_has_a_failed_environment_provisioned_again(estate, monkeypatch):
    def run_out(_):
        raise AzureError("ManagedEnvironmentCapacityHeavyUsageError", "The region is full.")

    with monkeypatch.context() as patch:
        patch.setattr(Environment, "provision", run_out)
        estate.apply(group(), environment())
    assert "The region is full." in estate.message(LABEL, "Ready")
    estate.apply(group(), environment(tags={"attempt": "2"}))
    estate.assert_settled(2)


def test_an_environment_names_the_apps_that_keep_it(estate):
    estate.apply(group(), environment(), environment("empty"))
    container = {"name": "web", "image": "web:1", "resources": {"cpu": 0.25, "memory": "0.5Gi"}}
    app = f"{GROUP}/providers/Microsoft.App/containerApps/stray"
    by_hand(estate, app, {"properties": {"environmentId": PATH.lower(), "template": {"containers": [container]}}})
    estate.apply(group(), seconds=60)
    assert "the environment still contains the app stray" in estate.message(LABEL, "Ready")
    assert estate.cloud_writes().count("arm:DELETE managedEnvironments") == 1
    assert estate.cloud.arm(f"{ENVIRONMENTS}/empty") is None

    estate.cloud.arm(app, "DELETE")
    estate.run()
    assert estate.cloud.arm(PATH) is None


@pytest.mark.parametrize(
    ("overrides", "path", "cause"),
    [
        ({"name": "a"}, "metadata.name", "2 to 60"),
        ({"name": "a.b"}, "metadata.name", "hyphens"),
        ({"infrastructureSubnetId": "apps"}, "infrastructureSubnetId", "subnets"),
        ({"internalLoadBalancerEnabled": True}, "internalLoadBalancerEnabled", "needs infrastructureSubnetId"),
        ({"zoneRedundancyEnabled": True, "infrastructureSubnetId": ""}, "zoneRedundancyEnabled", "needs"),
        (PRIVATE | {"publicNetworkAccess": "Enabled"}, "publicNetworkAccess", "internal load balancer"),
        ({"logsDestination": "log-analytics"}, "logAnalyticsWorkspaceId", "required"),
        ({"logsDestination": "azure-monitor", "logAnalyticsWorkspaceIdRef": ref("logs")}, "logsDestination", "must be"),
        ({"logAnalyticsWorkspaceId": WORKSPACES}, "logAnalyticsWorkspaceId", "workspaces"),
        ({"workloadProfile": [BIG, BIG | {"name": "BIG"}]}, "workloadProfile[1].name", "another profile"),
        ({"workloadProfile": [CONSUMPTION | {"name": "free"}]}, "workloadProfile[0].name", "named Consumption"),
        ({"workloadProfile": [CONSUMPTION | {"maximumCount": 2}]}, "workloadProfile[0].maximumCount", "not apply"),
        ({"workloadProfile": [BIG | {"maximumCount": None}]}, "workloadProfile[0].maximumCount", "required"),
        ({"workloadProfile": [BIG | {"minimumCount": 4}]}, "workloadProfile[0].minimumCount", "exceed"),
        ({"workloadProfile": [BIG | {"workloadProfileType": "D5"}]}, "workloadProfile[0].workloadProfileType", "D4"),
    ],
)
def test_what_azure_would_refuse_is_refused(overrides, path, cause):
    errors = errors_in(environment(**overrides))
    assert list(errors) == [path]
    assert cause in errors[path]

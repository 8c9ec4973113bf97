import json

import pytest

from sailplane.sandbox.azure.apps.environments import Environment
from tests.sandbox.azure_clients import APP, CONSUMPTION, DEDICATED, ENVIRONMENT, SUBNET, Azure, app, refused

LOGS = {"destination": "log-analytics", "logAnalyticsConfiguration": {"customerId": "c", "sharedKey": "hush-key"}}


@pytest.fixture
def azure(cloud):
    azure = Azure(cloud)
    azure.put_group()
    return azure


def patch(azure, **properties):
    return azure.environments.begin_update("shop", "main", {"properties": properties}).result().as_dict()["properties"]


def test_an_environment_is_filled_in_and_patched_without_showing_its_keys(cloud, azure):
    azure.put_environment(
        appLogsConfiguration=LOGS,
        daprAIConnectionString="hush-dapr",
        workloadProfiles=[DEDICATED],
        vnetConfiguration={"infrastructureSubnetId": SUBNET, "internal": True},
    )
    shown = cloud.arm(ENVIRONMENT)
    properties = shown["properties"]
    assert "hush" not in json.dumps(shown)
    assert (shown["location"], properties["publicNetworkAccess"]) == ("East US", "Disabled")
    assert properties["workloadProfiles"] == [CONSUMPTION, DEDICATED]
    assert properties["defaultDomain"].endswith(".eastus.azurecontainerapps.io")
    assert properties["staticIp"].startswith("10.")
    assert len(properties["customDomainConfiguration"]["customDomainVerificationId"]) == 64
    assert azure.groups.get(properties["infrastructureResourceGroup"]).managed_by == ENVIRONMENT

    with refused("InvalidRequestParameterWithDetails", "sharedKey"):
        azure.put_environment(**properties)
    mtls = {"peerAuthentication": {"mtls": {"enabled": True}}}
    patch(azure, **mtls)
    assert cloud.arm(ENVIRONMENT)["properties"] == properties | mtls
    held = cloud.application.azure.store.find(Environment, ENVIRONMENT).body["properties"]
    assert (held["appLogsConfiguration"], held["daprAIConnectionString"]) == (LOGS, "hush-dapr")
    assert patch(azure, appLogsConfiguration=None)["appLogsConfiguration"]["destination"] is None

    for change in (
        {"zoneRedundant": True},
        {"vnetConfiguration": {"internal": False}},
        {"vnetConfiguration": {"infrastructureSubnetId": f"{SUBNET}2"}},
        {"infrastructureResourceGroup": "mine"},
        {"daprAIConnectionString": "another"},
    ):
        with refused("ManagedEnvironmentCannotChangeProperty"):
            patch(azure, **change)
    with refused("ManagedEnvironmentCannotChangeWorkloadProfileSupport"):
        patch(azure, workloadProfiles=[], environmentMode="ConsumptionOnly")
    with refused("WorkloadProfileTypeCannotChange"):
        patch(azure, workloadProfiles=[DEDICATED | {"workloadProfileType": "E4"}])

    azure.environments.begin_delete("shop", "main").result()
    assert [group.name for group in azure.groups.list()] == ["shop"]


def test_an_environment_without_a_mode_is_express_and_refuses_what_that_lacks(azure):
    assert azure.put_environment(workloadProfiles=[CONSUMPTION])["properties"]["environmentMode"] == "Express"
    azure.put_app(app())
    with refused("ExpressEnvironmentFeatureNotSupported", "System Assigned Identity"):
        azure.put_app(app() | {"identity": {"type": "SystemAssigned"}})
    with refused("ExpressEnvironmentFeatureNotSupported", "Azure Monitor"):
        patch(azure, appLogsConfiguration={"destination": "azure-monitor"})


def test_an_environment_and_its_apps_wait_for_each_other(cloud, azure):
    body = {"location": "eastus", "properties": {"workloadProfiles": [DEDICATED]}}
    azure.environments.begin_create_or_update("shop", "main", body, polling=False)
    assert cloud.arm(ENVIRONMENT)["properties"]["provisioningState"] == "Waiting"
    with refused("ManagedEnvironmentOperationInProgress", status=409):
        patch(azure)
    with refused("ManagedEnvironmentNotReadyForAppCreation"):
        azure.put_app(app())
    cloud.advance(1)
    azure.put_app(app(properties={"workloadProfileName": "big"}))
    with refused("WorkloadProfileInUse", "web"):
        patch(azure, workloadProfiles=[CONSUMPTION])
    with refused("ManagedEnvironmentHasContainerApps", "web", 409):
        azure.environments.begin_delete("shop", "main")

    cloud.arm(APP, "DELETE")
    assert cloud.arm(APP)["properties"]["provisioningState"] == "Deleting"
    with refused("ManagedEnvironmentHasContainerApps"):
        azure.environments.begin_delete("shop", "main")
    azure.apps.begin_delete("shop", "web").result()
    cloud.arm(ENVIRONMENT, "DELETE")
    assert cloud.arm(ENVIRONMENT)["properties"]["provisioningState"] == "ScheduledForDelete"
    cloud.advance(1)
    azure.environments.begin_delete("shop", "main").result()
    assert list(azure.environments.list_by_subscription()) == []


def test_an_environment_in_a_missing_subnet_fails_and_can_be_deleted(cloud, azure):
    with refused("ManagedEnvironmentSubnetNotFound"):
        azure.put_environment(vnetConfiguration={"infrastructureSubnetId": SUBNET.replace("/apps", "/missing")})
    properties = cloud.arm(ENVIRONMENT)["properties"]
    assert properties["provisioningState"] == "Failed"
    assert "subnets/missing" in properties["deploymentErrors"]
    azure.environments.begin_delete("shop", "main").result()
    assert cloud.arm(ENVIRONMENT) is None


def test_what_an_environment_refuses(azure):
    network = "ManagedEnvironmentInvalidNetworkConfiguration"
    internal = {"infrastructureSubnetId": SUBNET, "internal": True}
    for code, properties in [
        ("ManagedEnvironmentInvalidName", {"name": "x"}),
        ("InvalidRequestContent", {"zoneRedundancy": True}),
        (network, {"zoneRedundant": True}),
        (network, {"vnetConfiguration": {"internal": True}}),
        (network, {"vnetConfiguration": internal, "publicNetworkAccess": "Enabled"}),
        ("LinkedInvalidPropertyId", {"vnetConfiguration": {"infrastructureSubnetId": "apps"}}),
        ("InvalidRequestParameterWithDetails", {"appLogsConfiguration": {"destination": "log-analytics"}}),
        ("InvalidRequestParameterWithDetails", {"appLogsConfiguration": LOGS | {"destination": "azure-monitor"}}),
        ("DuplicateName", {"workloadProfiles": [DEDICATED, DEDICATED]}),
        ("WorkloadProfileInvalidType", {"workloadProfiles": [DEDICATED | {"workloadProfileType": "D5"}]}),
        ("WorkloadProfileInvalidName", {"workloadProfiles": [CONSUMPTION | {"name": "cheap"}]}),
        ("WorkloadProfilePropertyNotSupported", {"workloadProfiles": [CONSUMPTION | {"maximumCount": 2}]}),
        ("InvalidParameterValue", {"workloadProfiles": [DEDICATED | {"minimumCount": 4}]}),
    ]:
        with refused(code, status=400):
            azure.put_environment(**properties)
    assert list(azure.environments.list_by_resource_group("shop")) == []

"""What an environment is sent and never shows: its workspace's key, and Dapr's connection string."""

from sailplane.sandbox.azure.apps.environments import Environment
from sailplane.sandbox.azure.call import AzureError
from sailplane.sandbox.identity import AZURE_SUBSCRIPTION
from tests.kinds.azure.groundwork import (
    ENVIRONMENTS,
    GROUP,
    WORKSPACES,
    by_hand,
    calls_of_a_sweep,
    environment,
    everything_stored,
    group,
    in_namespace,
    published,
    workspace,
)
from tests.support.builders import named_externally, ref, secret, with_spec

LABEL, PATH, LOGS = "Environment/main", f"{ENVIRONMENTS}/main", f"{WORKSPACES}/logs"
DAPR = "daprApplicationInsightsConnectionStringSecretRef"
REFERENCE = {"name": "dapr", "namespace": "apps", "key": "url"}
TEXT = "InstrumentationKey=not-a-real-key-5c1e"


def held(estate):
    """With the values that no read returns."""
    return estate.cloud.application.azure.store.find(Environment, PATH).body["properties"]


def logging_to(estate, path):
    customer, keys = estate.cloud.arm(path)["properties"]["customerId"], estate.cloud.arm(f"{path}/sharedKeys", "POST")
    configuration = {"customerId": customer, "sharedKey": keys["primarySharedKey"]}
    return {"destination": "log-analytics", "logAnalyticsConfiguration": configuration}


def test_the_workspace_is_set_swapped_repaired_and_dropped(estate):
    around = group(), workspace(), workspace("audit")
    others = [environment(f"other-{number}", logAnalyticsWorkspaceId=LOGS.lower()) for number in range(2)]
    estate.apply(*around, *others, environment(logAnalyticsWorkspaceIdRef=ref("logs")))
    estate.assert_settled(6)
    first, second = logging_to(estate, LOGS), logging_to(estate, f"{WORKSPACES}/audit")
    assert held(estate)["appLogsConfiguration"] == first
    shown = estate.at_provider(LABEL)
    assert (shown["logAnalyticsWorkspaceId"], shown["logsDestination"]) == (LOGS, "log-analytics")
    assert calls_of_a_sweep(estate) == [
        f"arm:GET {what}" for what in ("managedEnvironments", "resourceGroups", "workspaces", "workspaces")
    ]

    estate.apply(*around, environment(logAnalyticsWorkspaceIdRef=ref("audit"), logsDestination="log-analytics"))
    assert held(estate)["appLogsConfiguration"] == second
    estate.apply(*around, environment(logAnalyticsWorkspaceIdRef=ref("audit")))
    estate.assert_settled(4)

    by_hand(estate, PATH, {"properties": {"appLogsConfiguration": first}}, "PATCH")
    estate.sweep()
    assert held(estate)["appLogsConfiguration"] == second
    assert estate.events("DriftRepaired")[0]["changes"] == [
        {"path": "spec.forProvider.logAnalyticsWorkspaceId", "from": LOGS, "to": f"{WORKSPACES}/audit"}
    ]

    estate.apply(*around, environment())
    estate.assert_settled()
    assert "appLogsConfiguration" not in held(estate)
    stored = everything_stored(estate)
    assert not any(logs["logAnalyticsConfiguration"]["sharedKey"] in stored for logs in (first, second))


def test_an_environment_follows_a_workspace_that_was_purged_and_made_anew(estate):
    estate.apply(group(), workspace(), environment(logAnalyticsWorkspaceIdRef=ref("logs")))
    before = held(estate)["appLogsConfiguration"]
    estate.cloud.arm(f"{LOGS}?force=true", "DELETE")
    estate.sweep()
    estate.assert_settled(3)
    assert held(estate)["appLogsConfiguration"] == logging_to(estate, LOGS) != before


def test_adoption_needs_neither_secret_to_be_sent_and_keeps_undeclared_logs(estate):
    by_hand(estate, GROUP)
    by_hand(estate, LOGS)
    logs = logging_to(estate, LOGS)
    for path in (PATH, f"{ENVIRONMENTS}/quiet"):
        given = {"environmentMode": "ConsumptionOnly", "appLogsConfiguration": logs, "daprAIConnectionString": TEXT}
        by_hand(estate, path, {"properties": given})
    main = environment(logAnalyticsWorkspaceId=LOGS.upper(), **{DAPR: REFERENCE})
    existing = (group(), main, environment("quiet", mutualTlsEnabled=True))
    estate.apply(secret("dapr", url=TEXT), *(named_externally(each, each["metadata"]["name"]) for each in existing))
    estate.assert_settled(4)
    assert sorted(estate.cloud_writes()) == ["arm:PATCH managedEnvironments"] + ["arm:PATCH tags"] * 3
    assert "arm:POST sharedKeys" not in estate.cloud_calls()
    assert estate.at_provider("Environment/quiet")["logAnalyticsWorkspaceId"] == LOGS
    estate.assert_at_rest()


def test_a_workspace_in_another_subscription_is_used_and_one_out_of_reach_blocks_no_deletion(estate):
    other = "9" + AZURE_SUBSCRIPTION[1:]
    far_group, far = (path.replace(AZURE_SUBSCRIPTION, other) for path in (GROUP, LOGS))
    for path in (far_group, far):
        by_hand(estate, path)
    estate.apply(group(), workspace(), environment(logAnalyticsWorkspaceId=far))
    estate.assert_settled(3)
    assert held(estate)["appLogsConfiguration"] == logging_to(estate, far) != logging_to(estate, LOGS)
    assert estate.at_provider(LABEL)["logAnalyticsWorkspaceId"] == far
    estate.assert_at_rest()

    estate.fail("arm:*", "SubscriptionNotFound", 404, times=1000, when=lambda call: other in call.request.path)
    estate.sweep()
    assert "SubscriptionNotFound" in estate.message(LABEL, "UpToDate")
    assert estate.events("DriftDetected") == []
    estate.apply(group(), workspace(), environment(logAnalyticsWorkspaceId=far, mutualTlsEnabled=True))
    assert held(estate)["peerAuthentication"]["mtls"]["enabled"] is True
    assert held(estate)["appLogsConfiguration"]["destination"] == "log-analytics"
    estate.apply()
    assert estate.cloud.arm(PATH) is None


def test_the_connection_string_is_awaited_sent_and_published_and_cannot_change(estate):
    local = {name: REFERENCE[name] for name in ("name", "key")}
    main = with_spec(in_namespace(environment(**{DAPR: local})), writeConnectionSecretToRef={"name": "details"})
    around, label = (in_namespace(group()), main), "Environment/apps/main"
    estate.apply(*around, seconds=30)
    assert "no Secret dapr with the key url" in estate.message(label)
    assert estate.cloud.arm(PATH) is None

    estate.apply(*around, secret("dapr", url=TEXT))
    estate.assert_settled(3)
    assert held(estate)["daprAIConnectionString"] == TEXT
    assert published(estate, "details") == {"attribute.dapr_application_insights_connection_string": TEXT}
    estate.assert_at_rest()

    estate.apply(*around, secret("dapr", url=TEXT, unrelated="1"))
    estate.assert_settled()
    estate.assert_at_rest()

    estate.apply(*around, secret("dapr", url=f"{TEXT}-2"))
    assert f"spec.forProvider.{DAPR} cannot change" in estate.message(label)
    estate.apply(*around, secret("dapr", url=TEXT))
    estate.assert_settled()
    assert TEXT not in everything_stored(estate)


def test_azures_messages_are_cleared_of_what_they_quote(estate, monkeypatch):
    estate.apply(group(), workspace())
    key = logging_to(estate, LOGS)["logAnalyticsConfiguration"]["sharedKey"]
    quoting, cleared = f"Bad: {TEXT} or {key}.", "Bad: (hidden) or (hidden)."

    def quote(_):
        raise AzureError("Invalid", quoting)

    estate.fail("arm:PUT managedEnvironments", "Invalid", 400, message=quoting)
    monkeypatch.setattr(Environment, "provision", quote)
    main = environment(logAnalyticsWorkspaceId=LOGS, **{DAPR: REFERENCE})
    estate.apply(secret("dapr", url=TEXT), file="secret.yaml")
    estate.apply(group(), workspace(), main)
    assert cleared in estate.message(LABEL)
    estate.sweep()
    assert cleared in estate.message(LABEL, "Ready")
    stored = everything_stored(estate)
    assert TEXT not in stored
    assert key not in stored

"""`sailplane/drift: report`, subjects, the notification address, and what feeds the alarms."""

import json

import pytest

from sailplane.adapters.outbox import event_message
from sailplane.sandbox.azure.entra import SYSTEM_ASSIGNED, Client
from sailplane.sandbox.stack.intrinsics import Resolver
from tests.flow.azure.groups import group
from tests.flow.sources.tools import BAD_FILE, subscribe
from tests.support.builders import annotated, role, vpc
from tests.support.stack import sailplane_template

EVERYTHING = {"DriftFromCloudTrail": "true", "NotificationEmail": "ops@example.com", "CreateDashboard": "true"}


def test_report_tells_of_each_distinct_drift_once_and_again_when_it_comes_back(estate):
    estate.apply(annotated(role("a", description="ours", maxSessionDuration=3600), {"sailplane/drift": "report"}))

    def reports(description, seconds):
        before = len(estate.events("DriftDetected"))
        estate.aws("iam").update_role(RoleName="a", Description=description, MaxSessionDuration=seconds)
        estate.sweep()
        estate.sweep()
        return len(estate.events("DriftDetected")) - before

    assert reports("theirs", 3600) == 1
    assert reports("others", 3600) == 1
    assert reports("others", 7200) == 1
    assert reports("others", 3600) == 0
    assert estate.message("Role/a", "UpToDate") == "left as it is: spec.forProvider.description"
    assert reports("others", 7200) == 1
    assert reports("ours", 3600) == 0
    assert reports("others", 7200) == 1
    assert estate.cloud_writes() == ["iam:CreateRole"]


def test_a_notification_has_a_subject_and_the_tables_json(estate):
    notifications = subscribe(estate)
    estate.apply(role("a"))
    estate.upload("größe.yaml", BAD_FILE)
    estate.run()
    sent = list(notifications())
    assert sorted(json.dumps(json.loads(n["Message"])["data"]) for n in sent) == sorted(
        map(json.dumps, estate.events())
    )
    assert "[sailplane] Ready Role/a: Role/a is ready" in [n["Subject"] for n in sent]
    assert any(n["Subject"].startswith("[sailplane] Rejected gr??e.yaml: ") for n in sent)


@pytest.mark.parametrize("message", ["", "a\r\nb\x00\x1b[31m\u2028", "é" * 500, "x" * 80])
@pytest.mark.parametrize("stack_name", ["prod", "s" * 128])
def test_a_subject_keeps_to_snss_limits(stack_name, message):
    data = {"reason": "Failed", "severity": "error", "message": message, "kind": "VPC", "name": "main"}
    subject = event_message("1", json.dumps({"source": f"/sailplane/1/r/{stack_name}", "data": data})).entry["Subject"]
    assert (subject.isascii(), subject.isprintable(), len(subject) < 100) == (True, True, True)
    assert "] Failed VPC/main:" in subject


@pytest.mark.parametrize("stack", [EVERYTHING, EVERYTHING | {"AzureWorkQueueUrl": ""}], indirect=True)
def test_with_every_option_on_the_address_gets_trouble_and_alarms(estate):
    sns = estate.aws("sns")
    emails = {s["TopicArn"]: s for s in sns.list_subscriptions()["Subscriptions"] if s["Endpoint"] == "ops@example.com"}
    events, alarms = (
        sns.get_subscription_attributes(SubscriptionArn=emails[estate.resources[topic]["Ref"]]["SubscriptionArn"])
        for topic in ("Topic", "AlarmTopic")
    )
    assert "FilterPolicy" not in alarms["Attributes"]
    assert "Dashboard" in estate.resources
    dead_letters = {name for name in estate.resources if name.endswith("DeadLetters")}
    assert {f"{name}Alarm" for name in dead_letters} <= estate.resources.keys()

    notifications = subscribe(estate)
    [queue] = [s for s in sns.list_subscriptions()["Subscriptions"] if s["Protocol"] == "sqs"]
    policy = {"AttributeName": "FilterPolicy", "AttributeValue": events["Attributes"]["FilterPolicy"]}
    sns.set_subscription_attributes(SubscriptionArn=queue["SubscriptionArn"], **policy)
    estate.apply(role("a", description="ours"))
    estate.aws("iam").update_role(RoleName="a", Description="theirs")
    estate.upload("bad.yaml", BAD_FILE)
    estate.run()
    assert sorted(json.loads(n["Message"])["data"]["reason"] for n in notifications()) == ["DriftDetected", "Rejected"]


@pytest.fixture
def fed_alarms(estate, capfd):
    """Fires the schedule twice, and returns the sweep alarms whose metric the second time gave a value."""
    resolver = Resolver({}, lambda name: "sailplane")
    resources = sailplane_template().body["Resources"]
    alarms = {name: resolver.resolve(resources[f"{name}SweepAlarm"]["Properties"]) for name in ("Aws", "Azure")}

    def feeds(entry, alarm):
        [metrics] = entry["_aws"]["CloudWatchMetrics"]
        dimensions = [{"Name": name, "Value": entry[name]} for name in metrics["Dimensions"][0]]
        is_its = (metrics["Namespace"], dimensions) == (alarm["Namespace"], alarm["Dimensions"])
        return is_its and entry.get(alarm["MetricName"])

    def fed_alarms():
        estate.sweep(30)
        capfd.readouterr()
        estate.sweep(30)
        entries = [json.loads(line) for line in capfd.readouterr().err.splitlines() if line.startswith('{"_aws"')]
        return {name for name, alarm in alarms.items() if any(feeds(entry, alarm) for entry in entries)}

    return fed_alarms


@pytest.mark.parametrize("azure_resources", [[], [group()]])
def test_a_cloud_that_stops_sweeping_starves_its_own_alarm(estate, fed_alarms, azure_resources):
    estate.apply(vpc(), *azure_resources)
    assert fed_alarms() == {"Aws", "Azure"}
    fault = estate.fail("ec2:DescribeVpcs", "RequestLimitExceeded", 503, times=float("inf"))
    assert fed_alarms() == {"Azure"}

    fault.remaining, estate.allow_failures = 0, True
    estate.cloud.application.azure.entra.clients[SYSTEM_ASSIGNED] = Client(assigned=False)
    estate.cold_start()
    assert fed_alarms() == {"Aws"}


def test_every_reader_of_the_stream_has_a_lag_alarm_and_the_dashboard_shows_each_function_and_alarm():
    resources = sailplane_template().body["Resources"]

    def of_type(kind):
        return {name: each["Properties"] for name, each in resources.items() if each["Type"] == f"AWS::{kind}"}

    alarms, dashboard = of_type("CloudWatch::Alarm"), json.dumps(resources["Dashboard"])
    readers = [m["FunctionName"] for m in of_type("Lambda::EventSourceMapping").values() if "StartingPosition" in m]
    watched = [alarm["Dimensions"][0]["Value"] for alarm in alarms.values() if alarm["MetricName"] == "IteratorAge"]
    assert (len(readers), watched) == (2, readers)
    assert [name for name in [*of_type("Lambda::Function"), *alarms] if f"${{{name}" not in dashboard] == []

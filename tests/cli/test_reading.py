"""`get`, `describe`, `events`, `wait` and `drift`."""

import json
import time

import yaml

from sailplane.cli import completion
from tests.support.builders import (
    annotated,
    labelled,
    named_externally,
    provider_config,
    ref,
    role,
    secret,
    security_group,
    subnet,
    vpc,
)

UPBOUND_CONFIG = {
    "apiVersion": "aws.upbound.io/v1beta1",
    "kind": "ProviderConfig",
    "metadata": {"name": "shared"},
    "spec": {"credentials": {"source": "IRSA"}},
}


def test_get_selects_by_kind_name_namespace_and_label(cli, estate):
    secrets = [secret("login", namespace, password="hunter2") for namespace in ("apps", "web")]
    configs = [provider_config("shared"), provider_config("own"), UPBOUND_CONFIG]
    estate.apply(labelled(vpc(), env="prod"), subnet(), secret("near", "default", a="b"), *secrets, *configs)

    def names(arguments):
        return [line.partition("/")[2] for line in cli(f"get -o name {arguments}").lines]

    assert names("secrets") == ["near"]
    assert names("secrets -n apps") == names("Secret/web/login") == ["login"]
    assert names("secrets -A") == ["login", "near", "login"]
    assert names("vpcs,SUBNET") == names("managed") == names("vpc/main subnets.ec2/main") == ["main", "main"]
    assert names("providerconfigs") == ["own", "shared", "shared"]
    assert names("providerconfig own") == ["own"]
    assert names("jobqueues") == names("vpc absent --ignore-not-found") == []
    assert cli("get -o name -l env=prod").out == "vpc.ec2.aws.crossplane.io/main\n"
    assert cli("get").err == "Other namespaces hold 2 more resources; -A shows them.\n"

    assert cli("get vpc main -o json").json == estate.resource("VPC/main")
    everything = cli("get -A -o yaml").out
    assert len(yaml.safe_load(everything)["items"]) == 8
    assert "hunter2" not in everything
    assert cli("get jobqueue -o json").json == {"apiVersion": "v1", "kind": "List", "items": []}

    heading, row = cli("get vpc -o wide").lines
    assert heading == "NAME SYNCED READY UP-TO-DATE STATUS EXTERNAL-NAME AGE ACCOUNT REGION SOURCE"
    assert row.startswith(f"VPC/main True True True Ready {estate.external_name('VPC/main')} ")
    assert row.endswith(" us-east-1 estate.yaml")
    assert "ProviderConfig.aws.upbound.io/shared" in cli("get").out

    for arguments, sentence in {
        "vpc mian": "vpc/mian not found; did you mean main?",
        "secret login": "secret/login not found in this namespace; try -n apps or -n web",
        "secret login -A": "secret/login is ambiguous; use -n apps or -n web",
        "providerconfig shared": "use providerconfig.aws.crossplane.io or providerconfig.aws.upbound.io",
        "subnte": "unknown kind subnte; did you mean subnet?",
    }.items():
        assert sentence in cli(f"get {arguments}", code=1).error

    assert "try -n apps or -n web" in cli("wait --for=delete secret login").err
    assert cli("wait --for=delete secret login -n other").err == ""
    assert cli("events --for secret/login").err == "No events found; -A looks in every namespace.\n"
    assert "--for takes KIND/NAME" in cli("events --for secret", code=1).error


def test_only_the_default_table_shortens_an_external_name(cli, estate):
    name = "a" * 50 + "-end"
    estate.apply(named_externally(role("long"), name))
    assert f" ...{name[-37:]} " in cli("get").out
    assert f" {name} " in cli("get -o wide").out


def test_sources_and_events(cli, estate):
    estate.apply(vpc(), secret("login", a="b"))
    estate.upload("bad\x1b.yaml", [vpc("b", first=1, second=2)])
    estate.upload("notes.txt", "ignored")
    estate.run()
    estate.advance(3600)
    estate.upload("late.yaml", [vpc("late")])

    sources = {item["metadata"]["name"]: item["status"] for item in cli("get sources -o json").json["items"]}
    assert [status["phase"] for status in sources.values()] == ["Rejected", "Read", "Unread"]
    assert cli("get source estate.yaml -o json").json["status"]["resources"] == 2
    table = cli("get sources").out
    assert r"bad\x1b.yaml:8: spec.forProvider.first" in table
    assert "spec.forProvider.second" in table

    assert [event["data"] for event in cli("events -A -o json").json] == estate.events()
    assert "Secret/apps/login" not in cli("events").out
    assert "Secret/apps/login" in cli("events -n apps").out
    assert "\x1b" not in cli("events").out
    assert [event["data"]["reason"] for event in cli("events -o json --for file/estate.yaml").json] == ["Accepted"]

    estate.upload("bad\x1b.yaml", [vpc("b")])
    estate.apply()
    for scope in ("", "-A"):
        events = cli(f"events --for vpcs/main -o json {scope}").json
        reasons = [event["data"]["reason"] for event in events]
        assert reasons == ["Accepted", "Created", "Ready", "Accepted", "NotReady", "Deleted"]
    assert len(cli("events --for vpc/main --since 30m -o json").json) == 3


def test_watching_shows_each_change_once(cli, estate, meanwhile):
    estate.apply(vpc("old"))
    steps = [lambda: estate.apply(vpc("new"), vpc("old")), estate.run, lambda: estate.apply(vpc("new"))]
    meanwhile(*steps, then_stop=True)
    rows = [line.split()[:4] for line in cli("get -w", code=130).lines]
    assert rows == [
        ["NAME", "SYNCED", "READY", "STATUS"],
        ["VPC/old", "True", "True", "Ready"],
        ["VPC/new", "True", "True", "Ready"],
        ["VPC/old", "-", "-", "Deleted"],
    ]

    meanwhile(lambda: estate.apply(labelled(vpc("new"), a="b")), estate.run, then_stop=True)
    versions = yaml.safe_load_all(cli("get vpc new -w -o yaml", code=130).out)
    assert [version["metadata"]["generation"] for version in versions] == [1, 2]

    meanwhile(estate.apply, estate.run, then_stop=True)
    assert [json.loads(line)["data"] for line in cli("events -w -o json", code=130).out.splitlines()] == estate.events()


def test_describe_says_first_why_a_resource_is_stuck(cli, estate):
    protected = annotated(vpc("kept"), {"sailplane/protect": "true"})
    estate.apply(protected, vpc(), file="vpcs.yaml")
    estate.apply(subnet(), security_group(vpcIdRef=ref("absent")), file="users.yaml")
    estate.apply(subnet(), file="rival.yaml")
    estate.apply(file="vpcs.yaml", seconds=0.5)

    def first_screen(resource):
        return "\n".join(cli(f"describe {resource}").lines[:24])

    assert "Deadline: removal starts at " in first_screen("vpc main")
    estate.run()
    screen = first_screen("vpc main")
    assert "Why: still used by Subnet/main\nHeld by: Subnet/main: Ready\nSource: vpcs.yaml, withdrawn " in screen
    assert "DeletionHeld still used by Subnet/main" in screen
    assert "Status: Held\nWhy: protected by sailplane/protect" in first_screen("vpc kept")
    assert "Waits for: VPC/absent: not declared" in first_screen("securitygroup/main")
    assert "rival.yaml declares it too" in first_screen("subnet/main")
    assert "cidrBlock: 10.20.1.0/24" in cli("describe subnets").lines


def test_wait(cli, estate):
    estate.upload("estate.yaml", [vpc(), subnet(vpcIdRef=ref("absent"))])
    assert "vpc/main: NotFound" in cli("wait --for=create vpc/main --timeout 0", code=1).error
    assert cli("wait --for=condition=ready vpc main").out == "vpc.ec2.aws.crossplane.io/main condition met\n"
    cli("wait --for=condition=Synced=False subnet --all --timeout 0")

    began = time.time()
    error = cli("wait --for=condition=Ready --all", code=1).error
    assert 30 <= time.time() - began < 32
    assert "Subnet/main: Waiting: spec.forProvider.vpcId: VPC/absent is not declared" in error
    assert "VPC/main" not in error

    estate.upload("estate.yaml", [vpc(enableDnsHostNames=True)])
    while estate.records()["VPC/main"].declaration.generation == 1:
        estate.step()
    cli("wait --for=condition=Ready vpc/main --timeout 0", code=1)
    cli("wait --for=delete subnet/main")
    assert list(estate.records()) == ["VPC/main"]


def test_drift_waits_for_repairs_and_what_follows_from_them(cli, estate):
    watched = annotated(vpc("watched", enableDnsSupport=True), {"sailplane/drift": "report"})
    estate.apply(vpc(enableDnsSupport=True), watched, security_group())
    assert cli("drift --wait").out == "Swept 3 resources: no drift found.\n"

    ec2 = estate.aws("ec2")
    for label in ("VPC/main", "VPC/watched"):
        ec2.modify_vpc_attribute(VpcId=estate.external_name(label), EnableDnsSupport={"Value": False})
    change = "spec.forProvider.enableDnsSupport: found false, declared true"
    assert cli("drift --wait").lines == [
        "VPC/main: Repaired",
        change,
        "VPC/watched: Drifted: left as it is: spec.forProvider.enableDnsSupport",
        change,
        "Swept 3 resources: 1 repaired, 1 still drifted.",
    ]
    assert f"Drift: {change}" in cli("describe vpc watched").lines

    estate.apply(vpc(), security_group())
    estate.advance(600)
    ec2.delete_security_group(GroupId=estate.external_name("SecurityGroup/main"))
    assert "SecurityGroup/main: Repaired" in cli("drift --wait").lines
    estate.assert_settled(2)

    estate.fail("ec2:DescribeVpcs", "RequestLimitExceeded", 503, times=3)
    *troubles, summary = cli("drift --wait").lines
    assert "not all could be read: DescribeVpcs: RequestLimitExceeded" in troubles[0]
    assert summary == "Swept 2 resources: no drift found, but some could not be read."


def test_drift_waits_for_a_file_whose_event_was_lost(cli, estate):
    estate.upload("estate.yaml", [vpc(), subnet()])
    estate.aws("sqs").purge_queue(QueueUrl=estate.env["SAILPLANE_QUEUE_URL"])
    cli("drift --wait")
    estate.assert_settled(2)


def test_names_are_completed_from_the_stack_or_not_at_all(cli, estate, monkeypatch):
    estate.apply(role("alpha"), role("also"), role("beta"), secret("login", a="b"))
    monkeypatch.setattr(completion, "TIMEOUT_SECONDS", 120)
    monkeypatch.setenv("_SAILPLANE_COMPLETE", "complete_bash")

    def completed(words):
        monkeypatch.setenv("COMP_WORDS", f"sailplane {words}")
        monkeypatch.setenv("COMP_CWORD", str(words.count(" ") + 1))
        result = cli("")
        assert result.err == ""
        return result.out.split()

    assert completed("pause role also al") == ["alpha"]
    assert completed("describe -n apps secret/") == ["secret/login"]
    assert completed("--stack absent get role ") == []

"""`sync`, `apply` and `delete`, and how `--wait` follows them."""

import time

import pytest
import yaml

from sailplane.engine.api.sync_stamps import is_marker
from sailplane.manifests.keys import SECRET
from tests.support.builders import (
    annotated,
    fargate_environment,
    job_queue,
    labelled,
    network,
    provider_config,
    ref,
    secret,
    security_group,
    subnet,
    vpc,
    with_spec,
)


def keys(estate):
    return sorted(key for key in estate.services.bucket.versions() if not is_marker(key))


def priority(estate):
    return estate.aws("batch").describe_job_queues()["jobQueues"][0]["priority"]


def test_sync_follows_each_change_to_its_end(cli, estate, write):
    write("estate/net/all.yaml", *network())
    write("estate/pool.yaml", fargate_environment())
    jobs = write("estate/jobs.yaml", job_queue())
    result = cli("sync estate --wait")
    assert result.lines == ["jobs.yaml uploaded", "net/all.yaml uploaded", "pool.yaml uploaded"]
    assert "JobQueue/jobs: Waiting" in result.err
    assert result.err.endswith(": 5 resources ready.\n")
    estate.assert_settled(5)

    write("estate/jobs.yaml", job_queue(priority=7))
    before = len(estate.cloud.log)
    assert cli("sync estate --wait").lines == ["jobs.yaml uploaded", "net/all.yaml unchanged", "pool.yaml unchanged"]
    assert [call.name for call in estate.cloud.log[before:]].count("s3:PutObject") == 1
    assert priority(estate) == 7
    estate.assert_settled(5)

    jobs = jobs.rename(jobs.with_name("a-queue.yaml"))
    error = cli("sync estate --wait", code=1).error
    assert "JobQueue/jobs: Conflict: it is declared in jobs.yaml" in error
    assert "jobs.yaml pruned" in cli("sync estate --prune --wait").lines
    assert estate.records()["JobQueue/jobs"].declaration.file == "a-queue.yaml"

    jobs.unlink()
    assert cli("sync estate --prune --wait").err.endswith(": 4 resources ready, 1 resource removed.\n")
    estate.assert_settled(4)


def test_prune_keeps_to_its_folder_and_never_follows_a_doubtful_listing(cli, estate, write, tmp_path):
    others = ["prod.yaml", "prod/.hidden/a.yaml", "prod/notes.txt", "production/a.yaml"]
    for key in others:
        estate.upload(key, [vpc()])
    write("earlier/deep/old.yaml", vpc())
    cli("sync earlier --prefix prod")
    before = keys(estate)

    def refused(sentence, folder="estate"):
        assert sentence in cli("sync --prefix prod --prune", folder, code=1).err
        assert keys(estate) == before

    refused("cannot read estate")
    (tmp_path / "estate").mkdir()
    refused(f"delete its resources:\n  aws s3 rm s3://{estate.bucket.name}/prod/deep/old.yaml\n")
    assert cli("sync estate --prune", code=1).error.endswith("would remove them all\n")
    assert "has no .yaml" in cli("sync estate", code=1).error
    write("estate/off.yaml", "# Source: chart/templates/off.yaml")
    refused("declares no resources")
    write("estate/a.yaml", vpc("a"))
    refused("the path is empty", "")
    refused("is not a folder", "estate/a.yaml")
    bad = write("estate/b.yaml", vpc("b", cidrBlok=""))
    refused("estate/b.yaml:8: spec.forProvider.cidrBlok")
    bad.unlink()
    for target, sentence in {"unmounted": "cannot read estate/link", ".": "links back"}.items():
        (tmp_path / "estate/link").symlink_to(target)
        refused(sentence)
        (tmp_path / "estate/link").unlink()

    assert "--prefix is empty" in cli("sync estate --prune --prefix", "", code=1).error
    assert keys(estate) == before

    assert cli("sync estate --prefix /prod --prune").lines[-1] == "prod/deep/old.yaml pruned"
    assert keys(estate) == sorted([*others, "prod/a.yaml", "prod/off.yaml"])


def test_configs_are_read_before_their_users_are_uploaded(cli, estate, write, meanwhile):
    write("estate/a.yaml", vpc("a"))
    write("estate/b.yaml", vpc("b"), secret("login", a="b"))
    write("estate/z.yaml", provider_config())

    meanwhile(*[lambda: estate.advance(5)] * 2)
    assert "the rest was not uploaded" in cli("sync estate --timeout 10s", code=1).error
    assert keys(estate) == ["z.yaml"]

    assert cli("sync estate").lines == ["z.yaml unchanged", "b.yaml uploaded", "a.yaml uploaded"]
    estate.run()
    assert [event["name"] for event in estate.events("Accepted") if "name" in event] == ["default", "login", "b", "a"]


@pytest.mark.parametrize(
    ("documents", "cause"),
    [
        ([subnet(vpcIdRef=ref("absent"))], "Subnet/main: Waiting: spec.forProvider.vpcId: VPC/absent is not declared"),
        ([with_spec(vpc(), providerConfigRef=ref("absent"))], "ProviderConfig/absent is not declared"),
        ([annotated(vpc(), {"crossplane.io/paused": "true"})], "VPC/main: Paused"),
        ([vpc(), subnet(cidrBlock="10.99.0.0/24")], "Subnet/main: Failed: CreateSubnet: InvalidSubnet.Range"),
    ],
)
def test_wait_fails_early_when_nothing_can_end_it(cli, estate, write, documents, cause):
    *earlier, last = documents
    if earlier:
        estate.apply(*earlier)
    write("a.yaml", last)
    began = time.time()
    assert cause in cli("apply -f a.yaml --wait", code=1).error
    assert time.time() - began < 15


def test_wait_outlasts_what_can_still_end(cli, estate, write):
    estate.cloud.set_transition_seconds(20)
    estate.upload("vpc.yaml", [vpc()])
    estate.fail("ec2:CreateSubnet", "RequestLimitExceeded", 503, times=4)
    write("a.yaml", subnet())
    assert "Subnet/main: Waiting" in cli("apply -f a.yaml --wait --timeout 5s", code=1).error
    assert "Subnet/main: Retrying" in cli("apply -f a.yaml --wait").err
    estate.assert_settled(2)


def test_wait_neither_trusts_nor_blames_a_dependant_that_is_about_to_be_woken(cli, estate, write, monkeypatch):
    def config(account):
        role = {"roleARN": f"arn:aws:iam::{account}:role/absent"}
        return provider_config(assumeRole=role) if account else provider_config()

    write("estate/config.yaml", config("210987654321"))
    write("estate/vpc.yaml", vpc())
    assert "VPC/main: Failed" in cli("sync estate --wait", code=1).error

    # Two polls after every batch, so that the command sees each state on the way, and sees it last.
    turns = iter(range(10**6))
    monkeypatch.setattr(
        "sailplane.query.polling.sleep", lambda _: (next(turns) % 2 and estate.step()) or estate.advance(0.2)
    )
    write("estate/config.yaml", config(None))
    cli("sync estate --wait")
    estate.assert_settled(2)

    write("estate/config.yaml", config("210987654321"))
    assert "VPC/main: Failed" in cli("sync estate --wait", code=1).error


def test_sync_tells_its_own_change_from_another(cli, estate, write, meanwhile):
    write("estate/a.yaml", vpc())
    meanwhile(lambda: estate.upload("a.yaml", [vpc("other")]))
    assert "someone has changed or removed a.yaml" in cli("sync estate --wait", code=1).error

    fault = estate.fail("s3:GetObject", "AccessDenied", 403, when=lambda call: call.caller.function, times=9)
    error = cli("sync estate --wait", code=1).error
    assert "the stack rejected a.yaml\n  a.yaml: GetObject: AccessDenied" in error

    write("estate/a.yaml", vpc("fixed"))
    fault.remaining = 0
    cli("sync estate --wait")
    assert list(estate.records()) == ["VPC/fixed"]

    estate.upload("elsewhere.yaml", "kind: Typo")
    write("estate/a.yaml", vpc("next"))
    assert "VPC/fixed: Held: nothing is deleted while a file is rejected" in cli("sync estate --wait", code=1).error


def test_apply_and_delete(cli, estate, write):
    login = secret("login", password="hunter2 \uffff😀") | {"data": {"user": "YWRtaW4="}}
    write("all.yaml", vpc(), security_group(), login)
    result = cli("apply -f all.yaml --wait")
    assert result.lines[0] == "vpc.ec2.aws.crossplane.io/main created"
    assert "hunter2" not in result.out + result.err
    estate.assert_settled(3)
    assert estate.services.secrets.read(SECRET.named("login", "apps")) == {
        "user": "admin",
        "password": "hunter2 \uffff😀",
    }
    shown = cli("get secret login -n apps -o yaml").out
    assert "put the real value back" in cli("apply -f -", stdin=shown, code=1).err

    edited = yaml.safe_dump_all([labelled(vpc(), a="b"), security_group()])
    assert [line.split()[1] for line in cli("apply -f - --wait", stdin=edited).lines] == ["configured", "unchanged"]
    assert estate.condition("VPC/main", "Ready")["observedGeneration"] == 2

    assert "VPC/main: Waiting: still used by SecurityGroup/main" in cli("delete vpc main --wait", code=1).error
    assert "not found in this namespace" in cli("delete secret/login", code=1).error
    assert "does not put it in the namespace web" in cli("delete -f all.yaml -n web", code=1).error
    cli("delete -f all.yaml --wait")
    assert estate.records() == {}
    assert "vpc.ec2.aws.crossplane.io/main not found" in cli("delete -f all.yaml", code=1).error
    assert cli("delete vpc main --ignore-not-found --wait").out == ""


def test_the_later_send_wins_whatever_the_order_of_arrival(cli, estate, write, meanwhile):
    sqs, url = estate.aws("sqs"), estate.env["SAILPLANE_QUEUE_URL"]
    write("a.yaml", vpc())
    cli("apply -f a.yaml")
    [delayed] = sqs.receive_message(QueueUrl=url)["Messages"]
    sqs.delete_message(QueueUrl=url, ReceiptHandle=delayed["ReceiptHandle"])
    cli("delete -f a.yaml --ignore-not-found --wait")
    estate.send(delayed["Body"])
    estate.run()
    assert estate.records() == {}

    meanwhile(lambda: estate.send(labelled(vpc(), by="another")))
    assert "VPC/main: Replaced" in cli("apply -f a.yaml --wait", code=1).error


def test_the_queue_is_sent_nothing_that_it_would_refuse(cli, estate, write):
    estate.apply(vpc())
    write("a.yaml", vpc("free"), vpc())
    for command in ("apply -f a.yaml", "delete -f a.yaml", "delete vpc main"):
        assert "VPC/main is declared in the file estate.yaml" in cli(command, code=1).error
    write("big.yaml", *(secret(f"s{number}", value="x" * 60_000) for number in range(18)))
    assert "a queue message holds 1 MiB" in cli("apply -f big.yaml", code=1).error
    assert "sqs:SendMessage" not in [call.name for call in estate.cloud.log if not call.caller.function]

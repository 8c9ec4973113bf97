import time

import pytest

from sailplane.engine.store.pauses import STACK_ITEM, Pause, pausing
from sailplane.engine.store.records import record_key
from tests.kinds.azure.groundwork import group, workspace
from tests.support.builders import named_externally, ref, role, secret, subnet, vpc

WORKER = "Role/worker"
LOGIN = "Secret/apps/login"


def set_pause(estate, mode, label=None):
    key = record_key(estate.records()[label].key) if label else STACK_ITEM
    estate.services.table.update(pausing(key, Pause(mode, time.time()) if mode else None))
    estate.run()


def description(estate):
    return estate.aws("iam").get_role(RoleName="worker")["Role"]["Description"]


def role_names(estate):
    return {found["RoleName"] for found in estate.aws("iam").list_roles()["Roles"]}


@pytest.mark.parametrize("label", [WORKER, None])
def test_a_pause_stops_reads_repairs_and_edits_until_it_is_released(estate, label):
    estate.apply(role("worker", description="one"))
    set_pause(estate, "pause", label)
    estate.aws("iam").update_role(RoleName="worker", Description="hotfix")
    before = len(estate.log)
    estate.sweep()
    estate.apply(role("worker", description="two"))
    assert estate.cloud_calls(before) == []
    assert estate.condition(WORKER, "Synced")["reason"] == "ReconcilePaused"

    set_pause(estate, None, label)
    estate.sweep()
    assert description(estate) == "two"
    estate.assert_settled(1)


@pytest.mark.parametrize("label", [WORKER, None])
def test_observing_reports_each_drift_and_repairs_it_only_afterwards(estate, label):
    estate.apply(role("worker", description="one"))
    set_pause(estate, "observe", label)
    before = len(estate.log)
    for text in ("hotfix", "hotfix", "another"):
        estate.aws("iam").update_role(RoleName="worker", Description=text)
        estate.sweep()
    assert [event["changes"][0]["from"] for event in estate.events("DriftDetected")] == ["hotfix", "another"]
    assert estate.condition(WORKER, "UpToDate")["reason"] == "Drifted"

    estate.aws("iam").delete_role(RoleName="worker")
    estate.sweep()
    assert estate.condition(WORKER, "Ready")["status"] == "False"
    assert estate.cloud_writes(before) == []
    set_pause(estate, None, label)
    estate.sweep()
    assert description(estate) == "one"


def test_an_observing_stack_adopts_nothing_so_backing_out_deletes_nothing(estate):
    vpc_id = estate.aws("ec2").create_vpc(CidrBlock="10.20.0.0/16")["Vpc"]["VpcId"]
    subnet_id = estate.aws("ec2").create_subnet(VpcId=vpc_id, CidrBlock="10.20.1.0/24")["Subnet"]["SubnetId"]
    set_pause(estate, "observe")
    estate.apply(named_externally(vpc(), vpc_id), named_externally(subnet(), subnet_id), role("new"))
    assert estate.condition("Subnet/main", "UpToDate")["status"] == "True"
    assert not estate.events("Adopted")

    estate.apply()
    set_pause(estate, None)
    estate.sweep()
    estate.assert_settled(0)
    assert estate.cloud_writes() == []


def test_a_pause_that_comes_during_a_pass_stops_its_write(estate):
    estate.apply(role("worker", description="one"))
    table, real_read = estate.services.table, estate.cloud.application.services["iam"]

    for key in (STACK_ITEM, record_key(estate.records()[WORKER].key)):
        lock = estate.cloud.application.lock

        def pause_meanwhile(call, key=key, lock=lock):
            estate.cloud.application.services["iam"] = real_read
            lock.release()
            table.update(pausing(key, Pause("pause", time.time())))
            lock.acquire()
            return real_read(call)

        estate.cloud.application.services["iam"] = pause_meanwhile
        estate.apply(role("worker", description=key.pk[:5]))
        assert description(estate) == "one"
        assert estate.condition(WORKER, "Synced")["reason"] == "ReconcilePaused"
        table.update(pausing(STACK_ITEM, None))


@pytest.mark.parametrize(("mode", "label"), [("pause", WORKER), ("observe", None)])
def test_a_brake_holds_a_deletion(estate, mode, label):
    estate.apply(role("worker"))
    set_pause(estate, mode, label)
    estate.apply()
    estate.sweep()
    [held] = estate.events("DeletionHeld")
    assert "resume it" in held["message"]
    assert "worker" in role_names(estate)
    set_pause(estate, None, label)
    estate.sweep()
    assert "worker" not in role_names(estate)


def test_a_pause_follows_its_resource_through_a_rename(estate):
    estate.apply(role("worker", description="one"))
    set_pause(estate, "pause", WORKER)
    estate.aws("iam").update_role(RoleName="worker", Description="hotfix")
    estate.apply(named_externally(role("renamed", description="one"), "worker"))
    assert description(estate) == "hotfix"
    set_pause(estate, None, "Role/renamed")
    estate.assert_settled(1)
    assert description(estate) == "one"


def paused_before_its_claim(estate, document, label):
    set_pause(estate, "pause")
    estate.apply(document)
    set_pause(estate, "pause", label)
    set_pause(estate, None)


def test_a_pause_from_before_the_claim_holds_while_both_names_are_declared(estate):
    paused_before_its_claim(estate, role("worker"), WORKER)
    estate.apply(named_externally(role("renamed"), "worker"), file="other.yaml")
    assert estate.message("Role/renamed", "Synced") == "Role/worker declares the same cloud resource, and is paused"
    estate.apply()
    assert {label: record.item["brake"] for label, record in estate.records().items()} == {"Role/renamed": "pause"}
    assert estate.cloud_writes(0) == []


def test_a_pause_from_before_the_claim_does_not_pass_to_a_namesake_elsewhere(estate):
    def logs(name):
        return named_externally(workspace(name, resourceGroupNameRef=ref(name)), "logs")

    estate.apply(group("dev"), group("prod"), file="groups.yaml")
    paused_before_its_claim(estate, logs("prod"), "Workspace/prod")
    estate.apply(logs("dev"))
    assert estate.records()["Workspace/dev"].state.ready
    assert estate.records()["Workspace/prod"].item["brake"] == "pause"


def test_a_forgotten_resource_is_left_as_it_is_even_when_protected(estate):
    document = role("worker")
    document["metadata"]["annotations"] = {"sailplane/protect": "true"}
    document["spec"]["writeConnectionSecretToRef"] = {"name": "worker", "namespace": "apps"}
    estate.apply(document)
    before = len(estate.log)
    set_pause(estate, "forget", WORKER)
    assert "forgotten" in estate.message(WORKER)
    estate.apply()
    estate.assert_settled(0)
    assert estate.reasons(WORKER)[-1] == "Orphaned"
    assert estate.cloud_calls(before) == []
    assert "DeletedDate" not in estate.aws("secretsmanager").describe_secret(SecretId="sailplane/sailplane/apps/worker")


def login(estate):
    return estate.services.secrets.read(estate.records()[LOGIN].key)


@pytest.mark.parametrize("mode", ["pause", "observe"])
def test_a_paused_secret_takes_its_files_new_values_only_once_resumed(estate, mode):
    estate.apply(secret("login", password="one"))
    set_pause(estate, mode, LOGIN)
    estate.apply(secret("login", password="two"))
    estate.sweep()
    assert (login(estate), estate.condition(LOGIN, "Synced")["reason"]) == ({"password": "one"}, "ReconcilePaused")
    set_pause(estate, None, LOGIN)
    estate.assert_settled(1)
    assert login(estate) == {"password": "two"}


def test_values_that_were_sent_to_a_paused_secret_must_be_sent_again(estate):
    def send(password):
        estate.send(secret("login", password=password))
        estate.run()

    send("one")
    set_pause(estate, "pause", LOGIN)
    send("two")
    set_pause(estate, None, LOGIN)
    assert login(estate) == {"password": "one"}
    assert "apply them again" in estate.message(LOGIN)
    send("two")
    estate.assert_settled(1)
    assert login(estate) == {"password": "two"}


def test_the_stacks_pause_lets_a_secret_be_rotated(estate):
    estate.apply(secret("login", password="one"))
    set_pause(estate, "pause")
    estate.apply(secret("login", password="two"))
    assert login(estate) == {"password": "two"}

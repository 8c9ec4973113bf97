"""Plans of deletions, and of what brakes and other files do to a change."""

import re
import time

import pytest

from sailplane.engine.store.pauses import STACK_ITEM, Pause, pausing
from sailplane.engine.store.records import record_key
from tests.support.builders import (
    annotated,
    fargate_environment,
    job_queue,
    named_externally,
    network,
    role,
    subnet,
    vpc,
    with_spec,
)

KEPT = role("kept")


def brake(repo, mode, label=None):
    key = record_key(repo.records()[label].key) if label else STACK_ITEM
    repo.services.table.update(pausing(key, Pause(mode, time.time())))
    repo.run()


def test_deletions_come_in_reverse_order_and_name_their_blockers(repo):
    repo.deploy(KEPT, batch=[*network(), fargate_environment(), job_queue()])
    plan = repo.plan(KEPT, batch=[job_queue(), fargate_environment(), *network()[1:]])
    assert plan.actions == {"VPC/main": "held"}
    assert plan["VPC/main"]["reason"] == "still used by SecurityGroup/main"

    repo.write(KEPT)
    assert repo.planning("sync", repo.folder, "--dry-run").result == "same"
    plan = repo.plan()
    order = ["JobQueue/jobs", "ComputeEnvironment/pool", "Subnet/main", "SecurityGroup/main", "VPC/main"]
    assert list(plan.actions.items()) == [(label, "delete") for label in order]
    assert plan.json["files"] == [{"file": "batch.yaml", "action": "prune"}]
    repo.carry_out(plan)


def test_orphans_protection_and_what_the_cloud_holds(repo):
    safe = annotated(role("safe"), {"sailplane/protect": "true"})
    repo.deploy(KEPT, safe, with_spec(role("left"), deletionPolicy="Orphan"), role("busy"), role("forgotten"))
    repo.aws("iam").put_role_policy(
        RoleName="busy",
        PolicyName="by-hand",
        PolicyDocument='{"Version": "2012-10-17", "Statement": [{"Effect": "Deny", "Action": "*", "Resource": "*"}]}',
    )
    brake(repo, "forget", "Role/forgotten")
    plan = repo.plan(KEPT)
    assert plan.actions == {"Role/safe": "held", "Role/left": "orphan", "Role/busy": "held", "Role/forgotten": "orphan"}
    assert "sailplane/protect" in plan["Role/safe"]["reason"]
    assert "by-hand" in plan["Role/busy"]["reason"]
    repo.carry_out(plan)
    assert repo.plan().actions == {"Role/safe": "held", "Role/busy": "held"}

    plan = repo.plan(KEPT, safe, role("busy"))
    assert (plan.result, plan["Role/safe"]["notes"]) == ("same", ["it is declared again, which cancels its removal"])


@pytest.mark.parametrize("stack", [{"MassRemovalLimit": "2"}], indirect=True)
def test_a_mass_removal_is_held_and_a_renamed_file_is_none(repo):
    roles = [role(name) for name in "abc"]
    repo.deploy(KEPT, roles=roles)
    plan = repo.plan(KEPT, renamed=roles)
    assert (plan.result, plan["Role/a"]["notes"]) == ("same", ["it moves from roles.yaml to renamed.yaml"])
    assert set(repo.plan(KEPT, roles=roles[:1]).actions.values()) == {"delete"}

    plan = repo.plan(KEPT)
    assert plan.actions == dict.fromkeys(("Role/a", "Role/b", "Role/c"), "held")
    assert "more than 2 resources were withdrawn" in plan["Role/a"]["reason"]
    repo.carry_out(plan)


def test_other_files_conflict_hold_deletions_and_are_not_pruned(repo):
    repo.upload("team/roles.yaml", [role("mine"), role("old")])
    repo.upload("other.yaml", role("theirs", description="one"))
    repo.upload("broken.yaml", "kind: Nonsense")
    repo.run()
    repo.write(roles=[role("mine"), role("theirs", description="two")])
    plan = repo.planning("sync", repo.folder, "--prefix", "team", "--prune", "--dry-run")
    assert plan.actions == {"Role/theirs": "conflict", "Role/old": "held"}
    assert plan["Role/theirs"]["reason"].startswith("it is declared in other.yaml; the one in team/roles.yaml waits")
    assert plan["Role/old"]["reason"] == "nothing is deleted while a file is rejected: broken.yaml"

    plan = repo.diff(role("theirs", description="two"))
    assert plan.actions == {"Role/theirs": "update"}
    assert "the bucket's other.yaml declares it" in plan["Role/theirs"]["notes"][0]


def test_work_that_the_stack_has_yet_to_do_counts(repo):
    repo.upload("net.yaml", vpc())
    plan = repo.diff(subnet())
    assert plan.actions == {"VPC/main": "create", "Subnet/main": "create"}
    assert plan.json["notices"] == ["the stack has yet to read the latest net.yaml; this plan takes it as read"]

    while not repo.records():
        repo.step()
    assert repo.diff(subnet()).actions == {"VPC/main": "create", "Subnet/main": "create"}


def test_a_pause_from_before_the_claim_is_planned_to_follow_a_rename(repo):
    repo.deploy(KEPT)
    brake(repo, "pause")
    repo.deploy(KEPT, role("old"))
    brake(repo, "pause", "Role/old")
    plan = repo.plan(KEPT, named_externally(role("new"), "old"))
    assert plan.actions == {"Role/new": "paused", "Role/old": "record"}
    assert re.fullmatch(r"paused since \S+", plan["Role/new"]["reason"])


def test_a_pause_shows_what_it_keeps_back(repo):
    repo.deploy(KEPT, role("worker", description="one"), role("old"))
    brake(repo, "pause", "Role/worker")
    assert (repo.plan().result, repo.plan().actions) == ("same", {"Role/worker": "paused"})
    repo.aws("iam").update_role(RoleName="worker", Description="hotfix")
    plan = repo.plan()
    assert (plan.result, plan.changes("Role/worker")) == ("differs", {"description": ("hotfix", "one", "drift")})
    assert "only observed" not in plan["Role/worker"]["reason"]

    plan = repo.diff(annotated(role("kept", description="new"), {"crossplane.io/paused": "true"}))
    assert (plan.result, plan["Role/kept"]["reason"]) == ("differs", "paused by its manifest")

    brake(repo, "pause")
    plan = repo.plan(KEPT, role("worker", description="one"), role("new"))
    assert plan.actions == {"Role/new": "create", "Role/worker": "paused", "Role/old": "delete"}
    plan = repo.plan(KEPT, role("worker", description="two"), role("new"))
    assert plan.actions == {"Role/new": "create", "Role/worker": "paused", "Role/old": "held"}
    assert "Role/worker, which may replace it" in plan["Role/old"]["reason"]
    assert plan.json["notices"][0].startswith("the stack is paused since")
    repo.services.table.update(pausing(STACK_ITEM, None))
    repo.carry_out(plan)

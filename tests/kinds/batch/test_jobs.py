"""A queue, an environment or a definition that is removed while it has jobs."""

import pytest

from sailplane.engine.store.approvals import approving, pending_hold
from tests.kinds.batch.account import JOBS, POOL
from tests.kinds.batch.manifests import by_ref, ec2, edited, eks, fargate, order, queue
from tests.kinds.batch.test_job_definitions import JOB, active, definition, register_by_hand
from tests.support.builders import ref, role
from tests.support.cloud import refused


def submit(batch, name="render", *, to="jobs", seconds=None):
    register_by_hand(batch, command=["sleep", str(seconds)] if seconds else ["serve"])
    id_ = batch.api.submit_job(jobName=name, jobQueue=to, jobDefinition="job")["jobId"]
    batch.advance(2)
    return id_


def status(batch, id_):
    return batch.api.describe_jobs(jobs=[id_])["jobs"][0]["status"]


def approve(batch, label):
    record = batch.records()[label]
    batch.services.table.update(approving(record, pending_hold(record)))
    batch.run(60)


def test_a_queue_takes_no_new_jobs_and_goes_once_its_last_has_finished(batch):
    batch.converge(fargate(), queue(by_ref("pool")))
    first, last = submit(batch, "first", seconds=40), submit(batch, "last", seconds=120)
    batch.apply(seconds=20)
    assert f"first ({first}), last ({last})" in batch.message(JOBS, "Ready")
    with refused("ClientException"):
        submit(batch)
    batch.sleep(70)
    assert first not in batch.message(JOBS, "Ready")
    assert batch.environment()["state"] == "ENABLED"
    batch.run()
    assert (status(batch, first), status(batch, last)) == ("SUCCEEDED", "SUCCEEDED")
    assert sum("to finish" in event["message"] for event in batch.events("DeletionHeld")) == 1
    batch.assert_all_deleted()


def test_jobs_that_have_yet_to_start_hold_a_queue_until_it_is_approved(batch):
    batch.converge(edited(fargate(), {"desiredState": "DISABLED"}), queue("pool"))
    ids = [submit(batch) for _ in range(7)]
    batch.apply(seconds=20)
    assert {status(batch, id_) for id_ in ids} == {"RUNNABLE"}
    assert "and more" in batch.events("DeletionHeld", JOBS)[-1]["message"]
    approve(batch, JOBS)
    assert {status(batch, id_) for id_ in ids} == {"FAILED"}
    batch.assert_all_deleted()


def test_a_held_queue_that_is_declared_again_takes_jobs_again(batch):
    batch.converge(fargate(), queue("pool"))
    id_ = submit(batch)
    batch.apply(fargate(), seconds=20)
    batch.converge(fargate(), queue("pool"))
    assert (status(batch, id_), status(batch, submit(batch))) == ("RUNNING", "RUNNING")


@pytest.mark.parametrize("make", [fargate, ec2])
def test_an_environment_that_is_swapped_out_waits_for_its_own_jobs_alone(batch, make):
    batch.converge(make(), queue(by_ref("pool")))
    old = submit(batch, "old", seconds=120)
    batch.apply(make("next"), queue(by_ref("next")), seconds=30)
    new = submit(batch, "new")
    batch.sleep(30)
    assert batch.environment()["state"] == "DISABLED"
    assert f"finish: old ({old});" in batch.message(POOL, "Ready")
    batch.run()
    batch.assert_settled(2)
    assert (status(batch, old), status(batch, new)) == ("SUCCEEDED", "RUNNING")


def test_an_environment_waits_for_the_jobs_of_a_foreign_queue_until_it_is_approved(batch):
    batch.converge(ec2(), ec2("next"))
    batch.by_hand("create_job_queue", jobQueueName="theirs", priority=1, computeEnvironmentOrder=order("pool"))
    id_ = submit(batch, to="theirs")
    batch.by_hand("update_job_queue", jobQueue="theirs", computeEnvironmentOrder=order("next"))
    batch.apply(ec2("next"), seconds=60)
    assert status(batch, id_) == "RUNNING"
    approve(batch, POOL)
    batch.assert_settled(1)
    assert (status(batch, id_), batch.queue("theirs")["state"]) == ("FAILED", "ENABLED")


def test_an_environment_on_eks_waits_while_it_has_nodes_and_jobs_run(batch):
    pool = edited(eks(), {"computeResources.minvCPUs": 2})
    batch.converge(pool, queue(by_ref("pool")))
    id_ = submit(batch, seconds=100)
    batch.apply(eks("next"), queue(by_ref("next")), seconds=60)
    assert id_ in batch.message(POOL, "Ready")
    batch.run()
    batch.assert_settled(2)
    assert status(batch, id_) == "SUCCEEDED"


def test_a_role_that_may_not_look_for_jobs_deletes_only_when_approved(batch):
    batch.converge(fargate())
    batch.fail("ecs:ListTasks", "AccessDeniedException", 400, times=1000)
    batch.apply(seconds=20)
    assert "cannot tell whether it has jobs" in batch.message(POOL, "Ready")
    approve(batch, POOL)
    batch.assert_all_deleted()


def with_role(batch):
    """Declares a definition and its role, and submits a job of it that lasts two minutes."""
    container = {"command": ["sleep", "120"], "jobRoleARNRef": ref("render")}
    batch.converge(fargate(), queue("pool"), role("render", "ecs-tasks"), definition(container=container))
    return batch.api.submit_job(jobName="render", jobQueue="jobs", jobDefinition="job")["jobId"]


def has_role(batch):
    return "render" in [found["RoleName"] for found in batch.aws("iam").list_roles()["Roles"]]


def test_a_jobs_role_outlasts_it_when_everything_is_removed(batch):
    id_ = with_role(batch)
    batch.apply(seconds=60)
    assert (status(batch, id_), has_role(batch)) == ("RUNNING", True)
    assert f"it waits for these to finish: render ({id_});" in batch.message(JOB, "Ready")
    batch.run()
    assert (status(batch, id_), has_role(batch), active(batch)) == ("SUCCEEDED", False, [])
    batch.assert_all_deleted()


def test_an_approved_definition_goes_while_its_jobs_run(batch):
    id_ = with_role(batch)
    batch.apply(fargate(), queue("pool"), seconds=20)
    approve(batch, JOB)
    assert (status(batch, id_), active(batch)) == ("RUNNING", [])


def test_the_jobs_of_others_revisions_hold_no_definition(batch):
    with_role(batch)
    batch.sleep(130)
    theirs = submit(batch)
    batch.apply(fargate(), queue("pool"), seconds=60)
    assert (status(batch, theirs), has_role(batch)) == ("RUNNING", False)


def test_a_definition_with_more_jobs_than_can_be_searched_needs_approval(batch, monkeypatch):
    monkeypatch.setattr("sailplane.kinds.aws.batch._jobs._MOST_SEARCHED", 1)
    with_role(batch)
    submit(batch)
    batch.apply(fargate(), queue("pool"), seconds=20)
    assert "cannot tell whether it has jobs" in batch.message(JOB, "Ready")
    assert has_role(batch)

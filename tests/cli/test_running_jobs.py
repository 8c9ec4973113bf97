"""Removing a job queue that has jobs, as its user sees it."""

from tests.kinds.batch.account import BatchAccount
from tests.kinds.batch.manifests import fargate, queue
from tests.kinds.batch.test_jobs import status, submit


def test_the_plan_and_the_wait_name_the_jobs_and_approve_goes_ahead(cli, estate, write):
    batch = BatchAccount(estate)
    write("estate/all.yaml", *batch.filled([fargate(), queue("pool")]))
    cli("sync estate --wait")
    job = submit(batch)

    write("estate/all.yaml", batch.filled(fargate()))
    assert job in cli("sync estate --dry-run", code=1).out
    assert job in cli("sync estate --wait", code=1).error
    assert job in cli("approve --list").out
    assert status(batch, job) == "RUNNING"

    cli("approve jobqueue jobs")
    estate.run()
    estate.assert_settled(1)
    assert status(batch, job) == "FAILED"

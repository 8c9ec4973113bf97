"""Holds a deletion while there are jobs that it would end.

Batch terminates the jobs of a queue that is deleted. It also lets an environment be deleted under the jobs of a queue
that no longer lists it, which ends them on EC2 and leaves the environment INVALID on Fargate. A job outlives
its definition, but not the roles that the definition names, whose deletion would come next.
"""

from collections.abc import Container, Iterable, Iterator
from itertools import islice

from sailplane.engine.api.errors import NeedsApproval, Terminal, tolerating
from sailplane.kinds.aws.api import AwsApi, chunks
from sailplane.kinds.aws.batch._shared import all_queues
from sailplane.kinds.aws.batch._update_rules import resources_of
from sailplane.kinds.aws.driver import short_name
from sailplane.manifests.values import Values

_NAMED = 5
_TASKS_PER_CALL = 100
_MOST_SEARCHED = 5000
_UNFINISHED = ("SUBMITTED", "PENDING", "RUNNABLE", "STARTING", "RUNNING")
_PLACED = ("PENDING", "STARTING", "RUNNING")
"""An array job is PENDING while its children run."""


def wait_for(jobs: Iterable[str], *, disabled: bool = True) -> None:
    """Reads only as many of the jobs as it names."""
    try:
        found = list(islice(jobs, _NAMED + 1))
    except Terminal as refusal:
        raise NeedsApproval(
            f"cannot tell whether it has jobs: {refusal.message}; `sailplane approve KIND NAME` deletes it all the same"
        ) from None
    if found:
        names = ", ".join(sorted(found[:_NAMED])) + (" and more" if found[_NAMED:] else "")
        state = "it takes no new jobs, and waits" if disabled else "it waits"
        raise NeedsApproval(
            f"{state} for these to finish: {names}; `sailplane approve KIND NAME` goes ahead, which may end them"
        )


def in_queue(api: AwsApi, queue: str) -> Iterator[str]:
    # A call lists one status. In this order a job that advances meanwhile is still found, and the second round finds
    # one that a retry has requeued.
    seen = set()
    for job in _listed(api, queue, _UNFINISHED * 2):
        if job["jobId"] not in seen:
            seen.add(job["jobId"])
            yield _label(job)


def of_definition(api: AwsApi, name: str, revision_arns: Container[str]) -> Iterator[str]:
    """A filtered listing has the newest first, and a week's finished jobs too, which may be too many to read."""
    filters = [{"name": "JOB_DEFINITION", "values": [name]}]
    for queue in all_queues(api):
        listed = api.pages("batch", "list_jobs", "jobSummaryList", jobQueue=queue["jobQueueName"], filters=filters)
        for job in islice(listed, _MOST_SEARCHED):
            if job["status"] in _UNFINISHED and job["jobDefinition"] in revision_arns:
                yield _label(job)
        if next(listed, None):
            raise Terminal(f"the queue {queue['jobQueueName']} lists more than {_MOST_SEARCHED:,} of them")


def on_environment(api: AwsApi, environment: Values) -> Iterator[str]:
    """Batch lists jobs only by queue, and no queue names the environment by now."""
    return _on_eks(api, environment) if environment.get("eksConfiguration") else _on_ecs(api, environment)


def _on_ecs(api: AwsApi, environment: Values) -> Iterator[str]:
    """Each job is a task in the environment's own cluster. One that was INVALID from the start has no cluster."""
    if not (cluster := environment.get("ecsClusterArn")):
        return
    with tolerating("ClusterNotFoundException"):
        arns = api.pages("ecs", "list_tasks", "taskArns", cluster=cluster)
        while page := list(islice(arns, _TASKS_PER_CALL)):
            tasks = api.call("ecs", "describe_tasks", cluster=cluster, tasks=page)["tasks"]
            # A service's tasks, such as a monitoring agent's, never finish.
            yield from _labels(api, [task for task in tasks if not task.get("group", "").startswith("service:")])


def _labels(api: AwsApi, tasks: list[Values]) -> Iterator[str]:
    ids = {task["taskArn"]: _job_id(task) for task in tasks}
    jobs: dict[str, Values] = {}
    for chunk in chunks(sorted(set(filter(None, ids.values()))), _TASKS_PER_CALL):
        jobs |= {job["jobId"]: job for job in api.call("batch", "describe_jobs", jobs=chunk)["jobs"]}
    return (_label(jobs[id_]) if id_ in jobs else f"ECS task {short_name(arn)}" for arn, id_ in ids.items())


def _job_id(task: Values) -> str:
    containers = task.get("overrides", {}).get("containerOverrides", ())
    variables = (variable for container in containers for variable in container.get("environment", ()))
    return next((variable["value"] for variable in variables if variable["name"] == "AWS_BATCH_JOB_ID"), "")


def _on_eks(api: AwsApi, environment: Values) -> Iterator[str]:
    """Only Kubernetes knows whose node a pod has. So while the environment has nodes, any job on EKS may be on them."""
    if resources_of(environment).get("desiredvCpus") != 0:
        for queue in all_queues(api):
            if queue.get("jobQueueType", "EKS") == "EKS":
                yield from map(_label, _listed(api, queue["jobQueueName"], _PLACED))


def _listed(api: AwsApi, queue: str, statuses: Iterable[str]) -> Iterator[Values]:
    for status in statuses:
        yield from api.pages("batch", "list_jobs", "jobSummaryList", jobQueue=queue, jobStatus=status)


def _label(job: Values) -> str:
    return f"{job['jobName']} ({job['jobId']})"

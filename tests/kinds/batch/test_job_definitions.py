from collections import Counter

import pytest

from sailplane.engine.api.driver import Place
from sailplane.kinds.aws.batch.job_definition import JobDefinitionDriver
from tests.support.builders import annotated, classic, ref
from tests.support.validation import errors_in

JOB, REGISTER = "JobDefinition/job", "batch:RegisterJobDefinition"
ROLE = "arn:aws:iam::123456789012:role/execution"
SIZES = [{"resourceType": "VCPU", "value": "1"}, {"resourceType": "MEMORY", "value": "2048"}]


def definition(name="job", container=(), **fields):
    properties = {"image": "render:1", "resourceRequirements": SIZES} | dict(container)
    defaults = {"jobDefinitionType": "container", "containerProperties": properties}
    return classic("batch", "JobDefinition", name, **defaults | fields)


def on_fargate(container=(), **fields):
    container = {"executionRoleArn": ROLE} | dict(container)
    return definition(container=container, platformCapabilities=["FARGATE"], **fields)


def active(batch, name="job"):
    found = batch.api.describe_job_definitions(jobDefinitionName=name, status="ACTIVE")["jobDefinitions"]
    return sorted(found, key=lambda revision: revision["revision"])


def register_by_hand(batch, name="job", tags=(), **container):
    properties = {"image": "theirs", "vcpus": 1, "memory": 2048} | container
    request = {"jobDefinitionName": name, "type": "container", "containerProperties": properties}
    batch.api.register_job_definition(**request, tags=dict(tags))


def named(document, external_name):
    return annotated(document, {"crossplane.io/external-name": external_name})


def test_each_change_is_one_revision_and_deletion_takes_them_all(batch):
    variables = [{"name": "A", "value": "1"}, {"name": "EMPTY", "value": ""}, {"name": "B", "value": "2"}]
    logging = {"logDriver": "awslogs", "options": {"one": "1", "two": "2"}}
    container = {"environment": variables, "logConfiguration": logging}
    retries = {"attempts": 2, "evaluateOnExit": [{"action": "exit", "onExitCode": "1"}]}
    fields = {"parameters": {"a": "1", "b": "2"}, "retryStrategy": retries}
    assert batch.apply(on_fargate(container, **fields)) == [REGISTER]
    batch.assert_at_rest()
    assert batch.apply(on_fargate(container, **fields, tags={"team": "x"})) == ["batch:TagResource"]

    container["logConfiguration"] = logging | {"options": {"one": "1"}}
    assert batch.apply(definition(container=container, parameters={"a": "1"}, tags={"cost": "y"})) == [REGISTER]
    batch.assert_settled()
    first, second = active(batch)
    assert first["containerProperties"]["fargatePlatformConfiguration"] == {"platformVersion": "LATEST"}
    assert second["containerProperties"].keys().isdisjoint({"fargatePlatformConfiguration", "executionRoleArn"})
    assert second["containerProperties"]["logConfiguration"]["options"] == {"one": "1"}
    assert (second["parameters"], second.get("retryStrategy")) == ({"a": "1"}, None)
    assert second["tags"].keys() == first["tags"].keys() - {"team"} | {"cost"}
    assert batch.at_provider(JOB) == {"jobDefinitionArn": second["jobDefinitionArn"], "revision": 2, "status": "ACTIVE"}

    register_by_hand(batch, "job-two")
    assert batch.apply() == ["batch:DeregisterJobDefinition"] * 2
    assert (batch.records(), active(batch), len(active(batch, "job-two"))) == ({}, [], 1)


def test_a_lost_reply_a_lost_request_and_a_refusal_add_no_second_revision(batch):
    batch.apply(definition())
    for revision, takes_effect in ((2, True), (3, False)):
        batch.fail(REGISTER, after=takes_effect)
        batch.apply(definition(container={"image": f"render:{revision}"}))
        batch.assert_settled()
        assert [found["revision"] for found in active(batch)] == list(range(1, revision + 1))

    batch.apply(on_fargate({"resourceRequirements": [SIZES[0], {"resourceType": "MEMORY", "value": "7"}]}))
    assert "Fargate resource requirements" in batch.message(JOB)
    assert batch.apply(on_fargate(), seconds=20) == [REGISTER]
    batch.assert_settled()


def test_a_revision_that_is_slow_to_show_is_not_registered_again(batch):
    from sailplane.sandbox.aws.batch.state import regions
    from sailplane.sandbox.identity import ACCOUNT, REGION

    batch.apply(definition())
    stored = regions[ACCOUNT][REGION].definitions.by_name

    def hide(call):
        if "job:2" in stored:
            stored["job:2"]["status"] = "HIDDEN"

    lag = batch.fail("batch:DescribeJobDefinitions", when=hide)
    assert batch.apply(definition(container={"image": "render:2"}), seconds=120) == [REGISTER]
    lag.remaining, stored["job:2"]["status"] = 0, "ACTIVE"
    batch.run()
    batch.assert_settled()
    assert len(active(batch)) == 2


def test_anothers_revision_is_superseded_and_what_is_not_declared_is_kept(batch):
    register_by_hand(batch, user="render")
    batch.apply(named(definition(), "job"))
    assert "Adopted" in batch.reasons(JOB)
    latest = active(batch)[-1]["containerProperties"]
    assert (latest["image"], latest["user"], latest.get("vcpus")) == ("render:1", "render", None)

    register_by_hand(batch)
    batch.sweep()
    assert [found["containerProperties"]["image"] for found in active(batch)] == ["theirs", "render:1"] * 2
    batch.assert_at_rest()


def test_a_sweep_lists_many_at_once_unless_the_account_is_full_of_others(batch):
    def reads():
        start = len(batch.log)
        batch.assert_at_rest()
        return Counter(call.params.get("jobDefinitionName") for call in batch.log[start:] if call.name[:6] == "batch:")

    batch.apply(*(definition(name) for name in "xyz"))
    assert reads() == {None: 1}
    for _ in range(301):
        register_by_hand(batch, "crowd")
    assert reads() == {None: 3, "x": 1, "y": 1, "z": 1}


@pytest.mark.parametrize("value", ["job", "job:3", "arn:aws:batch:us-east-1:1:job-definition/job:3"])
def test_a_call_about_any_revision_is_about_the_definition(value):
    assert JobDefinitionDriver().locate(value, Place("1", "us-east-1")) == (Place("1", "us-east-1"), "job")


def efs(**fields):
    return definition(container={"volumes": [{"name": "data", "efsVolumeConfiguration": fields}]})


def test_zeros_and_empty_texts_reach_batch_and_one_sort_of_volume_replaces_the_other(batch):
    volumes = [{"name": "data", "host": {"sourcePath": "/data"}}]
    batch.apply(definition(container={"volumes": volumes}))
    container = {
        "volumes": [{"name": "data", "efsVolumeConfiguration": {"fileSystemId": "fs-1"}}],
        "linuxParameters": {"maxSwap": 0, "swappiness": 0},
        "command": ["echo", ""],
    }
    batch.apply(definition(container=container))
    batch.apply(definition(container=container, parameters={"suffix": ""}))
    batch.assert_settled()
    latest = active(batch)[-1]
    container["linuxParameters"] |= {"devices": [], "tmpfs": []}
    assert {name: latest["containerProperties"][name] for name in container} == container
    assert latest["parameters"] == {"suffix": ""}


@pytest.mark.parametrize(
    ("document", "ending", "message"),
    [
        (efs(fileSystemIdRef=ref("data")), "fileSystemIdRef", "set fileSystemId"),
        (efs(fileSystemId="fs-1", authorizationConfig={"accessPointIdSelector": {}}), "Selector", "set accessPointId"),
        (efs(fileSystemId="fs-1", authorizationConfig={"iam": "ENABLED"}), "transitEncryption", "must be ENABLED"),
        (definition(platformCapabilities=["FARGATE"]), "executionRoleArn", "required on Fargate"),
        (on_fargate({"privileged": True}), "privileged", "not available"),
        (definition(container={"networkConfiguration": {}}), "networkConfiguration", "needs FARGATE"),
        (definition(container={"resourceRequirements": SIZES[:1]}), "resourceRequirements", "VCPU and MEMORY"),
        (definition(containerProperties=None), "containerProperties", "is required"),
        (definition(retryStrategy={"evaluateOnExit": [{"action": "exit", "onReason": "*"}]}), "attempts", "required"),
    ],
)
def test_what_batch_would_refuse_is_refused(document, ending, message):
    [(path, said)] = errors_in(document).items()
    assert path.endswith(ending)
    assert message in said

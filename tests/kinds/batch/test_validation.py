import pytest
from pydantic import ValidationError

from sailplane.kinds import CATALOG
from sailplane.manifests.values import format_path
from tests.kinds.batch.manifests import (
    CLUSTER,
    DROP,
    EKS,
    IMAGES,
    NAMESPACE,
    STRATEGY,
    TEMPLATE,
    TIMEOUT,
    TYPES,
    best_fit,
    by_ref,
    ec2,
    edited,
    eks,
    fargate,
    queue,
    spot,
    unmanaged,
)
from tests.support.builders import classic, named_externally, ref, with_spec


def parsed(document):
    kind = CATALOG.find(document["apiVersion"], document["kind"])
    return kind, kind.model.model_validate(document)


def faults(document, *beside):
    """Each fault's message, by its path below `forProvider`."""
    try:
        kind, manifest = parsed(document)
    except ValidationError as error:
        found = [(detail["loc"], detail["msg"]) for detail in error.errors()]
    else:
        others = {other.key: other for _, other in map(parsed, beside)}
        found = [*kind.field_errors(manifest), *manifest.errors_among(others)]
    return {format_path(path).removeprefix("spec.forProvider."): message for path, message in found}


def numbered(prefix, count):
    return [f"{prefix}-{number}" for number in range(count)]


def case_name(value):
    return getattr(value, "__name__", None) or (",".join(value) if isinstance(value, dict) else "")


@pytest.mark.parametrize(
    ("base", "path", "value", "cause"),
    [
        (fargate, "type_", DROP, "required"),
        (fargate, "type_", "managed", "'MANAGED' or 'UNMANAGED'"),
        (fargate, "desiredState", "PAUSED", "'ENABLED' or 'DISABLED'"),
        (fargate, "unmanagedvCPUs", 4, "only to an UNMANAGED"),
        (fargate, "computeResources", DROP, "required"),
        (fargate, "computeResources.type_", DROP, "required"),
        (fargate, "computeResources.type_", "LAMBDA", "'FARGATE_SPOT'"),
        (fargate, "computeResources.maxvCPUs", DROP, "required"),
        (fargate, "computeResources.maxvCPUs", -1, "greater than or equal to 0"),
        (fargate, "subnetIds", DROP, "required"),
        (fargate, "subnetIds", [], "required"),
        (fargate, "subnetIds", numbered("subnet", 17), "at most 16"),
        (fargate, "securityGroupIds", DROP, "required on Fargate"),
        (fargate, "securityGroupIds", numbered("sg", 6), "at most 5"),
        (fargate, "instanceRole", "profile", "Fargate"),
        (fargate, "spotIamFleetRole", "fleet", "Fargate"),
        (fargate, "eksConfiguration", EKS, "Fargate"),
        (fargate, "updateToLatestImageVersion", True, "Fargate"),
        (fargate, "updatePolicy", {"terminateJobsOnUpdate": False}, "Fargate"),
        (fargate, STRATEGY, "BEST_FIT", "Fargate"),
        (fargate, TYPES, ["optimal"], "Fargate"),
        (fargate, IMAGES, [{"imageType": "ECS_AL2023"}], "Fargate"),
        (fargate, TEMPLATE, {"launchTemplateName": "jobs"}, "Fargate"),
        (fargate, "computeResources.minvCPUs", 0, "Fargate"),
        (fargate, "computeResources.bidPercentage", 50, "Fargate"),
        (fargate, "computeResources.ec2KeyPair", "key", "Fargate"),
        (fargate, "computeResources.placementGroup", "close", "Fargate"),
        (fargate, "computeResources.tags", {"team": "data"}, "Fargate"),
        (ec2, "instanceRole", DROP, "required for EC2"),
        (ec2, "securityGroupIds", DROP, "without a launch template"),
        (ec2, "computeResources.minvCPUs", 9, "exceeds maxvCPUs"),
        (ec2, "computeResources.minvCPUs", -1, "greater than or equal to 0"),
        (ec2, "computeResources.desiredvCPUs", 4, "not permitted"),
        (ec2, STRATEGY, "CHEAPEST", "'BEST_FIT'"),
        (ec2, STRATEGY, "SPOT_CAPACITY_OPTIMIZED", "needs type_ SPOT"),
        (ec2, TYPES, ["m6i.large", "c7gn.large"], "c7gn.large is ARM and m6i.large is x86"),
        (ec2, TYPES, ["optimal", "default_arm64"], "mixes architectures"),
        (ec2, IMAGES, [{"imageType": name} for name in numbered("ECS", 3)], "at most 2"),
        (ec2, IMAGES, [{"imageType": "ECS_AL2023"}] * 2, "twice"),
        (ec2, TEMPLATE, {"version": "1"}, "exactly one"),
        (ec2, TEMPLATE, {"launchTemplateID": "lt-1", "launchTemplateName": "jobs"}, "exactly one"),
        (ec2, TIMEOUT, 0, "greater than or equal to 1"),
        (ec2, TIMEOUT, 7201, "less than or equal to 7200"),
        (spot, STRATEGY, "BEST_FIT_PROGRESSIVE_ORDERED", "needs type_ EC2"),
        (spot, "computeResources.bidPercentage", 101, "less than or equal to 100"),
        (eks, STRATEGY, DROP, "required on EKS"),
        (eks, "eksConfiguration.eksClusterARN", DROP, "required"),
        (eks, NAMESPACE, DROP, "required"),
        (eks, NAMESPACE, "default", "cannot be default"),
        (eks, NAMESPACE, "kube-jobs", "kube-"),
        (eks, NAMESPACE, "Jobs", "lower-case"),
        (eks, NAMESPACE, "j" * 64, "at most 63"),
        (unmanaged, "serviceRoleARN", DROP, "required in an UNMANAGED"),
        (unmanaged, "computeResources", {"type_": "EC2", "maxvCPUs": 4}, "only to a MANAGED"),
        (unmanaged, "subnetIds", ["subnet-1"], "only to a MANAGED"),
        (unmanaged, "securityGroupIds", ["sg-1"], "only to a MANAGED"),
        (unmanaged, "instanceRole", "profile", "only to a MANAGED"),
        (unmanaged, "spotIamFleetRole", "fleet", "only to a MANAGED"),
        (unmanaged, "updateToLatestImageVersion", True, "only to a MANAGED"),
    ],
)
def test_a_field_that_batch_would_refuse_is_named(base, path, value, cause):
    found = faults(edited(base(), {path: value}))
    assert list(found) == [path]
    assert cause in found[path]


@pytest.mark.parametrize(
    ("base", "edits", "path", "cause"),
    [
        (spot, {STRATEGY: DROP}, "spotIamFleetRole", "required for SPOT"),
        (spot, {STRATEGY: "BEST_FIT"}, "spotIamFleetRole", "required for SPOT"),
        (ec2, {IMAGES: [{"imageIDOverride": "ami-1"}]}, f"{IMAGES}[0].imageType", "required"),
        (ec2, {IMAGES: [{"imageType": "EKS_AL2023"}]}, f"{IMAGES}[0].imageType", "runs on ECS"),
        (eks, {IMAGES: [{"imageType": "ECS_AL2023"}]}, f"{IMAGES}[0].imageType", "runs on EKS"),
        (ec2, {TEMPLATE: {"launchTemplateName": "jobs", "version": "latest"}}, f"{TEMPLATE}.version", "$Latest"),
        (fargate, {"instanceRoleRef": ref("profile")}, "instanceRole", "Fargate"),
        (
            fargate,
            {"securityGroupIds": DROP, "securityGroupIdRefs": list(map(ref, numbered("group", 6)))},
            "securityGroupIds",
            "at most 5",
        ),
    ],
    ids=case_name,
)
def test_a_combination_that_batch_would_refuse_names_the_field_to_mend(base, edits, path, cause):
    found = faults(edited(base(), edits))
    assert list(found) == [path]
    assert cause in found[path]


@pytest.mark.parametrize(
    ("base", "edits"),
    [
        *((base, {}) for base in (fargate, ec2, best_fit, spot, eks, unmanaged)),
        (fargate, {"subnetIds": DROP, "subnetIdRefs": [ref("a")]}),
        (fargate, {"subnetIds": DROP, "subnetIdSelector": {}}),
        (fargate, {"securityGroupIds": DROP, "securityGroupIdSelector": {"matchLabels": {"use": "jobs"}}}),
        (fargate, {"subnetIds": numbered("subnet", 16), "securityGroupIds": numbered("sg", 5)}),
        (
            fargate,
            {"securityGroupIds": DROP, "securityGroupIdRefs": [ref(n, resolution="Optional") for n in "abcdef"]},
        ),
        (fargate, {TYPES: [], "computeResources.tags": {}, "updateToLatestImageVersion": False, "updatePolicy": {}}),
        (ec2, {"instanceRole": DROP, "instanceRoleSelector": {}}),
        (ec2, {"securityGroupIds": DROP, TEMPLATE: {"launchTemplateID": "lt-1", "version": "$Latest"}}),
        (ec2, {"subnetIds": numbered("subnet", 17), "computeResources.minvCPUs": 8}),
        (ec2, {TYPES: ["default_arm64", "g5g.xlarge", "a1"]}),
        (ec2, {TYPES: ["optimal", "g5.xlarge", "g4dn", "m7i-flex.large"]}),
        (spot, {STRATEGY: DROP, "spotIAMFleetRoleRef": ref("fleet")}),
        (unmanaged, {"serviceRoleARN": DROP, "serviceRoleARNRef": ref("batch"), "unmanagedvCPUs": 0}),
        (unmanaged, {"eksConfiguration": {"eksClusterARN": CLUSTER, "kubernetesNamespace": "j" * 63}}),
    ],
    ids=case_name,
)
def test_what_batch_might_accept_passes(base, edits):
    assert faults(edited(base(), edits)) == {}


def test_every_fault_is_reported_at_once():
    document = edited(fargate(), {"subnetIds": DROP, "instanceRole": "profile", TYPES: ["optimal"]})
    assert set(faults(document)) == {"subnetIds", "instanceRole", TYPES}


def test_an_environment_that_is_only_observed_need_not_be_complete():
    document = classic("batch", "ComputeEnvironment", "pool", type_="MANAGED")
    assert faults(with_spec(document, managementPolicies=["Observe"])) == {}


@pytest.mark.parametrize("document", [fargate("jobs.large"), queue("pool", name="j" * 129)])
def test_a_name_that_batch_would_refuse_needs_an_external_name(document):
    assert "crossplane.io/external-name" in faults(document)["metadata.name"]
    assert faults(named_externally(document, "Large_Jobs")) == {}
    assert list(faults(named_externally(document, "large jobs"))) == [
        "metadata.annotations.crossplane.io/external-name"
    ]


@pytest.mark.parametrize(("count", "valid"), [(0, False), (1, True), (3, True), (4, False)])
def test_a_queue_takes_one_to_three_environments(count, valid):
    expected = {} if valid else {"computeEnvironmentOrder": "takes 1 to 3 environments"}
    assert faults(queue(*numbered("pool", count))) == expected


def test_each_entry_of_a_queue_names_an_environment():
    document = queue(by_ref("a"), {"computeEnvironmentSelector": {}}, {})
    assert list(faults(document)) == ["computeEnvironmentOrder[2].computeEnvironment"]


@pytest.mark.parametrize("other", [ec2, spot, unmanaged])
def test_a_queue_cannot_mix_fargate_with_ec2_environments_that_arrive_with_it(other):
    found = faults(queue(by_ref("a"), by_ref("b")), fargate("a"), other("b"))
    assert found == {"computeEnvironmentOrder": "cannot mix Fargate (a) with EC2 (b)"}


def test_a_queue_cannot_mix_architectures_that_are_beyond_doubt():
    document = queue(by_ref("a"), by_ref("b"), by_ref("c"))
    found = faults(document, ec2("a"), edited(spot("b"), {TYPES: ["c7g"]}), spot("c"))
    assert found == {"computeEnvironmentOrder": "cannot mix x86 (a, c) with ARM (b)"}
    assert faults(document, edited(ec2("a"), {TYPES: ["c7g"]}), edited(ec2("b"), {TYPES: ["x9"]}), unmanaged("c")) == {}


@pytest.mark.parametrize(
    ("second", "beside"),
    [
        (by_ref("b"), [edited(fargate("b"), {"computeResources.type_": "FARGATE_SPOT"})]),
        (by_ref("b"), []),
        (by_ref("b"), [classic("batch", "ComputeEnvironment", "b", type_="MANAGED")]),
        (by_ref("b") | {"computeEnvironment": "elsewhere"}, [ec2("b")]),
    ],
    ids=["same family", "not here", "does not tell", "a literal beats the Ref"],
)
def test_a_queue_passes_unless_it_is_certain_to_mix(second, beside):
    assert faults(queue(by_ref("a"), second), fargate("a"), *beside) == {}

"""What AWS owns or another account shares is only ever observed, and is found however it is named."""

import pytest

from sailplane.sandbox.aws.ec2.region import find_region
from sailplane.sandbox.identity import ACCOUNT, REGION
from tests.kinds.iam import upbound as iam
from tests.kinds.iam.manifests import READ_ONLY
from tests.support.builders import IMAGE, classic, launch_template, named_externally, namespaced, role, with_spec
from tests.support.validation import errors_in

EXECUTION = "arn:aws:iam::aws:policy/service-role/AmazonECSTaskExecutionRolePolicy"
WITHOUT_PATH = EXECUTION.replace("service-role/", "")
NEIGHBOUR = "210987654321"


def observing(document):
    return with_spec(document, managementPolicies=["Observe"])


def linked_role(estate):
    return estate.aws("iam").create_service_linked_role(AWSServiceName="autoscaling.amazonaws.com")["Role"]["RoleName"]


def assert_left_alone(estate, document, label, owner):
    estate.apply(document)
    assert f"it belongs to {owner}, so spec.forProvider." in estate.message(label)
    assert estate.condition(label, "Ready")["status"] == "True"
    estate.sweep()
    estate.apply()
    assert (estate.records(), estate.cloud_writes(), estate.events("Adopted")) == ({}, [], [])


def test_a_policy_of_aws_is_never_written(estate):
    assert_left_alone(estate, named_externally(iam.policy(), READ_ONLY), iam.POLICY, "AWS")


def test_nor_is_a_service_linked_role(estate):
    assert_left_alone(estate, named_externally(iam.role(description="Mine"), linked_role(estate)), iam.ROLE, "AWS")


def test_nor_does_such_a_role_get_a_policy(estate):
    estate.apply(iam.attachment(roleRef=None, policyArnRef=None, role=linked_role(estate), policyArn=READ_ONLY))
    assert "belongs to AWS" in estate.message(iam.ATTACHMENT)
    assert estate.cloud_writes() == []


def test_nor_is_a_template_that_a_service_manages(estate):
    made = estate.aws("ec2").create_launch_template(
        LaunchTemplateName="nodes", LaunchTemplateData={"ImageId": IMAGE}, Operator={"Principal": "eks.amazonaws.com"}
    )
    document = named_externally(launch_template(), made["LaunchTemplate"]["LaunchTemplateId"])
    assert_left_alone(estate, document, "LaunchTemplate/apps/web", "eks.amazonaws.com")


@pytest.fixture
def subnet(estate):
    return estate.aws("ec2").describe_subnets()["Subnets"][0]


def share_subnets(monkeypatch):
    monkeypatch.setattr("moto.ec2.models.subnets.Subnet.owner_id", NEIGHBOUR)


def manifest_of(subnet, **fields):
    document = classic("ec2", "Subnet", "shared", vpcId=subnet["VpcId"], cidrBlock=subnet["CidrBlock"], **fields)
    return named_externally(document, subnet["SubnetId"])


def test_nor_is_a_shared_subnet(estate, subnet, monkeypatch):
    share_subnets(monkeypatch)
    assert_left_alone(estate, manifest_of(subnet, tags=[{"key": "a"}]), "Subnet/shared", f"the account {NEIGHBOUR}")


def test_a_manifest_that_asks_for_no_change_serves_as_an_observer(estate, subnet, monkeypatch):
    share_subnets(monkeypatch)
    estate.apply(manifest_of(subnet))
    estate.assert_settled(1)
    estate.assert_at_rest()
    estate.apply()
    assert (estate.records(), estate.cloud_writes()) == ({}, [])


def test_what_was_adopted_before_its_owner_was_known_is_not_deleted(estate, subnet, monkeypatch):
    estate.apply(manifest_of(subnet))
    assert estate.events("Adopted")
    share_subnets(monkeypatch)
    start = len(estate.log)
    estate.apply()
    assert (estate.records(), estate.cloud_writes(start)) == ({}, [])
    assert f"belongs to the account {NEIGHBOUR}" in estate.events("Orphaned")[0]["message"]


def test_a_shared_placement_group_goes_by_its_arn(estate):
    estate.aws("ec2").create_placement_group(GroupName="close", Strategy="cluster")
    group = find_region(ACCOUNT, REGION).placement_groups["close"]
    arn = group["GroupArn"] = group["GroupArn"].replace(ACCOUNT, NEIGHBOUR)
    document, label = namespaced("ec2", "PlacementGroup", "close", strategy="spread"), "PlacementGroup/apps/close"
    estate.apply(observing(document))
    assert estate.message(label).endswith(f"crossplane.io/external-name to {arn}")
    assert_left_alone(estate, named_externally(document, arn), label, f"the account {NEIGHBOUR}")


@pytest.mark.parametrize(
    ("name", "arn"),
    [
        ("AmazonS3ReadOnlyAccess", READ_ONLY),
        (WITHOUT_PATH, EXECUTION),
        ("nested", f"arn:aws:iam::{ACCOUNT}:policy/team/nested"),
    ],
)
def test_an_observer_of_a_policy_is_told_its_arn(estate, name, arn):
    estate.aws("iam").create_policy(PolicyName="nested", Path="/team/", PolicyDocument=iam.READ)
    document = observing(namespaced("iam", "Policy", "reader"))
    estate.apply(named_externally(document, name))
    assert estate.message(iam.POLICY).endswith(f"set the annotation crossplane.io/external-name to {arn}")
    assert "not exist" not in str(estate.resource(iam.POLICY)["status"])
    estate.apply(named_externally(document, arn))
    estate.assert_settled(1)


def test_so_is_whoever_leaves_out_the_path_of_a_policy_of_aws(estate):
    estate.apply(
        named_externally(iam.policy(), WITHOUT_PATH),
        iam.role(),
        iam.attachment(policyArnRef=None, policyArn=WITHOUT_PATH),
        iam.role("other", managedPolicyArns=[WITHOUT_PATH]),
    )
    for label in (iam.POLICY, iam.ATTACHMENT, "Role/apps/other"):
        assert estate.message(label).endswith(EXECUTION)


def test_an_observer_without_an_id_is_told_to_give_one(estate):
    tags = [{"ResourceType": "vpc", "Tags": [{"Key": "Name", "Value": "main"}]}]
    vpc_id = estate.aws("ec2").create_vpc(CidrBlock="10.0.0.0/16", TagSpecifications=tags)["Vpc"]["VpcId"]
    kinds = [("ec2", "VPC", "main"), ("ec2", "VPC", "other"), ("ec2", "SecurityGroupRule", "a"), ("iam", "Role", "a")]
    estate.apply(*(observing(namespaced(*kind)) for kind in [*kinds, ("iam", "RolePolicyAttachment", "a")]))
    assert estate.message("VPC/apps/main").endswith(f"external-name to {vpc_id}")
    assert "give its id in the annotation" in estate.message("VPC/apps/other")
    assert "sgr- id" in estate.message("SecurityGroupRule/apps/a")
    assert "ROLE/POLICY_ARN" in estate.message("RolePolicyAttachment/apps/a")
    assert f"a does not exist in {ACCOUNT}" in estate.message("Role/apps/a")


@pytest.mark.parametrize(
    ("document", "arn", "name"),
    [
        (role("a"), f"arn:aws:iam::{ACCOUNT}:role/team/Deploy", "Deploy"),
        (namespaced("ec2", "VPC", "a"), f"arn:aws:ec2:{REGION}:{ACCOUNT}:vpc/vpc-0a", "vpc-0a"),
        (
            namespaced("autoscaling", "LaunchConfiguration", "a"),
            f"arn:aws:autoscaling:{REGION}:{ACCOUNT}:launchConfiguration:1-2:launchConfigurationName/web/1",
            "web/1",
        ),
    ],
)
def test_an_arn_where_a_name_is_wanted_is_refused_with_the_name(document, arn, name):
    assert list(errors_in(observing(named_externally(document, arn))).values()) == [
        f"must be {name} alone, not the whole ARN"
    ]

import json
from collections import Counter

from sailplane.kinds.aws.iam._shared import LISTING_THRESHOLD
from sailplane.sandbox.identity import ACCOUNT
from tests.kinds.iam.manifests import READ_ONLY, allowing, attachment, document, policy, statement
from tests.kinds.iam.reading import attached, policy_document, policy_versions
from tests.support.builders import named_externally, role, trust_policy, with_spec

LABEL = "Policy/reader"
PREFIX = f"arn:aws:iam::{ACCOUNT}:policy"


def edit_five_times(estate):
    for number in range(5):
        estate.apply(policy(document=allowing(f"s3:Action{number}")))


def test_the_oldest_version_makes_room_and_all_go_with_the_policy(estate):
    edit_five_times(estate)
    estate.apply(policy(document=allowing("sqs:*")))
    estate.assert_settled()
    assert policy_versions(estate) == ["v2", "v3", "v4", "v5", "v6"]
    assert policy_document(estate) == json.loads(allowing("sqs:*"))

    estate.apply()
    assert estate.aws("iam").list_policies(Scope="Local")["Policies"] == []


def test_a_document_that_iam_refuses_costs_nothing(estate):
    edit_five_times(estate)
    estate.fail("iam:CreatePolicyVersion", "MalformedPolicyDocument", 400, times=99)
    estate.apply(policy(document=allowing("sqs:*")))
    assert "MalformedPolicyDocument" in estate.message(LABEL)
    assert policy_versions(estate) == ["v1", "v2", "v3", "v4", "v5"]
    assert policy_document(estate) == json.loads(allowing("s3:Action4"))


def test_reformatting_a_document_adds_no_version(estate):
    estate.apply(policy())
    estate.apply(policy(document=json.dumps(json.loads(document(statement(Action=["s3:GetObject"]))), indent=2)))
    estate.assert_settled()
    assert policy_versions(estate) == ["v1"]


def test_an_existing_policy_is_adopted_by_its_path_and_name(estate):
    estate.aws("iam").create_policy(PolicyName="reader", Path="/team/", PolicyDocument=allowing("s3:GetObject"))
    estate.apply(policy(path="/team/"))
    estate.approve(LABEL)
    assert estate.external_name(LABEL) == f"{PREFIX}/team/reader"
    assert estate.cloud_writes() == ["iam:TagPolicy"]


def test_dropping_the_path_does_not_lose_the_policy(estate):
    estate.apply(policy(path="/team/"))
    estate.apply(policy())
    assert "its path stays /team/" in estate.message(LABEL, "UpToDate")
    estate.apply(policy(path="/other/"))
    assert "spec.forProvider.path cannot change" in estate.message(LABEL)
    assert estate.cloud_writes() == ["iam:CreatePolicy"]
    estate.apply()
    assert estate.aws("iam").list_policies(Scope="Local")["Policies"] == []


def test_an_annotated_arn_is_created_only_if_the_name_agrees(estate):
    estate.apply(named_externally(policy(), f"{PREFIX}/team/writer"))
    assert "give another ARN" in estate.message(LABEL)
    assert estate.cloud_writes() == []
    estate.apply(named_externally(policy(), f"{PREFIX}/team/reader"))
    estate.assert_settled()


def test_one_of_amazons_policies_can_be_observed_and_referred_to(estate):
    observed = with_spec(named_externally(policy(), READ_ONLY), managementPolicies=["Observe"])
    estate.apply(observed, role("worker"), attachment())
    assert attached(estate) == [READ_ONLY]


def test_a_literal_arn_waits_for_the_declared_policy(estate):
    estate.fail("iam:CreatePolicy", "Throttling", 400, times=3)
    estate.apply(
        role("worker"), attachment(policyArnRef=None, policyArn=f"{PREFIX}/team/reader"), policy(path="/team/")
    )
    estate.assert_settled(3)
    assert estate.calls()["iam:AttachRolePolicy"] == 1


def test_a_policy_names_its_other_users_and_stays_attached_to_them(estate):
    estate.apply(policy())
    iam, arn = estate.aws("iam"), estate.external_name(LABEL)
    iam.create_role(RoleName="theirs", AssumeRolePolicyDocument=trust_policy("ec2"))
    iam.attach_role_policy(RoleName="theirs", PolicyArn=arn)
    estate.apply(seconds=30)
    assert "still used by role theirs" in estate.message(LABEL, "Ready")
    assert attached(estate, "theirs") == [arn]

    iam.detach_role_policy(RoleName="theirs", PolicyArn=arn)
    estate.run()
    assert estate.records() == {}


def test_a_sweep_lists_the_documents_of_many_policies(estate):
    estate.apply(*(policy(f"p{number}") for number in range(LISTING_THRESHOLD)))
    start = len(estate.log)
    estate.assert_at_rest()
    calls = Counter(estate.cloud_calls(start))
    assert calls == {"iam:GetAccountAuthorizationDetails": 1, "iam:GetPolicy": LISTING_THRESHOLD}

    estate.aws("iam").create_policy_version(PolicyArn=f"{PREFIX}/p3", PolicyDocument=allowing("*"), SetAsDefault=True)
    estate.sweep()
    assert policy_document(estate, "p3") == json.loads(allowing("s3:GetObject"))

"""What only a new account meets."""

import pytest

from sailplane.sandbox.aws.autoscaling.state import regions
from sailplane.sandbox.identity import ACCOUNT, REGION
from tests.kinds.autoscaling.fleet import WEB, group
from tests.support.builders import IMAGE, namespaced

NEW_ROLE = [
    "Authentication Failure",
    "Access denied when attempting to assume role arn:aws:iam::1:role/AWSServiceRoleForAutoScaling",
    "AWS was not able to validate the provided access credentials",
    'IAM Instance Profile "web" has no associated IAM Roles',
]


def test_the_first_group_outlasts_the_launches_that_fail_on_its_new_role(fleet):
    fleet.cloud.application.timeline.iam_lag_seconds = 20
    fleet.apply(group(minSize=1), seconds=10)
    assert "Authentication Failure" in fleet.message(WEB, "Ready")
    fleet.run()
    fleet.assert_settled()
    assert (len(fleet.instances()), fleet.events("Failed")) == (1, [])


def test_a_role_that_never_works_fails_the_group_at_its_timeout(fleet):
    fleet.cloud.application.timeline.iam_lag_seconds = 3600
    fleet.apply(group(minSize=1, waitForCapacityTimeout="1m"))
    [failed] = fleet.events("Failed")
    assert all(text in failed["message"] for text in ("after 1m", "Authentication Failure"))


@pytest.mark.parametrize("message", NEW_ROLE)
def test_a_create_that_is_refused_for_a_new_role_is_repeated(fleet, message):
    fleet.fail("autoscaling:CreateAutoScalingGroup", "ValidationError", 400, message=message)
    fleet.apply(group())
    fleet.assert_settled()
    assert fleet.events("Failed") == []


def test_an_account_without_launch_configurations_is_told_why_and_what_to_do(estate):
    regions[ACCOUNT][REGION].allows_configurations = False
    estate.apply(namespaced("autoscaling", "LaunchConfiguration", "old", imageId=IMAGE, instanceType="t3.micro"))
    [failed] = estate.events("Failed")
    assert all(text in failed["message"] for text in ("October 2024", "declare a LaunchTemplate"))

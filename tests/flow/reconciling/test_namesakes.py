"""Someone else's resource that has the name of a declared one is left alone."""

import pytest

from tests.kinds.iam.manifests import READ_ONLY
from tests.kinds.iam.reading import attached, live_role
from tests.support.builders import classic, role, trust_policy


def create_strangers_role(estate):
    estate.aws("iam").create_role(RoleName="worker", AssumeRolePolicyDocument=trust_policy("lambda"))


def is_as_its_owner_made_it(estate):
    found = live_role(estate)
    return "lambda" in str(found["AssumeRolePolicyDocument"]) and not found.get("Tags")


@pytest.mark.parametrize("is_swept_first", [True, False])
def test_one_that_takes_the_place_of_a_vanished_resource(estate, is_swept_first):
    estate.apply(role("worker"))
    estate.advance(600)
    estate.aws("iam").delete_role(RoleName="worker")
    create_strangers_role(estate)
    if is_swept_first:
        estate.sweep()
        assert estate.hold("Role/worker") == "adoption"
    estate.apply()
    assert estate.records() == {}
    assert is_as_its_owner_made_it(estate)


def test_one_that_an_attachment_names_while_its_manifest_is_held(estate):
    create_strangers_role(estate)
    estate.apply(
        role("worker"), classic("iam", "RolePolicyAttachment", "grant", roleName="worker", policyArn=READ_ONLY)
    )
    assert estate.hold("Role/worker") == "adoption"
    assert attached(estate) == []
    assert is_as_its_owner_made_it(estate)

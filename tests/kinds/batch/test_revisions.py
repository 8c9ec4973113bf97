"""Which revisions of a job definition are Sailplane's, and under which name."""

import json

import pytest

from sailplane.engine.store.records import record_key
from sailplane.engine.store.table import Write
from tests.kinds.batch.test_job_definitions import JOB, REGISTER, SIZES, active, definition, named, register_by_hand
from tests.support.builders import with_spec


def numbers(batch, name="job"):
    return [found["revision"] for found in active(batch, name)]


def owner_tags(batch, name="job"):
    return active(batch, name)[-1]["tags"]


def as_the_last_release_left_it(batch):
    """It kept no list of revisions."""
    record = batch.records()[JOB]
    state = json.loads(record.item["state"])
    state["applied"]["memory"] = {"registration": {"after": 1, "at": 0}}
    batch.services.table.update(Write(record_key(record.key), set={"state": json.dumps(state)}))


@pytest.mark.parametrize("copies_tags", [False, True])
def test_removal_spares_the_revisions_of_others(batch, copies_tags):
    batch.apply(definition())
    tags = owner_tags(batch) if copies_tags else {}
    register_by_hand(batch, tags=tags)
    batch.sweep()
    register_by_hand(batch, tags=tags)
    assert numbers(batch) == [1, 2, 3, 4]
    batch.apply()
    assert (numbers(batch), batch.records(), batch.reasons(JOB)[-1]) == ([2, 4], {}, "Deleted")


def test_anothers_revision_that_matches_is_neither_tagged_nor_deregistered(batch):
    batch.apply(definition())
    container = {
        "image": "render:1",
        "resourceRequirements": [{"type": s["resourceType"], "value": s["value"]} for s in SIZES],
    }
    batch.api.register_job_definition(jobDefinitionName="job", type="container", containerProperties=container)
    batch.assert_at_rest()
    assert batch.apply(definition(tags={"team": "x"})) == [REGISTER]
    batch.apply()
    assert [(found["revision"], found["tags"]) for found in active(batch)] == [(2, {})]


def test_what_was_there_at_adoption_goes_and_what_came_later_stays(batch):
    register_by_hand(batch)
    register_by_hand(batch)
    batch.apply(named(definition(), "job"))
    register_by_hand(batch)
    batch.apply()
    assert numbers(batch) == [4]


def test_an_adoption_that_may_not_tag_still_knows_its_revisions(batch):
    register_by_hand(batch)
    batch.apply(with_spec(named(definition(), "job"), managementPolicies=["Observe", "Delete"]))
    register_by_hand(batch)
    batch.apply()
    assert numbers(batch) == [2]


def test_a_revision_whose_reply_was_lost_is_deregistered_too(batch):
    for image in ("render:1", "render:2"):
        batch.fail(REGISTER, after=True)
        batch.apply(definition(container={"image": image}))
    assert numbers(batch) == [1, 2]
    batch.apply()
    assert numbers(batch) == []


def test_a_definition_whose_own_revisions_are_gone_is_registered_again(batch):
    batch.apply(definition())
    register_by_hand(batch)
    batch.api.deregister_job_definition(jobDefinition="job:1")
    batch.fail(REGISTER)
    batch.sweep()
    batch.assert_settled()
    assert numbers(batch) == [2, 3]
    batch.apply()
    assert numbers(batch) == [2]


@pytest.mark.parametrize("deregistered", [(), (2, 3)])
def test_what_the_last_release_adopted_or_made_stays_managed(batch, deregistered):
    register_by_hand(batch)
    register_by_hand(batch)
    batch.apply(named(definition(), "job"))
    register_by_hand(batch)
    batch.sweep()
    for number in deregistered:
        batch.api.deregister_job_definition(jobDefinition=f"job:{number}")
    as_the_last_release_left_it(batch)
    batch.apply()
    assert numbers(batch) == [4]


@pytest.mark.parametrize("external_name", ["other", "arn:aws:batch:us-east-1:1:job-definition/other:3"])
def test_the_name_is_the_manifests_whatever_the_external_name(batch, external_name):
    register_by_hand(batch, "other")
    batch.apply(named(definition(), external_name))
    batch.assert_settled()
    batch.assert_at_rest()
    assert (numbers(batch), [found["tags"] for found in active(batch, "other")]) == ([1], [{}])
    batch.apply()
    assert (numbers(batch), numbers(batch, "other")) == ([], [1])


def test_what_crossplane_made_is_adopted_under_the_manifests_name(batch):
    register_by_hand(batch, "my-job")
    register_by_hand(batch, "My_Job")
    batch.apply(named(definition("my-job"), "My_Job"))
    assert (numbers(batch, "my-job"), numbers(batch, "My_Job")) == ([1, 2], [1])


def test_an_import_whose_name_no_manifest_can_have_is_adopted(batch):
    register_by_hand(batch, "My_Job")
    batch.apply(named(definition("my-job"), "My_Job"))
    assert (numbers(batch, "my-job"), numbers(batch, "My_Job")) == ([], [1, 2])


def test_what_was_made_under_an_external_name_keeps_it(batch):
    batch.apply(with_spec(definition(), deletionPolicy="Orphan"))
    tags = owner_tags(batch)
    batch.apply()
    register_by_hand(batch, "earlier", tags=tags)

    batch.apply(named(definition(), "earlier"))
    batch.apply(named(definition(container={"image": "render:2"}), "earlier"))
    batch.assert_settled()
    assert (numbers(batch), numbers(batch, "earlier")) == ([1], [1, 2, 3])
    batch.apply()
    assert (numbers(batch), numbers(batch, "earlier")) == ([1], [])


def test_renaming_the_manifest_while_keeping_its_external_name_keeps_the_definition(batch):
    batch.apply(definition())
    assert batch.apply(named(definition("renamed"), "job")) == ["batch:TagResource"]
    batch.assert_settled(1)
    batch.apply()
    assert (numbers(batch), numbers(batch, "renamed")) == ([], [])

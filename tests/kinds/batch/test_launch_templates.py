"""Batch resolves `$Latest` and `$Default` only when it replaces instances, and never shows to which number."""

import pytest

from tests.kinds.batch.account import CREATE, POOL, UPDATE
from tests.kinds.batch.manifests import DROP, MAXIMUM, TEMPLATE, TYPES, best_fit, ec2, edited


def using_template(base, version=None):
    return edited(base, {TEMPLATE: {"launchTemplateID": "<template-a>"} | ({"version": version} if version else {})})


def add_version(batch, *, as_default=False, **data):
    template, ec2_api = {"LaunchTemplateId": batch.filled("<template-a>")}, batch.aws("ec2")
    reply = ec2_api.create_launch_template_version(**template, LaunchTemplateData={"EbsOptimized": False} | data)
    if as_default:
        ec2_api.modify_launch_template(**template, DefaultVersion=str(reply["LaunchTemplateVersion"]["VersionNumber"]))


def templates_sent_by_a_sweep(batch):
    start = len(batch.log)
    batch.sweep()
    return [update["computeResources"]["launchTemplate"] for update in batch.updates(start)]


def test_a_template_is_added_to_a_live_environment_in_place(batch):
    batch.converge(ec2())
    assert batch.apply(using_template(ec2(), "1")) == [UPDATE]
    batch.assert_settled()
    assert batch.resources()["launchTemplate"] == batch.filled({"launchTemplateId": "<template-a>", "version": "1"})
    add_version(batch, as_default=True)
    batch.assert_at_rest()


def test_a_template_is_not_added_under_best_fit(batch):
    batch.converge(best_fit())
    assert f"{TEMPLATE}.launchTemplateID cannot change" in batch.refusal(POOL, using_template(best_fit()))


@pytest.mark.parametrize("alias", ["$Latest", "$Default"])
def test_the_environment_follows_a_moving_version(batch, alias):
    # What the create captured is known even though its reply is lost, and the template moves before the next read.
    batch.fail(CREATE, after=True)
    batch.apply(using_template(ec2(), alias), seconds=0)
    add_version(batch, as_default=True)
    batch.run()
    sent = batch.filled([{"launchTemplateId": "<template-a>", "version": "2"}])
    assert [update["computeResources"]["launchTemplate"] for update in batch.updates(0)] == sent
    batch.assert_at_rest()

    add_version(batch)
    assert len(templates_sent_by_a_sweep(batch)) == (alias == "$Latest")
    assert batch.launched().version == (3 if alias == "$Latest" else 2)
    batch.assert_settled()
    batch.assert_at_rest()


def test_a_lost_reply_or_request_has_the_instances_replaced_once(batch):
    batch.converge(using_template(ec2(), "$Latest"))
    batch.cloud.set_transition_seconds(60)
    for takes_effect, calls in ((True, 1), (False, 2)):
        add_version(batch)
        batch.fail(UPDATE, after=takes_effect)
        assert len(templates_sent_by_a_sweep(batch)) == calls
        batch.assert_settled()
    batch.assert_at_rest()


def test_an_environment_that_cannot_follow_says_that_it_is_stale(batch):
    batch.converge(using_template(best_fit(), "$Latest"))
    add_version(batch)
    assert templates_sent_by_a_sweep(batch) == []
    condition = batch.condition(POOL, "UpToDate")
    assert (condition["status"], condition["reason"]) == ("False", "Outdated")
    assert all(text in condition["message"] for text in ("keeps version 1", "now version 2", "BEST_FIT"))
    assert batch.condition(POOL, "Ready")["status"] == "True"
    batch.assert_at_rest()


def test_an_undeclared_version_is_stale_until_something_else_replaces_the_instances(batch):
    document = using_template(ec2())
    batch.converge(document)
    add_version(batch, as_default=True)
    assert templates_sent_by_a_sweep(batch) == []
    assert "declare version: $Default" in batch.message(POOL, "UpToDate")
    batch.apply(edited(document, {MAXIMUM: 16}))
    assert "keeps version 1" in batch.message(POOL, "UpToDate")
    batch.converge(edited(document, {TYPES: ["c6i"]}))


def test_declaring_the_default_version_catches_up_with_it(batch):
    batch.converge(using_template(ec2()))
    add_version(batch, as_default=True)
    [update] = batch.converge(using_template(ec2(), "$Default"))
    assert update["computeResources"]["launchTemplate"]["version"] == "2"
    batch.assert_at_rest()


def test_what_a_manifest_cannot_say_about_a_template_is_preserved(batch):
    batch.converge(using_template(ec2(), "1"))
    overrides = [{"launchTemplateId": batch.filled("<template-b>"), "targetInstanceTypes": ["m6i"]}]
    template = batch.resources()["launchTemplate"] | {"overrides": overrides}
    batch.by_hand(
        "update_compute_environment", computeEnvironment="pool", computeResources={"launchTemplate": template}
    )
    add_version(batch)
    batch.converge(using_template(ec2(), "$Latest"))
    assert batch.resources()["launchTemplate"] == template | {"version": "2"}


def test_an_update_that_is_lost_just_as_another_begins_is_sent_again(batch):
    batch.converge(using_template(ec2(), "$Latest"))
    batch.cloud.set_transition_seconds(60)
    add_version(batch)
    lost = batch.fail(UPDATE)
    batch.sweep(seconds=0)
    assert lost.remaining == 0
    batch.api.update_compute_environment(computeEnvironment="pool", computeResources={"minvCpus": 0})
    batch.run()
    batch.assert_settled()
    assert batch.launched().version == 2


def test_a_quick_update_whose_reply_is_lost_is_not_repeated(batch):
    batch.converge(using_template(ec2(), "$Latest"))
    add_version(batch)
    batch.fail(UPDATE, after=True)
    assert len(templates_sent_by_a_sweep(batch)) == 1
    batch.assert_settled()


def test_an_environment_that_holds_a_number_rests_without_its_template_and_follows_a_new_one(batch):
    document = edited(ec2(), {TEMPLATE: {"launchTemplateName": "template-a", "version": "$Latest"}})
    batch.filled("<template-a>")
    batch.converge(document)
    batch.converge(edited(document, {TYPES: ["c6i"]}))
    assert batch.resources()["launchTemplate"]["version"] == "1"
    batch.aws("ec2").delete_launch_template(LaunchTemplateName="template-a")
    batch.assert_at_rest()

    batch.aws("ec2").create_launch_template(LaunchTemplateName="template-a", LaunchTemplateData={"ImageId": "ami-new"})
    assert len(templates_sent_by_a_sweep(batch)) == 1
    assert batch.launched() == (1, "ami-new")
    batch.assert_at_rest()


@pytest.mark.parametrize(("declared", "image"), [(DROP, "ami-new"), (True, "ami-new"), (False, "ami-old")])
def test_a_new_versions_image_reaches_the_instances_unless_the_manifest_says_no(batch, declared, image):
    add_version(batch, ImageId="ami-old")
    batch.converge(edited(using_template(ec2(), "$Latest"), {"updateToLatestImageVersion": declared}))
    add_version(batch, ImageId="ami-new")
    batch.sweep()
    assert batch.launched() == (3, image)
    batch.assert_at_rest()


def test_batchs_own_image_is_not_updated_unasked(batch):
    batch.converge(using_template(ec2(), "1"))
    add_version(batch)
    [update] = batch.converge(using_template(ec2(), "2"))
    assert "updateToLatestImageVersion" not in update["computeResources"]


def test_a_version_that_does_not_exist_yet_is_waited_for(batch):
    batch.converge(using_template(ec2(), "1"))
    assert batch.apply(using_template(ec2(), "2"), seconds=5) == []
    assert "VersionNotFound" in batch.message(POOL)
    add_version(batch)
    batch.run()
    batch.assert_settled()
    assert batch.launched().version == 2

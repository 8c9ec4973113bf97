"""What an edit changes, what is refused, and what the conditions say."""

from sailplane.engine.api.driver import Phase
from sailplane.engine.api.errors import Waiting
from tests.flow.reconciling.looking import (
    SETTLED,
    assert_sweep_writes_no_record,
    changes,
    cloud_role,
    history,
    standing,
    tags_of,
    vpcs,
)
from tests.flow.reconciling.widgets import widget
from tests.support.builders import role, vpc


def tags(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def test_dropped_fields_are_reset_and_undeclared_ones_preserved(estate):
    estate.apply(role("a", maxSessionDuration=7200, tags=tags(kept="1", dropped="2")))
    iam = estate.aws("iam")
    iam.tag_role(RoleName="a", Tags=[{"Key": "theirs", "Value": "3"}])
    iam.update_role(RoleName="a", Description="theirs", MaxSessionDuration=7200)
    assert_sweep_writes_no_record(estate)

    estate.apply(role("a", tags=tags(kept="1")))
    found = cloud_role(estate, "a")
    assert (found["MaxSessionDuration"], found["Description"]) == (3600, "theirs")
    assert [key for key in tags_of(found) if ":" not in key] == ["kept", "theirs"]
    assert changes(estate, "Updated", "Role/a") == {
        "maxSessionDuration": (7200, 3600),
        "tags[dropped]": ({"key": "dropped", "value": "2"}, None),
    }

    # Once reset, the field is anybody's.
    iam.update_role(RoleName="a", MaxSessionDuration=9000)
    assert_sweep_writes_no_record(estate)


def test_absent_differs_from_zero(estate, widgets):
    widgets.add("absent", Size=5)
    widgets.add("zero", Size=5)
    estate.apply(widget("absent"), widget("zero", size=0))
    for name in ("absent", "zero"):
        estate.approve(f"Widget/{name}")
    assert (widgets["absent"]["Size"], widgets["zero"]["Size"]) == (5, 0)
    estate.apply(widget("absent"), widget("zero"))
    assert (widgets["absent"]["Size"], widgets["zero"]["Size"]) == (5, 1)


def test_a_change_that_needs_replacement_is_refused_whole_until_it_is_undone(estate):
    estate.apply(vpc())
    calls, original = len(estate.log), vpcs(estate)
    for edit, message in [
        ({"cidrBlock": "10.9.0.0/16"}, "spec.forProvider.cidrBlock cannot change: it is fixed at creation"),
        ({"region": "eu-west-1"}, "spec.forProvider.region cannot change from us-east-1 to eu-west-1"),
    ]:
        estate.apply(vpc(tags=tags(a="1"), **edit))
        estate.sweep()
        assert estate.message("VPC/main") == message
        assert standing(estate, "VPC/main") == ("Available", "ReconcileError", "Differs")
    estate.apply(vpc(cidrBlock="10.9.0.0/16", region="eu-west-1"))
    assert all(name in estate.message("VPC/main") for name in ("cidrBlock", "region"))
    assert (estate.cloud_writes(calls), len(estate.events("Failed"))) == ([], 3)

    estate.apply(vpc())
    estate.assert_settled(1)
    assert vpcs(estate) == original


def test_undoing_an_edit_that_the_cloud_refused_reports_no_update(estate):
    estate.apply(role("a", description="old"))
    estate.fail("iam:UpdateRole", "AccessDenied", 403)
    estate.apply(role("a", description="new"))
    estate.apply(role("a", description="old"))
    estate.assert_settled(1)
    assert history(estate, "Role/a") == ["Created", "Ready", "Failed"]


def test_conditions_follow_the_generation_and_keep_their_transition_time(estate, widgets):
    estate.apply(widget("a"))
    ready = estate.condition("Widget/a", "Ready")
    estate.advance(100)
    widgets.ignores_updates = True
    estate.apply(widget("a", size=2), seconds=0)
    assert estate.resource("Widget/a")["metadata"]["generation"] == 2
    assert estate.condition("Widget/a", "Ready") == ready | {"observedGeneration": 2}
    assert standing(estate, "Widget/a") == ("Available", "ReconcileSuccess", "Updating")

    widgets["a"]["Size"] = 2
    estate.run()
    estate.assert_settled(1)
    assert widgets.writes_to("a") == ["create", "update"]


def test_a_difference_that_survives_three_updates_stops_them_until_an_edit(estate, widgets):
    estate.apply(widget("a"))
    widgets.ignores_updates = True
    estate.apply(widget("a", size=2))
    estate.sweep()
    assert widgets.writes_to("a").count("update") == 3
    assert "spec.forProvider.size still differs after 3 updates" in estate.message("Widget/a")
    assert history(estate, "Widget/a") == ["Created", "Ready", "Failed"]

    widgets.ignores_updates = False
    estate.apply(widget("a", size=3))
    assert (widgets["a"]["Size"], standing(estate, "Widget/a")) == (3, SETTLED)


def test_a_failed_resource_shows_the_cloud_s_reason_and_stays_repairable_and_deletable(estate, widgets):
    estate.apply(widget("a"))
    widgets.phases["a"] = (Phase.FAILED, "out of string")
    estate.sweep()
    assert (standing(estate, "Widget/a")[0], estate.message("Widget/a", "Ready")) == ("Unavailable", "out of string")
    assert_sweep_writes_no_record(estate)
    estate.apply(widget("a", size=2))
    estate.apply()
    assert widgets.writes_to("a") == ["create", "update", "delete"]


def test_an_update_that_must_wait_says_for_what(estate, widgets, monkeypatch):
    def busy(*arguments):
        raise Waiting("the widget is busy")

    estate.apply(widget("a"))
    monkeypatch.setattr(widgets, "update", busy)
    estate.apply(widget("a", size=2), seconds=5)
    assert estate.message("Widget/a", "UpToDate") == "updating spec.forProvider.size: the widget is busy"

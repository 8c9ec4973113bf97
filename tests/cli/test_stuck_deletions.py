"""What the commands say about a deletion that does not finish, and how they get it going again."""

import time

import pytest

from sailplane.query.status import StatusSummary
from tests.support import sdk_hooks
from tests.support.builders import annotated, role, vpc

PROTECTED = annotated(role("prot"), {"sailplane/protect": "true"})
with_a_limit_of_two = pytest.mark.parametrize("stack", [{"MassRemovalLimit": "2"}], indirect=True)


def test_drift_retries_a_deletion_that_the_cloud_refused(cli, estate, write):
    estate.apply(vpc())
    ec2, vpc_id = estate.aws("ec2"), estate.external_name("VPC/main")
    group = ec2.create_security_group(VpcId=vpc_id, GroupName="theirs", Description="theirs")["GroupId"]
    write("estate/estate.yaml", role("a"))
    error = cli("sync estate --wait --timeout 4m", code=1).error
    assert error.startswith("error: timed out")
    assert f"still contains {group}; " in error
    assert "`sailplane forget KIND NAME`" in estate.events("DeletionHeld")[0]["message"]

    estate.run(600)
    start = len(estate.log)
    estate.sweep(0)
    assert estate.cloud_writes(start) == []
    assert f"still contains {group}" in cli("drift --wait --timeout 10s").out
    estate.sweep(0)
    assert estate.cloud_writes(start) == ["ec2:DeleteVpc"]

    ec2.delete_security_group(GroupId=group)
    assert cli("drift --wait --timeout 10s").lines == ["Swept 1 resource: no drift found."]


@pytest.mark.parametrize("stack", [{"GracePeriodSeconds": "300"}], indirect=True)
def test_drift_cuts_backoff_short_and_leaves_a_grace_period_alone(cli, estate):
    estate.apply(role("old"))
    fault = estate.fail("iam:CreateRole", "Throttling", 400, times=1000)
    estate.apply(role("new"), file="new.yaml", seconds=900)
    estate.apply(seconds=0)
    fault.remaining, withdrawn, due_at = (
        0,
        estate.records()["Role/old"].item,
        estate.records()["Role/new"].schedule.due_at,
    )
    cli("drift --wait")
    assert estate.events("Created", "Role/new")
    assert time.time() < due_at
    assert estate.records()["Role/old"].item == withdrawn


@with_a_limit_of_two
def test_a_mass_removal_is_told_once_and_an_approval_shows_at_once(cli, estate, write):
    estate.apply(*map(role, "abcdefghijklm"))
    write("estate/estate.yaml", role("a"))
    cli("sync estate")
    estate.run()
    result = cli("sync estate --wait", code=1)
    assert result.err.count("more than 2 resources") == 2  # As progress, and as the failure.
    assert result.error.splitlines()[1:] == [
        "  Role/b, Role/c, Role/d, and 9 more: Held: more than 2 resources were withdrawn within an hour, counting "
        "those already approved or deleted; check `sailplane approve --list`, and then run `sailplane approve --all` "
        "or declare them again"
    ]

    cli("approve --all")
    assert cli("get role b").lines[1].endswith(" approved")
    assert "more than" not in cli("sync estate --wait").err


@with_a_limit_of_two
def test_a_hold_that_is_past_does_not_show_while_the_deletion_begins(cli, estate, monkeypatch):
    estate.apply(*map(role, "abc"))
    estate.apply()
    cli("approve role a")
    seen = []

    def look(operation, _):
        if operation == "DeleteRole":
            seen.append(StatusSummary.of(estate.records()["Role/a"], None))

    monkeypatch.setattr(sdk_hooks, "call_listeners", [look])
    estate.run()
    assert seen == [("Deleting", "being removed")]


def test_protection_is_named_wherever_a_deletion_is_asked_for(cli, estate):
    estate.apply(PROTECTED)
    estate.apply()
    warning = estate.events("Accepted", "Role/prot")[-1]["message"]
    assert warning == "estate.yaml no longer declares Role/prot, but sailplane/protect blocks its deletion"
    assert "approval overrides no protection" in cli("approve role prot", code=1).error
    assert (
        cli("delete role prot").err == "note: Role/prot is not deleted for now: sailplane/protect blocks its deletion\n"
    )


def test_a_rejected_file_shows_as_the_blocker(cli, estate, write):
    estate.apply(role("a"))
    estate.apply(role("theirs"), file="another.yaml")
    estate.upload("bad.yaml", [role("b", descripton="")])
    write("estate/estate.yaml", role("c"))
    cli("sync estate")
    estate.run()
    _, held, blocker = cli("trace role a").lines
    assert held.startswith("Role/a True True Held")
    assert blocker.startswith("└─ Source/bad.yaml <- root blocker - - Rejected bad.yaml:")
    assert cli("sync estate --prune --dry-run", code=1).err.splitlines()[1:] == [
        f"  aws s3 rm s3://{estate.bucket.name}/bad.yaml  # rejected, which holds every deletion",
        f"  aws s3 rm s3://{estate.bucket.name}/another.yaml",
    ]

import pytest

from sailplane.sandbox.azure.groups import Group
from sailplane.sandbox.azure.paths import Path
from sailplane.sandbox.azure.resource import Resource
from tests.kinds.azure.groundwork import (
    GROUP,
    HERE,
    WORKSPACES,
    by_hand,
    calls_of_a_sweep,
    group,
    in_namespace,
    tag_by_hand,
    user_tags,
    workspace,
)
from tests.support.builders import named_externally, with_spec
from tests.support.validation import errors_in

LABEL = "ResourceGroup/shop"
MANAGER = f"{GROUP}/providers/Microsoft.Solutions/applications/shop"


def meanwhile(estate, pattern, action, *, nth=1):
    """Acts in the cloud just before it answers the nth matching call."""
    seen = []

    def act(call):
        seen.append(call)
        if len(seen) == nth:
            action(estate.cloud.application.azure.store)
        return False

    estate.fail(pattern, when=act)


def test_a_group_is_created_retagged_refused_a_move_and_deleted(estate):
    estate.apply(group(managedBy=MANAGER, tags={"team": "web", "old": "1"}))
    estate.assert_settled(1)
    shown = estate.at_provider(LABEL)
    assert (shown["id"], shown["location"], shown["managedBy"]) == (GROUP, "northeurope", MANAGER)
    assert shown["tags"] == estate.cloud.arm(GROUP)["tags"]
    assert estate.external_name(LABEL) == "shop"
    assert estate.cloud_writes() == ["arm:PUT resourceGroups"]

    tag_by_hand(estate, GROUP, cost="42")
    estate.apply(group(managedBy=MANAGER.upper(), tags={"team": "shop"}))
    estate.assert_settled()
    assert user_tags(estate, GROUP) == {"team": "shop", "cost": "42"}

    tag_by_hand(estate, GROUP, TEAM="shop")
    estate.assert_at_rest()
    tag_by_hand(estate, GROUP, TEAM="theirs")
    estate.sweep()
    assert user_tags(estate, GROUP) == {"team": "shop", "cost": "42"}

    estate.apply(group(location="westeurope", managedBy="another"))
    assert "location cannot change" in estate.message(LABEL)
    assert "managedBy cannot change" in estate.message(LABEL)

    estate.apply()
    assert estate.cloud.arm(GROUP) is None
    assert estate.records() == {}


def test_an_existing_group_is_adopted_in_any_case_with_its_tags(estate):
    by_hand(estate, GROUP, {"tags": {"cost": "42"}})
    estate.apply(named_externally(in_namespace(group(tags={"team": "web"}, managedBy="")), "SHOP"), group("other"))
    estate.assert_settled(2)
    assert "Adopted" in estate.reasons("ResourceGroup/apps/shop")
    assert user_tags(estate, GROUP) == {"cost": "42", "team": "web"}
    assert "sailplane:stack" in estate.cloud.arm(GROUP)["tags"]
    assert calls_of_a_sweep(estate) == ["arm:GET resourceGroups"] * 2  # One for each spelling.


def test_a_group_that_appears_after_the_first_look_is_not_overwritten(estate):
    theirs = {"sailplane:stack": "another", "cost": "42"}
    meanwhile(
        estate, "arm:GET resourceGroups", lambda s: Group(s, Path.parse(GROUP)).write(HERE | {"tags": theirs}), nth=2
    )
    estate.apply(group())
    assert "belongs to the stack another" in estate.message(LABEL)
    estate.apply()
    assert estate.cloud.arm(GROUP)["tags"] == theirs
    assert estate.cloud_writes() == []


def test_a_group_waits_for_what_was_orphaned_or_put_in_it_and_names_it(estate):
    estate.apply(group(), with_spec(workspace(), deletionPolicy="Orphan"))
    disks = [f"{GROUP}/providers/Microsoft.Compute/disks/d{number:02}" for number in range(21)]
    for disk in disks:
        estate.cloud.arm(disk, "PUT", HERE)
    estate.apply(seconds=60)
    assert "still contains Microsoft.Compute/disks/d00, " in estate.message(LABEL, "Ready")
    assert "d09 and 12 more; " in estate.message(LABEL, "Ready")

    for disk in disks:
        estate.cloud.arm(disk, "DELETE")
    estate.run(120)
    assert "still contains Microsoft.OperationalInsights/workspaces/logs; " in estate.message(LABEL, "Ready")
    assert "arm:DELETE resourceGroups" not in estate.cloud_writes()

    estate.cloud.arm(f"{WORKSPACES}/logs", "DELETE")
    estate.run()
    assert estate.cloud.arm(GROUP) is None


def test_what_arrives_after_the_group_was_found_empty_still_stops_the_deletion(estate):
    disk = f"{GROUP}/providers/Microsoft.Compute/disks/late"
    estate.apply(group())
    meanwhile(estate, "arm:GET resources", lambda store: Resource(store, Path.parse(disk)).write(HERE), nth=2)
    estate.apply(seconds=60)
    assert estate.cloud.arm(disk)
    assert "disks/late" in estate.message(LABEL, "Ready")


def test_a_group_that_cannot_be_listed_is_not_deleted(estate):
    estate.apply(group())
    estate.fail("arm:GET resources", "AuthorizationFailed", 403, times=100)
    estate.apply(seconds=60)
    assert "AuthorizationFailed" in estate.message(LABEL)
    assert estate.cloud.arm(GROUP)


def test_a_subscription_that_is_out_of_reach_does_not_pass_for_a_deletion(estate):
    estate.apply(group())
    outage = estate.fail("arm:*", "SubscriptionNotFound", 404, times=1000)
    estate.sweep()
    assert estate.events("DriftDetected") == []
    estate.apply()
    assert "SubscriptionNotFound" in estate.message(LABEL)

    outage.remaining = 0
    estate.sweep()
    assert (estate.cloud.arm(GROUP), estate.records()) == (None, {})


@pytest.mark.parametrize(
    ("document", "path", "cause"),
    [
        (named_externally(group(), "ends."), "metadata.annotations", "does not end in a dot"),
        (named_externally(group(), GROUP), "metadata.annotations", "must be shop alone"),
        (group("a" * 91), "metadata.name", "up to 90"),
        (group(location=None), "location", "required"),
        (group(tags={"a/b": "1"}), "tags", "cannot hold"),
        (group(tags={"a\n": "1"}), "tags", "control character"),
        (group(tags={"Sailplane:stack": "1"}), "tags", "reserved"),
        (group(tags={"a": "1", "A": "2"}), "tags", "only in case"),
        (group(tags={f"t{number}": "" for number in range(49)}), "tags", "48"),
    ],
)
def test_what_azure_would_refuse_is_refused(document, path, cause):
    [(found, message)] = errors_in(document).items()
    assert found.startswith(path)
    assert cause in message

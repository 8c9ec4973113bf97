"""Ordinary mistakes around a sync, none of which may cost a resource."""

import os
from unittest.mock import patch

import pytest

from sailplane.engine.api.sync_stamps import marker_key
from tests.flow.holds.test_pauses import role_names
from tests.support.builders import role, secret, with_spec
from tests.trust.test_encrypted_secrets import deploy_ci_roles

ORPHANED = with_spec(role("old"), deletionPolicy="Orphan")


@pytest.mark.parametrize("is_rejected", [False, True], ids=["overtaken", "rejected"])
def test_orphan_counts_when_it_follows_a_mistaken_removal(estate, is_rejected):
    estate.apply(role("old"), role("other"))
    estate.upload("estate.yaml", [role("other")])
    while not estate.records()["Role/old"].withdrawn:
        assert estate.step()
    estate.upload("estate.yaml", [ORPHANED, role("other", **({"descripton": ""} if is_rejected else {}))])
    if is_rejected:
        estate.run()
    estate.apply(role("other", description="x"))
    assert "old" in role_names(estate)


def test_orphan_counts_in_a_file_that_the_resource_moved_to_for_a_moment(cli, estate, write):
    write("estate/a.yaml", role("old"), role("other"))
    cli("sync estate --wait")
    write("estate/a.yaml", role("other"))
    moved = write("estate/b.yaml", ORPHANED)
    cli("sync estate --prune")
    moved.unlink()
    cli("sync estate --prune")
    estate.run()
    assert "old" in role_names(estate)


def test_two_folders_without_a_prefix_do_not_prune_each_other(cli, estate, write):
    write("red/red.yaml", role("red"))
    write("blue/blue.yaml", role("blue"))
    cli("sync red --prune --wait")
    assert "its own --prefix" in cli("sync blue --prune --wait", code=1).error
    estate.run()
    assert list(estate.bucket.versions()) == ["red.yaml"]


def test_a_caller_who_may_not_remove_the_marker_changes_nothing(cli, estate, write):
    write("estate/a.yaml", role("a"))
    write("estate/b.yaml", role("b"))
    estate.fail("s3:DeleteObject", "AccessDenied", 403, times=100)
    assert "DeleteObject" in cli("sync estate", code=1).error
    assert estate.bucket.versions() == {}


def test_doctor_names_a_sync_that_was_cut_short(cli, estate):
    estate.upload(marker_key("red/"), b"")
    estate.sweep()
    assert "a sync to red/ has not finished" in cli("doctor", code=1).out


def test_a_plan_shows_a_secrets_deletion_though_its_caller_cannot_read_the_others(cli, estate, write):
    keys = deploy_ci_roles(estate)
    write("estate/a.yaml", secret("login", a="1"))
    gone = write("estate/b.yaml", secret("gone", a="1"))
    cli("sync estate --wait")
    gone.unlink()
    with patch.dict(os.environ, keys["PlanRole"]):
        plan = cli("sync estate --prune --dry-run -o json", code=2).json
    assert [entry["action"] for entry in plan["resources"] if entry["name"] == "gone"] == ["delete"]

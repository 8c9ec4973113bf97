import pytest

from sailplane.engine.api.errors import Reason
from sailplane.engine.store.approvals import approving
from sailplane.engine.store.withdrawals import passes_limit
from tests.flow.sources import tools
from tests.support.builders import annotated, role

with_a_limit_of_two = pytest.mark.parametrize("stack", [{"MassRemovalLimit": "2"}], indirect=True)


def roles(*names):
    return [role(name) for name in names]


def existing(estate):
    return set(tools.roles(estate))


def approve(estate, *names):
    for name in names:
        estate.services.table.update(approving(estate.records()[f"Role/{name}"], Reason.MASS_REMOVAL))
    estate.run()


@with_a_limit_of_two
def test_too_many_withdrawals_are_held_until_each_is_approved_or_declared_again(estate):
    estate.apply(*roles("a", "b", "c"))
    estate.apply()
    assert len(estate.events("DeletionHeld")) == 3
    assert "more than 2 resources" in estate.message("Role/a", "UpToDate")

    estate.advance(2 * 3600)
    estate.apply(role("a"))
    approve(estate, "b")
    estate.sweep()
    assert existing(estate) == {"a", "c"}
    assert len(estate.events("DeletionHeld")) == 3
    approve(estate, "c")
    estate.assert_settled(1)


@with_a_limit_of_two
def test_the_count_spans_files_and_lasts_an_hour(estate):
    for name in "abcd":
        estate.apply(role(name), file=f"{name}.yaml")
    for name in "abc":
        estate.apply(file=f"{name}.yaml")
        estate.advance(1000)
    assert existing(estate) == {"c", "d"}

    approve(estate, "c")
    assert existing(estate) == {"d"}
    estate.advance(3000)
    estate.apply(file="d.yaml")
    assert existing(estate) == set()


@with_a_limit_of_two
def test_a_renamed_file_and_deletions_through_the_queue_do_not_count(estate):
    estate.apply(*roles("a", "b", "c"))
    estate.remove("estate.yaml")
    estate.run(1)
    estate.apply(*roles("a", "b"), file="renamed.yaml")
    assert existing(estate) == {"a", "b"}

    estate.send(roles("x", "y", "z"))
    estate.run()
    estate.send([annotated(document, {"sailplane/delete": "true"}) for document in roles("x", "y", "z")])
    estate.apply(role("a"), file="renamed.yaml")
    assert existing(estate) == {"a"}
    assert not estate.events("DeletionHeld")


def test_only_an_hour_that_includes_the_withdrawal_counts():
    assert passes_limit([0, 1800, 3600], 0, 2)
    assert passes_limit([0, 1800, 3600], 3600, 2)
    assert not passes_limit([0, 1800, 3601], 1800, 2)
    assert not passes_limit([0, 4000, 4001, 4002], 0, 2)
    assert passes_limit([5], 5, 0)

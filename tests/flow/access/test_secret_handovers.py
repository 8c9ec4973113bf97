"""A secret changes hands only while its owner stands by letting it go, and whatever fails on the way."""

import pytest

from tests.flow.access.test_dropped_secrets import HEIRS, LOGIN, assert_handed_over, consumer, publisher
from tests.flow.access.test_secrets import stored
from tests.flow.deletion.test_contenders import dropping, paused, removals, unconfigured
from tests.flow.holds.test_pauses import set_pause
from tests.flow.sources.tools import lose_table
from tests.kinds.azure.apps import Shop
from tests.kinds.iam.upbound import ROLE, profile, role
from tests.support.builders import fields, labelled, named_externally, secret

MINE = secret("login", arn="mine")
WRITE = "secretsmanager:PutSecretValue"


def moved(document):
    fields(document)["path"] = "/elsewhere/"
    return document


def withdrawn_while_in_use(estate, owner):
    shop = Shop(estate)
    shop.settle(owner, *consumer())
    shop.apply(*consumer())
    return shop


def login(estate):
    return stored(estate)["apps/login"]["arn"]


@pytest.mark.parametrize("hindered", [paused, unconfigured, moved])
def test_a_publisher_that_is_declared_again_keeps_its_secret_though_it_cannot_write(estate, hindered):
    shop = withdrawn_while_in_use(estate, publisher())
    shop.apply(hindered(publisher()), *consumer(), seconds=60)
    shop.apply(hindered(publisher()), MINE, *consumer(), seconds=60)
    assert login(shop).endswith("/worker")


@pytest.mark.parametrize(
    "back", [paused(MINE), MINE | {"stringData": {"arn": "refused"}}], ids=["paused", "refused-edit"]
)
def test_a_secret_that_is_declared_again_keeps_its_values_though_they_are_not_stored_again(estate, back):
    shop = withdrawn_while_in_use(estate, MINE | {"immutable": True})
    shop.apply(back | {"immutable": True}, *consumer())
    shop.apply(publisher(), file="other.yaml", seconds=60)
    assert login(shop) == "mine"


def test_a_secret_that_is_declared_again_keeps_its_values_though_its_mark_cannot_be_cleared(estate):
    shop = withdrawn_while_in_use(estate, MINE)
    shop.fail("secretsmanager:UpdateSecret", "InternalServiceError", times=3)
    shop.apply(MINE, *consumer())
    shop.apply(publisher(), file="other.yaml", seconds=60)
    assert login(shop) == "mine"


@pytest.mark.parametrize(
    ("owner", "heir", "label", "endings"),
    [(MINE, publisher(), LOGIN, ("mine", "/worker")), (publisher(), MINE, None, ("/worker", "mine"))],
    ids=["owner", "stack"],
)
def test_a_pause_holds_a_handover_until_it_ends(estate, owner, heir, label, endings):
    shop = withdrawn_while_in_use(estate, owner)
    set_pause(shop, "pause", label)
    shop.apply(heir, file="other.yaml", seconds=60)
    assert login(shop).endswith(endings[0])

    set_pause(shop, None, label)
    shop.sweep()
    shop.assert_settled()
    assert login(shop).endswith(endings[1])


def test_an_owner_whose_name_is_too_long_for_a_tag_keeps_its_secret(estate):
    owner = publisher("a" * 250, external_name="worker")
    shop = withdrawn_while_in_use(estate, owner)
    shop.apply(paused(owner), *consumer(), seconds=60)
    shop.apply(paused(owner), MINE, *consumer(), seconds=60)
    assert login(shop).endswith("/worker")


def test_a_secret_stays_with_its_owner_while_a_rejected_file_may_declare_it(estate):
    shop = Shop(estate)
    shop.apply(profile(), file="host.yaml", seconds=10)
    shop.settle(publisher(), *consumer())
    shop.apply(MINE, *consumer())
    assert "still used by InstanceProfile" in shop.message(ROLE, "Ready")

    shop.upload("back.yaml", [publisher() | {"sepc": {}}])
    shop.apply(named_externally(role("b"), "b"), dropping(profile(role="b"), "roleRef"), file="host.yaml")
    shop.sweep()
    assert "rejected" in shop.message(ROLE, "Ready")
    assert login(shop).endswith("/worker")


def test_a_renamed_publisher_leaves_alone_the_secret_of_a_new_manifest_with_its_old_name(estate):
    shop = Shop(estate)
    shop.settle(publisher(), *consumer())
    shop.settle(publisher("legacy", external_name="worker"), *consumer())
    both = publisher("legacy", to="legacy", external_name="worker"), publisher("worker", external_name="worker-v2")
    shop.settle(*both, *consumer())
    shop.settle(*both)
    assert login(shop).endswith("/worker-v2")


@HEIRS
def test_a_publisher_stays_until_its_heir_has_replaced_its_details(estate, heir, ending):
    shop = Shop(estate)
    shop.settle(publisher(), *consumer())
    shop.fail(WRITE, "InternalServiceError", times=24)
    shop.apply(heir, *consumer(), seconds=30)
    shop.sweep(10)
    assert login(shop).endswith("/worker")
    assert removals(shop) == []

    shop.run(1200)
    assert_handed_over(shop, ending)


def test_a_secret_that_nobody_reads_is_not_offered_while_it_is_being_deleted(estate, monkeypatch):
    estate.apply(publisher())
    estate.apply(publisher(), publisher("next"), seconds=30)
    store = type(estate.services.secrets)
    delete = store.delete

    def slow_delete(self, key):
        for _ in range(40):
            estate.step()
        delete(self, key)

    monkeypatch.setattr(store, "delete", slow_delete)
    estate.apply(role(), publisher("next"))
    estate.assert_settled(2)
    assert login(estate).endswith("/next")


def test_an_unrelated_edit_does_not_take_back_a_dropped_secret(estate):
    shop = Shop(estate)
    shop.settle(publisher(), *consumer())
    shop.settle(publisher(to="other"), *consumer())
    shop.apply(labelled(moved(publisher(to="other")), team="a"), *consumer(), seconds=30)
    shop.send([MINE])
    shop.run(60)
    assert login(shop) == "mine"


def test_a_publisher_that_comes_back_under_a_new_name_keeps_its_secret_though_its_edit_is_refused(estate):
    shop = withdrawn_while_in_use(estate, publisher())
    back = moved(publisher("new", external_name="worker"))
    shop.apply(back, *consumer(), seconds=60)
    shop.apply(back, MINE, *consumer(), seconds=60)
    assert login(shop).endswith("/worker")


@HEIRS
def test_a_dropped_secret_can_be_taken_after_the_table_is_lost(estate, heir, ending):
    shop = Shop(estate)
    shop.settle(publisher(), *consumer())
    shop.settle(publisher(to="other"), *consumer())
    lose_table(shop)
    shop.sweep(60)
    shop.settle(publisher(to="other"), heir, *consumer())
    assert login(shop).endswith(ending)


def test_a_secret_follows_a_rename_of_a_rebuilt_record_that_has_yet_to_publish(estate):
    estate.apply(publisher())
    estate.apply(paused(publisher()))
    lose_table(estate)
    estate.sweep(60)
    estate.apply(publisher("new", external_name="worker"), seconds=30)
    estate.assert_settled(1)
    assert login(estate).endswith("/worker")


def test_a_secret_whose_write_fails_says_why_and_backs_off(estate):
    estate.fail(WRITE, "InternalServiceError", times=18)
    estate.apply(MINE, seconds=10)
    assert "InternalServiceError" in estate.message(LOGIN)
    assert estate.condition(LOGIN, "Synced")["status"] == "False"
    assert sum(call.name == WRITE for call in estate.log) < 18

    estate.run(600)
    estate.assert_settled(1)
    assert login(estate) == "mine"


def test_a_secret_stays_for_a_publisher_that_is_in_its_grace_period(estate):
    """A rename withdraws the old manifest just before it stores the new one."""
    shop, grace = Shop(estate), 2
    shop.apply(MINE, file="secret.yaml")
    shop.apply(paused(publisher()), file="other.yaml")
    shop.stack.remove("secret.yaml")
    shop.stack.sleep(grace * 0.75)
    shop.stack.remove("other.yaml")
    shop.stack.sleep(grace * 0.75)
    assert login(shop) == "mine"

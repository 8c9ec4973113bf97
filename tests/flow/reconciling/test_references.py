"""Refs, Selectors and their policies."""

from sailplane.engine.api.driver import Phase
from tests.flow.reconciling.looking import SETTLED, standing, vpcs
from tests.flow.reconciling.widgets import widget
from tests.support.builders import labelled, named_externally, ref, subnet, vpc


def selecting(policy=None, **labels):
    return {"matchLabels": labels} | ({"policy": policy} if policy else {})


def test_each_link_of_a_chain_waits_for_ready_and_is_woken_by_its_target(estate, widgets):
    estate.apply(widget("c", parentRef=ref("b")), widget("b", parentRef=ref("a")))
    assert estate.message("Widget/b") == "spec.forProvider.parent: Widget/a is not declared"
    assert estate.message("Widget/c") == "spec.forProvider.parent: waiting for Widget/b"
    assert standing(estate, "Widget/c") == ("Creating", "ReconcileError", "Pending")

    widgets.phases["a"] = (Phase.CREATING, "warming up")
    estate.apply(widget("a"), file="a.yaml", seconds=20)
    waiting = {label: record.item for label, record in estate.records().items() if label != "Widget/a"}
    estate.sleep(60)
    assert {label: estate.records()[label].item for label in waiting} == waiting
    assert not any("due_at" in item for item in waiting.values())
    assert (list(widgets.cloud_state), estate.message("Widget/a", "Ready")) == (["a"], "warming up")

    widgets.phases.clear()
    estate.run()
    estate.assert_settled(3)
    assert (widgets["b"]["Parent"], widgets["c"]["Parent"]) == ("a-1", "b-1")


def test_a_value_beats_a_ref_which_beats_a_selector_unless_they_always_resolve(estate, widgets):
    always, optional = {"resolve": "Always"}, {"resolution": "Optional"}
    cases = {
        "value": ({"parent": "x", "parentRef": ref("a")}, "x"),
        "value-lost-ref": ({"parent": "x", "parentRef": ref("missing")}, "x"),
        "always": ({"parent": "x", "parentRef": ref("a", **always)}, "a-1"),
        "ref": ({"parentRef": ref("a"), "parentSelector": selecting(tier="b")}, "a-1"),
        "selector": ({"parent": "x", "parentRef": ref("a"), "parentSelector": selecting(always, tier="b")}, "b-1"),
        "optional": ({"parentRef": ref("late", **optional)}, None),
        "optional-selector": ({"parentSelector": selecting(optional, tier="late")}, None),
    }
    lists = [
        widget("list", peerRefs=[ref("b"), ref("a"), ref("b")]),
        widget("list-always", peers=["x"], peerRefs=[ref("a"), ref("b", **always)]),
        widget("list-optional", peerRefs=[ref("a"), ref("late", **optional)]),
    ]
    users = [widget(name, **fields) for name, (fields, _) in cases.items()]
    estate.apply(widget("a"), labelled(widget("b"), tier="b"), *users, *lists)
    estate.assert_settled()
    assert {name: widgets[name].get("Parent") for name in cases} == {name: case[1] for name, case in cases.items()}
    assert (widgets["list"]["Peers"], widgets["list-always"]["Peers"]) == (["b-1", "a-1"], ["a-1", "b-1"])
    assert widgets["list-optional"]["Peers"] == ["a-1"]
    assert "parent" not in estate.resource("Widget/ref")["spec"]["forProvider"]

    estate.apply(labelled(widget("late"), tier="late"), file="late.yaml")
    assert widgets["optional"]["Parent"] == widgets["optional-selector"]["Parent"] == "late-1"
    assert widgets["list-optional"]["Peers"] == ["a-1", "late-1"]


def test_a_ref_that_a_value_beats_still_orders_deletion(estate, widgets):
    user = widget("user", parent="x", parentRef=ref("a"))
    estate.apply(widget("a"), user)
    estate.apply(user)
    assert "a" in widgets.cloud_state
    assert "Widget/user" in estate.message("Widget/a", "Ready")


def test_a_reference_follows_edits_and_a_recreated_target(estate, widgets):
    estate.apply(widget("a"), widget("b"), widget("user", parentRef=ref("a")))
    estate.apply(widget("a"), widget("b"), widget("user", parentRef=ref("typo")))
    assert widgets["user"]["Parent"] == "a-1"
    assert standing(estate, "Widget/user") == ("Available", "ReconcileError", "Pending")

    estate.apply(widget("b"), widget("user", parentRef=ref("b")))
    assert (widgets["user"]["Parent"], set(widgets.cloud_state)) == ("b-1", {"b", "user"})

    del widgets.cloud_state["b"]
    estate.sweep()
    estate.assert_settled(2)
    assert widgets["user"]["Parent"] == "b-2"
    assert estate.events("DriftDetected", "Widget/user") == []


def test_a_resource_that_vanishes_with_its_target_waits_for_the_new_one(estate, widgets):
    estate.apply(widget("a"), widget("user", parentRef=ref("a")))
    widgets.phases["a"] = (Phase.CREATING, "")
    del widgets.cloud_state["a"]
    estate.sweep(seconds=10)
    del widgets.cloud_state["user"]
    estate.sweep(seconds=10)
    assert "user" not in widgets.cloud_state
    assert "waiting for Widget/a" in estate.message("Widget/user")

    widgets.phases.clear()
    estate.run()
    assert (widgets["user"]["Parent"], widgets.writes_to("user")) == ("a-2", ["create", "create"])


def test_a_network_that_is_deleted_by_hand_comes_back_whole(estate):
    estate.apply(vpc(), subnet())
    estate.advance(200)
    ec2 = estate.aws("ec2")
    ec2.delete_subnet(SubnetId=estate.external_name("Subnet/main"))
    ec2.delete_vpc(VpcId=estate.external_name("VPC/main"))
    estate.sweep()
    estate.assert_settled(2)
    [new] = ec2.describe_subnets(SubnetIds=[estate.external_name("Subnet/main")])["Subnets"]
    assert [new["VpcId"]] == vpcs(estate)


def test_a_single_selector_keeps_its_choice_and_a_list_takes_every_match(estate, widgets):
    users = [widget("one", parentSelector=selecting(tier="x")), widget("all", peerSelector=selecting(tier="x"))]
    a, m, z = (labelled(widget(name), tier="x") for name in "amz")

    def chosen():
        return widgets["one"]["Parent"], sorted(widgets["all"]["Peers"])

    estate.apply(*users)
    assert estate.message("Widget/one") == "spec.forProvider.parent: no Widget matches the selector tier=x"
    estate.apply(*users, m)
    estate.apply(*users, a, m, z)
    assert chosen() == ("m-1", ["a-1", "m-1", "z-1"])
    estate.apply(*users, a, labelled(m, tier="y"), z)
    assert chosen() == ("a-1", ["a-1", "z-1"])
    estate.apply(*users, z)
    assert chosen() == ("z-1", ["z-1"])
    estate.assert_settled(3)


def test_match_controller_ref_needs_the_same_owner(estate, widgets):
    def owned_by(uid, document):
        owner = {"apiVersion": "example.org/v1", "kind": "X", "name": "x", "uid": uid, "controller": True}
        return document | {"metadata": document["metadata"] | {"ownerReferences": [owner]}}

    selector = {"matchControllerRef": True, "matchLabels": {"tier": "x"}}
    targets = [owned_by(name, labelled(widget(name), tier="x")) for name in "ab"]
    estate.apply(*targets, owned_by("b", widget("user", parentSelector=selector)), widget("c", parentSelector=selector))
    assert widgets["user"]["Parent"] == "b-1"
    assert "no Widget matches" in estate.message("Widget/c")


def test_a_cycle_is_named_and_ends_with_an_edit(estate, widgets):
    ring = [widget("a", parentRef=ref("b")), widget("b", parentRef=ref("c"))]
    estate.apply(*ring, widget("c", parentRef=ref("a")), widget("self", parentRef=ref("self")))
    assert "reference cycle: Widget/a -> Widget/b -> Widget/c -> Widget/a" in estate.message("Widget/a")
    assert all("reference cycle" in estate.message(label) for label in estate.records())
    assert widgets.writes == []

    estate.apply(*ring, widget("c"))
    assert [standing(estate, label) for label in estate.records()] == [SETTLED] * 3


def test_a_renamed_manifest_keeps_its_selectors_choice(estate, widgets):
    a, m = (labelled(widget(name), tier="x") for name in "am")
    estate.apply(m, widget("old", parentSelector=selecting(tier="x")))
    estate.apply(a, m, widget("old", parentSelector=selecting(tier="x")))
    estate.apply(
        a, m, named_externally(widget("new", parentSelector=selecting(tier="x")), estate.external_name("Widget/old"))
    )
    estate.assert_settled(3)
    assert (widgets["old"]["Parent"], estate.events("Updated")) == ("m-1", [])
